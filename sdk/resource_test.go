package sdk_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/sdk"
)

type litter struct {
	sdk.Resource
	First sdk.Output[string]
	Size  sdk.Output[int] `corbel:",secret"`
}

var litters = sdk.Component[sdk.Output[int], litter]{Token: "kit:Litter", Build: func(ctx *sdk.Context, name string, size sdk.Output[int]) (litter, error) {
	n, err := size.Get(ctx)
	if err != nil {
		return litter{}, err
	}
	ids := make([]sdk.Output[string], n)
	for i := range n {
		ids[i] = pet(ctx, fmt.Sprint(name, "-", i), nil).ID()
	}
	return litter{First: ids[0], Size: size}, nil
}}

func kennel(name string, size int, others bool, options ...sdk.Option) string {
	return named(fmt.Sprint("kennel", name, size), func(ctx *sdk.Context) error {
		born := litters.New(ctx, name, fixed(ctx, "size", size).Result, options...)
		pet(ctx, "after", "after", sdk.DependsOn(born))
		if ctx.Export("size", born.Size); others {
			pet(ctx, "other", nil)
		}
		return nil
	})
}

var largeKennel, smallKennel = kennel("pups", 2, true, sdk.RetainOnDelete(true)), kennel("pups", 1, false)

func TestAComponentPutsOffOnlyItsChildren(t *testing.T) {
	bothWays(t, func(s *stack) {
		summary := s.up(largeKennel)
		s.expectOutput(summary, "size", `"[secret]"`)
		if child := s.record(summary, "pups-1"); child.Parent.Type() != "kit:index:Litter" || !needs(s.record(summary, "after").Needs(), "pups") ||
			!child.RetainOnDelete {
			s.Errorf("the child is %+v", child)
		}
		preview := s.run(smallKennel, corbel.RunOptions{PreviewOnly: true})
		if s.record(preview, "after"); preview.Changes[event.Delete] != 1 || preview.Changes[event.Undecided] != 2 || !preview.Outputs.Get("size").IsUnknown() {
			s.Errorf("the preview has %v", preview.Changes)
		}
		s.up(smallKennel)
		s.run(smallKennel, corbel.RunOptions{ExpectNoChanges: true})
	})
}

var withOptions = named("withOptions", func(ctx *sdk.Context) error {
	provider := sdk.New[sdk.Resource](ctx, "pulumi:providers:random", "own", nil)
	a := pet(ctx, "renamed", "changed", sdk.FormerName("a"), sdk.IgnoreChanges("prefix"), sdk.Protect(true), sdk.Timeouts(time.Minute, 0, 0))
	pet(ctx, "b", nil, sdk.Parent(a), sdk.FormerParent(nil), sdk.Protect(false))
	ctx.Export("hidden", fixed(ctx, "n", 4, sdk.Provider(provider), sdk.SecretOutputs("result")).Result)
	ctx.Export("imported", sdk.New[integer](ctx, "random:RandomInteger", "i", map[string]int{"min": 1, "max": 9}, sdk.Import("5,1,9")).Result)
	ctx.Export("said", sdk.Invoke[struct{ Stdout string }](ctx, "command:local:run", map[string]any{"command": sdk.Sprintf("echo %d", fixed(ctx, "m", 6).Result)}))
	return nil
})

var referring = named("referring", func(ctx *sdk.Context) error {
	ctx.Export("twice", sdk.All(sdk.StackOutput[int](ctx, "dev", "imported"), sdk.StackOutput[int](ctx, "dev", "imported")))
	return programs[withOptions](ctx)
})

func TestOptionsReachTheEngine(t *testing.T) {
	bothWays(t, func(s *stack) {
		s.up(twoPets)
		summary := s.up(withOptions)
		s.expectOutput(summary, "hidden", `"[secret]"`)
		s.expectOutput(summary, "imported", "5")
		if summary.Changes[event.Delete]+summary.Changes[event.Replace] != 0 || !s.record(summary, "renamed").Protect || s.record(summary, "b").Protect ||
			s.record(summary, "n").Provider.URN.Name() != "own" || summary.Outputs.Get("said").Get("stdout").Text() != "6" {
			s.Errorf("the update has %v and %s", summary.Changes, summary.Outputs)
		}
		s.expectOutput(s.up(referring), "twice", "[5,5]")
	})
}
