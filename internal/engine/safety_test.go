package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

func several(count int) func(*script) {
	return func(p *script) {
		for i := range count {
			p.thing(fmt.Sprint("r", i))
		}
	}
}

func TestS17RefreshFindsTheParentGone(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		folder := p.thing("folder", opts{Parent: p.thing("drive").URN})
		p.thing("note", opts{Parent: folder.URN, DependsOn: urns(folder), ReplaceWith: urns(folder)})
	}).ok()
	delete(s.cloud.objects, s.cloud.idOf("folder"))
	s.refresh().ok()
	if s.wantRecords("drive", "note"); s.record("note").Parent != s.record("drive").URN {
		t.Errorf("note's parent is %s", s.record("note").Parent)
	}
	s.destroy().ok().changes("delete note", "delete drive")
}

func TestDriftIsSeenOnlyWhenAskedFor(t *testing.T) {
	s := newStack(t)
	declare := func(p *script) { p.thing("a", "size", 1) }
	s.up(declare).ok()
	s.cloud.objects["things/1"].inputs = props("size", 9)
	if calls := s.up(declare).ok().calls; len(calls) > 0 {
		t.Errorf("the calls were %q", calls)
	}
	s.up(declare, flags{refresh: true}).ok().changes("update a")
}

func TestAFailedReadIsNotAMissingObject(t *testing.T) {
	s := newStack(t)
	s.up(several(2)).ok()
	s.cloud.before = failing("read r0", errRefused)
	s.refresh(flags{skipPreview: true}).fails("r0: the cloud refused")
	s.wantRecords("r0", "r1")
}

func TestARefreshThatFindsMostResourcesGoneStops(t *testing.T) {
	s := newStack(t)
	s.up(several(5)).ok()
	for _, name := range []string{"r0", "r1", "r2"} {
		delete(s.cloud.objects, s.cloud.idOf(name))
	}
	s.refresh(flags{skipPreview: true}).fails("3 of its 5", "--accept-missing")
	s.up(several(5), flags{refresh: true, skipPreview: true}).fails("--accept-missing").changes()
	s.wantRecords("r0", "r1", "r2", "r3", "r4")
	s.refresh(flags{acceptMissing: true}).ok()
	s.wantRecords("r3", "r4")
}

func TestNewProviderConfigForcesARead(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.config = props("cloud:account", "prod")
	s.up(several(3)).ok()

	s.config = props("cloud:account", "test")
	s.up(several(3)).fails("3 of its 3").changes()
	s.destroy(flags{skipPreview: true}).fails("3 of its 3").changes()

	s.config = props("cloud:account", "prod", "cloud:token", "rotated")
	got := s.up(several(3)).ok().changes()
	if slices.Sort(got.calls); !slices.Equal(got.calls, []string{"read r0", "read r1", "read r2"}) || got.preview.Summary.Changes[event.Update] != 1 {
		t.Errorf("the calls were %q, and the preview had %v", got.calls, got.preview.Summary.Changes)
	}
	if calls := s.up(several(3)).ok().calls; len(calls) > 0 {
		t.Errorf("the calls were %q", calls)
	}
}

func TestExplicitProviders(t *testing.T) {
	declare := func(account string) func(*script) {
		return func(p *script) {
			own := opts{Provider: p.provider("own", "account", account).URN}
			for i := range 3 {
				p.thing(fmt.Sprint("r", i), own)
			}
		}
	}
	s := newStack(t).likeTerraform()
	s.up(declare("prod")).ok()
	s.up(declare("test")).fails("(own) finds 3 of its 3").changes()

	// A provider that can tell says that its objects must move, and the old one deletes them.
	s = newStack(t)
	s.up(declare("prod")).ok()
	s.up(declare("test")).ok().previews("replace own", "replace r0", "replace r1", "replace r2")
	for id, object := range s.cloud.objects {
		if object.account != "test" {
			t.Errorf("%s is left in %s", id, object.account)
		}
	}
	s.wantRecords("own", "r0", "r1", "r2")
}

func TestMovingToAnotherProvider(t *testing.T) {
	s := newStack(t).likeTerraform()
	declare := func(config ...any) func(*script) {
		return func(p *script) { p.thing("a", opts{Provider: p.provider(fmt.Sprint(config...), config...).URN}) }
	}
	s.up(func(p *script) { p.thing("a") }).ok()
	s.up(declare("token", "x")).ok().changes()
	s.up(declare("account", "far")).ok().changes("delete a", "create a")
	if s.wantRecords("accountfar", "a"); len(s.cloud.objects) != 1 {
		t.Errorf("%d objects exist", len(s.cloud.objects))
	}
}

func TestDoubtIsRecordedAndTheRestGoesOn(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("obsolete") }).ok()
	declare := func(size int) func(*script) {
		return func(p *script) {
			p.thing("pipe", "on", p.thing("tank").id())
			p.thing("unrelated", "size", size)
		}
	}
	s.cloud.after = failing("create tank", providers.ErrUnknownOutcome)
	first := s.up(declare(1)).fails("tank: it is in doubt").changes("create tank", "create unrelated")
	if skipped := first.applied.Summary.Changes[event.Skip]; skipped != 1 {
		t.Errorf("%d resources count as skipped, want only pipe", skipped)
	}
	s.cloud.after = nil
	s.up(declare(2)).fails("may exist", "--adopt tank=ID").previews("skip pipe", "skip tank", "update unrelated").changes("update unrelated")
	s.wantRecords("obsolete", "unrelated")

	repair := engine.New(engine.Options{Project: "shop", Stack: "dev", Loader: s.cloud, Secrets: &secret.Set{}, Events: func(event.Event) {}})
	defer repair.Close()
	entry, err := repair.Adopt(context.Background(), s.durable.Clone(), s.durable.Pending()[0], s.cloud.idOf("tank"))
	if err != nil {
		t.Fatal(err)
	}
	s.Append(entry)
	s.up(declare(2)).ok().changes("create pipe", "delete obsolete")
}

func TestDestroyKeepsWhatACreateInDoubtNeeds(t *testing.T) {
	s := newStack(t)
	s.cloud.after = failing("create tank", providers.ErrUnknownOutcome)
	s.up(func(p *script) { p.thing("unrelated"); p.thing("tank", "on", p.thing("floor").id()) }).fails()
	s.destroy().fails("tank: it is in doubt").changes("delete unrelated")
	s.wantRecords("floor")
}

func TestReadingSettlesAnUpdateOrADeleteInDoubt(t *testing.T) {
	s := newStack(t).likeTerraform()
	declare := func(zone string, size int) func(*script) {
		return func(p *script) { p.thing("a", "zone", zone, "size", size) }
	}
	s.up(declare("x", 1)).ok()
	s.cloud.after = failing("update a", providers.ErrUnknownOutcome)
	s.up(declare("x", 2)).fails("in doubt")
	s.cloud.after = failing("delete a", providers.ErrUnknownOutcome)
	s.up(declare("x", 1)).ok().changes("update a")
	s.up(declare("y", 1)).fails("in doubt").changes("delete a")
	s.up(declare("x", 1)).ok().changes("create a")
}

func TestAFailedStepStopsTheRunAndDeletesNothing(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("obsolete") }).ok()
	s.cloud.before = failing("create r1", errRefused)
	s.up(several(3)).fails("r1: creating failed: the cloud refused").changes("create r0", "create r1")
	if s.wantRecords("obsolete", "r0"); len(s.durable.Pending()) > 0 {
		t.Error("a known failure is in doubt")
	}
}

func TestCancellingLetsTheRunningCallFinish(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("obsolete") }).ok()
	ctx, cancel := context.WithCancel(context.Background())
	s.cloud.before = func(string) error { cancel(); return nil }
	got := s.up(several(3), flags{ctx: ctx}).fails().changes("create r0")
	if s.wantRecords("obsolete", "r0"); got.applied.Summary.Outcome != event.Cancelled {
		t.Errorf("the outcome is %s", got.applied.Summary.Outcome)
	}
}

func TestNoCallStartsWithoutADurableIntent(t *testing.T) {
	s := newStack(t)
	s.refuse = func(entry state.Entry) error {
		if len(entry.Begin) > 0 && entry.Begin[0].Record.URN.Name() == "r1" {
			return errors.New("the disk is full")
		}
		return nil
	}
	s.up(several(3)).fails("the disk is full").changes("create r0")
}

func TestAnUnknownNeverReachesAProviderOrTheState(t *testing.T) {
	newStack(t).up(func(p *script) { p.thing("a", "size", value.Unknown()) }).fails("still unknown").changes()
}

func TestChildrenInheritAProvider(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		parent := p.thing("parent", opts{Provider: p.provider("own", "account", "far").URN})
		p.thing("child", opts{Parent: parent.URN})
	}).ok()
	if account := s.cloud.objects[s.cloud.idOf("child")].account; account != "far" {
		t.Errorf("the child is in the account %q", account)
	}
}
