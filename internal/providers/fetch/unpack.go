package fetch

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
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
		if contents[name], err = extractZipped(ctx, entry, filepath.Join(dir, name)); err != nil {
			return nil, fmt.Errorf("cannot unpack %q: %w", entry.Name, err)
		}
	}
	return contents, nil
}

// checkEntries can trust the stated sizes, since archive/zip fails an entry that outgrows its own.
func checkEntries(entries []*zip.File, packedSize uint64) error {
	room := allowanceFor(packedSize)
	for _, entry := range entries {
		if err := room.admit(entry.Name, entry.Mode().IsDir() || entry.Mode().IsRegular(), entry.UncompressedSize64); err != nil {
			return err
		}
	}
	return nil
}

// Untar is Unzip for a .tar.gz. After an error, dir may hold part of the archive.
func Untar(ctx context.Context, archive, dir string) (Contents, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	reader, room, contents := tar.NewReader(unzipped), allowanceFor(uint64(info.Size())), Contents{}
	for {
		entry, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// Gzip's checksum comes after the end of the entries.
			if _, err = io.Copy(io.Discard, io.LimitReader(unzipped, ratioFloor)); err == nil {
				return contents, nil
			}
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the archive: %w", err)
		}
		plain := slices.Contains([]byte{tar.TypeReg, tar.TypeDir, tar.TypeXGlobalHeader}, entry.Typeflag)
		if err := room.admit(entry.Name, plain, uint64(entry.Size)); err != nil {
			return nil, err
		}
		if name := path.Clean(entry.Name); entry.Typeflag == tar.TypeReg {
			if contents[name], err = extract(ctx, reader, entry.FileInfo().Mode(), filepath.Join(dir, name)); err != nil {
				return nil, fmt.Errorf("cannot unpack %q: %w", entry.Name, err)
			}
		}
	}
}

// allowance is what an archive may still unpack to.
type allowance struct {
	entries int
	bytes   uint64
}

func allowanceFor(packedSize uint64) *allowance {
	return &allowance{maxEntries, min(maxUnpackedSize, max(ratioFloor, packedSize*maxRatio))}
}

// admit takes an entry's share. A plain entry is a file or a folder.
func (a *allowance) admit(name string, plain bool, size uint64) error {
	switch {
	case a.entries == 0:
		return fmt.Errorf("the archive has more than %d entries", maxEntries)
	case !filepath.IsLocal(name) || strings.ContainsAny(name, "\\\n"):
		return fmt.Errorf("the archive's entry %q is not a path inside it", name)
	case !plain:
		return fmt.Errorf("the archive's entry %q is a link or a device", name)
	case size > a.bytes:
		return fmt.Errorf("the archive unpacks to more than %d GiB or %d times its size", maxUnpackedSize>>30, maxRatio)
	}
	a.entries--
	a.bytes -= size
	return nil
}

func extractZipped(ctx context.Context, entry *zip.File, target string) (string, error) {
	source, err := entry.Open()
	if err != nil {
		return "", err
	}
	defer source.Close()
	return extract(ctx, source, entry.Mode(), target)
}

func extract(ctx context.Context, source io.Reader, stated os.FileMode, target string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return "", err
	}
	// An archive made on Windows marks nothing as executable.
	mode := os.FileMode(0o644)
	if name := filepath.Base(target); stated&0o111 != 0 || strings.HasPrefix(name, "terraform-provider-") || strings.HasPrefix(name, "pulumi-resource-") {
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
