package corbel_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

func tenant(ctx *sdk.Context) error {
	password := sdk.New[sdk.Resource](ctx, "random:RandomPassword", "password",
		map[string]any{"length": sdk.Config[int](ctx, "length")}, sdk.Protect(true))
	ctx.Export("password", sdk.OutputOf[string](password, "result"))
	return nil
}

func Example() {
	home, err := os.MkdirTemp("", "corbel-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)

	ctx := context.Background()
	workspace, err := corbel.Open(corbel.Options{Project: &corbel.Project{Name: "tenants"}, Program: tenant, Home: home})
	if err != nil {
		log.Fatal(err)
	}
	defer workspace.Close()
	stack, err := workspace.EnsureStack(ctx, "acme")
	if err != nil {
		log.Fatal(err)
	}
	stack = stack.WithConfig(map[string]any{"length": 24}).WithEvents(func(event corbel.Event) {
		if started, ok := event.(corbel.StepStarted); ok && started.Step.Type == "random:index/randomPassword:RandomPassword" {
			fmt.Println(started.Stack, started.Step.Op, started.Step.URN.Name())
		}
	})
	summary, err := stack.Up(ctx, corbel.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := corbel.Decode[struct{ Password string }](summary.Outputs)
	fmt.Println(len(outputs.Password), err)
	// Output:
	// acme create password
	// 24 <nil>
}

func ExampleSimulate() {
	ctx := context.Background()
	first, err := corbel.Simulate(ctx, tenant, corbel.SimulateOptions{Config: map[string]any{"length": 24}})
	if err != nil {
		log.Fatal(err)
	}
	password := first.Resource("password")
	fmt.Println(password.Inputs.Get("length"), password.Protect, first.Outputs.Get("password"))

	// A longer password would be a new one, which its protection forbids.
	_, err = corbel.Simulate(ctx, tenant, corbel.SimulateOptions{From: first, Config: map[string]any{"length": 32}})
	fmt.Println(err != nil)
	// Output:
	// 24 true "[secret]"
	// true
}
