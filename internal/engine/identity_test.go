package engine_test

import (
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func formerly(name string) opts { return opts{Aliases: []program.Alias{{Name: name}}} }

func TestS11AliasAndOldNameBothDeclared(t *testing.T) {
	orders := []func(*script){
		func(p *script) { p.thing("crate"); p.thing("carton", formerly("crate")) },
		func(p *script) { p.thing("carton", formerly("crate")); p.thing("crate") },
	}
	bothWays(t, func(t *testing.T, how flags) {
		for _, both := range orders {
			s := newStack(t)
			s.up(func(p *script) { p.thing("crate") }).ok()
			for range 2 {
				if s.up(both, how).fails("crate", "carton", "both claim").changes(); s.durable.Len() != 3 {
					t.Errorf("the state has %d records", s.durable.Len())
				}
			}
		}
	})
}

func TestS12ADependencyOnTheOldName(t *testing.T) {
	for _, pumpFirst := range []bool{false, true} {
		s := newStack(t)
		s.up(func(p *script) { p.thing("well") }).ok()
		old := opts{DependsOn: []urn.URN{s.record("well").URN}}
		s.up(func(p *script) {
			if pumpFirst {
				p.thing("pump", old)
			}
			if p.thing("spring", formerly("well")); !pumpFirst {
				p.thing("pump", old)
			}
		}).ok().changes("create pump")
		if got := s.record("pump").Dependencies; !slices.Equal(got, []urn.URN{s.record("spring").URN}) {
			t.Errorf("pump depends on %q", got)
		}
		s.destroy().ok().changes("delete pump", "delete spring")
	}
}

func TestChildrenFollowTheirParentsAlias(t *testing.T) {
	s := newStack(t)
	declare := func(typ, name string, options opts) func(*script) {
		return func(p *script) {
			group := p.declare(program.Goal{Type: typ, Name: name, Options: options})
			inner := p.thing(name+"-inner", opts{Parent: group.URN})
			p.thing("leaf", opts{Parent: inner.URN})
		}
	}
	s.up(declare("my:index:Old", "web", opts{})).ok()
	s.up(declare("my:index:New", "site", opts{Aliases: []program.Alias{{Name: "web", Type: "my:index:Old"}}})).ok().changes()
	s.wantRecords("site", "site-inner", "leaf")
}

func TestARenameWithAReplacement(t *testing.T) {
	for _, deleteFirst := range []*bool{yes, no} {
		s := newStack(t)
		s.up(func(p *script) { p.thing("user", "on", p.thing("old", "zone", "a").id()) }).ok()
		options := formerly("old")
		options.DeleteBeforeReplace = deleteFirst
		s.up(func(p *script) { p.thing("user", "on", p.thing("new", options, "zone", "b").id()) }).ok()
		if s.wantRecords("new", "user"); len(s.cloud.objects) != 2 {
			t.Errorf("%d objects exist", len(s.cloud.objects))
		}
	}
}

func importing(id string) opts { return opts{Import: value.String(id)} }

func TestS15TheImportIDDiffersFromTheRealID(t *testing.T) {
	s := newStack(t)
	s.existing("main", "size", 1)
	declare := func(id string, size int) func(*script) {
		return func(p *script) { p.thing("store", importing(id), "size", size) }
	}
	s.up(declare("main", 1)).ok().previews("import store").changes()
	for size, want := range [][]string{nil, {"update store"}} {
		if got := s.up(declare("main", size+1)).ok().calls; !slices.Equal(got, want) {
			t.Errorf("the calls were %q, want %q", got, want)
		}
	}
	s.up(declare("main", 2)).ok().previews().changes()
	s.up(declare("things/main", 2)).ok().previews().changes()
}

func TestAnImportNeverReplaces(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		s := newStack(t)
		s.existing("db", "zone", "a", "size", 1)
		s.up(func(p *script) { p.thing("db", importing("db"), "zone", "b") }, how).fails("db: zone", "`import`").changes()
		s.up(func(p *script) { p.thing("db", importing("none")) }, how).fails(`no object has the ID "none"`).changes()
		s.wantRecords()
		s.up(func(p *script) { p.thing("db", importing("db"), "zone", "a", "size", 2) }, how).ok().changes("update db")
	})
}

func TestS16DestroyDoesNotImport(t *testing.T) {
	s := newStack(t)
	s.existing("lamp")
	s.existing("desk")
	s.up(func(p *script) { p.thing("lamp", importing("lamp")); p.thing("desk", importing("desk")) }).ok()
	s.destroy(targets("lamp")).ok().changes("delete lamp")
	if calls := s.destroy().ok().calls; !slices.Equal(calls, []string{"delete desk"}) {
		t.Errorf("the calls were %q", calls)
	}
}

func TestAnObjectThatAnotherResourceTookOverIsNotDeleted(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("before") }).ok()
	s.up(func(p *script) { p.thing("after", importing("1")) }).ok().changes().says("forgotten, not deleted")
	s.wantRecords("after")
}

func TestALookedUpObjectIsNeverDeleted(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("shared", "size", 1) }).ok()
	s.up(func(p *script) {
		p.outputs = props("size", p.declare(program.Goal{Type: thingType, Name: "shared", Custom: true, Get: value.String("things/1")}).out("size"))
	}).ok().previews("read shared").changes()
	if got := s.durable.Outputs().String(); got != `{"size":1}` {
		t.Errorf("the outputs are %s", got)
	}
	s.untracked["things/1"] = true
	s.destroy().ok().previews("discard shared").changes()
}

func pair(colour string) func(*script) {
	return func(p *script) { p.thing("host-"+colour, "on", p.thing("disk-"+colour).id()) }
}

func TestS13ATargetedCreateDeletesNothingElse(t *testing.T) {
	s := newStack(t)
	s.up(pair("red")).ok()
	s.up(pair("blue"), targets("host-blue")).fails("it needs disk-blue").changes()
	s.up(pair("blue"), targets("host-blue", "disk-blue")).ok().changes("create disk-blue", "create host-blue")
	s.wantRecords("disk-red", "host-red", "disk-blue", "host-blue")
	if got := s.record("host-red").Dependencies; !slices.Equal(got, []urn.URN{s.record("disk-red").URN}) {
		t.Errorf("host-red depends on %q", got)
	}
}

func TestS14TwoExclusionsTogether(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("safe", opts{Protect: yes}); p.thing("archive"); p.thing("scratch") }).ok()
	s.destroy(flags{Selection: plan.Selection{Excludes: []string{"archive"}, ExcludeProtected: true}}).ok().
		previews("delete scratch").changes("delete scratch")
	s.wantRecords("safe", "archive")
}

func TestLimitsRespectDependencies(t *testing.T) {
	s := newStack(t)
	s.up(pair("red")).ok()
	s.destroy(targets("disk-red")).fails("host-red", "--target-dependents").changes()
	s.destroy(flags{Selection: plan.Selection{Excludes: []string{"host-*"}}}).ok().changes().says("disk-red: it is kept")
	s.destroy(flags{Selection: plan.Selection{Excludes: []string{"host-rad"}}, skipPreview: true}).fails("matches no resource", "host-red").changes()
	s.destroy(flags{Selection: plan.Selection{Targets: []string{"**::disk-red"}, TargetDependents: true}}).ok().
		changes("delete host-red", "delete disk-red")
}

func TestATargetedReplacementStaysWithinItsLimits(t *testing.T) {
	declare := func(zone string) func(*script) {
		return func(p *script) { p.thing("host", "on", p.thing("disk", "zone", zone).id()) }
	}
	s := newStack(t).likeTerraform()
	s.up(declare("a")).ok()
	s.up(declare("b"), targets("disk")).fails("would first delete host").changes()

	s = newStack(t)
	s.up(declare("a")).ok()
	s.up(declare("b"), targets("disk")).ok().changes("create disk").says("kept until host")
	s.up(declare("b")).ok().changes("create host", "delete host", "delete disk")
}

func TestATargetedRunCannotCloseACycle(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("b", opts{DependsOn: urns(p.thing("a"))}) }).ok()
	reversed := func(p *script) { p.thing("a", opts{DependsOn: urns(p.thing("b"))}) }
	s.up(reversed, targets("a")).fails("still depends on a")
	s.up(reversed).ok().changes()
}
