package e2e

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const (
	importPackages = "packages:\n  time: terraform:hashicorp/time\n  tfrandom: terraform:hashicorp/random\n"
	awkwardText    = "${a} $${b} \"q\" 'r' \\ `t` \x1b[31m \u2028 \U000e0001 é\r\n"
	importedSecret = "correct-horse-battery"
)

// importsAndPastes imports from Terraform providers and a built-in, and gives paste the declarations.
func importsAndPastes(u *user, more string, paste func(code string)) {
	u.t.Helper()
	u.write("notes.txt", awkwardText)
	u.write("login.txt", "password: "+importedSecret+"\n"+awkwardText)
	u.run("stack", "init", "dev")
	u.run("config", "set", "--secret", "login-content", importedSecret) // the key that the import would like to have
	u.write("list.json", `{"resources": [`+more+`
		{"type": "tfrandom:Password", "name": "class", "id": "`+importedSecret+`", "parent": "time"},
		{"type": "time:Offset", "name": "time", "logicalName": "next week", "id": "2020-02-12T06:36:13Z,0,0,7,0,0,0"},
		{"type": "local:File", "name": "login", "id": "login.txt"},
		{"type": "local:File", "name": "notes", "id": "notes.txt"}]}`)
	done := u.run("import", "--yes", "--diff", "--file", "list.json", "--out", "imported.txt")
	code := u.read("imported.txt")
	if all := done.stdout + done.stderr + code + u.read("Pulumi.dev.yaml") + u.run("stack", "export").stdout; strings.Contains(all, importedSecret) || strings.Contains(all, "\x1b") {
		u.t.Errorf("the password or an escape sequence is shown:\n%s", all)
	}
	paste(code)
	u.run("preview", "--expect-no-changes")
	u.run("up", "--yes", "--refresh", "--expect-no-changes")
}

func importEnv(t *testing.T) string {
	return "CORBEL_PLUGIN_PATH=" + testenv.Mirror(t, "random", "time")
}

func addImportSDKs(u *user) {
	for _, name := range []string{"time", "tfrandom", "local"} {
		u.run("package", "add", name)
	}
}

func TestImportIntoYAML(t *testing.T) {
	t.Parallel()
	u := newUser(t, importEnv(t))
	u.write("Pulumi.yaml", "name: app\nruntime: yaml\n"+importPackages)
	importsAndPastes(u, "", func(code string) { u.write("Pulumi.yaml", u.read("Pulumi.yaml")+code) })
	u.try("import", "--yes", "tfrandom:Password", "again", importedSecret).exits(1).says("also that of class")
}

func TestImportHidesTheSecretOfALaterEntry(t *testing.T) {
	t.Parallel()
	u := newUser(t, importEnv(t))
	u.write("Pulumi.yaml", "name: app\nruntime: yaml\n"+importPackages)
	u.write("login.txt", "password: "+importedSecret)
	u.run("stack", "init", "dev")
	u.write("list.json", `{"resources": [{"type": "local:File", "name": "login", "id": "login.txt"},
		{"type": "tfrandom:Password", "name": "password", "id": "`+importedSecret+`", "parent": "login"}]}`)
	done := u.run("import", "--yes", "--diff", "--file", "list.json", "--out", "imported.txt")
	wantListed(t, done.stdout+done.stderr+u.read("imported.txt")+u.run("stack", "export").stdout, false, importedSecret)
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+u.read("imported.txt"))
	u.run("preview", "--refresh", "--expect-no-changes")
}

const (
	importedGroup = `{"type": "my:index:Group", "name": "group", "component": true},`
	// The published SDK of random asks for a default provider with its version.
	importedID = `{"type": "random:RandomId", "name": "suffix", "id": "p-9hUg", "parent": "group"},`
)

func TestImportIntoTypeScript(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), `{"dependencies": {"@pulumi/random": "4"}}`).with(importEnv(t))
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+importPackages)
	addImportSDKs(u)
	importsAndPastes(u, importedGroup+importedID, func(code string) { u.write("index.ts", code) })
	typeChecks(u, testenv.Tool(t, "node"), "node_modules/typescript/bin/tsc", "--strict", "--noEmit", "--skipLibCheck", "--target", "es2022", "--module", "commonjs", "index.ts")
	u.run("stack", "export", "--version", "1").says("pulumi:providers:random::default_4_21_0")
}

func TestImportIntoPython(t *testing.T) {
	t.Parallel()
	u := newUser(t, importEnv(t))
	u.write("Pulumi.yaml", "name: py\nruntime:\n  name: python\n  options:\n    virtualenv: "+strconv.Quote(testenv.PythonEnv(t))+"\n"+importPackages)
	addImportSDKs(u)
	importsAndPastes(u, importedGroup+importedID, func(code string) { u.write("__main__.py", code) })
	u.run("stack", "export", "--version", "1").says("pulumi:providers:random::default_4_21_4")
}

func TestImportIntoGo(t *testing.T) {
	t.Parallel()
	u := newGoModuleUser(t, "random", "time")
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+importPackages)
	u.write("main.go", "package main\nfunc main() {}\n")
	u.run("package", "add", "time") // the others are declared without an SDK
	importsAndPastes(u, "", func(code string) {
		imports := regexp.MustCompile(`(?m)^// (import .*)$`).FindStringSubmatch(code)[1]
		u.write("main.go", "package main\nimport \"github.com/corbel-iac/corbel/sdk\"\n"+imports+
			"\nfunc main() { sdk.Main(func(ctx *sdk.Context) error {\n"+code+"\nreturn nil }) }\n")
	})
}

func TestImportFromAWS(t *testing.T) {
	const provider = `
resources:
  west:
    type: pulumi:providers:aws
    properties: {region: us-west-2, skipRequestingAccountId: true, skipCredentialsValidation: true, s3UsePathStyle: true}
`
	u, _ := awsUser(t, provider+`
  net: {type: aws:Vpc, properties: {cidrBlock: 10.7.0.0/16, tags: {team: web}}, options: {retainOnDelete: true}}
  logs: {type: aws:S3Bucket, properties: {bucket: imported-logs}, options: {retainOnDelete: true, provider: "${west}"}}
  word: {type: aws:SsmParameter, properties: {name: word, type: SecureString, value: `+importedSecret+`}, options: {retainOnDelete: true}}
outputs:
  vpc: ${net.id}
  west: ${west.urn}
`)
	u.run("up", "--yes", "--skip-preview")
	made := u.outputs()
	u.write(siteFile, awsHeader+provider)
	u.run("up", "--yes", "--skip-preview")

	u.run("import", "--yes", "aws:Vpc", "network", made["vpc"], "--out", "vpc.yaml")
	u.run("import", "--yes", "aws:S3Bucket", "bucket", "imported-logs", "--provider", made["west"], "--out", "bucket.yaml")
	code := strings.ReplaceAll(u.read("vpc.yaml")+u.read("bucket.yaml"), "resources:\n", "")
	for _, want := range []string{"cidrBlock: 10.7.0.0/16", "team: web", "bucket: imported-logs", "provider: ${west}"} {
		if !strings.Contains(strings.ReplaceAll(code, `"`, ""), want) {
			t.Errorf("the declarations lack %s:\n%s", want, code)
		}
	}
	done := u.run("import", "--yes", "--diff", "aws:SsmParameter", "word", "word").says("value: ${word-value}", "word-value is now in the stack's config")
	if all := done.stdout + done.stderr + u.read("Pulumi.dev.yaml"); strings.Contains(all, importedSecret) {
		t.Errorf("the secret is shown:\n%s", all)
	}
	pasted := regexp.MustCompile(`(?s)\nconfig:\n(.*?)\nresources:\n(.*?\n)\n`).FindStringSubmatch(done.stdout)
	u.write(siteFile, awsHeader+pasted[1]+provider+code+pasted[2])
	u.run("preview", "--refresh", "--expect-no-changes")

	u.run("config", "set", "aws:region", "eu-west-1")
	u.try("import", "--yes", "aws:Vpc", "other", made["vpc"]).exits(1).says("config of the aws provider has changed")
}

// importsIntoEmptyYAML imports one object into a program that has no resources, and pastes the declaration.
func importsIntoEmptyYAML(u *user, token, id string, want ...string) {
	u.t.Helper()
	u.run("import", "--yes", token, "found", id, "--out", "found.yaml")
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+u.read("found.yaml"))
	u.run("preview", "--refresh", "--expect-no-changes")
	u.run("stack", "export").says(want...)
}

func TestImportFromAnAPI(t *testing.T) {
	u := newAPIUser(t, "rest", "")
	u.change("resources:\n", "")
	u.behind(func(s *apiServer) {
		s.objects["/widgets/7"] = jsonObject{"id": "7", "title": "lamp", "colour": "red", "size": 5, "tags": []any{"b", "c", "a"}, "license": "MIT"}
	})
	importsIntoEmptyYAML(u.user, "api:Widget", "7", "lamp")
	u.sent()
}

func TestImportFromAPlugin(t *testing.T) {
	u := shelfUser(t, "\npackages:\n  rack: {source: shelf, parameters: [rack]}\n")
	u.write("shelf/attic", `{"name": "attic", "color": "grey"}`)
	importsIntoEmptyYAML(u, "rack:Box", "attic", "grey")
	u.shelfHolds("attic")
}

func TestImportFromAGoProvider(t *testing.T) {
	u := newUser(t)
	u.write("Pulumi.yaml", "name: desk\nruntime: yaml\npackages:\n  notes: "+builtNotes(t)+"\n")
	u.write("desk/shopping", "milk")
	u.run("stack", "init", "dev")
	u.run("config", "set", "notes:folder", filepath.Join(u.dir, "desk"))
	importsIntoEmptyYAML(u, "notes:Note", "shopping", "milk")
}
