package engine_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// These are the smallest forms of faults that internal/simulation has found.

func (p *script) get(name, id string, options opts) declared {
	return p.declare(program.Goal{Type: thingType, Name: name, Custom: true, Get: value.String(id), Options: options})
}

func TestAContainerGoesBeforeWhatItsContentsUse(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		box := p.thing("z-box")
		p.thing("item", opts{DeletedWith: box.URN}, "in", box.id(), "on", p.thing("a-key").id())
	}).ok()
	s.cloud.before = failing("delete z-box", errRefused)
	s.destroy(flags{tune: func(o *engine.Options) { o.ContinueOnError = true }}).fails().changes("delete z-box")
	s.cloud.before = nil
	s.destroy().ok().changes("delete z-box", "delete a-key")
}

func TestContentsGoAloneIfWhatTheyUseMustPrecedeTheirContainer(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		box := p.thing("box")
		p.thing("item", opts{DeletedWith: box.URN}, "in", box.id(), "on", p.thing("shelf", "on", box.id()).id())
	}).ok()
	s.destroy().ok().changes("delete item", "delete shelf", "delete box")
}

func TestContentsGoWithTheirOwnGenerationOfContainer(t *testing.T) {
	s := newStack(t)
	declare := func(zone int) func(*script) {
		return func(p *script) {
			box := p.thing("box", "zone", zone)
			p.thing("item", opts{DeletedWith: box.URN}, "in", box.id())
			p.thing("last", "size", zone)
		}
	}
	s.up(declare(1)).ok()
	s.failsAt("update last", declare(2))
	// The harness fails if a record leaves before its object has.
	s.up(declare(3), flags{parallel: 1}).ok().changes("create box", "create item", "update last", "delete box", "delete box")
}

func TestASurvivorMovesAwayBeforeADeleteFirstReplacement(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("spare"); p.thing("user", "about", p.thing("base", "zone", 1).id()) }).ok()
	got := s.up(func(p *script) {
		p.thing("base", "zone", 2)
		p.thing("user", "about", p.thing("spare").id(), "size", 2)
	}).ok().changes("update user", "delete base", "create base", "update user")
	if strings.Contains(got.messages, "in use") {
		t.Errorf("the preview warned:\n%s", got.messages)
	}
}

func TestASurvivorMovesToAnObjectThatTheRunHasMade(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("user", "about", p.thing("base", "zone", 1).id()) }).ok()
	s.up(func(p *script) {
		fresh := p.thing("fresh")
		p.thing("base", "zone", 2)
		p.thing("user", "about", fresh.id())
	}).ok().changes("create fresh", "update user", "delete base", "create base")
}

func TestAnOldObjectGivesUpTheNameThatItsResourceGoesBackTo(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		s := newStack(t)
		named := func(name string) func(*script) { return func(p *script) { p.thing("a", "name", name) } }
		s.up(named("x")).ok()
		s.failsAt("delete a", named("y"))
		s.up(named("x"), how).ok().changes("delete a", "create a", "delete a")
	})
}

func TestAnOldObjectThatIsInUseIsNotDeletedEarly(t *testing.T) {
	s := newStack(t)
	named := func(name string) func(*script) {
		return func(p *script) { p.thing("user", "about", p.thing("a", "name", name).id()) }
	}
	s.up(named("x")).ok()
	then := s.now()
	s.failsAt("update user", named("y"))
	s.up(named("x")).fails("is taken").changes("create a")
	s.rollback(then, false).ok().changes("delete a")
}

func TestTheUsersOfAnOldObjectGoBeforeItAndItsDeleteFirstBase(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("top", "on", p.thing("middle", "on", p.thing("base").id()).id()) }).ok()
	moved := func(zone ...any) func(*script) {
		return func(p *script) {
			p.thing("base", append([]any{opts{DeleteBeforeReplace: yes}}, zone...)...)
			p.thing("top", "on", p.thing("middle").id())
		}
	}
	s.failsAt("create top", moved())
	s.up(moved("zone", 2)).ok().changes("delete top", "delete middle", "delete base", "create base", "create top")
}

func TestAnObjectThatAnImportDisplacesGoesBeforeItsDeleteFirstBase(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.existing("found")
	s.up(func(p *script) { p.thing("disk", "on", p.thing("base").id()) }).ok()
	s.up(func(p *script) {
		p.thing("base", "zone", 2)
		p.thing("disk", opts{Import: value.String("found")})
	}).ok().changes("delete disk", "delete base", "create base")
}

func TestAnImportGoesAheadThoughTheObjectThatItDisplacesIsKept(t *testing.T) {
	s := newStack(t)
	s.existing("found")
	s.up(func(p *script) { p.thing("user", "on", p.thing("disk").id()) }).ok()
	s.up(func(p *script) {
		p.thing("user", "on", p.thing("disk", opts{Import: value.String("found")}).id())
	}, targets("disk")).ok().says("its old object is kept").changes()
}

func TestAGetThatWaitsForChangesShowsWhatItDisplaces(t *testing.T) {
	s := newStack(t)
	s.existing("shared")
	s.up(func(p *script) { p.thing("db") }).ok()
	s.up(func(p *script) { p.get("db", "shared", opts{DependsOn: urns(p.thing("net"))}) }).ok().
		previews("create net", "read db", "delete-replaced db").changes("create net", "delete db")
}

func TestAnObjectThatIsGivenUpDoesNotGoWithADeleteFirstContainer(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { box := p.thing("box"); p.thing("item", opts{DeletedWith: box.URN}, "in", box.id()) }).ok()
	id := s.cloud.idOf("item")
	s.up(func(p *script) { p.thing("box", "zone", 2); p.get("item", id, opts{}) }).fails("would go with box").changes()
}

func TestWhatThePreviewShowsAsForgottenIsNotDeleted(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) {
		box := p.thing("box", opts{RetainOnDelete: yes})
		p.thing("item", opts{DeletedWith: box.URN, RetainOnDelete: no}, "in", box.id())
	}).ok()
	s.untracked[s.cloud.idOf("box")], s.untracked[s.cloud.idOf("item")] = true, true
	s.up(func(p *script) { p.thing("item", "zone", 2) }).ok().says("it is forgotten").changes("create item")
}

func TestWhatALimitedPreviewKeepsIsKept(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("user", opts{DependsOn: urns(p.thing("base", "on", p.thing("old").id()))}) }).ok()
	s.up(func(p *script) { p.thing("base") }, flags{Selection: plan.Selection{Excludes: []string{"user"}}}).ok().
		says("still in use by user").changes("delete base", "create base")
}

func TestADependentThatOnlyItsNewEdgesSelectGoesFirst(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("mount", "on", p.thing("base").id()) }).ok()
	s.up(func(p *script) {
		fresh := p.thing("fresh")
		p.thing("base", "on", fresh.id())
		p.thing("mount", "on", fresh.id())
	}, flags{Selection: plan.Selection{Targets: []string{"fresh"}, TargetDependents: true}}).ok().
		changes("create fresh", "delete mount", "delete base", "create base", "create mount")
}

func TestAnInterruptedUpdateKeepsTheEdgesOfBothOutcomes(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("base"); p.thing("user") }).ok()
	s.cloud.after = failing("update user", providers.ErrUnknownOutcome)
	s.up(func(p *script) { p.thing("user", "about", p.thing("base").id()) }).fails("in doubt")
	s.cloud.after, s.cloud.before = nil, failing("delete user", errRefused)
	s.destroy(flags{tune: func(o *engine.Options) { o.ContinueOnError = true }}).fails().changes("delete user")
}

func TestADeleteInDoubtMakesAnUpdateFinal(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("a") }).ok()
	s.cloud.after = failing("delete a", providers.ErrUnknownOutcome)
	if got := s.up(func(*script) {}).fails("in doubt"); !got.applied.Final {
		t.Error("a rollback would bring the object back empty")
	}
}

func TestReplaceMatchesAResourceThatIsCreated(t *testing.T) {
	newStack(t).up(func(p *script) { p.thing("a") }, flags{Selection: plan.Selection{Replace: []string{"a"}}}).ok().changes("create a")
}

func TestAnUndoIgnoresTheEarlierReplaceOnChanges(t *testing.T) {
	s := newStack(t)
	first := func(p *script) { p.thing("a", opts{ReplaceOnChanges: paths("size")}, "size", 1) }
	s.up(first).ok()
	then := s.now()
	s.failsAt("create last", func(p *script) { p.thing("a", "size", 2); p.thing("last") })
	s.rollback(then, true).ok().changes("update a")
	s.wantSameObjects(then, first)
}

func TestAnUndoOfAnImportLeavesTheFollowersOfALookupAlone(t *testing.T) {
	s := newStack(t)
	s.existing("one")
	s.existing("two")
	s.up(func(p *script) { p.thing("follower", opts{ReplaceWith: urns(p.get("leader", "one", opts{}))}) }).ok()
	then := s.now()
	s.failsAt("create follower", func(p *script) {
		p.thing("follower", opts{ReplaceWith: urns(p.thing("leader", opts{Import: value.String("two")}))})
	})
	s.rollback(then, true).ok().changes()
}

func TestARollbackHandsDownNoOptionThatAChildDidNotHave(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("child", opts{Parent: p.thing("parent").URN}) }).ok()
	s.up(func(p *script) {
		p.thing("child", opts{Parent: p.thing("parent", opts{DeletedWith: p.thing("box").URN}).URN})
	}, targets("box", "parent")).ok()
	if s.rollback(s.now(), false).ok(); s.record("child").DeletedWith != "" {
		t.Error("the child would be forgotten with an object that it is not in")
	}
}

func TestAGetThatWaitsForChangesShowsWhatFollowsItsNewObject(t *testing.T) {
	s := newStack(t)
	s.existing("one")
	s.existing("two")
	declare := func(id string, size int) func(*script) {
		return func(p *script) {
			p.thing("follower", opts{ReplaceWith: urns(p.get("leader", "things/"+id, opts{DependsOn: urns(p.thing("net", "size", size))}))})
		}
	}
	s.up(declare("one", 1)).ok()
	s.up(declare("two", 2)).ok().changes("update net", "create follower", "delete follower")
	s.up(declare("two", 3)).ok().previews("update net", "read leader")
}

func TestADependentOutsideTheLimitsStopsADeleteFirstReplacementInItsPreview(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("mount", opts{DeleteBeforeReplace: no}, "on", p.thing("base").id()) }).ok()
	s.up(func(p *script) { p.thing("base", "zone", 2) }, flags{Selection: targets("base").Selection, previewOnly: true}).
		fails("would first delete mount")
}

func TestAnUndoNamesNoObjectThatADeleteInDoubtHasTaken(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("user", "about", p.thing("base").id()) }).ok()
	then := s.now()
	s.cloud.after = failing("delete base", providers.ErrUnknownOutcome)
	s.up(func(p *script) { p.thing("user"); p.thing("base", "zone", 2) }).fails("in doubt")
	s.cloud.after = nil
	s.rollback(then, true).ok().changes("create base", "update user")
}

func TestADeleteFirstDependentOfACreateFirstOneTakesNothingOutsideTheLimits(t *testing.T) {
	s := newStack(t).likeTerraform()
	declare := func(zone int) func(*script) {
		return func(p *script) {
			base := p.thing("base", "zone", zone)
			p.thing("keeper", opts{DeleteBeforeReplace: no, DependsOn: urns(base)})
			box := p.thing("box", opts{DeleteBeforeReplace: yes}, "on", base.id())
			p.thing("item", opts{DeletedWith: box.URN}, "in", box.id())
		}
	}
	s.up(declare(1)).ok()
	s.up(declare(2), targets("base", "box")).fails("would first delete item").changes()
}

func TestAnUndoDeletesWhatWasPutInAnImportedContainer(t *testing.T) {
	s := newStack(t)
	s.existing("box")
	s.up(func(*script) {}).ok()
	then := s.now()
	s.failsAt("create last", func(p *script) {
		box := p.thing("box", opts{Import: value.String("box")})
		p.thing("item", opts{DeletedWith: box.URN}, "in", box.id())
		p.thing("last")
	})
	s.rollback(then, true).ok().changes("delete item")
}

func TestOldContentsAreDeletedIfTheirContainerIsImportedAgain(t *testing.T) {
	s := newStack(t)
	s.existing("other")
	declare := func(box opts) func(*script) {
		return func(p *script) {
			container := p.thing("box", box)
			p.thing("item", opts{DeletedWith: container.URN}, "in", container.id())
		}
	}
	s.up(declare(opts{})).ok()
	first := s.cloud.idOf("box")
	s.failsAt("create item", declare(opts{Import: value.String("other")}))
	s.up(declare(opts{Import: value.String(first)})).ok()
	if len(s.cloud.objects) != 2 {
		t.Errorf("%d objects are left", len(s.cloud.objects))
	}
}

func TestARollbackRefusesALookupWhoseObjectIsGone(t *testing.T) {
	s := newStack(t)
	s.existing("shared")
	s.up(func(p *script) { p.thing("user", "on", p.get("base", "shared", opts{}).id()) }).ok()
	then := s.now()
	s.up(func(p *script) { p.thing("user") }).ok()
	delete(s.cloud.objects, "things/shared")
	s.rollback(then, false).fails("no object has the ID").changes()
}

func TestAProviderIsRenamedWhileADeleteWaits(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) {
		base := p.thing("base")
		p.thing("top", "on", p.thing("mount", opts{Provider: p.provider("old").URN}, "on", base.id()).id())
	}).ok()
	s.up(func(p *script) {
		renamed := sync.OnceFunc(func() { p.provider("new", opts{Aliases: []program.Alias{{Name: "old"}}}) })
		s.cloud.before = func(call string) error {
			if call == "delete top" {
				renamed()
			}
			return nil
		}
		p.thing("base", "zone", 2)
		renamed()
	}).ok().changes("delete top", "delete mount", "delete base", "create base")
}

func TestAnUndoRevivesAnObjectWhoseProviderNowDependsOnIt(t *testing.T) {
	s := newStack(t)
	first := func(p *script) { p.thing("a", opts{Provider: p.provider("own").URN}) }
	s.up(first).ok()
	then := s.now()
	s.failsAt("create last", func(p *script) {
		p.provider("own", opts{DependsOn: urns(p.thing("a", "zone", 2))})
		p.thing("last")
	})
	s.rollback(then, true).ok().changes("delete a")
	s.wantSameObjects(then, first)
}

func TestRecreatedContentsFollowTheContainerThatTheyAreIn(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.existing("shared")
	inside := func(p *script, box declared) { p.thing("item", opts{DeletedWith: box.URN}, "in", box.id()) }
	s.up(func(p *script) { inside(p, p.get("box", "shared", opts{})) }).ok()
	s.up(func(p *script) { inside(p, p.thing("box")) }, targets("box")).ok()
	then := s.now()
	s.up(func(p *script) { p.thing("box") }).ok()
	s.rollback(then, false).ok()
	s.destroy().ok().changes("delete item", "delete box")
}
