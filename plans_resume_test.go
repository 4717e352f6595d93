package corbel_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel"
)

// planned is a project folder whose runs can be cut short.
type planned struct {
	t   *testing.T
	dir string
	// calls are the changing calls so far, as "OP NAME".
	calls []string
}

func (p *planned) write(name, content string) {
	succeeds(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o644))
}

// up is stopped as its call numbered stopAt begins, counted from 1.
func (p *planned) up(options corbel.RunOptions, stopAt int) error {
	ctx, stop := context.WithCancel(p.t.Context())
	defer stop()
	env := []string{"PATH=" + os.Getenv("PATH"), "PULUMI_IGNORE_AMBIENT_PLUGINS=true"}
	w, err := corbel.Open(corbel.Options{Dir: p.dir, Home: filepath.Join(p.dir, ".home"), Env: env, Events: func(e corbel.Event) {
		if started, ok := e.(corbel.StepStarted); ok {
			p.calls = append(p.calls, fmt.Sprint(started.Step.Op, " ", started.Step.URN.Name()))
			if stopAt--; stopAt == 0 {
				stop()
			}
		}
	}})
	succeeds(p.t, err)
	defer w.Close()
	s, err := w.Stack(ctx, "", corbel.StackOptions{CreateFirst: true})
	succeeds(p.t, err)
	options.Parallel = 1
	_, err = s.Up(ctx, options)
	return err
}

func (p *planned) plan(options corbel.RunOptions) (saved *corbel.Plan) {
	options.PreviewOnly, options.SavePlan = true, func(made *corbel.Plan) error { saved = made; return nil }
	succeeds(p.t, p.up(options, 0))
	p.calls = nil
	return saved
}

func (p *planned) resume(plan *corbel.Plan) error {
	return p.up(corbel.RunOptions{Plan: plan, Resume: true}, 0)
}

func (p *planned) isSettled() {
	p.t.Helper()
	succeeds(p.t, p.up(corbel.RunOptions{PreviewOnly: true, ExpectNoChanges: true}, 0))
}

func (p *planned) refuses(plan *corbel.Plan, why string) {
	p.t.Helper()
	before := len(p.calls)
	err := p.resume(plan)
	if failsWith(p.t, err, why); !errors.Is(err, corbel.ErrStalePlan) || len(p.calls) > before {
		p.t.Fatalf("a refusal gave %v, after the calls %q", err, p.calls[before:])
	}
}

func TestAnInterruptedPlanIsFinishedAndNothingIsDoneTwice(t *testing.T) {
	interrupted := 0
	for seed := range uint64(10) {
		random, p := rand.New(rand.NewPCG(seed, 9)), &planned{t: t, dir: t.TempDir()}
		var program keepers
		for round := range 4 {
			program = program.edited(random)
			text := program.project(random.IntN(len(program)))
			if seed%2 == 0 {
				text = bytes.ReplaceAll(text, []byte(`"type":`), []byte(`"options":{"deleteBeforeReplace":true},"type":`))
			}
			p.write("Pulumi.yaml", string(text))
			p.write("data.txt", fmt.Sprint("round ", round))
			plan := p.plan(corbel.RunOptions{Refresh: new(seed%3 == 0)})
			for err := context.Canceled; err != nil; {
				if err = p.up(corbel.RunOptions{Plan: plan, Resume: true}, 1+random.IntN(3)); errors.Is(err, context.Canceled) {
					interrupted++
				} else if err != nil {
					t.Fatalf("seed %d, round %d, after %q: %v", seed, round, p.calls, err)
				}
			}
			succeeds(t, p.resume(plan))
			if calls := slices.Sorted(slices.Values(p.calls)); len(slices.Compact(calls)) != len(p.calls) {
				t.Fatalf("seed %d, round %d: a call was repeated: %q", seed, round, p.calls)
			}
			p.isSettled()
		}
	}
	if interrupted < 40 {
		t.Errorf("only %d runs were interrupted", interrupted)
	}
}

const chain = `name: shop
runtime: yaml
resources:
  a: {type: random:RandomPet, properties: {keepers: {file: {fn::readFile: a.txt}}}}
  b: {type: random:RandomPet, properties: {keepers: {link: "${a.id}", file: {fn::readFile: b.txt}}}}
  c: {type: random:RandomPet, forEach: {fn::split: [",", {fn::readFile: c.txt}]}, options: {dependsOn: ["${b}"]}}
`

func newChain(t *testing.T, more string) *planned {
	p := &planned{t: t, dir: t.TempDir()}
	p.write("Pulumi.yaml", chain+more)
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		p.write(name, "one")
	}
	return p
}

// interrupt stops a plan's update at its first call.
func (p *planned) interrupt(options corbel.RunOptions) *corbel.Plan {
	p.t.Helper()
	plan := p.plan(options)
	if err := p.up(corbel.RunOptions{Plan: plan}, 1); !errors.Is(err, context.Canceled) {
		p.t.Fatalf("the first run ended with %v", err)
	}
	return plan
}

func TestAResumedPlanRefusesWhatItDidNotShow(t *testing.T) {
	p := newChain(t, "")
	plan := p.interrupt(corbel.RunOptions{})
	if err := p.up(corbel.RunOptions{Plan: plan}, 0); !errors.Is(err, corbel.ErrStalePlan) {
		t.Fatalf("without Resume, the plan gave %v", err)
	}
	for _, edit := range []struct{ file, original, edited, why string }{
		{"a.txt", "one", "two", "the object that the interrupted run made would now be deleted or replaced"},
		{"b.txt", "one", "two", `b: its property keepers.file is now "two", where the plan has "one"`},
		{"c.txt", "one", "one,two", `c-two: its step is now "create", which the plan did not show`},
		{"c.txt", "one", "two", "c-one: the plan changes it, but the program has not declared it"},
		{"Pulumi.yaml", chain, chain + "outputs: {x: 1}", "this part of the program has changed"},
	} {
		p.write(edit.file, edit.edited)
		p.refuses(plan, edit.why)
		p.write(edit.file, edit.original)
	}
	succeeds(t, p.resume(plan))
	p.isSettled()

	// A finished plan does nothing, whatever has come since.
	p.write("c.txt", "one,two,three")
	succeeds(t, p.up(corbel.RunOptions{}, 0))
	if p.calls = nil; p.resume(plan) != nil || len(p.calls) > 0 {
		t.Fatalf("a finished plan failed, or made the calls %q", p.calls)
	}

	p.write("c.txt", "one,two,four")
	plan = p.interrupt(corbel.RunOptions{})
	p.write("c.txt", "one,four")
	p.refuses(plan, `c-two: its step is now "delete"`)

	p.write("c.txt", "one,two,four")
	succeeds(t, p.up(corbel.RunOptions{Targets: []string{"a"}}, 0))
	p.refuses(plan, "has come since the run of this plan was interrupted")
}

func TestAResumedPlanForcesNoReplacementTwice(t *testing.T) {
	p := newChain(t, "")
	succeeds(t, p.up(corbel.RunOptions{}, 0))
	p.refuses(p.interrupt(corbel.RunOptions{Replace: []string{"a"}}), "the object that the interrupted run made")
}

func TestAResumedPlanMakesWhatWasUndecided(t *testing.T) {
	p := newChain(t, `  d: {type: random:RandomPet, forEach: ["${a.id}"], options: {dependsOn: ["${b}"]}}`)
	plan := p.interrupt(corbel.RunOptions{})
	p.write("c.txt", "one,two")
	p.refuses(plan, `c-two: its step is now "create"`)
	p.write("c.txt", "one")
	succeeds(t, p.resume(plan))
	if p.isSettled(); len(p.calls) != 4 {
		t.Errorf("the calls are %q", p.calls)
	}
}

func TestAResumedPlanIsRolledBackAsAWhole(t *testing.T) {
	p := newChain(t, `  d: {type: command:local:Command, properties: {create: exit 1}, options: {dependsOn: ["${b}"]}}`)
	plan := p.interrupt(corbel.RunOptions{})
	err := p.up(corbel.RunOptions{Plan: plan, Resume: true, RollbackOnFailure: new(true)}, 0)
	if !errors.Is(err, corbel.ErrRolledBack) || !slices.Contains(p.calls, "delete a") {
		t.Fatalf("the run ended with %v, after the calls %q", err, p.calls)
	}
	p.refuses(plan, "(rollback) has come since")
}
