package render

import (
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/urn"
)

// branch is a line of a tree. One with no row is an ancestor that is only there for its children.
type branch struct {
	urn      urn.URN
	row      *row
	children []*branch
	// name is drawn with its guide lines; below continues those on the lines that follow.
	name, below string
}

// arrange orders rows by parent, with the root stack first. Its cost follows the rows and
// their ancestors, not the stack.
func (p *progress) arrange(rows []*row) (lines []*branch) {
	root := &branch{urn: p.root}
	branches := map[urn.URN]*branch{"": root, p.root: root}
	var branchFor func(u urn.URN) *branch
	attach := func(b *branch) {
		parent := branchFor(p.parents[b.urn])
		parent.children = append(parent.children, b)
	}
	branchFor = func(u urn.URN) *branch {
		if branches[u] == nil {
			branches[u] = &branch{urn: u}
			attach(branches[u])
		}
		return branches[u]
	}
	for _, r := range rows {
		if b := branchFor(r.step.URN); b.row == nil {
			b.row = r
		} else {
			attach(&branch{urn: b.urn, row: r})
		}
	}
	var visit func(b *branch, guide, below string)
	visit = func(b *branch, guide, below string) {
		b.name, b.below = guide+Clean(b.urn.Name()), below+"   "
		lines = append(lines, b)
		for i, child := range b.children {
			if b.below = below + "│  "; i < len(b.children)-1 {
				visit(child, below+"├─ ", below+"│  ")
			} else {
				visit(child, below+"└─ ", below+"   ")
			}
		}
	}
	visit(root, "", "")
	return lines
}

// Names and types longer than this push their own line out, instead of widening every line.
const maxAlignedColumns = 48

// statusColumns is the room that a frame keeps for a status and its time.
const statusColumns = 18

// treeLines draws a line for each branch. With a width, names and types give way to the status.
func (p *progress) treeLines(branches []*branch, now time.Time, width int) []string {
	paint := painter(p.options.Color).paint
	nameWidth, typeWidth := 0, 0
	types := make([]string, len(branches))
	for i, b := range branches {
		types[i] = typeText(b.urn.Type())
		nameWidth, typeWidth = max(nameWidth, columns(b.name)), max(typeWidth, columns(types[i]))
	}
	nameWidth, typeWidth = min(nameWidth, maxAlignedColumns), min(typeWidth, maxAlignedColumns)
	if width > 0 {
		const gaps, least = 7, 8
		room := width - statusColumns - gaps
		nameWidth = min(nameWidth, max(least, room))
		if typeWidth > room-nameWidth {
			if typeWidth = room - nameWidth; typeWidth < least {
				typeWidth = 0
			}
		}
	}
	lines := make([]string, len(branches))
	for i, b := range branches {
		name, typ, symbol, status := b.name, types[i], "", ""
		if width > 0 {
			name, typ = shorten(name, nameWidth), shorten(typ, typeWidth)
		}
		if typ != "" {
			typ = pad(paint(dim, typ), typeWidth) + "  "
		}
		if r := b.row; r != nil {
			symbol, status = paint(r.look.color, r.look.symbol), p.statusText(r, now)
		}
		lines[i] = strings.TrimRight(pad(symbol, 2)+" "+pad(name, nameWidth)+"  "+typ+status, " ")
	}
	return lines
}

func (p *progress) statusText(r *row, now time.Time) string {
	paint := painter(p.options.Color).paint
	text := paint(r.look.color, r.status)
	switch {
	case r.inRunning != nil:
		return spinner(now) + " " + r.status + " " + paint(dim, (r.took+now.Sub(r.started)).Truncate(time.Second).String())
	case r.failed:
		text = paint(red, r.status)
	}
	if r.called {
		text += " " + paint(dim, durationText(r.took))
	}
	return text
}

const frameInterval = 125 * time.Millisecond

func spinner(now time.Time) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[uint64(now.UnixMilli()/frameInterval.Milliseconds())%uint64(len(frames))])
}

// frame is the live view in at most height lines: the whole tree if that fits, and otherwise
// as many failed and running resources as do. The last line has the totals.
func (p *progress) frame(now time.Time, width, height int) []string {
	room := height - 1
	var branches []*branch
	if p.rows.Len() < room {
		branches = p.arrange(rowsOf(&p.rows, room))
	}
	if branches == nil || len(branches) > room {
		failed := p.failed[:min(len(p.failed), max(room/2, room-1-p.running.Len()))]
		rows := slices.Concat(failed, rowsOf(&p.running, room-1-len(failed)))
		for branches = p.arrange(rows); len(branches) > room && len(rows) > 0; branches = p.arrange(rows) {
			rows = rows[:len(rows)-1]
		}
		branches = branches[:min(len(branches), room)]
	}
	lines := append(p.treeLines(branches, now, width), spinner(now)+" "+p.totals(now))
	for i, line := range lines {
		lines[i] = shorten(line, width)
	}
	return lines
}
