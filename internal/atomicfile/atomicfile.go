// Package atomicfile replaces files so that a crash leaves the old content or the new, never a mix.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// maxLinks ends a loop of symbolic links.
const maxLinks = 40

// Write replaces the file at path with data, durably. A new file gets exactly the mode perm,
// and an existing one keeps its own. If path is a symbolic link, its target is written.
// The folder must exist.
func Write(path string, data []byte, perm fs.FileMode) error {
	if err := write(path, data, perm); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func write(path string, data []byte, perm fs.FileMode) error {
	target, existing, err := follow(path)
	if err != nil {
		return err
	}
	if existing != nil {
		if !existing.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		perm = existing.Mode().Perm()
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".corbel-*.tmp")
	if err != nil {
		return err
	}
	if err = errors.Join(fill(temp, data, perm), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return syncDir(filepath.Dir(target))
}

// follow resolves symbolic links, even to a file that does not exist yet, whose info is nil.
func follow(path string) (string, fs.FileInfo, error) {
	for range maxLinks {
		// Nothing is cleaned before it is resolved: ".." after a linked folder is not lexical.
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", nil, err
		}
		path = filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil, nil
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, info, err
		}
		if path, err = os.Readlink(path); err != nil {
			return "", nil, err
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
	return "", nil, errors.New("too many levels of symbolic links")
}

func fill(file *os.File, data []byte, perm fs.FileMode) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Chmod(perm); err != nil {
		return err
	}
	return file.Sync()
}

// syncDir makes a rename durable, where the system can: Windows and some network file systems cannot.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
