package e2e

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestANodeComponentWaitsForItsApplies(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}")
	u.write("Pulumi.yaml", "name: app\nruntime: yaml\npackages: {pets: ./pets}\nresources: {a: {type: 'pets:index:Litter'}, b: {type: 'pets:index:Litter'}}\n")
	u.write("pets/PulumiPlugin.yaml", "runtime: nodejs\n")
	u.write("pets/package.json", `{"name": "pets", "version": "1.0.0", "main": "index.ts"}`)
	u.write("pets/tsconfig.json", `{"compilerOptions": {"strict": true, "target": "es2020", "module": "commonjs", "moduleResolution": "node", "skipLibCheck": true}}`)
	u.write("pets/index.ts", `import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";

const pause = () => new Promise<string>((resolve) => setTimeout(resolve, 500, ""));

export interface LitterArgs {}

export class Litter extends pulumi.ComponentResource {
    constructor(name: string, args: LitterArgs, opts?: pulumi.ComponentResourceOptions) {
        super("pets:index:Litter", name, args, opts);
        this.urn.apply(async () => {
            await pause();
            pulumi.output(pause()).apply(() => { new random.RandomPet(name + "-late", {}, { parent: this }); });
        });
    }
}
`)
	u.run("up", "--yes", "--skip-preview")
	u.run("stack", "export").says("RandomPet::a-late", "RandomPet::b-late")
	u.edit("pets/index.ts", "await pause();", `await pause(); if (name) { throw new Error("no luck"); }`)
	u.try("up", "--yes", "--skip-preview").exits(1).says("no luck")
	u.run("stack", "export").says("RandomPet::a-late", "RandomPet::b-late")
}

func TestAnUnfinishedApplyFailsAnESModule(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), `{"type": "module", "main": "index.js"}`)
	u.write("index.js", `import * as random from "@pulumi/random";
const last = new Promise((resolve) => process.once("beforeExit", resolve));
new random.RandomPet("first").id.apply(async () => {
  await last;
  new random.RandomPet("late");
});
`)
	u.run("up", "--yes")
	u.edit("index.js", "await last", "await new Promise(() => {})")
	u.try("up", "--yes", "--skip-preview").exits(1).says("index.js:3: an apply never finished", "exited before its end")
	u.run("stack", "export").says("RandomPet::late")
}
