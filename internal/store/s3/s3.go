// Package s3 keeps stacks in an S3 bucket, with nothing but conditional writes.
//
// Each stack has one object that changes, its head. It holds the lease and the newest entries, and
// is only ever replaced with If-Match, so a commit is one request that the server itself fences.
// Everything else is either a copy of what the head has committed, or counts only once the head
// names it. docs/s3.md has the layout.
package s3

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/store"
)

const (
	catalogKey = ".corbel/catalog"
	probeKey   = ".corbel/probe"
	stacksDir  = ".corbel/stacks/"
)

// bucket is a store's objects.
type bucket struct {
	*objects.Bucket
	// cataloguing spares one process's changes of the catalog from racing each other.
	cataloguing turn
}

type s3Store struct {
	bucket
	// probing guards probed.
	probing turn
	probed  bool
	// folders remembers where stacks were last seen, by ID.
	folders sync.Map
}

// Open connects to the store at an s3:// URL, with an environment of KEY=VALUE. It writes nothing.
func Open(ctx context.Context, url string, env []string) (store.Store, error) {
	opened, err := objects.Open(ctx, url, env)
	if err != nil {
		return nil, err
	}
	s := &s3Store{bucket: bucket{opened, make(turn, 1)}, probing: make(turn, 1)}
	if err := inParallel(2, func(i int) error {
		if i == 0 {
			return s.refusePulumi(ctx)
		}
		_, err := s.catalog(ctx)
		return err
	}); err != nil {
		opened.Close()
		return nil, err
	}
	return s, nil
}

func (s *s3Store) refusePulumi(ctx context.Context) error {
	found, err := s.Bucket.List(ctx, ".pulumi/", 1)
	if len(found) > 0 {
		return diag.Errorf(diag.Pos{}, "%s holds Pulumi's own state, which Corbel never writes to", s.Bucket).
			WithHint("Name another prefix or bucket, and bring a stack over with `corbel adopt pulumi`.")
	}
	return err
}

func (s *s3Store) Close() error {
	s.Bucket.Close()
	return nil
}

// Probe implements store.Prober, with writes that the server must refuse.
func (s *s3Store) Probe(ctx context.Context) error {
	if err := s.probing.take(ctx); err != nil {
		return err
	}
	defer s.probing.end()
	if s.probed {
		return nil
	}
	data := fmt.Appendf(nil, "{\"version\":%d}\n", version)
	_, err := s.Put(ctx, probeKey, data, objects.Condition{Absent: true})
	if err == nil { // the very first use
		_, err = s.Put(ctx, probeKey, data, objects.Condition{Absent: true})
	}
	header := "If-None-Match"
	if errors.Is(err, objects.ErrCondition) {
		header = "If-Match"
		_, err = s.Put(ctx, probeKey, data, objects.Condition{ETag: `"00000000000000000000000000000000"`})
	}
	switch {
	case errors.Is(err, objects.ErrCondition):
		s.probed = true
		return nil
	case err == nil || errors.Is(err, objects.ErrUnsupported):
		return diag.Errorf(diag.Pos{}, "the server of %s does not honour %s on writes, so two runs could overwrite each other's state", s.Bucket, header).
			WithHint("Use a server with conditional writes, and no proxy that drops them, or a postgres:// store.")
	}
	return err
}

// inParallel runs work for each number below count, a few at a time, and returns the error of the lowest.
func inParallel(count int, work func(i int) error) error {
	var next atomic.Int64
	var failed atomic.Bool
	var running sync.WaitGroup
	failures := make([]error, count)
	for range min(count, 16) {
		running.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= count {
					return
				}
				if failures[i] = work(i); failures[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	running.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}
