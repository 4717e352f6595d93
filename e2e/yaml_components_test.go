package e2e

import (
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// yamlLoginsUser has the package logins, written in YAML.
func yamlLoginsUser(t *testing.T) *user {
	if testing.Short() {
		t.Skip("runs the binary")
	}
	u := newUser(t)
	u.write("logins/PulumiPlugin.yaml", "name: logins\nruntime: yaml\n")
	u.write("logins/login.yaml", `components:
  Login:
    inputs:
      team: {type: string}
      length: {type: integer, default: 16}
    resources:
      user: {type: random:RandomPet, properties: {prefix: "${team}"}}
      password: {type: random:RandomPassword, properties: {length: "${length}"}}
    outputs:
      username: ${user.id}
      password: ${password.result}
`)
	return u
}

const usesYAMLLogins = "name: app\nruntime: yaml\npackages: {logins: ./logins}\n"

func TestYAMLComponentFromYAML(t *testing.T) {
	u := yamlLoginsUser(t)
	u.write("Pulumi.yaml", usesYAMLLogins+`resources:
  admin:
    type: logins:Login
    properties: {team: platform, length: 20}
outputs:
  username: ${admin.username}
  password: ${admin.password}
`)
	deploysLogin(u, "Pulumi.yaml")

	u.edit("logins/login.yaml", "prefix:", "prefx:")
	u.try("preview").exits(1).says("login.yaml:7", "prefix")
	u.edit("Pulumi.yaml", "team:", "teem:")
	u.try("preview").exits(1).says("Pulumi.yaml:7", `"team"`)
}

func TestYAMLComponentDeclaresItsOwnPackages(t *testing.T) {
	u := yamlLoginsUser(t)
	u.write("teams/PulumiPlugin.yaml", `name: teams
runtime: yaml
packages: {logins: ../logins}
components:
  Team:
    resources:
      lead: {type: logins:Login, properties: {team: platform}}
    outputs:
      lead: ${lead.username}
`)
	u.write("Pulumi.yaml", "name: app\nruntime: yaml\npackages: {teams: ./teams}\nresources:\n  core: {type: teams:Team}\noutputs:\n  lead: ${core.lead}\n")
	if got := u.run("up", "--yes"); strings.Contains(got.stdout+got.stderr, "PulumiPlugin.yaml") {
		t.Errorf("it has something to say of the manifest:\n%s%s", got.stdout, got.stderr)
	}
	if lead := u.output("lead"); !strings.HasPrefix(lead, "platform-") {
		t.Errorf("the lead is %q", lead)
	}
	u.run("destroy", "--yes")
}

func TestYAMLComponentTakesOverUnprefixedChildren(t *testing.T) {
	u := yamlLoginsUser(t)
	u.write("Pulumi.yaml", usesYAMLLogins+"resources:\n  admin: {type: logins:Login, properties: {team: a}}\n")
	u.run("up", "--yes")
	u.write("old.json", strings.ReplaceAll(u.run("stack", "export").stdout, "::admin-", "::"))
	u.run("stack", "import", "--file", "old.json")
	u.previews()
	u.run("up", "--yes")
	u.run("stack", "export").says("::admin-user")

	// Every instance's children have the same former names.
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"  guest: {type: logins:Login, properties: {team: b}}\n")
	u.previews("create guest", "create guest-user", "create guest-password")
}

func TestYAMLComponentFromTypeScript(t *testing.T) {
	u := yamlLoginsUser(t)
	linkInstalled(u, "node_modules", testenv.NodeModules(t))
	u.write("Pulumi.yaml", strings.Replace(usesYAMLLogins, "yaml", "nodejs", 1))
	u.write("package.json", `{"name": "app", "main": "index.ts"}`)
	u.write("index.ts", `import * as pulumi from "@pulumi/pulumi";

const inputs = { team: "platform", length: 20, username: undefined, password: undefined };
export const { username, password } = new pulumi.ComponentResource("logins:index:Login", "admin", inputs, {}, true) as any;
`)
	deploysLogin(u, "index.ts")
}
