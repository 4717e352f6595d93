// Tenants is the benchmark's embedding application. It creates and deploys many small stacks in
// this one process, and prints what was left running, as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

const resources = 5

func main() {
	stacks := flag.Int("stacks", 1000, "how many stacks to deploy")
	atOnce := flag.Int("at-once", 1, "how many to deploy at a time")
	profile := flag.String("cpuprofile", "", "write a processor profile to this file")
	flag.Parse()
	if *profile != "" {
		file, err := os.Create(*profile)
		if err = errors.Join(err, pprof.StartCPUProfile(file)); err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}
	before := runtime.NumGoroutine()
	if err := deploy(*stacks, *atOnce); err != nil {
		log.Fatal(err)
	}
	// A goroutine that has been told to end may not have been scheduled yet.
	for deadline := time.Now().Add(time.Second); runtime.NumGoroutine() > before && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	left := map[string]int{"goroutines": max(0, runtime.NumGoroutine()-before)}
	lists, _ := filepath.Glob("/proc/self/task/*/children") // without any, the count is left out
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		left["processes"] += len(strings.Fields(string(children)))
	}
	if err := json.NewEncoder(os.Stdout).Encode(left); err != nil {
		log.Fatal(err)
	}
}

func deploy(stacks, atOnce int) error {
	workspace, err := corbel.Open(corbel.Options{Project: &corbel.Project{Name: "bench"}, Program: program, Env: os.Environ()})
	if err != nil {
		return err
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	failures := make([]error, atOnce)
	for i := range failures {
		workers.Go(func() {
			for n := next.Add(1); n <= int64(stacks) && failures[i] == nil; n = next.Add(1) {
				failures[i] = deployOne(workspace, fmt.Sprint("tenant", n))
			}
		})
	}
	workers.Wait()
	return errors.Join(append(failures, workspace.Close())...)
}

func deployOne(workspace *corbel.Workspace, name string) error {
	stack, err := workspace.EnsureStack(context.Background(), name)
	if err != nil {
		return err
	}
	summary, err := stack.Up(context.Background(), corbel.RunOptions{SkipPreview: true})
	if err == nil && summary.Changes[corbel.OpCreate] != resources+1 { // the stack is a resource too
		err = fmt.Errorf("%s counted %v", name, summary.Changes)
	}
	return err
}

// program declares what tenantYAML does for Pulumi.
func program(ctx *sdk.Context) error {
	for i := range resources {
		made := sdk.New[sdk.Resource](ctx, "random:RandomString", fmt.Sprint("r", i), map[string]any{"length": 16})
		ctx.Export(fmt.Sprint("r", i), sdk.OutputOf[string](made, "result"))
	}
	return nil
}
