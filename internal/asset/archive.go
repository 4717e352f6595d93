package asset

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/value"
)

// format is how an archive file is packed.
type format int

const (
	notPacked format = iota
	tarFormat
	gzipFormat
	zipFormat
)

const knownExtensions = ".tar, .tgz, .tar.gz, .zip or .jar"

func formatOf(archive value.Blob) format {
	name := archive.Path
	if address, err := url.Parse(archive.URI); name == "" && err == nil {
		name = address.Path
	}
	switch extension := path.Ext(name); {
	case extension == ".tar":
		return tarFormat
	case extension == ".tgz" || strings.HasSuffix(name, ".tar.gz"):
		return gzipFormat
	case extension == ".zip" || extension == ".jar":
		return zipFormat
	}
	return notPacked
}

// visitor takes one file of an archive.
type visitor func(name string, size int64, content io.Reader) error

// writeTar writes an archive's files as the tar stream that Pulumi hashes.
func writeTar(ctx context.Context, w io.Writer, archive value.Blob, dir string) error {
	out, seen := tar.NewWriter(w), map[string]bool{}
	err := walk(ctx, archive, dir, func(name string, size int64, content io.Reader) error {
		if seen[name] {
			return nil
		}
		seen[name] = true
		err := out.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: size})
		if err == nil {
			_, err = io.Copy(out, &stream{ctx: ctx, ReadCloser: io.NopCloser(content)})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func walk(ctx context.Context, archive value.Blob, dir string, visit visitor) error {
	switch packed := formatOf(archive); {
	case packed != notPacked:
		content, err := open(ctx, archive, dir)
		if err != nil {
			return err
		}
		defer content.Close()
		if packed == zipFormat {
			return walkZip(content, visit)
		}
		return walkTar(content, packed, visit)
	case archive.Path != "":
		return walkFolder(ctx, locate(archive.Path, dir), visit)
	case archive.URI != "":
		return errors.New("the path of its URI must end in " + knownExtensions)
	case archive.Members.IsNull() && archive.Hash != "" && archive.Hash != emptyArchiveHash:
		return errNoContent
	}
	return walkMembers(ctx, archive.Members, dir, visit)
}

// emptyArchiveHash is the SHA-256 of a tar stream with no files.
const emptyArchiveHash = "5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef"

func walkMembers(ctx context.Context, members value.Value, dir string, visit visitor) error {
	for _, member := range members.Fields() {
		var err error
		switch member.Value.Kind() {
		case value.KindAsset:
			err = visitAsset(ctx, member.Key, member.Value.Blob(), dir, visit)
		case value.KindArchive:
			err = walk(ctx, member.Value.Blob(), dir, func(name string, size int64, content io.Reader) error {
				return visit(path.Join(member.Key, name), size, content)
			})
		default:
			err = fmt.Errorf("its member %q is neither an asset nor an archive", member.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func visitAsset(ctx context.Context, name string, asset value.Blob, dir string, visit visitor) error {
	content, err := open(ctx, asset, dir)
	if err != nil {
		return err
	}
	defer content.Close()
	if content.size >= 0 {
		return visit(name, content.size, content)
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return visit(name, int64(len(data)), bytes.NewReader(data))
}

func walkFolder(ctx context.Context, root string, visit visitor) error {
	if info, err := os.Stat(root); err != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is neither a folder nor a %s file", root, knownExtensions)
	}
	// Pulumi takes a root that is a link for an empty folder, and so never sees its files
	// change. Here it is followed.
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("in %s: %w", root, err)
		case entry.Name() == ".pulumi" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".pulumi" || entry.IsDir():
			return nil
		}
		if target, err := os.Stat(filepath.Join(root, name)); err != nil || target.IsDir() {
			return err
		}
		return visitAsset(ctx, name, value.Blob{Path: name}, root, visit)
	})
}

func walkTar(content io.Reader, packed format, visit visitor) (err error) {
	if packed == gzipFormat {
		if content, err = gzip.NewReader(content); err != nil {
			return err
		}
	}
	files := tar.NewReader(content)
	for {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader:
			continue
		case header.Typeflag != tar.TypeReg:
			return fmt.Errorf("%q in a tar file is neither a file nor a folder", header.Name)
		}
		if err := visit(path.Clean(header.Name), header.Size, files); err != nil {
			return err
		}
	}
}

func walkZip(content *stream, visit visitor) error {
	source, seekable := content.ReadCloser.(io.ReaderAt)
	size := content.size
	if !seekable {
		data, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		source, size = bytes.NewReader(data), int64(len(data))
	}
	files, err := zip.NewReader(source, size)
	if err != nil {
		return err
	}
	for _, file := range files.File {
		if file.FileInfo().IsDir() {
			continue
		}
		member, err := file.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(visit(path.Clean(file.Name), file.FileInfo().Size(), member), member.Close()); err != nil {
			return err
		}
	}
	return nil
}
