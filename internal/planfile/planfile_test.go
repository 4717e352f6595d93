package planfile

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestAVersion1PlanOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/plan.json")
	if err != nil {
		t.Fatal(err)
	}
	keys := &secret.Keyring{File: "testdata/v1/sample.key"}
	opened, err := Decode(data, Stack{ID: "sample", Project: "shop", Name: "dev"}, func() (value.Cipher, error) {
		return keys.Key(secret.Provider{Type: secret.KeyFile, State: "7a30d44f3e6a524a"})
	})
	if err != nil {
		t.Fatal(err)
	}
	word := opened.Content.Get("config").Get("shop:word")
	if !word.IsSecret() || word.Text() != "opensesame" || string(opened.Seed) != "seed" || !slices.Equal(opened.Limits.Targets, []string{"web"}) {
		t.Errorf("the plan reads as %+v", opened)
	}
}

func TestOnlyCodeCountsAsSource(t *testing.T) {
	digestsOf := func(newline string) map[string][]byte {
		dir, digests := t.TempDir(), map[string][]byte{}
		for _, name := range []string{
			"index.ts", "lib/net.py", "package.json", "pom.xml", "build/kept.go",
			"plan.json", "preview.md", "node_modules/x/index.js", ".git/hook.py", "env/pyvenv.cfg", "env/site.py", "target/Made.java",
		} {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(name+newline), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if err := AddSources(digests, dir, dir); err != nil {
			t.Fatal(err)
		}
		return digests
	}
	digests := digestsOf("\n")
	if got, want := slices.Sorted(maps.Keys(digests)), []string{"build/kept.go", "index.ts", "lib/net.py", "package.json", "pom.xml"}; !slices.Equal(got, want) {
		t.Errorf("the sources are %q, want %q", got, want)
	}
	if !reflect.DeepEqual(digests, digestsOf("\r\n")) || reflect.DeepEqual(digests, digestsOf(";\n")) {
		t.Error("a file's content must count, and its line endings must not")
	}
}
