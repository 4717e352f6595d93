package engine_test

import (
	"errors"
	"testing"

	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestDeleteFirstTakesTheDependentsThatCannotSurvive(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		s := newStack(t).likeTerraform()
		declare := func(zone string) func(*script) {
			return func(p *script) {
				base := p.thing("base", "name", "base", "zone", zone)
				mount := p.thing("mount", "on", base.id())
				p.thing("top", "on", mount.id())
				p.thing("label", "about", base.id())
			}
		}
		s.up(declare("a")).ok()
		got := s.up(declare("b"), how).ok().
			changes("delete top", "delete mount", "delete base", "create base", "create mount", "create top", "update label")
		if steps := describeSteps(got.applied.Summary); len(steps) != 4 || steps[2] != "replace mount (delete first)" {
			t.Errorf("the summary has %q", steps)
		}
	})
}

func TestADependentThatGoesFirstNeedNotBeUpdatable(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		s := newStack(t).likeTerraform()
		s.cloud.check = func(request providers.PlanRequest) error {
			if request.Prior != nil && !request.Prior.Inputs.Get("size").Equal(request.Inputs.Get("size")) {
				return errors.New("the size is fixed")
			}
			return nil
		}
		declare := func(zone, size string) func(*script) {
			return func(p *script) { p.thing("mount", "on", p.thing("base", "zone", zone).id(), "size", size) }
		}
		s.up(declare("a", "small")).ok()
		s.up(declare("a", "large"), how).fails("the size is fixed").changes()
		s.up(declare("b", "large"), how).ok().changes("delete mount", "delete base", "create base", "create mount")
	})
}

func TestS7DeleteOrderWhenAnEdgeChanges(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) {
		base := p.thing("base", "zone", "a")
		p.thing("mount", opts{DependsOn: urns(base)}, "zone", "a", "about", base.id())
	}).ok()
	for _, zone := range []string{"b", "c"} {
		s.up(func(p *script) {
			p.thing("mount", opts{DependsOn: urns(p.thing("base", "zone", zone))}, "zone", zone)
		}).ok().changes("delete mount", "delete base", "create base", "create mount")
	}
}

func TestARemovedDependentGoesBeforeADeleteFirstReplacement(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("subnet", opts{DependsOn: urns(p.thing("net", "zone", "a"))}) }).ok()
	s.up(func(p *script) { p.thing("net", "zone", "b") }).ok().
		previews("replace net (delete first)", "delete subnet").changes("delete subnet", "delete net", "create net")
	s.wantRecords("net")
}

func TestS8TheDeletedWithTargetIsReplaced(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		s := newStack(t).likeTerraform()
		declare := func(zone string) func(*script) {
			return func(p *script) {
				cabinet := p.thing("cabinet", "zone", zone)
				drawer := p.thing("drawer", opts{DeletedWith: cabinet.URN}, "in", cabinet.id())
				p.thing("tray", opts{DeletedWith: drawer.URN}, "in", drawer.id())
			}
		}
		s.up(declare("a")).ok()
		s.up(declare("b"), how).ok().changes("delete cabinet", "create cabinet", "create drawer", "create tray")
		s.cloud.before = failing("delete cabinet", errRefused)
		s.destroy(how).fails("cloud refused")
		s.wantRecords("cabinet", "drawer", "tray")
		s.cloud.before = nil
		s.destroy(how).ok().changes("delete cabinet")
		s.wantRecords()
	})
}

func TestAKnockOnReplacementSurvivesAFailedRun(t *testing.T) {
	s := newStack(t)
	declare := func(zone string) func(*script) {
		return func(p *script) {
			leader := p.thing("leader", "zone", zone)
			p.thing("between", "size", zone)
			p.thing("follower", opts{ReplaceWith: urns(leader)})
		}
	}
	s.up(declare("a")).ok()
	s.cloud.before = failing("update between", errRefused)
	s.up(declare("b")).fails().changes("create leader", "update between")
	s.cloud.before = nil
	s.up(declare("b")).ok().changes("update between", "create follower", "delete follower", "delete leader")
	s.up(declare("b")).ok().changes()
}

func TestS9ReplacementOrderChangesBetweenRuns(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("ledger", opts{DeleteBeforeReplace: no}, "zone", "a") }).ok()
	s.up(func(p *script) { p.thing("ledger", opts{DeleteBeforeReplace: yes}, "zone", "b") }).ok().
		previews("replace ledger (delete first)").changes("delete ledger", "create ledger")
	if s.wantRecords("ledger"); len(s.cloud.objects) != 1 {
		t.Errorf("%d objects are left", len(s.cloud.objects))
	}
}

func TestS10SwappingADependencyUnderCreateFirst(t *testing.T) {
	s := newStack(t).likeTerraform()
	fedBy := func(stamp string) func(*script) {
		return func(p *script) { p.thing("label", opts{DeleteBeforeReplace: no}, "on", p.thing(stamp).id()) }
	}
	s.up(fedBy("stamp-old")).ok()
	s.up(fedBy("stamp-new")).ok().changes("create stamp-new", "create label", "delete label", "delete stamp-old")
}

func TestCreateFirstSpreadsToDependencies(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		s := newStack(t).likeTerraform()
		declare := func(zone string, order *bool) func(*script) {
			return func(p *script) {
				p.thing("group", opts{DeleteBeforeReplace: order}, "about", p.thing("template", "zone", zone).id())
			}
		}
		s.up(declare("a", no)).ok()
		s.up(declare("b", no), how).ok().changes("create template", "update group", "delete template")
		// The forecast knows today's options, whatever the records say.
		s.up(declare("c", nil)).ok().previews("replace template (delete first)", "update group").
			changes("delete template", "create template", "update group")
		s.up(declare("d", no)).ok().previews("replace template", "update group").
			changes("create template", "update group", "delete template")
	})
}

func TestS18AFailedDeleteFirstReplacementThenARevert(t *testing.T) {
	s := newStack(t).likeTerraform()
	declare := func(zone string) func(*script) { return func(p *script) { p.thing("kiln", "zone", zone) } }
	s.up(declare("a")).ok()
	s.cloud.before = failing("create kiln", errRefused)
	s.up(declare("b")).fails("creating failed").changes("delete kiln", "create kiln")
	s.cloud.before = nil
	s.up(declare("a")).ok().previews("create kiln").changes("create kiln")
}

func TestAProtectedDependentStopsADeleteFirstReplacement(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		s := newStack(t).likeTerraform()
		declare := func(zone string, protect *bool) func(*script) {
			return func(p *script) { p.thing("data", opts{Protect: protect}, "on", p.thing("base", "zone", zone).id()) }
		}
		s.up(declare("a", yes)).ok()
		s.up(declare("b", yes), how).fails("data", "protected").changes()
		s.up(declare("b", no), how).fails("data", "protected").changes()
	})
}

func TestWhatElseForcesAReplacement(t *testing.T) {
	declare := func(options opts, size int) func(*script) {
		return func(p *script) { p.thing("a", options, "tags", props("size", size)) }
	}
	trigger := func(n int64) opts { return opts{ReplacementTrigger: value.Int(n)} }
	s := newStack(t)
	s.up(declare(opts{}, 1)).ok()
	s.up(declare(trigger(1), 1)).ok().changes()
	s.up(declare(trigger(2), 1)).ok().changes("create a", "delete a")
	s.up(declare(opts{}, 1)).ok().changes()
	s.up(declare(opts{ReplaceOnChanges: paths("tags.other")}, 2)).ok().changes("update a")
	s.up(declare(opts{ReplaceOnChanges: paths("tags.*")}, 3)).ok().changes("create a", "delete a")
	s.up(declare(opts{}, 3), flags{Selection: plan.Selection{Replace: []string{"a"}}}).ok().changes("create a", "delete a")
}

func TestAPartialCreateIsTrackedAndReplaced(t *testing.T) {
	s := newStack(t).likeTerraform()
	declare := func(p *script) { p.thing("a", "name", "a") }
	s.cloud.after = failing("create a", errRefused)
	s.up(declare).fails()
	s.cloud.after = nil
	s.up(declare).ok().changes("delete a", "create a")
	s.up(declare).ok().changes()
}

func TestAnOldObjectThatCouldNotBeDeletedIsDeletedLater(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("b", "on", p.thing("a").id()) }).ok()
	reversed := func(p *script) { p.thing("a", "on", p.thing("b").id()) }
	s.cloud.before = failing("delete b", errRefused)
	s.up(reversed).fails().changes("create b", "create a", "delete b")
	s.cloud.before = nil
	s.up(reversed, flags{previewOnly: true}).ok().previews("delete-replaced b", "delete-replaced a")
	if s.destroy().ok(); len(s.cloud.objects) != 0 {
		t.Errorf("%d objects are left", len(s.cloud.objects))
	}
}
