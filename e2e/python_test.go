package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// pythonUser has a project that runs in a shared virtualenv.
func pythonUser(t *testing.T, venv, program string) *user {
	t.Parallel()
	u := newUser(t)
	u.write("Pulumi.yaml", "name: py\nruntime:\n  name: python\n  options:\n    virtualenv: "+strconv.Quote(venv)+"\n")
	u.write("__main__.py", program)
	return u
}

// pypiUser keeps the machine's settings for reaching PyPI, and its caches.
func pypiUser(t *testing.T, env ...string) *user {
	t.Parallel()
	return newUser(t, append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "CORBEL_") || strings.HasPrefix(variable, "PULUMI_") || strings.HasPrefix(variable, "VIRTUAL_ENV=")
	}), env...)...)
}

func TestPythonLifecycle(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import pulumi
import pulumi_command as command
import pulumi_random as random

config = pulumi.Config()
pet = random.RandomPet("pet", length=2)
note = command.local.Command("note", create=pet.id.apply(lambda name: f"echo one {name}"))
pulumi.export("pet", pet.id)
pulumi.export("note", note.stdout)
pulumi.export("token", config.require_secret("token"))
pulumi.export("where", f"{pulumi.get_project()}/{pulumi.get_stack()}")
`)
	u.try("preview").exits(1).says("__main__.py:10", "py:token")
	u.run("config", "set", "--secret", "token", "hunter2")
	u.run("up", "--yes").says("[secret]", "py/dev")
	pet := u.output("pet")
	if got := u.output("token"); got != "hunter2" {
		t.Errorf("the token is %q", got)
	}
	u.run("preview", "--expect-no-changes")

	u.edit("__main__.py", "echo one", "echo two")
	u.previews("update note")
	if u.run("up", "--yes"); u.output("note") != "two "+pet {
		t.Errorf("the note is %q", u.output("note"))
	}

	u.edit("__main__.py", "length=2", "length=3")
	u.previews("replace pet", "update note")
	if u.run("up", "--yes"); strings.Count(u.output("pet"), "-") != 2 {
		t.Errorf("the pet is %q", u.output("pet"))
	}
	u.run("destroy", "--yes")
	u.previews("create pet", "create note")
}

func TestPythonDebugMessagesNeedVerbose(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), "import pulumi\npulumi.log.debug('psst')\npulumi.log.info('hello')\n")
	if quiet := u.run("preview").says("hello"); strings.Contains(quiet.stderr, "psst") {
		t.Error(quiet.stderr)
	}
	u.run("preview", "-v").says("psst")
}

func TestPythonFailuresDeleteNothing(t *testing.T) {
	const program = `import os, sys, pulumi, pulumi_random as random, helper
first = random.RandomPet("first")
pass
second = random.RandomPet("second")
if __name__ == "__main__":
    sys.exit(0)
`
	u := pythonUser(t, testenv.PythonEnv(t), program)
	u.write("helper.py", "import sys\ndef fail(_):\n    raise ValueError('boom')\ndef leave():\n    sys.exit()\n")
	u.run("up", "--yes")
	for line, want := range map[string][]string{
		"helper.fail(1)":                           {"helper.py:3: ", `__main__.py", line 3`, "ValueError: boom"},
		"first.id.apply(helper.fail)":              {"helper.py:3: ", "ValueError: boom"},
		"random.RandomPet('x', sise=1)":            {"__main__.py:3: ", "sise"},
		"def (":                                    {`__main__.py", line 3`, "SyntaxError"},
		"import pulumi_nothing":                    {"pulumi_nothing", "corbel install"},
		"sys.exit(0)":                              {"__main__.py:3: ", "exited before its end"},
		"sys.exit('no region')":                    {"__main__.py:3: ", "no region"},
		"first.id.apply(lambda _: helper.leave())": {"helper.py:5: ", "exited before its end"},
		"os._exit(0)":                              {"exited before its end"},
	} {
		u.write("__main__.py", strings.Replace(program, "pass", line, 1))
		failed := u.try("up", "--yes", "--skip-preview").exits(1).says(want...)
		for _, noise := range []string{"site-packages", "runpy", "asyncio", "launch.py"} {
			if strings.Contains(failed.stdout+failed.stderr, noise) {
				t.Errorf("%s: the error mentions %s:\n%s%s", line, noise, failed.stdout, failed.stderr)
			}
		}
	}
	u.write("__main__.py", program)
	u.previews()
}

func TestPythonOldSDK(t *testing.T) {
	u := pythonUser(t, testenv.OldPythonEnv(t), "")
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"main: app/stack.py\n")
	u.write("app/names.py", "PET = 'random:index/randomPet:RandomPet'\n")
	u.write("app/stack.py", "import names, pulumi\npulumi.export('pet', pulumi.CustomResource(names.PET, 'pet', {'length': 3}).id)\n")
	if u.run("up", "--yes"); strings.Count(u.output("pet"), "-") != 2 {
		t.Errorf("the pet is %q", u.output("pet"))
	}
}

func TestPythonTemplate(t *testing.T) {
	testenv.Tool(t, "python3")
	u := pypiUser(t)
	u.run("new", "python", "--generate-only")
	u.try("preview").exits(1).says("does not exist", "corbel install")
	u.run("install")
	u.run("up", "--yes").says("Hello, ", "[secret]")
}

func TestPythonToolchains(t *testing.T) {
	for _, tool := range []string{"uv", "poetry"} {
		t.Run(tool, func(t *testing.T) {
			tools := testenv.PythonTools(t)
			u := pypiUser(t, "PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"),
				"POETRY_VIRTUALENVS_PATH="+t.TempDir(), "POETRY_KEYRING_ENABLED=false")
			u.write("Pulumi.yaml", "name: py\nruntime: {name: python, options: {toolchain: "+tool+"}}\n")
			u.write("pyproject.toml", `[project]
name = "py"
version = "1.0.0"
requires-python = ">=3.10,<4"
dependencies = ["pulumi==3.272.0", "pulumi-random==4.21.4"]
[tool.poetry]
package-mode = false
`)
			u.write("__main__.py", "import pulumi_random\npulumi_random.RandomPet('pet')\n")
			u.run("install")
			// The lock file now tells the toolchain, and a run needs the tool no more.
			u.write("Pulumi.yaml", "name: py\nruntime: python\n")
			if err := os.Remove(filepath.Join(tools, tool)); err != nil {
				t.Fatal(err)
			}
			u.previews("create pet")
		})
	}
}

func TestPythonDynamicProvider(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import os, pathlib, pulumi
from pulumi import dynamic

class Notes(dynamic.ResourceProvider):
    def configure(self, request):
        self.signature = request.config.require("signature")

    def create(self, props):
        pathlib.Path("note.txt").write_text(props["text"] + self.signature)
        return dynamic.CreateResult("note.txt", props)

    def update(self, id, olds, news):
        return dynamic.UpdateResult(self.create(news).outs)

    def delete(self, id, props):
        os.remove(id)

class Note(dynamic.Resource):
    pass

Note(Notes(), "note", {"text": "one"})
`)
	u.run("stack", "init", "dev")
	u.run("config", "set", "signature", ", Ada")
	if u.run("up", "--yes"); u.read("note.txt") != "one, Ada" {
		t.Errorf("the note is %q", u.read("note.txt"))
	}
	u.run("preview", "--expect-no-changes")
	u.edit("__main__.py", `"one"`, `"two"`)
	if u.run("up", "--yes"); u.read("note.txt") != "two, Ada" {
		t.Errorf("the note is %q", u.read("note.txt"))
	}
	u.run("destroy", "--yes")
	if _, err := os.Stat(filepath.Join(u.dir, "note.txt")); err == nil {
		t.Error("destroy left the note")
	}
}
