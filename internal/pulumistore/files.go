package pulumistore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/corbel-iac/corbel/internal/objects"
)

// Files is where a backend lies. It has no way to write.
type Files interface {
	// List gives the keys below a folder, whose name ends in a slash, at any depth.
	List(ctx context.Context, folder string) ([]string, error)
	// Get fails with fs.ErrNotExist for a key that is missing.
	Get(ctx context.Context, key string) (data []byte, modified time.Time, err error)
}

// Folder is a backend on this machine.
type Folder string

// List implements Files.
func (f Folder) List(_ context.Context, folder string) (keys []string, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), folder[:len(folder)-1], func(key string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err == nil && !entry.IsDir() {
			keys = append(keys, key)
		}
		return err
	})
	return keys, err
}

// Get implements Files.
func (f Folder) Get(_ context.Context, key string) ([]byte, time.Time, error) {
	file, err := os.Open(filepath.Join(string(f), filepath.FromSlash(key)))
	if err != nil {
		return nil, time.Time{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, time.Time{}, err
	}
	data, err := readLimited(file)
	return data, info.ModTime(), err
}

// Bucket is a backend on S3.
func Bucket(bucket *objects.Bucket) Files { return bucketFiles{bucket} }

type bucketFiles struct{ bucket *objects.Bucket }

func (b bucketFiles) List(ctx context.Context, folder string) ([]string, error) {
	return b.bucket.List(ctx, folder, 0)
}

func (b bucketFiles) Get(ctx context.Context, key string) ([]byte, time.Time, error) {
	object, err := b.bucket.Get(ctx, key)
	if errors.Is(err, objects.ErrNotFound) {
		err = fs.ErrNotExist
	}
	return object.Data, object.Modified, err
}
