//go:build unix

package builtin

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

func (h *harness) wantFile(name, content string, mode fs.FileMode) {
	h.t.Helper()
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	must(h.t, err)
	info, err := os.Stat(filepath.Join(h.dir, name))
	must(h.t, err)
	if string(data) != content || info.Mode() != mode {
		h.t.Errorf("%s holds %q with the mode %v", name, data, info.Mode())
	}
}

func (h *harness) read(prior *providers.Object) (*providers.Object, error) {
	return h.Read(h.t.Context(), providers.ReadRequest{URN: h.urn, Prior: prior})
}

func TestFileLifecycle(t *testing.T) {
	h := start(t, "local:File")
	file := h.apply(nil, `{"filename": "./out//deep/a.txt", "content": "one"}`)
	h.wantFile("out/deep/a.txt", "one", 0o644)
	if file.ID.Text() != "out/deep/a.txt" {
		t.Errorf("the ID is %v", file.ID)
	}
	file = h.apply(file, `{"filename": "out/deep/a.txt", "content": "two", "filePermission": "400"}`)
	h.wantFile("out/deep/a.txt", "two", 0o400)
	file = h.apply(file, `{"filename": "out/deep/a.txt", "content": "", "filePermission": "0777"}`)
	h.wantFile("out/deep/a.txt", "", 0o777)
	for range 2 {
		must(t, h.remove(file))
		if got, err := h.read(file); got != nil || err != nil {
			t.Errorf("read %v, %v", got, err)
		}
	}
}

func TestFileReplacementOrder(t *testing.T) {
	h := start(t, "local:File")
	prior := h.apply(nil, `{"filename": "real/a", "content": "x"}`)
	must(t, os.Symlink("real", filepath.Join(h.dir, "link")))
	for filename, want := range map[string]struct{ replace, deleteFirst bool }{
		"real/a":          {false, true}, // should the engine force a replacement
		"./real/a":        {false, true},
		"real/ab":         {true, false},
		"real/a/b":        {true, true},
		"link/a":          {true, true},
		h.dir + "/real/a": {true, true},
		"?":               {true, true},
	} {
		plan := h.plan(prior, `{"filename": "`+filename+`", "content": "x"}`)
		if (len(plan.Replace) > 0) != want.replace || plan.DeleteFirst != want.deleteFirst {
			t.Errorf("%s: replaces %v, delete first %v", filename, plan.Replace, plan.DeleteFirst)
		}
	}
}

func TestFileDriftIsRepaired(t *testing.T) {
	const inputs = `{"filename": "a", "content": "!!wanted"}`
	h := start(t, "local:File")
	file := h.apply(nil, inputs)
	if same, err := h.read(file); err != nil || !same.Outputs.Identical(file.Outputs) || !same.Inputs.Identical(file.Inputs) {
		t.Errorf("read %v, %v", same, err)
	}
	must(t, os.WriteFile(filepath.Join(h.dir, "a"), []byte("edited"), 0))
	must(t, os.Chmod(filepath.Join(h.dir, "a"), 0o600))
	drifted, err := h.read(file)
	must(t, err)
	if plan := h.plan(drifted, inputs); !plan.Changed || len(plan.Replace) > 0 || !plan.Before.Get("content").Identical(parse(`"!!edited"`)) {
		t.Errorf("planned %+v", plan)
	}
	if h.plan(drifted, inputs, value.KeyPath("content"), value.KeyPath("filePermission")).Changed {
		t.Error("ignored drift is a change")
	}
	h.apply(drifted, inputs)
	h.wantFile("a", "wanted", 0o644)
}

func TestFolderInAFilesPlace(t *testing.T) {
	const inputs = `{"filename": "!!canary", "content": ""}`
	h := start(t, "local:File")
	file := h.apply(nil, inputs)
	if !file.ID.IsSecret() {
		t.Error("the ID gives the name away")
	}
	path := filepath.Join(h.dir, "canary")
	must(t, os.Remove(path))
	must(t, os.Mkdir(path, 0o755))
	_, err := h.read(file)
	wantError(t, err, "not a regular file")
	_, err = h.try(nil, inputs)
	wantError(t, err, "not a regular file")
	wantError(t, h.remove(file), "not a regular file")
}

func TestFileImport(t *testing.T) {
	h := start(t, "local:File")
	if found, err := h.find("a"); found != nil || err != nil {
		t.Errorf("found %v, %v", found, err)
	}
	must(t, os.WriteFile(filepath.Join(h.dir, "a"), []byte("text"), 0o600))
	found, err := h.find("./a")
	must(t, err)
	if found.ID.Text() != "a" || h.plan(found, `{"filename": "./a", "content": "text", "filePermission": "600"}`).Changed {
		t.Errorf("found %+v", found)
	}
}
