package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

// mistakes maps what a failure must say to a program that declares neither of twoPets.
var mistakes = map[string]sdk.Program{
	"no luck":            func(*sdk.Context) error { return errors.New("no luck") },
	"panic: in the open": func(*sdk.Context) error { panic("in the open") },
	"panic: in a branch": func(ctx *sdk.Context) error { ctx.Go(func(*sdk.Context) error { panic("in a branch") }); return nil },
	"panic: in Map": func(ctx *sdk.Context) error {
		pet(ctx, "c", sdk.Map(sdk.Known(1), func(int) string { panic("in Map") }))
		return nil
	},
	"ended its goroutine": func(*sdk.Context) error { runtime.Goexit(); return nil },
	"its Output has not been set": func(ctx *sdk.Context) error {
		var later integer
		_, _ = later.Result.Get(ctx)
		return nil
	},
	"cannot wait for another Output": func(ctx *sdk.Context) error {
		var self sdk.Output[int]
		self = sdk.Try(sdk.Known(1), func(int) (int, error) { return self.Get(ctx) })
		_, err := self.Get(ctx)
		return err
	},
	"it waits for a value that waits for it": func(ctx *sdk.Context) error {
		later := make(chan sdk.Output[int], 1)
		first := fixed(ctx, "first", sdk.Map(sdk.Known(1), func(int) sdk.Output[int] { return <-later }))
		second := fixed(ctx, "second", first.Result)
		later <- second.Result
		_, err := second.Result.Get(ctx)
		return err
	},
	"cannot use its own outputs": func(ctx *sdk.Context) error {
		self := make(chan *sdk.Resource, 1)
		self <- sdk.Component[int, sdk.Resource]{Token: "kit:Loop", Build: func(ctx *sdk.Context, _ string, _ int) (sdk.Resource, error) {
			ctx.Go(func(ctx *sdk.Context) error { pet(ctx, "child", nil, sdk.DependsOn(<-self)); return nil })
			return sdk.Resource{}, nil
		}}.New(ctx, "loop", 0)
		return nil
	},
	"can only compute a value": func(ctx *sdk.Context) error {
		ctx.Export("id", sdk.Map(sdk.Known(1), func(int) sdk.Output[string] { return pet(ctx, "c", nil).ID() }))
		return nil
	},
	"use sdk.Sprintf":       func(ctx *sdk.Context) error { pet(ctx, "c", fmt.Sprintf("%v", sdk.Known("x"))); return nil },
	"expected an integer":   func(ctx *sdk.Context) error { fixed(ctx, "c", "many"); return nil },
	"random:RandomPet":      func(ctx *sdk.Context) error { sdk.New[sdk.Resource](ctx, "random:RandomPett", "c", nil); return nil },
	"embeds sdk.Resource":   func(ctx *sdk.Context) error { sdk.New[string](ctx, "random:RandomPet", "c", nil); return nil },
	"a func() cannot be":    func(ctx *sdk.Context) error { pet(ctx, "c", func() {}); return nil },
	"has not been declared": func(ctx *sdk.Context) error { pet(ctx, "c", nil, sdk.DependsOn((*integer)(nil))); return nil },
	"which is no input":     func(ctx *sdk.Context) error { pet(ctx, "c", nil, sdk.IgnoreChanges("prefx")); return nil },
	"Existing needs an ID":  func(ctx *sdk.Context) error { pet(ctx, "c", nil, sdk.Existing(sdk.Output[string]{})); return nil },
	"which is no provider":  func(ctx *sdk.Context) error { pet(ctx, "c", nil, sdk.Provider(fixed(ctx, "n", 1))); return nil },
	"exported twice":        func(ctx *sdk.Context) error { ctx.Export("x", 1); ctx.Export("x", 2); return nil },
	"cannot have the option Protect": func(ctx *sdk.Context) error {
		sdk.Invoke[any](ctx, "command:local:run", nil, sdk.Protect(true))
		return nil
	},
	"name cannot hold a secret": func(ctx *sdk.Context) error {
		name, err := sdk.Known("hunter2!").Secret().Get(ctx)
		pet(ctx, name, nil)
		return err
	},
	`c has no output "prefixes"`: func(ctx *sdk.Context) error {
		_, err := sdk.OutputOf[[]string](pet(ctx, "c", nil), "prefixes").Get(ctx)
		return err
	},
	`c has no output "result"`: func(ctx *sdk.Context) error {
		ctx.Export("x", sdk.New[integer](ctx, "random:RandomPet", "c", nil).Result)
		return nil
	},
	"unset or null": func(ctx *sdk.Context) error { pet(ctx, "c", sdk.Sprintf("%s/cache", sdk.Output[string]{})); return nil },
	"is not one of the package command": func(ctx *sdk.Context) error {
		other := sdk.New[sdk.Resource](ctx, "pulumi:providers:random", "other", nil)
		sdk.Invoke[any](ctx, "command:local:run", map[string]any{"command": "true"}, sdk.Provider(other))
		return nil
	},
	"is outside of it": func(ctx *sdk.Context) error {
		outside := pet(ctx, "c", nil)
		box(ctx, "kit:Box", func(ctx *sdk.Context) (sdk.Output[string], error) {
			return pet(ctx, "d", nil, sdk.Parent(outside)).ID(), nil
		})
		return nil
	},
	`write ",secret"`: func(ctx *sdk.Context) error {
		sdk.New[sdk.Resource](ctx, "random:RandomPet", "c", struct {
			Prefix string `corbel:"secret"`
		}{})
		return nil
	},
	"does not fit Go's type bool": func(ctx *sdk.Context) error { _, _ = sdk.Resolve[bool]("perhaps").Get(ctx); return nil },
}

func init() {
	for said, program := range mistakes {
		named(said, program)
	}
}

func TestAMistakeFailsTheRunAndDeletesNothing(t *testing.T) {
	bothWays(t, func(s *stack) {
		s.up(twoPets)
		for said := range mistakes {
			if _, err := s.try(said, corbel.RunOptions{SkipPreview: true}); err == nil {
				s.Fatalf("%q went through", said)
			}
			if s.expectSaid(said); said != "no luck" && said != "ended its goroutine" {
				s.expectSaid("_test.go:")
			}
		}
		if preview := s.run(twoPets, corbel.RunOptions{PreviewOnly: true}); preview.Changes["create"] != 0 {
			s.Errorf("the preview has %v", preview.Changes)
		}
	})
}

var exiting = named("exiting", func(*sdk.Context) error { os.Exit(0); return nil })

func TestAProgramThatExitsEarlyDeletesNothing(t *testing.T) {
	bothWays(t, func(s *stack) {
		s.up(twoPets)
		s.inProcess = false
		if _, err := s.try(exiting, corbel.RunOptions{SkipPreview: true}); err == nil {
			s.Fatal("it went through")
		}
		s.run(twoPets, corbel.RunOptions{ExpectNoChanges: true})
	})
}

func TestAnOutputOfAnotherPassIsRefused(t *testing.T) {
	bothWays(t, func(s *stack) {
		var kept *integer
		_, err := s.open("").Up(s.Context(), corbel.RunOptions{Program: func(ctx *sdk.Context) error {
			if kept == nil {
				kept = fixed(ctx, "n", 1)
			}
			_, err := sdk.Map(kept.Result, func(n int) int { return n }).Get(ctx)
			return err
		}})
		if s.expectSaid("an Output of another run"); err == nil {
			s.Fatal("it went through")
		}
	})
}

func TestCancellingEndsARead(t *testing.T) {
	bothWays(t, func(s *stack) {
		ctx, cancel := context.WithCancel(s.Context())
		var readErr error
		_, err := s.open("").Up(ctx, corbel.RunOptions{SkipPreview: true, Program: func(ctx *sdk.Context) error {
			waiting := sdk.Map(sdk.Known(1), func(n int) int { cancel(); return n })
			_, readErr = fixed(ctx, "n", waiting).Result.Get(ctx)
			return readErr
		}})
		if failure, is := errors.AsType[*corbel.RunError](err); !is || !failure.Cancelled || readErr == nil {
			s.Errorf("the run gave %v, and the read %v", err, readErr)
		}
	})
}
