package jsonschema

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestSchemaChecksPrograms(t *testing.T) {
	python := testenv.PythonWith(t, "jsonschema==4.24.1", "pyyaml==6.0.3")
	pkg, err := codegen.Describe(codegentest.Hostile(), providers.Implementation{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	output := codegen.Output{Dir: t.TempDir(), Package: pkg.Name, Language: "jsonschema"}
	if output.Files, err = Generate(pkg); err != nil {
		t.Fatal(err)
	}
	if err := output.Write(); err != nil {
		t.Fatal(err)
	}
	want := codegentest.Programs()
	maps.Copy(want, map[string]string{
		`resources: {r: {type: hostile:Kinds, properties: {password: 80, old_name: a, integer: "1", flag: null, empty: [{}]}}}`: "",
		`resources: {r: {type: hostile:Kinds, properties: {password: a, old_name: [listed]}}}`:                                  "listed",
		`variables: {v: {fn::invoke: {function: hostile:getFoo, arguments: {args: {text: a}}}}}`:                                "",
		`variables: {v: {fn::invoke: {function: hostile:getFoo, arguments: {agrs: {}}}}}`:                                       "agrs",
		`variables: {v: {"fn::hostile:getFoo": {agrs: {}}}}`:                                                                    "agrs",
		`components: {C: {resources: {r: {type: hostile:Empty, properties: {extra: 1}}}}}`:                                      "extra",
	})
	programs := slices.Sorted(maps.Keys(want))
	input, _ := json.Marshal(programs)
	cmd := exec.CommandContext(t.Context(), python, "testdata/validate.py", filepath.Join(output.Dir, "schema.json"))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	printed, err := cmd.Output()
	var said []string
	if err != nil || json.Unmarshal(printed, &said) != nil {
		t.Fatalf("the validator: %v\n%s", err, printed)
	}
	for i, program := range programs {
		if complaint := want[program]; (said[i] == "") != (complaint == "") || !strings.Contains(said[i], complaint) {
			t.Errorf("%s: got %q, want the complaint %q", program, said[i], complaint)
		}
	}
}

func TestSchemaAndCUEKnowEveryOptionOfTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/yaml.md")
	if err != nil {
		t.Fatal(err)
	}
	definitions, err := os.ReadFile("../cue/program.cue")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "| option | value |")
	table, _, _ = strings.Cut(table, "\n\n")
	var options []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		options = append(options, regexp.MustCompile(`\w+`).FindAllString(cell, -1)...)
	}
	var known struct {
		Definitions struct{ Options struct{ Properties node } }
	}
	if err := json.Unmarshal(program, &known); err != nil {
		t.Fatal(err)
	}
	slices.Sort(options)
	if got := slices.Sorted(maps.Keys(known.Definitions.Options.Properties)); !slices.Equal(got, options) {
		t.Errorf("the schema has %q, and the manual %q", got, options)
	}
	for _, option := range options {
		if !regexp.MustCompile(`\b` + option + `"?\?:`).Match(definitions) {
			t.Errorf("the CUE definitions lack the option %s", option)
		}
	}
}
