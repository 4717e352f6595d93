package e2e

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const declaresTLS = "packages:\n  tls: terraform:hashicorp/tls\n"

// deploysCertificate takes a program that signs a certificate for example.test through its life.
func deploysCertificate(u *user) {
	u.t.Helper()
	u.run("up", "--yes", "--skip-preview").says("[secret]")
	if key, public := u.output("key"), u.output("publicKey"); !strings.Contains(key, "PRIVATE KEY") || !strings.HasPrefix(public, "ecdsa-sha2-") {
		u.t.Errorf("the private key has %d bytes, and the public one is %q", len(key), public)
	}
	if name := u.output("name"); name != "example.test" {
		u.t.Errorf("the common name is %q", name)
	}
	if strings.Contains(u.run("stack", "export").stdout, "PRIVATE KEY") {
		u.t.Error("the state shows the private key")
	}
	u.run("preview", "--expect-no-changes")

	u.edit("Pulumi.yaml", declaresTLS, "")
	u.try("preview").exits(1).says("does not declare the package tls", "tls: terraform:", "hashicorp/tls")
}

// typeChecks runs a type checker in the project folder.
func typeChecks(u *user, name string, args ...string) {
	u.t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = u.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Errorf("the type check failed: %v\n%s", err, out)
	}
}

func generateAWSTypes(u *user, language string) {
	u.t.Helper()
	u.run("package", "gen-sdk", "terraform:hashicorp/aws", "--language", language, "--out", "sdks/aws", "--only", "S3Bucket,Instance,Wafv2WebAcl,getAmi")
}

func TestTypeScriptSDKDeploys(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}").with("CORBEL_PLUGIN_PATH=" + testenv.Mirror(t, "tls", "aws"))
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+declaresTLS)
	u.run("package", "gen-sdk", "tls", "--language", "typescript", "--out", "sdks/tls")
	u.write("index.ts", `import * as tls from "./sdks/tls";

const pair = new tls.PrivateKey("key", { algorithm: "ECDSA", ecdsaCurve: "P256" });
const cert = new tls.SelfSignedCert("cert", {
    privateKeyPem: pair.privateKeyPem,
    validityPeriodHours: 24,
    allowedUses: ["server_auth"],
    subjects: [{ commonName: "example.test" }],
});
export const key = pair.privateKeyPem;
export const name = cert.subjects.apply((subjects) => subjects?.[0].commonName);
const found = tls.getPublicKeyOutput({ privateKeyPem: pair.privateKeyPem });
export const publicKey = found.publicKeyOpenssh;
`)
	deploysCertificate(u)

	generateAWSTypes(u, "typescript")
	typeChecks(u, testenv.Tool(t, "node"), "node_modules/typescript/bin/tsc", "--strict", "--noEmit", "--target", "es2022", "--module", "commonjs",
		"--types", "node", "--skipDefaultLibCheck", "index.ts", "sdks/aws/index.d.ts")
}

func TestPythonSDKDeploys(t *testing.T) {
	t.Parallel()
	venv := testenv.MypyEnv(t)
	u := newUser(t, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "tls", "aws"))
	u.write("Pulumi.yaml", "name: py\nruntime:\n  name: python\n  options:\n    virtualenv: "+strconv.Quote(venv)+"\n"+declaresTLS)
	u.run("package", "gen-sdk", "tls", "--language", "python", "--out", "sdks/tls")
	u.write("__main__.py", `import pulumi
from sdks import tls

pair = tls.PrivateKey("key", algorithm="ECDSA", ecdsa_curve="P256")
cert = tls.SelfSignedCert(
    "cert",
    private_key_pem=pair.private_key_pem,
    validity_period_hours=24,
    allowed_uses=["server_auth"],
    subjects=[{"common_name": "example.test"}],
)
pulumi.export("key", pair.private_key_pem)
pulumi.export("name", cert.subjects.apply(lambda subjects: subjects and subjects[0].common_name))
pulumi.export("publicKey", tls.get_public_key_output(private_key_pem=pair.private_key_pem).public_key_openssh)
`)
	generateAWSTypes(u, "python")
	typeChecks(u, filepath.Join(venv, "bin", "python"), "-m", "mypy", "--strict", ".")
	deploysCertificate(u)

	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+declaresTLS)
	u.edit("__main__.py", "ecdsa_curve", "curve")
	u.try("preview").exits(1).says("__main__.py:4:", "unexpected keyword argument 'curve'")
}

func TestGeneratedSDKOfAPythonComponent(t *testing.T) {
	u := example(t, "components")
	linkInstalled(u, "logins/venv", testenv.PythonEnv(t))
	linkInstalled(u, "node_modules", testenv.NodeModules(t))
	u.write("Pulumi.yaml", "name: app\nruntime: nodejs\npackages:\n  logins: ./logins\n")
	u.write("package.json", `{"name": "app", "main": "index.ts"}`)
	u.run("package", "gen-sdk", "logins", "--language", "typescript", "--out", "sdks/logins")
	u.write("index.ts", `import * as logins from "./sdks/logins";

export const { username, password } = new logins.Login("admin", { team: "platform", length: 20 });
`)
	u.run("up", "--yes", "--skip-preview").says("[secret]")
	if username, password := u.output("username"), u.output("password"); !strings.HasPrefix(username, "platform-") || len(password) != 20 {
		t.Errorf("the login is %q, %q", username, password)
	}
	u.run("preview", "--expect-no-changes")
}
