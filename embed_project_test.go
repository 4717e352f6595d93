package corbel_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

func TestAnInlineProjectsSettingsBindItsRuns(t *testing.T) {
	project := &corbel.Project{Name: "shop", Settings: "config: {prefix: {type: string}}\noptions: {refresh: always}\n"}
	s := ensured(t, embedded(t, corbel.Options{Project: project, Program: petShop}), "acme")
	failsWith(t, upErr(t, s, corbel.RunOptions{}), `Project.Settings:1:10: missing config "prefix"`)
	summary, err := s.WithConfig(map[string]any{"prefix": "a"}).Preview(t.Context(), corbel.RunOptions{})
	if succeeds(t, err); !summary.Refreshed {
		t.Error("the preview did not refresh")
	}
}

func TestTheWorkspacesProgramIsValidatedAndTested(t *testing.T) {
	ctx := t.Context()
	problems, err := embedded(t, corbel.Options{Program: func(ctx *sdk.Context) error {
		sdk.New[sdk.Resource](ctx, "random:RandomPet", "pet", map[string]any{"lenght": 2}) //nolint:misspell // the mistake to find
		return nil
	}}).Validate(ctx, corbel.ValidateOptions{})
	if succeeds(t, err); len(problems) != 1 || !strings.Contains(problems[0].Hint, "length") {
		t.Errorf("the problems are %v", problems)
	}
	results, err := embedded(t, corbel.Options{Program: petShop}).Test(ctx, corbel.TestOptions{Update: true})
	if succeeds(t, err); len(results) != 1 || results[0].Status != corbel.TestUpdated || !strings.Contains(results[0].Text, "RandomPet") {
		t.Errorf("the results are %+v", results)
	}
}

func TestInlineStacksShareAPassphrasesKey(t *testing.T) {
	if testing.Short() {
		t.Skip("it derives keys")
	}
	home := t.TempDir()
	with := func(passphrase string) *corbel.Workspace {
		return embedded(t, corbel.Options{Home: home, Program: petShop, Env: []string{"PULUMI_CONFIG_PASSPHRASE=" + passphrase}})
	}
	base, err := ensured(t, with("right"), "base").Up(t.Context(), corbel.RunOptions{})
	succeeds(t, err)
	_, err = with("wrong").EnsureStack(t.Context(), "app")
	failsWith(t, err, "incorrect passphrase")

	app, err := ensured(t, with("right"), "app").Up(t.Context(), corbel.RunOptions{Program: func(ctx *sdk.Context) error {
		ctx.Export("pet", sdk.StackOutput[string](ctx, "base", "pet"))
		return nil
	}})
	if succeeds(t, err); app.Outputs.Get("pet").Text() != base.Outputs.Get("pet").Text() {
		t.Errorf("the outputs are %v", app.Outputs)
	}
	if keys, _ := filepath.Glob(filepath.Join(home, "keys", "*")); len(keys) > 0 {
		t.Errorf("there are key files: %v", keys)
	}
}

func TestAFolderDoesNotTakeAnApplicationsStackUnasked(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	application, err := corbel.Open(corbel.Options{Project: &corbel.Project{Name: "app"}, Home: home})
	if err != nil {
		t.Fatal(err)
	}
	defer application.Close()
	_, err = application.EnsureStack(t.Context(), "dev")
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("name: app\nruntime: yaml\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	folder, err := corbel.Open(corbel.Options{Dir: dir, Home: home})
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	if _, err := folder.Stack(t.Context(), "dev", corbel.StackOptions{}); err == nil || !strings.Contains(err.Error(), "made by an application") {
		t.Fatalf("opening it gave %v", err)
	}
	_, initErr := folder.InitStack(t.Context(), "dev", corbel.InitOptions{Force: true})
	if _, err := folder.Stack(t.Context(), "dev", corbel.StackOptions{}); err != nil || initErr != nil {
		t.Errorf("taking it over gave %v, and then %v", initErr, err)
	}
}
