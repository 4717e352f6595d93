package python

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

type poetry struct{ runtimes.Source }

func (p poetry) tool() (string, error) {
	if findUp(p.Dir, pyproject) == "" {
		return "", diag.Errorf(p.Pos, "this project uses poetry, but has no %s", pyproject).
			WithHint("Run `poetry init` to create it, or set the runtime's option toolchain to pip.")
	}
	return findTool(p.Source, "poetry")
}

func (p poetry) install(ctx context.Context) error {
	path, err := p.tool()
	if err != nil {
		return err
	}
	if err := p.Run(ctx, p.Command(path, "install", "--no-ansi", "--no-interaction")); err != nil {
		return err
	}
	_, err = p.ask(ctx)
	return err
}

// interpreter remembers poetry's answer, which takes it about a second to give.
func (p poetry) interpreter(ctx context.Context) (interpreter, error) {
	memo, _ := os.ReadFile(p.memoFile())
	path, stamp, _ := strings.Cut(string(memo), "\n")
	if python := interpreterAt(path); exists(path) && stamp == p.stamp(python) {
		return python, nil
	}
	return p.ask(ctx)
}

func (p poetry) ask(ctx context.Context) (interpreter, error) {
	tool, err := p.tool()
	if err != nil {
		return interpreter{}, err
	}
	output, err := runtimes.Output(ctx, p.Command(tool, "run", "python", "-c", "import sys; print(sys.executable)"))
	if err != nil {
		return interpreter{}, err
	}
	python := interpreterAt(string(lastLine(output)))
	// Without the memo, the next run merely asks again.
	_ = save(p.memoFile(), []byte(python.path+"\n"+p.stamp(python)))
	return python, nil
}

// memoFile differs for each folder, and for each set of the variables that poetry heeds.
func (p poetry) memoFile() string {
	heeded := slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !strings.HasPrefix(name, "POETRY_VIRTUALENVS_") &&
			!slices.Contains([]string{"POETRY_CACHE_DIR", "POETRY_CONFIG_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "PATH"}, name)
	})
	slices.Sort(heeded)
	return filepath.Join(p.Cache, "python", fmt.Sprintf("poetry-%.16x", sha256.Sum256(fmt.Append(nil, p.Dir, heeded))))
}

// stamp covers the files that poetry chooses an environment by. `poetry env use` writes envs.toml.
func (p poetry) stamp(python interpreter) string {
	project := findUp(p.Dir, pyproject)
	return fingerprint(filepath.Join(project, pyproject), filepath.Join(project, "poetry.toml"),
		filepath.Join(project, ".venv", "pyvenv.cfg"), filepath.Join(python.path, "..", "..", "..", "envs.toml"))
}

func interpreterAt(path string) interpreter {
	if venv := filepath.Dir(filepath.Dir(path)); exists(filepath.Join(venv, "pyvenv.cfg")) {
		return interpreter{path, venv}
	}
	return interpreter{path: path}
}

// lastLine skips whatever a tool, or Python's site customization, prints before an answer.
func lastLine(output []byte) []byte {
	output = bytes.TrimSpace(output)
	return output[bytes.LastIndexByte(output, '\n')+1:]
}
