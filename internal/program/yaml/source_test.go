package yaml

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/testenv"
	"github.com/corbel-iac/corbel/internal/value"
)

const header = "name: shop\nruntime: yaml\n"

// TestMain lets the test binary stand in for a compiler: compile STDOUT STDERR ENDING.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "compile" {
		os.Exit(m.Run())
	}
	fmt.Print(os.Expand(os.Args[2], func(name string) string {
		if name == "PID" {
			return strconv.Itoa(os.Getpid())
		}
		return os.Getenv(name)
	}))
	fmt.Fprint(os.Stderr, os.Args[3])
	switch os.Args[4] {
	case "fail":
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	}
}

func compiledBy(command, rest string) map[string]string {
	return map[string]string{"Pulumi.yaml": "name: shop\nruntime:\n  name: yaml\n  options:\n    compiler: " + strconv.Quote(command) + "\n" + rest}
}

func fakeCompiler(t *testing.T, stdout, stderr, ending string) string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("'%s' compile '%s' '%s' %s", self, stdout, stderr, ending)
}

func TestCompilerRunsOnce(t *testing.T) {
	t.Setenv("PULUMI_STACK", "stray")
	p := fixture{files: compiledBy(fakeCompiler(t, "outputs: {pid: $PID, stack: $PULUMI_STACK, config: $PULUMI_CONFIG}", "working", "ok"), "")}.program(t)
	preview, update := &fakeMonitor{t: t, preview: true}, &fakeMonitor{t: t}
	expect(t, "error", errors.Join(p.Run(t.Context(), preview), p.Run(t.Context(), update)), nil)
	expect(t, "second outputs", show(update.outputs), show(preview.outputs))
	expect(t, "outputs", show(update.outputs.Without("pid")), `{config:{shop:password:secret("hunter2-canary")},stack:"dev"}`)
	expectProblems(t, preview, "working")
	expect(t, "severity", preview.problems[0].Severity, diag.Debug)
}

func TestCompilerProblems(t *testing.T) {
	for _, c := range []struct{ command, rest, want string }{
		{fakeCompiler(t, "{}", "line 9: oops", "fail"), "", "Pulumi.yaml:5:…exit status 3\nline 9: oops"},
		{fakeCompiler(t, "", "", "ok"), "", "printed no program"},
		{fakeCompiler(t, "null", "", "ok"), "", "must be a map"},
		{fakeCompiler(t, "packages: {}", "", "ok"), "", `<output of …>:1:1: "packages" would be ignored`},
		{fakeCompiler(t, "{}", "", "ok"), "resources: {}", `Pulumi.yaml:6:1: "resources" would be ignored`},
		{"./absent-compiler", "", "Pulumi.yaml:5:…absent-compiler"},
		{"tool 'open", "", "unclosed quote"},
	} {
		fixture{files: compiledBy(c.command, c.rest)}.refuse(t, c.want)
	}
}

func TestSecretsThatACompilerPrints(t *testing.T) {
	printing := func(output string) fixture {
		return fixture{
			files:  compiledBy(fakeCompiler(t, strings.ReplaceAll(output, "PW", "${PW}"), "", "ok"), ""),
			config: map[string]value.Value{"shop:pin": value.String("4711").Secret()},
		}
	}
	t.Setenv("PW", password)
	t.Setenv("REF", "${pulumi.stack}")
	outputs := printing(`{config: {d: {default: PW}}, outputs: {a: x-PW, b: [4711, open], c: "PW-$REF", d: {fn::expr: d}, e: {fn::expr: "\"PW\""}}}`).succeed(t).outputs
	expect(t, "outputs", strings.ReplaceAll(show(outputs), password, "PW"),
		`{a:secret("x-PW"),b:[secret(4711),"open"],c:secret("PW-dev"),d:secret("PW"),e:secret("PW")}`)
	for _, output := range []string{
		"resources: {PW: {type: test:Box}}",
		"resources: {a: {type: test:Box, name: PW}}",
		"resources: {a: {type: test:Box, forEach: [PW]}}",
		"resources: {a: {type: test:Box, properties: {tags: {PW: x}}}}",
		"resources: {a: {type: test:Box, options: {pluginDownloadURL: PW}}}",
		"outputs: {PW: 1}",
	} {
		printing(output).refuse(t, "secret")
	}
}

func TestCompilerIsCancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := fixture{files: compiledBy(fakeCompiler(t, "", "", "hang"), "")}.program(t).Run(ctx, &fakeMonitor{t: t})
	expect(t, "error", err, context.DeadlineExceeded)
}

func TestSplitWords(t *testing.T) {
	words, err := splitWords(`a  "b c"d '' 'e\f' g\ h $X "\""`)
	expect(t, "words", fmt.Sprintf("%q %v", words, err), `["a" "b cd" "" "e\\f" "g h" "$X" "\""] <nil>`)
}

func TestRealCompilers(t *testing.T) {
	for _, c := range []struct {
		tool, args string
		files      map[string]string
	}{
		{"cue", "export", map[string]string{
			"main.cue": `package main
resources: {for n in [8, 16] {"pin\(n)": {type: "test:Pin", properties: length: n}}}`,
		}},
		{"jsonnet", "index.jsonnet", map[string]string{
			"index.jsonnet": `{resources: {["pin" + n]: {type: "test:Pin", properties: {length: n}} for n in [8, 16]}}`,
		}},
		{"cargo", "run --offline", map[string]string{
			"Cargo.toml": "[package]\nname = \"pins\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/main.rs": `fn main() {
    println!("resources:");
    for n in [8, 16] { println!("  pin{n}: {{type: test:Pin, properties: {{length: {n}}}}}"); }
}`,
		}},
	} {
		t.Run(c.tool, func(t *testing.T) {
			maps.Copy(c.files, compiledBy("'"+testenv.Tool(t, c.tool)+"' "+c.args, ""))
			expect(t, "registered", fixture{files: c.files}.succeed(t).names(), "pin16 pin8")
		})
	}
}

func TestWhichFileIsTheProgram(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"project": {"Pulumi.yaml": header + "outputs: {from: project}"},
		"json":    {"Main.json": `{"outputs": {"from": "json"}}`, "Main.yaml": "outputs: {from: yaml}"},
		"folder":  {"Pulumi.yaml": header + "main: infra", "infra/Main.yaml": "outputs: {from: {fn::readFile: f}}", "infra/f": "folder"},
		"anchor":  {"Main.yaml": "x-base: &base {from: anchor}\noutputs: {<<: *base}"},
	} {
		expect(t, "program", fixture{files: files}.succeed(t).outputs.Get("from").Text(), want)
	}
	for want, files := range map[string]map[string]string{
		"must be a map":                   {"Main.yaml": "# nothing\n"},
		"Rename it to Main.yaml":          {"Main.yml": "{}"},
		"MAIN.YML: this file is not read": {"MAIN.YML": "{}"},
		"main.cue: this file is not read": {"main.cue": "{}"},
		`"a" looks like a resource`:       {"Main.yaml": "resources:\na: &a {type: test:Box}"},
		`"version" looks like a resource`: {"Main.yaml": "resources:\nversion: {type: test:Box}"},
		"holds no Main.yaml":              {"Pulumi.yaml": header + "main: infra", "infra/f": ""},
		`"outputs" would be ignored`:      {"Pulumi.yaml": header + "outputs: {}", "Main.yaml": "{}"},
		"requiredVersion":                 {"Main.yaml": "pulumi: {requiredVersion: '>=99.0.0'}"},
		`"pulumi" is reserved`:            {"Main.yaml": "variables: {pulumi: 1}"},
		"would not reach":                 {"Main.yaml": "config: {test:region: eu}"},
		"same name as the config":         {"Pulumi.yaml": header + "config: {a: 1}\nvariables: {a: 2}"},
	} {
		fixture{files: files}.refuse(t, want)
	}
}

func TestPackageFilesPinUndeclaredPackages(t *testing.T) {
	f := fixture{main: "resources: {a: {type: test:Box}}", files: map[string]string{"sdks/test/test-1.2.3.yaml": "packageDeclarationVersion: 1\nname: test\nversion: 1.2.3"}}
	expect(t, "undeclared", f.succeed(t).goals["a"].Version, "1.2.3")
	f.files["Pulumi.yaml"] = header + "packages: {test: 'pulumi:test@2.0.0'}"
	expect(t, "declared", f.succeed(t).goals["a"].Version, "")
}

func TestConfig(t *testing.T) {
	config := map[string]value.Value{"shop:real": value.String("5"), "test:region": value.String("eu")}
	for i, text := range []string{"12", "true", "1.5", "[1, 2]", "0123", "1.10", "1e3", "True"} {
		config["shop:c"+strconv.Itoa(i)] = value.String(text)
	}
	m := fixture{config: config, main: `
configuration:
  nick: {type: Number, name: real}
  site: {type: String, default: "site-${pulumi.stack}"}
  zones: {type: List<String>, default: [1.10]}
outputs:
  declared: ["${nick}", "${site}", "${zones}", "${test:region}"]
  guessed: ["${c0}", "${c1}", "${c2}", "${c3}", "${c4}", "${c5}", "${c6}", "${c7}", "x${c3}"]
`}.succeed(t)
	expect(t, "outputs", show(m.outputs), `{declared:[5,"site-dev",["1.10"],"eu"],guessed:[12,true,1.5,[1,2],"0123","1.10","1e3","True","x[1, 2]"]}`)
}
