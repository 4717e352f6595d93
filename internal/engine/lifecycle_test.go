package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var errRefused = errors.New("the cloud refused")

func TestCreateUpdateReplaceDelete(t *testing.T) {
	s := newStack(t)
	version := func(size int, zone string) func(*script) {
		return func(p *script) {
			disk := p.thing("disk", "size", size, "zone", zone)
			p.thing("host", "disk", disk.id())
		}
	}
	s.up(version(1, "a")).ok().previews("create disk", "create host").changes("create disk", "create host")
	entries := len(s.stored)
	if again := s.up(version(1, "a")).ok().previews().changes(); again.preview.Writes || len(s.stored) != entries {
		t.Error("an unchanged program wrote to the journal")
	}
	s.up(version(2, "a")).ok().previews("update disk").changes("update disk")
	s.up(version(2, "b")).ok().previews("replace disk", "update host").changes("create disk", "update host", "delete disk")
	if source := s.record("host").Sources["disk"]; source.Resource != s.record("disk").URN || source.Output != "id" {
		t.Errorf("the input's source is %+v", source)
	}
	s.destroy().ok().previews("delete host", "delete disk").changes("delete host", "delete disk")
	if s.durable.Len() != 0 {
		t.Errorf("%d records are left", s.durable.Len())
	}
}

func TestParallelismIsBoundedAndUsed(t *testing.T) {
	const bound, count = 3, 12
	s := newStack(t)
	full := make(chan struct{})
	open := sync.OnceFunc(func() { close(full) })
	s.cloud.before = func(string) error {
		s.cloud.mu.Lock()
		if s.cloud.running == bound {
			open()
		}
		s.cloud.mu.Unlock()
		<-full
		return nil
	}
	s.up(func(p *script) {
		var all sync.WaitGroup
		for i := range count {
			own := *p
			all.Go(func() { own.thing(fmt.Sprint("r", i)) })
		}
		all.Wait()
	}, flags{parallel: bound}).ok()
	if s.cloud.peak != bound || len(s.cloud.objects) != count {
		t.Errorf("%d calls ran at once and made %d objects", s.cloud.peak, len(s.cloud.objects))
	}
}

func TestPreviewFindsEveryProblemBeforeAnyChange(t *testing.T) {
	newStack(t).up(func(p *script) {
		p.thing("fine")
		first := p.thing("first", "invalid", true)
		p.thing("second", "invalid", true, "on", first.id())
	}).fails("first: the inputs are invalid", "second: the inputs are invalid").changes()
}

func TestS4WildcardIgnoreOnAGrowingList(t *testing.T) {
	s := newStack(t)
	weights := func(given ...int) string {
		var routes []value.Value
		for _, weight := range given {
			routes = append(routes, props("weight", weight))
		}
		s.up(func(p *script) {
			p.thing("router", opts{IgnoreChanges: paths("routes[*].weight")}, "routes", value.List(routes...))
		}).ok()
		return s.cloud.objects[s.cloud.idOf("router")].inputs.Get("routes").String()
	}
	weights(10, 20)
	if got := weights(50, 60, 70); got != `[{"weight":10},{"weight":20},{"weight":70}]` {
		t.Errorf("the provider got %s", got)
	}
	if got := weights(50); got != `[{"weight":10}]` {
		t.Errorf("the provider got %s", got)
	}
}

func TestAReplacementTakesIgnoredValuesFromTheProgram(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("a", "size", 1, "zone", "x") }).ok()
	s.up(func(p *script) { p.thing("a", opts{IgnoreChanges: paths("size")}, "size", 2, "zone", "y") }).ok()
	if size := s.record("a").Outputs.Get("size").Text(); size != "2" {
		t.Errorf("the new object has size %s", size)
	}
}

func TestProtect(t *testing.T) {
	s := newStack(t)
	guarded := func(protect *bool, zone string) func(*script) {
		return func(p *script) {
			other := p.thing("other", "zone", zone)
			group := p.declare(program.Goal{Type: "my:index:Group", Name: "group", Options: opts{Protect: protect}})
			p.thing("db", opts{Parent: group.URN, DependsOn: urns(other)}, "zone", zone)
		}
	}
	s.up(guarded(yes, "a")).ok()
	s.up(guarded(yes, "b")).fails("db: zone: it is protected").changes()
	s.up(func(*script) {}).fails("db: it is protected").changes()
	s.destroy(flags{skipPreview: true}).fails("db: it is protected").changes()
	s.up(guarded(no, "b")).ok().changes("create other", "create db", "delete db", "delete other")
}

func TestRetainOnDelete(t *testing.T) {
	s := newStack(t)
	retained := func(zone string) func(*script) {
		return func(p *script) { p.thing("logs", opts{RetainOnDelete: yes}, "zone", zone) }
	}
	s.up(retained("a")).ok()
	s.untracked["things/1"], s.untracked["things/2"] = true, true
	s.up(retained("b")).ok().changes("create logs")
	s.destroy().ok().changes()
	if len(s.cloud.objects) != 2 || s.durable.Len() != 0 {
		t.Errorf("%d objects and %d records are left", len(s.cloud.objects), s.durable.Len())
	}
}

func TestS19AFailedUpdateKeepsTheOutputs(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		p.thing("kept")
		p.outputs = props("north", 1, "south", 2, "west", 3)
	}).ok()
	s.up(func(p *script) { p.outputs, p.err = props("north", 10), errors.New("boom") }, flags{skipPreview: true}).fails("boom").changes()
	if got := s.durable.Outputs().String(); got != `{"north":10,"south":2,"west":3}` {
		t.Errorf("the outputs are %s", got)
	}
	s.wantRecords("kept")
	s.up(func(p *script) { p.outputs = props("north", 10, "east", 4) }).ok()
	if got := s.durable.Outputs().String(); got != `{"east":4,"north":10}` {
		t.Errorf("the outputs are %s", got)
	}
}

func TestS6ASecretEchoedByTheProvider(t *testing.T) {
	s := newStack(t)
	for _, password := range []string{"first-hunter2", "second-hunter2"} {
		got := s.up(func(p *script) {
			p.thing("relay", "say", value.String(password).Secret(), "request", props("user", "ann", "pin", value.Bool(true).Secret()))
		}).ok()
		for _, step := range slices.Concat(got.preview.Summary.Steps, got.applied.Summary.Steps) {
			if shown := fmt.Sprint(step.Before, step.After); strings.Contains(shown, "hunter2") {
				t.Errorf("a diff shows %s", shown)
			}
		}
	}
	s.refresh().ok()
	s.wantNotStored("hunter2")
	if got := s.record("relay").Outputs.Get("request").String(); got != `{"pin":"[secret]","user":"ann"}` {
		t.Errorf("the marks moved: %s", got)
	}
}

func TestS5ASecretThatIsAlsoTheID(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		token := p.thing("token", opts{AdditionalSecretOutputs: []string{"id"}})
		p.thing("user", "on", token.id())
	}).ok()
	s.refresh().ok()
	s.destroy().ok().changes("delete user", "delete token")
	s.wantNotStored("things/1")
}

func TestASecretInAnErrorIsMasked(t *testing.T) {
	s := newStack(t)
	s.cloud.after = failing("create a", errors.New(`cannot use "hunter2-xyz"`))
	got := s.up(func(p *script) { p.thing("a", "say", value.String("hunter2-xyz").Secret()) }).fails(`cannot use "[secret]"`)
	if s.wantNotStored("hunter2"); strings.Contains(got.messages, "hunter2") {
		t.Error(got.messages)
	}
}

func TestAValueThatStopsBeingSecretLosesItsMark(t *testing.T) {
	s := newStack(t)
	for _, secret := range []bool{true, false} {
		s.up(func(p *script) { p.thing("a", "say", value.String("hunter2-xyz").SecretIf(secret)) }).ok()
		if got := s.record("a").Outputs.Get("say").IsSecret(); got != secret {
			t.Errorf("secret is %t, want %t", got, secret)
		}
	}
}

func TestAnInvokeWaitsForChangesToWhatItDependsOn(t *testing.T) {
	s := newStack(t)
	var seen []string
	declare := func(p *script) {
		disk := p.thing("disk", "name", "d")
		found, err := p.Invoke(p.ctx, program.Call{Token: "cloud:index:get", Args: props("name", disk.out("name"))})
		if p.err = err; !slices.Equal(found.Resources(), urns(disk)) {
			t.Errorf("the result depends on %q", found.Resources())
		}
		seen = append(seen, found.Kind().String())
	}
	s.up(declare).ok()
	s.up(declare).ok()
	if want := []string{"unknown", "map", "map", "map"}; !slices.Equal(seen, want) {
		t.Errorf("the results were %q, want %q", seen, want)
	}
}

func TestUndecidedResourcesAreNotCertainDeletes(t *testing.T) {
	s := newStack(t)
	declare := func(zone string) func(*script) {
		return func(p *script) {
			if stem := p.thing("stem", "zone", zone); stem.ID.IsUnknown() {
				p.Undecided(diag.Diagnostic{Message: "decided at apply"}, func(u urn.URN) bool { return u.Name() == "leaf" })
			} else {
				p.thing("leaf", opts{Protect: yes})
			}
		}
	}
	s.up(declare("a")).ok()
	got := s.up(declare("b")).ok().previews("replace stem", "undecided leaf").changes("create stem", "delete stem")
	if got.applied.Summary.Changes[event.Replace] != 1 || got.applied.Summary.Changes[event.Delete] != 0 {
		t.Errorf("the changes are %v", got.applied.Summary.Changes)
	}
}

func TestAliasesAndAnUndecidedComponent(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		p.thing("stem", "zone", "a")
		p.thing("loose")
		p.thing("leaf", opts{Parent: p.declare(program.Goal{Type: "my:index:Bush", Name: "plant"}).URN})
	}).ok()
	s.up(func(p *script) {
		stem := p.thing("stem", "zone", "b")
		plant := p.declare(program.Goal{Type: "my:index:Tree", Name: "plant", Options: opts{Aliases: []program.Alias{{Type: "my:index:Bush"}}}}).URN
		if stem.ID.IsUnknown() {
			p.Undecided(diag.Diagnostic{URN: plant, Message: "decided at apply"}, func(u urn.URN) bool { return u.Within(plant) })
			return
		}
		p.thing("leaf", opts{Parent: plant})
		p.thing("loose", opts{Parent: plant, Aliases: []program.Alias{{NoParent: true}}})
	}).ok().previews("replace stem", "undecided leaf", "delete loose").says("it is kept if one of the children of plant").changes("create stem", "delete stem")
}
