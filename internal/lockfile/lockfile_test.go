package lockfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var (
	h1 = "h1:" + strings.Repeat("A", 43) + "="
	zh = "zh:" + strings.Repeat("0", 64)

	sample = File{
		"tls": {Source: "terraform:hashicorp/tls", Version: "4.3.0", Releases: map[string]Release{
			"4.3.0": {"linux_amd64": {h1, zh}, "darwin_arm64": {Archive: zh}},
		}},
		"random": {Source: "builtin"},
	}
	sampleText = "# Written by Corbel; commit it. `corbel install --upgrade` moves the pins.\n" + `lockVersion: 1
packages:
  random:
    source: builtin
  tls:
    source: terraform:hashicorp/tls
    version: 4.3.0
    hashes:
      4.3.0:
        darwin_arm64:
          - ` + zh + `
        linux_amd64:
          - ` + h1 + `
          - ` + zh + "\n"
)

func projectWith(t *testing.T, text string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, Name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func wantText(t *testing.T, dir, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, Name)); err != nil || string(got) != want {
		t.Errorf("the file is\n%s\n(%v), want\n%s", got, err, want)
	}
}

func addSample(file File) error {
	maps.Copy(file, sample)
	return nil
}

func TestWrittenForm(t *testing.T) {
	dir := t.TempDir()
	if _, err := Update(t.Context(), dir, addSample); err != nil {
		t.Fatal(err)
	}
	wantText(t, dir, sampleText)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestUnchangedPinsLeaveTheFileAlone(t *testing.T) {
	text := "\ufeff" + strings.ReplaceAll(sampleText, "\n", "\r\n")
	dir := projectWith(t, text)
	if file, err := Read(dir); err != nil || !reflect.DeepEqual(file, sample) {
		t.Fatalf("read %v, %v", file, err)
	}
	if _, err := Update(t.Context(), dir, addSample); err != nil {
		t.Fatal(err)
	}
	wantText(t, dir, text)
}

func TestRefusedFilesStayUntouched(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(sampleText, from, to, 1) }
	for want, text := range map[string]string{
		"corbel.lock:1:14: it has format 2":         "lockVersion: 2\nnovelty: [1]\n",
		"corbel.lock:8: a merge conflict":           edit("    version: 4.3.0\n", "<<<<<<< HEAD\r\n    version: 4.3.0\n=======\n>>>>>>> b\n"),
		"corbel.lock:1: lockVersion is missing":     "",
		"whole number":                              "lockVersion: one\n",
		`corbel.lock:5:5: unknown key "sauce"`:      edit("source: builtin", "sauce: builtin"),
		`package "random" has no source`:            edit("    source: builtin\n", ""),
		`corbel.lock:8:14: "../x" is not a version`: edit("version: 4.3.0", "version: ../x"),
		`corbel.lock:12:13: "zh:12" is not`:         edit(zh, "zh:12"),
		"a second zh: hash":                         edit(h1, zh),
		"expected a list of hashes":                 edit("          - "+zh+"\n", ""),
		"expected a map":                            "lockVersion: 1\npackages: [a]\n",
		"corbel.lock:6:":                            edit("  tls:", "  random:"),
		"Restore corbel.lock":                       "lockVersion: 1\npackages: {",
	} {
		dir := projectWith(t, text)
		if _, err := Update(t.Context(), dir, addSample); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		wantText(t, dir, text)
	}
}

func TestAnyNameSurvives(t *testing.T) {
	text := rapid.OneOf(rapid.StringN(1, 20, -1), rapid.StringMatching(`[a1.:/ #-]{1,5}`), rapid.SampledFrom([]string{"null", "true", "1.0", "<<", "0x1"}))
	rapid.Check(t, func(t *rapid.T) {
		file := File{text.Draw(t, "name"): {Source: text.Draw(t, "source")}}
		if got, err := decode(file.encode()); err != nil || !reflect.DeepEqual(got, file) {
			t.Fatalf("%s\ncame back as %v, %v", file.encode(), got, err)
		}
	})
}

func TestRacingWritersLoseNothing(t *testing.T) {
	dir := t.TempDir()
	const writers = 16
	var work sync.WaitGroup
	for i := range writers {
		work.Go(func() {
			if _, err := Update(t.Context(), dir, func(file File) error {
				file[fmt.Sprint("p", i)] = Pin{Source: "builtin"}
				return nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	work.Wait()
	if file, err := Read(dir); err != nil || len(file) != writers {
		t.Errorf("got %d pins, %v", len(file), err)
	}
}

func TestWaitingForAWriterCanBeCancelled(t *testing.T) {
	dir := t.TempDir()
	_, err := Update(t.Context(), dir, func(File) error {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := Update(ctx, dir, addSample)
		return err
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
