package codegen_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func identifiers(t *testing.T, only ...string) (names []string) {
	t.Helper()
	pkg, err := codegen.Describe(codegentest.Hostile(), providers.Implementation{}, only)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range pkg.Resources {
		names = append(names, r.Identifier)
	}
	for _, f := range pkg.Functions {
		names = append(names, f.Identifier)
	}
	for _, o := range pkg.Objects {
		names = append(names, o.Identifier)
	}
	return names
}

func TestIdentifiersArePlainAndDistinct(t *testing.T) {
	seen, plain := map[string]bool{"provider": true}, regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	for _, name := range identifiers(t) {
		if !plain.MatchString(name) || seen[strings.ToLower(name)] {
			t.Errorf("%q is odd, or is there twice", name)
		}
		seen[strings.ToLower(name)] = true
	}
}

func TestOnlyChooses(t *testing.T) {
	for only, want := range map[string]string{
		"Tree": "[Tree Other Node2 Knot]", "hostile:index:Empty,count": "[Empty Count]", "hostile:Empt*,Empty": "[Empty]", "getN*": "[GetNode Other Node2 Knot]",
	} {
		if got := strings.Replace(fmt.Sprint(identifiers(t, strings.Split(only, ",")...)), " ProviderNested", "", 1); got != want {
			t.Errorf("%s gives %s, want %s", only, got, want)
		}
	}
	for only, want := range map[string]string{"Treee": "hostile:Tree", "getNodee": "hostile:getNode", "Zz*": "no type or function"} {
		if _, err := codegen.Describe(codegentest.Hostile(), providers.Implementation{}, []string{only}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", only, err, want)
		}
	}
}

func TestCleanText(t *testing.T) {
	for text, want := range map[string]string{
		"A.\n\n{{% examples %}}\n## Example Usage\ncode\n{{% /examples %}}\n\nB.":                                "A.\n\nB.",
		"A.\n## Example Usage\ncode\n## Notes\nB.\n## Import\nrun":                                               "A.\n## Notes\nB.",
		"A<!--Start PulumiCodeChooser -->\ncode\n<!--End PulumiCodeChooser -->.":                                 "A.",
		`Set <span pulumi-lang-nodejs="aB" pulumi-lang-go="AB">a_b</span> or <span pulumi-lang-go="C">c</span>.`: "Set aB or c.",
		"a\x1b[1m\u202e\x00\ufeffb\r\nc\u2028d\xff":                                                              "a[1mb\nc d\ufffd",
	} {
		if got := codegen.CleanText(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestManualIsSafeToShowAndItsExamplesAreYAML(t *testing.T) {
	hostile := codegentest.Hostile()
	for _, name := range slices.Concat(hostile.Resources(), hostile.Functions(), []string{"", "pulumi:providers:hostile"}) {
		text, err := codegen.Manual(hostile, providers.Implementation{Source: "a\x1b"}, name)
		if err != nil || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("%s: %v, %q", name, err, text)
		}
		_, example, found := strings.Cut(text, "\nExample\n")
		if _, problems := yamldoc.Parse("example", []byte(example)); problems.Err() != nil || found == (name == "") {
			t.Errorf("%s: %v in\n%s", name, problems.Err(), example)
		}
	}
	text, _ := codegen.Manual(hostile, providers.Implementation{}, "Kinds")
	for _, want := range []string{"password: string, required, secret, a change replaces the resource", "deep: map of list of map of any value", "Values: -1, 1, 0.5", "password: TEXT"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestWriteTouchesOnlyWhatItGenerated(t *testing.T) {
	dir := t.TempDir()
	plant := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	step := func(language string, files codegen.Files, refusal, holds string) {
		t.Helper()
		if err := (codegen.Output{Dir: dir, Package: "p", Language: language, Files: files}).Write(); (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("got %v, want %q", err, refusal)
		}
		var found []string
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
			if content, _ := os.ReadFile(filepath.Join(dir, name)); name[0] != '.' {
				found = append(found, name+"="+string(content))
			}
			return nil
		})
		if got := strings.Join(found, " "); got != holds {
			t.Errorf("the folder holds %q, want %q", got, holds)
		}
	}
	plant("mine", "m")
	step("go", codegen.Files{"a": []byte("1"), "b": []byte("1"), "sub/c": []byte("1")}, "", "a=1 b=1 mine=m sub= sub/c=1")
	step("go", codegen.Files{"a": []byte("2"), "mine": []byte("2")}, "in the way", "a=1 b=1 mine=m sub= sub/c=1")
	step("go", codegen.Files{"../out": nil}, "outside", "a=1 b=1 mine=m sub= sub/c=1")
	step("cue", codegen.Files{"a": []byte("2")}, `holds the "go" SDK`, "a=1 b=1 mine=m sub= sub/c=1")
	plant("b", "now mine")
	step("go", codegen.Files{"a": []byte("2")}, "", "a=2 b=now mine mine=m")
	plant("a", "// "+codegen.Banner+"\nedited")
	step("go", codegen.Files{"a": []byte("3")}, "", "a=3 b=now mine mine=m")
	plant(codegen.ManifestName, `{"version": 2, "files": []}`)
	step("go", codegen.Files{}, "newer Corbel", "a=3 b=now mine mine=m")
}
