package sdk_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/sdk"
)

var combining = named("combining", func(ctx *sdk.Context) error {
	two, three := fixed(ctx, "two", 2), fixed(ctx, "three", 3)
	sum := sdk.Map2(two.Result, three.Result, func(a, b int) int { return a + b })
	ctx.Export("sum", fixed(ctx, "sum", sum).Result)
	ctx.Export("all", sdk.All(two.Result, three.Result))
	ctx.Export("text", sdk.Sprintf("%s:%d/%03d", "db", sdk.OutputOf[float64](two, "length"), three.Result))
	ctx.Export("json", sdk.JSON(map[string]any{"n": two.Result, "s": "<&>"}))
	nested := sdk.Resolve[any](map[string]any{"open": []any{two.Result}, "closed": sdk.Known("hidden").Secret()})
	ctx.Export("part", sdk.Part[int](nested, "open[0]"))
	ctx.Export("derived", sdk.Map(sdk.Part[string](nested, "closed"), strings.ToUpper))
	ctx.Export("fallback", sdk.Part[string](nested, "absent.deeper").Or(sdk.Output[string]{}.Or("default")))
	ctx.Export("id", sdk.Map2(two.ID(), sdk.OutputOf[string](two, "id"), func(a, b string) bool { return a == b }))
	ctx.Export("exact", uint64(math.MaxUint64))
	ctx.Export("bytes", []byte{0xff, 0})
	ctx.Export("flattened", sdk.Map(two.Result, func(int) sdk.Output[int] { return three.Result }))
	return nil
})

func TestCombinatorsKeepValuesAndMarks(t *testing.T) {
	bothWays(t, func(s *stack) {
		if preview := s.run(combining, corbel.RunOptions{PreviewOnly: true}); !preview.Outputs.Get("sum").IsUnknown() || preview.Changes[event.Create] != 4 {
			s.Errorf("the preview has %v and %s", preview.Changes, preview.Outputs)
		}
		summary := s.up(combining)
		for name, want := range map[string]string{
			"sum": "5", "all": "[2,3]", "text": `"db:2/003"`, "json": `"{\"n\":2,\"s\":\"<&>\"}"`, "part": "2", "derived": `"[secret]"`,
			"fallback": `"default"`, "exact": "18446744073709551615", "flattened": "3", "id": "true",
		} {
			s.expectOutput(summary, name, want)
		}
		if got := summary.Outputs.Get("bytes").Text() + summary.Outputs.Get("derived").Text(); got != "\xff\x00HIDDEN" {
			s.Errorf("got %q", got)
		}
		sum := s.record(summary, "sum")
		if sum.Type != "random:index/randomString:RandomString" || !needs(sum.Needs(), "two") || !needs(sum.Needs(), "three") {
			s.Errorf("sum is a %s, and needs %v", sum.Type, sum.Needs())
		}
		s.run(combining, corbel.RunOptions{ExpectNoChanges: true})
	})
}

func needs(urns []urn.URN, name string) bool {
	return slices.ContainsFunc(urns, func(u urn.URN) bool { return u.Name() == name })
}

func shards(count int) string {
	return named(fmt.Sprint("shards", count), func(ctx *sdk.Context) error {
		size := fixed(ctx, "size", count)
		ctx.Go(func(ctx *sdk.Context) error {
			n, err := size.Result.Get(ctx)
			for i := range max(n, 1) { // the error is passed over on purpose
				pet(ctx, fmt.Sprint("shard-", i), fmt.Sprint(n > 0))
			}
			ctx.Export("shards", n)
			return err
		})
		pet(ctx, "beside", nil)
		return nil
	})
}

var threeShards, twoShards = shards(3), shards(2)

func TestABranchOnAnUnknownIsDecidedAtApply(t *testing.T) {
	bothWays(t, func(s *stack) {
		if preview := s.run(threeShards, corbel.RunOptions{PreviewOnly: true}); preview.Changes[event.Create] != 3 {
			s.Errorf("the first preview has %v", preview.Changes)
		}
		s.expectSaid("output_test.go:", "decided at apply")
		if summary := s.up(threeShards); summary.Changes[event.Create] != 6 || !needs(s.record(summary, "shard-2").Needs(), "size") || needs(s.record(summary, "beside").Needs(), "size") {
			s.Errorf("the first update has %v", summary.Changes)
		}
		preview := s.run(twoShards, corbel.RunOptions{PreviewOnly: true})
		if s.expectOutput(preview, "shards", "3"); preview.Changes[event.Delete] != 0 || preview.Changes[event.Undecided] != 3 {
			s.Errorf("the preview has %v", preview.Changes)
		}
		if summary := s.up(twoShards); summary.Changes[event.Delete] != 1 || summary.Changes[event.Replace] != 1 {
			s.Errorf("the update has %v", summary.Changes)
		}
	})
}

func TestABranchOnASkippedResourceChangesNothing(t *testing.T) {
	bothWays(t, func(s *stack) {
		if summary := s.run(threeShards, corbel.RunOptions{Excludes: []string{"size"}}); summary.Changes[event.Create] != 2 {
			s.Errorf("the update has %v", summary.Changes)
		}
	})
}

var (
	twoPets = named("twoPets", func(ctx *sdk.Context) error { pet(ctx, "a", nil); pet(ctx, "b", nil); return nil })
	onePet  = named("onePet", func(ctx *sdk.Context) error { pet(ctx, "a", nil); fixed(ctx, "unknown", 1); return nil })
)

func TestADeleteIsCertainIfNothingUnknownWasRead(t *testing.T) {
	bothWays(t, func(s *stack) {
		s.up(twoPets)
		preview := s.run(onePet, corbel.RunOptions{PreviewOnly: true})
		if preview.Changes[event.Delete] != 1 || slices.ContainsFunc(preview.Steps, func(step *event.Step) bool { return step.Uncertain }) {
			s.Errorf("the preview has %v:\n%s", preview.Changes, s.said())
		}
	})
}

var readingSecrets = named("readingSecrets", func(ctx *sdk.Context) error {
	password, err := sdk.Config[string](ctx, "password").Get(ctx)
	if err != nil {
		return err
	}
	ctx.Infof("it is %s", password)
	pet(ctx, "user", "user:"+password)
	ctx.Export("url", "postgres://u:"+password+"@db")
	ctx.Export("ports", sdk.Config[[]int](ctx, "ports"))
	ctx.Export("size", sdk.ConfigOr(ctx, "size", 7))
	return nil
})

func TestASecretThatWasReadStaysOne(t *testing.T) {
	bothWays(t, func(s *stack) {
		_, err := s.try(readingSecrets, corbel.RunOptions{})
		if s.expectSaid("the config value password is missing"); err == nil {
			s.Fatal("it ran without its config")
		}
		s.must(s.open("").SetConfig(
			corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Key: "password"}, Text: "hunter2!", Secret: true},
			corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Key: "ports"}, Text: "[80, 443]"}))
		summary := s.up(readingSecrets)
		s.expectOutput(summary, "url", `"[secret]"`)
		s.expectOutput(summary, "ports", "[80,443]")
		s.expectOutput(summary, "size", "7")
		if !s.record(summary, "user").Inputs.Get("prefix").IsSecret() || strings.Contains(s.said(), "hunter2") {
			s.Errorf("the secret is in clear:\n%s", s.said())
		}
	})
}
