package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/internal/testenv"
)

var fakeParameter = base64.StdEncoding.EncodeToString([]byte(`{"remote": {"url": "registry.opentofu.org/corbel/fake", "version": "1.0.0"}}`))

// thingsProgram does what an SDK generated for Pulumi's terraform-provider does.
var thingsProgram = `import base64, pulumi
from pulumi.runtime.settings import get_monitor
from pulumi.runtime.proto import resource_pb2

ref = get_monitor().RegisterPackage(resource_pb2.RegisterPackageRequest(
    name="terraform-provider", version="0.10.0",
    parameterization=resource_pb2.Parameterization(name="fake", version="1.0.0", value=base64.b64decode("` + fakeParameter + `")),
)).ref

async def package():
    return ref

provider = pulumi.ProviderResource("fake", "explicit", {"regions": '["north"]'}, None, False, package_ref=package())
thing = pulumi.CustomResource("fake:index/thing:Thing", "a", {"zone": "one", "name": None},
    pulumi.ResourceOptions(provider=provider), False, package_ref=package())
pulumi.export("name", thing.name)
`

// changesIn takes the creates and deletes that the fake provider has logged since it was last asked.
func changesIn(t *testing.T, world string) string {
	t.Helper()
	log := filepath.Join(world, "calls.log")
	text, err := os.ReadFile(log)
	if err == nil {
		err = os.Remove(log)
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(regexp.MustCompile(`(?m)^(create|delete)`).FindAllString(string(text), -1), " ")
}

func TestTerraformProvidersServePython(t *testing.T) {
	for name, test := range map[string]struct{ packages, pattern, replacement string }{
		"through the bridge": {"", `^a-[0-9a-f]{7}$`, "create delete"},
		"declared":           {"packages: {fake: 'terraform:corbel/fake@2.0.0'}\n", `^thing-`, "delete create"},
	} {
		t.Run(name, func(t *testing.T) {
			world := t.TempDir()
			u := pythonUser(t, testenv.PythonEnv(t), thingsProgram).with("CORBEL_PLUGIN_PATH="+faketf.Build(t), "FAKETF_DIR="+world)
			u.write("Pulumi.yaml", u.read("Pulumi.yaml")+test.packages)
			u.run("up", "--yes", "--skip-preview")
			first := u.output("name")
			u.run("preview", "--expect-no-changes")
			changesIn(t, world)

			u.edit("__main__.py", `"one"`, `"two"`)
			u.run("up", "--yes")
			second, named := u.output("name"), regexp.MustCompile(test.pattern)
			if order := changesIn(t, world); !named.MatchString(first) || !named.MatchString(second) || first == second || order != test.replacement {
				t.Errorf("%s became %s by %q", first, second, order)
			}
			if u.run("destroy", "--yes"); changesIn(t, world) != "delete" {
				t.Error("the thing was not deleted")
			}
		})
	}
}

const bridgedProject = `name: shop
runtime: yaml
packages:
  any: {source: terraform-provider, parameters: [corbel/fake, 1.0.0, --provider-name, fake, --exclude, fake_meter]}
resources:
  a: {type: fake:Thing, properties: {zone: one}}
outputs: {name: "${a.name}"}
`

func bridgedUser(t *testing.T) (u *user, world string) {
	t.Parallel()
	world = t.TempDir()
	u = newUser(t, "CORBEL_PLUGIN_PATH="+faketf.Build(t), "FAKETF_DIR="+world)
	u.write("Pulumi.yaml", bridgedProject)
	u.run("stack", "init", "dev")
	return u, world
}

func TestBridgedNaming(t *testing.T) {
	u, world := bridgedUser(t)
	u.run("config", "set", "--path", "pulumi:autonaming.mode", "disabled")
	u.try("preview").exits(1).says("disables automatic")
	u.run("config", "set", "--path", "pulumi:autonaming.mode", "verbatim")
	if u.run("up", "--yes"); u.output("name") != "a" {
		t.Errorf("it is named %s", u.output("name"))
	}
	changesIn(t, world)
	u.edit("Pulumi.yaml", "{zone: one}", "{zone: two}")
	if u.run("up", "--yes"); changesIn(t, world) != "delete create" {
		t.Error("a replacement with the same generated name did not delete first")
	}
	// As under Pulumi, a name that the program gives does not change the order.
	u.edit("Pulumi.yaml", "{zone: two}", "{zone: three, name: a}")
	if u.try("up", "--yes").exits(1); changesIn(t, world) != "create" {
		t.Error("a replacement with a given name did not create first")
	}
	u.edit("Pulumi.yaml", "fake:Thing", "fake:Meter")
	u.try("preview").exits(1).says(`"fake:Meter"`)
}

func TestRecordsOfPulumisBridgeAreServed(t *testing.T) {
	u, world := bridgedUser(t)
	const prefix, name = "urn:pulumi:dev::shop::", "a-1234567"
	thing := map[string]any{"name": name, "zone": "one", "id": "zones/one/things/" + name}
	stored, _ := json.Marshal(thing)
	if err := os.WriteFile(filepath.Join(world, "thing."+name+".json"), stored, 0o644); err != nil {
		t.Fatal(err)
	}
	u.write("export.json", fmt.Sprintf(`{"version": 3, "deployment": {"resources": [
		{"urn": "%[1]spulumi:pulumi:Stack::shop-dev", "type": "pulumi:pulumi:Stack"},
		{"urn": "%[1]spulumi:providers:fake::default_1_0_0", "type": "pulumi:providers:fake", "custom": true, "id": "p",
		 "inputs": {"version": "1.0.0", "__internal": {"name": "terraform-provider", "version": "0.10.0", "parameterization": %[2]q}}},
		{"urn": "%[1]sfake:index/thing:Thing::a", "type": "fake:index/thing:Thing", "custom": true, "id": %[3]q,
		 "parent": "%[1]spulumi:pulumi:Stack::shop-dev", "provider": "%[1]spulumi:providers:fake::default_1_0_0::p",
		 "inputs": {"name": %[4]q, "zone": "one"}, "outputs": %[5]s}]}}`, prefix, fakeParameter, thing["id"], name, stored))
	u.run("stack", "import", "--file", "export.json")
	u.previews()
	if u.run("up", "--yes"); u.output("name") != name || changesIn(t, world) != "" {
		t.Errorf("the thing was made again, as %s", u.output("name"))
	}
	if u.run("destroy", "--yes"); changesIn(t, world) != "delete" {
		t.Error("the thing was not deleted")
	}
}

func TestThePublishedRandomSDKDrivesTheTerraformProvider(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import pulumi, pulumi_random as random
pulumi.export("pet", random.RandomPet("pet", length=3).id)
`).with("CORBEL_PLUGIN_PATH=" + testenv.Mirror(t, "random"))
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"packages: {random: 'terraform:hashicorp/random'}\n")
	if u.run("up", "--yes", "--skip-preview"); strings.Count(u.output("pet"), "-") != 2 {
		t.Errorf("the pet is %q", u.output("pet"))
	}
	u.run("preview", "--expect-no-changes")
	u.run("destroy", "--yes")
}
