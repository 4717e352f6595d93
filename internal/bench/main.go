// Bench times Corbel beside OpenTofu, Pulumi and the floor: the same provider calls, made with no
// engine. docs/performance.md has the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

type options struct {
	corbel, keep       string
	cases, ops, with   []string
	sizes              []int
	rounds, updates    int
	peerMaxSize        int
	patience, callTime time.Duration
	json               bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string) (o options, err error) {
	var cases []string
	for _, c := range allCases() {
		cases = append(cases, c.name)
	}
	ops, rivals := append(lifecycle(), opEdited, opCold, opInTurn, opAtOnce), []string{floorName, tofuName, tunedName, pulumiName, nodeName}
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.StringVar(&o.corbel, "corbel", "bin/corbel", "the binary to time")
	flags.StringSliceVar(&o.cases, "cases", cases, "the cases to run")
	flags.IntSliceVar(&o.sizes, "sizes", nil, "numbers of resources, in place of each case's own")
	flags.StringSliceVar(&o.ops, "ops", nil, "time only these of a case's operations: "+strings.Join(ops, ", "))
	flags.StringSliceVar(&o.with, "with", rivals, "what runs beside Corbel; empty for nothing")
	flags.IntVar(&o.rounds, "rounds", 5, "runs of each operation")
	flags.DurationVar(&o.patience, "patience", 2*time.Minute, "a peer, or Corbel in the builtin case, starts no new round of a case and size that it has spent this long on")
	flags.IntVar(&o.peerMaxSize, "peer-max-size", 1000, "the peers sit out larger sizes")
	flags.IntVar(&o.updates, "updates", 1000, "the late update that the history case compares with the 2nd")
	flags.DurationVar(&o.callTime, "call-time", 100*time.Millisecond, "how long the slow provider takes for a call")
	flags.StringVar(&o.keep, "keep", "", "work in this folder and leave the projects there, each with an env.sh")
	flags.BoolVar(&o.json, "json", false, "print JSON")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	problems := []error{among("cases", o.cases, cases), among("ops", o.ops, ops), among("with", o.with, rivals)}
	if flags.NArg() > 0 {
		problems = append(problems, fmt.Errorf("%q is no flag; see --help", flags.Arg(0)))
	}
	if slices.Min(append([]int{o.rounds, o.updates}, o.sizes...)) < 1 || min(o.callTime, o.patience) <= 0 {
		problems = append(problems, errors.New("--rounds, --updates, --sizes, --patience and --call-time must be positive"))
	}
	if o.corbel, err = filepath.Abs(o.corbel); err == nil && o.keep != "" {
		o.keep, err = filepath.Abs(o.keep)
	}
	return o, errors.Join(append(problems, err)...)
}

func among(flag string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--%s takes %s, and not %q", flag, strings.Join(known, ", "), name)
		}
	}
	return nil
}

// run fails if a case does, or if none measures anything. A missed target is only reported.
func run(ctx context.Context, args []string, stdout, progress io.Writer) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "corbel-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s := &session{options: o, ctx: ctx, scratch: scratch, progress: progress, built: map[string]string{}, report: &report{Machine: machine()}}
	for _, c := range allCases() {
		if !slices.Contains(o.cases, c.name) {
			continue
		}
		if c.sizes != nil && o.sizes != nil {
			c.sizes = o.sizes
		} else if c.sizes == nil {
			c.sizes = []int{0}
		}
		for _, size := range c.sizes {
			if ctx.Err() == nil {
				s.try(c, size)
			}
		}
	}
	s.report.conclude(o.updates)
	if o.json {
		encoder := json.NewEncoder(stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(s.report)
	} else {
		s.report.markdown(stdout)
	}
	if len(s.report.Failures) > 0 {
		return errors.New("a case failed")
	} else if len(s.report.Rows) == 0 && ctx.Err() == nil {
		return errors.New("nothing was measured: no case of --cases could run an operation of --ops")
	}
	return errors.Join(err, ctx.Err())
}
