package s3

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/store"
)

// recentCommits is how many commits of later writers may pass before one whose answer was lost
// can no longer be recognised.
const recentCommits = 8

func (h *head) committed(token string) bool { return slices.Contains(h.Recent, token) }

// commit is a batch on its way into the head.
type commit struct {
	store.Batch
	number int64
	token  string
}

// The names of a commit's snapshots begin with its number: once the head has counted that far,
// one that it does not name never will be.
func (c commit) snapshotName(kind string) string {
	return fmt.Sprintf("snapshots/%d-%s-%s", c.number, c.token, kind)
}

func (l *lease) Commit(ctx context.Context, batch store.Batch) error {
	if err := l.committing.take(ctx); err != nil {
		return err
	}
	defer l.committing.end()
	c := commit{Batch: batch, token: newToken()}
	before, err := l.admit(ctx, &c)
	if err != nil {
		return err
	}
	renames := c.Stack != nil && (c.Stack.Project != before.Stack.Project || c.Stack.Name != before.Stack.Name)
	if renames {
		// A lease that has ended should say so, whoever has the name.
		if err = l.extend(ctx); err == nil {
			err = l.claim(ctx, claim{Project: c.Stack.Project, Name: c.Stack.Name, ID: before.Stack.ID, Folder: l.folder, Fence: l.fence, Token: c.token})
		}
	}
	if err == nil && c.Checkpoint != nil {
		err = l.write(ctx, l.key(c.snapshotName("checkpoint")), c.Checkpoint)
	}
	if err == nil && c.Prune != nil {
		err = l.write(ctx, l.key(c.snapshotName("base")), c.Prune.Base)
	}
	if err != nil {
		return err
	}
	after, err := l.fenced(ctx, func(h *head) bool { return h.committed(c.token) }, func(h *head) error {
		if h.Commits+1 != c.number {
			return errors.New("an earlier commit, which seemed to fail, has arrived after all")
		}
		h.Handled = slices.DeleteFunc(slices.Clone(h.Handled), func(id int64) bool { return slices.Contains(l.deleted, id) })
		c.apply(h)
		return nil
	})
	if err == nil {
		l.tidy(ctx, before, after)
	}
	return err
}

// admit numbers a commit, unless it does not fit the head that it returns.
func (l *lease) admit(ctx context.Context, c *commit) (before head, err error) {
	err = l.locked(ctx, func() error {
		// The loss of the lease explains a misfit best.
		if l.holds(&l.known) && c.check(l.known) != nil {
			if err := l.reload(ctx); err != nil {
				return err
			}
		}
		if before, c.number = l.known, l.known.Commits+1; !l.holds(&before) {
			return store.ErrLeaseLost
		}
		return c.check(before)
	})
	return before, err
}

func (c commit) check(h head) error {
	end := h.end() + store.Seq(len(c.Entries))
	switch {
	case h.end() != c.After && (len(c.Entries) > 0 || c.Checkpoint != nil):
		return fmt.Errorf("the journal ends at entry %d, not %d", h.end(), c.After)
	case c.Prune != nil && (c.Prune.Through < h.Base.Seq || c.Prune.Through > end):
		return fmt.Errorf("the history goes from entry %d to %d, so it cannot be pruned up to %d", h.Base.Seq, end, c.Prune.Through)
	case c.Update != nil && c.UpdateNumber < h.FirstUpdate:
		return fmt.Errorf("update %d has been pruned", c.UpdateNumber)
	}
	return nil
}

func (c commit) apply(h *head) {
	h.Commits = c.number
	h.Recent = slices.Concat(h.Recent[max(0, len(h.Recent)+1-recentCommits):], []string{c.token})
	h.entries = slices.Concat(h.entries, c.Entries)
	h.Handled = slices.Concat(h.Handled, c.Handled)
	if c.Checkpoint != nil {
		h.Checkpoint = snapshot{h.end(), c.snapshotName("checkpoint")}
	}
	if c.Update != nil {
		described := update{c.UpdateNumber, c.number, c.Update}
		h.dropUpdates(func(u update) bool { return u.Number == described.Number })
		if h.Updates, h.Described = append(h.Updates, described), c.number; described.Number >= h.Newest.Number {
			h.Newest = update{Number: described.Number, Commit: described.Commit}
		}
	}
	if p := c.Prune; p != nil {
		if h.Base = (snapshot{p.Through, c.snapshotName("base")}); h.Checkpoint.Name == "" || h.Checkpoint.Seq < p.Through {
			h.Checkpoint = h.Base
		}
		h.FirstUpdate, h.Described = max(h.FirstUpdate, p.FirstUpdate), c.number
		h.dropEntries(p.Through)
		h.dropUpdates(func(u update) bool { return u.Number < h.FirstUpdate })
	}
	if c.Stack != nil {
		id := h.Stack.ID
		h.Stack = *c.Stack
		h.Stack.ID = id
	}
}

func (h *head) dropEntries(through store.Seq) {
	if through > h.Archived {
		h.entries, h.Archived = h.entries[through-h.Archived:], through
	}
}

func (h *head) dropUpdates(unwanted func(update) bool) {
	h.Updates = slices.DeleteFunc(slices.Clone(h.Updates), unwanted)
}

// tidy removes what a commit has outdated. Nothing counts on it: what is left is ignored, and
// goes with the next Scrub or the next claim of the name.
func (l *lease) tidy(ctx context.Context, before, after head) {
	ctx, cancel := context.WithTimeout(ctx, minPatience)
	defer cancel()
	if old := before.Checkpoint.Name; old != "" && old != after.Checkpoint.Name && old != after.Base.Name {
		_ = l.Delete(ctx, l.key(old))
	}
	l.deleted = nil
	for _, id := range after.Handled {
		if l.Delete(ctx, l.key(letterName(id))) == nil {
			l.deleted = append(l.deleted, id)
		}
	}
	if old := before.Stack; l.holds(&after) && (old.Project != after.Stack.Project || old.Name != after.Stack.Name) {
		_ = l.dropClaims(ctx, func(c claim) bool { return c.Folder == l.folder && c.Fence <= l.fence && !c.names(after.Stack) })
	}
}
