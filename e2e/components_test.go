package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// linkInstalled stands in for `corbel install`, with what the tests share.
func linkInstalled(u *user, name, shared string) {
	u.t.Helper()
	if err := os.Symlink(shared, filepath.Join(u.dir, name)); err != nil {
		u.t.Fatal(err)
	}
}

// deploysLogin takes a program that makes one logins:index:Login, in file, through its life.
func deploysLogin(u *user, file string) {
	u.t.Helper()
	u.previews("create admin", "create admin-user", "create admin-password")
	u.run("up", "--yes").says("[secret]")
	username := u.output("username")
	if password := u.output("password"); !strings.HasPrefix(username, "platform-") || len(password) != 20 {
		u.t.Errorf("the login is %q, %q", username, password)
	}
	u.run("stack", "export").says("logins:index:Login$random:index/randomPet:RandomPet::admin-user")
	u.run("preview", "--expect-no-changes")

	u.edit(file, ": 20", ": 30")
	if u.run("up", "--yes"); u.output("username") != username || len(u.output("password")) != 30 {
		u.t.Errorf("the login is now %q, %q", u.output("username"), u.output("password"))
	}
	u.run("destroy", "--yes")
	if left := u.run("stack", "export").stdout; strings.Contains(left, "admin") {
		u.t.Errorf("destroy left:\n%s", left)
	}
}

func TestPythonComponentFromYAML(t *testing.T) {
	u := example(t, "components")
	venv := testenv.PythonEnv(t)
	u.try("preview").exits(1).says("corbel install")
	linkInstalled(u, "logins/venv", venv)
	deploysLogin(u, "Pulumi.yaml")

	// The schema comes from the Python types.
	u.edit("Pulumi.yaml", "team:", "teem:")
	u.try("preview").exits(1).says("Pulumi.yaml:12", "teem", "team")
}

func TestAnApplyThatFailsInAPythonComponentDeletesNothing(t *testing.T) {
	u := example(t, "components")
	linkInstalled(u, "logins/venv", testenv.PythonEnv(t))
	u.write("Pulumi.yaml", "name: app\nruntime: yaml\npackages: {logins: ./logins}\nresources: {admin: {type: 'logins:index:Login'}}\n")
	u.write("logins/__main__.py", `import asyncio, typing, pulumi, pulumi_random as random
from pulumi.provider.experimental import component_provider_host

class Args(typing.TypedDict):
    pass

class Login(pulumi.ComponentResource):
    def __init__(self, name: str, args: Args, opts: typing.Optional[pulumi.ResourceOptions] = None):
        super().__init__("logins:index:Login", name, {}, opts)
        async def later(_):
            await asyncio.sleep(0.2)
            random.RandomPet("late", opts=pulumi.ResourceOptions(parent=self))
        self.urn.apply(later)

component_provider_host(name="logins", components=[Login])
`)
	u.run("up", "--yes", "--skip-preview")
	u.edit("logins/__main__.py", "await asyncio.sleep(0.2)", `raise ValueError("no luck")`)
	u.try("up", "--yes", "--skip-preview").exits(1).says("no luck")
	u.run("stack", "export").says("RandomPet::late")
}

func TestPythonComponentFromTypeScript(t *testing.T) {
	u := example(t, "components")
	linkInstalled(u, "logins/venv", testenv.PythonEnv(t))
	linkInstalled(u, "node_modules", testenv.NodeModules(t))
	// As a package, the component needs no code to serve it.
	if err := os.Remove(filepath.Join(u.dir, "logins", "__main__.py")); err != nil {
		t.Fatal(err)
	}
	u.write("logins/logins/__init__.py", u.read("logins/login.py"))
	u.write("logins/pyproject.toml", "[project]\nname = \"logins\"\nversion = \"1.0.0\"\n[build-system]\nbuild-backend = \"setuptools.build_meta\"\n")

	u.write("Pulumi.yaml", "name: app\nruntime: nodejs\npackages:\n  logins: ./logins\n")
	u.write("package.json", `{"name": "app", "main": "index.ts"}`)
	u.write("index.ts", `import * as pulumi from "@pulumi/pulumi";

class Login extends pulumi.ComponentResource {
    declare readonly username: pulumi.Output<string>;
    declare readonly password: pulumi.Output<string>;

    constructor(name: string, args: pulumi.Inputs, opts?: pulumi.ComponentResourceOptions) {
        super("logins:index:Login", name, { ...args, username: undefined, password: undefined }, opts, true);
    }
}

export const { username, password } = new Login("admin", { team: "platform", length: 20 });
`)
	deploysLogin(u, "index.ts")
}

func TestTypeScriptComponentFromPython(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import pulumi

args = {"team": "platform", "length": 20, "username": None, "password": None}
admin = pulumi.ComponentResource("logins:index:Login", "admin", args, remote=True)
pulumi.export("username", admin.username)
pulumi.export("password", admin.password)
`)
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"packages:\n  logins: ./logins\n")
	u.write("logins/PulumiPlugin.yaml", "runtime: nodejs\n")
	u.write("logins/package.json", `{"name": "logins", "version": "1.0.0", "main": "index.ts"}`)
	u.write("logins/tsconfig.json", `{"compilerOptions": {"strict": true, "target": "es2020", "module": "commonjs", "moduleResolution": "node", "skipLibCheck": true}}`)
	u.write("logins/index.ts", `import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";

export interface LoginArgs {
    team: pulumi.Input<string>;
    length: pulumi.Input<number>;
}

export class Login extends pulumi.ComponentResource {
    public readonly username: pulumi.Output<string>;
    public readonly password: pulumi.Output<string>;

    constructor(name: string, args: LoginArgs, opts?: pulumi.ComponentResourceOptions) {
        super("logins:index:Login", name, {}, opts);
        this.username = new random.RandomPet(name + "-user", { prefix: args.team }, { parent: this }).id;
        this.password = new random.RandomPassword(name + "-password", { length: args.length }, { parent: this }).result;
        this.registerOutputs({ username: this.username, password: this.password });
    }
}
`)
	linkInstalled(u, "logins/node_modules", testenv.NodeModules(t))
	deploysLogin(u, "__main__.py")
}
