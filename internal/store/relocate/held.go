package relocate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
)

var errCancelled = errors.New("`corbel cancel` asked this move to stop")

// held is a lease that renews itself. A move calls no provider, so fencing alone keeps it safe.
type held struct {
	store.Lease
	term       time.Duration
	endRenewal func()
}

func hold(ctx context.Context, in store.Store, m Move, stop func(error)) (*held, error) {
	lease, err := in.Acquire(ctx, m.ID, m.Holder, m.Term)
	if err != nil {
		return nil, err
	}
	end := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-end:
				return
			case <-time.After(min(m.Term/6, time.Second)):
			}
			ctx, cancel := context.WithTimeout(context.Background(), m.Term)
			if asked, _ := lease.Renew(ctx); asked { // a lost lease shows at the next commit
				stop(errCancelled)
			}
			cancel()
		}
	})
	return &held{lease, m.Term, sync.OnceFunc(func() {
		close(end)
		renewing.Wait()
	})}, nil
}

func (h *held) remove(ctx context.Context) error {
	h.endRenewal()
	return h.Remove(ctx)
}

func (h *held) release() error {
	h.endRenewal()
	ctx, cancel := context.WithTimeout(context.Background(), h.term)
	defer cancel()
	return h.Release(ctx)
}
