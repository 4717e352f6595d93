package golang

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/value"
)

const goMod = "module example.com/p\n\ngo 1.21\n"

func printing(text string) string {
	return "package main\n\nfunc main() { print(\"" + text + "\") }\n"
}

func newSource(t *testing.T, options string, files map[string]string) runtimes.Source {
	t.Helper()
	dir := t.TempDir()
	source := runtimes.Source{Root: dir, Dir: dir, Cache: t.TempDir(), Env: append(os.Environ(), "GOPROXY=off", "GOWORK=off"), Log: func(diag.Diagnostic) {}}
	var err error
	if source.Options, err = value.ParseJSON([]byte(options)); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		write(t, source.Path(name), content)
	}
	return source
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func program(t *testing.T, source runtimes.Source) (runtimes.Toolchain, *exec.Cmd) {
	t.Helper()
	tools, err := Open(source)
	if err != nil {
		t.Fatal(err)
	}
	cmd, err := tools.Program(t.Context(), runtimes.Launch{})
	if err != nil {
		t.Fatal(err)
	}
	return tools, cmd
}

func prints(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("it printed %q (%v), want %q", got, err, want)
	}
}

func TestRunsShareBuildsAndKeepTheirOwn(t *testing.T) {
	t.Parallel()
	source := newSource(t, "null", map[string]string{"go.mod": goMod, "main.go": printing("one")})
	first, built := program(t, source)
	_, reused := program(t, source)
	a, _ := os.Stat(built.Path)
	if b, _ := os.Stat(reused.Path); !os.SameFile(a, b) {
		t.Error("an unchanged program was linked again")
	}

	write(t, source.Path("main.go"), printing("two"))
	_, edited := program(t, source)
	prints(t, edited, "two")
	secondPass, err := first.Program(t.Context(), runtimes.Launch{})
	if err != nil {
		t.Fatal(err)
	}
	prints(t, secondPass, "one")

	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(built.Path); err == nil {
		t.Error("Close left the run's executable")
	}
	prints(t, reused, "one")
}

func TestBuildTargetThenBinary(t *testing.T) {
	t.Parallel()
	source := newSource(t, `{"buildTarget": "bin/app.exe"}`, map[string]string{"go.mod": goMod, "main.go": printing("built")})
	tools, _ := program(t, source)
	if err := tools.Close(); err != nil {
		t.Fatal(err)
	}
	source.Options, source.Env = value.MapOf(map[string]value.Value{"binary": value.String("bin/app.exe")}), nil
	_, cmd := program(t, source)
	prints(t, cmd, "built")
}

func TestProblems(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, options, code string
		want                []string
	}{
		{"unknown option", `{"buildtarget": "x"}`, "", []string{`no option "buildtarget"`, "buildTarget"}},
		{"both options", `{"binary": "x", "buildTarget": "y"}`, "", []string{"exclude each other"}},
		{"missing binary", `{"binary": "bin/app"}`, "", []string{"go build -o bin/app"}},
		{"folder as target", `{"buildTarget": "."}`, "", []string{"names the folder"}},
		{"compile errors", "null", "package main\n\nfunc main() {\n\tnope()\n\tmain(1)\n}\n", []string{"main.go:4:2", "undefined: nope", "main.go:5:7", "want ()"}},
		{"missing module", "null", "package main\n\nimport _ \"example.com/sdk\"\n", []string{"main.go:3:8", "corbel install"}},
		{"library", "null", "package library\n", []string{"package main"}},
		{"no go", "null", "", []string{"go.dev/dl"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := newSource(t, c.options, map[string]string{"go.mod": goMod, "main.go": c.code})
			if c.name == "no go" {
				source.Env = nil
			}
			tools, err := Open(source)
			if err == nil {
				_, err = tools.Program(t.Context(), runtimes.Launch{})
			}
			if err == nil {
				t.Fatal("no error")
			}
			var said string
			for _, problem := range diag.From(err) {
				said += problem.Pos.String() + " " + problem.Message + " " + problem.Hint + "\n"
			}
			for _, want := range c.want {
				if !strings.Contains(said, want) {
					t.Errorf("%q is not in:\n%s", want, said)
				}
			}
		})
	}
}

func TestPlugins(t *testing.T) {
	t.Parallel()
	source := newSource(t, "null", map[string]string{
		"go.mod": goMod + "require example.com/acme/pulumi-dns/sdk v1.2.4-0.20200403140640-efb5e2a48a86\nreplace example.com/acme/pulumi-dns/sdk => ./sdk\n",
		"main.go": `package main
import (
	_ "example.com/acme/pulumi-dns/sdk/go/dns/a"
	_ "example.com/acme/pulumi-dns/sdk/go/dns/b"
	_ "example.com/p/library"
	_ "example.com/p/tls"
)`,
		"sdk/go.mod":                    "module example.com/acme/pulumi-dns/sdk\n",
		"sdk/go/dns/pulumi-plugin.json": `{"resource": true, "server": "https://example.com"}`,
		"sdk/go/dns/a/a.go":             "package a",
		"sdk/go/dns/b/b.go":             "package b",
		"library/library.go":            "package library",
		"library/pulumi-plugin.json":    `{"resource": false, "name": "library"}`,
		"tls/tls.go":                    "package tls",
		"tls/pulumi-plugin.json":        `{"resource": true, "name": "bridge", "version": "1.0.0", "parameterization": {"name": "tls", "version": "4.0.0", "value": "aGk="}}`,
	})
	tools, err := Open(source)
	if err != nil {
		t.Fatal(err)
	}
	got, err := tools.Plugins(t.Context())
	want := []runtimes.Plugin{
		{Name: "dns", Version: "1.2.3", DownloadURL: "https://example.com"},
		{Name: "bridge", Version: "1.0.0", Package: "tls", PackageVersion: "4.0.0", Parameter: []byte("hi")},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}
