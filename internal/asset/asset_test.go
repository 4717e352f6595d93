package asset

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

type members = map[string]value.Value

func text(s string) value.Value          { return value.Asset(value.Blob{Text: s}) }
func file(path string) value.Value       { return value.Asset(value.Blob{Path: path}) }
func remote(uri string) value.Value      { return value.Asset(value.Blob{URI: uri}) }
func pathArchive(p string) value.Value   { return value.Archive(value.Blob{Path: p}) }
func remoteArchive(u string) value.Value { return value.Archive(value.Blob{URI: u}) }
func archiveOf(m members) value.Value    { return value.Archive(value.Blob{Members: value.MapOf(m)}) }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// fixture makes a folder of files and a server for them.
func fixture(t *testing.T) (dir, server string) {
	dir = t.TempDir()
	var zipped, tarred bytes.Buffer
	compressed := gzip.NewWriter(&tarred)
	z, tw := zip.NewWriter(&zipped), tar.NewWriter(compressed)
	for _, entry := range [][2]string{{"d/", ""}, {"d/z", "zed"}, {"./c", "sea"}} {
		w, err := z.Create(entry[0])
		must(t, err, tw.WriteHeader(&tar.Header{Name: entry[0], Size: int64(len(entry[1]))}))
		fmt.Fprint(io.MultiWriter(w, tw), entry[1])
	}
	must(t, z.Close(), tw.Close(), compressed.Close())
	for name, content := range map[string]string{
		"site/a.txt": "alpha", "site/a/b.txt": "beta", "site/.pulumi/x": "x", "site/é" + strings.Repeat("n", 120): "long",
		"p.zip": zipped.String(), "p.tgz": tarred.String(), "broken.zip": "not a zip",
	} {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644))
	}
	must(t, os.Symlink("a.txt", filepath.Join(dir, "site/link")), os.Symlink("a", filepath.Join(dir, "site/dirlink")),
		os.Symlink("site", filepath.Join(dir, "current")))

	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(dir)))
	routes.HandleFunc("/chunked", func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		fmt.Fprint(w, "alpha")
	})
	routes.HandleFunc("/huge", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(MaxRemoteSize+1))
	})
	s := httptest.NewServer(routes)
	t.Cleanup(s.Close)
	return dir, s.URL
}

func TestHashesEqualPulumis(t *testing.T) {
	// Pulumi's Go SDK gave these for the same files.
	const (
		alpha    = "8ed3f6ad685b959ead7022518e1af76cd816f8e8ec7ccdda1ed4018e8f2223f8"
		empty    = "5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef"
		folder   = "d4dc35b465446f2b428209823132d2a108ebac435be0821ad9575c21d9830c7f"
		flat     = "2d9317f0be0db0d802bd7d7b7a7b7a61a070440df7e4285aa533a449f0c8a26c"
		nested   = "eac0a77da38a4ec02ad293d05f9e3255b968d7be0b923d5d7d74b532f316d2ef"
		unpacked = "fcd8da22bd80d47005bf5f1b35e41c5cd49a333822c3cf8dde815af1efcbd117"
	)
	dir, server := fixture(t)
	zipped, err := os.ReadFile(filepath.Join(dir, "p.zip"))
	must(t, err)
	for name, c := range map[string]struct {
		v    value.Value
		want string
	}{
		"text":          {text("alpha"), alpha},
		"file":          {file("site/a.txt"), alpha},
		"file URI":      {remote("file://" + filepath.ToSlash(dir) + "/site/a.txt"), alpha},
		"download":      {remote(server + "/site/a.txt"), alpha},
		"no members":    {archiveOf(nil), empty},
		"folder":        {pathArchive("site"), folder},
		"linked folder": {pathArchive("current"), folder},
		"members":       {archiveOf(members{"x": text("one"), "f": file("site/a.txt"), "e": text("")}), flat},
		"unsized":       {archiveOf(members{"x": text("one"), "f": remote(server + "/chunked"), "e": text("")}), flat},
		"duplicate":     {archiveOf(members{".": pathArchive("site"), "a.txt": text("loses"), "sub": archiveOf(members{"y": text("two")})}), nested},
		"inner zip":     {archiveOf(members{"p": pathArchive("p.zip")}), unpacked},
		"inner tgz":     {archiveOf(members{"p": pathArchive("p.tgz")}), unpacked},
		"remote zip":    {archiveOf(members{"p": remoteArchive(server + "/p.zip?v=1")}), unpacked},
		"zip":           {pathArchive("p.zip"), fmt.Sprintf("%x", sha256.Sum256(zipped))},
		"known hash":    {value.Asset(value.Blob{Path: "absent", Hash: alpha}), alpha},
		"unknown":       {archiveOf(members{"x": value.Unknown()}), ""},
	} {
		got, err := Hash(t.Context(), c.v, dir)
		if err != nil || got.Blob().Hash != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got.Blob().Hash, err, c.want)
		}
	}
}

func TestHashKeepsMarks(t *testing.T) {
	v := value.List(archiveOf(members{"x": text("one").Secret()}).From(value.Origin{Resource: "r"})).Secret()
	got, err := Hash(t.Context(), v, "")
	must(t, err)
	archive := got.Items()[0]
	member := archive.Blob().Members.Get("x")
	if !got.IsSecret() || archive.IsSecret() || len(archive.Origins()) != 1 || !member.IsSecret() || member.Blob().Hash == "" {
		t.Errorf("got %v", got.Revealed())
	}
}

func TestHashAllocatesNothingWithoutAssets(t *testing.T) {
	v := value.MapOf(members{"a": value.Strings([]string{"x", "y"}), "b": value.Int(1)})
	if n := testing.AllocsPerRun(10, func() { _, _ = Hash(t.Context(), v, "") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestProblemsAreAllReported(t *testing.T) {
	dir, server := fixture(t)
	cases := map[string]value.Value{
		"absent":             file("absent"),
		"is a folder":        file("site"),
		"neither a folder":   pathArchive("site/a.txt"),
		"not a valid zip":    archiveOf(members{"p": pathArchive("broken.zip")}),
		"neither an asset":   archiveOf(members{"p": value.Int(1)}),
		"404":                remote(server + "/absent?token=canary"),
		"512 MiB":            remote(server + "/huge"),
		"not supported":      remote("gopher:x"),
		"ABSOLUTE":           remote("file:relative"),
		"must end in":        remoteArchive(server + "/site"),
		"does not exist":     value.MapOf(members{"canary": file("canary")}).Secret(),
		"only its hash is k": archiveOf(members{"p": value.Asset(value.Blob{Hash: "abc"})}),
	}
	_, err := Hash(t.Context(), value.MapOf(cases), dir)
	problems := diag.From(err)
	if len(problems) != len(cases) || strings.Contains(err.Error(), "canary") {
		t.Fatalf("got %v", err)
	}
	for _, problem := range problems {
		if !strings.Contains(problem.Message, problem.Path[0].Key) {
			t.Errorf("got %v", problem)
		}
	}
}

func TestReadAll(t *testing.T) {
	dir, server := fixture(t)
	for _, v := range []value.Value{text("alpha"), file("site/link"), remote(server + "/chunked")} {
		if got, err := ReadAll(t.Context(), v, dir); err != nil || string(got) != "alpha" {
			t.Errorf("%v: got %q, %v", v, got, err)
		}
	}
	if _, err := ReadAll(t.Context(), pathArchive("p.zip"), dir); err == nil {
		t.Error("an archive was read as an asset")
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ReadAll(ended, remote(server+"/chunked"), dir); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestUnsizedDownloadStopsAtTheLimit(t *testing.T) {
	content := &stream{ctx: t.Context(), ReadCloser: io.NopCloser(strings.NewReader("ab")), remote: true, read: MaxRemoteSize - 1}
	if _, err := io.ReadAll(content); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}
