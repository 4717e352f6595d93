package proc

import (
	"slices"
	"strings"
	"testing"
)

func TestLines(t *testing.T) {
	var got []string
	lines := &Lines{Each: func(line string) { got = append(got, line) }}
	for _, chunk := range []string{"on", "e\r\n\ntwo\n", strings.Repeat("x", longestLine), "x", "x\nlast"} {
		if n, err := lines.Write([]byte(chunk)); n != len(chunk) || err != nil {
			t.Fatalf("wrote %d bytes: %v", n, err)
		}
	}
	lines.Flush()
	lines.Flush()
	if want := []string{"one", "", "two", "(a line of over 1 MiB is left out)", "last"}; !slices.Equal(got, want) {
		t.Errorf("got %.60q", got)
	}
}
