package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/filelock"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

var folderName = regexp.MustCompile(`^job-[0-9a-f]{12}$`)

// folder is where one attempt runs. A stack's is always at the same path, so that an absolute
// path in an input is the same in a plan and in its apply.
type folder struct {
	dir  string
	lock *filelock.Lock
}

func folderOf(workDir, stackID string) *folder {
	sum := sha256.Sum256([]byte(stackID))
	return &folder{dir: filepath.Join(workDir, "job-"+hex.EncodeToString(sum[:6]))}
}

func (f *folder) checkout() string { return filepath.Join(f.dir, "src") }
func (f *folder) home() string     { return filepath.Join(f.dir, "home") }
func (f *folder) temp() string     { return filepath.Join(f.dir, "tmp") }

// beside is the folder's own place in a part of the work folder that jobs cannot enter.
func (f *folder) beside(part string) string {
	return filepath.Join(filepath.Dir(f.dir), part, filepath.Base(f.dir))
}

// take waits until no other attempt has the folder.
func (f *folder) take(ctx context.Context) (err error) {
	f.lock, err = filelock.Acquire(ctx, f.beside("locks"))
	return err
}

// renew clears what a killed worker left, and makes the folder anew.
func (f *folder) renew() error {
	if _, err := f.clear(); err != nil {
		return err
	}
	for _, dir := range []string{f.dir, f.checkout(), f.home(), f.temp()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// clear removes the folder, once the results that a run rescued into it are safe. moved leads
// from where each of those was to where it is.
func (f *folder) clear() (moved map[string]string, err error) {
	// A job's background process may still be swapping links in.
	root, err := os.OpenRoot(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	moved = map[string]string{}
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir():
			_ = root.Chmod(path, 0o700) // Go's module cache is read-only; what stays so fails below
		case entry.Type().IsRegular() && journal.IsRescueFile(entry.Name()):
			kept := filepath.Join(f.beside("rescued"), entry.Name())
			if err := keep(root, path, kept); err != nil {
				return fmt.Errorf("it holds a run's results in %s, which could not be copied: %w", path, err)
			}
			moved[filepath.Join(f.dir, path)] = kept
		}
		return nil
	})
	if err = errors.Join(err, root.Close()); err == nil {
		err = os.RemoveAll(f.dir)
	}
	if err != nil {
		return moved, fmt.Errorf("the folder %s is not removed: %w", f.dir, err)
	}
	return moved, nil
}

func keep(root *os.Root, path, kept string) error {
	file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, yamldoc.MaxSize+1))
	if err == nil && len(data) > yamldoc.MaxSize {
		err = errors.New("it is too large")
	}
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), atomicfile.Write(kept, data, 0o600))
}

// rescued says which results of the stack's runs wait here, or is empty.
func (f *folder) rescued() string {
	files, _ := os.ReadDir(f.beside("rescued")) // it is there only if some do
	var lines []string
	for _, file := range files {
		lines = append(lines, fmt.Sprintf("The worker has kept results that a run could not store. Run `corbel recover --from %s`, then delete that file.",
			filepath.Join(f.beside("rescued"), file.Name())))
	}
	return strings.Join(lines, "\n")
}

// sweep clears the folders of killed workers, and leaves those that a live one has.
func sweep(workDir string, log func(format string, args ...any)) {
	entries, _ := os.ReadDir(workDir) // the caller has just made sure of it
	ended, end := context.WithCancel(context.Background())
	end()
	for _, entry := range entries {
		f := &folder{dir: filepath.Join(workDir, entry.Name())}
		if !folderName.MatchString(entry.Name()) || !entry.IsDir() || f.take(ended) != nil {
			continue
		}
		moved, err := f.clear()
		if f.lock.Release(); err != nil {
			log("%v", err)
		}
		if len(moved) > 0 {
			log("%s", f.rescued())
		}
	}
}
