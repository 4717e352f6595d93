package typescript_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/codegen/typescript"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestHostileSDKCompilesAndRoundTrips(t *testing.T) {
	modules, node, dir := testenv.NodeModules(t), testenv.Tool(t, "node"), t.TempDir()
	codegentest.WriteHostileSDK(t, typescript.Generate, filepath.Join(dir, "hostile"))
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	run := func(args ...string) string {
		cmd := exec.Command(node, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	// Without skipLibCheck, which would pass over index.d.ts.
	run("node_modules/typescript/bin/tsc", "--strict", "--target", "es2022", "--module", "commonjs", "--types", "node", "--skipDefaultLibCheck",
		"--allowJs", "--outDir", "out", "program.ts", "hostile/runtime.js")
	if err := os.Rename(filepath.Join(dir, "out", "program.js"), filepath.Join(dir, "program.js")); err != nil {
		t.Fatal(err)
	}
	names, _ := json.Marshal(codegentest.OddNames)
	if out := run("program.js", string(names)); !strings.Contains(out, "all checked") {
		t.Errorf("the program ended early:\n%s", out)
	}
	run("--input-type=module", "-e", `import { Tree, count } from "./hostile/index.js"; process.exit(Tree.name === "Tree" && count ? 0 : 1)`)
}
