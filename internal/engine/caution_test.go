package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
)

func TestProgressComesBackAfterACrash(t *testing.T) {
	sized := func(size int) func(*script) { return func(p *script) { p.thing("a", "size", size) } }
	for name, test := range map[string]struct {
		before, crashing func(*script)
		calls, left      []string
	}{
		"create": {func(*script) {}, sized(1), nil, []string{"a"}},
		"update": {sized(1), sized(2), []string{"update a"}, []string{"a"}},
		"delete": {sized(1), func(*script) {}, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.up(test.before).ok()
			s.cloud.notes = []string{"accepted", "poll at /operations/7"}
			s.refuse = func(entry state.Entry) error {
				if entry.End != "" && len(entry.Begin) == 0 {
					return errors.New("the power is off")
				}
				return nil
			}
			s.up(test.crashing).fails("the power is off")
			s.wantNotStored("operations/7")
			s.refuse, s.cloud.notes = nil, nil
			s.up(test.crashing, flags{skipPreview: true}).ok().changes(test.calls...)
			s.wantRecords(test.left...)
			s.refresh().ok()
			if want := []string{"poll at /operations/7"}; !slices.Equal(s.cloud.reminded, want) {
				t.Errorf("the provider got back %q, want %q", s.cloud.reminded, want)
			}
		})
	}
}

func TestProgressEndsWithItsCall(t *testing.T) {
	s := newStack(t)
	s.cloud.notes = []string{"accepted"}
	s.up(func(p *script) { p.thing("a") }).ok()
	if pending, private := s.durable.Pending(), s.record("a").Native.Private; len(pending) > 0 || len(private) > 0 {
		t.Errorf("the state has the doubts %v, and the private bytes %q", pending, private)
	}
}

const unconfirmed = "it may take a new object"

func TestAnUnconfirmedReplacementNeedsAnotherCause(t *testing.T) {
	bothWays(t, func(t *testing.T, how flags) {
		named := how
		named.Selection = plan.Selection{Replace: []string{"repo"}}
		for name, test := range map[string]struct {
			options opts
			zone    int
			how     flags
		}{
			"--replace":        {opts{}, 1, named},
			"replaceOnChanges": {opts{ReplaceOnChanges: paths("license")}, 1, how},
			"another property": {opts{}, 2, how},
		} {
			t.Run(name, func(t *testing.T) {
				s := newStack(t)
				s.up(func(p *script) { p.thing("repo", "license", "MIT", "zone", 1) }).ok()
				s.up(func(p *script) { p.thing("repo", "license", "GPL", "zone", 1, "size", 2) }, how).fails(unconfirmed).changes()
				s.up(func(p *script) { p.thing("repo", test.options, "license", "GPL", "zone", test.zone) }, test.how).ok().changes("create repo", "delete repo")
			})
		}
	})
}

func TestNoRollbackUpdatesWhatIsUnconfirmed(t *testing.T) {
	for _, undo := range []bool{false, true} {
		s := newStack(t)
		s.up(func(p *script) { p.thing("repo", "license", "MIT") }).ok()
		then := s.now()
		s.cloud.objects[s.cloud.idOf("repo")].inputs = props("license", "GPL")
		s.refresh().ok()
		s.up(func(p *script) { p.thing("repo", "license", "GPL", "size", 2) }).ok().changes("update repo")
		s.rollback(then, undo, flags{skipPreview: true}).fails(unconfirmed).changes()
	}
}

func TestNoEarlyMoveUpdatesWhatIsUnconfirmed(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("other"); p.thing("repo", "license", p.thing("base", "zone", 1).id()) }).ok()
	s.up(func(p *script) { p.thing("base", "zone", 2); p.thing("repo", "license", p.thing("other").id()) }).fails(unconfirmed).changes()
}

func TestWhatMayBeGoneIsKeptUntilTheUserAcceptsThat(t *testing.T) {
	declare := func(p *script) { p.thing("a"); p.thing("b") }
	for name, run := range map[string]func(*stack, flags) result{
		"refresh": func(s *stack, how flags) result { return s.refresh(how) },
		"drift":   func(s *stack, how flags) result { how.previewOnly = true; return s.refresh(how) },
		"destroy": func(s *stack, how flags) result { how.refresh = true; return s.destroy(how) },
		"new config": func(s *stack, how flags) result {
			s.config = props("cloud:token", "another")
			return s.up(declare, how)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t).likeTerraform()
			s.up(declare).ok()
			id := s.record("a").ID
			s.cloud.before = failing("read a", fmt.Errorf("404: %w", providers.ErrMaybeGone))
			run(s, flags{}).fails("it may be gone").changes()
			s.wantRecords("a", "b")
			s.untracked[id.Text()] = true
			run(s, flags{acceptMissing: true}).ok()
			if kept := s.record("a") != nil && s.record("a").ID.Equal(id); kept != (name == "drift") {
				t.Errorf("with --accept-missing, that the record is kept is %v", kept)
			}
		})
	}
}
