package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// dependenciesOf maps each resource's name to the sorted names of those that it depends on.
func (u *user) dependenciesOf() map[string]string {
	u.t.Helper()
	var export struct {
		Deployment struct {
			Resources []struct {
				URN          string
				Dependencies []string
			}
		}
	}
	u.run("stack", "export").decode(&export)
	name := func(urn string) string { return urn[strings.LastIndex(urn, "::")+2:] }
	edges := map[string]string{}
	for _, resource := range export.Deployment.Resources {
		for i, dependency := range resource.Dependencies {
			resource.Dependencies[i] = name(dependency)
		}
		slices.Sort(resource.Dependencies)
		edges[name(resource.URN)] = strings.Join(resource.Dependencies, " ")
	}
	return edges
}

func TestS12DependencyOnTheOldNameFromAnSDK(t *testing.T) {
	const head = "import pulumi, pulumi_command as command\n" +
		"def make(name, **options):\n" +
		"    return command.local.Command(name, create='echo made', delete=f'echo {name} >> deleted', opts=pulumi.ResourceOptions(**options))\n"
	u := pythonUser(t, testenv.PythonEnv(t), head+"make('well')\n")
	u.run("up", "--yes", "--skip-preview")
	u.write("__main__.py", head+`spring = command.local.Command("spring", create="echo made", delete="echo well >> deleted",
    opts=pulumi.ResourceOptions(aliases=[pulumi.Alias(name="well")]))
old = spring.urn.apply(lambda urn: pulumi.resource.DependencyResource(urn.replace("::spring", "::well")))
make("pump", depends_on=[old])
`)
	u.previews("create pump")
	u.run("up", "--yes", "--skip-preview")
	if got := u.dependenciesOf()["pump"]; got != "spring" {
		t.Errorf("pump depends on %q", got)
	}
	u.run("destroy", "--yes")
	if got := u.read("deleted"); got != "pump\nwell\n" {
		t.Errorf("the deletes were %q", got)
	}
}

const fencePlugin = `from typing import TypedDict
import pulumi, pulumi_random as random
from pulumi.provider.experimental import component_provider_host

class Gate(TypedDict):
    post: pulumi.Input[str]

class FenceArgs(TypedDict):
    gates: dict[str, Gate]
    rails: list[Gate]
    paint: pulumi.Input[str]

def shape(value):
    if isinstance(value, pulumi.Output):
        return pulumi.Output.from_input(value.is_secret()).apply(lambda secret: "secret" if secret else "output")
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(item) for item in value] if isinstance(value, list) else value

class Fence(pulumi.ComponentResource):
    shape: pulumi.Output[str]

    def __init__(self, name: str, args: FenceArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("fence:index:Fence", name, {}, opts)
        for side, gate in args["gates"].items():
            random.RandomPet(side, prefix=gate["post"], opts=pulumi.ResourceOptions(parent=self))
        self.shape = pulumi.Output.json_dumps(shape(args), sort_keys=True)
        self.register_outputs({"shape": self.shape})

component_provider_host(name="fence", components=[Fence])
`

const fenceProgram = `import os, pulumi, pulumi_random as random

def unchanged(args):
    return pulumi.ResourceTransformResult(props=args.props, opts=args.opts)

def repaint(args):
    if args.type_ == "fence:index:Fence":
        return pulumi.ResourceTransformResult(props={**args.props, "paint": "red"}, opts=args.opts)

mode = os.environ["MODE"]
if mode in ("stack", "edit"):
    pulumi.runtime.register_resource_transform(repaint if mode == "edit" else unchanged)

oak, ash = random.RandomPet("oak"), random.RandomPet("ash")
fence = pulumi.ComponentResource("fence:index:Fence", "fence", {
    "gates": {"north": {"post": oak.id}, "south": {"post": "fixed"}, "west": {"post": pulumi.Output.secret(ash.id)}},
    "rails": [{"post": "low"}, {"post": pulumi.Output.from_input("high")}],
    "paint": "white",
    "shape": None,
}, pulumi.ResourceOptions(transforms=[unchanged] if mode == "resource" else None), remote=True)
pulumi.export("shape", fence.shape)
`

func TestS23TransformsKeepNestedOutputsInPlace(t *testing.T) {
	venv := testenv.PythonEnv(t)
	u := pythonUser(t, venv, fenceProgram)
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"plugins:\n  providers:\n    - {name: fence, path: ./fence}\n")
	u.write("fence/PulumiPlugin.yaml", "runtime:\n  name: python\n  options: {virtualenv: venv}\n")
	u.write("fence/__main__.py", fencePlugin)
	if err := os.Symlink(venv, filepath.Join(u.dir, "fence", "venv")); err != nil {
		t.Fatal(err)
	}
	const shape = `{"gates": {"north": {"post": "output"}, "south": {"post": "fixed"}, "west": {"post": "secret"}}, ` +
		`"paint": "PAINT", "rails": [{"post": "low"}, {"post": "output"}]}`
	// The first run previews too, while the outputs are unknown.
	flags := []string{"up", "--yes"}
	for _, mode := range []string{"stack", "none", "resource", "edit"} {
		u.with("MODE=" + mode).run(flags...)
		flags = []string{"up", "--yes", "--skip-preview"}
		want := strings.Replace(shape, "PAINT", map[bool]string{true: "red", false: "white"}[mode == "edit"], 1)
		if got := u.output("shape"); got != want {
			t.Errorf("%s: the component got %s", mode, got)
		}
		if edges := u.dependenciesOf(); edges["north"] != "oak" || edges["south"] != "" || edges["west"] != "ash" || edges["fence"] != "ash oak" {
			t.Errorf("%s: the dependencies are %q", mode, edges)
		}
	}
}

const hookedProgram = `const fs = require("fs"), pulumi = require("@pulumi/pulumi"), random = require("@pulumi/random");
const note = (point) => new pulumi.ResourceHook(point, (args) => fs.appendFileSync("hooks", point + " " + args.name + "\n"));
const hooks = { afterCreate: [note("made")], beforeDelete: [note("going")], afterDelete: [note("gone")] };
const pet = (name, args) => new random.RandomPet(name, args, { hooks });
const first = pet("first");
pet("second");
`

func TestHooksRunAroundSteps(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}")
	u.write("index.js", hookedProgram)
	u.run("up", "--yes")
	if got := u.read("hooks"); strings.Count(got, "\n") != 2 || !strings.Contains(got, "made first") || !strings.Contains(got, "made second") {
		t.Errorf("after the creates, the hooks noted %q", got)
	}
	u.write("hooks", "")
	u.edit("index.js", `pet("second");`, "")
	u.run("up", "--yes", "--skip-preview")
	u.try("destroy", "--yes").exits(1).says("--run-program")
	u.run("destroy", "--yes", "--skip-preview", "--run-program")
	if got := u.read("hooks"); got != "going second\ngone second\ngoing first\ngone first\n" {
		t.Errorf("after the deletes, the hooks noted %q", got)
	}
}

// With hooks, deletes happen before the program's exit code is known.
func TestAProgramThatFallsShortDeletesNothing(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}")
	u.write("index.js", hookedProgram)
	u.run("up", "--yes", "--skip-preview")
	for line, want := range map[string]string{
		`throw new Error("boom");`:                                                            "index.js:6",
		`first.id.apply(() => { throw new Error("boom"); });`:                                 "boom",
		`first.id.apply(() => setTimeout(process.exit, 500, 0));`:                             "exited before its end",
		`first.id.apply(() => process.exit(0));`:                                              "index.js:6: process.exit was called",
		`first.id.apply(() => new Promise(() => {}));`:                                        "index.js:6: an apply never finished",
		`require("@pulumi/pulumi").output(new Promise(() => {})).apply(() => pet("second"));`: "index.js:6: an apply never finished",
		`process.exitCode = 3;`:                                                               "exited with code 3",
		`first.id.apply(() => process.kill(process.pid, "SIGKILL"));`:                         "the program ",
		`module.exports = () => new Promise(() => {});`:                                       "promise",
		`pet("second", { prefix: new Promise(() => {}) });`:                                   "promise",
	} {
		u.write("index.js", strings.Replace(hookedProgram, `pet("second");`, line, 1))
		u.try("up", "--yes", "--skip-preview").exits(1).says(want)
		if _, kept := u.dependenciesOf()["second"]; !kept {
			t.Fatalf("%s deleted what the program did not reach", line)
		}
	}
}

func TestAFailedStepStopsAHungProgramQuietly(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}")
	u.write("index.js", `const command = require("@pulumi/command"), random = require("@pulumi/random");
const made = new random.RandomPet("made");
new command.local.Command("broken", { create: "exit 4" }, { dependsOn: made });
setInterval(() => {}, 1000);
`)
	failed := u.try("up", "--yes", "--skip-preview").exits(1).says("index.js:3", "broken")
	for _, noise := range []string{"has stopped", "terminating", "was killed", "node_modules"} {
		if strings.Contains(failed.stdout+failed.stderr, noise) {
			t.Errorf("the output mentions %q:\n%s%s", noise, failed.stdout, failed.stderr)
		}
	}
	if _, recorded := u.dependenciesOf()["made"]; !recorded {
		t.Error("what was made is not recorded")
	}
}
