package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// finds checks all that validate reports, in order, each as "SEVERITY FILE:LINE PART-OF-MESSAGE".
func (u *user) finds(want ...string) {
	u.t.Helper()
	var result struct {
		Valid    bool
		Problems []struct {
			Severity, File, Message string
			Line                    int
		}
	}
	out := u.try("validate", "--json")
	out.decode(&result)
	matches := len(result.Problems) == len(want)
	for i := range min(len(want), len(result.Problems)) {
		got, words := result.Problems[i], strings.SplitN(want[i], " ", 3)
		matches = matches && got.Severity == words[0] && fmt.Sprintf("%s:%d", got.File, got.Line) == words[1] && strings.Contains(got.Message, words[2])
	}
	failed := slices.ContainsFunc(want, func(problem string) bool { return strings.HasPrefix(problem, "error") })
	if !matches || result.Valid == failed || (out.code == 1) != failed {
		u.t.Errorf("validate exited with %d and found\n%s%s\nwant\n%s", out.code, out.stdout, out.stderr, strings.Join(want, "\n"))
	}
}

func TestValidateFindsEverythingAtOnceAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
config:
  spare: {default: 1}
  needed: {type: string}
variables:
  idle: 1
  loop: ${loop}
resources:
  typo: {type: fake:Thinq}
  wrong: {type: fake:Thing, properties: {size: big}}
  negative: {type: fake:Thing, properties: {size: -1, input: "${needed}"}}
  dangling: {type: fake:Thing, properties: {input: "${nowhere}"}}
  after: {type: fake:Thing, properties: {size: -2, input: "${wrong.output}"}, options: {dependsOn: ["${typo}"]}}
  "off": {type: fake:Thing, when: false, properties: {size: -3, input: {fn::readFile: absent.txt}}}
  none: {type: fake:Thing, forEach: [], properties: {size: -4}}
  maybe: {type: fake:Thing, forEach: {fn::split: [",", "${negative.output}"]}, properties: {size: -5}}
outputs:
  lost: ${negative.outptu}
rules:
  odd: {type: "faek:Thing", forbid: "true", message: m}
  broken: {forbid: "resource.nmae == 'x'", message: m}`)
	s.finds(
		`warning Pulumi.yaml:5 "spare" is declared, but never used`, `warning Pulumi.yaml:8 "idle" is never used`, "error Pulumi.yaml:9 cycle",
		"error Pulumi.yaml:11 unknown type", "error Pulumi.yaml:12 expected a number", "error Pulumi.yaml:13 must not be negative",
		`error Pulumi.yaml:14 "nowhere"`, "error Pulumi.yaml:15 must not be negative", "error Pulumi.yaml:16 must not be negative",
		"error Pulumi.yaml:17 must not be negative", "error Pulumi.yaml:18 must not be negative", `error Pulumi.yaml:20 no output "outptu"`,
		"warning Pulumi.yaml:22 does not see fake:Thing", "error Pulumi.yaml:23 resource.nmae",
	)
	s.try("validate").exits(1).says("Pulumi.yaml:13:45", "the project has 11 errors, with 3 warnings")
	files, err := os.ReadDir(s.dir)
	s.must(err)
	stores, err := filepath.Glob(filepath.Join(s.home, "*.db"))
	s.must(err)
	if len(files) != 1 || len(stores) > 0 || len(s.log()) > 0 {
		t.Errorf("validate left %v and %v, and made the calls %v", files, stores, s.log())
	}
}

func TestValidateNeedsNeitherKeyNorStore(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
config:
  count: {type: integer, secret: true}
rules:
  limit: {type: fake:Thing, forbid: run.config.frozen == "yes", message: m}
resources:
  a: {type: fake:Thing, properties: {size: "${count}"}}`, "PULUMI_CONFIG_PASSPHRASE=open")
	s.run("stack", "init", "dev")
	s.run("config", "set-all", "--secret", "count=3", "--secret", "fake:apiKey=hunter2x", "--plaintext", "frozen=no", "--plaintext", "cuont=1")
	s.run("stack", "init", "prod")
	stranger := s.elsewhere("PULUMI_CONFIG_PASSPHRASE=wrong")
	stranger.run("validate", "--stack", "dev").says(`"cuont" is set, but never used`, "valid, with 1 warning.")
	stranger.try("validate").exits(1).says("Pulumi.prod.yaml does not set it")
	stranger.try("validate", "--config-file", "absent.yaml").exits(1).says("does not exist")
}

func TestUpNeverStartsWithAKnowableMistake(t *testing.T) {
	t.Parallel()
	const later = `{fn::expr: 'first.output == "x"'}`
	for name, c := range map[string]struct{ rest, says string }{
		"in an undecided when":    {`  a: {type: fake:Thing, when: ` + later + `, properties: {size: "${minus}"}}`, "must not be negative"},
		"in an undecided forEach": {`  a: {type: fake:Thing, forEach: ["${first.output}"], when: ` + later + `, properties: {size: -1}}`, "must not be negative"},
		"with an unknown name":    {`  a: {type: fake:Thing, name: "${first.output}", properties: {size: -1}}`, "must not be negative"},
		"beside an unknown":       {`  a: {type: fake:Thing, properties: {input: "${first.output}", size: -1}}`, "must not be negative"},
		"with an unknown import":  {`  a: {type: fake:Thing, properties: {size: -1}, options: {import: "${first.output}"}}`, "must not be negative"},
		"with an unknown provider": {`  p: {type: "pulumi:providers:fake", properties: {dir: "${first.output}"}}
  a: {type: fake:Thing, properties: {size: -1}, options: {provider: "${p}"}}`, "must not be negative"},
		"a missing output":    {`  a: {type: fake:Thing, when: ` + later + `, properties: {input: "${first.nope}"}}`, `no output "nope"`},
		"a missing file":      {`  a: {type: fake:Thing, when: ` + later + `, properties: {input: {fn::readFile: absent.txt}}}`, "absent.txt"},
		"a missing asset":     {`  a: {type: "pulumi:index:Stash", when: ` + later + `, properties: {input: {fn::fileAsset: absent.txt}}}`, "absent.txt"},
		"a missing member":    {`outputs: {a: {fn::assetArchive: {x: {fn::fileAsset: absent.txt}, y: {fn::stringAsset: "${first.output}"}}}}`, "absent.txt"},
		"a bad argument":      {`variables: {v: {fn::fake:getThing: {name: "${first.output}", nope: 1}}}`, "unknown property"},
		"a bad stack output":  {`outputs: {a: "${first.tags.x.y}"}`, `cannot read the property "y"`},
		"an asset for output": {`outputs: {a: ["${first.output}", {fn::fileAsset: absent.txt}]}`, "absent.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "config: {minus: {default: -1}}\nresources:\n  first: {type: fake:Thing, properties: {input: x}}\n"+c.rest)
			s.try("validate").exits(1).says(c.says)
			s.tryUp().exits(1).says(c.says)
			s.did()
		})
	}
}

func TestValidateCatchesConflictingAWSArgumentsOffline(t *testing.T) {
	t.Parallel()
	u := newUser(t, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "aws"), "AWS_ENDPOINT_URL=http://127.0.0.1:1", "AWS_EC2_METADATA_DISABLED=true")
	u.write("Pulumi.yaml", `name: net
runtime: yaml
packages: {aws: "terraform:hashicorp/aws"}
resources:
  vpc: {type: aws:Vpc, properties: {cidrBlock: 10.0.0.0/16}}
  group:
    type: aws:SecurityGroup
    properties:
      vpcId: ${vpc.id}
      name: web
      namePrefix: web-
outputs:
  image:
    fn::aws:getAmi:
      owners: ["${vpc.ownerId}"]
      nameRegex: "("
`)
	u.finds("error Pulumi.yaml:10 conflicts with name_prefix", "error Pulumi.yaml:11 conflicts with name", "error Pulumi.yaml:16 regexp")
}

func TestValidateRunsAnSDKProgram(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import pulumi
import pulumi_command as command
import pulumi_random as random

token = pulumi.Config().require_secret("token")
command.local.Command("mark", create="touch ran", environment={"TOKEN": token})
random.RandomInteger("dice", min=1, max="six")
random.RandomPet("pet", length=5)
`)
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"rules:\n  short: {type: random:RandomPet, forbid: resource.inputs.length > 3, message: Too long.}\n")
	u.run("stack", "init", "dev")
	u.run("config", "set", "--secret", "token", "hunter2x")
	u.with("CORBEL_HOME="+t.TempDir()).finds("error __main__.py:7 expected an integer", "error __main__.py:8 Too long.")
	u.edit("__main__.py", `"six"`, "6")
	u.try("up", "--yes").exits(1).says("__main__.py:8", "Too long.")
	if _, err := os.Stat(filepath.Join(u.dir, "ran")); err == nil {
		t.Error("the command ran")
	}
}
