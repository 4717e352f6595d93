package journal

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/sqlite"
	"github.com/corbel-iac/corbel/internal/value"
)

type (
	record  = state.Record
	entries = []state.Entry
)

var errStore = errors.New("the store is down")

// hooked passes every call of a real store through around.
type hooked struct {
	store.Store
	around func(call string, do func() error) error
}

func through[T any](h *hooked, call string, do func() (T, error)) (result T, err error) {
	err = h.around(call, func() (err error) {
		result, err = do()
		return err
	})
	return result, err
}

func (h *hooked) Read(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return h.around("Read", func() error { return h.Store.Read(ctx, id, visit) })
}

func (h *hooked) Updates(ctx context.Context, id string, limit int) ([][]byte, error) {
	return through(h, "Updates", func() ([][]byte, error) { return h.Store.Updates(ctx, id, limit) })
}

func (h *hooked) Post(ctx context.Context, id string, data []byte) error {
	return h.around("Post", func() error { return h.Store.Post(ctx, id, data) })
}

func (h *hooked) Inbox(ctx context.Context, id string) ([]store.Letter, error) {
	return through(h, "Inbox", func() ([]store.Letter, error) { return h.Store.Inbox(ctx, id) })
}

func (h *hooked) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	lease, err := through(h, "Acquire", func() (store.Lease, error) { return h.Store.Acquire(ctx, id, holder, term) })
	return hookedLease{lease, h}, err
}

type hookedLease struct {
	store.Lease
	h *hooked
}

func (l hookedLease) Commit(ctx context.Context, batch store.Batch) error {
	return l.h.around("Commit", func() error { return l.Lease.Commit(ctx, batch) })
}

func (l hookedLease) Renew(ctx context.Context) (bool, error) {
	return through(l.h, "Renew", func() (bool, error) { return l.Lease.Renew(ctx) })
}

func (l hookedLease) Release(ctx context.Context) error {
	return l.h.around("Release", func() error { return l.Lease.Release(ctx) })
}

// bench is one stack in a real store, and what its writers have said.
type bench struct {
	*testing.T
	store  store.Store
	stack  store.Stack
	key    *secret.Key
	rescue string

	mu      sync.Mutex
	reports []string
	stops   []error
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, stack: store.Stack{ID: "id", Project: "shop", Name: "dev"}, key: secret.NewKey(), rescue: t.TempDir()}
	opened, err := sqlite.Open(t.Context(), t.TempDir())
	b.must(err)
	t.Cleanup(func() { b.must(opened.Close()) })
	b.store = opened
	b.must(opened.Create(t.Context(), b.stack))
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) fails(err error, want string) {
	b.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		b.Fatalf("got the error %v, want %q", err, want)
	}
}

type option = func(*Options)

func around(hook func(call string, do func() error) error) option {
	return func(o *Options) { o.Store = &hooked{o.Store, hook} }
}

func salvage(o *Options) { o.Salvage = true }

func locked(o *Options) { o.Cipher = secret.Locked }

func (b *bench) tryOpen(options ...option) (*Writer, *state.State, error) {
	o := Options{
		Store: b.store, Stack: b.stack, Cipher: b.key, RescueDirs: []string{b.rescue},
		Report: func(d diag.Diagnostic) { b.reports = append(b.reports, d.Message) },
		Stop: func(cause error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.stops = append(b.stops, cause)
		},
	}
	for _, change := range options {
		change(&o)
	}
	return Open(b.Context(), o)
}

func (b *bench) open(options ...option) (*Writer, *state.State) {
	b.Helper()
	w, current, err := b.tryOpen(options...)
	b.must(err)
	b.Cleanup(func() { _ = w.Close() }) // most tests have closed it, and checked that
	return w, current
}

func (b *bench) reported(want string) bool {
	return slices.ContainsFunc(b.reports, func(message string) bool { return strings.Contains(message, want) })
}

func (b *bench) stoppedBy(cause error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.stops, func(err error) bool { return errors.Is(err, cause) })
}

// update journals entries as a run does.
func (b *bench) update(w *Writer, current *state.State, all ...state.Entry) {
	b.Helper()
	b.must(w.Start(b.Context(), Update{Kind: "update"}, value.Null(), current))
	for _, entry := range all {
		b.must(current.Apply(entry))
		w.Append(entry)
	}
	b.must(w.Finish(b.Context(), true, nil, current))
}

// run is one update by a writer of its own.
func (b *bench) run(all ...state.Entry) {
	b.Helper()
	w, current := b.open()
	b.update(w, current, all...)
	b.must(w.Close())
}

// plant commits a batch behind the journal's back.
func (b *bench) plant(batch store.Batch) {
	b.Helper()
	lease, err := b.store.Acquire(b.Context(), b.stack.ID, store.Holder{}, time.Hour)
	b.must(err)
	b.must(errors.Join(lease.Commit(b.Context(), batch), lease.Release(b.Context())))
}

func (b *bench) load() *state.State {
	b.Helper()
	current, err := Load(b.Context(), b.store, b.stack.ID, b.key)
	b.must(err)
	return current
}

// stored is all that a reader has to fold.
func (b *bench) stored() (all string) {
	b.Helper()
	b.must(b.store.Read(b.Context(), b.stack.ID, func(_ store.Seq, data []byte, _ bool) error {
		all += string(data)
		return nil
	}))
	return all
}

func (b *bench) letters(want int) []store.Letter {
	b.Helper()
	letters, err := b.store.Inbox(b.Context(), b.stack.ID)
	if b.must(err); len(letters) != want {
		b.Fatalf("the inbox has %d letters, want %d", len(letters), want)
	}
	return letters
}

func (b *bench) history() []Update {
	b.Helper()
	updates, err := History(b.Context(), b.store, b.stack.ID, 0)
	b.must(err)
	return updates
}

func (b *bench) cancel(force bool) {
	b.Helper()
	_, err := b.store.Cancel(b.Context(), b.stack.ID, force)
	b.must(err)
}

// fenced returns a writer that journaled entries and then lost its lease.
func (b *bench) fenced(all entries, options ...option) *Writer {
	b.Helper()
	w, current := b.open(options...)
	b.must(w.Start(b.Context(), Update{Kind: "update"}, value.Null(), current))
	for _, entry := range all {
		b.must(w.Append(entry)())
	}
	b.cancel(true)
	return w
}

// finishLate has a fenced writer learn its results and close.
func (b *bench) finishLate(w *Writer, results ...state.Entry) error {
	b.Helper()
	for _, result := range results {
		if w.Append(result)() == nil {
			b.Fatal("a fenced writer appended")
		}
	}
	return w.Close()
}
