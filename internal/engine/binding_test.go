package engine_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func bound(binding plan.Binding) flags {
	return flags{tune: func(o *engine.Options) { o.Binding = binding }}
}

// answering is an interactive run whose user gives one answer to every later question.
func answering(binding plan.Binding, answer bool, asked *[]string) flags {
	return flags{tune: func(o *engine.Options) {
		o.Binding = binding
		o.Reconfirm = func(_ context.Context, surprise *event.Surprise) (bool, error) {
			*asked = append(*asked, surprise.Why)
			return answer, nil
		}
	}}
}

// twoFaced declares one thing in the preview, and another in the apply.
func twoFaced(previewed, applied func(*script)) func(*script) {
	return func(p *script) {
		if p.Info().Preview {
			previewed(p)
		} else {
			applied(p)
		}
	}
}

func web(arguments ...any) func(*script) { return func(p *script) { p.thing("web", arguments...) } }

func TestBindings(t *testing.T) {
	base := web("zone", 1, "size", 1, "tags", props("at", "0", "team", "a"))
	stamped := func(at, team string) func(*script) {
		return web("zone", 1, "size", 1, "tags", props("at", at, "team", team))
	}
	also := func(p *script) { base(p); p.thing("extra") }
	for name, test := range map[string]struct {
		previewed, applied func(*script)
		// from is the first binding that refuses.
		from plan.Binding
		says string
	}{
		"a replacement":     {stamped("1", "a"), web("zone", 2), plan.BindLosses, "deleted or replaced"},
		"a delete":          {base, func(*script) {}, plan.BindLosses, "deleted or replaced"},
		"an update":         {base, stamped("1", "a"), plan.BindOperations, "would now be updated"},
		"a create":          {base, also, plan.BindOperations, "would now be created"},
		"another path":      {stamped("1", "a"), stamped("1", "b"), plan.BindOperations, "tags.team "},
		"an option":         {web(opts{Protect: yes}, "zone", 1), web("zone", 1), plan.BindOperations, "option protect"},
		"another value":     {stamped("1", "a"), stamped("2", "a"), plan.BindValues, `tags.at is now "2", where the plan has "1"`},
		"a create left out": {also, base, plan.BindValues, "has not declared it this time"},
		"a delete left out": {func(*script) {}, base, plan.BindValues, "would now be kept"},
	} {
		for binding := range plan.BindValues + 1 {
			t.Run(name, func(t *testing.T) {
				s := newStack(t)
				s.up(base).ok()
				got := s.up(twoFaced(test.previewed, test.applied), bound(binding))
				if binding >= test.from {
					got.fails(test.says).changes()
				} else if got.ok(); test.from == plan.BindOperations {
					got.says("warning", test.says)
				}
			})
		}
	}
}

func TestUnknownValuesFitAPlan(t *testing.T) {
	program := func(zone int) func(*script) {
		return func(p *script) {
			base := p.thing("base", "zone", zone)
			p.thing("user", "about", base.id(), "list", value.List(value.Int(1), base.id()))
			p.thing("same", "about", value.String("x").MadeFrom(base.id()))
		}
	}
	s := newStack(t)
	s.up(program(1), bound(plan.BindValues)).ok()
	s.up(program(2), bound(plan.BindValues)).ok().changes("create base", "update user", "delete base")
}

func TestReconfirming(t *testing.T) {
	program := func(zone int) func(*script) {
		return func(p *script) { p.thing("top", "on", p.thing("base", "zone", zone).id()) }
	}
	for _, binding := range []plan.Binding{plan.BindOperations, plan.BindValues} {
		var asked []string
		s := newStack(t).likeTerraform()
		s.up(program(1)).ok()
		s.up(twoFaced(program(1), program(2)), answering(binding, false, &asked)).fails("it is untouched").changes()
		if len(asked) != 1 || !strings.HasPrefix(asked[0], "base: ") {
			t.Errorf("after a no, the questions were %q", asked)
		}
		asked = nil
		s.up(twoFaced(program(1), program(2)), answering(binding, true, &asked)).ok().
			changes("delete top", "delete base", "create base", "create top")
		if len(asked) != 2 || !strings.HasPrefix(asked[1], "top: ") {
			t.Errorf("each loss needs its own yes, and the questions were %q", asked)
		}
	}
}

func TestNobodyCanConfirmAnotherValueThanThePlans(t *testing.T) {
	var asked []string
	newStack(t).up(twoFaced(web("size", 1), web("size", 2)), answering(plan.BindValues, true, &asked)).fails("size is now 2").changes()
	if len(asked) > 0 {
		t.Errorf("the run asked %q", asked)
	}
}

func TestAnUndecidedRegionGoesAhead(t *testing.T) {
	program := func(zone int, keys ...string) func(*script) {
		return func(p *script) {
			if p.thing("source", "zone", zone).ID.IsUnknown() {
				p.Undecided(diag.Diagnostic{Message: "undecided"}, func(u urn.URN) bool { return strings.HasPrefix(u.Name(), "each-") })
				return
			}
			for _, key := range keys {
				p.thing("each-"+key, "size", zone)
			}
		}
	}
	s := newStack(t)
	s.up(program(1, "a", "b"), bound(plan.BindValues)).ok().previews("create source").changes("create source", "create each-a", "create each-b")
	s.up(program(2, "b", "c"), bound(plan.BindValues)).ok().previews("replace source", "undecided each-b", "undecided each-a")
	s.wantRecords("source", "each-b", "each-c")
}

func TestNamesAreSeededAlikeInBothPasses(t *testing.T) {
	s := newStack(t)
	var seeds []string
	s.cloud.check = func(request providers.PlanRequest) error {
		seeds = append(seeds, string(request.Seed))
		return nil
	}
	s.up(func(p *script) { p.thing("a"); p.thing("b") }).ok()
	if len(seeds) != 4 || !slices.Equal(seeds[:2], seeds[2:]) || seeds[0] == seeds[1] {
		t.Errorf("the seeds were %q", seeds)
	}
}

func TestSurvivorsOfADeleteFirstReplacement(t *testing.T) {
	program := func(zone int, order *bool) func(*script) {
		return func(p *script) {
			base := p.thing("base", opts{DeleteBeforeReplace: order}, "zone", zone)
			p.thing("stays", "about", base.id())
			p.thing("goes", "on", base.id())
		}
	}
	s := newStack(t).likeTerraform()
	s.up(program(1, nil)).ok()
	s.up(program(2, nil), flags{previewOnly: true}).ok().says("still in use by stays")
	if got := s.up(program(2, no), flags{previewOnly: true}).ok(); strings.Contains(got.messages, "in use") {
		t.Errorf("a create-first replacement drew a warning:\n%s", got.messages)
	}
}

func TestRulesComeBeforeEveryChange(t *testing.T) {
	program := func(zone int) func(*script) {
		return func(p *script) { p.thing("db", "on", p.thing("base", "zone", zone).id()) }
	}
	bothWays(t, func(t *testing.T, how flags) {
		how.tune = func(o *engine.Options) {
			o.Rules = func(step *event.Step, _ bool) diag.List {
				if step.URN.Name() == "db" && (step.Op == event.Replace || step.Op == event.Delete) {
					return diag.List{{Message: "never " + string(step.Op)}}
				}
				return nil
			}
		}
		s := newStack(t).likeTerraform()
		s.up(program(1), how).ok()
		s.up(program(2), how).fails("db: never replace").changes()
		s.up(func(*script) {}, how).fails("db: never delete").changes()
		s.destroy(how).fails("db: never delete").changes()
	})
}

func TestAnApplyAsksAgainOnlyWhereSomethingHasChanged(t *testing.T) {
	program := func(size int) func(*script) {
		return func(p *script) {
			middle := p.thing("middle", opts{DependsOn: urns(p.thing("base", "size", size))})
			p.thing("top", "about", middle.id())
			p.thing("apart")
		}
	}
	s, asked := newStack(t), map[string]int{}
	s.up(program(1)).ok()
	s.cloud.check = func(request providers.PlanRequest) error {
		asked[request.URN.Name()]++
		return nil
	}
	s.up(program(2)).ok().changes("update base")
	if want := map[string]int{"base": 2, "middle": 2, "top": 2, "apart": 1}; !maps.Equal(asked, want) {
		t.Errorf("the provider was asked %v, want %v", asked, want)
	}
}
