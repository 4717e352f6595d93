package tfregistry

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxEntries      = 10_000
	maxUnpackedSize = 8 << 30
	// Executables shrink to about a fifth. The ratio counts only above ratioFloor bytes.
	maxRatio   = 100
	ratioFloor = 16 << 20
)

// Contents has the hexadecimal SHA-256 of each file of a package, by slash-separated name.
type Contents map[string]string

// Hash is the package's "h1:" hash, the same as Terraform's and OpenTofu's.
func (c Contents) Hash() string {
	summary := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(summary, "%s  %s\n", c[name], name)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(summary.Sum(nil))
}

// Unzip unpacks an archive into the empty folder dir, and flushes its files to disk.
// It writes nothing from an archive that holds a link, leads out of dir or is too large.
func Unzip(ctx context.Context, archive, dir string) (Contents, error) {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	defer reader.Close()
	info, err := os.Stat(archive)
	if err != nil {
		return nil, err
	}
	if err := checkEntries(reader.File, uint64(info.Size())); err != nil {
		return nil, err
	}
	contents := Contents{}
	for _, entry := range reader.File {
		if entry.Mode().IsDir() {
			continue
		}
		name := path.Clean(entry.Name)
		if contents[name], err = extract(ctx, entry, filepath.Join(dir, name)); err != nil {
			return nil, fmt.Errorf("cannot unpack %q: %w", entry.Name, err)
		}
	}
	return contents, nil
}

// checkEntries can trust the stated sizes, since archive/zip fails an entry that outgrows its own.
func checkEntries(entries []*zip.File, packedSize uint64) error {
	if len(entries) > maxEntries {
		return fmt.Errorf("the archive has more than %d entries", maxEntries)
	}
	room := min(maxUnpackedSize, max(ratioFloor, packedSize*maxRatio))
	for _, entry := range entries {
		switch {
		case !filepath.IsLocal(entry.Name) || strings.ContainsAny(entry.Name, "\\\n"):
			return fmt.Errorf("the archive's entry %q is not a path inside it", entry.Name)
		case !entry.Mode().IsDir() && !entry.Mode().IsRegular():
			return fmt.Errorf("the archive's entry %q is a link or a device", entry.Name)
		case entry.UncompressedSize64 > room:
			return fmt.Errorf("the archive unpacks to more than %d GiB or %d times its size", maxUnpackedSize>>30, maxRatio)
		}
		room -= entry.UncompressedSize64
	}
	return nil
}

func extract(ctx context.Context, entry *zip.File, target string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return "", err
	}
	source, err := entry.Open()
	if err != nil {
		return "", err
	}
	defer source.Close()
	// An archive made on Windows marks nothing as executable.
	mode := os.FileMode(0o644)
	if entry.Mode()&0o111 != 0 || strings.HasPrefix(filepath.Base(target), "terraform-provider-") {
		mode = 0o755
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	interrupt := writerFunc(func(chunk []byte) (int, error) { return len(chunk), ctx.Err() })
	_, err = io.Copy(io.MultiWriter(interrupt, file, digest), source)
	return hex.EncodeToString(digest.Sum(nil)), errors.Join(err, file.Sync(), file.Close())
}
