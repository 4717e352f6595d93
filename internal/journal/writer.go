package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// DefaultTerm is how long a lease lasts unless it is renewed.
const DefaultTerm = 30 * time.Second

// commitTimeout ends the wait for a store that hangs, so that results can go elsewhere.
const commitTimeout = 2 * time.Minute

var errSalvaged = errors.New("the journal is damaged, and takes nothing but a whole new state")

// ErrCancelled is the cause with which a writer stops when someone asks it to.
var ErrCancelled = errors.New("`corbel cancel` asked this run to stop")

// Options say which stack to write, and as whom.
type Options struct {
	Store  store.Store
	Stack  store.Stack
	Cipher value.Cipher
	Holder store.Holder
	// Term is DefaultTerm if zero.
	Term time.Duration
	// Salvage opens a damaged journal as an empty state, for a writer that replaces all of it.
	Salvage bool
	// RescueDirs are tried in turn for results that neither the journal nor the inbox takes.
	RescueDirs []string
	Report     func(diag.Diagnostic)
	// Stop is called when the writer is asked to stop, or can no longer write.
	Stop func(cause error)
}

// Writer holds a stack's lease and appends to its journal.
type Writer struct {
	Options
	lease  store.Lease
	update Update
	hasKey func() error
	// outputsBefore are the stack's outputs at the start of the open update.
	outputsBefore value.Value
	// salvaged says that the state in hand is not the journal's, until an edit replaces it.
	salvaged bool
	// at belongs to the committing goroutine while there is one.
	at position

	mu         sync.Mutex
	idle       sync.Cond
	queue      []*queued
	committing bool
	failure    error
	validUntil time.Time
	// actions holds the open operations, and unsaved the results that could not be journaled.
	actions map[string]state.Action
	unsaved []lateResult

	endRenewal func()
}

type queued struct {
	entry  state.Entry
	encode func() ([]byte, error)
	// err is set before done is closed.
	done chan struct{}
	err  error
}

// Open takes the lease, reads the stack's description and state, and takes in what earlier writers left in the inbox.
func Open(ctx context.Context, options Options) (*Writer, *state.State, error) {
	w := &Writer{Options: options, actions: map[string]state.Action{}}
	w.idle.L, w.Term = &w.mu, cmp.Or(w.Term, DefaultTerm)
	w.hasKey = sync.OnceValue(func() error {
		_, err := w.Cipher.Seal(nil)
		return err
	})
	w.extend(time.Now())
	var err error
	if w.lease, err = w.Store.Acquire(ctx, w.Stack.ID, w.Holder, w.Term); err != nil {
		return nil, nil, err
	}
	w.keepRenewing()
	current, err := w.resume(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, w.Close())
	}
	return w, current, nil
}

func (w *Writer) resume(ctx context.Context) (current *state.State, err error) {
	if err := w.catchUp(ctx); err != nil {
		return nil, err
	}
	if current, w.at, err = load(ctx, w.Store, w.Stack.ID, w.Cipher); w.salvages(err) {
		current, w.salvaged = state.New(), true
		w.at, err = skipToEnd(ctx, w.Store, w.Stack.ID)
	}
	if err == nil {
		err = w.closeAbandoned(ctx, current)
	}
	// Results are reconciled with the real state only, so they wait for the writer after a salvage.
	if err == nil && !w.salvaged {
		err = w.readInbox(ctx, current)
	}
	return current, err
}

// salvages reports whether err is damage that this writer goes past, and warns of it if so.
func (w *Writer) salvages(err error) bool {
	if !w.Salvage || !errors.As(err, new(damage)) || isNewer(err) {
		return false
	}
	w.Report(diag.Warningf(diag.Pos{}, "%v", err))
	return true
}

func (w *Writer) codec() value.Codec { return value.Codec{Cipher: w.Cipher} }

// encode refuses without the key: the records were then read with parts left out, and not
// every such gap would show.
func (w *Writer) encode(entry state.Entry) ([]byte, error) {
	if err := w.hasKey(); err != nil {
		return nil, err
	}
	return entry.Encode(w.codec())
}

// extend notes a term that began no earlier than asked. A third of it is kept as a margin,
// and the wall clock counts because the monotonic one stops while a machine sleeps.
func (w *Writer) extend(asked time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.validUntil = asked.Round(0).Add(w.Term * 2 / 3)
}

func (w *Writer) renew() error {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), w.Term)
	defer cancel()
	stop, err := w.lease.Renew(ctx)
	if errors.Is(err, store.ErrLeaseLost) {
		return w.fail(err)
	} else if err != nil {
		return err
	}
	w.extend(asked)
	if stop {
		w.Stop(ErrCancelled)
	}
	return nil
}

// keepRenewing renews far more often than the term needs, because that is also how a
// request to stop arrives. A store that is slow to answer is asked less often, to leave room for commits.
func (w *Writer) keepRenewing() {
	end, ended := make(chan struct{}), make(chan struct{})
	w.endRenewal = sync.OnceFunc(func() {
		close(end)
		<-ended
	})
	go func() {
		defer close(ended)
		for took := time.Duration(0); ; {
			select {
			case <-end:
				return
			case <-time.After(min(w.Term/6, max(time.Second, 10*took)) - took):
				asked := time.Now()
				_ = w.renew() // Check finds out when failures have gone on for too long
				took = time.Since(asked)
			}
		}
	}()
}

// Check reports whether a changing call may start: the journal works, and the lease holds.
func (w *Writer) Check() error {
	// A renewal proves nothing if its answer took most of the new term to arrive.
	const attempts = 3
	for renewals := 0; ; renewals++ {
		w.mu.Lock()
		failure, valid := w.failure, time.Now().Before(w.validUntil)
		w.mu.Unlock()
		if failure != nil || valid {
			return failure
		}
		if renewals == attempts {
			return w.fail(errors.New("the store answers too slowly to keep the lease"))
		}
		if err := w.renew(); err != nil {
			return w.fail(err)
		}
	}
}

// fail ends writing for good, so that the journal stays a prefix of what was appended.
func (w *Writer) fail(err error) error {
	w.mu.Lock()
	if w.failure == nil {
		w.failure = fmt.Errorf("the state cannot be saved: %w", err)
	}
	failure := w.failure
	w.mu.Unlock()
	w.Stop(failure)
	return failure
}

// Append queues an entry behind those before it, and returns a function that waits until it
// is durable. Entries that queue up during one commit share the next.
func (w *Writer) Append(entry state.Entry) (wait func() error) {
	item := &queued{entry: entry, done: make(chan struct{})}
	item.encode = sync.OnceValues(func() ([]byte, error) { return w.encode(entry) })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, item)
	if !w.committing {
		w.committing = true
		go w.drain()
	}
	return func() error {
		_, _ = item.encode() // spares the committing goroutine, which reports any error
		<-item.done
		return item.err
	}
}

func (w *Writer) drain() {
	for {
		w.mu.Lock()
		items, err := w.queue, w.failure
		if w.queue = nil; len(items) == 0 {
			w.committing = false
			w.idle.Broadcast()
			w.mu.Unlock()
			return
		}
		w.mu.Unlock()
		if err == nil {
			if err = w.commit(items); err != nil {
				err = w.fail(err)
			}
		}
		for _, item := range items {
			w.track(item.entry, err == nil)
			item.err = err
			close(item.done)
		}
	}
}

func (w *Writer) commit(items []*queued) error {
	if w.salvaged {
		return errSalvaged
	}
	batch := store.Batch{After: w.at.seq, Entries: make([][]byte, len(items))}
	for i, item := range items {
		var err error
		if batch.Entries[i], err = item.encode(); err != nil {
			return err
		}
		w.at.add(item.entry, batch.Entries[i])
	}
	// Results must be saved even when the run has been cancelled.
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	return w.lease.Commit(ctx, batch)
}

func (w *Writer) track(entry state.Entry, saved bool) {
	// An entry that ends one intent and begins another has no outcome to tell: the doubt goes on.
	if action, open := w.actions[entry.End]; open && !saved && len(entry.Begin) == 0 {
		w.unsaved = append(w.unsaved, lateResult{action, entry})
	}
	delete(w.actions, entry.End)
	for _, operation := range entry.Begin {
		w.actions[operation.ID] = operation.Action
	}
}

// Flush waits for every entry so far.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.committing {
		w.idle.Wait()
	}
	return w.failure
}

// Describe replaces the stack's description.
func (w *Writer) Describe(ctx context.Context, stack store.Stack) error {
	return w.lease.Commit(ctx, store.Batch{Stack: &stack})
}

// RemoveStack deletes the stack with its history.
func (w *Writer) RemoveStack(ctx context.Context) error {
	w.endRenewal()
	return w.lease.Remove(ctx)
}

// Close hands over any results that the journal did not take, and releases the lease.
func (w *Writer) Close() error {
	failure := w.Flush()
	w.endRenewal()
	ctx, cancel := context.WithTimeout(context.Background(), w.Term)
	defer cancel()
	handedOver, released := w.handOver(ctx), w.lease.Release(ctx)
	if failure != nil {
		released = nil // the same fault, which has been reported
	}
	return errors.Join(handedOver, released)
}
