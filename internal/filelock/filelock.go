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

const retryInterval = 5 * time.Millisecond

// Lock is an exclusive lock on a file, which exists only while it is held or if its holder died.
type Lock struct{ file *os.File }

// Acquire waits for the lock on path, and creates the file's folder if it must.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for {
		if lock, err := attempt(path); lock != nil || (err != nil && !beingRemoved(err)) {
			return lock, err
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// attempt returns neither a lock nor an error while someone else has it.
func attempt(path string) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	locked, err := try(file, true)
	if locked {
		var held fs.FileInfo
		held, err = file.Stat()
		// The last holder may have removed the file after it was opened here.
		if current, _ := os.Stat(path); err == nil && os.SameFile(held, current) {
			return &Lock{file}, nil
		}
	}
	return nil, errors.Join(err, file.Close())
}

// Release gives the lock up. Later calls do nothing.
func (l *Lock) Release() {
	if l.file != nil {
		discard(l.file)
		l.file = nil
	}
}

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
