package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/urn"
)

// timelineColumns is the width of the bar that stands for a whole run.
const timelineColumns = 24

// Timings prints where a run's time went.
func Timings(w io.Writer, report *timing.Report, color bool) {
	p := painter(color)
	var out strings.Builder
	fmt.Fprintf(&out, "\n%s %s in all\n", p.paint(bold, "Timings:"), timeText(report.Duration))
	var rows [][]string
	for _, phase := range report.Phases {
		name := phase.Name
		if phase.InPass {
			name = "  " + name
		}
		if phase.Duration >= time.Millisecond {
			rows = append(rows, []string{"", name, timeText(phase.Start), timeText(phase.Duration), timeline(phase, report.Duration)})
		}
	}
	timingTable(&out, []string{"", "PHASE", "FROM", "TOOK"}, rows)
	for _, pass := range report.Passes {
		passTimings(&out, pass, p)
	}
	fmt.Fprint(w, out.String())
}

func timingTable(w io.Writer, header []string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintln(w)
		Table(w, header, rows)
	}
}

func timeline(phase timing.Phase, whole time.Duration) string {
	column := func(at time.Duration) int { return int(timelineColumns*float64(at)/float64(max(whole, 1)) + 0.5) }
	from := min(column(phase.Start), timelineColumns-1)
	to := min(max(column(phase.Start+phase.Duration), from+1), timelineColumns)
	return strings.Repeat("·", from) + strings.Repeat("█", to-from) + strings.Repeat("·", timelineColumns-to)
}

func passTimings(w io.Writer, pass timing.Pass, p painter) {
	fmt.Fprintf(w, "\n%s %s, with --parallel %d\n", p.paint(bold, "The "+pass.Name+":"), timeText(pass.Duration), pass.Parallel)
	var rows [][]string
	for _, calls := range pass.Calls {
		rows = append(rows, []string{"", calls.Provider, calls.Kind, strconv.Itoa(calls.Count), timeText(calls.Total), timeText(calls.Slowest)})
	}
	timingTable(w, []string{"", "PROVIDER", "CALL", "COUNT", "TOTAL", "SLOWEST"}, rows)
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
	timingTable(w, []string{"", "SLOWEST", "TYPE", "IN CALLS"}, rows)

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
	timingTable(w, []string{"", "CRITICAL PATH", "TOOK", "SHARE", "ON"}, rows)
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
