package engine_test

import (
	"errors"
	"testing"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
)

func persisting(given flags) flags {
	given.tune = func(options *engine.Options) { options.ContinueOnError = true }
	return given
}

func TestAFailureKeepsWhatItsResourceMayStillUse(t *testing.T) {
	bothWays(t, func(t *testing.T, given flags) {
		s := newStack(t)
		s.up(func(p *script) {
			p.thing("unused")
			p.thing("app", "peer", p.thing("disk").id(), "size", 1)
			p.thing("front", "peer", p.thing("cert").id())
		}).ok()
		changed := func(p *script) {
			p.thing("front", "peer", p.thing("app", "size", 2).id())
			p.thing("extra")
		}
		// The update happens and then fails, so its record no longer names disk.
		s.cloud.after = failing("update app", errRefused)
		s.up(changed, persisting(given)).fails("Failed: app. Skipped: cert, disk, front").changes("update app", "create extra", "delete unused")
		s.cloud.after = nil
		s.up(changed, persisting(given)).ok()
		s.wantRecords("app", "front", "extra")
	})
}

func TestAFailedReplacementKeepsTheOldObject(t *testing.T) {
	s := newStack(t)
	declare := func(p *script) { p.thing("db") }
	s.up(declare).ok()
	s.cloud.after = failing("create db", errRefused)
	given := persisting(flags{})
	given.Replace = []string{"db"}
	s.up(declare, given).fails("Failed: db").changes("create db")
	s.wantRecords("db", "db")
}

func TestAfterAFailureAnOpaqueProgramLosesNothingThatItLeftOut(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("inner") }).ok()
	s.cloud.before = failing("create bad", errRefused)
	s.up(func(p *script) {
		if !p.thing("bad").Failed {
			p.thing("inner")
		}
		p.thing("free")
	}, persisting(flags{opaque: true})).fails("Skipped: inner").changes("create bad", "create free")
}

func TestAFailedProgramDeletesNothingEvenWhenErrorsAreLetPass(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("old") }).ok()
	s.cloud.before = failing("create bad", errRefused)
	s.up(func(p *script) {
		p.thing("bad")
		p.err = program.ErrStopped
	}, persisting(flags{skipPreview: true})).fails().changes("create bad")
}

func TestWhatWaitsForAComponentIsSkippedIfItsChildFails(t *testing.T) {
	s := newStack(t)
	s.cloud.before = failing("create bad", errRefused)
	s.up(func(p *script) {
		group := p.declare(program.Goal{Type: "my:index:Group", Name: "group"})
		p.thing("bad", opts{Parent: group.URN})
		p.thing("sibling", opts{Parent: group.URN})
		p.thing("waiter", opts{DependsOn: urns(group)})
	}, persisting(flags{})).fails("Skipped: waiter").changes("create bad", "create sibling")
}

func TestNothingIsDeletedFirstFromUnderASkippedResource(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("user", "peer", p.thing("base").id()) }).ok()
	s.cloud.before = failing("create bad", errRefused)
	given := persisting(flags{})
	given.Replace = []string{"base"}
	s.up(func(p *script) {
		bad := p.thing("bad")
		p.thing("user", opts{DependsOn: urns(bad)}, "peer", p.thing("base", opts{DeleteBeforeReplace: yes}).id())
	}, given).fails("Skipped: base, user").changes("create bad")
}

func TestAFailingStoreStopsARunThatLetsErrorsPass(t *testing.T) {
	s := newStack(t)
	s.refuse = func(entry state.Entry) error {
		if entry.End != "" {
			return errors.New("the disk is full")
		}
		return nil
	}
	s.up(func(p *script) {
		p.thing("first")
		p.thing("second")
	}, persisting(flags{})).fails("the disk is full").changes("create first")
}
