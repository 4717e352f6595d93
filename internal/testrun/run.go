package testrun

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/simulated"
	"github.com/corbel-iac/corbel/internal/value"
)

// Runner runs the tests of one project.
type Runner struct {
	Project *project.Project
	// Env is git's whole environment, and Scratch a folder for earlier revisions.
	Env     []string
	Scratch string
	Mode    Mode
	// Verbose keeps remarks and logs among the messages of a test that did not fail.
	Verbose bool
	// Prepare gives the options of an update, and what frees its program and packages.
	Prepare func(Revision) (options engine.Options, release func() error, err error)
}

// Revision is a project as one update of a test runs it.
type Revision struct {
	Project    *project.Project
	Stack      string
	ConfigFile *config.File
	Config     value.Value
	Simulation simulated.Options
	// Events takes all that the update has to say. It is safe for concurrent use.
	Events event.Sink
}

// Mode says what becomes of a test's result.
type Mode int

// The modes.
const (
	Compare Mode = iota
	Update       // write it to the snapshot
	Show         // leave the snapshot out of it
)

// Status is how a test ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Updated Status = "updated"
	Shown   Status = "shown"
	Differs Status = "differs"
	Failed  Status = "failed"
)

// Result is what came of one test. It holds no secret.
type Result struct {
	Name   string
	Status Status
	// File is the snapshot's path within the project.
	File string
	// Snapshot is what the run gave, and Text the same in YAML. They are empty if it could not finish.
	Snapshot value.Value
	Text     string
	// Differences lead from the file to Snapshot.
	Differences []Difference
	Messages    diag.List
}

// Run runs one test.
func (r *Runner) Run(ctx context.Context, c *Case) Result {
	t := &trial{Runner: r, Case: c}
	result := Result{Name: c.Name, File: folder + "/" + c.Name + ".snap.yaml"}
	var err error
	if result.Snapshot, err = t.simulate(ctx); err == nil {
		result.Text, err = encode(result.Snapshot)
	}
	if err == nil {
		result.Status, err = r.settle(&result)
	}
	if err != nil {
		result.Status = Failed
	}
	result.Messages = t.tidyMessages(errors.Is(err, errReported) || errors.Is(err, errEarlier))
	if !errors.Is(err, errReported) {
		for _, problem := range diag.From(err) {
			problem.Message, problem.Hint = t.mask(problem.Message), t.mask(problem.Hint)
			result.Messages = append(result.Messages, problem)
		}
	}
	return result
}

// tidyMessages gives logs as they came, and then each warning and error once, in an order that
// does not depend on timing.
func (t *trial) tidyMessages(failed bool) diag.List {
	var logs, problems diag.List
	for _, d := range t.messages {
		if d.Severity <= diag.Warning {
			problems = append(problems, d)
		} else if t.Verbose || failed && d.Severity == diag.Info {
			logs = append(logs, d)
		}
	}
	slices.SortFunc(problems, func(a, b diag.Diagnostic) int { return cmp.Compare(a.Error(), b.Error()) })
	problems = slices.CompactFunc(problems, func(a, b diag.Diagnostic) bool { return a.Error() == b.Error() })
	problems.Sort()
	return append(logs, problems...)
}

func (t *trial) mask(text string) string {
	for _, known := range t.secrets {
		text = known.Mask(text)
	}
	return text
}
