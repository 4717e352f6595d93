package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
)

const (
	// ChildCommand is the hidden command, below `worker`, that calls Child.
	ChildCommand = "run-job"
	// Protocol is that command's argument, and the version of what it reads and writes.
	Protocol = "1"
	// abortGrace is how long a child that abandons its calls has to give its result.
	abortGrace = 10 * time.Second
)

// A worker and its child exchange lines of JSON over the child's standard input and output, which
// no process that Corbel starts inherits. An order comes first, then signals; reports go back.
type (
	order struct {
		Job  api.Job
		Plan []byte
	}
	signal struct {
		Stop, Abort bool
		// Kept answers a report's Planned.
		Kept bool
	}
	report struct {
		Planned []byte
		Result  *assignment.Result
	}
)

// child is the worker's side of the process that runs a job.
type child struct {
	dir     string
	env     []string
	account *account
	planned func(context.Context, []byte) error
	// abandon, if set, ends the wait for running calls.
	abandon <-chan time.Time
}

// executable is this very binary: on Linux even after an upgrade has replaced its file.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func (c child) run(ctx context.Context, given order) (none assignment.Result, err error) {
	path, err := executable()
	if err != nil {
		return none, err
	}
	input, toChild, err := os.Pipe()
	if err != nil {
		return none, err
	}
	defer toChild.Close()
	fromChild, output, err := os.Pipe()
	if err != nil {
		return none, errors.Join(err, input.Close())
	}
	defer fromChild.Close()
	var stderr opening
	cmd := &exec.Cmd{Path: path, Args: []string{"corbel", "worker", ChildCommand, Protocol}, Dir: c.dir, Env: c.env, Stdin: input, Stdout: output, Stderr: &stderr}
	c.account.runs(cmd)
	process, err := proc.Start(cmd)
	_, _ = input.Close(), output.Close()
	if err != nil && c.account != nil {
		return none, fmt.Errorf("starting the job as %s, who must be able to run corbel and to pass through the folders above workDir: %w", c.account.name, err)
	} else if err != nil {
		return none, fmt.Errorf("starting the job: %w", err)
	}

	kept := make(chan struct{}, 1)
	go c.steer(ctx, process, json.NewEncoder(toChild), given, kept)
	result, err := c.listen(ctx, fromChild, kept)
	if result == nil {
		process.Kill()
	}
	select {
	case <-process.Done():
	case <-time.After(abortGrace):
		process.Kill()
	}
	if ended := process.Wait(); result == nil && err == nil {
		// What follows a crash's first line is of no use to those who read a job's problem.
		reason, _, _ := strings.Cut(stderr.String(), "\n")
		return assignment.Result{Status: api.JobErrored, Died: true, Problem: "the job's process ended with no result: " + cmp.Or(reason, fmt.Sprint(ended))}, nil
	} else if err != nil {
		return none, err
	}
	return *result, nil
}

// steer writes to the child until that ends, which is also all that a failed write can mean.
func (c child) steer(ctx context.Context, process *proc.Process, to *json.Encoder, given order, kept <-chan struct{}) {
	_ = to.Encode(given)
	for stop := ctx.Done(); ; {
		select {
		case <-process.Done():
			return
		case <-kept:
			_ = to.Encode(signal{Kept: true})
		case <-stop:
			stop = nil
			_ = to.Encode(signal{Stop: true})
		case <-c.abandon:
			time.AfterFunc(abortGrace, process.Kill)
			_ = to.Encode(signal{Stop: true, Abort: true})
		}
	}
}

// listen returns neither a result nor an error if the child just ends.
func (c child) listen(ctx context.Context, from io.Reader, kept chan<- struct{}) (*assignment.Result, error) {
	reports := json.NewDecoder(io.LimitReader(from, 2*api.MaxPlan))
	for planned := false; ; planned = true {
		var said report
		err := reports.Decode(&said)
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return nil, nil
		case err == nil && said.Result != nil:
			return said.Result, nil
		case err != nil || said.Planned == nil || planned:
			return nil, errors.New("the job's process said something that the worker does not understand")
		}
		if err := c.planned(ctx, said.Planned); err != nil {
			return nil, fmt.Errorf("the plan could not be kept, so nothing was changed: %w", err)
		}
		kept <- struct{}{}
	}
}

// Child runs, in dir and with env, the job that a worker sends it.
func Child(ctx context.Context, dir string, env []string, from io.Reader, to io.Writer) error {
	signals, reports := json.NewDecoder(from), json.NewEncoder(to)
	var given order
	if err := signals.Decode(&given); err != nil {
		return errors.New("no worker has sent a job")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	abort, kept := make(chan struct{}), make(chan struct{}, 1)
	go func() {
		defer close(abort)
		defer stop()
		for {
			var said signal
			switch err := signals.Decode(&said); {
			case err != nil || said.Abort:
				return
			case said.Stop:
				stop()
			case said.Kept:
				kept <- struct{}{}
			}
		}
	}()
	running := job{Job: given.Job, plan: given.Plan, abort: abort, keep: func(plan []byte) error {
		if err := reports.Encode(report{Planned: plan}); err != nil {
			return err
		}
		select {
		case <-kept:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}}
	result := running.run(ctx, dir, env)
	return reports.Encode(report{Result: &result})
}
