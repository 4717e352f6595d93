package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func check(t *testing.T, path, content string, perm fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Lstat(path)
	must(t, err)
	if string(data) != content || runtime.GOOS != "windows" && info.Mode() != perm {
		t.Errorf("%s holds %q with mode %v, want %q with %v", path, data, info.Mode(), content, perm)
	}
}

func TestWriteKeepsModeAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	must(t, Write(path, []byte("first, and longer"), 0o600))
	check(t, path, "first, and longer", 0o600)
	must(t, Write(path, []byte("second"), 0o644))
	check(t, path, "second", 0o600)
	for _, bad := range []string{dir, filepath.Join(dir, "missing", "file")} {
		if Write(bad, nil, 0o644) == nil {
			t.Errorf("wrote %s", bad)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestWriteFollowsLinks(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "a", "b"), 0o755))
	if err := os.Symlink(filepath.Join("a", "b"), filepath.Join(dir, "short")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	link := filepath.Join(dir, "short", "link")
	must(t, os.Symlink(filepath.Join("..", "target"), link))
	for _, content := range []string{"while the link dangles", "again"} {
		must(t, Write(link, []byte(content), 0o640))
		check(t, filepath.Join(dir, "a", "target"), content, 0o640)
	}
	loop := filepath.Join(dir, "loop")
	must(t, os.Symlink("loop", loop))
	if Write(loop, nil, 0o644) == nil {
		t.Error("wrote through a loop of links")
	}
}
