// Package flaky recognises the failures that are likely to pass, by the words that well-known
// services and their client libraries have for them.
package flaky

import (
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
)

// A bare number proves nothing: it could be part of a name, a port or an ID.
const httpStatus = `(?i:status ?code|status|http|error|response|code)[ :=]+`

// The patterns are compiled when a call fails, which keeps them out of start-up.
const (
	throttled = `\b(ThrottlingException|ThrottledException|RequestThrottled(Exception)?|RequestLimitExceeded|TooManyRequests(Exception)?|` +
		`ProvisionedThroughputExceededException|SlowDown|(userR|r)ateLimitExceeded|RATE_LIMIT_EXCEEDED)\b|\bThrottling:|` +
		`(?i:too many requests|\brate exceeded|rate limit (exceeded|reached)|secondary rate limit)|` + httpStatus + `429\b`
	unavailable = `(?i:service ?unavailable|bad gateway|TLS handshake timeout|temporary failure in name resolution|server misbehaving)|` +
		httpStatus + `50[23]\b`
	cutOff  = `(?i:connection reset|broken pipe|i/o timeout|unexpected EOF|gateway time-?out)|` + httpStatus + `504\b`
	tooSlow = `(?i:deadline exceeded|timeout while waiting|timed out|Client\.Timeout)`
	// tooLarge is how gRPC itself drops a message, which may be the reply to a change that was made.
	tooLarge = `^grpc: |(?i:larger than|too large|exceeds max)`
	fromTool = `(?i:exit (status|code)|exited with)`
)

// Classify returns err, which also wraps what its text shows it to be of providers.ErrThrottled,
// ErrTransient and ErrUnanswered. What a child process printed shows nothing: it may have done
// anything first.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	problems := diag.From(err)
	has := func(patterns ...string) func(diag.Diagnostic) bool {
		expression := regexp.MustCompile(strings.Join(patterns, "|"))
		return func(d diag.Diagnostic) bool { return expression.MatchString(d.Message) }
	}
	all := func(match func(diag.Diagnostic) bool) bool {
		return !slices.ContainsFunc(problems, func(d diag.Diagnostic) bool { return !match(d) })
	}
	if slices.ContainsFunc(problems, has(fromTool)) {
		return err
	}
	var kinds []error
	if slices.ContainsFunc(problems, has(cutOff, tooSlow)) {
		kinds = append(kinds, providers.ErrUnanswered)
	} else if all(has(throttled)) {
		kinds = append(kinds, providers.ErrThrottled)
	}
	if all(has(throttled, unavailable, cutOff)) {
		kinds = append(kinds, providers.ErrTransient)
	}
	if len(kinds) == 0 {
		return err
	}
	return &marked{err, kinds}
}

// ClassifyCode is Classify for the gRPC status that a provider which still runs has answered with.
func ClassifyCode(err error, answer *status.Status) error {
	switch {
	case answer.Code() == codes.ResourceExhausted && !regexp.MustCompile(tooLarge+"|"+fromTool).MatchString(answer.Message()):
		return &marked{err, []error{providers.ErrThrottled, providers.ErrTransient}}
	case answer.Code() == codes.Unavailable, answer.Code() == codes.Aborted:
		return &marked{err, []error{providers.ErrTransient}}
	}
	return err
}

type marked struct {
	error
	kinds []error
}

func (m *marked) Unwrap() error      { return m.error }
func (m *marked) Is(kind error) bool { return slices.Contains(m.kinds, kind) }
