package plugin

import (
	"bytes"
	"strconv"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
)

const (
	longestLine = 1 << 20
	keptLines   = 30
)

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

// stream cuts standard output or error into lines. One goroutine writes to it.
type stream struct {
	to *output
	// port, until it is nil, takes the first line that is a port number.
	port    chan<- string
	partial []byte
}

func (s *stream) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(s.partial) <= longestLine {
			s.partial = append(s.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			s.flush()
		}
	}
	return len(data), nil
}

func (s *stream) flush() {
	line := string(bytes.TrimRight(s.partial, "\r\n"))
	if len(s.partial) > longestLine { // half a line could hold half a secret, which nothing would mask
		line = "(a line of over 1 MiB is left out)"
	}
	s.partial = s.partial[:0]
	if port, err := strconv.ParseUint(strings.TrimSpace(line), 10, 16); s.port != nil && err == nil && port > 0 {
		s.port <- strconv.FormatUint(port, 10)
		s.port = nil
		return
	}
	s.to.add(line)
}
