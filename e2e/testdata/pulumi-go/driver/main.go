// This program drives a stack through Pulumi's Automation API for Go, and fails at the first
// answer that is wrong. Without an argument, it is the local program itself.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

const (
	name = "organization/site/dev"
	// quoted is a message as this library passes it.
	quoted = `"first"`
)

// during, if set, is called while the inline program runs.
var during func()

type pet struct{ pulumi.CustomResourceState }

func program(ctx *pulumi.Context) error {
	if during != nil {
		during()
	}
	settings := config.New(ctx, "")
	if settings.GetBool("broken") {
		return errors.New("broken on purpose")
	}
	ctx.Export("greeting", pulumi.String(settings.Require("greeting")))
	ctx.Export("token", settings.RequireSecret("token"))
	return ctx.RegisterResource("random:index/randomPet:RandomPet", "pet", pulumi.Map{}, &pet{})
}

func must[T any](result T, err error) T {
	check(err)
	return result
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func equal(got, want any) {
	if !reflect.DeepEqual(got, want) {
		log.Panicf("got %#v, want %#v", got, want)
	}
}

func is(kind func(error) bool, err error) {
	if !kind(err) {
		log.Panicf("an error of the wrong kind: %v", err)
	}
}

func main() {
	if len(os.Args) == 1 {
		pulumi.Run(program)
		return
	}
	ctx, inline := context.Background(), os.Args[1] == "inline"
	workspace := func() auto.Workspace { return must(auto.NewLocalWorkspace(ctx, auto.WorkDir("."))) }
	upsert := func() (auto.Stack, error) { return auto.UpsertStack(ctx, name, workspace()) }
	if inline {
		upsert = func() (auto.Stack, error) { return auto.UpsertStackInlineSource(ctx, name, "site", program) }
	}
	stack := must(upsert())
	_, err := auto.SelectStack(ctx, "absent", stack.Workspace())
	is(auto.IsSelectStack404Error, err)
	_, err = auto.NewStack(ctx, name, stack.Workspace())
	is(auto.IsCreateStack409Error, err)

	settings := auto.ConfigMap{"site:greeting": {Value: "hello"}, "site:token": {Value: "hush-hush", Secret: true}}
	check(stack.SetAllConfig(ctx, settings))
	equal(must(stack.GetConfig(ctx, "token")), settings["site:token"])
	equal(must(stack.Preview(ctx)).ChangeSummary[apitype.OpCreate], 2)

	stream, counted := make(chan events.EngineEvent), make(chan [2]int)
	go func() {
		var summaries, pets int
		for e := range stream {
			check(e.Error)
			if e.SummaryEvent != nil {
				summaries++
			}
			if e.ResOutputsEvent != nil && e.ResOutputsEvent.Metadata.Type == "random:index/randomPet:RandomPet" {
				pets++
			}
		}
		counted <- [2]int{summaries, pets}
	}()
	up := must(stack.Up(ctx, optup.EventStreams(stream), optup.Message("first"), optup.UserAgent("test")))
	equal(<-counted, [2]int{1, 1})
	equal(up.Outputs, auto.OutputMap{"greeting": {Value: "hello"}, "token": {Value: "hush-hush", Secret: true}})
	equal([]string{up.Summary.Result, up.Summary.Message, up.Summary.Environment["exec.kind"], up.Summary.Environment["exec.agent"]},
		[]string{"succeeded", quoted, "auto." + os.Args[1], "test"})

	if inline {
		// A new temporary folder finds the same stack.
		stack = must(upsert())
		equal(must(stack.RefreshConfig(ctx))["site:token"], settings["site:token"])
		other := must(upsert())
		during = func() {
			// The library refuses a run from the program's own goroutine.
			refused := make(chan error)
			go func() {
				_, err := other.Destroy(ctx)
				refused <- err
			}()
			is(auto.IsConcurrentUpdateError, <-refused)
		}
		equal(*must(stack.Up(ctx)).Summary.ResourceChanges, map[string]int{"same": 2})
		during = nil
	}
	check(stack.SetConfig(ctx, "broken", auto.ConfigValue{Value: "true"}))
	_, err = stack.Up(ctx)
	is(auto.IsRuntimeError, err)
	check(stack.RemoveConfig(ctx, "broken"))

	equal(must(stack.PreviewRefresh(ctx)).ChangeSummary[apitype.OpSame], 1)
	equal(must(stack.Refresh(ctx)).Summary.Kind, "refresh")
	history := must(stack.History(ctx, 0, 0))
	equal(must(stack.History(ctx, 1, len(history)))[0].Message, quoted)
	check(stack.Import(ctx, must(stack.Export(ctx))))
	equal(must(stack.Outputs(ctx)), up.Outputs)
	equal(must(stack.Workspace().WhoAmI(ctx)), "ada")
	equal(must(stack.Workspace().Stack(ctx)).Name, "dev")
	equal(must(stack.PreviewDestroy(ctx)).ChangeSummary[apitype.OpDelete], 2)
	equal((*must(stack.Destroy(ctx)).Summary.ResourceChanges)["delete"], 2)
	check(stack.Workspace().RemoveStack(ctx, name))
	equal(len(must(stack.Workspace().ListStacks(ctx))), 0)
	fmt.Println("done")
}
