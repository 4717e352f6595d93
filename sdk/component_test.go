package sdk_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/sdk"
)

// box declares a component whose Build is given.
func box(ctx *sdk.Context, token string, build func(*sdk.Context) (sdk.Output[string], error), options ...sdk.Option) *boxed {
	return sdk.Component[any, boxed]{Token: token, Build: func(ctx *sdk.Context, _ string, _ any) (boxed, error) {
		label, err := build(ctx)
		return boxed{Label: label}, err
	}}.New(ctx, "box", nil, options...)
}

type boxed struct {
	sdk.Resource
	Label sdk.Output[string]
}

// movedIn has the two pets in a component, under other names, behind a read.
func movedIn(token string, options ...sdk.Option) string {
	return named("movedIn"+token, func(ctx *sdk.Context) error {
		size := fixed(ctx, "size", 2)
		box(ctx, token, func(ctx *sdk.Context) (none sdk.Output[string], _ error) {
			if _, err := size.Result.Get(ctx); err != nil {
				return none, err
			}
			for _, name := range []string{"a", "b"} {
				pet(ctx, "box-"+name, nil, sdk.FormerName(name), sdk.FormerParent(nil))
			}
			return none, nil
		}, options...)
		return nil
	})
}

var inOldBox, inNewBox = movedIn("kit:Old"), movedIn("kit:New", sdk.FormerType("kit:Old"))

func TestMovingIntoAComponentDeletesNothing(t *testing.T) {
	bothWays(t, func(s *stack) {
		s.up(twoPets)
		for _, summary := range []*corbel.Summary{s.run(inOldBox, corbel.RunOptions{Excludes: []string{"size"}}), s.up(inOldBox), s.up(inNewBox)} {
			if summary.Changes[event.Delete] != 0 {
				s.Errorf("an update has %v", summary.Changes)
			}
		}
	})
}

var behindARead = named("behindARead", func(ctx *sdk.Context) error {
	source := sdk.New[sdk.Resource](ctx, "command:local:Command", "source", map[string]any{"create": sdk.ConfigOr(ctx, "command", "echo x")})
	made := box(ctx, "kit:Box", func(ctx *sdk.Context) (sdk.Output[string], error) {
		text, err := sdk.OutputOf[string](source, "stdout").Get(ctx)
		pet(ctx, "box-child", text)
		return sdk.Known(text), err
	})
	pet(ctx, "user", made.Label)
	pet(ctx, "waiter", nil, sdk.DependsOn(made))
	pet(ctx, "beside", nil)
	return nil
})

func TestAComponentHandsOnWhatItHasRead(t *testing.T) {
	bothWays(t, func(s *stack) {
		options := corbel.RunOptions{ContinueOnError: true}
		if s.inProcess {
			options.Program = programs[behindARead]
		}
		_, err := s.open(behindARead).WithConfig(map[string]any{"command": "exit 1"}).Up(s.Context(), options)
		if s.expectSaid("Failed: source. Skipped: user, waiter"); err == nil {
			s.Fatal("it went through")
		}
		if user := s.record(s.up(behindARead), "user"); !needs(user.Needs(), "source") {
			s.Errorf("user needs %v", user.Needs())
		}
	})
}

type loginArgs struct {
	Plain  string             `corbel:",secret"`
	Later  sdk.Output[string] `corbel:",secret"`
	Either sdk.Input[string]  `corbel:",secret"`
	Keys   []struct {
		Key string `corbel:",secret"`
	}
}

var logins = sdk.Component[loginArgs, boxed]{Token: "kit:Login", Build: func(ctx *sdk.Context, _ string, args loginArgs) (boxed, error) {
	for i, prefix := range []any{args.Plain, args.Later, args.Either, args.Keys[0].Key} {
		pet(ctx, fmt.Sprint("login-", i), prefix)
	}
	return boxed{Label: sdk.Known(args.Plain)}, nil
}}

var taggedSecrets = named("taggedSecrets", func(ctx *sdk.Context) error {
	args := loginArgs{Plain: "hunter-1", Later: sdk.Known("hunter-2"), Either: sdk.Known("hunter-3")}
	args.Keys = append(args.Keys, struct {
		Key string `corbel:",secret"`
	}{"hunter-4"})
	login := logins.New(ctx, "login", args)
	ctx.Export("hash", sdk.Map(login.Label, func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }))
	ctx.Export("option", box(ctx, "kit:Box", func(*sdk.Context) (sdk.Output[string], error) { return sdk.Known("hunter-5"), nil }, sdk.SecretOutputs("label")).Label)
	ctx.Export("tag", sdk.New[struct {
		sdk.Resource
		Result sdk.Output[string] `corbel:",secret"`
	}](ctx, "random:RandomString", "text", map[string]int{"length": 12}).Result)
	return nil
})

func TestSecretTagsCount(t *testing.T) {
	bothWays(t, func(s *stack) {
		summary := s.up(taggedSecrets)
		for _, name := range []string{"hash", "option", "tag"} {
			s.expectOutput(summary, name, `"[secret]"`)
		}
		exported, err := s.open("").Export(s.Context(), false)
		if s.must(err); strings.Contains(string(exported), "hunter") {
			s.Errorf("a secret is in clear:\n%s", exported)
		}
	})
}

var passingOver = named("passingOver", func(ctx *sdk.Context) error {
	suffix, _ := sdk.Config[string](ctx, "missing").Get(ctx)
	folder, _ := sdk.Config[string](ctx, "folder").Get(ctx)
	sdk.Invoke[any](ctx, "command:local:run", map[string]any{"command": "touch ran" + suffix, "dir": folder})
	return nil
})

func TestTheZeroValueOfAFailedReadReachesNoProvider(t *testing.T) {
	bothWays(t, func(s *stack) {
		s.must(s.open("").SetConfig(corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Key: "folder"}, Text: s.dir}))
		_, err := s.try(passingOver, corbel.RunOptions{PreviewOnly: true})
		if _, missing := os.Stat(filepath.Join(s.dir, "ran")); err == nil || missing == nil {
			s.Errorf("the preview gave %v, and the file %v", err, missing)
		}
	})
}

func TestADestroyThatRunsTheProgramIsNotPutOff(t *testing.T) {
	bothWays(t, func(s *stack) {
		s.up(twoPets)
		options := corbel.RunOptions{RunProgram: true}
		if s.inProcess {
			options.Program = programs[threeShards]
		}
		summary, err := s.open(threeShards).Destroy(s.Context(), options)
		if s.must(err); summary.Changes[event.Delete] != 3 {
			s.Errorf("the destroy has %v:\n%s", summary.Changes, s.said())
		}
	})
}
