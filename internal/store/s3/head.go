package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/store"
)

// head is the one object of a stack that changes. Its slices and pointers are shared between
// copies, so a change replaces them and never writes through them.
type head struct {
	// Revision makes every write differ from all before it, and with it the ETag.
	Revision int64       `json:"revision"`
	Removed  bool        `json:"removed,omitempty"`
	Stack    store.Stack `json:"stack,omitzero"`
	// Fence counts the leases so far, and Lease is the last unless that has ended.
	Fence int64  `json:"fence"`
	Lease *grant `json:"lease,omitempty"`
	// Commits counts the batches so far. Recent has the tokens of the last few, by which a
	// writer whose answer was lost knows its own.
	Commits int64    `json:"commits"`
	Recent  []string `json:"recent,omitempty"`
	// The entries up to Archived are in segments, and the later ones here.
	Archived   store.Seq `json:"archived"`
	Checkpoint snapshot  `json:"checkpoint,omitzero"`
	Base       snapshot  `json:"base,omitzero"`
	// Updates are those that may not have objects of their own yet. Newest has the highest number
	// of all, and Described is the last commit that changed any.
	Updates     []update `json:"updates,omitempty"`
	Newest      update   `json:"newest,omitzero"`
	FirstUpdate int      `json:"firstUpdate,omitempty"`
	Described   int64    `json:"described,omitempty"`
	// Handled letters have left the inbox, though their objects may still be there.
	Handled []int64 `json:"handled,omitempty"`

	entries      [][]byte
	folder, etag string
	// age is the time from the head's last write to its reading, by the server's clock: off by less
	// than a second, or negative if unknown.
	age time.Duration
}

type grant struct {
	Token  string        `json:"token"`
	Holder store.Holder  `json:"holder"`
	Term   time.Duration `json:"term"`
	// Renewed is by the writer's clock.
	Renewed time.Time `json:"renewed"`
}

type snapshot struct {
	Seq store.Seq `json:"seq"`
	// Name is empty where there is no snapshot.
	Name string `json:"name"`
}

// update is one version of an update's description.
type update struct {
	Number int   `json:"number"`
	Commit int64 `json:"commit"`
	data   []byte
}

// key is that of an object in the stack's folder.
func (h head) key(name string) string { return stacksDir + h.folder + "/" + name }

func (h head) end() store.Seq { return h.Archived + store.Seq(len(h.entries)) }

// holder is the live writer. The clients' clocks only decide what the server's, which counts
// whole seconds, cannot.
func (h head) holder() *store.Holder {
	if h.Lease == nil {
		return nil
	}
	age := h.age
	if age < 0 || (age-h.Lease.Term).Abs() < time.Second {
		age = time.Since(h.Lease.Renewed)
	}
	if age >= h.Lease.Term {
		return nil
	}
	return new(h.Lease.Holder)
}

func (b bucket) head(ctx context.Context, folder string) (head, error) {
	h := head{folder: folder, age: -1}
	object, parts, err := b.read(ctx, h.key("head"))
	if errors.Is(err, objects.ErrNotFound) {
		return h, fmt.Errorf("the store is damaged, since a stack in its catalog has no head: %w", err)
	} else if err != nil {
		return h, err
	}
	if json.Unmarshal(parts[0], &h) != nil || len(parts) <= len(h.Updates) {
		return h, b.unreadable(h.key("head"), errDamaged)
	}
	for i := range h.Updates {
		h.Updates[i].data = parts[1+i]
	}
	if h.entries, h.etag = parts[1+len(h.Updates):], object.ETag; !object.Now.IsZero() && !object.Modified.IsZero() {
		h.age = max(0, object.Now.Sub(object.Modified))
	}
	return h, nil
}

// putHead replaces the head that h was made from, or creates the first.
func (b bucket) putHead(ctx context.Context, h *head) error {
	h.Revision++
	fields, err := json.Marshal(h)
	if err != nil {
		return err
	}
	parts := [][]byte{fields}
	for _, pending := range h.Updates {
		parts = append(parts, pending.data)
	}
	h.etag, err = b.Put(ctx, h.key("head"), pack(slices.Concat(parts, h.entries)...), replacing(h.etag))
	h.age = 0
	return err
}

// errDone is how an edit says that the object is already as it should be.
var errDone = errors.New("nothing to change")

// change applies an edit to the head, of which known is the last version seen, and keeps that up
// to date. The edit runs again on each newer version, which may be its own work.
func (b bucket) change(ctx context.Context, known *head, edit func(*head) error) error {
	var attempts contest
	for {
		next := *known
		if err := edit(&next); errors.Is(err, errDone) {
			return nil
		} else if err != nil {
			return err
		}
		if err := attempts.mayRetry(known.etag); err != nil {
			return err
		}
		err := b.putHead(ctx, &next)
		if err == nil {
			*known = next
			return nil
		}
		attempts.lost(ctx, known.etag, err)
		if next, err = b.head(ctx, known.folder); err != nil {
			return attempts.explain(err)
		}
		*known = next
	}
}
