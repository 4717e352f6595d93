// Package filelock gives locks between processes, which the system drops when their holder dies.
package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const retryInterval = 10 * time.Millisecond

// Lock is an exclusive lock on a file.
type Lock struct{ file *os.File }

// Acquire waits for the lock on path, and creates the file and its folder if it must.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		locked, err := try(file, true)
		if locked {
			return &Lock{file}, nil
		}
		if err == nil {
			select {
			case <-time.After(retryInterval):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return nil, errors.Join(err, file.Close())
	}
}

// Release gives the lock up.
func (l *Lock) Release() { _ = l.file.Close() }

// Held reports whether someone has the lock on path.
func Held(path string) (bool, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	locked, err := try(file, false)
	return !locked, err
}
