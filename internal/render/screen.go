package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"
)

const (
	clearToLineEnd   = "\x1b[K"
	clearToScreenEnd = "\x1b[J"
	cursorUp         = "\x1b[%dA"
)

// screen writes lasting text, and below it a frame that can be drawn again.
//
// Between frames the cursor rests on an empty line above the frame. A terminal keeps the
// cursor with its line however it rewraps on a resize, so no count of lines has to stay true,
// and an echoed ^C lands where it does no harm. No mode is ever switched, so none needs restoring.
type screen struct {
	out   io.Writer
	frame string // what is on show, if anything
	err   error  // of the first write that failed
}

func (s *screen) write(w io.Writer, text string) {
	if text != "" {
		_, err := io.WriteString(w, text)
		s.err = cmp.Or(s.err, err)
	}
}

// draw shows lines, which must fit the terminal with one line and one column to spare.
func (s *screen) draw(lines []string) {
	frame := "\r" + clearToLineEnd + "\n" + strings.Join(lines, clearToLineEnd+"\n") +
		clearToScreenEnd + fmt.Sprintf(cursorUp, len(lines)) + "\r"
	if frame != s.frame {
		s.frame = frame
		s.write(s.out, frame)
	}
}

// erase clears from the second line, because some terminals answer a clear from their top
// corner by copying the screen into the scrollback.
func (s *screen) erase() {
	if s.frame != "" {
		s.draw([]string{""})
		s.frame = ""
	}
}

// print writes lasting text to w, which may share the terminal.
func (s *screen) print(w io.Writer, text string) {
	s.erase()
	s.write(w, text)
}
