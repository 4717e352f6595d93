package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const embeddingProgram = `package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

func program(ctx *sdk.Context) error {
	pet := sdk.New[sdk.Resource](ctx, "random:RandomPet", "pet", map[string]any{"prefix": ctx.Stack()})
	sdk.New[sdk.Resource](ctx, "local:File", "tag", map[string]any{"filename": sdk.Config[string](ctx, "file"), "content": pet.ID()})
	ctx.Export("pet", pet.ID())
	return nil
}

func check(err error) {
	if failed := (*corbel.RunError)(nil); errors.As(err, &failed) {
		var problems []corbel.Diagnostic = failed.Problems()
		log.Fatal(problems)
	} else if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	workspace, err := corbel.Open(corbel.Options{Project: &corbel.Project{Name: "app"}, Program: program, Home: os.Args[1]})
	check(err)
	defer workspace.Close()
	stack, err := workspace.EnsureStack(ctx, "acme")
	check(err)
	summary, err := stack.WithConfig(map[string]any{"file": os.Args[2]}).Up(ctx, corbel.RunOptions{})
	check(err)
	pet, err := corbel.Decode[string](summary.Outputs.Get("pet"))
	check(err)
	fmt.Print(pet, " ", summary.Changes[corbel.OpCreate] > 0)
}
`

func TestAnotherModuleEmbedsCorbel(t *testing.T) {
	if testing.Short() {
		t.Skip("it links a program")
	}
	t.Parallel()
	u := newUser(t)
	u.write("main.go", embeddingProgram)
	u.requireCheckout(t, "example.com/shop")
	run := func(env []string, program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = u.dir, env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %v: %v\n%s", program, args, err, out)
		}
		return string(out)
	}
	offline, app := append(os.Environ(), "GOPROXY=off", "GOWORK=off"), filepath.Join(t.TempDir(), "app.exe")
	run(offline, "go", "build", "-o", app, ".")

	tag := filepath.Join(u.dir, "tag.txt")
	pet, created, _ := strings.Cut(run([]string{"PATH="}, app, u.home, tag), " ")
	if !strings.HasPrefix(pet, "acme-") || created != "true" || u.read("tag.txt") != pet {
		t.Fatalf("the pet is %q, and the file holds %q", pet, u.read("tag.txt"))
	}
	if again := run([]string{"PATH="}, app, u.home, tag); again != pet+" false" {
		t.Errorf("a second process printed %q", again)
	}
}
