package e2e

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func fromCheckout(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// certifies checks that the output certificate is one for a host.
func (u *user) certifies(host string) {
	u.t.Helper()
	block, _ := pem.Decode([]byte(u.output("certificate")))
	if block == nil {
		u.t.Fatal("the output holds no certificate")
	} else if cert, err := x509.ParseCertificate(block.Bytes); err != nil {
		u.t.Fatal(err)
	} else if cert.Subject.CommonName != host && !slices.Contains(cert.DNSNames, host) {
		u.t.Errorf("the certificate is for %q and %q, want %q", cert.Subject.CommonName, cert.DNSNames, host)
	}
}

// The first language deploys the stack. Each of the others then takes it over, and changes nothing.
func TestLanguagesPageHasOneProgram(t *testing.T) {
	mirror := "CORBEL_PLUGIN_PATH=" + testenv.Mirror(t, "tls")
	t.Parallel()
	page := fromCheckout(t, "docs/languages.md")
	find := func(t *testing.T, pattern string) []string {
		found := regexp.MustCompile(pattern).FindStringSubmatch(page)
		if found == nil {
			t.Fatalf("the page has nothing like %s", pattern)
		}
		return found[1:]
	}
	setUp := map[string]func(t *testing.T, u *user){
		"Go": func(t *testing.T, u *user) {
			u.requireCheckout(t, "example.com/certificate")
			u.env = append(u.env, "GOPROXY=off", "GOWORK=off")
		},
		"TypeScript": func(t *testing.T, u *user) {
			u.env = append(u.env, nodeTools(t)[0])
			u.write("package.json", "{}")
			if err := os.Symlink(testenv.NodeModules(t), filepath.Join(u.dir, "node_modules")); err != nil {
				t.Fatal(err)
			}
		},
		"Python": func(t *testing.T, u *user) {
			u.edit("Pulumi.yaml", "runtime: python", "runtime: {name: python, options: {virtualenv: "+strconv.Quote(testenv.PythonEnv(t))+"}}")
		},
		"Rust": func(t *testing.T, u *user) {
			_, env := testenv.Cargo(t)
			u.env = append(u.env, env...)
			u.write("Cargo.toml", strings.Replace(fromCheckout(t, "examples/rust/Cargo.toml"), "rust-certificate", "languages-page", 1))
			u.write("build.rs", fromCheckout(t, "examples/rust/build.rs"))
		},
		"CUE": func(t *testing.T, u *user) {
			u.env = append(u.env, "PATH="+filepath.Dir(testenv.Tool(t, "cue")))
			u.write("cue.mod/module.cue", "module: \"example.com/certificate\"\nlanguage: version: \"v0.12.0\"\n")
		},
	}
	first := newBuilder(t).with(mirror)
	prepare := func(t *testing.T, u *user, language string) {
		row := find(t, "\n\\| "+language+" \\| `(.*?)` \\| (?:`corbel (.*?)`)?")
		program := find(t, "(?s)\n## "+language+"\n\n`(.*?)`.*?```\\w+\n(.*?)```")
		u.write("Pulumi.yaml", find(t, "(?s)```yaml\n(.*?)```")[0]+row[0]+"\n")
		u.write(program[0], program[1])
		if more := setUp[language]; more != nil {
			more(t, u)
		}
		if row[1] != "" {
			u.run(strings.Fields(row[1])...)
		}
	}
	prepare(t, first, "YAML")
	first.run("up", "--yes")
	first.certifies("example.test")
	for language := range setUp {
		t.Run(language, func(t *testing.T) {
			u := newBuilder(t).with(mirror, "CORBEL_HOME="+first.home)
			u.write("Pulumi.dev.yaml", first.read("Pulumi.dev.yaml"))
			prepare(t, u, language)
			u.run("up", "--yes", "--stack", "dev", "--expect-no-changes")
			if u.output("certificate") != first.output("certificate") {
				t.Error("the output has changed")
			}
			if language == "CUE" {
				u.edit("program.cue", "dnsNames", "dnsName")
				u.try("preview").exits(1).says("`cue export` failed", "dnsName: field not allowed")
			}
		})
	}
}

func TestRustExample(t *testing.T) {
	_, env := testenv.Cargo(t)
	u := example(t, "rust", append(env, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "tls"))...)
	u.run("up", "--yes").says("[secret]")
	if u.certifies(u.output("host")); !strings.HasSuffix(u.output("host"), ".example.test") || len(u.output("password")) != 24 {
		t.Errorf("the host is %q, and the password has %d characters", u.output("host"), len(u.output("password")))
	}
	u.run("preview", "--expect-no-changes")

	// Text stays text, in keys and in values.
	const data = `{"$":"$$","${key.id}":"${key.id}","nested":{"fn::readFile":"Cargo.toml"}}`
	u.edit("src/main.rs", "program.print();", `program.output("data", serde_json::json!(`+data+`)); program.print();`)
	u.run("up", "--yes")
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(u.output("data"))); err != nil || compact.String() != data {
		t.Errorf("the output is %s, want %s", u.output("data"), data)
	}

	u.edit("src/main.rs", ".algorithm(", ".algorithn(")
	u.edit("src/main.rs", ".validity_period_hours(hours)", ".validity_period_hours(host.id())")
	u.edit("src/main.rs", ".length(24)", "")
	u.try("up", "--yes").exits(1).says("could not compile", "no method named `algorithn`",
		"String>` cannot be given where `f64` is wanted", "length>` is not the complete arguments of a resource")
	u.run("destroy", "--yes")
}

func TestJSONSchemaAcceptsTheExamples(t *testing.T) {
	python, mirror := testenv.PythonWith(t, "jsonschema==4.24.1", "pyyaml==6.0.3"), testenv.Mirror(t, "tls", "aws")
	t.Parallel()
	u := newUser(t, "CORBEL_PLUGIN_PATH="+mirror)
	projects, _ := filepath.Glob("../examples/*/Pulumi.yaml")
	tls, aws := fromCheckout(t, "examples/tls/Pulumi.yaml"), fromCheckout(t, "examples/aws/Pulumi.yaml")
	wrong := []string{strings.Replace(tls, "ecdsaCurve", "ecdsaKurve", 1), strings.Replace(aws, "cidrBlock", "cidrBlok", 1)}
	programs, awsTypes := slices.Clone(wrong), ""
	for _, project := range projects {
		programs = append(programs, fromCheckout(t, filepath.Join("e2e", project)))
	}
	for _, found := range regexp.MustCompile(`(?:type|function): (aws:[\w:]+)`).FindAllStringSubmatch(strings.Join(programs, "\n"), -1) {
		awsTypes += "," + found[1]
	}
	u.run("package", "gen-sdk", "terraform:hashicorp/tls", "--language", "jsonschema", "--out", "tls")
	u.run("package", "gen-sdk", "terraform:hashicorp/aws", "--language", "jsonschema", "--out", "aws", "--only", awsTypes[1:])
	u.write("schema.json", `{"allOf": [{"$ref": "tls/schema.json"}, {"$ref": "aws/schema.json"}]}`)

	input, _ := json.Marshal(programs)
	cmd := exec.CommandContext(t.Context(), python, "../internal/codegen/jsonschema/testdata/validate.py", filepath.Join(u.dir, "schema.json"))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	printed, err := cmd.Output()
	var said []string
	if err != nil || json.Unmarshal(printed, &said) != nil {
		t.Fatalf("the validator: %v\n%s", err, printed)
	}
	if !strings.Contains(said[0], "ecdsaKurve") || !strings.Contains(said[1], "cidrBlok") {
		t.Errorf("about two misspelt properties it said %q", said[:2])
	}
	for i, project := range projects {
		if complaint := said[len(wrong)+i]; complaint != "" {
			t.Errorf("%s: %s", project, complaint)
		}
	}
}
