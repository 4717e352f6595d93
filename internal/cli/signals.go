package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
)

const (
	// echoWindow is how soon a signal is the first one again: `timeout` and some CI runners
	// signal both a process and its group.
	echoWindow = 50 * time.Millisecond
	// abortGrace is how long an aborted command has to record its doubts, and closeGrace how
	// long its display then has.
	abortGrace = 900 * time.Millisecond
	closeGrace = 100 * time.Millisecond
)

// superviseSignals runs work. One interrupt cancels its context, and a second abandons it.
func (a *app) superviseSignals(work func(context.Context) int) int {
	// Catching SIGPIPE turns it into a failed write. Ignoring it would too, but children
	// would inherit that.
	pipes, stops := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)
	for _, stop := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(stop) {
			signal.Notify(stops, stop)
		}
	}
	defer signal.Stop(stops)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan int, 1)
	go func() { done <- work(ctx) }()

	var first time.Time
	for {
		select {
		case code := <-done:
			return code
		case received := <-stops:
			switch {
			case first.IsZero():
				first = time.Now()
				if a.running.Load() {
					// The display may be stuck on a full pipe.
					go a.display.report(diag.Warningf(diag.Pos{}, "stopping: running calls will finish and be recorded").
						WithHint("A second Ctrl-C stops at once, and leaves their outcome in doubt."))
				}
				cancel()
			// A terminal that hangs up sends SIGHUP twice, through the shell and the kernel.
			case received == syscall.SIGHUP || time.Since(first) <= echoWindow:
			case a.stopJobs.Load() != nil:
				first = time.Now()
				(*a.stopJobs.Swap(nil))()
			default:
				return a.abandon(done)
			}
		}
	}
}

func (a *app) abandon(done <-chan int) int {
	close(a.abort)
	select {
	case code := <-done:
		return code
	case <-time.After(abortGrace):
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		a.display.report(diag.Errorf(diag.Pos{}, "stopped at once").WithHint("`corbel recover` lists anything that is in doubt."))
		a.display.close()
	}()
	select {
	case <-closed:
	case <-time.After(closeGrace):
	}
	return exitFailed
}
