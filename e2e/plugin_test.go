package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// shelfUser has the plugin in testdata/plugin on PATH. Its objects are the files in u.dir/shelf.
func shelfUser(t *testing.T, program string) *user {
	if runtime.GOOS == "windows" {
		t.Skip("the plugin is started by a shell script")
	}
	python := filepath.Join(testenv.PythonEnv(t), "bin", "python")
	t.Parallel()
	script, err := filepath.Abs("testdata/plugin/shelf.py")
	if err != nil {
		t.Fatal(err)
	}
	bin, u := t.TempDir(), newUser(t)
	launcher := fmt.Sprintf("#!/bin/sh\nexec '%s' '%s' \"$@\"\n", python, script)
	if err := os.WriteFile(filepath.Join(bin, "pulumi-resource-shelf"), []byte(launcher), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(filepath.Join(u.dir, "shelf"), 0o755); err != nil {
		t.Fatal(err)
	}
	u.write("Pulumi.yaml", "name: app\nruntime: yaml\n"+program)
	return u.withPluginsIn(bin).with("SHELF=" + filepath.Join(u.dir, "shelf"))
}

func (u *user) shelfHolds(want ...string) {
	u.t.Helper()
	entries, err := os.ReadDir(filepath.Join(u.dir, "shelf"))
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if err != nil || !slices.Equal(got, want) {
		u.t.Fatalf("the shelf holds %v (%v), want %v", got, err, want)
	}
}

func TestPluginLifecycle(t *testing.T) {
	u := shelfUser(t, `
resources:
  box: {type: "shelf:Box", properties: {color: red, content: {fn::secret: marbles}}}
outputs: {name: "${box.name}", tag: "${box.tag}", key: "${box.key}"}
`)
	u.run("stack", "init", "dev")
	u.run("config", "set", "shelf:label", "top")
	u.run("up", "--yes")
	name := u.output("name")
	u.shelfHolds(name)
	if exported := u.run("stack", "export").says("shelf/top").stdout; strings.Contains(exported, "marbles") || strings.Contains(exported, "opensesame") {
		t.Errorf("a secret is in the export:\n%s", exported)
	}
	u.previews()

	u.edit("Pulumi.yaml", "{fn::secret: marbles}", "buttons")
	u.run("up", "--yes")
	u.edit("shelf/"+name, "buttons", "moths")
	u.run("up", "--yes", "--refresh").says("moths", "buttons")
	if stored := u.read("shelf/" + name); !strings.Contains(stored, "buttons") {
		t.Errorf("the drift stays: %s", stored)
	}

	u.edit("Pulumi.yaml", "red", "plaid")
	u.try("preview").exits(1).says("Pulumi.yaml:5", "color", "plaid is no color")
	u.edit("Pulumi.yaml", "plaid", "blue")
	u.run("up", "--yes")
	if u.shelfHolds(u.output("name")); u.output("name") == name {
		t.Errorf("the replacement has the old name, %s", name)
	}
	u.run("destroy", "--yes")
	u.shelfHolds()
}

func TestPluginWithParametersNamingAndImport(t *testing.T) {
	u := shelfUser(t, `
packages:
  rack: {source: shelf, parameters: [rack]}
resources:
  box: {type: "rack:Box", properties: {color: red}}
  old: {type: "rack:Box", properties: {color: grey}, options: {import: attic}}
outputs: {tag: "${box.tag}"}
`)
	u.write("shelf/attic", `{"name": "attic", "color": "grey"}`)
	u.run("stack", "init", "dev")
	u.run("config", "set", "--path", "pulumi:autonaming.pattern", "${project}-${name}")
	u.run("up", "--yes").says("rack/")
	u.shelfHolds("app-box", "attic")
	// The name does not change, so the replacement works only by deleting first.
	u.edit("Pulumi.yaml", "red", "blue")
	u.run("up", "--yes")
	u.shelfHolds("app-box", "attic")
	u.run("destroy", "--yes")
	u.shelfHolds()
}

func TestPluginFailures(t *testing.T) {
	u := shelfUser(t, `
resources:
  slow: {type: "shelf:Box", properties: {name: slow, fault: unready}}
`)
	u.try("up", "--yes").exits(1).says("the box never became ready")
	u.previews("update slow")
	u.run("up", "--yes")
	u.previews()

	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+`  heavy: {type: "shelf:Box", properties: {name: heavy, fault: crash}}`+"\n")
	u.try("up", "--yes").exits(1).says("exit status 9", "the shelf gave way", "the outcome is unknown")
	u.run("stack", "export").says("pending_operations")
	u.shelfHolds("heavy", "slow")
}

const comparedYAML = `name: app
runtime: yaml
resources:
  explicit: {type: "pulumi:providers:random"}
  pet: {type: "random:RandomPet", properties: {length: 2, keepers: {zone: a}}}
  password:
    type: random:RandomPassword
    properties: {length: 12, keepers: {hidden: {fn::secret: canary}}}
    options: {provider: "${explicit}"}
  measure:
    type: command:local:Command
    properties:
      create: echo done
      environment: {PET: "${pet.id}", PASSWORD: "${password.result}"}
      triggers: ["${pet.length}"]
outputs: {said: "${measure.stdout}", password: "${password.result}"}
`

const comparedPython = `import pulumi
import pulumi_command as command
import pulumi_random as random

explicit = random.Provider("explicit")
pet = random.RandomPet("pet", length=2, keepers={"zone": "a"})
password = random.RandomPassword(
    "password", length=12, keepers={"hidden": pulumi.Output.secret("canary")}, opts=pulumi.ResourceOptions(provider=explicit))
measure = command.local.Command(
    "measure", create="echo done", environment={"PET": pet.id, "PASSWORD": password.result}, triggers=[pet.length])
pulumi.export("said", measure.stdout)
pulumi.export("password", password.result)
`

// TestRealPluginsMatchPulumi runs one program under each engine, with the same plugins.
func TestRealPluginsMatchPulumi(t *testing.T) {
	for _, tool := range []string{"pulumi", "pulumi-resource-random", "pulumi-resource-command"} {
		if _, err := exec.LookPath(tool); err != nil || testing.Short() {
			t.Skipf("this needs %s on PATH, and no -short", tool)
		}
	}
	for language, files := range map[string]map[string]string{
		"yaml": {"Pulumi.yaml": comparedYAML},
		"python": {
			"Pulumi.yaml": fmt.Sprintf("name: app\nruntime: {name: python, options: {virtualenv: %q}}\n", testenv.PythonEnv(t)),
			"__main__.py": comparedPython,
		},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			ours, adopting := newUser(t, pluginsOnPath), newUser(t, pluginsOnPath)
			theirs := newUser(t, pluginsOnPath, "PULUMI_HOME="+t.TempDir(), "PULUMI_BACKEND_URL=file://"+filepath.ToSlash(t.TempDir()), "PULUMI_CONFIG_PASSPHRASE=test",
				"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true", "PULUMI_DISABLE_REGISTRY_RESOLVE=true")
			for name, content := range files {
				ours.write(name, content)
				theirs.write(name, content)
				adopting.write(name, content)
			}
			theirs.pulumi("stack", "init", "dev")
			theirs.pulumi("up", "--yes", "--skip-preview")
			exported := theirs.pulumi("stack", "export", "--show-secrets")
			ours.run("up", "--yes")
			got, want := exportedFacts(t, ours.run("stack", "export", "--show-secrets").says(`"pulumi:random"`, `"pulumi:command"`).stdout), exportedFacts(t, exported)
			for key := range want {
				if !reflect.DeepEqual(got[key], want[key]) {
					t.Errorf("%s\nunder Corbel: %v\nunder Pulumi: %v", key, got[key], want[key])
				}
			}
			if len(got) != len(want) {
				t.Errorf("Corbel recorded %v", got)
			}

			adopting.write("export.json", exported)
			adopting.run("stack", "init", "dev")
			adopting.run("stack", "import", "--file", "export.json")
			adopting.run("preview", "--expect-no-changes")
			adopting.run("destroy", "--yes")
		})
	}
}

// pulumi runs the real CLI, which must succeed, and returns its standard output.
func (u *user) pulumi(args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("pulumi", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = u.dir, u.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("pulumi %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// exportedFacts maps "URN FIELD" to what an export says there, less what is random.
func exportedFacts(t *testing.T, export string) map[string]any {
	var document struct {
		Deployment struct {
			Resources []struct {
				URN, Parent, Provider                 string
				Inputs, Outputs                       map[string]any
				Dependencies, AdditionalSecretOutputs []string
				PropertyDependencies                  map[string][]string
			}
		}
	}
	if err := json.Unmarshal([]byte(export), &document); err != nil {
		t.Fatal(err)
	}
	facts := map[string]any{}
	for _, r := range document.Deployment.Resources {
		if environment, has := r.Inputs["environment"]; has {
			r.Inputs["environment"] = secretPaths("", environment)
		}
		var edges []string
		for property, targets := range r.PropertyDependencies {
			for _, target := range targets {
				edges = append(edges, property+" "+target)
			}
		}
		for field, fact := range map[string]any{
			"parent": r.Parent, "provider": r.Provider[:max(0, strings.LastIndex(r.Provider, "::"))], "inputs": fmt.Sprint(r.Inputs),
			"dependencies": slices.Sorted(slices.Values(r.Dependencies)), "propertyDependencies": slices.Sorted(slices.Values(edges)),
			"secret outputs": secretPaths("", r.Outputs), "additionalSecretOutputs": slices.Sorted(slices.Values(r.AdditionalSecretOutputs)),
		} {
			facts[r.URN+" "+field] = fact
		}
	}
	return facts
}

func secretPaths(at string, node any) (paths []string) {
	entries, _ := node.(map[string]any)
	if _, secret := entries["plaintext"]; secret {
		return []string{at}
	}
	for key, entry := range entries {
		paths = append(paths, secretPaths(at+"."+key, entry)...)
	}
	slices.Sort(paths)
	return paths
}
