package launched

import "bytes"

// longestLine bounds what is held back for want of a line's end.
const longestLine = 1 << 20

// lines is a writer that passes on whole lines, so that no secret is cut in two before it is masked.
type lines struct {
	emit    func(line string)
	pending []byte
}

func (l *lines) Write(chunk []byte) (int, error) {
	for part := range bytes.Lines(chunk) {
		if l.pending = append(l.pending, part...); bytes.HasSuffix(part, []byte("\n")) || len(l.pending) >= longestLine {
			l.flush()
		}
	}
	return len(chunk), nil
}

func (l *lines) flush() {
	if line := bytes.TrimRight(l.pending, "\r\n"); len(line) > 0 {
		l.emit(string(line))
	}
	l.pending = l.pending[:0]
}
