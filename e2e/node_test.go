package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const nodePets = `import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { prefix } from "./lib/names";

const pet = new random.RandomPet("pet", { prefix });
export const name = pulumi.interpolate` + "`Hello ${pet.id}`" + `;
`

// nodeTools lets a user find node, and the package registry that this machine is set up for.
func nodeTools(t testing.TB) []string {
	env := []string{"PATH=" + filepath.Dir(testenv.Tool(t, "node")) + string(os.PathListSeparator) + os.Getenv("PATH")}
	for _, entry := range os.Environ() {
		key, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		if strings.HasPrefix(key, "NPM_CONFIG_") || strings.HasPrefix(key, "YARN_") || strings.HasSuffix(key, "_PROXY") ||
			key == "NODE_EXTRA_CA_CERTS" || key == "HOME" {
			env = append(env, entry)
		}
	}
	return env
}

// nodeProject is a user with a Node.js project whose packages are installed.
func nodeProject(t testing.TB, modules, manifest string) *user {
	u := newUser(t, nodeTools(t)[0])
	u.write("Pulumi.yaml", "name: pets\nruntime: nodejs\n")
	u.write("package.json", manifest)
	u.write("tsconfig.json", `{"compilerOptions": {"strict": true, "skipLibCheck": true}}`)
	if err := os.Symlink(modules, filepath.Join(u.dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestTypeScriptLifecycle(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}")
	u.write("index.ts", nodePets)
	u.write("lib/names.ts", `export const prefix: string = "old";`)
	u.run("up", "--yes")
	first := u.output("name")
	if !strings.HasPrefix(first, "Hello old-") {
		t.Fatalf("the output is %q", first)
	}
	u.run("preview", "--expect-no-changes")

	u.edit("index.ts", "Hello", "Hi")
	u.run("up", "--yes", "--skip-preview")
	if got := u.output("name"); got != strings.Replace(first, "Hello", "Hi", 1) {
		t.Errorf("after the edit the output is %q, and was %q", got, first)
	}

	// The program runs well despite its type, so only the check can stop it.
	u.write("lib/names.ts", "export const prefix = \"new\";\nexport const count: number = \"one\";\n")
	u.try("up", "--yes", "--skip-preview").exits(1).says("names.ts:2:14", "TS2322")
	if got := u.output("name"); !strings.HasPrefix(got, "Hi old-") {
		t.Errorf("after a type error the output is %q", got)
	}
	u.with("PULUMI_NODEJS_TRANSPILE_ONLY=true").previews("replace pet")

	u.edit("lib/names.ts", `"one"`, "1")
	u.run("up", "--yes", "--skip-preview")
	if got := u.output("name"); !strings.HasPrefix(got, "Hi new-") {
		t.Errorf("after the replacement the output is %q", got)
	}
	u.run("destroy", "--yes")
	u.previews("create pet")
}

func TestNodeProgramForms(t *testing.T) {
	t.Parallel()
	const (
		module  = `{"type": "module"}`
		imports = "import * as random from \"@pulumi/random\";\n"
		pet     = "export const name = new random.RandomPet(\"pet\", { prefix }).id;\n"
	)
	for name, test := range map[string]struct {
		modules func(testenv.T) string
		files   map[string]string
	}{
		"JavaScript": {testenv.NodeModules, map[string]string{
			"package.json": `{"main": "src/pets.js"}`,
			"src/pets.js":  `exports.name = new (require("@pulumi/random").RandomPet)("pet", { prefix: "ok" }).id;`,
		}},
		"an ES module in JavaScript": {testenv.NodeModules, map[string]string{
			"package.json": module, "index.js": imports + "const prefix = await \"ok\";\n" + pet,
		}},
		"an ES module in TypeScript": {testenv.NodeModules, map[string]string{
			"package.json": module, "index.ts": imports + "import { prefix } from \"./names.js\";\n" + pet,
			"names.ts": `export const prefix: string = await "ok";`,
		}},
		"an ES module that needs the compiler": {testenv.NodeModulesWithTSNode, map[string]string{
			"package.json": module, "index.ts": imports + "import { Name } from \"./names.js\";\nconst prefix = Name.Ok;\n" + pet,
			"names.ts": `export const enum Name { Ok = "ok" }`,
		}},
		"const enums, type re-exports and a computed require": {testenv.NodeModules, map[string]string{
			"Pulumi.yaml": "name: pets\nruntime: nodejs\nmain: src/pets.ts\n",
			"src/pets.ts": imports + "import { Letter, Text } from \"./all\";\nconst prefix: Text = Letter.O + require(`./${\"la\"}te`).k;\n" + pet,
			"src/all.ts":  `export { Letter, Text } from "./types";`, "src/late.ts": `export const k: string = "k";`,
			"src/types.ts": `export const enum Letter { O = "o" }; export type Text = string;`,
		}},
		"ts-node settings": {testenv.NodeModulesWithTSNode, map[string]string{
			"tsconfig.json": `{"ts-node": {"transpileOnly": true, "require": ["./setup.js"]}}`,
			"setup.js":      `globalThis.prefix = "ok";`, "index.ts": imports + pet,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := nodeProject(t, test.modules(t), "{}")
			for path, content := range test.files {
				u.write(path, content)
			}
			u.run("up", "--yes", "--skip-preview")
			if got := u.output("name"); !strings.HasPrefix(got, "ok-") {
				t.Errorf("the output is %q", got)
			}
		})
	}
}

func TestTypeScriptExceptionHasItsLine(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ manifest, first string }{
		"esbuild":  {"{}", ""},
		"compiler": {"{}", "const enum Unused { A }"},
		"module":   {`{"type": "module"}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := nodeProject(t, testenv.NodeModules(t), test.manifest).with("PULUMI_NODEJS_TRANSPILE_ONLY=true")
			if name == "compiler" {
				u = u.with("PULUMI_NODEJS_TRANSPILE_ONLY=false")
			}
			u.write("index.ts", test.first+"\ninterface Pet {\n  name: string;\n}\nexport const pets: Pet[] = [];\nthrow new Error(\"no pets\");\n")
			u.try("preview").exits(1).says("no pets", "index.ts:6:7")
		})
	}
}

const nodeDynamic = `import * as pulumi from "@pulumi/pulumi";
import * as path from "path";

const provider: pulumi.dynamic.ResourceProvider = {
    async create(inputs: { name: string }) {
        // The comment is part of the serialized text.
        return { id: 'one', outs: { ...inputs, file: path.posix.join("pets", inputs?.name) } };
    },
};

class Pet extends pulumi.dynamic.Resource {
    public readonly file!: pulumi.Output<string>;
    constructor(name: string) {
        super(provider, name, { name, file: undefined });
    }
}

export const file = new Pet("rex").file;
export const paths = pulumi.runtime.computeCodePaths().then((found) => found.size);
export const text = pulumi.runtime.serializeFunction(() => provider).then((serialized) => serialized.text);
`

func TestNodeDynamicProvider(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}")
	u.write("index.ts", nodeDynamic)
	u.run("up", "--yes", "--skip-preview")
	if got := u.output("file"); got != "pets/rex" {
		t.Errorf("the output is %q", got)
	}
	// A ts-node setting hands the program to the SDK's own ts-node, as under Pulumi.
	u.with("TS_NODE_CACHE=false").run("preview", "--expect-no-changes")
	u.run("destroy", "--yes")
}

func TestNodeTemplates(t *testing.T) {
	t.Parallel()
	for _, template := range []string{"typescript", "javascript"} {
		t.Run(template, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nodeTools(t)...).with("npm_config_prefer_offline=true", "npm_config_audit=false")
			u.run("new", template, "--config", "greeting=Hi")
			u.run("up", "--yes", "--skip-preview")
			if message, password := u.output("message"), u.output("password"); !strings.HasPrefix(message, "Hi, ") || len(password) != 24 {
				t.Errorf("the message is %q, and the password has %d characters", message, len(password))
			}
		})
	}
}

func TestNodePackageManagers(t *testing.T) {
	t.Parallel()
	for manager, lock := range map[string]string{"npm": "package-lock.json", "yarn": "yarn.lock", "pnpm": "pnpm-lock.yaml"} {
		t.Run(manager, func(t *testing.T) {
			t.Parallel()
			tools := nodeTools(t)
			u := newUser(t, tools...).with(tools[0]+string(os.PathListSeparator)+testenv.NodeTools(t), "npm_config_audit=false")
			u.write("Pulumi.yaml", "name: pets\nruntime:\n  name: nodejs\n  options:\n    packagemanager: "+manager+"\n")
			u.write("package.json", `{"private": true, "dependencies": {"pets": "file:./sdk"}}`)
			u.write("sdk/package.json", `{"name": "pets", "version": "4.18.0", "pulumi": {"resource": true, "name": "random"}}`)
			u.try("preview").exits(1).says("@pulumi/pulumi is not installed", "corbel install", manager+" install")
			u.run("install")
			if u.read(lock) == "" || !strings.Contains(u.read("node_modules/pets/package.json"), "random") {
				t.Errorf("%s installed nothing", manager)
			}
		})
	}
}
