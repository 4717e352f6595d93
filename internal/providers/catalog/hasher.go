package catalog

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
	"strings"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
)

// rememberFrom is the size from which reading a file costs more than remembering its hash.
const rememberFrom = 1 << 20

// hasher hashes files, and remembers the large ones on disk for as long as they are unchanged.
// Its memory is a cache: any failure to read or write it only costs time.
type hasher struct {
	dir    string
	common *Common
}

func newHasher(home string, common *Common) hasher {
	return hasher{filepath.Join(home, "cache", "hashes", "v1"), common}
}

func (h hasher) folder(ctx context.Context, dir string) (fetch.Contents, error) {
	contents := fetch.Contents{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != receiptName {
			contents[name], err = h.file(ctx, filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot hash %s: %w", dir, err)
	}
	return contents, nil
}

// file returns a file's SHA-256 in hexadecimal.
func (h hasher) file(ctx context.Context, path string) (string, error) {
	return h.common.digest(path, func() (string, error) { return h.recallOrHash(ctx, path) })
}

func (h hasher) recallOrHash(ctx context.Context, path string) (string, error) {
	before, err := os.Stat(path)
	if err != nil {
		return "", err
	} else if !before.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	if before.Size() >= rememberFrom {
		memo, _ := os.ReadFile(h.memoPath(path))
		if digest, ok := strings.CutPrefix(string(memo), stamp(before)); ok && len(digest) == 2*sha256.Size {
			return digest, nil
		}
	}
	digest, err := hashFile(ctx, path)
	if err != nil {
		return "", err
	}
	if after, err := os.Stat(path); err != nil || stamp(after) != stamp(before) {
		return "", fmt.Errorf("%s changed while it was being read", path)
	}
	h.remember(path, before, digest)
	return digest, nil
}

func hashFile(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	for ctx.Err() == nil {
		if _, err := io.CopyN(digest, file, 16<<20); errors.Is(err, io.EOF) {
			return hex.EncodeToString(digest.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}

// rememberFolder keeps the hashes that were computed while dir was written.
func (h hasher) rememberFolder(dir string, contents fetch.Contents) {
	for name, digest := range contents {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil {
			h.remember(path, info, digest)
		}
	}
}

func (h hasher) remember(path string, info fs.FileInfo, digest string) {
	if info.Size() >= rememberFrom && makeDirs(h.dir) == nil {
		_ = atomicfile.Write(h.memoPath(path), []byte(stamp(info)+digest), 0o600)
	}
}

func (h hasher) memoPath(path string) string {
	return filepath.Join(h.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(path))))
}

// stamp changes whenever the file does.
func stamp(info fs.FileInfo) string {
	return fmt.Sprintf("%d %d %s\n", info.Size(), info.ModTime().UnixNano(), systemStamp(info))
}
