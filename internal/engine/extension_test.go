package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Construct declares a component with one child, which takes the component's inputs.
func (p *cloudProvider) Construct(ctx context.Context, monitor program.Monitor, goal program.Goal) (program.Result, error) {
	if goal.Name == "broken" {
		return program.Result{}, errors.New("its arguments are wrong")
	}
	inner := &script{Monitor: monitor, ctx: ctx}
	if goal.Inputs.Get("unregistered").Text() == "true" {
		return program.Result{URN: urn.New("dev", "shop", goal.Parent, goal.Type, "made up"), Outputs: goal.Inputs}, nil
	}
	if goal.Inputs.Get("orphan").Text() == "true" {
		goal.Parent = ""
	}
	self := inner.declare(program.Goal{Type: goal.Type, Name: goal.Name, Options: opts{Parent: goal.Parent}})
	child := inner.declare(program.Goal{Type: thingType, Name: goal.Name + "-child", Custom: true, Inputs: goal.Inputs, Options: opts{Parent: self.URN}})
	return program.Result{URN: self.URN, Outputs: props("child", child.id())}, inner.err
}

func (p *cloudProvider) Call(_ context.Context, _ program.Monitor, call program.Call) (value.Value, error) {
	return call.Args, nil
}

func appending(text string) program.Transform {
	return func(_ context.Context, goal program.Goal) (program.Goal, error) {
		if goal.Custom {
			goal.Inputs = goal.Inputs.With("trail", value.String(goal.Inputs.Get("trail").Text()+text))
		}
		return goal, nil
	}
}

func TestARemoteComponentNeedsNoSlotAndTakesTransformsInOrder(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		p.AddTransform(appending(" stack"))
		outer := p.declare(program.Goal{Type: "my:index:Group", Name: "outer", Options: opts{Transforms: []program.Transform{appending(" outer")}}})
		site := p.declare(program.Goal{
			Type: "cloud:index:Site", Name: "site", Remote: true, Options: opts{Parent: outer.URN, Transforms: []program.Transform{appending(" site")}},
		})
		p.thing("a-user", opts{DependsOn: urns(site)})
		p.thing("z-user", opts{DependsOn: urns(site)})
	}, flags{parallel: 1}).ok()
	if trail := s.record("site-child").Inputs.Get("trail").Text(); trail != " site outer stack" {
		t.Errorf("the transforms ran as %q", trail)
	}
	if calls := s.destroy().ok().calls; calls[2] != "delete site-child" {
		t.Errorf("the calls were %q", calls)
	}
}

func TestAComponentThatFailsIsThePreviewsOnlyError(t *testing.T) {
	got := newStack(t).up(func(p *script) {
		broken := p.declare(program.Goal{Type: "cloud:index:Site", Name: "broken", Remote: true})
		p.thing("user", opts{DependsOn: urns(broken)})
	}).fails("its arguments are wrong").changes()
	if strings.Count(got.messages, "error: ") != 1 {
		t.Errorf("the run said:\n%s", got.messages)
	}
}

func TestAProviderWithNoVersionKeepsItsOwn(t *testing.T) {
	s := newStack(t)
	s.cloud.releases = true
	declare := func(p *script) {
		p.thing("a")
		p.thing("b", opts{Version: "2.0.0"})
	}
	s.up(declare).ok()
	s.up(declare).ok().changes()
	if version := s.record("default").Package.Version; version != "1.0.0" {
		t.Errorf("the default provider moved to version %s", version)
	}
}

func site(inputs ...any) func(*script) {
	return func(p *script) {
		made := p.declare(program.Goal{Type: "cloud:index:Site", Name: "site", Remote: true, Inputs: props(inputs...)})
		p.thing("user", "size", made.out("size"))
	}
}

func TestAComponentThatIsNeverRegisteredHasOutputsAndNoRecord(t *testing.T) {
	s := newStack(t)
	s.up(site("unregistered", true, "size", 3)).ok().changes("create user")
	s.wantRecords("user")
	if size := s.record("user").Inputs.Get("size").Text(); size != "3" {
		t.Errorf("the size is %q", size)
	}
	s.up(site()).ok()
	s.up(site("unregistered", true)).fails("without registering").changes()
}

func TestAComponentHasTheParentThatItsPluginGives(t *testing.T) {
	for orphan, want := range map[bool]urn.URN{true: "", false: urn.Root("dev", "shop")} {
		s := newStack(t)
		s.up(site("orphan", orphan)).ok()
		if got := s.record("site").Parent; got != want {
			t.Errorf("the parent is %q, want %q", got, want)
		}
		s.destroy().ok()
		s.wantRecords()
	}
}

func TestHooksRunAroundSteps(t *testing.T) {
	s := newStack(t)
	var ran []string
	declare := func(size int) func(*script) {
		return func(p *script) {
			p.err = p.AddHook(program.Hook{Name: "note", Run: func(_ context.Context, call program.HookCall) (bool, error) {
				ran = append(ran, fmt.Sprint(call.Point, " ", len(s.cloud.objects)))
				return false, nil
			}})
			bound := map[state.HookPoint][]string{}
			for _, point := range []state.HookPoint{state.BeforeCreate, state.AfterCreate, state.AfterUpdate, state.BeforeDelete, state.AfterDelete} {
				bound[point] = []string{"note"}
			}
			p.thing("a", opts{Hooks: bound}, "size", size)
			p.Finish(p.ctx)
		}
	}
	s.up(declare(1)).ok()
	s.up(declare(2)).ok()
	s.destroy().fails("--run-program").changes()
	s.run("destroy", declare(3), flags{runProgram: true}).ok().changes("delete a")
	if want := []string{"BeforeCreate 0", "AfterCreate 1", "AfterUpdate 1", "BeforeDelete 1", "AfterDelete 0"}; !slices.Equal(ran, want) || s.durable.Len() > 0 {
		t.Errorf("the hooks ran as %q, and %d records are left", ran, s.durable.Len())
	}
}

func TestAnErrorHookCanHaveACallRepeated(t *testing.T) {
	s := newStack(t)
	s.cloud.before = failing("create a", errRefused)
	s.up(func(p *script) {
		p.err = p.AddHook(program.Hook{Name: "again", OnError: true, Run: func(_ context.Context, call program.HookCall) (bool, error) {
			if len(call.Errors) == 2 {
				s.cloud.before = nil
			}
			return true, nil
		}})
		p.thing("a", opts{Hooks: map[state.HookPoint][]string{state.OnError: {"again"}}})
	}).ok().changes("create a", "create a", "create a")
}

func TestARefreshThatRunsTheProgramChangesNothing(t *testing.T) {
	s := newStack(t)
	s.up(several(1)).ok()
	if calls := s.run("refresh", several(3), flags{runProgram: true}).ok().calls; !slices.Equal(calls, []string{"read r0"}) {
		t.Errorf("the calls were %q", calls)
	}
	s.wantRecords("r0")
}

func TestS22ResourcesDeclaredInsideApply(t *testing.T) {
	s := newStack(t).likeTerraform()
	declare := func(zone string) func(*script) {
		return func(p *script) {
			if stem := p.thing("stem", "zone", zone); !stem.ID.IsUnknown() {
				p.thing("leaf", opts{DependsOn: urns(stem)})
			}
		}
	}
	s.up(declare("a"), flags{opaque: true}).ok()
	s.up(declare("b"), flags{opaque: true}).ok().says("may hide declarations").
		previews("replace stem (delete first)", "delete leaf (uncertain)").changes("delete stem", "create stem")
}
