// Package lockfile reads and writes corbel.lock, which pins what serves each of a project's packages.
package lockfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/filelock"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Name is the file's name in a project's folder.
const Name = "corbel.lock"

// File has the pins by package name.
type File map[string]Pin

// Pin is what serves one package.
type Pin struct {
	Source string
	// Version serves the resources that ask for no other. It may be empty.
	Version string
	// Releases has the hashes of Version, and of the versions that resources ask for.
	Releases map[string]Release
	// Documents has the "sha256:" hashes of a specification's documents, by path or URL.
	Documents map[string]string
	// Overlay is where a specification's overlay is, for when its declaration is gone. Its content is not pinned.
	Overlay string
}

// Release has the hashes of one version by platform, such as "linux_amd64".
type Release map[string]Hashes

// Hashes identify one build. Either may be empty.
type Hashes struct {
	Contents string // "h1:", of the unpacked files
	Archive  string // "zh:", of the published zip
}

// Read reads the lock file of the project in dir. A missing one has no pins.
func Read(dir string) (File, error) {
	data, err := yamldoc.ReadBytes(filepath.Join(dir, Name))
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, nil
	} else if err != nil {
		return nil, diag.Errorf(diag.Pos{File: Name}, "cannot be read: %v", err)
	}
	return decode(data)
}

// Update lets change edit the pins as they are on disk now, while other writers wait, and
// returns the result. The file is replaced, atomically, only if the pins differ.
func Update(ctx context.Context, dir string, change func(File) error) (File, error) {
	lock, err := exclude(ctx, filepath.Join(dir, "."+Name+".busy"))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", Name, err)
	}
	defer lock.Release()
	file, err := Read(dir)
	if err != nil {
		return nil, err
	}
	before := file.encode()
	if err := change(file); err != nil {
		return nil, err
	}
	if after := file.encode(); !bytes.Equal(before, after) {
		if err := atomicfile.Write(filepath.Join(dir, Name), after, 0o644); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", Name, err)
		}
	}
	return file, nil
}

// exclude waits until it alone holds the marker file at path. The system frees the marker
// of a process that dies.
func exclude(ctx context.Context, path string) (*filelock.Lock, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fmt.Errorf("another process has held %s for a minute", path))
	defer cancel()
	return filelock.Acquire(ctx, path)
}
