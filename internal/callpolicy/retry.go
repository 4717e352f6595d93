// Package callpolicy says how provider calls are made: which failures are tried again and
// when, how many calls run at once, and how long each may take. It does no I/O.
package callpolicy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// Operation is a kind of provider call.
type Operation string

// The operations. Read includes imports and lookups.
const (
	Create Operation = "create"
	Update Operation = "update"
	Delete Operation = "delete"
	Read   Operation = "read"
	Invoke Operation = "invoke"
	Plan   Operation = "plan"
)

// MostAttempts bounds how often one call is made, whoever asks for it.
const MostAttempts = 100

const (
	defaultAttempts = 5
	defaultDelay    = time.Second
	defaultMaxDelay = 30 * time.Second
)

// Retry says which failures are tried again. The zero Retry declares nothing.
type Retry struct {
	// Attempts counts the first one too.
	Attempts int `json:"attempts,omitempty"`
	// Delay is the first wait, which doubles up to MaxDelay.
	Delay    time.Duration `json:"delay,omitempty"`
	MaxDelay time.Duration `json:"maxDelay,omitempty"`
	// Operations, Errors (regular expressions) and SafeOnly each narrow what it covers.
	Operations []Operation `json:"operations,omitempty"`
	Errors     []string    `json:"errors,omitempty"`
	SafeOnly   bool        `json:"safeOnly,omitempty"`
}

// Equal reports whether two declarations are the same.
func (r Retry) Equal(other Retry) bool {
	return r.Attempts == other.Attempts && r.Delay == other.Delay && r.MaxDelay == other.MaxDelay && r.SafeOnly == other.SafeOnly &&
		slices.Equal(r.Operations, other.Operations) && slices.Equal(r.Errors, other.Errors)
}

// Failure is a call that went wrong.
type Failure struct {
	Operation Operation
	Text      string
	// Safe says that the call changed nothing, and may well work next time.
	Safe bool
	// Unanswered says that the provider's own request may have arrived, though it got no answer.
	Unanswered bool
}

func (r Retry) covers(failure Failure) bool {
	switch {
	case r.Attempts == 0, r.SafeOnly && !failure.Safe, len(r.Operations) > 0 && !slices.Contains(r.Operations, failure.Operation):
		return false
	case len(r.Errors) > 0:
		return slices.ContainsFunc(r.Errors, func(pattern string) bool {
			matched, _ := regexp.MatchString(pattern, failure.Text)
			return matched
		})
	case failure.Operation == Plan: // most are mistakes in the program
		return failure.Safe || len(r.Operations) > 0
	}
	return failure.Operation != Create || !failure.Unanswered
}

// Backoff is the wait after so many failures. Chance, from 0 to 1, takes up to half of it off.
func (r Retry) Backoff(failures int, chance float64) time.Duration {
	wait := r.Delay
	for ; failures > 1 && wait < r.MaxDelay; failures-- {
		wait += min(wait, r.MaxDelay-wait)
	}
	return wait - time.Duration(chance*float64(wait/2))
}

// RetryKeys are the keys that ParseRetry reads.
func RetryKeys() []string {
	return []string{"attempts", "delay", "maxDelay", "operations", "errors", "safeOnly"}
}

// ParseRetry reads a declaration from a map, and fills in the defaults. Each problem has a Path.
func ParseRetry(declared value.Value) (Retry, diag.List) {
	f := fields{of: declared}
	retry := Retry{
		Attempts: cmp.Or(f.count("attempts", MostAttempts), defaultAttempts),
		Delay:    f.duration("delay"), MaxDelay: f.duration("maxDelay"), Errors: f.texts("errors"),
	}
	if retry.MaxDelay == 0 {
		retry.MaxDelay = max(retry.Delay, defaultMaxDelay)
	} else if retry.MaxDelay < retry.Delay {
		f.refuse("maxDelay", "it is shorter than delay")
	}
	retry.Delay = cmp.Or(retry.Delay, min(defaultDelay, retry.MaxDelay))
	for _, name := range f.texts("operations") {
		if !slices.Contains([]Operation{Create, Update, Delete, Read, Invoke, Plan}, Operation(name)) {
			f.refuse("operations", "%q is none of create, update, delete, read, invoke and plan", name)
		}
		retry.Operations = append(retry.Operations, Operation(name))
	}
	for _, pattern := range retry.Errors {
		if _, err := regexp.Compile(pattern); err != nil {
			f.refuse("errors", "%q is not a regular expression: %s", pattern, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		}
	}
	safeOnly := declared.Get("safeOnly")
	if retry.SafeOnly = safeOnly.Bool(); !safeOnly.IsNull() && safeOnly.Kind() != value.KindBool {
		f.refuse("safeOnly", "it must be true or false")
	}
	return retry, f.problems
}

// fields takes typed values from a map. One that is absent or wrong is zero.
type fields struct {
	of       value.Value
	problems diag.List
}

func (f *fields) refuse(key, format string, args ...any) {
	f.problems = append(f.problems, diag.Diagnostic{Path: value.KeyPath(key), Message: fmt.Sprintf(format, args...)})
}

func (f *fields) count(key string, most int) int {
	v := f.of.Get(key)
	n, err := strconv.Atoi(v.String())
	if !v.IsNull() && (err != nil || n < 1 || n > most) {
		f.refuse(key, "%s is not a whole number from 1 to %d", v, most)
		return 0
	}
	return n
}

func (f *fields) duration(key string) time.Duration {
	v := f.of.Get(key)
	d, err := time.ParseDuration(v.Text())
	if !v.IsNull() && (err != nil || d <= 0) {
		f.refuse(key, "%s is not a duration above zero, such as 500ms, 90s or 1h30m", v)
		return 0
	}
	return d
}

// texts reads a string, or a list of them.
func (f *fields) texts(key string) (texts []string) {
	v := f.of.Get(key)
	items := v.Items()
	if len(items) == 0 && !v.IsNull() {
		items = []value.Value{v}
	}
	for _, item := range items {
		if (item.Kind() != value.KindString && item.Kind() != value.KindNumber) || item.Text() == "" {
			f.refuse(key, "it must be a string or a list of strings, and not empty")
			return nil
		}
		texts = append(texts, item.Text())
	}
	return texts
}
