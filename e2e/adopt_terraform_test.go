package e2e

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/testenv"
)

// tofuUser has applied a folder of testdata/terraform, and can run OpenTofu there again.
func tofuUser(t *testing.T, folder string, env []string, providers ...string) (u *user, tofu func(args ...string) error) {
	binary, mirror := testenv.Tool(t, "tofu"), testenv.Mirror(t, providers...)
	u = newUser(t, append(env, "CORBEL_PLUGIN_PATH="+mirror)...)
	if err := os.CopyFS(u.dir, os.DirFS(filepath.Join("testdata", "terraform", folder))); err != nil {
		t.Fatal(err)
	}
	tofu = func(args ...string) error {
		cmd := exec.Command(binary, append(args, "-no-color", "-input=false")...)
		cmd.Dir, cmd.Env = u.dir, u.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Logf("tofu %s: %v\n%s", args[0], err, out)
		}
		return err
	}
	if tofu("init", "-plugin-dir="+mirror) != nil || tofu("apply", "-auto-approve") != nil {
		t.FailNow()
	}
	return u, tofu
}

func (u *user) has(name string) bool {
	_, err := os.Stat(filepath.Join(u.dir, name))
	return err == nil
}

func TestAdoptTerraform(t *testing.T) {
	env := testenv.Moto(t)
	t.Parallel()
	endpoint, _ := proc.Getenv(env, "AWS_ENDPOINT_URL")
	u, tofu := tofuUser(t, "site", append(env, "AWS_REGION=eu-north-1"), "aws", "local", "random", "tls")
	// This copies the route into its table, which must not declare it a second time.
	if tofu("apply", "-refresh-only", "-auto-approve") != nil {
		t.FailNow()
	}
	before := u.read("terraform.tfstate")
	adopted := u.run("adopt", "terraform", "terraform.tfstate").says("Adopted 18 resources", "data.aws_caller_identity.me", "Stop running Terraform")
	program := u.read("Pulumi.yaml")
	wantListed(t, adopted.stdout, false, "will still find", "Could not be configured")
	wantListed(t, program, true, "vpcId: ${main-vpc.id}", "value: ${db.result}", "privateKeyPem: ${host-db-internal-key-0-this.privateKeyPem}",
		"provider: ${aws-west}", "region: us-west-2", "content: ${token-content}", "special: false", "deleteBeforeReplace: false", "namePrefix: web-",
		"fromPort: 443", "availabilityZone: us-east-1b", "vpc: ${main-vpc.id}", "dependsOn:\n        - ${site}")
	wantListed(t, program, false, "tagsAll", "availabilityZoneId", "minLower", "rsaBits", "instanceTenancy", "us-east-1\n", "additionalSecretOutputs", "routes:")
	password := u.output("password")
	wantListed(t, adopted.stdout+adopted.stderr+program+u.read("Pulumi.dev.yaml")+u.run("stack", "export").stdout, false, password, "canary-of", "PRIVATE KEY")

	// Another account, here another server, has none of it.
	u.try("up", "--yes").exits(1).says("no refresh has found")
	u.with(testenv.Moto(t)...).try("refresh", "--yes").exits(1).says("--accept-missing")
	u.try("destroy", "--yes").exits(1).says("no refresh has found")

	// The refresh takes a setting that has been added to a declared provider.
	program = strings.Replace(program, "region: us-west-2", "region: us-west-2\n      maxRetries: 3", 1)
	u.write("Pulumi.yaml", program)
	u.run("refresh", "--yes").says("can now be changed")
	u.run("preview", "--refresh", "--expect-no-changes")

	u.write("Pulumi.yaml", strings.ReplaceAll(strings.Replace(program, "Name: main", "Name: renamed", 1), "protect: true", "protect: false"))
	u.run("up", "--yes").says("1 updated")
	wantListed(t, u.run("stack", "export").stdout, false, password, "canary-of", "PRIVATE KEY")
	aws := moto{t, endpoint}
	wantListed(t, aws.ec2("DescribeVpcs", url.Values{}), true, "10.0.0.0/16", "renamed")
	u.run("destroy", "--yes").says("20 deleted")
	wantListed(t, aws.ec2("DescribeVpcs", url.Values{}), false, "10.0.0.0/16")
	if u.has("out/token") || u.read("terraform.tfstate") != before {
		t.Error("a file has outlived the destroy, or Terraform's state has changed")
	}
}

func TestAdoptTerraformMarks(t *testing.T) {
	u, tofu := tofuUser(t, "marks", nil, "local", "random")
	t.Parallel()
	if tofu("apply", "-auto-approve", "-var=release=2") == nil {
		t.Fatal("the second release did not fail")
	}
	recorded := u.read("terraform.tfstate")
	listing := func() (names []string) {
		entries, _ := os.ReadDir(u.dir)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	u.write("cut.tfstate", recorded[:len(recorded)/2])
	u.write("newer.tfstate", regexp.MustCompile(`"schema_version": ?0`).ReplaceAllString(recorded, `"schema_version": 9`))
	untouched := listing()
	u.try("adopt", "terraform", "cut.tfstate").exits(1).says("truncated")
	u.try("adopt", "terraform", "newer.tfstate").exits(1).says("schema version 9")
	u.try("adopt", "terraform", "terraform.tfstate", "--config", "local.east:x=1").exits(1).says("the providers are local, random")
	u.try("adopt", "terraform", "terraform.tfstate", "--secrets-provider", "unheard-of").exits(1)
	if !slices.Equal(listing(), untouched) {
		t.Fatalf("a refused adoption left %v", listing())
	}

	u.run("adopt", "terraform", "terraform.tfstate", "--no-protect").says("Tainted", "deposed object", "terraform_data.note")
	u.try("adopt", "terraform", "terraform.tfstate").exits(1).says("exists already")

	// This is what a crash leaves just before the program is put in place.
	config := u.read("Pulumi.dev.yaml")
	id := regexp.MustCompile(`\b[a-z2-7]{26}\b`).FindString(config)
	u.write(".corbel-adopting/stack.json", `{"Version": 1, "Project": "project", "Stack": "dev", "ID": "`+id+`"}`)
	u.write(".corbel-adopting/Pulumi.dev.yaml", config)
	u.write(".corbel-adopting/corbel.lock", u.read("corbel.lock"))
	if err := os.Remove(filepath.Join(u.dir, "Pulumi.yaml")); err != nil {
		t.Fatal(err)
	}
	u.run("adopt", "terraform", "terraform.tfstate", "--no-protect")

	// The guard survives an export, a partial refresh, and one that misses a single object.
	u.run("stack", "export", "--file", "backup.json")
	u.run("stack", "rm", "--yes", "--force", "--preserve-config")
	u.run("stack", "import", "--file", "backup.json", "--stack", "dev")
	u.run("refresh", "--yes", "--target", "**steady")
	u.write("page-2", "not this one")
	u.try("refresh", "--yes").exits(1).says("it was adopted, and its provider does not find it")
	u.try("up", "--yes", "--refresh").exits(1).says("no refresh has found")
	u.try("migrate", "--yes").exits(1).says("no refresh has found")
	u.write("page-2", "release 2")
	u.run("refresh", "--yes")

	u.edit("Pulumi.yaml", "filename: page-2", "filename: page-3")
	u.run("up", "--yes")
	if u.has("page-1") || u.has("page-2") || !u.has("page-3") || u.has(".corbel-adopting") {
		t.Errorf("want only the newest page, and have %v", listing())
	}
	u.run("preview", "--expect-no-changes")
}

func TestAdoptOlderTerraformSchema(t *testing.T) {
	u := newUser(t, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "random"))
	t.Parallel()
	old, _ := filepath.Abs(filepath.Join("testdata", "terraform", "old.tfstate"))
	recorded, _ := os.ReadFile(old)
	u.write("odd/odd.tfstate", strings.Replace(string(recorded), `"min_lower": 0`, `"min_lower": 20`, 1))
	u.run("-C", "odd", "adopt", "terraform", "odd.tfstate").says("A preview will still find these", "suffix: ", "minLower")
	u.run("adopt", "terraform", old)
	wantListed(t, u.read("Pulumi.yaml"), true, "properties:\n      length: 8\n      numeric: false\n      special: false\n      upper: false\n    options:")
	u.run("preview", "--refresh", "--expect-no-changes")
}
