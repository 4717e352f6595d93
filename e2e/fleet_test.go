//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// member writes a project whose one resource logs its create and delete, and fails at either while
// a file of that name is in its folder. A reference that starts with ~ shows only when the program runs.
func (u *user) member(name string, references ...string) {
	u.t.Helper()
	text := fmt.Sprintf("name: %s\nruntime: yaml\noutputs: {made: '${thing.stdout}'}\nresources:\n", name)
	var inputs []string
	for _, reference := range references {
		other, late := strings.CutPrefix(reference, "~")
		stack := "'organization/" + other + "/${pulumi.stack}'"
		if late {
			stack = "{fn::join: ['', [" + stack + "]]}"
		}
		text += fmt.Sprintf("  %s: {type: 'pulumi:pulumi:StackReference', properties: {name: %s}}\n", other, stack)
		inputs = append(inputs, "${"+other+".outputs.made}")
	}
	u.write(name+"/Pulumi.yaml", text+fmt.Sprintf(`  thing:
    type: command:local:Command
    properties:
      create: '[ ! -e create ] && echo +%[1]s >> ../log && echo %[1]s %[2]s'
      delete: '[ ! -e delete ] && echo -%[1]s >> ../log'
`, name, strings.Join(inputs, " ")))
}

func newFleet(t *testing.T, env ...string) *user {
	t.Parallel()
	u := newUser(t, env...)
	u.write("log", "")
	return u
}

// logged checks what the members have done since the last look.
func (u *user) logged(want string) {
	u.t.Helper()
	if got := strings.Join(strings.Fields(u.read("log")), " "); got != want {
		u.t.Errorf("the members did %q, want %q", got, want)
	}
	u.write("log", "")
}

func (u *user) unlink(name string) {
	u.t.Helper()
	if err := os.Remove(filepath.Join(u.dir, name)); err != nil {
		u.t.Fatal(err)
	}
}

// all runs a command on the fleet, one stack at a time, and checks each folder's result, given as "a=failed b=blocked".
func (u *user) all(code int, line, want string) outcome {
	u.t.Helper()
	var document struct {
		Version int
		Result  string
		Stacks  []struct{ Dir, Result string }
	}
	ran := u.try(append(strings.Fields(line), "--all", "--json", "--parallel-stacks", "1")...).exits(code)
	ran.decode(&document)
	got, wanted := map[string]string{}, map[string]string{}
	for _, stack := range document.Stacks {
		got[stack.Dir] = stack.Result
	}
	for pair := range strings.FieldsSeq(want) {
		dir, result, _ := strings.Cut(pair, "=")
		wanted[dir] = strings.Replace(result, "ok", "succeeded", 1)
	}
	if document.Version != 1 || (document.Result == "succeeded") != (code == 0) || !maps.Equal(got, wanted) {
		u.t.Errorf("corbel %s: %s, with the results %v, want %v:\n%s", line, document.Result, got, wanted, ran.stdout)
	}
	return ran
}

func TestFleetExample(t *testing.T) {
	u := example(t, "fleet")
	u.run("preview", "--all").says("[app] ", "Some are unknown until it is updated", "url: (known after apply)")
	u.try("up", "--all").exits(2).says("--yes")
	said := []outcome{u.run("up", "--all", "--yes", "--diff", "-v").says("fleet-app/dev", "succeeded")}
	password := strings.TrimSpace(u.run("-C", "database", "stack", "output", "password", "--show-secrets").stdout)
	if !strings.Contains(u.read("app/out/app.env"), "app:"+password+"@db.") {
		t.Errorf("the settings lack the database's password")
	}
	u.run("preview", "--all", "--expect-no-changes")

	u.run("-C", "network", "config", "set", "domain", "other.test")
	said = append(said,
		u.try("preview", "--all", "--expect-no-changes", "--diff").exits(7).says("settings (local:File): update", "other.test"),
		u.all(7, "up --yes --expect-no-changes", "network=ok database=ok app=ok"),
		u.all(0, "up --yes", "network=ok database=ok app=ok"))
	if !strings.Contains(u.read("app/out/app.env"), "other.test") {
		t.Errorf("the new domain has not reached the app")
	}
	for _, ran := range append(said, u.run("destroy", "--all", "--yes", "--diff")) {
		if strings.Contains(ran.stdout+ran.stderr, password) {
			t.Errorf("corbel %s shows the password", ran.args)
		}
	}
}

func TestFleetOrderOnEachStore(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres", "s3"} {
		t.Run(kind, func(t *testing.T) {
			if testing.Short() && kind != "sqlite" {
				t.Skip("starts a server")
			}
			u := newFleet(t, stores[kind](t)("fleet")...)
			u.member("a", "~b")
			u.member("b", "c")
			u.member("c")
			u.run("up", "--all", "--yes", "--secrets-provider", "keyfile", "--parallel-stacks", "1").says("[a] Waiting for b/dev")
			u.logged("+c +b +a")
			u.run("-C", "a", "stack", "output", "made").says("a b c")
			u.run("destroy", "--all", "--yes")
			u.logged("-a -b -c")
		})
	}
}

func TestAFailureStopsOnlyWhatDependsOnIt(t *testing.T) {
	u := newFleet(t)
	u.member("a", "~c")
	u.member("b", "a")
	u.member("c")
	u.member("d")
	u.write("c/create", "")
	u.all(1, "up --yes", "a=blocked b=blocked c=failed d=ok").says("it references c/dev, which did not succeed", "3 of 4 stacks")
	u.logged("+d")
	u.unlink("c/create")
	u.all(0, "up --yes", "a=ok b=ok c=ok d=ok")
	u.logged("+c +a +b")

	u.write("a/delete", "")
	u.all(1, "destroy --yes", "a=failed b=ok c=blocked d=ok").says("a/dev references it, and is not wholly destroyed")
	u.logged("-b -d")
}

func TestAFleetNamesItsCycles(t *testing.T) {
	u := newFleet(t)
	u.member("a", "b")
	u.member("b", "a")
	u.member("c", "~d")
	u.member("d", "~c")
	u.member("e")
	u.all(1, "up --yes", "a=failed b=failed c=blocked d=failed e=ok").says("a/dev -> b/dev -> a/dev", "d/dev -> c/dev -> d/dev")
	u.logged("+e")
}

func TestAReferenceThatIsTurnedRoundIsNoCycle(t *testing.T) {
	u := newFleet(t)
	u.member("a", "~b")
	u.member("b")
	u.all(0, "up --yes", "a=ok b=ok")
	u.logged("+b +a")
	u.member("a")
	u.member("b", "~a")
	u.all(0, "up --yes", "a=ok b=ok")
	u.logged("+a +b")
}

func TestAFleetKeepsWhatIsStillReferenced(t *testing.T) {
	u := newFleet(t)
	u.member("a", "~b")
	u.member("b", "c")
	u.member("c")
	u.all(0, "up --yes", "a=ok b=ok c=ok")
	u.write("log", "")

	u.all(1, "-C b destroy --yes", ".=blocked").says("a/dev references it, and is not being destroyed")
	program := u.read("a/Pulumi.yaml")
	u.write("a/Pulumi.yaml", "{")
	u.all(1, "destroy --yes", "a=failed b=blocked c=blocked")

	// This resource does not depend on the reference, whose record a destroy therefore drops.
	u.write("a/Pulumi.yaml", strings.Replace(program, "${b.outputs.made}", "", 1)+"    options: {protect: true}\n")
	u.all(0, "up --yes", "a=ok b=ok c=ok")
	u.write("log", "")
	for range 2 {
		u.all(1, "destroy --yes --exclude-protected", "a=ok b=blocked c=blocked").says("it keeps 1 resource")
	}
	if strings.Contains(u.run("-C", "a", "stack", "export").stdout, "StackReference") {
		t.Error("the state still has the reference, so the second destroy proved nothing")
	}
	u.logged("")
}

func TestAFleetReadsAReferenceWhoseNameIsASecret(t *testing.T) {
	u := newFleet(t)
	u.member("a")
	u.member("b", "a")
	u.edit("b/Pulumi.yaml", "'organization/a/${pulumi.stack}'", "{fn::secret: organization/a/dev}")
	withKey := u.with("CORBEL_KEY_FILE=" + filepath.Join(u.dir, "key"))
	withKey.all(0, "up --yes", "a=ok b=ok")
	u.logged("+a +b")

	u.all(1, "destroy --yes", "a=blocked b=failed").says("the state of b/dev cannot be read, and may reference it")
	u.all(1, "-C a destroy --yes", ".=failed").says("it is not known whether b/dev references")
	withKey.all(1, "-C a destroy --yes", ".=blocked")
	withKey.all(0, "destroy --yes", "a=ok b=ok")
	u.logged("-b -a")
}

func TestABrokenProjectBlocksWhatReferencesIt(t *testing.T) {
	u := newFleet(t)
	u.member("a", "b")
	u.member("b")
	u.member("c")
	u.all(0, "up --yes", "a=ok b=ok c=ok")
	u.edit("b/Pulumi.yaml", "runtime: yaml", "runtime: [")
	u.all(1, "up --yes", "a=blocked b=failed c=ok").says("Pulumi.yaml")
}

func TestWhichStacksAFleetRuns(t *testing.T) {
	u := newFleet(t)
	u.member("a")
	u.member("b")
	u.all(1, "destroy --yes", "a=left-out b=left-out").says("no project")
	u.all(1, "up --yes --stack prod", "a=left-out b=left-out").says("has a stack 'prod'")
	u.run("-C", "a", "stack", "init", "prod")
	u.all(0, "up --yes", "a=ok b=left-out")
	u.logged("+a")
	u.run("-C", "b", "stack", "init", "dev")
	u.all(0, "up --yes --stack prod", "a=ok b=left-out")
	u.logged("")

	u.write("b/Pulumi.prod.yaml", "config: {}")
	u.all(1, "up --yes --stack prod", "a=ok b=failed").says("although it has this config file")
	u.unlink("a/Pulumi.prod.yaml")
	u.all(1, "destroy --yes --stack prod", "a=failed b=failed").says("may not be the folder that made it")
	u.all(1, "up --yes --stack organization/a/prod", "").says("without its project")
	u.write("copy/Pulumi.yaml", u.read("a/Pulumi.yaml"))
	u.all(1, "destroy --yes", "").says("both hold a project named a")
	u.with("PULUMI_OPTION_ALL=true").try("destroy", "--yes").exits(1).says("no Pulumi.yaml")
	u.logged("")
}

func TestFlagsForOneStackAreRefusedWithAll(t *testing.T) {
	u := newFleet(t)
	for _, line := range []string{
		"up --target=a", "up --exclude=a", "up --replace=a", "up --target-replace=a", "up --plan=p", "preview --save-plan=p", "up --config-file=f",
		"up --config=a=b", "up --event-log=f", "up --client=127.0.0.1:1", "up --timings", "up --show-secrets", "destroy --remove", "preview --format=markdown",
	} {
		flag, _, _ := strings.Cut(strings.Fields(line)[1], "=")
		u.try(append(strings.Fields(line), "--all")...).exits(2).says(flag, "and --all exclude each other")
	}
	u.try("preview", "--parallel-stacks", "2").exits(2).says("needs --all")
	u.try("preview", "--all", "--parallel-stacks", "-1").exits(2).says("negative")
	u.try("refresh", "--all").exits(2)
}

func TestATypeScriptReferenceWaitsOnItsFirstRun(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Node.js")
	}
	u := newFleet(t, nodeTools(t)[0])
	u.member("net")
	u.write("app/Pulumi.yaml", "name: app\nruntime: nodejs\n")
	u.write("app/package.json", "{}")
	u.write("app/index.ts", `import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";

const made: pulumi.Output<string> = pulumi.concat(new pulumi.StackReference("organization/net/dev").requireOutput("made"));
export const pet: pulumi.Output<string> = made.apply((prefix: string) => new random.RandomPet("pet", { prefix }).id);
`)
	if err := os.Symlink(testenv.NodeModules(t), filepath.Join(u.dir, "app", "node_modules")); err != nil {
		t.Fatal(err)
	}
	u.all(0, "preview", "app=ok net=ok").says("Waiting for net/dev")
	u.all(0, "up --yes", "app=ok net=ok").says("Waiting for net/dev")
	u.run("-C", "app", "stack", "output", "pet").says("net-")

	u.edit("net/Pulumi.yaml", "echo net", "echo lan")
	u.run("preview", "--all").says("possibly to delete")
	u.all(0, "destroy --yes", "app=ok net=ok")
}
