package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func tree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func named(name string) string { return "name: " + name + "\nruntime: yaml\n" }

func TestDiscoverFindsOnlyWhatIsDeployed(t *testing.T) {
	root := tree(t, map[string]string{
		"Pulumi.yaml":                   named("top") + "main: program\n",
		"program/Pulumi.yaml":           named("top"),
		"apps/web/Corbel.json":          `{"name": "web", "runtime": "nodejs"}`,
		"apps/web/inner/Pulumi.yml":     named("inner"),
		"broken/Pulumi.yaml":            "\ufeffname: 'hurt'\r\nruntime: [\r\n",
		"nameless/Pulumi.yaml":          "{",
		".git/Pulumi.yaml":              named("x"),
		"node_modules/a/Pulumi.yaml":    named("x"),
		"vendor/a/Pulumi.yaml":          named("x"),
		"env/pyvenv.cfg":                "",
		"env/lib/Pulumi.yaml":           named("x"),
		"kit/PulumiPlugin.yaml":         "runtime: yaml",
		"kit/example/Pulumi.yaml":       named("x"),
		"kit/live/Pulumi.yaml":          named("live"),
		"kit/live/Pulumi.prod.yaml":     "",
		"templates/a/Pulumi.yaml":       named("${PROJECT}"),
		"templates/b/Pulumi.yaml":       named("x") + "template: {description: b}\n",
		"from-template/Pulumi.yaml":     named("made") + "template: {description: b}\n",
		"from-template/Pulumi.dev.yaml": "",
	})
	outside := tree(t, map[string]string{"Pulumi.yaml": named("outside")})
	for link, target := range map[string]string{"apps/loop": root, "apps/away": outside} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	found, warnings, err := Discover(root)
	var got []string
	for _, f := range found {
		if got = append(got, f.Dir+"="+f.Name); (f.Err != nil) != (f.Dir == "broken" || f.Dir == "nameless") {
			t.Errorf("%s: %v", f.Dir, f.Err)
		}
	}
	want := []string{".=top", "apps/web=web", "apps/web/inner=inner", "broken=hurt", "from-template=made", "kit/live=live", "nameless="}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("found %q, %v; want %q", got, err, want)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0].Message, "away") {
		t.Errorf("the warnings are %v", warnings)
	}
}

func TestDiscoverRefuses(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"the folders a and b both hold a project named same": {"a/Pulumi.yaml": named("same"), "b/Pulumi.yaml": named("same")},
		"there is no project in or below":                    {"a/notes.txt": ""},
	} {
		if _, _, err := Discover(tree(t, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
