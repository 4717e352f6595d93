package render

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/diff"
)

const contextLines = 2

func textLines(all []diff.Line, p painter) (lines []string) {
	if last := len(all) - 1; all[last] == (diff.Line{Op: diff.Same}) {
		all = all[:last] // both texts end in a newline
	}
	far := func(i int) bool {
		return i >= 0 && i < len(all) && !slices.ContainsFunc(all[max(0, i-contextLines):min(len(all), i+contextLines+1)],
			func(l diff.Line) bool { return l.Op != diff.Same })
	}
	skipped := 0
	for i, line := range all {
		if !far(i) || (!far(i-1) && !far(i+1)) {
			symbol, tint := diffLook(line.Op)
			lines = append(lines, p.paint(tint, symbol+" "+Clean(line.Text)))
		} else if skipped++; !far(i + 1) {
			lines, skipped = append(lines, p.paint(dim, fmt.Sprintf("  (%s)", diag.Count(skipped, "unchanged line")))), 0
		}
	}
	return lines
}

// contextBytes is about how much of a long line is kept on each side of a difference.
const contextBytes = 16

// excerpt quotes one side of a long line. What it leaves out is an ellipsis outside the quotes,
// where no text can imitate it.
func excerpt(pieces []diff.Line, side diff.Op, p painter) string {
	var out, stretch strings.Builder
	write := func(text string, tint color) {
		if quoted := quote(text); text != "" {
			stretch.WriteString(p.paint(tint, quoted[1:len(quoted)-1]))
		}
	}
	flush := func() {
		if stretch.Len() > 0 {
			out.WriteString(`"` + stretch.String() + `"`)
			stretch.Reset()
		}
	}
	for i := 0; i < len(pieces); i++ {
		if piece := pieces[i]; piece.Op != diff.Same {
			if _, tint := diffLook(side); piece.Op == side {
				write(piece.Text, tint)
			}
			continue
		}
		first, text := i == 0, pieces[i].Text
		for ; i+1 < len(pieces) && pieces[i+1].Op == diff.Same; i++ {
			text += pieces[i+1].Text
		}
		if len(text) <= 3*contextBytes {
			write(text, plain)
			continue
		}
		if !first {
			write(text[:runeStart(text, contextBytes)], plain)
		}
		flush()
		out.WriteString(p.paint(dim, "…"))
		if i+1 < len(pieces) {
			write(text[runeStart(text, len(text)-contextBytes):], plain)
		}
	}
	flush()
	return out.String()
}

// runeStart moves a position back to where its character begins.
func runeStart(text string, at int) int {
	for back := range utf8.UTFMax {
		if utf8.RuneStart(text[at-back]) {
			return at - back
		}
	}
	return at
}
