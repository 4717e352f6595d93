package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/store"
)

type visitor = func(seq store.Seq, data []byte, snapshot bool) error

func (s *s3Store) Read(ctx context.Context, id string, visit visitor) error {
	return s.readFrom(ctx, id, func(h head) snapshot { return h.Checkpoint }, visit)
}

func (s *s3Store) Replay(ctx context.Context, id string, visit visitor) error {
	return s.readFrom(ctx, id, func(h head) snapshot { return h.Base }, visit)
}

// readFrom fetches everything before the first visit, since a writer may delete what a head named.
func (s *s3Store) readFrom(ctx context.Context, id string, start func(head) snapshot, visit visitor) error {
	// A sweep can shorten a segment under a reader, so a loss counts only once it has been seen again.
	const sightings = 3
	var previous head
	for seen := 1; ; seen++ {
		h, err := s.headOf(ctx, id)
		if err != nil {
			return err
		}
		v, err := s.fetch(ctx, h, start(h))
		if err != nil {
			return err
		}
		if h.Checkpoint != previous.Checkpoint || h.Base != previous.Base {
			previous, seen = h, 1
		}
		if v.isWhole() || seen == sightings {
			return v.visit(visit)
		}
	}
}

// view is a snapshot and the entries after it. What is lost is nil.
type view struct {
	start   snapshot
	data    []byte
	entries [][]byte
}

func (v view) isWhole() bool {
	return (v.start.Name == "" || v.data != nil) && !slices.ContainsFunc(v.entries, func(entry []byte) bool { return entry == nil })
}

func (v view) visit(visit visitor) error {
	if v.start.Name != "" {
		if err := visit(v.start.Seq, v.data, true); err != nil {
			return err
		}
	}
	for i, entry := range v.entries {
		if entry == nil && i < len(v.entries)-1 {
			continue
		}
		if err := visit(v.start.Seq+store.Seq(i+1), entry, false); err != nil {
			return err
		}
	}
	return nil
}

func (b bucket) fetch(ctx context.Context, h head, start snapshot) (v view, err error) {
	if start.Seq > h.end() {
		return v, b.unreadable(h.key("head"), errDamaged)
	}
	v = view{start: start, entries: make([][]byte, h.end()-start.Seq)}
	var segments []segment
	if start.Seq < h.Archived {
		if segments, err = b.segments(ctx, h, start.Seq); err != nil {
			return v, err
		}
	}
	segments = slices.DeleteFunc(segments, func(s segment) bool { return s.first > h.Archived })
	contents := make([][][]byte, len(segments))
	err = inParallel(1+len(segments), func(i int) (err error) {
		var parts [][]byte
		if i > 0 {
			contents[i-1], err = b.segment(ctx, h, segments[i-1])
		} else if start.Name != "" {
			if _, parts, err = b.read(ctx, h.key(start.Name)); err == nil {
				v.data = parts[0]
			}
		}
		if isLost(err) {
			return nil
		}
		return err
	})
	// Segments may overlap, and then agree.
	place := func(first store.Seq, entries [][]byte) {
		for i, entry := range entries {
			if seq := first + store.Seq(i); seq > start.Seq && seq <= h.end() {
				v.entries[seq-start.Seq-1] = entry
			}
		}
	}
	for i, entries := range contents {
		place(segments[i].first, entries)
	}
	place(h.Archived+1, h.entries)
	return v, err
}

type segment struct{ first, last store.Seq }

func parseSegment(name string) (s segment, ok bool) {
	_, err := fmt.Sscanf(name, "journal/%d-%d", &s.last, &s.first)
	return s, err == nil && s.first <= s.last && name == segmentName(s.first, s.last)
}

// segments lists those that end after an entry.
func (b bucket) segments(ctx context.Context, h head, after store.Seq) (found []segment, err error) {
	keys, err := b.ListAfter(ctx, h.key("journal/"), h.key(fmt.Sprintf("journal/%020d", after+1)))
	for _, key := range keys {
		if s, ok := parseSegment(strings.TrimPrefix(key, h.key(""))); ok && s.last > after {
			found = append(found, s)
		}
	}
	return found, err
}

func (b bucket) segment(ctx context.Context, h head, s segment) ([][]byte, error) {
	key := h.key(segmentName(s.first, s.last))
	_, entries, err := b.read(ctx, key)
	if err == nil && store.Seq(len(entries)) != s.last-s.first+1 {
		return nil, b.unreadable(key, errDamaged)
	}
	return entries, err
}

func (s *s3Store) Updates(ctx context.Context, id string, limit int) ([][]byte, error) {
	for {
		h, err := s.headOf(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil
		} else if err != nil || h.Newest.Commit == 0 || h.Newest.Number < h.FirstUpdate {
			return nil, err
		}
		if at := slices.IndexFunc(h.Updates, func(u update) bool { return u.Commit == h.Newest.Commit }); limit == 1 && at >= 0 {
			return [][]byte{h.Updates[at].data}, nil
		} else if limit == 1 {
			if _, parts, err := s.read(ctx, h.key(h.Newest.name())); !isLost(err) {
				return parts, err
			}
		}
		descriptions, failure := s.updates(ctx, h, limit)
		// Only a later description lets a sweep take one that this head counts on.
		if now, err := s.head(ctx, h.folder); err != nil || now.Described == h.Described {
			return descriptions, cmp.Or(failure, err)
		}
	}
}

func (b bucket) updates(ctx context.Context, h head, limit int) ([][]byte, error) {
	keys, err := b.List(ctx, h.key("updates/"), 0)
	if err != nil {
		return nil, err
	}
	latest := h.latestUpdates(keys)
	numbers := slices.Sorted(maps.Keys(latest))
	if slices.Reverse(numbers); limit > 0 && limit < len(numbers) {
		numbers = numbers[:limit]
	}
	descriptions := make([][]byte, len(numbers))
	return descriptions, inParallel(len(numbers), func(i int) error {
		u := latest[numbers[i]]
		if descriptions[i] = u.data; u.data != nil {
			return nil
		}
		_, parts, err := b.read(ctx, h.key(u.name()))
		if err == nil {
			descriptions[i] = parts[0]
		}
		return err
	})
}

func parseUpdate(name string) (u update, ok bool) {
	_, err := fmt.Sscanf(name, "updates/%d-%d", &u.Number, &u.Commit)
	return u, err == nil && name == u.name()
}

// latestUpdates gives, by number, the version that counts for a head, of those in it and among keys.
func (h head) latestUpdates(keys []string) map[int]update {
	latest := map[int]update{}
	for _, key := range keys {
		if u, ok := parseUpdate(strings.TrimPrefix(key, h.key(""))); ok && u.Number >= h.FirstUpdate && u.Commit <= h.Commits && u.Commit > latest[u.Number].Commit {
			latest[u.Number] = u
		}
	}
	for _, u := range h.Updates {
		latest[u.Number] = u
	}
	return latest
}
