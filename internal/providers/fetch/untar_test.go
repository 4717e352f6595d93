package fetch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUntar(t *testing.T) {
	for _, test := range []struct {
		entry tar.Header
		cut   int
		want  string
	}{
		{entry: tar.Header{Name: "./bin/tool", Size: 3}},
		{entry: tar.Header{Name: "./bin/tool", Size: 3}, cut: 4, want: "cannot read"},
		{entry: tar.Header{Name: "../outside"}, want: "not a path inside"},
		{entry: tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: ".."}, want: "a link"},
		{entry: tar.Header{Name: "link", Typeflag: tar.TypeLink, Linkname: "other"}, want: "a link"},
		{entry: tar.Header{Name: "zeros", Size: ratioFloor + 1}, want: "times its size"},
	} {
		var out bytes.Buffer
		zipped := gzip.NewWriter(&out)
		writer := tar.NewWriter(zipped)
		err := errors.Join(writer.WriteHeader(&tar.Header{Name: "./", Typeflag: tar.TypeDir}), writer.WriteHeader(&test.entry))
		_, writeErr := writer.Write(make([]byte, test.entry.Size))
		root := t.TempDir()
		archive := filepath.Join(root, "archive")
		if err := errors.Join(err, writeErr, writer.Close(), zipped.Close(), os.WriteFile(archive, out.Bytes()[:out.Len()-test.cut], 0o600)); err != nil {
			t.Fatal(err)
		}
		contents, err := Untar(t.Context(), archive, filepath.Join(root, "into"))
		if test.want == "" && (err != nil || contents["bin/tool"] == "") || test.want != "" && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%s: got %v, %v; want %q", test.entry.Name, contents, err, test.want)
		}
	}
}
