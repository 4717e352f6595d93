package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/store"
)

func letterName(id int64) string { return fmt.Sprintf("inbox/%d", id) }

func parseLetter(name string) (id int64, ok bool) {
	_, err := fmt.Sscanf(name, "inbox/%d", &id)
	return id, err == nil && name == letterName(id)
}

// Post stays away from the head, where it would race with the writer that took over. A letter's ID
// is the time in nanoseconds, which serves only to order letters and to tell them apart.
func (s *s3Store) Post(ctx context.Context, id string, data []byte) error {
	h, err := s.headOf(ctx, id)
	if err != nil {
		return err
	}
	for packed := pack(data); ; {
		key := h.key(letterName(time.Now().UnixNano()))
		if _, err := s.Put(ctx, key, packed, objects.Condition{Absent: true}); !errors.Is(err, objects.ErrCondition) {
			return err
		}
		if there, err := s.Get(ctx, key); err != nil || bytes.Equal(there.Data, packed) {
			return err
		}
	}
}

func (s *s3Store) Inbox(ctx context.Context, id string) (letters []store.Letter, err error) {
	h, err := s.headOf(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	keys, err := s.Bucket.List(ctx, h.key("inbox/"), 0)
	if err != nil {
		return nil, err
	}
	slices.Sort(keys)
	for _, key := range keys {
		id, ok := parseLetter(strings.TrimPrefix(key, h.key("")))
		if !ok || slices.Contains(h.Handled, id) {
			continue
		}
		switch object, parts, err := s.read(ctx, key); {
		case err == nil:
			letters = append(letters, store.Letter{ID: id, Data: parts[0]})
		case errors.Is(err, errDamaged): // its reader warns of it, and goes on
			letters = append(letters, store.Letter{ID: id, Data: object.Data})
		case !errors.Is(err, objects.ErrNotFound):
			return nil, err
		}
	}
	return letters, nil
}
