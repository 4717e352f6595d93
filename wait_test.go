package corbel

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/store"
)

const petWithPrefix = `
name: app
runtime: yaml
config: {word: {type: string, default: one}}
resources: {pet: {type: random:RandomPet, properties: {prefix: "${word}"}}}
outputs: {pet: "${pet.id}"}`

// waiter opens the app's stack while its lease is held. As soon as it says that it waits, the
// lease is released and meanwhile runs.
func (e estate) waiter(meanwhile func()) *Stack {
	holder := e.open("app")
	held, err := holder.store.Acquire(e.t.Context(), holder.stored.ID, store.Holder{User: "ada", Host: "there", Command: "update"}, time.Hour)
	e.must(err)
	var once sync.Once
	return e.stackIn(e.in("home", func(options *Options) {
		options.Wait, options.Events = time.Hour, func(happened Event) {
			if message, ok := happened.(event.Message); ok && strings.HasPrefix(message.Diagnostic.Message, "Waiting for ada@there") {
				once.Do(func() {
					e.must(held.Release(e.t.Context()))
					meanwhile()
				})
			}
		}
	}), "dev")
}

func TestAfterWaitingARunHasTheConfigAndKeyOfThen(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petWithPrefix)
	rekey := func() { e.must(e.open("app").ChangeSecretsProvider(ctx, ChangeSecretsOptions{Provider: "keyfile"})) }
	summary, err := e.waiter(func() {
		rekey()
		e.write("app/Pulumi.dev.yaml", strings.Replace(e.read("app/Pulumi.dev.yaml"), "config:\n", "config:\n  app:word: two\n", 1))
	}).Up(ctx, RunOptions{})
	if e.must(err); !strings.HasPrefix(summary.Outputs.Get("pet").Text(), "two-") {
		t.Errorf("the outputs are %v", summary.Outputs)
	}
	e.must(e.waiter(rekey).ChangeSecretsProvider(ctx, ChangeSecretsOptions{Provider: "keyfile"}))
	e.must(e.waiter(rekey).RenameResource(ctx, "pet", "cat"))
	if got := e.tracked("app"); len(got) != 1 || got[0] != "cat" {
		t.Errorf("the stack tracks %q", got)
	}
	var rekeyed string
	e.must(e.waiter(func() {
		rekey()
		rekeyed = e.read("app/Pulumi.dev.yaml")
	}).Rename(ctx, "prod"))
	if got := e.read("app/Pulumi.prod.yaml"); got != rekeyed {
		t.Errorf("a rename left the config file\n%s\nin place of\n%s", got, rekeyed)
	}
}

func TestWaitingEndsWhenTheStackIsNoLongerTheOneMeant(t *testing.T) {
	for want, meanwhile := range map[string]func(e estate){
		"belongs to another stack": func(e estate) {
			e.write("app/Pulumi.dev.yaml", strings.Replace(e.read("app/Pulumi.dev.yaml"), e.open("app").stored.ID, "other", 1))
		},
		"another stack has taken the name": func(e estate) {
			e.must(e.open("app").Remove(e.t.Context(), RemoveOptions{Force: true}))
			e.open("app")
		},
		"no stack named 'dev'": func(e estate) { e.must(e.open("app").Rename(e.t.Context(), "prod")) },
		"moved to the store": func(e estate) {
			e.must(e.in("home").MoveStack(e.t.Context(), "dev", MoveStackOptions{To: e.target("new").URL}))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			e := estate{t, t.TempDir()}
			e.deployed(petWithPrefix)
			_, err := e.waiter(func() { meanwhile(e) }).Destroy(t.Context(), RunOptions{})
			e.refuses(err, want)
		})
	}
}

func TestWaitingEndsWithItsTimeOrItsContext(t *testing.T) {
	e := estate{t, t.TempDir()}
	e.deployed(petWithPrefix)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := e.waiter(cancel)
	hasty := e.stackIn(e.in("home", func(options *Options) { options.Wait = time.Millisecond }), "dev")
	if err := hasty.SetTag(ctx, "a", "b"); !errors.As(err, new(*LockedError)) {
		t.Errorf("running out of time gave %v", err)
	}
	if _, err := s.Destroy(ctx, RunOptions{}); !errors.Is(err, context.Canceled) || len(e.tracked("app")) != 1 {
		t.Errorf("cancelling gave %v", err)
	}
}

func TestMovesInOppositeDirectionsDoNotWaitForEachOther(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petAndPassword)
	w := e.in("home", func(options *Options) { options.Wait = time.Hour })
	other, err := w.InitStack(ctx, "other", InitOptions{NoSelect: true})
	e.must(err)
	first, second := e.stackIn(w, "dev"), other
	if first.stored.ID > second.stored.ID {
		first, second = second, first
	}
	held, err := first.store.Acquire(ctx, first.stored.ID, first.holder(moveCommand), time.Hour)
	e.must(err)
	e.refuses(second.MoveResources(ctx, []string{"pet"}, first, MoveOptions{}), "currently locked")
	e.must(held.Release(ctx))
}
