package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
)

// DefaultTerm is how long a silent worker keeps a job.
const DefaultTerm = 30 * time.Second

// resultPatience is how long a worker tries to record a result. After that the job is reaped.
const resultPatience = 10 * time.Minute

var errCutOff = errors.New("the worker has not reached the database for a term")

// WorkOptions describe a worker.
type WorkOptions struct {
	// Name is for people. Pool is "default" if empty.
	Name, Pool string
	// Slots is how many jobs it runs at once, and 1 if 0.
	Slots int
	Run   assignment.Runner
	// Interrupt, once closed, ends the jobs' contexts. A job that stops for that is queued again.
	Interrupt <-chan struct{}
	// Log may be nil.
	Log *slog.Logger
	// Term is DefaultTerm if 0.
	Term time.Duration
}

type worker struct {
	WorkOptions
	queue *Queue
	id    string
	// taking ends when the worker takes no more jobs, and running when it interrupts those that it has.
	taking, running context.Context
}

// Work runs jobs until ctx ends or Interrupt is closed, and then waits for those that it has begun.
// It interrupts them itself, and fails, once the queue has a newer format.
func (q *Queue) Work(ctx context.Context, options WorkOptions) error {
	if err := cmp.Or(CheckPool(options.Pool), api.CheckText("a worker's name", options.Name, maxText)); err != nil {
		return err
	}
	options.Pool, options.Slots, options.Term, options.Log = poolOf(options.Pool), cmp.Or(options.Slots, 1), cmp.Or(options.Term, DefaultTerm), cmp.Or(options.Log, silent)
	lasting := context.WithoutCancel(ctx)
	taking, stopTaking := context.WithCancel(ctx)
	defer stopTaking()
	running, stopRunning := context.WithCancel(lasting)
	defer stopRunning()
	interrupt := func() {
		stopTaking()
		stopRunning()
	}
	w := &worker{WorkOptions: options, queue: q, id: access.NewID(), taking: taking, running: running}
	go func() {
		select {
		case <-options.Interrupt:
			interrupt()
		case <-running.Done():
		}
	}()
	receiver, err := q.carrier.receiver(w.Pool, w.Slots, w.Log, w.take)
	if err == nil {
		err = receiver.Start(lasting)
	}
	if err != nil {
		return fmt.Errorf("joining the queue: %w", err)
	}
	var chores sync.WaitGroup
	var outdated error
	chores.Go(func() {
		w.repeat(taking, w.Term/4, "telling the service of this worker", func(ctx context.Context) error {
			if err := checkFormat(ctx, q.db); errors.As(err, new(diag.NewerFormat)) {
				outdated = err
				interrupt()
			}
			return w.announce(ctx)
		})
	})
	chores.Go(func() { w.repeat(taking, w.pulse(), "looking after the queue", q.Maintain) })
	chores.Go(func() {
		<-taking.Done()
		err = receiver.Stop(lasting)
	})
	<-taking.Done()
	leaving, cancel := context.WithTimeout(lasting, time.Second)
	defer cancel()
	_, _ = q.db.Exec(leaving, "DELETE FROM service.workers WHERE id = $1 OR deadline < {now}", w.id) // else the row expires
	chores.Wait()
	return errors.Join(outdated, err)
}

// pulse is also how long a cancellation may take to arrive.
func (w *worker) pulse() time.Duration { return min(w.Term/4, time.Second) }

// repeat logs a failure once, until it changes.
func (w *worker) repeat(ctx context.Context, interval time.Duration, what string, work func(context.Context) error) {
	ticker, logged := time.NewTicker(interval), ""
	defer ticker.Stop()
	for {
		// A call on a connection that has died must not use up the term.
		try, cancel := context.WithTimeout(ctx, max(w.Term/3, time.Second))
		if err := work(try); err == nil {
			logged = ""
		} else if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			w.Log.Error(what, "error", err)
		}
		cancel()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker) announce(ctx context.Context) error {
	_, err := w.queue.db.Exec(ctx, "INSERT INTO service.workers VALUES ($1, $2, {now} + $3) ON CONFLICT (id) DO UPDATE SET deadline = excluded.deadline",
		w.id, w.Pool, w.Term.Microseconds())
	return err
}

// take answers an offer. One that comes to nothing is made again by Maintain.
func (w *worker) take(jobID string) {
	if w.taking.Err() != nil {
		return
	}
	lasting := context.WithoutCancel(w.running)
	claiming, cancel := context.WithTimeout(lasting, max(w.Term, DefaultTerm))
	defer cancel()
	a, err := w.queue.claim(claiming, jobID, w.Name, w.Term)
	if err != nil {
		w.Log.Error("taking a job", "job", jobID, "error", err)
	}
	if a == nil {
		return
	}
	ctx, stop := context.WithCancelCause(w.running)
	defer stop(nil)
	// By then the job may be another worker's, or cancelled, and no word of that could arrive.
	silence := time.AfterFunc(w.Term, func() { stop(errCutOff) })
	defer silence.Stop()
	beating, stopBeating := context.WithCancel(lasting)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer stopBeating()
	heart.Go(func() {
		w.repeat(beating, w.pulse(), "keeping the job "+jobID, func(ctx context.Context) error {
			shouldStop, err := a.beat(ctx)
			if shouldStop {
				stop(nil)
			} else if err == nil {
				silence.Reset(w.Term)
			}
			return err
		})
	})
	result := sound(w.run(ctx, a))
	w.record(lasting, a, result, w.running.Err() != nil || errors.Is(context.Cause(ctx), errCutOff))
}

func (w *worker) run(ctx context.Context, a *attempt) (result assignment.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			w.Log.Error("a job panicked", "job", a.Job.ID, "cause", cause, "stack", string(debug.Stack()))
			result = assignment.Result{Status: api.JobErrored, Problem: "the worker has met a bug, which its log describes"}
		}
	}()
	return w.Run(ctx, a.Assignment)
}

func (w *worker) record(ctx context.Context, a *attempt, result assignment.Result, interrupted bool) {
	ctx, cancel := context.WithTimeout(ctx, resultPatience)
	defer cancel()
	// A worker that has been told to stop at once waits for its database no longer than a term.
	defer context.AfterFunc(w.running, func() { time.AfterFunc(w.Term, cancel) })()
	err := persist(ctx, func(ctx context.Context) error { return a.finish(ctx, result, interrupted) })
	if errors.Is(err, errLost) {
		w.Log.Warn("the job is no longer this worker's, so its result is dropped", "job", a.Job.ID, "status", result.Status)
	} else if err != nil {
		w.Log.Error("recording a job's result", "job", a.Job.ID, "status", result.Status, "error", err)
	}
}
