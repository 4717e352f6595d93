package notices

import (
	"context"
	"sync"
)

// waiters are the requests that wait for a notice. They share one query, which Poll makes.
type waiters struct {
	mu    sync.Mutex
	after map[chan struct{}]int64
}

// Await returns once Poll has seen an ID above after, or ctx has ended.
func (l *Log) Await(ctx context.Context, after int64) {
	w, arrived := &l.waiters, make(chan struct{})
	w.mu.Lock()
	if w.after == nil {
		w.after = map[chan struct{}]int64{}
	}
	w.after[arrived] = after
	w.mu.Unlock()
	select {
	case <-arrived:
	case <-ctx.Done():
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.after, arrived)
	}
}

// Poll ends each Await that any process has appended a notice for. With nobody waiting it costs nothing.
func (l *Log) Poll(ctx context.Context) error {
	w := &l.waiters
	w.mu.Lock()
	idle := len(w.after) == 0
	w.mu.Unlock()
	if idle {
		return nil
	}
	latest, err := l.Latest(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	for arrived, after := range w.after {
		if latest > after {
			close(arrived)
			delete(w.after, arrived)
		}
	}
	return err
}
