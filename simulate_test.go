package corbel_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

// kennel writes a pet's name to a file.
func kennel(ctx *sdk.Context) error {
	pet := sdk.New[sdk.Resource](ctx, "random:RandomPet", "pet", map[string]any{"length": sdk.ConfigOr(ctx, "length", 2)})
	sdk.New[sdk.Resource](ctx, "local:File", "tag", map[string]any{"filename": "tag.txt", "content": pet.ID()}, sdk.RetainOnDelete(true))
	sdk.New[sdk.Resource](ctx, "random:RandomPassword", "lock", map[string]any{"length": 12})
	ctx.Export("pet", pet.ID())
	return nil
}

func TestSimulateAnUpdateAndTheNext(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	first, err := corbel.Simulate(t.Context(), kennel, corbel.SimulateOptions{
		Options: corbel.Options{Dir: dir, Home: filepath.Join(home, "unmade")}, Resources: []corbel.ResourceMock{{Name: "pet", Outputs: map[string]any{"id": "rex"}}},
	})
	succeeds(t, err)
	if tag := first.Resource("tag"); tag.Inputs.Get("content").Text() != "rex" || !tag.RetainOnDelete || first.Outputs.Get("pet").Text() != "rex" {
		t.Errorf("the tag is %+v", tag)
	}
	if !first.Resource("lock").Outputs.Get("result").IsSecret() || first.Resource("nothing") != nil {
		t.Error("the password is not a secret")
	}
	if files := append(filesUnder(t, dir), filesUnder(t, home)...); len(files) > 0 {
		t.Errorf("the simulation wrote %v", files)
	}

	for _, previewOnly := range []bool{true, false, true} {
		next, err := corbel.Simulate(t.Context(), kennel, corbel.SimulateOptions{From: first, Config: map[string]any{"length": 3}, PreviewOnly: previewOnly})
		succeeds(t, err)
		if ops := fmt.Sprint(next.Ops("pet"), next.Ops("lock")); ops != "[replace] [same]" || next.Resource("tag").Inputs.Get("content").IsUnknown() != previewOnly {
			t.Errorf("with PreviewOnly %t the steps are %s, and the tag is %v", previewOnly, ops, next.Resource("tag").Inputs)
		}
	}
	_, err = corbel.Simulate(t.Context(), kennel, corbel.SimulateOptions{From: first, Stack: "other"})
	failsWith(t, err, "is not one of")
}

func TestSimulateAFailure(t *testing.T) {
	for _, inDoubt := range []bool{false, true} {
		failed, err := corbel.Simulate(t.Context(), kennel, corbel.SimulateOptions{Fail: &corbel.Failure{Resource: "pet", InDoubt: inDoubt}})
		if !errors.As(err, new(*corbel.RunError)) || failed.Resource("lock") == nil || failed.Resource("tag") != nil || (len(failed.Doubts) == 1) != inDoubt {
			t.Fatalf("got %+v, %v", failed, err)
		}
		if inDoubt {
			continue
		}
		mended, err := corbel.Simulate(t.Context(), kennel, corbel.SimulateOptions{From: failed})
		if succeeds(t, err); !slices.Equal(mended.Ops("tag"), []corbel.Op{corbel.OpCreate}) {
			t.Errorf("the next update did %v", mended.Ops("tag"))
		}
	}
}

func TestSimulateFunctionsAndStacks(t *testing.T) {
	result, err := corbel.Simulate(t.Context(), func(ctx *sdk.Context) error {
		ctx.Export("said", sdk.Part[string](sdk.Invoke[any](ctx, "command:local:run", map[string]any{"command": "exit 1"}), "stdout"))
		ctx.Export("token", sdk.StackOutput[string](ctx, "base", "token"))
		return nil
	}, corbel.SimulateOptions{
		Functions: []corbel.FunctionMock{{Function: "command:local:run", Result: map[string]any{"stdout": "hello"}}},
		Stacks:    map[string]map[string]any{"base": {"token": corbel.Secret("t0ken")}},
	})
	succeeds(t, err)
	if token := result.Outputs.Get("token"); result.Outputs.Get("said").Text() != "hello" || !token.IsSecret() || token.Text() != "t0ken" {
		t.Errorf("the outputs are %v", result.Outputs)
	}
}

func TestSimulateRefusesWhatWouldCheckNothing(t *testing.T) {
	for want, options := range map[string]corbel.SimulateOptions{
		"Resources[0]: this mock matches no": {Resources: []corbel.ResourceMock{{Name: "cat"}}},
		"the mock's outputs.colour":          {Resources: []corbel.ResourceMock{{Name: "pet", Outputs: map[string]any{"colour": "red"}}}},
		"asked no provider to delete pet":    {Fail: &corbel.Failure{Resource: "pet", Op: corbel.OpDelete}},
		"a failure needs a resource":         {Fail: &corbel.Failure{Resource: "pet", Op: corbel.OpSame}},
		"length is no int":                   {Config: map[string]any{"length": "long"}},
	} {
		_, err := corbel.Simulate(t.Context(), kennel, options)
		failsWith(t, err, want)
	}
	if _, err := corbel.Simulate(t.Context(), nil, corbel.SimulateOptions{}); !errors.Is(err, corbel.ErrNoProgram) {
		t.Errorf("no program gave %v", err)
	}
}
