package plugin

import (
	"strconv"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
)

const keptLines = 30

// output shows what a plugin prints, and keeps what would explain a crash.
type output struct {
	log func(diag.Diagnostic)

	mu       sync.Mutex
	kept     []string
	panicked bool
}

func (o *output) add(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	o.mu.Lock()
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
	severity := diag.Info
	if o.panicked { // the failed step shows it
		severity = diag.Debug
	}
	o.mu.Unlock()
	o.log(diag.Diagnostic{Severity: severity, Message: line})
}

// last is the kept output, as the end of a message.
func (o *output) last() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.kept) == 0 {
		return ""
	}
	return "\nIts last output:\n  " + strings.Join(o.kept, "\n  ")
}

// addAfterPort is add, but sends the first line that is a port number to port instead.
func (o *output) addAfterPort(port chan<- string) func(string) {
	return func(line string) {
		if number, err := strconv.ParseUint(strings.TrimSpace(line), 10, 16); port != nil && err == nil && number > 0 {
			port <- strconv.FormatUint(number, 10)
			port = nil
			return
		}
		o.add(line)
	}
}
