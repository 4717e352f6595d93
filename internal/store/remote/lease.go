package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/store"
)

// silence is how long a small call may go unanswered before it is sent again, perhaps to another replica.
const silence = 10 * time.Second

// lease is a store.Loan. Each of its calls can be sent twice.
type lease struct {
	store *Store
	id    string
	path  string
	term  time.Duration
	// renewed is when the present term was asked for.
	renewed atomic.Pointer[time.Time]
	// committing makes batches reach the service in the order of their numbers.
	committing sync.Mutex
	commits    int64
}

// Acquire implements store.Store.
func (s *Store) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	l := &lease{store: s, id: id, path: fmt.Sprintf("%s/leases/%d", stackPath(id), 1+rand.Int64N(math.MaxInt64)), term: term}
	l.renewed.Store(new(time.Now()))
	err := s.call(ctx, client.Request{Method: http.MethodPut, Path: l.path, Body: api.NewLease{Holder: holder, TermMicros: term.Microseconds()}}, nil)
	if err != nil && ctx.Err() != nil { // a grant that is given up halfway would keep the stack locked for a term
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = l.Release(briefly)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// call keeps trying to the end of the term: until then, nobody else can have the stack.
func (l *lease) call(ctx context.Context, request client.Request, answer any) error {
	request.Until, request.Repeatable = l.renewed.Load().Add(l.term), true
	if request.Silence == 0 {
		request.Silence = silence
	}
	err := l.store.call(ctx, request, answer)
	if errors.Is(err, store.ErrNotFound) {
		return store.ErrLeaseLost
	}
	return err
}

func (l *lease) Commit(ctx context.Context, batch store.Batch) error {
	var body bytes.Buffer
	if err := api.WriteBatch(&body, batch); err != nil {
		return err
	}
	if body.Len() > api.MaxCommit {
		return fmt.Errorf("the service takes %d MiB in one commit, and this one has %d MiB: split the stack with `corbel state move`", api.MaxCommit>>20, body.Len()>>20)
	}
	l.committing.Lock()
	defer l.committing.Unlock()
	l.commits++
	request := client.Request{Method: http.MethodPut, Path: fmt.Sprintf("%s/commits/%d", l.path, l.commits), Body: client.Frames(body.Bytes())}
	if batch.Prune != nil {
		request.Silence = longWork
	}
	return l.call(ctx, request, nil)
}

func (l *lease) Renew(ctx context.Context) (stop bool, err error) {
	asked := time.Now()
	var renewed api.Renewed
	if err = l.call(ctx, client.Request{Method: http.MethodPost, Path: l.path + "/renewal", Body: api.Renewal{TermMicros: l.term.Microseconds()}}, &renewed); err == nil {
		l.renewed.Store(&asked)
	}
	return renewed.Stop, err
}

func (l *lease) Remove(ctx context.Context) error {
	var repeated bool
	err := l.call(ctx, client.Request{Method: http.MethodPost, Path: l.path + "/removal", Silence: longWork, Repeated: &repeated}, nil)
	if repeated && errors.Is(err, store.ErrLeaseLost) {
		if _, err := l.store.Holder(ctx, l.id); errors.Is(err, store.ErrNotFound) {
			return nil
		}
	}
	return err
}

func (l *lease) Release(ctx context.Context) error {
	if err := l.call(ctx, client.Request{Method: http.MethodDelete, Path: l.path}, nil); !errors.Is(err, store.ErrLeaseLost) {
		return err
	}
	return nil
}
