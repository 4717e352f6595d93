package s3

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/store"
)

// Since giving up ends its run, a writer waits for a server that fails: for a term, within these bounds.
const minPatience, maxPatience = 3 * time.Second, time.Minute

// The content of a request to stop.
const stopPolitely, stopByForce = "stop", "force"

func stopName(fence int64) string { return fmt.Sprintf("stop/%d", fence) }

type lease struct {
	bucket
	// folder and fence never change, unlike the head.
	folder string
	fence  int64
	// committing is held for the whole of a commit, and guards deleted: letters whose objects are gone.
	committing turn
	deleted    []int64
	// writing guards the rest, so that renewals and commits do not refute each other's ETags.
	writing turn
	known   head
	// doubted says that a write failed, so known may be out of date.
	doubted bool
	archiver
}

// turn is a mutex that a context can give up on.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) end() { <-t }

func (s *s3Store) Holder(ctx context.Context, id string) (*store.Holder, error) {
	h, err := s.headOf(ctx, id)
	return h.holder(), err
}

func (s *s3Store) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	if err := s.Probe(ctx); err != nil {
		return nil, err
	}
	h, err := s.headOf(ctx, id)
	if err != nil {
		return nil, err
	}
	token := newToken()
	if err := s.change(ctx, &h, func(h *head) error {
		switch current := h.holder(); {
		case h.Removed:
			return store.ErrNotFound
		case h.Lease != nil && h.Lease.Token == token:
			return errDone
		case current != nil:
			return &store.LockedError{Holder: *current}
		}
		h.Fence, h.Lease = h.Fence+1, &grant{Token: token, Holder: holder, Term: term, Renewed: time.Now()}
		return nil
	}); err != nil {
		return nil, err
	}
	patience := min(max(term, minPatience), maxPatience)
	l := &lease{bucket: bucket{s.Patient(patience), s.cataloguing}, folder: h.folder, fence: h.Fence, committing: make(turn, 1), writing: make(turn, 1), known: h}
	if err := s.refuseOldHead(ctx, h); err != nil {
		return nil, errors.Join(err, l.Release(ctx))
	}
	return l, nil
}

// refuseOldHead catches a head that was put back from an earlier version. Its journal would fork,
// and readers would mix the two branches.
func (b bucket) refuseOldHead(ctx context.Context, h head) error {
	ahead, err := b.segments(ctx, h, h.end())
	if len(ahead) == 0 {
		return err
	}
	// The lease may have been lost already, to a writer that has gone on.
	if now, err := b.head(ctx, h.folder); err != nil || now.Fence != h.Fence {
		return err
	}
	return diag.Errorf(diag.Pos{}, "%s/%s ends at entry %d, but the journal beside it goes on: an old version of the head has been put back", b.Bucket, h.key("head"), h.end()).
		WithHint("Restore its latest version. To go back in time, use `corbel rollback` or `corbel stack import`.")
}

func (s *s3Store) Cancel(ctx context.Context, id string, force bool) (*store.Holder, error) {
	h, err := s.headOf(ctx, id)
	if err != nil || h.Lease == nil {
		return nil, err
	}
	holder, fence := h.holder(), h.Fence
	if !force {
		return holder, s.write(ctx, h.key(stopName(fence)), []byte(stopPolitely))
	}
	if err := s.Probe(ctx); err != nil {
		return nil, err
	}
	// A busy writer can win every race for the head, so it is also told to end the lease itself.
	if err := s.write(ctx, h.key(stopName(fence)), []byte(stopByForce)); err != nil {
		return nil, err
	}
	return holder, s.change(ctx, &h, func(h *head) error {
		if h.Lease == nil || h.Fence != fence {
			return errDone
		}
		h.Lease = nil
		return nil
	})
}

func (l *lease) holds(h *head) bool { return h.Lease != nil && h.Fence == l.fence }

func (l *lease) key(name string) string { return head{folder: l.folder}.key(name) }

// locked runs work while nothing else of this lease writes the head.
func (l *lease) locked(ctx context.Context, work func() error) error {
	if err := l.writing.take(ctx); err != nil {
		return err
	}
	defer l.writing.end()
	if l.doubted {
		if err := l.reload(ctx); err != nil {
			return err
		}
	}
	return work()
}

func (l *lease) reload(ctx context.Context) error {
	h, err := l.head(ctx, l.folder)
	if err == nil {
		l.known, l.doubted = h, false
	}
	return err
}

// fenced makes an edit if the lease holds, which also renews it. done recognises a head that has
// the edit, even after the lease has ended. It returns the head that results.
func (l *lease) fenced(ctx context.Context, done func(*head) bool, edit func(*head) error) (result head, err error) {
	err = l.locked(ctx, func() error {
		if err := l.collectArchive(ctx); err != nil {
			return err
		}
		err := l.change(ctx, &l.known, func(h *head) error {
			if done(h) {
				return errDone
			} else if !l.holds(h) {
				return store.ErrLeaseLost
			}
			renewed := *h.Lease
			renewed.Renewed, h.Lease = time.Now(), &renewed
			l.saved.dropFrom(h)
			return edit(h)
		})
		if result, l.doubted = l.known, err != nil && l.holds(&l.known); err == nil {
			l.startArchive()
		}
		return err
	})
	return result, err
}

func (l *lease) extend(ctx context.Context) error {
	var sent time.Time
	_, err := l.fenced(ctx, func(h *head) bool { return l.holds(h) && h.Lease.Renewed.Equal(sent) }, func(h *head) error {
		sent = h.Lease.Renewed
		return nil
	})
	return err
}

func (l *lease) Renew(ctx context.Context) (stop bool, err error) {
	if err := l.extend(ctx); err != nil {
		return false, err
	}
	_, request, err := l.read(ctx, l.key(stopName(l.fence)))
	if errors.Is(err, objects.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if string(request[0]) == stopByForce {
		return true, errors.Join(store.ErrLeaseLost, l.Release(ctx))
	}
	return true, nil
}

func (l *lease) Release(ctx context.Context) error {
	// Whoever scrubs next must find everything that this lease has written.
	if err := l.writing.take(ctx); err != nil {
		return err
	}
	l.awaitArchive(ctx)
	l.writing.end()
	_, err := l.fenced(ctx, func(h *head) bool { return !l.holds(h) }, func(h *head) error {
		h.Lease = nil
		return nil
	})
	return err
}

// Remove leaves a head that says so: that is what a frozen writer's If-Match fails on.
func (l *lease) Remove(ctx context.Context) error {
	token := newToken()
	h, err := l.fenced(ctx, func(h *head) bool { return h.committed(token) }, func(h *head) error {
		*h = head{Revision: h.Revision, Removed: true, Recent: []string{token}, folder: h.folder, etag: h.etag}
		return nil
	})
	if err != nil {
		return err
	}
	if err = l.writing.take(ctx); err == nil {
		l.awaitArchive(ctx)
		l.writing.end()
		err = l.dropClaims(ctx, func(c claim) bool { return c.Folder == l.folder })
	}
	if err == nil {
		err = l.sweep(ctx, h)
	}
	if err != nil {
		return fmt.Errorf("the stack is removed, but objects of it are left in %s/%s: %w", l.Bucket, h.key(""), err)
	}
	return nil
}
