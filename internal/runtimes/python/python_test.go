package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/value"
)

// project is a folder whose tools, in tools/, are scripts that note how they were called.
type project struct {
	t    *testing.T
	root string
	env  []string
}

func newProject(t *testing.T, files ...string) *project {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in tools are shell scripts")
	}
	p := &project{t: t, root: t.TempDir()}
	p.env = []string{"PATH=" + filepath.Join(p.root, "tools"), "PYTHONHOME=/elsewhere", "ROOT=" + p.root}
	for _, name := range append(files, mainFile) {
		p.script(name, "")
	}
	return p
}

func (p *project) write(name, content string) {
	path := filepath.Join(p.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) script(name, body string) {
	p.write(name, "#!/bin/sh\necho \""+name+" $*\" >>\"$ROOT/calls\"\n"+body)
}

// called checks the calls since it last did.
func (p *project) called(want ...string) {
	p.t.Helper()
	data, _ := os.ReadFile(filepath.Join(p.root, "calls"))
	p.write("calls", "")
	if got := strings.TrimSpace(strings.ReplaceAll(string(data), p.root, "ROOT")); got != strings.Join(want, "\n") {
		p.t.Errorf("the calls were %q, want %q", got, want)
	}
}

func (p *project) open(options string) (runtimes.Toolchain, error) {
	parsed, err := value.ParseJSON([]byte(options))
	if err != nil {
		p.t.Fatal(err)
	}
	opened, err := Open(runtimes.Source{
		Root: p.root, Dir: p.root, Options: parsed, Env: p.env,
		Cache: filepath.Join(p.root, "cache"), Log: func(diag.Diagnostic) {},
	})
	if err == nil {
		p.t.Cleanup(func() { _ = opened.Close() })
	}
	return opened, err
}

func (p *project) toolchain(options string) runtimes.Toolchain {
	p.t.Helper()
	opened, err := p.open(options)
	if err != nil {
		p.t.Fatal(err)
	}
	return opened
}

func (p *project) program(options string) *exec.Cmd {
	p.t.Helper()
	cmd, err := p.toolchain(options).Program(p.t.Context(), runtimes.Launch{})
	if err != nil {
		p.t.Fatal(err)
	}
	return cmd
}

func says(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", texts)
	}
	var got string
	for _, problem := range diag.From(err) {
		got += problem.Message + " " + problem.Hint + "\n"
	}
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("the error lacks %q: %s", text, got)
		}
	}
}

func TestBadOptionsAreRefusedTogether(t *testing.T) {
	_, err := newProject(t).open(`{"virtualEnv": "x", "virtualenv": 1, "toolchain": "conda", "typechecker": "ty"}`)
	says(t, err, `no option "virtualEnv"`, "virtualenv of the python runtime must be a string", `"conda"`, `"ty"`)
}

func TestInterpreter(t *testing.T) {
	for name, test := range map[string]struct {
		options, files, env, want string
	}{
		"python3 first":       {`null`, "tools/python tools/python3", "", "tools/python3"},
		"python":              {`null`, "tools/python", "", "tools/python"},
		"named":               {`null`, "tools/python3 tools/pypy", "PULUMI_PYTHON_CMD=pypy", "tools/pypy"},
		"virtualenv":          {`{"virtualenv": "v"}`, "v/bin/python tools/pypy", "PULUMI_PYTHON_CMD=pypy", "v/bin/python"},
		"plugin":              {`null`, "PulumiPlugin.yaml venv/bin/python", "", "venv/bin/python"},
		"uv's lock file":      {`null`, "uv.lock poetry.lock .venv/bin/python", "", ".venv/bin/python"},
		"uv's variable":       {`{"toolchain": "uv"}`, "v/bin/python", "UV_PROJECT_ENVIRONMENT=v", "v/bin/python"},
		"pip over lock files": {`{"toolchain": "pip"}`, "uv.lock .venv/bin/python tools/python3", "", "tools/python3"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, strings.Fields(test.files)...)
			p.env = append(p.env, strings.Fields(test.env)...)
			cmd := p.program(test.options)
			if want := filepath.Join(p.root, test.want); cmd.Path != want || cmd.Dir != p.root {
				t.Errorf("it runs %s in %s, want %s", cmd.Path, cmd.Dir, want)
			}
			path, _ := proc.Getenv(cmd.Env, "PATH")
			_, hasHome := proc.Getenv(cmd.Env, "PYTHONHOME")
			if !strings.HasPrefix(path, filepath.Dir(cmd.Path)) || hasHome != strings.HasPrefix(test.want, "tools") {
				t.Errorf("the environment is %q", cmd.Env)
			}
			p.called()
		})
	}
}

func TestWhatIsMissingNamesItsCure(t *testing.T) {
	for _, test := range []struct{ options, files, want string }{
		{`null`, "", "Install Python"},
		{`{"virtualenv": "v"}`, "tools/python3", "does not exist Run `corbel install`"},
		{`{"virtualenv": "v"}`, "v/file", "holds no python Run `corbel install`"},
		{`null`, "uv.lock pyproject.toml", "`corbel install`"},
		{`null`, "uv.lock pyproject.toml .venv/bin/python", "pipx install uv"},
		{`null`, "poetry.lock pyproject.toml", "pipx install poetry"},
		{`{"toolchain": "poetry"}`, "tools/poetry", "poetry init"},
	} {
		_, err := newProject(t, strings.Fields(test.files)...).toolchain(test.options).Program(t.Context(), runtimes.Launch{})
		says(t, err, test.want)
	}
}

func TestUVSyncsOnlyAfterAChange(t *testing.T) {
	p := newProject(t, "uv.lock", pyproject, ".venv/bin/python", "tools/uv")
	if err := p.toolchain("null").Install(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.program("null")
	p.called("tools/uv sync")
	p.write("uv.lock", "newer")
	p.program("null")
	p.program("null")
	p.called("tools/uv sync --inexact --quiet")
}

func TestPoetryIsAskedOnlyAfterAChange(t *testing.T) {
	p := newProject(t, "poetry.lock", pyproject, "envs/a/bin/python", "envs/a/pyvenv.cfg", "envs/b/bin/python")
	for _, env := range []string{"a", "b"} {
		p.script("tools/poetry", "echo a warning; echo $ROOT/envs/"+env+"/bin/python")
		p.write("envs/envs.toml", env)
		for range 2 {
			if got := p.program("null").Path; got != filepath.Join(p.root, "envs", env, "bin", "python") {
				t.Errorf("it runs %s, want environment %s", got, env)
			}
		}
		p.called("tools/poetry run python -c import sys; print(sys.executable)")
	}
}

func TestPluginThatIsAPackage(t *testing.T) {
	p := newProject(t, "PulumiPlugin.yaml", "venv/bin/python", "venv/bin/pip3")
	if err := os.Remove(filepath.Join(p.root, mainFile)); err != nil {
		t.Fatal(err)
	}
	plugin := p.toolchain("null")
	_, err := plugin.Plugin(t.Context(), "engine")
	says(t, err, "nothing to run")
	p.write(pyproject, "[project]\nname = 'my-parts' # note\n[[project.authors]]\nname = \"Ada\"\n[build-system]")
	if err := plugin.Install(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.called("venv/bin/python -m pip install -e .")
	cmd, err := plugin.Plugin(t.Context(), "engine")
	if err != nil || !slices.Equal(cmd.Args[3:], []string{"module", "pulumi.run.plugin", "my-parts", "engine"}) {
		t.Errorf("got %v, %v", cmd, err)
	}
}

func TestTypeCheckerRunsOnce(t *testing.T) {
	for body, want := range map[string]string{
		"":                                  "",
		"echo main.py:3: error; exit 1":     "main.py:3: error",
		"echo No module named mypy; exit 1": "corbel install",
	} {
		p := newProject(t)
		p.script(".venv/bin/python", body)
		program := p.toolchain(`{"virtualenv": ".venv", "typechecker": "mypy"}`)
		for range 2 {
			if _, err := program.Program(t.Context(), runtimes.Launch{}); err != nil {
				t.Fatal(err)
			}
		}
		if err := program.Check(t.Context()); want != "" {
			says(t, err, want)
		} else if err != nil {
			t.Error(err)
		}
		p.called(`.venv/bin/python -m mypy --exclude ^\.venv/ .`)
	}
}

func TestPlugins(t *testing.T) {
	p := newProject(t)
	p.write("none.json", `{"resource": false}`)
	p.write("tls.json", `{"resource": true, "name": "terraform-provider", "version": "v1.0.0", "server": "github://x",
		"parameterization": {"name": "tls", "version": "4.1.0", "value": "e30="}}`)
	p.script("tools/python3", `echo '[{"name": "pulumi-aws-native", "version": "1.2a3.post4.dev5"},' \
		'{"name": "pulumi-policy", "version": "1.0.0"}, {"name": "pulumi-odd", "version": "1!2"},' \
		'{"name": "pulumi-parts", "version": "1", "file": "'$ROOT'/none.json"}, {"name": "tls", "file": "'$ROOT'/tls.json"}]'`)
	got, err := p.toolchain("null").Plugins(t.Context())
	want := []runtimes.Plugin{
		{Name: "aws-native", Version: "1.2.0-alpha.3+post4dev5"},
		{Name: "terraform-provider", Version: "1.0.0", DownloadURL: "github://x", Package: "tls", PackageVersion: "4.1.0", Parameter: []byte("{}")},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
