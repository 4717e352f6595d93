package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// projectDir finds the source's folder in a checkout, from which no link may lead out.
func projectDir(checkout, dir string) (string, error) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return "", err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if _, err := root.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the link %q does not stay within the repository", path)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if info, err := root.Stat(filepath.Join(".", dir)); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the repository has no folder %q at this commit", dir)
	}
	return filepath.Join(checkout, dir), nil
}
