package e2e

import (
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/testenv"
)

const pulumisProgram = `import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";

const provider = new random.Provider("own");
class Database extends pulumi.ComponentResource {
  readonly password: pulumi.Output<string>;
  constructor(name: string) {
    super("shop:index:Database", name);
    const keepers = { token: new pulumi.Config().requireSecret("token") };
    this.password = new random.RandomPassword(name, { length: 20, keepers }, { parent: this, provider }).result;
    this.registerOutputs({ password: this.password });
  }
}
export const password = new Database("db").password;
export const pet = new random.RandomPet("cat", {}).id;
`

// motoBackend makes a bucket, and gives its URL in Pulumi's form and a way to read all of it.
func motoBackend(t *testing.T) (address string, env []string, bucket *objects.Bucket) {
	env = testenv.Moto(t)
	endpoint := strings.TrimPrefix(env[slices.IndexFunc(env, func(v string) bool { return strings.HasPrefix(v, "AWS_ENDPOINT_URL=") })], "AWS_ENDPOINT_URL=")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, endpoint+"/states", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("making a bucket: %v, %v", response, err)
	}
	address = "s3://states/team?region=us-east-1&s3ForcePathStyle=true&disableSSL=true&endpoint=" + url.QueryEscape(endpoint)
	if bucket, err = objects.Open(t.Context(), address, env); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(bucket.Close)
	return address, env, bucket
}

func bucketContent(t *testing.T, bucket *objects.Bucket) map[string]string {
	content := map[string]string{}
	keys, err := bucket.List(t.Context(), "", 0)
	for _, key := range keys {
		var object objects.Object
		if object, err = bucket.Get(t.Context(), key); err != nil {
			break
		}
		content[key] = string(object.Data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func folderContent(t *testing.T, dir string) map[string]string {
	content := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		content[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestAdoptPulumiFromS3(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts moto")
	}
	t.Parallel()
	address, env, bucket := motoBackend(t)
	const lock = ".pulumi/locks/organization/shop/dev/1.json"
	for key, content := range map[string]string{
		".pulumi/meta.yaml": "version: 1\n",
		lock:                `{"pid": 7, "username": "ada", "hostname": "box"}`,
		".pulumi/stacks/shop/dev.json": `{"version": 3, "checkpoint": {"stack": "organization/shop/dev", "latest": {"resources": [
			{"urn": "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev", "type": "pulumi:pulumi:Stack", "outputs": {"port": 80}}]}}}`,
	} {
		if _, err := bucket.Put(t.Context(), key, []byte(content), objects.Condition{}); err != nil {
			t.Fatal(err)
		}
	}
	u := newUser(t, env...)
	u.write("Pulumi.yaml", "{name: shop, runtime: yaml, outputs: {port: 80}}")
	u.try("adopt", "pulumi", address).exits(1).says("ada@box")
	if err := bucket.Delete(t.Context(), lock); err != nil {
		t.Fatal(err)
	}
	before := bucketContent(t, bucket)
	u.with("PULUMI_BACKEND_URL="+address).try("adopt", "pulumi", address).exits(1).says("Corbel needs a store of its own")
	u.run("adopt", "pulumi", address).says("Pulumi must no longer update")
	u.run("preview", "--expect-no-changes")
	if !maps.Equal(before, bucketContent(t, bucket)) {
		t.Error("Pulumi's bucket has changed")
	}
}

func TestAdoptPulumiAndGoBack(t *testing.T) {
	for _, tool := range []string{"pulumi", "pulumi-language-nodejs", "pulumi-resource-random"} {
		if _, err := exec.LookPath(tool); err != nil || testing.Short() {
			t.Skipf("it is slow, and needs %s on PATH: no registry has that", tool)
		}
	}
	t.Parallel()
	t.Run("folder", func(t *testing.T) {
		dir := t.TempDir()
		adoptAndGoBack(t, "file://"+filepath.ToSlash(dir), []string{"PULUMI_DIY_BACKEND_ZSTD=true"}, func() map[string]string { return folderContent(t, dir) })
	})
	t.Run("s3", func(t *testing.T) {
		address, env, bucket := motoBackend(t)
		adoptAndGoBack(t, address, append(env, "PULUMI_DIY_BACKEND_GZIP=true"), func() map[string]string { return bucketContent(t, bucket) })
	})
}

func adoptAndGoBack(t *testing.T, backend string, env []string, content func() map[string]string) {
	u := newUser(t, env...).with(pluginsOnPath, "PULUMI_CONFIG_PASSPHRASE=open sesame", "PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_API=http://127.0.0.1:1",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true", "PULUMI_NODEJS_TRANSPILE_ONLY=true")
	pulumi := func(line string) string {
		t.Helper()
		var problems strings.Builder
		cmd := exec.Command("pulumi", strings.Fields(line+" --non-interactive")...)
		cmd.Dir, cmd.Env, cmd.Stderr = u.dir, u.with("PULUMI_BACKEND_URL="+backend).env, &problems
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("pulumi %s: %v\n%s%s", line, err, out, &problems)
		}
		return strings.TrimSpace(string(out))
	}
	u.write("Pulumi.yaml", "name: shop\nruntime: nodejs\n")
	u.write("package.json", `{"name": "shop"}`)
	u.write("index.ts", pulumisProgram)
	if err := os.Symlink(testenv.NodeModules(t), filepath.Join(u.dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	pulumi("stack init dev")
	pulumi("config set --secret token hunter2")
	pulumi("stack tag set team web")
	pulumi("up --yes --skip-preview")
	u.edit("index.ts", `"cat", {}`, `"pet", {}, { aliases: [{ name: "cat" }] }`)
	pulumi("up --yes --skip-preview")
	password, before := pulumi("stack output password --show-secrets"), content()

	u.run("adopt", "pulumi", backend).says("3 resources, 2 providers")
	u.run("preview", "--expect-no-changes")
	u.run("stack", "tag", "get", "team").says("web")
	u.run("config", "set", "--secret", "token", "hunter3")
	u.write("index.ts", u.read("index.ts")+`new random.RandomId("more", { byteLength: 4 }, { provider });`)
	if u.output("password") != password {
		t.Error("the password did not carry over")
	}
	u.run("up", "--yes", "--skip-preview").says("1 created", "1 replaced")
	if !maps.Equal(before, content()) {
		t.Error("Pulumi's backend has changed")
	}

	exported := u.run("stack", "export")
	if exported.stderr != "" {
		t.Errorf("the export warns: %s", exported.stderr)
	}
	u.write("back.json", exported.stdout)
	pulumi("stack import --file back.json")
	pulumi("preview --expect-no-changes")
	if now := pulumi("stack output password --show-secrets"); now == password || now != u.output("password") {
		t.Error("the new password did not go back")
	}
}
