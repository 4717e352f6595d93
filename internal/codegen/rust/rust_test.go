package rust

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/testenv"
)

const printed = `{
  "config": {"token": {"type": "string", "secret": true}},
  "variables": {"corbel-no-text": "", "count": {"fn::invoke": {"function": "hostile:index:count", "arguments": {}, "options": {}}}},
  "resources": {
    "empty": {"type": "hostile:index:Empty", "options": {}, "properties": {}},
    "a.b": {"type": "hostile:index:Tree", "options": {}, "properties": {
      "root": {"label": "costs $${5} or $$$$", "children": [{"label": "$$${token}$${x}${count}"}]}}},
    "kinds": {"type": "hostile:index:Kinds", "options": {"dependsOn": ["${[\"a.b\"]}", "${empty}"], "protect": true}, "properties": {
      "password": {"fn::secret": "${[\"a.b\"].root.byName[\"x\\\"]}\"].children[1].label}"},
      "number": "${count}", "integer": 18446744073709551615, "set": ["a", "${empty.id}"],
      "any": {"${corbel-no-text}fn::readFile": "$${file}"}}},
    "other": {"type": "hostile:index:Kinds", "options": {}, "properties": {"password": "${token}"}}
  },
  "outputs": {"flag": "${other.flag}"}
}`

func TestHostileCratePrintsItsProgram(t *testing.T) {
	cargo, env := testenv.Cargo(t)
	pkg, err := codegen.Describe(codegentest.Hostile(), providers.Implementation{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	output := codegen.Output{Dir: t.TempDir(), Package: pkg.Name, Language: "rust"}
	if output.Files, err = Generate(pkg); err != nil {
		t.Fatal(err)
	}
	if output.Files["src/main.rs"], err = os.ReadFile("testdata/program.rs"); err != nil {
		t.Fatal(err)
	}
	if err := output.Write(); err != nil {
		t.Fatal(err)
	}
	run := func(t *testing.T, args ...string) string {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), cargo, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = output.Dir, env, &stderr
		stdout, err := cmd.Output()
		if strings.Contains(stderr.String(), "is not installed") || strings.Contains(stderr.String(), "no such command") {
			t.Skipf("this Rust has no cargo %s", args[0])
		} else if err != nil || strings.Contains(stderr.String(), "warning") {
			t.Fatalf("cargo %s: %v\n%s%s", args[0], err, stdout, &stderr)
		}
		return string(stdout)
	}
	if got := run(t, "run", "--quiet"); !reflect.DeepEqual(decode(t, got), decode(t, printed)) {
		t.Errorf("it printed %s\nwant %s", got, printed)
	}
	t.Run("clippy", func(t *testing.T) { run(t, "clippy", "--quiet", "--lib") })
	t.Run("rustfmt", func(t *testing.T) { run(t, "fmt", "--check") })
}

func decode(t *testing.T, text string) (decoded any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return decoded
}
