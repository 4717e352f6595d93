package render

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Sizes are in bytes, of which a text has at least as many as it has characters.
const (
	// pageLimit leaves, of GitHub's 65,536 characters, some for whoever posts the comment.
	pageLimit = 65000
	// sectionFrame is kept back for each section's title, its fold, and the note that it is cut.
	sectionFrame = 400
	// messagesLimit keeps a flood of errors, or of warnings, from crowding out the steps.
	messagesLimit  = pageLimit / 8
	longestMessage = 2000
	longestCode    = 200
	// shortestClip is the least of a diff that is worth showing.
	shortestClip = 120

	// A longer diff, and a section with more entries or lines, is folded.
	foldedLines, foldedEntries, foldedSectionLines = 20, 10, 60
)

// rank says which sections keep their room when a page is too long: the lowest.
type rank int

const (
	rankMessages rank = iota
	rankDestructive
	rankChanges
	rankCreates
)

// page is a Markdown document that is shortened to fit a comment.
type page struct {
	head, foot string
	sections   []*section
}

type section struct {
	title string
	rank  rank
	// An open section is never folded, and an uncounted one has no number in its title.
	open, uncounted bool
	entries         []entry
	// shown is how many of the entries fit.
	shown int
}

type entry struct {
	// head is Markdown. diff, which may be nil, is called only for an entry that is shown.
	head string
	diff func() []string
	// body is as much of the diff as fits, and cut says that this is not all.
	body string
	cut  bool
}

func (p page) text() string {
	room := pageLimit - len(p.head) - len(p.foot) - sectionFrame*(len(p.sections)+1)
	of := func(r rank) []*section {
		return slices.DeleteFunc(slices.Clone(p.sections), func(s *section) bool { return s.rank != r })
	}
	for _, s := range of(rankMessages) {
		room -= messagesLimit - fitHeads([]*section{s}, messagesLimit)
	}
	room = fitHeads(of(rankChanges), fitHeads(of(rankDestructive), room))
	room = fitDiffs(of(rankChanges), fitDiffs(of(rankDestructive), room))
	fitDiffs(of(rankCreates), fitHeads(of(rankCreates), room))

	var body strings.Builder
	shortened := ""
	for _, s := range p.sections {
		if body.WriteString(s.text()); s.shortfall() != "" {
			shortened = "> [!NOTE]\n> This is shortened to fit in a comment, and each part says what it lacks. `--format text` shows everything.\n\n"
		}
	}
	return strings.TrimSuffix(p.head+shortened+body.String()+p.foot, "\n")
}

// fitHeads shows entries while there is room, and returns what is left.
func fitHeads(sections []*section, room int) int {
	for _, s := range sections {
		for ; s.shown < len(s.entries); s.shown++ {
			size := len(s.entries[s.shown].head)
			if size > room {
				return 0
			}
			room -= size
		}
	}
	return room
}

// fitDiffs gives the entries that are shown their diffs. If those do not all fit, the longest
// are cut to one length, and nothing is left for lesser ones.
func fitDiffs(sections []*section, room int) int {
	var entries []*entry
	var diffs [][]string
	for _, s := range sections {
		for i := range s.shown {
			if e := &s.entries[i]; e.diff != nil {
				entries, diffs = append(entries, e), append(diffs, e.diff())
			}
		}
	}
	cutTo := func(limit int) (size int) {
		for i, e := range entries {
			kept := clip(diffs[i], limit)
			if e.cut = !slices.Equal(kept, diffs[i]); e.cut && limit < shortestClip {
				kept = nil
			}
			e.body = diffBlock(kept)
			size += len(e.body)
		}
		return size
	}
	if size := cutTo(pageLimit); size <= room {
		return room - size
	}
	cutTo(max(0, sort.Search(pageLimit, func(limit int) bool { return cutTo(limit) > room })-1))
	return 0
}

// clip keeps about limit bytes of lines, and says so if that is not all.
func clip(lines []string, limit int) []string {
	for i, line := range lines {
		if len(line) < limit {
			limit -= len(line) + 1
			continue
		}
		kept := slices.Clone(lines[:i])
		if limit >= shortestClip/2 {
			kept = append(kept, cutBytes(line, limit-1))
		}
		if rest := len(lines) - len(kept); rest > 0 {
			kept = append(kept, "# … "+diag.Count(rest, "more line"))
		}
		return kept
	}
	return lines
}

func cutBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// shortfall says what a section lacks, if anything.
func (s *section) shortfall() string {
	var lacks []string
	if missing := len(s.entries) - s.shown; missing > 0 {
		lacks = append(lacks, fmt.Sprintf("%d of %d not listed", missing, len(s.entries)))
	}
	cut := 0
	for _, e := range s.entries[:s.shown] {
		if e.cut {
			cut++
		}
	}
	if cut > 0 {
		lacks = append(lacks, diag.Count(cut, "diff")+" cut short or left out")
	}
	return strings.Join(lacks, "; ")
}

func (s *section) text() string {
	if len(s.entries) == 0 {
		return ""
	}
	var entries strings.Builder
	for _, e := range s.entries[:s.shown] {
		entries.WriteString(e.head + e.body)
	}
	text, body := "#### "+s.title, entries.String()
	if !s.uncounted {
		text += fmt.Sprintf(" (%d)", len(s.entries))
	}
	if text += "\n\n"; s.shortfall() != "" {
		text += "**Shortened: " + s.shortfall() + ".**\n\n"
	}
	if !s.open && s.shown > 1 && (s.shown > foldedEntries || strings.Count(body, "\n") > foldedSectionLines) {
		body = fold(fmt.Sprintf("Show %d", s.shown), body)
	}
	return text + body
}

func fold(summary, body string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + body + "</details>\n\n"
}

func diffBlock(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	marked := make([]string, len(lines))
	for i, line := range lines {
		// A highlighter knows a changed line by "!".
		if marked[i] = line; strings.HasPrefix(line, "~ ") {
			marked[i] = "!" + line[1:]
		}
	}
	if len(lines) > foldedLines {
		return fold(diag.Count(len(lines), "line"), fence("diff", marked))
	}
	return fence("diff", marked)
}

// fence keeps clean lines from being read as Markdown.
func fence(language string, lines []string) string {
	text := strings.Join(lines, "\n")
	ticks := ticksAround(text, 3)
	return ticks + language + "\n" + text + "\n" + ticks + "\n\n"
}

// code does the same within a line, where it also keeps mentions and links from taking effect.
func code(text string) string {
	text = cutBytes(Clean(text), longestCode)
	ticks := ticksAround(text, 1)
	if len(ticks) > 1 || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// ticksAround gives a run of backticks that is longer than any in text.
func ticksAround(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
