package fetch

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"
)

type entry struct {
	name string
	mode fs.FileMode
	size int
}

func archiveOf(t *testing.T, entries ...entry) string {
	var data bytes.Buffer
	writer := zip.NewWriter(&data)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		header.SetMode(e.mode | 0o600)
		file, err := writer.CreateHeader(header)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := file.Write(make([]byte, e.size)); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "a.zip")
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUnzipHashesAsTerraformDoes(t *testing.T) {
	dir := t.TempDir()
	contents, err := Unzip(t.Context(), archiveOf(t, entry{"terraform-provider-a_v1.0.0", 0, 9}, entry{"docs/", fs.ModeDir, 0}, entry{"docs/LICENSE", 0, 3}), dir)
	if err != nil {
		t.Fatal(err)
	}
	if want, err := dirhash.HashDir(dir, "", dirhash.Hash1); err != nil || contents.Hash() != want {
		t.Errorf("got %s, want %s (%v)", contents.Hash(), want, err)
	}
	if info, err := os.Stat(filepath.Join(dir, "terraform-provider-a_v1.0.0")); err != nil || runtime.GOOS != "windows" && info.Mode()&0o100 == 0 {
		t.Errorf("the provider is not executable: %v, %v", info, err)
	}
}

func TestUnzipRefusesBeforeWriting(t *testing.T) {
	for bad, want := range map[entry]string{
		{"../out", 0, 1}:            "not a path inside",
		{"a/../../out", 0, 1}:       "not a path inside",
		{"/out", 0, 1}:              "not a path inside",
		{`..\out`, 0, 1}:            "not a path inside",
		{"link", fs.ModeSymlink, 1}: "is a link",
		{"bomb", 0, ratioFloor + 1}: "unpacks to more than",
	} {
		root := t.TempDir()
		_, err := Unzip(t.Context(), archiveOf(t, entry{"fine", 0, 1}, bad), filepath.Join(root, "into"))
		if written, _ := os.ReadDir(root); err == nil || !strings.Contains(err.Error(), want) || len(written) > 0 {
			t.Errorf("%s: got %v and wrote %v, want %q", bad.name, err, written, want)
		}
	}
}
