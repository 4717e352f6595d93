package main

import (
	"fmt"
	"slices"
)

const met, missed, unmeasured, notRun = "met", "missed", "not met: nothing to compare", "not run"

type target struct {
	What    string `json:"what"`
	Goal    string `json:"goal"`
	Reached string `json:"reached,omitempty"`
	Verdict string `json:"verdict"`
}

func (r *report) decide(what, goal, reached string, ok bool) {
	verdict := missed
	if ok {
		verdict = met
	}
	r.Targets = append(r.Targets, target{what, goal, reached, verdict})
}

func (r *report) leave(what, goal, verdict string) {
	r.Targets = append(r.Targets, target{What: what, Goal: goal, Verdict: verdict})
}

func (k key) of(engine string) key {
	k.Engine = engine
	return k
}

func (k key) what() string {
	if k.Size == 0 {
		return k.Case + ", " + k.Op
	}
	return fmt.Sprintf("%s, N=%d, %s", k.Case, k.Size, k.Op)
}

// compare holds Corbel's median against another. Without either, the target is not met.
func (r *report) compare(k, other key, goal string, test func(ours, theirs float64) (string, bool)) {
	switch ours, theirs := r.find(k), r.find(other); {
	case ours == nil:
		r.leave(k.what(), goal, notRun)
	case theirs == nil:
		r.leave(k.what(), goal, unmeasured)
	default:
		reached, ok := test(ours.Median, theirs.Median)
		r.decide(k.what(), goal, reached, ok)
	}
}

func (r *report) atMost(k, other key, factor, slack float64, of string) {
	r.compare(k, other, fmt.Sprintf("at most %g times %s", factor, of), func(ours, theirs float64) (string, bool) {
		limit := factor*theirs + slack
		return fmt.Sprintf("%.2f times (%.3f s, limit %.3f s)", ours/theirs, ours, limit), ours <= limit
	})
}

func (r *report) faster(k key, peer string, factor float64) {
	r.compare(k, k.of(peer), fmt.Sprintf("%g times faster than %s", factor, peer), func(ours, theirs float64) (string, bool) {
		return fmt.Sprintf("%.2f times", theirs/ours), theirs >= factor*ours
	})
}

func (r *report) under(k key, megabytes float64) {
	switch ours, goal := r.find(k), fmt.Sprintf("own memory under %g MB", megabytes); {
	case ours == nil:
		r.leave(k.what(), goal, notRun)
	case ours.OwnMB == 0:
		r.leave(k.what(), goal, unmeasured)
	default:
		r.decide(k.what(), goal, fmt.Sprintf("%.0f MB", ours.OwnMB), ours.OwnMB < megabytes)
	}
}

func (r *report) judge(updates int) {
	ours := func(name string, size int, op string) key { return key{name, size, op, corbelName} }
	four := []string{opCreate, opPreview, opChange, opDestroy}
	for _, side := range []struct {
		name, peer            string
		writing, reading, one float64
	}{{"terraform", tofuName, 8, 5, 4}, {"plugin", pulumiName, 40, 3, 5}} {
		for _, op := range four {
			k := ours(side.name, 1000, op)
			r.atMost(k, k.of(floorName), 1.25, 0.1, "the floor, plus 0.1 s")
		}
		for _, op := range four {
			factor := side.reading
			if op == opCreate || op == opDestroy {
				factor = side.writing
			}
			r.faster(ours(side.name, 1000, op), side.peer, factor)
		}
		r.faster(ours(side.name, 1, opPreview), side.peer, side.one)
		for _, op := range four {
			r.atMost(ours(side.name, 10_000, op), ours(side.name, 1000, op), 11, 0, "N=1000")
		}
		for _, op := range lifecycle() {
			r.under(ours(side.name, 10_000, op), 300)
		}
	}
	r.faster(ours("aws", 0, opPreview), tofuName, 3)
	for _, op := range lifecycle() {
		r.under(ours("builtin", 100_000, op), 2048)
	}

	if !slices.ContainsFunc(r.Rows, func(each *row) bool { return each.Engine == boundName }) {
		r.leave("slow", "at most 1.1 times the best schedule", notRun)
	}
	for _, each := range r.Rows {
		switch each.Engine {
		case boundName:
			r.atMost(each.of(corbelName), each.key, 1.1, 0, "the best schedule")
		case earlyName:
			r.atMost(each.of(corbelName), each.key, 1.2, 0, fmt.Sprintf("the 2nd update, at update %d", updates))
		}
	}
	// An update records an intent, the old object and the new one, and its own entry in the history.
	const growthGoal = "grows by at most 4 times the changed resource's record"
	if r.Growth == nil {
		r.leave("history", "at most 1.2 times the 2nd update", notRun)
		r.leave("history, the store", growthGoal, notRun)
	}
	for _, g := range r.Growth {
		ratio := g.BytesPerUpdate / float64(g.RecordBytes)
		r.decide(fmt.Sprintf("history, N=%d, the store", g.Size), growthGoal,
			fmt.Sprintf("%.2f times (%.0f bytes an update, for %d)", ratio, g.BytesPerUpdate, g.RecordBytes), ratio <= 4)
	}
	r.judgeOpenAPI()
	r.judgeTenants()
	r.judgeStores()
	r.judgeService()
	if what, goal := "go, no source change", "not rebuilt or relinked"; r.GoToolRuns == nil {
		r.leave(what, goal, notRun)
	} else {
		r.decide(what, goal, fmt.Sprint(*r.GoToolRuns, " compiles and links"), *r.GoToolRuns == 0)
	}
}
