package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const testedProgram = `name: app
runtime: yaml
config:
  length: {type: integer, default: 2}
  token: {type: string, secret: true}
resources:
  pet: {type: random:RandomPet, properties: {length: "${length}"}}
  note: {type: local:File, properties: {filename: made.txt, content: "I am ${pet.id}"}}
  job: {type: command:local:Command, properties: {create: touch ran.txt, environment: {TOKEN: "${token}"}}}
outputs: {pet: "${pet.id}"}
`

func testedUser(t *testing.T) *user {
	if testing.Short() {
		t.Skip("runs the binary")
	}
	t.Parallel()
	u := newUser(t)
	u.write("Pulumi.yaml", testedProgram)
	return u
}

// holds checks that a file has each text.
func (u *user) holds(name string, texts ...string) {
	u.t.Helper()
	for _, text := range texts {
		if content := u.read(name); !strings.Contains(content, text) {
			u.t.Errorf("%s lacks %q:\n%s", name, text, content)
		}
	}
}

func (u *user) commitAll() {
	u.t.Helper()
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}, {"-c", "user.name=a", "-c", "user.email=a@example.test", "commit", "-qm", "all"}} {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = filepath.Dir(u.dir), u.env
		if out, err := cmd.CombinedOutput(); err != nil {
			u.t.Fatalf("git %s: %v\n%s", args[0], err, out)
		}
	}
}

func TestSnapshotLifecycle(t *testing.T) {
	u := testedUser(t).with("CORBEL_BACKEND_URL=nowhere://")
	const snapshot = "tests/default.snap.yaml"
	u.try("test").exits(1).says("--update")
	u.run("test", "--update").says("updated")
	u.holds(snapshot, "version: 1", "content: I am pet-id-sim", "TOKEN: '[secret]'")
	for _, path := range []string{"made.txt", "ran.txt", "Pulumi.dev.yaml", "Pulumi.test.yaml", "../home/keys"} {
		if _, err := os.Stat(filepath.Join(u.dir, path)); err == nil {
			t.Errorf("the test made %s", path)
		}
	}

	written := u.read(snapshot)
	saved := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(written, "\n", "\r\n"))) {
		saved = append(saved, byte(unit), byte(unit>>8))
	}
	u.write(snapshot, string(saved))
	u.run("test", "default").says("passed")
	u.try("test", "other").exits(1).says(`no test named "other"`)

	u.edit("Pulumi.yaml", "default: 2", "default: 3")
	u.try("test").exits(7).says("resources.pet.inputs.length\n    - 2\n    + 3")
	var report struct {
		Tests []struct {
			Status      string
			Differences []struct{ Path string }
		}
	}
	if u.try("test", "--json").exits(7).decode(&report); report.Tests[0].Status != "differs" || len(report.Tests[0].Differences) != 1 {
		t.Errorf("the report is %+v", report)
	}

	u.write(snapshot, "<<<<<<< ours\n"+written)
	u.try("test").exits(1).says(snapshot+":", "--update")
	u.run("test", "--update")
	u.edit(snapshot, "version: 1", "version: 2")
	u.try("test", "--update").exits(1).says(snapshot + ":2")
	u.holds(snapshot, "version: 2")
}

func TestMocksAndTestFiles(t *testing.T) {
	u := testedUser(t)
	u.edit("Pulumi.yaml", `outputs: {pet: "${pet.id}"}`, `  net: {type: pulumi:pulumi:StackReference, properties: {name: org/net/prod}}
  old: {type: random:RandomString, properties: {length: 4}, options: {import: abcd}}
  seen: {type: local:File, get: {id: elsewhere.txt}}
outputs:
  vpc: ${net.outputs["vpc"]}
  key: ${net.outputs["key"]}
  seen: ${seen.content}
  where: ${pulumi.stack}
  cwd: in ${pulumi.cwd}/src
  who: {fn::invoke: {function: "command:local:run", arguments: {command: whoami}, return: stdout}}`)
	u.run("stack", "init", "prod")
	u.run("config", "set", "length", "5")
	u.run("config", "set", "--secret", "token", "real-secret")
	u = u.with("CORBEL_HOME=" + t.TempDir())
	const good = "\ufeffstack: prod\r\n" + `mocks:
  resources:
    - {name: pet, outputs: {id: rex}}
    - {type: local:File, name: seen, outputs: {content: theirs}}
  functions:
    - {function: "command:local:run", arguments: {command: whoami}, result: {stdout: ada}}
  stacks:
    - {name: org/net/prod, outputs: {vpc: vpc-1, key: {fn::secret: hidden-key}}}
`
	u.write("tests/prod.test.yaml", good)
	u.run("test", "-u")
	u.holds("tests/prod.snap.yaml", "length: 5", "I am rex", "vpc: vpc-1", "who: ada", "seen: theirs", "where: prod", "cwd: in [project]/src", "import: abcd", "key: '[secret]'")
	if strings.Contains(u.read("tests/prod.snap.yaml"), "hidden-key") {
		t.Error("the snapshot holds a secret")
	}
	for _, c := range []struct{ from, to, at, says string }{
		{"name: pet", "name: cat", ":4:", "matches no resource"},
		{"content:", "contnt:", ":5:", `"content"`},
		{"stdout: ada", "stdout: [a]", ":7:", "expected a string"},
		{"command: whoami", "command: id", ":7:", "matches no call"},
		{"functions:", "function:", ":6:", `"functions"`},
		{"stack: prod", "stack: prd", ":1:", "no config file"},
		{"stack: prod", "config: {length: many}", ":1:", "length"},
		{"stack: prod", "version: 9", ":1:", "9"},
		{"stack: prod", "fail: pat", ":1:", `"pet"`},
		{"stack: prod", "fail: {name: pet, operation: delete}", ":1:", "cannot fail"},
		{"stack: prod", "from: {dir: tests}", ":1:", "no project file"},
	} {
		u.write("tests/prod.test.yaml", strings.Replace(good, c.from, c.to, 1))
		u.try("test", "-u").exits(1).says("prod.test.yaml"+c.at, c.says)
	}
}

func TestAChangeFromAGitRefThatFails(t *testing.T) {
	u := testedUser(t)
	u.commitAll()
	u.edit("Pulumi.yaml", "default: 2", "default: 3")
	u.edit("Pulumi.yaml", "  job:", "  task:")
	u.run("test", "--from", "HEAD").says("  job:\n    operation: delete", "  note:\n    operation: update", "operation: replace\n    forcedBy:\n      - length")
	u.try("test", "--from", "nowhere").exits(1).says("neither a folder nor a ref")
	u.try("test", "--from", "HEAD", "--update").exits(2)
	u.run("test", "--from", "HEAD", "--fail", "pet").says("failed:\n  pet: create", "notReached:\n  job: delete\n  note: update", "  task:\n    operation: create")
	u.run("test", "--from", "HEAD", "--fail", "pet", "--fail-operation", "delete").says("pet (old):", "still to be deleted", "  job:\n    operation: delete")

	u.write("tests/broken.test.yaml", "from: HEAD\nfail: note\n")
	u.run("test", "--update")
	u.holds("tests/broken.snap.yaml", "failed:\n  note: update", "pet (old):")
	for range 5 {
		u.run("test")
	}
}

func TestRulesHoldInTests(t *testing.T) {
	u := testedUser(t)
	u.write("Pulumi.yaml", testedProgram+"rules:\n  short: {type: random:RandomPet, forbid: 'resource.inputs.length > 2', message: too long a name}\n")
	u.write("tests/a.test.yaml", "from: {config: {length: 9}}")
	u.run("test", "--update")
	u.write("tests/a.test.yaml", "config: {length: 9}")
	u.try("test", "--update").exits(1).says("too long a name")
	u.edit("Pulumi.yaml", "> 2", ">")
	u.try("test", "--update").exits(1).says("Pulumi.yaml:12")
}

func TestSnapshotOfTypeScriptFromAGitRef(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}")
	u.write(".gitignore", "node_modules\n")
	u.write("index.ts", `import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";

const pet = new random.RandomPet("pet", { length: 2 });
pet.id.apply(id => new random.RandomString("late", { length: 8, keepers: { id } }));
class Note extends pulumi.dynamic.Resource {
  constructor() { super({ create: async () => { throw new Error("it ran"); } }, "note", { text: pet.id }); }
}
new Note();
export const leaked = "it is " + new pulumi.Config().require("token");
`)
	u.commitAll()
	u.edit("index.ts", "length: 2", "length: 3")
	u.write("tests/change.test.yaml", "from: HEAD\nconfig: {token: {fn::secret: hunter22}}\n")
	u.write("tests/failure.test.yaml", "fail: pet\nconfig: {token: open}\n")
	u.run("test", "--update")
	u.holds("tests/change.snap.yaml", "  late:\n    operation: replace", "  note:\n    operation: update", "leaked: it is [secret]")
	u.holds("tests/failure.snap.yaml", "notReached:\n  late: create\n  note: create")
	u.run("test")
}

func TestSnapshotOfAPythonComponent(t *testing.T) {
	u := example(t, "components")
	linkInstalled(u, "logins/venv", testenv.PythonEnv(t))
	u.run("test", "--update")
	u.holds("tests/default.snap.yaml", "parent: admin", "username: admin-user-id-sim", "password: '[secret]'")
}

func TestSnapshotOfAPlugin(t *testing.T) {
	u := shelfUser(t, "config: {color: {type: string, default: red}}\nresources:\n  box: {type: shelf:Box, properties: {color: '${color}'}}\n")
	u.write("tests/a.test.yaml", "from: {config: {color: blue}}\n")
	u.run("test", "--update").says("taken to be updated in place", "replaceOn")
	u.write("tests/a.test.yaml", u.read("tests/a.test.yaml")+"mocks: {resources: [{name: box, replaceOn: [color]}]}\n")
	u.try("test").exits(7).says("- update", "+ replace")
	u.shelfHolds()
}

func TestTerraformProvidersSayWhatReplaces(t *testing.T) {
	u := example(t, "tls", "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "tls", "random", "local"))
	u.write("tests/hours.test.yaml", "from: {config: {hours: 100}}")
	u.write("tests/renewal.test.yaml", "from: {config: {renewHours: 1}}")
	u.run("test", "--update")
	u.holds("tests/hours.snap.yaml", "  server:\n    operation: replace", "  serverFile:\n    operation: replace")
	u.holds("tests/renewal.snap.yaml", "  server:\n    operation: update")
}

func TestQuickstartSnapshots(t *testing.T) {
	example(t, "quickstart").run("test").says("passed   default", "passed   greeting")
}

func TestAWSSnapshot(t *testing.T) {
	example(t, "aws", append(testenv.Moto(t), "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "aws"))...).run("test").says("passed   new-range")
}
