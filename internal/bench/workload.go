package main

import (
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/bench/tape"
)

const chainLength, padLength = 10, 1000

// graph lists, for each resource, the earlier ones that it depends on.
type graph [][]int

func chains(size, length int) graph {
	g := make(graph, size)
	for i := range g {
		if i%length > 0 {
			g[i] = []int{i - 1}
		}
	}
	return g
}

// layers makes each resource depend on the whole layer before its own.
func layers(count, width int) graph {
	g := make(graph, count*width)
	for i := width; i < len(g); i++ {
		for j := range width {
			g[i] = append(g[i], (i/width-1)*width+j)
		}
	}
	return g
}

// lateChain has a chain that is declared after many resources that depend on nothing.
func lateChain(loose, length int) graph {
	g := make(graph, loose+length)
	for i := loose + 1; i < len(g); i++ {
		g[i] = []int{i - 1}
	}
	return g
}

// program writes a workload's files, by name. A new revision replaces the last resource alone.
type program func(g graph, revision int) map[string]string

// keepers spells a resource's keepers, with one format for a text and one for a reference.
func (g graph) keepers(i, revision int, text, reference string) string {
	if i < len(g)-1 {
		revision = 0
	}
	mark := tape.Mark(i)
	keepers := fmt.Sprintf(text, "pad", mark+strings.Repeat("x", padLength-len(mark))) + fmt.Sprintf(text, "rev", fmt.Sprint("v", revision))
	for n, earlier := range g[i] {
		keepers += fmt.Sprintf(reference, n, earlier)
	}
	return keepers
}

func yamlProgram(packages, typ string) program {
	return func(g graph, revision int) map[string]string {
		var text strings.Builder
		text.WriteString("name: bench\nruntime: yaml\n" + packages + "resources:\n")
		for i := range g {
			fmt.Fprintf(&text, "  r%d:\n    type: %s\n    properties:\n      length: 16\n      special: false\n      keepers:\n%s",
				i, typ, g.keepers(i, revision, "        %s: %s\n", "        prev%d: ${r%d.result}\n"))
		}
		return map[string]string{"Pulumi.yaml": text.String()}
	}
}

func terraformYAML() program {
	return yamlProgram("packages: {random: terraform:hashicorp/random}\n", "random:String")
}

func pulumiYAML() program { return yamlProgram("", "random:RandomString") }

func hclProgram(g graph, revision int) map[string]string {
	var text strings.Builder
	text.WriteString("terraform {\n required_providers {\n  random = { source = \"registry.terraform.io/hashicorp/random\" }\n }\n}\n")
	for i := range g {
		fmt.Fprintf(&text, "resource \"random_string\" \"r%d\" {\n length = 16\n special = false\n keepers = {\n%s }\n}\n",
			i, g.keepers(i, revision, "  %s = %q\n", "  prev%d = random_string.r%d.result\n"))
	}
	return map[string]string{"main.tf": text.String()}
}

// The SDK programs make chains in a loop, from the number of resources and the revision.
const (
	typescriptSource = `import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { size, revision } from "./lib/settings";

let last: random.RandomString | undefined;
for (let i = 0; i < size; i++) {
    const keepers: Record<string, pulumi.Input<string>> = { pad: "x".repeat(1000), rev: "v" + (i === size - 1 ? revision : 0) };
    if (last && i % 10 > 0) keepers.prev = last.result;
    last = new random.RandomString("r" + i, { length: 16, special: false, keepers });
}
`
	pythonSource = `import pulumi_random as random

size, revision = %d, %d
for i in range(size):
    keepers = {"pad": "x" * 1000, "rev": f"v{revision if i == size - 1 else 0}"}
    if i %% 10:
        keepers["prev"] = last.result
    last = random.RandomString(f"r{i}", length=16, special=False, keepers=keepers)
`
	goSource = `package main

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-random/sdk/v4/go/random"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

const size, revision = %d, "v%d"

func main() {
	pulumi.Run(func(ctx *pulumi.Context) (err error) {
		var last *random.RandomString
		for i := 0; i < size && err == nil; i++ {
			keepers := pulumi.StringMap{"pad": pulumi.String(strings.Repeat("x", 1000)), "rev": pulumi.String("v0")}
			if i == size-1 {
				keepers["rev"] = pulumi.String(revision)
			}
			if i%%10 > 0 {
				keepers["prev"] = last.Result
			}
			last, err = random.NewRandomString(ctx, fmt.Sprint("r", i), &random.RandomStringArgs{
				Length: pulumi.Int(16), Special: pulumi.Bool(false), Keepers: keepers,
			})
		}
		return err
	})
}
`
)

const typescriptSettings = "lib/settings.ts"

func typescriptProgram(g graph, revision int) map[string]string {
	return map[string]string{
		"Pulumi.yaml": "name: bench\nruntime: nodejs\n", "index.ts": typescriptSource,
		"package.json":     `{"dependencies": {"@pulumi/pulumi": "*", "@pulumi/random": "*"}}`,
		"tsconfig.json":    `{"compilerOptions": {"strict": true, "skipLibCheck": true}}`,
		typescriptSettings: fmt.Sprintf("export const size: number = %d, revision: number = %d;\n", len(g), revision),
	}
}

func pythonProgram(virtualenv string) program {
	return func(g graph, revision int) map[string]string {
		return map[string]string{
			"Pulumi.yaml": fmt.Sprintf("name: bench\nruntime:\n  name: python\n  options:\n    virtualenv: %q\n", virtualenv),
			"__main__.py": fmt.Sprintf(pythonSource, len(g), revision),
		}
	}
}
