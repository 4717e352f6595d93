package s3

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/store"
)

// Scrub needs no lease: what one head no longer needs, no later one will.
func (s *s3Store) Scrub(ctx context.Context) error {
	keys, err := s.Bucket.List(ctx, stacksDir, 0)
	if err != nil {
		return err
	}
	byFolder := map[string][]string{}
	for _, key := range keys {
		folder, _, _ := strings.Cut(strings.TrimPrefix(key, stacksDir), "/")
		byFolder[folder] = append(byFolder[folder], key)
	}
	var stay error
	for folder, keys := range byFolder {
		if len(keys) == 1 || !slices.Contains(keys, head{folder: folder}.key("head")) {
			continue
		}
		h, failure := s.head(ctx, folder)
		if isUnreadable(failure) { // only the head can say which of its objects are needed
			stay = errors.Join(stay, fmt.Errorf("nothing is cleared from %s: %w", s.nameOf(ctx, folder), failure))
			continue
		} else if failure == nil {
			failure = s.sweepKeys(ctx, h, keys)
		}
		err = errors.Join(err, failure)
	}
	if err != nil {
		return err
	}
	object, err := s.Get(ctx, catalogKey)
	if err != nil && !errors.Is(err, objects.ErrNotFound) {
		return err
	} else if object.Versioned {
		stay = errors.Join(stay, fmt.Errorf("%s has versioning, so its old versions of objects stay until a lifecycle rule or you delete them", s.Bucket))
	}
	if stay == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", store.ErrCopiesStay, stay)
}

// nameOf says, for people, whose folder this is.
func (b bucket) nameOf(ctx context.Context, folder string) string {
	c, _ := b.catalog(ctx) // the folder will do
	for _, claimed := range slices.Backward(c.Claims) {
		if claimed.Folder == folder {
			return fmt.Sprintf("stack '%s/%s'", claimed.Project, claimed.Name)
		}
	}
	return "the folder " + folder
}

func (b bucket) sweep(ctx context.Context, h head) error {
	keys, err := b.List(ctx, h.key(""), 0)
	if err != nil {
		return err
	}
	return b.sweepKeys(ctx, h, keys)
}

// sweepKeys deletes those of a stack's objects that its head has no use for.
func (b bucket) sweepKeys(ctx context.Context, h head, keys []string) error {
	var unused []string
	latest := h.latestUpdates(keys)
	for _, key := range keys {
		name := strings.TrimPrefix(key, h.key(""))
		if s, ok := parseSegment(name); ok && s.first <= h.Base.Seq && h.Base.Seq < s.last {
			// What is not pruned gets a segment of its own first.
			entries, err := b.segment(ctx, h, s)
			if errors.Is(err, objects.ErrNotFound) {
				continue // another sweep was first
			} else if err == nil {
				err = b.write(ctx, h.key(segmentName(h.Base.Seq+1, s.last)), entries[h.Base.Seq+1-s.first:]...)
			}
			if err != nil {
				return err
			}
		}
		if h.hasOutdated(name, latest) {
			unused = append(unused, key)
		}
	}
	return b.deleteAll(ctx, unused)
}

func (h head) hasOutdated(name string, latest map[int]update) bool {
	if h.Removed {
		return name != "head"
	}
	if s, ok := parseSegment(name); ok {
		return s.first <= h.Base.Seq
	}
	if u, ok := parseUpdate(name); ok {
		return u.Number < h.FirstUpdate || u.Commit < latest[u.Number].Commit
	}
	if id, ok := parseLetter(name); ok {
		return slices.Contains(h.Handled, id)
	}
	var number int64
	if _, err := fmt.Sscanf(name, "snapshots/%d-", &number); err == nil {
		return number <= h.Commits && name != h.Checkpoint.Name && name != h.Base.Name
	}
	_, err := fmt.Sscanf(name, "stop/%d", &number)
	return err == nil && (number < h.Fence || number == h.Fence && h.Lease == nil)
}
