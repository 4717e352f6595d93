package catalog

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestAReplacedTerraformProviderGetsItsOwnSchema(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no change time, and no shell scripts")
	}
	mirror := testenv.Mirror(t, "random", "null")
	for _, wrapped := range []bool{false, true} {
		m := &machine{t: t, dir: t.TempDir(), home: t.TempDir()}
		binary := filepath.Join(m.dir, "provider")
		declared := binary
		if wrapped {
			declared = m.write(filepath.Join(m.dir, "wrapper"), "#!/bin/sh\nexec '"+binary+"'\n")
		}
		for name, token := range map[string]string{"random": "widget:random_string", "null": "widget:null_resource"} {
			found, _ := filepath.Glob(filepath.Join(mirror, "*", "*", name, "*", "*", "terraform-provider-*"))
			if len(found) == 0 {
				t.Fatalf("the mirror lacks %s", name)
			}
			content, err := os.ReadFile(found[0])
			m.must(err)
			// Both get one size and one time, as two reproducible builds may have.
			m.write(binary, string(content))
			m.must(os.Truncate(binary, 64<<20))
			m.must(os.Chtimes(binary, time.Time{}, time.Unix(1, 0)))

			c := New(Options{ProjectDir: m.dir, Home: m.home})
			resolved := &resolution{name: "widget"}
			terraformHost{catalog: c}.serve(resolved, declared)
			pkg, err := resolved.open()
			m.must(err)
			schema, err := pkg.Schema(t.Context())
			m.must(err)
			if _, err := schema.Resource(token); err != nil {
				t.Errorf("%s as %s: %v", name, filepath.Base(declared), err)
			}
			m.must(pkg.Close())
		}
		kept, _ := filepath.Glob(filepath.Join(m.home, "cache", "schemas", "*", "*", "*"))
		if want := map[bool]int{false: 1, true: 0}[wrapped]; len(kept) != want {
			t.Errorf("want %d cached schemas, got %s", want, strings.Join(kept, ", "))
		}
	}
}
