package python

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

const (
	pyproject    = "pyproject.toml"
	requirements = "requirements.txt"
)

// manager is a tool that makes environments: pip, uv or poetry.
type manager interface {
	install(ctx context.Context) error
	// interpreter finds the environment. It starts a tool only if something has changed since the last run.
	interpreter(ctx context.Context) (interpreter, error)
}

// chooseManager follows Pulumi: the option, else a lock file in the folder or above, else pip.
func chooseManager(source runtimes.Source, tool, venv string) manager {
	plugin := exists(filepath.Join(source.Root, "PulumiPlugin.yaml")) || exists(filepath.Join(source.Root, "PulumiPlugin.yml"))
	venv = resolve(source.Root, venv)
	switch {
	case tool == "uv", tool == "" && findUp(source.Dir, "uv.lock") != "":
		return newUV(source, venv)
	case tool == "poetry", tool == "" && findUp(source.Dir, "poetry.lock") != "":
		if venv != "" {
			source.Log(diag.Warningf(source.Pos, "the option virtualenv has no effect with poetry, which chooses the folder itself"))
		}
		return poetry{source}
	case plugin:
		// A plugin's dependencies stay apart from those of the program that uses it.
		return pip{Source: source, venv: cmp.Or(venv, filepath.Join(source.Root, "venv")), plugin: true}
	}
	return pip{Source: source, venv: venv}
}

// interpreter is a python executable, and the virtualenv that it belongs to, if known.
type interpreter struct{ path, venv string }

func inVenv(venv string) interpreter {
	if runtime.GOOS == "windows" {
		return interpreter{filepath.Join(venv, "Scripts", "python.exe"), venv}
	}
	return interpreter{filepath.Join(venv, "bin", "python"), venv}
}

func existingVenv(source runtimes.Source, venv string) (interpreter, error) {
	python := inVenv(venv)
	if exists(python.path) {
		return python, nil
	}
	problem := "does not exist"
	if exists(venv) {
		problem = "holds no python"
	}
	return interpreter{}, diag.Errorf(source.Pos, "the virtualenv %s %s", venv, problem).WithHint("Run `corbel install` to create it.")
}

// command runs the interpreter with its virtualenv activated.
func (i interpreter) command(source runtimes.Source, args ...string) *exec.Cmd {
	cmd := source.Command(i.path, args...)
	if i.venv == "" {
		return cmd
	}
	path := filepath.Dir(i.path)
	if rest, _ := proc.Getenv(source.Env, "PATH"); rest != "" {
		path += string(os.PathListSeparator) + rest
	}
	cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "PYTHONHOME=") })
	cmd.Env = append(cmd.Env, "VIRTUAL_ENV="+i.venv, "PATH="+path)
	return cmd
}

func findTool(source runtimes.Source, name string) (string, error) {
	path, err := proc.LookPath(source.Env, source.Dir, name)
	if err != nil {
		return "", diag.Errorf(source.Pos, "this project uses %s, which is not on PATH", name).
			WithHint("Install it with `pipx install %s`, or set the runtime's option toolchain to pip.", name)
	}
	return path, nil
}

// fingerprint changes when one of the files does, or appears.
func fingerprint(paths ...string) string {
	hash := sha256.New()
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		fmt.Fprintln(hash, len(data))
		hash.Write(data)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// packageName is the name of the package that dir builds, or "" if it builds none.
func packageName(dir string) string {
	data, _ := os.ReadFile(filepath.Join(dir, pyproject))
	entry := regexp.MustCompile(`^\s*(?:\[+\s*([^\[\]\s]+)\s*\]+\s*(?:#|$)|name\s*=\s*["']([\w.-]+)["'])`)
	var table, name string
	builds := false
	for line := range strings.Lines(string(data)) {
		switch match := entry.FindStringSubmatch(line); {
		case match == nil:
		case match[1] != "":
			table = match[1]
			builds = builds || table == "build-system"
		case table == "project":
			name = match[2]
		}
	}
	if !builds {
		return ""
	}
	return name
}
