package engine_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/recorded"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// moment is a state to return to, with the world as it was then.
type moment struct {
	state *state.State
	world map[string]string
}

func (s *stack) now() moment {
	then := moment{s.durable.Clone(), map[string]string{}}
	for id, object := range s.cloud.objects {
		then.world[id] = object.inputs.String()
	}
	return then
}

// rollback returns to a moment. With undo, all that came since is one failed update.
func (s *stack) rollback(to moment, undo bool, options ...flags) result {
	s.t.Helper()
	back, err := plan.NewReturn(s.durable.Clone(), to.state, maps.Clone(s.deleted), undo)
	if err != nil {
		return result{t: s.t, failed: true, messages: err.Error()}
	}
	how := append(options, flags{})[0]
	how.tune = func(o *engine.Options) { o.Return, o.Program = back, recorded.Program{Return: back} }
	return s.up(nil, how)
}

// wantSameObjects checks that the world is as it was, down to each ID, and that program agrees.
func (s *stack) wantSameObjects(then moment, program func(*script)) {
	s.t.Helper()
	if got := s.now().world; !maps.Equal(got, then.world) {
		s.t.Errorf("the world has %v, want %v", got, then.world)
	}
	if got := s.up(program).ok().previews().changes(); got.applied.Writes {
		s.t.Errorf("the earlier program still changes the state")
	}
}

func (s *stack) failsAt(call string, program func(*script)) {
	s.t.Helper()
	s.cloud.before = failing(call, errRefused)
	s.up(program).fails()
	s.cloud.before = nil
}

func service(version int) func(*script) {
	return func(p *script) {
		network := p.thing("network", "size", version)
		db := p.thing("db", "zone", version, "about", network.id())
		inputs := []any{"about", db.id(), "say", value.String("at " + db.ID.Text()).MadeFrom(db.id())}
		if db.ID.IsUnknown() {
			inputs[3] = value.Unknown().MadeFrom(db.id())
		}
		if version > 1 {
			inputs = append(inputs, "cache", p.thing("cache", "on", network.id()).id())
		}
		app := p.thing("app", inputs...)
		if p.outputs = props("db", db.id()); version > 1 {
			p.thing("last", "about", app.id())
		}
	}
}

func TestAFailedUpdateIsUndoneInReverse(t *testing.T) {
	s := newStack(t)
	s.up(service(1)).ok()
	then := s.now()
	s.failsAt("create last", service(2))
	got := s.rollback(then, true, flags{parallel: 1}).ok()
	calls := changesAmong(got.calls)
	slices.Sort(calls[1:3])
	if want := []string{"update app", "delete cache", "delete db", "update network"}; !slices.Equal(calls, want) {
		t.Errorf("the calls were %q, want %q", calls, want)
	}
	s.wantSameObjects(then, service(1))
}

func TestAnInterruptedUndoResumes(t *testing.T) {
	for _, call := range []string{"update app", "delete cache", "delete db", "update network"} {
		s := newStack(t)
		s.up(service(1)).ok()
		then := s.now()
		s.failsAt("create last", service(2))
		s.cloud.before = failing(call, errRefused)
		s.rollback(then, true).fails()
		s.cloud.before = nil
		s.rollback(then, true).ok()
		s.wantSameObjects(then, service(1))
	}
}

func TestAFirstUpdateIsUndoneToNothing(t *testing.T) {
	s := newStack(t)
	then := s.now()
	s.failsAt("create last", service(2))
	if s.rollback(then, true).ok(); len(s.cloud.objects)+s.durable.Len() > 0 {
		t.Errorf("%d objects and %d records are left", len(s.cloud.objects), s.durable.Len())
	}
}

func TestInputsAreRewiredToARecreatedObject(t *testing.T) {
	for name, link := range map[string]func(declared) value.Value{
		"a known source": declared.id,
		"an SDK's value": func(d declared) value.Value { return d.ID.From(value.Origin{Resource: d.URN}) },
	} {
		t.Run(name, func(t *testing.T) {
			program := func(zone int) func(*script) {
				return func(p *script) {
					db := p.thing("db", "zone", zone)
					p.thing("app", "links", value.List(props("to", link(db))))
					p.outputs = props("db", db.ID, "url", value.String("https://"+db.ID.Text()+"/"))
				}
			}
			s := newStack(t)
			s.up(program(1)).ok()
			then := s.now()
			s.up(program(2)).ok()
			s.rollback(then, false).ok().says("db: it comes back empty").changes("create db", "update app", "delete db")
			if url := s.durable.Outputs().Get("url").Text(); url != "https://"+s.cloud.idOf("db")+"/" {
				t.Errorf("the output is %s", url)
			}
			s.up(program(1)).ok().changes()
		})
	}
}

func TestAComputedInputRefusesARollback(t *testing.T) {
	s := newStack(t)
	s.up(service(1)).ok()
	then := s.now()
	s.up(service(2)).ok()
	s.rollback(then, false).fails("app: say: it was computed from db").changes()

	hashed := func(zone int) func(*script) {
		return func(p *script) {
			p.thing("app", "digest", value.Int(int64(zone*7)).MadeFrom(p.thing("db", "zone", zone).id()))
		}
	}
	s = newStack(t)
	s.up(hashed(1)).ok()
	then = s.now()
	s.up(hashed(2)).ok()
	s.rollback(then, false).fails("app: digest: it was computed from db").changes()
}

func TestTodaysProtectionHoldsInARollback(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("db", "zone", 1) }).ok()
	then := s.now()
	s.up(func(p *script) { p.thing("db", opts{Protect: yes}, "zone", 2) }).ok()
	s.rollback(then, false).fails("db", "protected").changes()

	s.up(func(p *script) { p.thing("db", "zone", 2); p.thing("new", opts{Protect: yes}) }).ok()
	s.rollback(then, false).fails("new", "protected").changes()

	s.up(func(p *script) {
		p.thing("db", opts{RetainOnDelete: yes}, "zone", 2)
		p.thing("new", opts{RetainOnDelete: yes})
	}).ok()
	s.untracked[s.cloud.idOf("db")], s.untracked[s.cloud.idOf("new")] = true, true
	s.rollback(then, false).ok().changes("create db")
}

func TestUndoingAnImportForgetsTheObject(t *testing.T) {
	for _, undo := range []bool{false, true} {
		s := newStack(t)
		s.existing("lamp", "size", 1)
		s.existing("desk", "size", 1)
		s.up(func(p *script) { p.thing("desk", "size", 1) }).ok()
		then := s.now()
		s.up(func(p *script) {
			p.thing("lamp", opts{Import: value.String("lamp")}, "size", 1)
			p.thing("desk", opts{Import: value.String("desk")}, "size", 1)
		}).ok()
		s.rollback(then, undo).ok().changes("create desk")
		s.wantRecords("desk")
		if s.cloud.objects["things/lamp"] == nil || s.cloud.objects["things/desk"] == nil {
			t.Error("an imported object was deleted")
		}
	}
}

func TestProtectSaysWhatWouldBecomeOfTheObject(t *testing.T) {
	s := newStack(t)
	s.existing("lamp", "size", 1)
	s.up(func(*script) {}).ok()
	then := s.now()
	s.up(func(p *script) { p.thing("lamp", opts{Import: value.String("lamp"), Protect: yes}, "size", 1) }).ok()
	s.rollback(then, false).fails("this would forget it, and leave its object in place").changes()
	s.destroy().fails("this would delete it").changes()

	s = newStack(t)
	s.up(func(p *script) { p.thing("desk", opts{RetainOnDelete: yes, Protect: yes}) }).ok()
	s.destroy().fails("this would forget it, and leave its object in place").changes()
}

func TestAForgottenObjectIsTakenBack(t *testing.T) {
	program := func(p *script) { p.thing("app", "about", p.thing("db", opts{RetainOnDelete: yes}).id()) }
	s := newStack(t)
	s.up(program).ok()
	then := s.now()
	s.untracked[s.cloud.idOf("db")] = true
	s.up(func(p *script) { p.thing("app") }).ok()
	s.rollback(then, false).ok().previews("restore db", "update app").changes("update app")
	s.wantSameObjects(then, program)
}

func TestARenameIsRolledBack(t *testing.T) {
	s := newStack(t)
	s.up(web("size", 1)).ok()
	then := s.now()
	renamed := func(p *script) { p.thing("site", opts{Aliases: []program.Alias{{Name: "web"}}}, "size", 2) }
	s.up(renamed).ok()
	s.rollback(then, false).ok().changes("update web")
	s.wantSameObjects(then, web("size", 1))

	s.up(renamed).ok()
	s.up(func(p *script) { p.thing("site", "size", 2); p.thing("web") }).ok()
	s.rollback(then, false).fails("renamed to site")
}

func TestAReplacedProviderIsRevived(t *testing.T) {
	s := newStack(t)
	s.config = props("cloud:account", "a")
	s.up(service(1)).ok()
	then := s.now()
	s.config = props("cloud:account", "b")
	s.failsAt("create app", service(1))
	s.rollback(then, true).ok().changes("delete db", "delete network")
	s.config = props("cloud:account", "a")
	s.wantSameObjects(then, service(1))
}

func TestAFailedCheckComesBeforeTheDeletes(t *testing.T) {
	s := newStack(t)
	s.up(service(1)).ok()
	then := s.now()
	got := s.up(service(2), flags{tune: func(o *engine.Options) {
		o.Checks = func(_ context.Context, outputs value.Value, _ func(diag.Diagnostic)) error {
			return errors.New("unhealthy: " + outputs.Get("db").Text())
		}
	}}).fails("unhealthy: " + s.record("db").ID.Text())
	if got.applied.Final || slices.Contains(got.calls, "delete db") {
		t.Errorf("the calls were %q", got.calls)
	}
	s.rollback(then, true).ok()
	s.wantSameObjects(then, service(1))
}

func TestAPreviewNamesWhatCannotBeUndone(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) {
		p.thing("db", "zone", 1)
		p.thing("old")
		p.thing("safe", opts{DeleteBeforeReplace: no}, "zone", 1)
	}).ok()
	got := s.up(func(p *script) {
		p.thing("db", "zone", 2)
		p.thing("safe", opts{DeleteBeforeReplace: no}, "zone", 2)
		p.thing("vault", opts{Protect: yes})
	}, flags{previewOnly: true, tune: func(o *engine.Options) { o.RollsBack = true }}).ok()
	got.says("db: a rollback cannot undo this", "old: a rollback cannot undo this", "vault: a rollback cannot undo this")
	if strings.Contains(got.messages, "safe:") {
		t.Errorf("a create-first replacement can be undone:\n%s", got.messages)
	}
}

func TestAnUndoNeverReplacesAnObjectThatWasThere(t *testing.T) {
	s := newStack(t)
	s.up(web("volume", 1)).ok()
	then := s.now()
	s.failsAt("create last", func(p *script) { p.thing("last", "about", p.thing("web", "volume", 2).id()) })
	s.rollback(then, true).fails("web: volume: going back would replace").changes()
	s.rollback(then, false).ok().says("web: it comes back empty").changes("create web", "delete web")
}
