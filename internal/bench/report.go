package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

type report struct {
	Machine string     `json:"machine"`
	Rows    []*row     `json:"rows"`
	Calls   []callList `json:"calls,omitempty"`
	Growth  []growth   `json:"growth,omitempty"`
	Written []written  `json:"written,omitempty"`
	// GoToolRuns counts the compiles and links for a Go program that has not changed.
	GoToolRuns *int `json:"goToolRuns,omitempty"`
	// Left counts, by kind, the most that the tenants case left running.
	Left     map[string]int `json:"left,omitempty"`
	Targets  []target       `json:"targets"`
	Notes    []string       `json:"notes,omitempty"`
	Failures []string       `json:"failures,omitempty"`
}

type key struct {
	Case   string `json:"case"`
	Size   int    `json:"size,omitempty"`
	Op     string `json:"op"`
	Engine string `json:"engine"`
}

type row struct {
	key
	Seconds []float64 `json:"seconds"`
	Median  float64   `json:"median"`
	// Ratio is the median over Corbel's.
	Ratio float64 `json:"ratio"`
	// The peaks are the highest of any round.
	OwnMB      float64 `json:"ownMB"`
	ChildrenMB float64 `json:"childrenMB"`
}

// callList counts Corbel's provider calls in one operation.
type callList struct {
	Case    string         `json:"case"`
	Size    int            `json:"size,omitempty"`
	Op      string         `json:"op"`
	Methods map[string]int `json:"methods"`
}

type growth struct {
	Size           int     `json:"size"`
	BytesPerUpdate float64 `json:"bytesPerUpdate"`
	RecordBytes    int     `json:"recordBytes"`
}

func machine() string {
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	info, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		text += ", " + string(model[1])
	}
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		first, _, _ := strings.Cut(string(load), " ")
		text += ", load " + first + " at the start"
	}
	return text
}

func (r *report) find(k key) *row {
	if i := slices.IndexFunc(r.Rows, func(candidate *row) bool { return candidate.key == k }); i >= 0 {
		return r.Rows[i]
	}
	return nil
}

func (r *report) add(k key, s sample) {
	found := r.find(k)
	if found == nil {
		found = &row{key: k}
		r.Rows = append(r.Rows, found)
	}
	found.Seconds = append(found.Seconds, s.wall.Seconds())
	sorted := slices.Sorted(slices.Values(found.Seconds))
	found.Median = (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
	found.OwnMB, found.ChildrenMB = max(found.OwnMB, s.ownMB), max(found.ChildrenMB, s.childrenMB)
}

func (r *report) conclude(updates int) {
	for _, each := range r.Rows {
		if ours := r.find(key{each.Case, each.Size, each.Op, corbelName}); ours != nil {
			each.Ratio = each.Median / ours.Median
		}
	}
	r.judge(updates)
}

func blankIfZero[N int | float64](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f", float64(n))
}

func (r *report) markdown(w io.Writer) {
	header := func(columns ...string) {
		fmt.Fprintf(w, "\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat(" --- |", len(columns)))
	}
	fmt.Fprintf(w, "Machine: %s.\n", r.Machine)
	header("case", "N", "operation", "engine", "runs", "median s", "least–most s", "own MB", "children's MB", "times Corbel's")
	for _, each := range r.Rows {
		fmt.Fprintf(w, "| %s | %s | %s | %s | %d | %.3f | %.3f–%.3f | %s | %s | %.2f |\n", each.Case, blankIfZero(each.Size), each.Op, each.Engine,
			len(each.Seconds), each.Median, slices.Min(each.Seconds), slices.Max(each.Seconds), blankIfZero(each.OwnMB), blankIfZero(each.ChildrenMB), each.Ratio)
	}
	if len(r.Calls) > 0 {
		header("case", "N", "operation", "provider calls")
	}
	for _, list := range r.Calls {
		fmt.Fprintf(w, "| %s | %s | %s | %s |\n", list.Case, blankIfZero(list.Size), list.Op, list)
	}
	header("what", "target", "reached", "verdict")
	left := 0
	for _, each := range r.Targets {
		if each.Verdict == notRun {
			left++
		} else {
			fmt.Fprintf(w, "| %s | %s | %s | %s |\n", each.What, each.Goal, each.Reached, each.Verdict)
		}
	}
	if left > 0 {
		fmt.Fprintf(w, "\n%d more targets were not run, and are not met.\n", left)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "\n%s\n", note)
	}
	for _, failure := range r.Failures {
		first, _, _ := strings.Cut(failure, "\n")
		fmt.Fprintf(w, "\nFailed: %s\n", first)
	}
}
