package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// shows checks every line of a diff that a command printed.
func (o outcome) shows(want ...string) {
	o.t.Helper()
	var got []string
	for line := range strings.Lines(o.stdout) {
		if strings.HasPrefix(line, "     ") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	if !slices.Equal(got, want) {
		o.t.Errorf("corbel %s showed %q, want %q:\n%s", strings.Join(o.args, " "), got, want, o.stdout)
	}
}

// rulesAreASet leaves the AWS example's security group as it finds it, but for the order of its rules.
func rulesAreASet(u *user) {
	_, rules, _ := strings.Cut(u.read("Pulumi.yaml"), "ingresses:\n")
	first := rules[:strings.Index(rules, "\n")+1]
	const http = "        - {protocol: tcp, fromPort: 80, toPort: 80, cidrBlocks: [0.0.0.0/0]}\n"
	u.edit("Pulumi.yaml", first, "")
	u.edit("Pulumi.yaml", "  uploads:\n", first+"  uploads:\n")
	u.run("preview", "--expect-no-changes")

	u.edit("Pulumi.yaml", "ingresses:\n", "ingresses:\n"+http)
	u.run("preview").shows(`+ ingresses[]: {cidrBlocks: ["0.0.0.0/0"], fromPort: 80, protocol: "tcp", toPort: 80}`)
	u.edit("Pulumi.yaml", http, "")
}

func TestGrantsThroughAPlugin(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the plugin is started by a shell script")
	}
	python := filepath.Join(testenv.PythonEnv(t), "bin", "python")
	t.Parallel()
	script, err := filepath.Abs("testdata/plugin/roles.py")
	if err != nil {
		t.Fatal(err)
	}
	bin, u := t.TempDir(), newUser(t)
	if err := os.WriteFile(filepath.Join(bin, "pulumi-resource-roles"), fmt.Appendf(nil, "#!/bin/sh\nexec '%s' '%s'\n", python, script), 0o755); err != nil {
		t.Fatal(err)
	}
	u = u.withPluginsIn(bin).with("ROLE=" + filepath.Join(u.dir, "role.json"))
	grants := func(name string) string {
		data, err := os.ReadFile(filepath.Join("..", "internal", "render", "testdata", "set-diff", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(data)), " ")
	}
	declare := func(settings, properties string) *user {
		u.write("Pulumi.yaml", "name: app\nruntime: yaml\n"+settings+"resources:\n  role:\n    type: roles:Role\n"+
			"    options: {replaceOnChanges: [\"grants[*].path\"]}\n    properties: "+properties+"\n")
		return u
	}
	const forces, unordered = "  # forces replacement", "unordered: {\"roles:*\": [grants]}\n"
	const reports, stock = `: {path: "/reports", read: true, remove: false, write: false}`, `~ grants[path="/stock"].remove: true => false`
	declare("", grants("recorded")).run("up", "--yes")
	declare("", grants("reordered")).run("preview").shows("~ grants: (reordered)" + forces)
	declare("", grants("one-edited")).run("preview").shows("~ grants: (reordered)"+forces, stock+forces)

	declare(unordered, grants("one-removed")).run("preview").shows("- grants[]" + reports + forces)
	declare(unordered, grants("one-edited")).run("preview").shows(stock + forces)
	declare(unordered, grants("reordered")).run("up", "--yes", "--expect-no-changes")

	declare(unordered, `{"note": "n", `+grants("reordered")[1:]).run("up", "--yes").says("1 updated").shows(`+ note: "n"`)
	if role := u.read("role.json"); strings.Index(role, "/orders") > strings.Index(role, "/mail") {
		t.Errorf("the plugin did not get the program's order: %s", role)
	}

	u.write("role.json", `{"note": "n", `+grants("recorded")[1:])
	u.run("refresh", "--yes", "--expect-no-changes")
	u.run("preview", "--expect-no-changes")
	u.write("role.json", `{"note": "n", `+grants("one-edited")[1:])
	u.run("refresh", "--preview-only").shows(stock)
}

func TestAKnockOnChangeNamesItsCause(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("Pulumi.yaml", `name: app
runtime: yaml
resources:
  pet: {type: "random:RandomPet", properties: {length: 2}}
  tag: {type: "random:RandomId", properties: {byteLength: 4, keepers: {pet: "of ${pet.id}", own: a}}}
`)
	u.run("up", "--yes")
	u.edit("Pulumi.yaml", "length: 2", "length: 3")
	u.edit("Pulumi.yaml", "own: a", "own: b")
	u.run("preview").says(`~ keepers.own: "a" => "b"  # forces replacement`+"\n", `=> (known after apply)  # forces replacement; pet is replaced`)
	u.run("preview", "--json").says(`"pet is replaced"`)
}
