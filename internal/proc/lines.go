package proc

import "bytes"

const longestLine = 1 << 20

// Lines is a writer that cuts a child's output into lines. One goroutine writes to it.
type Lines struct {
	// Each gets a line without its ending.
	Each    func(string)
	partial []byte
}

// Write implements io.Writer, and never fails.
func (l *Lines) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(l.partial) <= longestLine {
			l.partial = append(l.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			l.Flush()
		}
	}
	return len(data), nil
}

// Flush passes on a last line that has no ending.
func (l *Lines) Flush() {
	if len(l.partial) > longestLine { // half a line could hold half a secret, which nothing would mask
		l.Each("(a line of over 1 MiB is left out)")
	} else if len(l.partial) > 0 {
		l.Each(string(bytes.TrimRight(l.partial, "\r\n")))
	}
	l.partial = l.partial[:0]
}
