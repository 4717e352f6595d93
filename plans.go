package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/planfile"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// ErrStalePlan is wrapped by the error of a run that would not do what its plan shows.
var ErrStalePlan = errors.New("the plan no longer fits, and nothing was changed; make a new one with `corbel preview --save-plan`")

// Plan is a saved preview. Its secrets are encrypted with its stack's key.
type Plan struct {
	name string
	data []byte
}

// ReadPlan takes in a plan, which messages call name. The run that uses it checks it.
func ReadPlan(name string, from io.Reader) (*Plan, error) {
	data, err := io.ReadAll(io.LimitReader(from, planfile.MaxSize+1))
	return &Plan{name: name, data: data}, err
}

// Bytes is the plan as a file.
func (p *Plan) Bytes() []byte { return p.data }

func (s *Stack) planIdentity() planfile.Stack {
	return planfile.Stack{ID: s.stored.ID, Project: s.Project(), Name: s.Name()}
}

// openPlan opens the plan that options has, if any, and gives options the plan's limits.
func (s *Stack) openPlan(ctx context.Context, options *RunOptions) (*planfile.Plan, error) {
	if options.Plan == nil {
		return nil, nil
	}
	refuse := func(err error) error {
		return diag.Errorf(diag.Pos{File: options.Plan.name}, "%v", err).WithHint("Nothing was changed. `corbel preview --save-plan FILE` makes a plan.")
	}
	var keyErr error
	saved, err := planfile.Decode(options.Plan.data, s.planIdentity(), func() (key value.Cipher, err error) {
		key, keyErr = s.unlock(ctx)
		return key, keyErr
	})
	if err != nil && keyErr == nil && s.hasOldKey(options.Plan) {
		err = errors.New("this plan was made before the stack's secrets provider was changed")
	}
	if err != nil {
		return nil, cmp.Or(keyErr, refuse(err))
	}
	limits := saved.Limits
	if asked := options.selection().Tidied(); !reflect.ValueOf(asked).IsZero() && !reflect.DeepEqual(asked, limits.Tidied()) {
		return nil, refuse(errors.New("this plan was made with other targets, exclusions or replacements: leave them out, since it carries its own"))
	}
	if options.Refresh != nil && *options.Refresh != limits.Refresh {
		return nil, refuse(fmt.Errorf("this plan was made with --refresh=%t", limits.Refresh))
	}
	options.Targets, options.Excludes, options.Replace = limits.Targets, limits.Excludes, limits.Replace
	options.TargetDependents, options.ExcludeDependents, options.ExcludeProtected = limits.TargetDependents, limits.ExcludeDependents, limits.ExcludeProtected
	options.Refresh, options.AcceptMissing = &limits.Refresh, options.AcceptMissing || limits.AcceptMissing
	return &saved, nil
}

// hasOldKey reports whether a plan opens with a data key that the stack has retired.
func (s *Stack) hasOldKey(p *Plan) bool {
	retired := s.stored.Rekeyed.DataKeys
	_, err := planfile.Decode(p.data, s.planIdentity(), func() (value.Cipher, error) {
		return secret.WithRetired(secret.NewLazy(s.dataKey), retired), nil
	})
	return err == nil
}

// preview runs a run's first pass, holds it to the saved plan, and saves it, as options ask.
func (s *Stack) preview(ctx context.Context, running *engine.Engine, current *state.State, saved *planfile.Plan, options RunOptions) (engine.Outcome, error) {
	if saved == nil && options.SavePlan == nil {
		return running.Preview(ctx, current), nil
	}
	// Before the program runs, so that an edit during the preview is not taken for previewed.
	sources, err := s.sourceDigests(options)
	if err != nil {
		return engine.Outcome{}, fmt.Errorf("reading the program's files: %w", err)
	}
	outcome := running.Preview(ctx, current)
	if outcome.Summary.Outcome != event.Succeeded {
		return outcome, nil
	}
	if printed, ok := running.Program.(program.Documented); ok {
		name, document := printed.Document()
		if sources[name], err = (value.Codec{}).Encode(document); err != nil {
			return outcome, err
		}
	}
	content, err := plan.Describe(plan.Basis{Seed: running.Seed, Config: running.Config, Sources: sources, State: current}, outcome.Summary, running.Secrets.Mark)
	if err == nil && saved != nil {
		err = stalePlan(running, options.resumed.differences(ctx, running, saved.Content, content, outcome))
	}
	if err != nil || options.SavePlan == nil {
		return outcome, err
	}
	if outcome.Blind {
		s.workspace.inform("Any resource that the program declares inside an `apply` on an unknown value is decided at apply, and is not in this plan.")
	}
	key, err := s.dataKey()
	if err != nil {
		return outcome, err
	}
	data, err := planfile.Encode(planfile.Plan{
		Stack: s.planIdentity(), Created: time.Now().UTC(), Seed: running.Seed, Content: content,
		Limits: planfile.Limits{Selection: running.Selection, Refresh: running.Refresh, AcceptMissing: running.AcceptMissing},
	}, key)
	if err != nil {
		return outcome, err
	}
	return outcome, options.SavePlan(&Plan{name: "the plan", data: data})
}

func stalePlan(running *engine.Engine, differences diag.List) error {
	const most = 40
	if len(differences) == 0 {
		return nil
	}
	if more := len(differences) - most; more > 1 {
		differences = append(differences[:most], diag.Errorf(diag.Pos{}, "there are %d more differences from the plan", more))
	}
	for i, difference := range differences {
		differences[i] = running.Mask(difference)
	}
	return errors.Join(differences, ErrStalePlan)
}

// sourceDigests covers what a preview cannot show: the code that works on unknown values.
func (s *Stack) sourceDigests(options RunOptions) (digests map[string][]byte, err error) {
	digests = map[string][]byte{}
	if options.Client != "" { // an inline program is part of its caller
		return digests, nil
	}
	p := s.project
	if digests[filepath.Base(p.File)], err = (value.Codec{}).Encode(p.Document.Value()); err != nil {
		return nil, err
	}
	if !s.runsYAML(options) && s.goProgram(options) == nil {
		err = planfile.AddSources(digests, p.Dir, p.ProgramDir)
	}
	for _, declared := range p.Packages {
		if dir := declared.Address; declared.Scheme == project.SchemePath && err == nil {
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(p.Dir, dir)
			}
			err = planfile.AddSources(digests, p.Dir, dir)
		}
	}
	return digests, err
}
