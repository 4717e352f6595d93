package nodejs

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/value"
)

type files = map[string]string

func write(t *testing.T, dir string, content files) {
	t.Helper()
	for name, text := range content {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func folder(t *testing.T, content ...files) string {
	dir := realPath(t.TempDir())
	for _, some := range content {
		write(t, dir, some)
	}
	return dir
}

func open(t *testing.T, dir, options string, env ...string) (runtimes.Toolchain, error) {
	parsed, err := value.ParseJSON([]byte(options))
	if err != nil {
		t.Fatal(err)
	}
	return Open(runtimes.Source{Root: dir, Dir: dir, Options: parsed, Env: env, Cache: t.TempDir(), Log: func(diag.Diagnostic) {}})
}

func mustOpen(t *testing.T, dir, options string, env ...string) *toolchain {
	opened, err := open(t, dir, options, env...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened.(*toolchain)
}

func says(t *testing.T, err error, texts ...string) {
	t.Helper()
	var all string
	for _, problem := range diag.From(err) {
		all += problem.Message + " " + problem.Hint + "\n"
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("the error lacks %q: %s", text, all)
		}
	}
}

// installed stands for node and the SDK. Neither is run.
func installed() files {
	node := "bin/node"
	if runtime.GOOS == "windows" {
		node += ".exe"
	}
	return files{
		node: "", "node_modules/@pulumi/pulumi/package.json": "{}", "node_modules/@pulumi/pulumi/vendor/ts-node@7.0.1/index.js": "",
		"node_modules/@pulumi/pulumi/cmd/run-plugin/index.js": "",
	}
}

func TestBadOptionsAreAllReported(t *testing.T) {
	_, err := open(t, t.TempDir(), `{"typescrip": true, "tsconfig": 1, "packagemanager": "cargo", "nodeargs": "'a"}`)
	says(t, err, `Did you mean "typescript"`, "tsconfig", `"cargo"`, "nodeargs ends inside")
}

func TestSplitWords(t *testing.T) {
	got, err := proc.SplitWords(` --a  "b c" 'd\ $e' f\ g "" `)
	if want := []string{"--a", "b c", `d\ $e`, "f g", ""}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	dir := folder(t, files{"package.json": "{}", "pnpm-lock.yaml": ""})
	_, err := mustOpen(t, dir, "null").Program(t.Context(), runtimes.Launch{})
	says(t, err, "needs node", "brew install node")

	tools := folder(t, installed())
	path := "PATH=" + filepath.Join(tools, "bin")
	_, err = mustOpen(t, dir, "null", path).Plugin(t.Context(), "")
	says(t, err, "corbel install", "pnpm install")
	says(t, mustOpen(t, dir, "null", path).Install(t.Context()), "npm install --global pnpm")
	_, err = mustOpen(t, tools, `{"tsconfig": "gone.json"}`, path).Program(t.Context(), runtimes.Launch{})
	says(t, err, "gone.json does not exist")
}

func TestWhoCompiles(t *testing.T) {
	for name, test := range map[string]struct {
		options, tsconfig, env string
		launcher, tsNode       bool
	}{
		"by default":     {options: "null", launcher: true},
		"no TypeScript":  {options: `{"typescript": false}`},
		"a loader":       {options: `{"nodeargs": "--import tsx"}`, tsNode: true},
		"ts-node key":    {options: "null", tsconfig: `{"ts-node": {}, /* why */}`, tsNode: true},
		"allowJs":        {options: "null", tsconfig: `{"compilerOptions": {"allowJs": true}}`, tsNode: true},
		"ts-node in env": {options: "null", env: "TS_NODE_FILES=true", tsNode: true},
	} {
		dir := folder(t, installed(), files{"index.ts": "export const a: number = 1;", "tsconfig.json": cmp.Or(test.tsconfig, "{}")})
		tools := mustOpen(t, dir, test.options, "PATH="+filepath.Join(dir, "bin"), "PULUMI_NODEJS_TRANSPILE_ONLY=true", test.env)
		cmd, err := tools.Program(t.Context(), runtimes.Launch{Stack: "dev", Preview: true})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if (tools.built.job.TSConfig != "") != test.launcher || slices.Contains(cmd.Env, "PULUMI_NODEJS_TYPESCRIPT=true") != test.tsNode {
			t.Errorf("%s: runs %q with %q", name, cmd.Args, cmd.Env)
		}
		if !slices.Contains(cmd.Args, "--dry-run") || !slices.Contains(cmd.Args, "--stack=dev") || tools.Check(t.Context()) != nil {
			t.Errorf("%s: runs %q", name, cmd.Args)
		}
	}
}

func TestFindEntry(t *testing.T) {
	for _, test := range []struct{ manifest, entryPoint, want string }{
		{`{}`, "", "index.ts"},
		{`{"main": "gone.js"}`, ".", "index.ts"},
		{`{"main": "src"}`, "", "src/index.js"},
		{`{"main": "src", "exports": {".": {"require": "./src/a.ts"}}}`, "", "src/a.ts"},
		{`{"main": "src", "exports": {}}`, "", "index.ts"},
		{`{"main": "src", "type": "module"}`, "src/a.ts", "src/a.ts"},
	} {
		dir := folder(t, files{"package.json": test.manifest, "index.ts": "", "src/index.js": "", "src/index.ts": "", "src/a.ts": ""})
		got, module := findEntry(dir, test.entryPoint)
		if got != filepath.Join(dir, test.want) || module != strings.Contains(test.manifest, "module") {
			t.Errorf("%+v: got %s, %v", test, got, module)
		}
	}
}

func TestPackageManagerAndWorkspace(t *testing.T) {
	for _, test := range []struct {
		content       files
		root, manager string
	}{
		{files{"yarn.lock": ""}, "apps/infra", "npm"},
		{files{"package.json": `{"workspaces": ["apps/*"]}`, "yarn.lock": ""}, "", "yarn"},
		{files{"package.json": `{"workspaces": {"packages": ["./**"]}, "packageManager": "pnpm@9.0.0"}`}, "", "pnpm"},
		{files{"pnpm-workspace.yaml": "packages: [apps/**]"}, "", "pnpm"},
		{files{"pnpm-workspace.yaml": "packages: [apps/*, '!apps/infra']"}, "apps/infra", "npm"},
	} {
		dir := folder(t, test.content, files{"apps/infra/package.json": "{}"})
		root := workspaceRoot(filepath.Join(dir, "apps", "infra"))
		if manager := mustOpen(t, dir, "null").packageManager(root); root != filepath.Join(dir, test.root) || manager != test.manager {
			t.Errorf("%v: got %s in %s", test.content, manager, root)
		}
	}
}

func TestPlugins(t *testing.T) {
	const random = `{"name": "@pulumi/random", "version": "4.1.0", "pulumi": {"resource": true}}`
	dir := folder(t, files{
		"node_modules/@pulumi/random/package.json":                  random,
		"node_modules/odd/package.json":                             "[",
		"node_modules/lib/node_modules/@pulumi/random/package.json": random,
		"node_modules/.pnpm/net/node_modules/net/package.json":      `{"name": "net"}`,
		"node_modules/.pnpm/net/node_modules/tls/package.json": `{"name": "tls", "version": "4.0.0", "pulumi": {"resource": true,
			"name": "terraform-provider", "version": "v1.0.0", "server": "s", "parameterization": {"name": "tls", "version": "4.0.0", "value": "e30="}}}`,
	})
	if err := os.Symlink(filepath.Join(dir, "node_modules", ".pnpm", "net", "node_modules", "net"), filepath.Join(dir, "node_modules", "net")); err != nil {
		t.Skip(err)
	}
	got, err := mustOpen(t, dir, "null").Plugins(t.Context())
	want := []runtimes.Plugin{
		{Name: "random", Version: "4.1.0"},
		{Name: "terraform-provider", Version: "1.0.0", DownloadURL: "s", Package: "tls", PackageVersion: "4.0.0", Parameter: []byte("{}")},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	write(t, dir, files{"node_modules/odd/package.json": `{"name": "odd", "pulumi": {"resource": true}}`})
	_, err = mustOpen(t, dir, "null").Plugins(t.Context())
	says(t, err, "odd", "pulumi.name")
}

func TestEsbuildTakesOnlyWhatItKeepsTheMeaningOf(t *testing.T) {
	base := files{
		"package.json": "{}", "index.ts": "export const a = 1;", "b.ts": "export const b = 1;",
		"node_modules/@pulumi/random/package.json": `{"name": "@pulumi/random", "pulumi": {"resource": true}, "dependencies": {"@pulumi/pulumi": "3"}}`,
		"node_modules/@pulumi/aws/package.json":    `{"name": "@pulumi/aws", "pulumi": {"resource": true}}`,
	}
	for _, test := range []struct {
		name, content string
		want          bool
	}{
		{"index.ts", `import * as random from "@pulumi/random"; export const b = new random.RandomPet("random");`, true},
		{"index.ts", `import * as random from "@pulumi/random"; export const b = Object.keys(random);`, false},
		{"index.ts", `import * as fs from "fs"; fs.readFileSync = () => ""; export const b = 1;`, false},
		{"index.ts", `process.env.A = "1"; import "@pulumi/random"; export const b = 1;`, false},
		{"index.ts", `import { b } from "./b"; export const a = b;`, false},
		{"index.ts", `import * as p from "@pulumi/pulumi"; export const b = new p.Config().require("b");`, true},
		{"tsconfig.json", "// a\n{\"compilerOptions\": {\"outDir\": \"a//b\", \"experimentalDecorators\": true,},}", true},
		{"index.ts", `import * as aws from "@pulumi/aws"; export const b = aws;`, false},
		{"index.ts", `import "other"; export const b = 1;`, false},
		{"index.ts", `import * as p from "@pulumi/pulumi"; export const b = p.dynamic;`, false},
		{"index.ts", `export const enum b { A }`, false},
		{"index.ts", `export { b } from "./index";`, false},
		{"index.ts", `export const b = require("./c");`, false},
		{"index.ts", `export const b = ;`, false},
		{"tsconfig.json", `{"extends": "./base.json"}`, false},
		{"tsconfig.json", `{"compilerOptions": {"emitDecoratorMetadata": true}}`, false},
		{"tsconfig.json", `{"compilerOptions": {"module": "esnext"}}`, false},
		{"tsconfig.json", `{`, false},
	} {
		dir := folder(t, base, files{test.name: test.content})
		cached := filepath.Join(dir, "cache.json")
		got, err := transpile(job{Entry: filepath.Join(dir, "index.ts")}, readTSConfig(filepath.Join(dir, "tsconfig.json")), cached)
		var result transpiled
		if readCache(cached, &result); err != nil || got != test.want || got != (len(result.Files) == 1) {
			t.Errorf("%s with %s: got %v and %d files, %v", test.name, test.content, got, len(result.Files), err)
		}
	}
}

func TestFieldsAreDefinedAsByTheCompiler(t *testing.T) {
	for target, want := range map[string]bool{"": false, "ES6": false, "es2021": false, "ES2022": true, "esnext": true} {
		options, _ := tsconfig{CompilerOptions: map[string]any{"target": target}}.forEsbuild(false)
		if strings.Contains(options, `"useDefineForClassFields":true`) != want {
			t.Errorf("target %q gives %s", target, options)
		}
	}
}

func TestAnyChangeOnDiskMakesTheCheckStale(t *testing.T) {
	for changed, want := range map[string]bool{
		"other.ts": true, "a.ts": false, "tsconfig.json": false, "b.ts": false, "lib/c.ts": false, "types/new/index.d.ts": false,
	} {
		dir := folder(t, files{"a.ts": "1", "types/node/index.d.ts": ""})
		view := diskView{
			Contents: map[string]string{filepath.Join(dir, "a.ts"): digest([]byte("1")), filepath.Join(dir, "tsconfig.json"): ""},
			Files:    map[string]bool{filepath.Join(dir, "b.ts"): false},
			Folders:  map[string]bool{filepath.Join(dir, "lib"): false},
			Listings: map[string][]string{filepath.Join(dir, "types"): {"node"}},
		}
		if write(t, dir, files{changed: "2"}); view.current() != want {
			t.Errorf("after writing %s, current is %v", changed, !want)
		}
	}
}

func TestAnUnchangedProgramIsNotCompiledAgain(t *testing.T) {
	const source = "export const a = 1;"
	dir := folder(t, files{"package.json": "{}", "index.ts": source})
	work, cached, checked := job{Entry: filepath.Join(dir, "index.ts")}, filepath.Join(dir, "cache.json"), filepath.Join(dir, "checked.json")
	result, _ := json.Marshal(checkResult{Seen: diskView{Contents: map[string]string{work.Entry: digest([]byte(source))}}})
	write(t, dir, files{"checked.json": string(result)})
	tools := mustOpen(t, dir, "null")
	// With no node to run, only a check that is recalled can pass.
	compile := func() (output os.FileInfo, recalled bool) {
		if done, err := transpile(work, readTSConfig(filepath.Join(dir, "tsconfig.json")), cached); err != nil || !done {
			t.Fatal(done, err)
		}
		output, _ = os.Stat(cached)
		_, err := tools.startCheck(t.Context(), filepath.Join(dir, "no-node"), "", work, checked).wait(t.Context())
		return output, err == nil
	}
	first, _ := compile()
	if second, recalled := compile(); !os.SameFile(first, second) || !recalled {
		t.Error("an unchanged program was compiled again")
	}
	write(t, dir, files{"index.ts": "export const a = 2;"})
	if third, recalled := compile(); os.SameFile(first, third) || recalled {
		t.Error("an edited program was not compiled again")
	}
}

func TestCompilerErrorsHavePositions(t *testing.T) {
	dir := t.TempDir()
	got := diag.From(compilerErrors(dir, "src/a (1).ts(3,7): error TS2322: No.\n  Because.\n\nerror TS5023: Unknown option.\n"))
	want := diag.List{
		diag.Errorf(diag.Pos{File: filepath.Join(dir, "src", "a (1).ts"), Line: 3, Column: 7}, "TS2322: No.\n  Because."),
		diag.Errorf(diag.Pos{}, "TS5023: Unknown option."),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
