package terraform

import (
	"regexp"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

const keptLines = 30

// output takes what a provider prints, and keeps what would explain a crash.
type output struct {
	log func(diag.Diagnostic) // nil unless logs are wanted

	mu       sync.Mutex
	kept     []string
	panicked bool
	// concealed says that several runs have used the process, so that kept may hold another's secrets.
	concealed bool
}

var chatter = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\{"@|([\d/:. ]+)?\[(TRACE|DEBUG|INFO)\])`)
})

func (o *output) add(line string) {
	if line == "" {
		return
	}
	if o.log != nil {
		o.log(diag.Diagnostic{Severity: diag.Debug, Message: readable(line)})
	}
	if chatter().MatchString(line[:min(len(line), 64)]) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// A Go panic says the most in its first lines; anything else, in its last.
	if !o.panicked && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")) {
		o.kept, o.panicked = nil, true
	}
	switch {
	case len(o.kept) < keptLines:
		o.kept = append(o.kept, line)
	case !o.panicked:
		o.kept = append(o.kept[1:], line)
	}
}

// last is the kept output, as the end of a message.
func (o *output) last() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.kept) == 0 {
		return ""
	} else if o.concealed {
		return "\nIts last output is withheld, since other runs used it too. A verbose run has a process of its own, and shows it."
	}
	return "\nIts last output:\n  " + strings.Join(o.kept, "\n  ")
}

// readable turns a JSON log line into text, in which secrets can be recognised and masked.
func readable(line string) string {
	if !strings.HasPrefix(line, "{") {
		return line
	}
	entry, err := value.ParseJSON([]byte(line))
	if err != nil || entry.Get("@message").IsNull() {
		return line
	}
	words := []string{"[" + strings.ToUpper(entry.Get("@level").Text()) + "]", entry.Get("@message").Text()}
	for _, detail := range entry.Fields() {
		switch {
		case strings.HasPrefix(detail.Key, "@"):
		case detail.Value.Kind() == value.KindString:
			words = append(words, detail.Key+"="+detail.Value.Text())
		default:
			words = append(words, detail.Key+"="+detail.Value.String())
		}
	}
	return strings.Join(words, " ")
}
