package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/urn"
)

const (
	// timelineColumns is the width of the bar that stands for a whole run, where there is room.
	timelineColumns = 24
	// leastTimelineColumns is the width below which a bar says nothing, and is left out.
	leastTimelineColumns = 6
)

// Timings prints where a run's time went. Its tables keep within width, unless that is 0.
func Timings(w io.Writer, report *timing.Report, color bool, width int) {
	p := painter(color)
	var out strings.Builder
	width = cmp.Or(width, math.MaxInt)
	fmt.Fprintf(&out, "\n%s %s in all\n", p.paint(bold, "Timings:"), timeText(report.Duration))
	var rows [][]string
	var shown []timing.Phase
	for _, phase := range report.Phases {
		name := phase.Name
		if phase.InPass {
			name = "  " + name
		}
		if phase.Duration >= time.Millisecond {
			rows = append(rows, []string{"", name, timeText(phase.Start), timeText(phase.Duration)})
			shown = append(shown, phase)
		}
	}
	header := []string{"", "PHASE", "FROM", "TOOK"}
	_, used := tableLines(header, rows, width)
	if room := min(width-used-2, timelineColumns); room >= leastTimelineColumns {
		for i, phase := range shown {
			rows[i] = append(rows[i], timeline(phase, report.Duration, room))
		}
	}
	timingTable(&out, width, header, rows)
	for _, pass := range report.Passes {
		passTimings(&out, pass, p, width)
	}
	fmt.Fprint(w, out.String())
}

func timingTable(w io.Writer, width int, header []string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintln(w)
		lines, _ := tableLines(header, rows, width)
		for _, line := range lines {
			fmt.Fprintln(w, shorten(line, width))
		}
	}
}

// tableLines lays a table out. If it is too wide, it shortens the names in rows, to two fifths of width.
func tableLines(header []string, rows [][]string, width int) (lines []string, widest int) {
	layOut := func() {
		var table strings.Builder
		Table(&table, header, rows)
		lines, widest = strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n"), 0
		for _, line := range lines {
			widest = max(widest, columns(line))
		}
	}
	if layOut(); widest > width {
		for _, row := range rows {
			row[1] = shorten(row[1], 2*width/5)
		}
		layOut()
	}
	return lines, widest
}

func timeline(phase timing.Phase, whole time.Duration, width int) string {
	column := func(at time.Duration) int { return int(float64(width)*float64(at)/float64(max(whole, 1)) + 0.5) }
	from := min(column(phase.Start), width-1)
	to := min(max(column(phase.Start+phase.Duration), from+1), width)
	return strings.Repeat("·", from) + strings.Repeat("█", to-from) + strings.Repeat("·", width-to)
}

func passTimings(w io.Writer, pass timing.Pass, p painter, width int) {
	fmt.Fprintf(w, "\n%s %s, with --parallel %d\n", p.paint(bold, "The "+pass.Name+":"), timeText(pass.Duration), pass.Parallel)
	var rows [][]string
	for _, calls := range pass.Calls {
		rows = append(rows, []string{"", calls.Provider, calls.Kind, strconv.Itoa(calls.Count), timeText(calls.Total), timeText(calls.Slowest)})
	}
	timingTable(w, width, []string{"", "PROVIDER", "CALL", "COUNT", "TOTAL", "SLOWEST"}, rows)
	waits := pass.Total
	if waits.Calls = 0; spentText(waits) != "" {
		fmt.Fprintf(w, "  Waits, summed over all calls: %s\n", spentText(waits))
	}
	rows = nil
	for _, resource := range pass.Slowest {
		if resource.Duration >= time.Millisecond {
			rows = append(rows, []string{"", resourceText(resource), typeText(resource.Type), timeText(resource.Duration)})
		}
	}
	timingTable(w, width, []string{"", "SLOWEST", "TYPE", "IN CALLS"}, rows)

	rows = nil
	add := func(name string, took time.Duration, spent string) {
		share := fmt.Sprintf("%.0f%%", 100*float64(took)/float64(max(pass.Duration, 1)))
		rows = append(rows, []string{"", name, timeText(took), share, spent})
	}
	rest := pass.Duration
	for _, resource := range pass.Path {
		add(resourceText(resource), resource.Duration, spentText(resource.Spent))
		rest -= resource.Duration
	}
	if more := pass.PathLength - len(pass.Path); more > 0 {
		add(fmt.Sprintf("(%d more, and the end)", more), rest, "")
	} else if len(rows) > 0 && rest >= time.Millisecond {
		add("(the end of the pass)", rest, "")
	}
	if len(rows) > 0 {
		add("(in all)", pass.Duration, spentText(pass.OnPath))
	}
	timingTable(w, width, []string{"", "CRITICAL PATH", "TOOK", "SHARE", "ON"}, rows)
	if pass.Conclusion != "" {
		fmt.Fprintf(w, "\n  %s\n", p.paint(yellow, Clean(pass.Conclusion)))
	}
}

func resourceText(resource timing.Resource) string {
	name := shorten(Clean(resource.Name), maxAlignedColumns)
	if urn.IsProviderType(resource.Type) {
		name += " " + Clean(urn.Package(resource.Type)) + " provider"
	}
	if resource.Stage != "" {
		name += " (" + resource.Stage + ")"
	}
	return name
}

// spentText lists the parts that are a millisecond or more, largest first.
func spentText(s timing.Spent) string {
	type part struct {
		name string
		took time.Duration
	}
	parts := []part{{"calls", s.Calls}, {"slot", s.Slot}, {"limit", s.Limit}, {"retry", s.Retry}, {"journal", s.Journal}, {"other", s.Other}}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.took, a.took) })
	var texts []string
	for _, part := range parts {
		if part.took >= time.Millisecond {
			texts = append(texts, part.name+" "+timeText(part.took))
		}
	}
	return strings.Join(texts, ", ")
}

func timeText(d time.Duration) string {
	if d > 0 && d < time.Millisecond {
		return "<1ms"
	}
	return durationText(d)
}

// ShowTimings adds a report to the document, or to the stream as an event of its own.
func (j *JSON) ShowTimings(report *timing.Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.closed:
	case j.digest != nil:
		j.digest.Timings = report
	default:
		j.write(j.converter.stamp(time.Now(), EngineEvent{Timings: report})[0], "")
	}
}
