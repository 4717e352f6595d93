package runs

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/corbel-iac/corbel/internal/service/api"
)

var (
	runID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	word  = regexp.MustCompile(`^[a-z][a-z-]{0,39}$`)

	outcomes   = []string{api.OutcomeRunning, api.OutcomeSucceeded, api.OutcomeFailed, api.OutcomeCancelled}
	severities = []string{"", "error", "warning", "info"}
	withStep   = []string{api.EventPlanned, api.EventStarted, api.EventDone, api.EventFailed, api.EventInDoubt}
	stepless   = []string{api.EventPreviewing, api.EventApplying, api.EventMessage, api.EventOutputs}
)

func require(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return api.Errorf(api.BadRequest, format, args...)
}

func areCounts(numbers ...int) bool {
	return !slices.ContainsFunc(numbers, func(n int) bool { return n < 0 || n > math.MaxInt32 })
}

func check(report api.RunReport) error {
	run := report.Run
	looksOnly := run.Kind == api.RunPreview || run.Kind == api.RunDrift
	err := cmp.Or(
		require(runID.MatchString(run.ID), "a run's ID has up to 64 letters, digits, hyphens and underscores"),
		require(word.MatchString(run.Kind), "a run's kind is a word in lower case"),
		require(slices.Contains(outcomes, run.Outcome), "a run's outcome is running, succeeded, failed or cancelled"),
		require(areCounts(report.First, run.Update, run.Undo, run.After), "first and the numbers of updates go from 0 to %d", math.MaxInt32),
		require(!looksOnly || run.Update+run.Undo == 0, "a %s has no update", run.Kind),
		checkCounts(run.Planned), checkCounts(run.Changes), checkDrift(run, report.Drift))
	for i := 0; i < len(report.Events) && err == nil; i++ {
		happened := report.Events[i]
		if !slices.Contains(severities, happened.Severity) || (!slices.Contains(stepless, happened.Type) && (happened.Step == nil || !slices.Contains(withStep, happened.Type))) {
			err = api.Errorf(api.BadRequest, "event %d has an unknown type or severity, or lacks its step", report.First+i)
		}
	}
	return err
}

func checkCounts(counts map[string]int) error {
	const most = 40
	sound := len(counts) <= most
	for op, count := range counts {
		sound = sound && word.MatchString(op) && areCounts(count)
	}
	return require(sound, "a run counts up to %d operations, each a word in lower case", most)
}

func checkDrift(run api.Run, drift *api.Drift) error {
	if drift == nil {
		return nil
	}
	err := cmp.Or(
		require(run.Kind == api.RunDrift && run.Outcome != api.OutcomeRunning, "only the last report of a drift check has drift"),
		require(areCounts(drift.Drifted, drift.Unchecked) && len(drift.Names) <= api.MaxDriftNames, "drift has counts from 0, and up to %d names", api.MaxDriftNames),
		require(!drift.Complete || drift.Unchecked == 0, "a check that left resources unchecked is not complete"))
	for _, name := range drift.Names {
		err = cmp.Or(err, api.CheckText("a name", name, api.MaxNameBytes))
	}
	return err
}
