package catalog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/cache"
	"github.com/corbel-iac/corbel/internal/providers/shared"
	"github.com/corbel-iac/corbel/internal/providers/terraform"
)

// Common is what the Catalogs of several runs share: providers, and what they have read from
// files that are unchanged since. The zero Common is ready, and a nil one shares nothing.
type Common struct {
	pool    shared.Pool
	digests readings[string]
	locks   readings[lockfile.File]
	models  sync.Map // of *heldModel, by path
}

// Close ends the providers that no run is using, and has the others end with their runs.
func (c *Common) Close() error { return c.pool.Close() }

func (c *Common) terraform(options terraform.Options) providers.Package {
	// CacheDir stands for the binary as it is now, and is empty for what may be a script.
	if c == nil || options.CacheDir == "" {
		return terraform.New(options)
	}
	return c.pool.Package(fmt.Sprintf("%#v", options), func() providers.Package { return terraform.New(options) })
}

func (c *Common) digest(path string, hash func() (string, error)) (string, error) {
	if c == nil {
		return hash()
	}
	return c.digests.of(path, hash)
}

func (c *Common) lockFile(dir string) (lockfile.File, error) {
	if c == nil {
		return lockfile.Read(dir)
	}
	return c.locks.of(filepath.Join(dir, lockfile.Name), func() (lockfile.File, error) { return lockfile.Read(dir) })
}

type heldModel struct {
	turn  chan struct{}
	key   string
	model *cache.Model
}

// model has runs take turns at a stored model, so that only one of them infers it. Each is given
// the last one's result, if that had the same key.
func (c *Common) model(ctx context.Context, path, key string, obtain func(held *cache.Model) (*cache.Model, error)) (*cache.Model, error) {
	if c == nil {
		return obtain(nil)
	}
	stored, _ := c.models.LoadOrStore(path, &heldModel{turn: make(chan struct{}, 1)})
	held := stored.(*heldModel)
	select {
	case held.turn <- struct{}{}:
		defer func() { <-held.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if held.key != key {
		held.key, held.model = key, nil
	}
	var err error
	held.model, err = obtain(held.model)
	return held.model, err
}

// readings remembers what was made of each file. Those who ask at once wait for one reading.
type readings[T any] struct{ byPath sync.Map }

type reading[T any] struct {
	mu     sync.Mutex
	stamp  string
	result T
}

func (r *readings[T]) of(path string, read func() (T, error)) (T, error) {
	stored, _ := r.byPath.LoadOrStore(path, &reading[T]{})
	last := stored.(*reading[T])
	last.mu.Lock()
	defer last.mu.Unlock()
	info, err := os.Stat(path)
	if err != nil {
		return read()
	} else if last.stamp == stamp(info) {
		return last.result, nil
	}
	result, err := read()
	if err == nil {
		last.stamp, last.result = stamp(info), result
	}
	return result, err
}
