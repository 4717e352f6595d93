//go:build unix

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	// canaryCore survives any way of escaping the rest.
	canaryCore = "c4nary7f3e9bd1"
	canary     = `"<é>\` + canaryCore + `&'`
)

const canaryProgram = `
config:
  word: {type: string, secret: true}
  note: {type: string, default: open}
resources:
  thing: {type: fake:Thing, properties: {name: thing, input: "${word}", zone: "${note}", tags: {is: "a ${word} b"}}}
  relay: {type: fake:Relay, properties: {request: {encoded: {fn::toBase64: "x${word}"}, json: {fn::toJSON: ["${word}"]}}}}
  vault: {type: fake:Vault, properties: {passwordWo: "${word}"}, options: {replacementTrigger: "${word}"}}
  pet: {type: random:RandomPet, properties: {prefix: "${word}"}}
  echo:
    type: command:local:Command
    properties: {create: 'printenv WORD; printenv WORD >&2', delete: 'printenv WORD', environment: {WORD: "${word}"}}
outputs: {word: "${word}", reply: "${relay.reply}", pet: "${pet.id}", echo: "${echo.stdout}"}`

var (
	helpedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*)  +[A-Z]`)
	helpedSwitch  = regexp.MustCompile(`(?m)^ +(?:-., )?(--[a-z-]+)  `)
)

// tour runs commands, and looks for the canary after each.
type tour struct {
	site
	// help holds the help of every command that the CLI lists, by its words.
	help    map[string]string
	visited map[string]bool
}

func newTour(s site) tour {
	r := tour{site: s, help: map[string]string{}, visited: map[string]bool{}}
	if r.explore(""); r.help["stack tag set"] == "" {
		r.t.Fatalf("the commands cannot be read from the help:\n%s", r.help[""])
	}
	return r
}

func (r tour) each(lines ...string) {
	r.t.Helper()
	for _, line := range lines {
		r.visit(0, line)
	}
}

var serviceCommand = regexp.MustCompile(`^(serve|worker|token|audit|job|webhook|stack (source|watch))\b`)

// missedNone checks that the tour has run all of the service's commands, or all of the others.
func (r tour) missedNone(ofService bool) {
	for command := range r.help {
		if serviceCommand.MatchString(command) == ofService && !r.visited[command] {
			r.t.Errorf("`corbel %s` is not part of this test", command)
		}
	}
}

func (r tour) explore(command string) {
	r.help[command] = r.run(append(strings.Fields(command), "--help")...).stdout
	for _, match := range helpedCommand.FindAllStringSubmatch(r.help[command], -1) {
		r.explore(strings.TrimSpace(command + " " + match[1]))
	}
}

// visit runs a command with -v: with --diff if it has that, and again with --json if it has that.
func (r tour) visit(code int, line string, more ...string) (last outcome) {
	r.t.Helper()
	args, command := append(strings.Fields(line), more...), ""
	for _, word := range args {
		if longer := strings.TrimSpace(command + " " + word); r.help[longer] != "" {
			command = longer
		} else {
			break
		}
	}
	r.visited[command] = true
	variants := []string{"--non-interactive"}
	for _, match := range helpedSwitch.FindAllStringSubmatch(r.help[command], -1) {
		switch match[1] {
		case "--diff":
			variants[0] = match[1]
		case "--json":
			variants = append(variants, match[1])
		}
	}
	for _, variant := range variants {
		last = r.try(append(args, "-v", variant)...).exits(code)
		r.search(last)
	}
	return last
}

func (r tour) search(outcomes ...outcome) {
	r.t.Helper()
	r.keeps(canary, outcomes...)
	r.keeps(canaryCore, outcomes...)
}

func TestS24ACanary(t *testing.T) {
	if testing.Short() {
		t.Skip("runs hundreds of commands")
	}
	t.Parallel()
	r := newTour(newSite(t, canaryProgram))
	each := r.each

	each("stack init dev", "", "help", "version", "completion bash", "whoami", "install", "plugin", "plugin ls", "state")
	r.visit(0, "config set word", canary)
	r.visit(0, "config set --secret --path nested.list[0]", canary)
	r.visit(0, "config set-all --secret", "fake:apiKey="+canary, "--secret", "spare="+canary, "--secret", "extra="+canary)
	r.visit(2, "config set --secret word", canary, canary)
	r.visit(1, "package inspect fake")
	each("validate", "preview", "package", "package add fake", "package docs fake:Thing", "package get-schema fake", "package gen-sdk random --language go --out sdks/random")
	r.search(r.up("--json", "-v", "--message", "with "+canary))
	r.equal("what the provider got", r.objects()["thing"].Input, canary)
	r.equal("what the command printed", r.output("echo"), canary)
	// `config get` of a secret asks for it as --show-secrets does.
	r.equal("the config value", r.run("config", "get", "word").stdout, canary+"\n")

	each("config", "config ls", "config get note", "config rm spare", "config rm-all extra", "config set note changed",
		"preview", "up --yes", "rollback --yes --to 1", "up --yes --replace pet --replace echo", "refresh --yes", "destroy --preview-only",
		"stack", "stack get --show-ids --show-urns", "stack ls", "stack output", "stack output word", "stack history",
		"stack history diff 0", "stack history diff 3 1 --diff", "stack export --version 1", "stack history prune --keep 3 --yes",
		"stack export", "stack export --file backup.json", "stack import --file backup.json",
		"stack tag", "stack tag set team web", "stack tag get team", "stack tag ls", "stack tag rm team",
		"state protect pet --yes", "state unprotect pet --yes", "state taint pet --yes", "preview", "state untaint pet --yes",
		"state rename pet cat --yes", "state delete cat --yes", "cancel", "recover")
	r.search(r.run("stack", "output", "--shell"))
	outside := newUser(t)
	outside.write("found.txt", "holds "+canary)
	r.visit(0, "import --preview-only local:File found", filepath.Join(outside.dir, "found.txt"))
	r.search(r.run("import", "--yes", "--protect=false", "local:File", "found", filepath.Join(outside.dir, "found.txt")), r.run("state", "delete", "found", "--yes"))
	r.write("tests/dev.test.yaml", "stack: dev\nfrom: {config: {word: {fn::secret: other}}}\n")
	each("test --update", "test", "test --fail pet")
	each("up --yes --timings --replace echo", "drift --timings")
	each("drift", "stack graph --show-providers", "stack graph graph.mmd --format mermaid")
	r.search(r.run("drift", "--format", "markdown"), r.run("preview", "--format", "markdown", "--diff", "--replace", "echo"))
	each("preview --all", "up --all --yes", "destroy --all --preview-only")
	each("preview --replace echo --save-plan plan.json", "preview --plan plan.json")
	r.visit(0, "config set --secret word", canary+"!")
	r.visit(1, "up --yes --plan plan.json").says("not the planned one")
	r.visit(0, "config set --secret word", canary)
	each("state replace-provider random --yes", "org", "org get-default", "link-pulumi "+t.TempDir(), "config refresh --force",
		"preview --event-log preview.jsonl", "up --yes --replace echo --event-log up.jsonl")

	r.visit(0, "migrate new secrets")
	r.write("migrations/001-secrets.yaml", `steps: [config: {key: copy, fromOutput: word}, config: {key: again, fromConfig: word}, update: ,
  wait: {run: printenv CORBEL_OUTPUT_WORD}, run: printenv CORBEL_OUTPUTS; false]`)
	each("migrate baseline 0", "migrate --dry-run")
	r.visit(1, "migrate --yes").says("[secret]")
	each("migrate status", "migrate resolve done", "migrate --yes", "stack export")

	// Errors that quote it: a provider's, a provider's crash, a command's, a compiler's and the program's own.
	fails := func(resource, says string) {
		t.Helper()
		r.program(withBadResource(resource))
		r.visit(1, "up --yes").says(says)
	}
	fails(`{type: fake:Thing, properties: {input: "${word}", fail: create}}`, "with the input [secret]")
	r.visit(1, "up --yes --continue-on-error").says("Failed: bad")
	fails(`{type: fake:Thing, properties: {input: "${word}", fail: partial}}`, "with the input [secret]")
	fails(`{type: fake:Thing, properties: {size: "${word}"}}`, "number")
	fails(`{type: fake:Thing, properties: {name: other}, options: {import: "${word}"}}`, "[secret]")
	r.visit(0, "state delete bad --yes")
	fails(`{type: command:local:Command, properties: {create: 'printenv WORD >&2; false', environment: {WORD: "${word}"}}}`, "exit")
	fails(`{type: command:local:Command, properties: {create: 'cat "$FAKETF_DIR/thing.thing.json" >&2; false'}}`, "[secret]")
	fails(`{type: fake:Thing, properties: {input: {fn::invoke: {function: fake:getThing, arguments: {name: "${word}"}, return: id}}}}`, "[secret]")
	r.write(siteFile, `{name: site, runtime: {name: yaml, options: {compiler: "sh -c 'printenv PULUMI_CONFIG >&2; false'"}}}`)
	r.visit(1, "preview").says("[secret]")
	r.program(withBadResource(`{type: fake:Thing, properties: {name: bad, input: "${word}", fail: crash}}`))
	r.search(r.tryUp("-v").exits(1).says("with the input [secret]"))
	r.visit(1, "recover")
	r.visit(1, "recover --retry bad")
	each("stack export", "recover --adopt bad=bad", "stack history", "state delete bad --yes")

	// A kill leaves the write-ahead log behind.
	r.program(withBadResource(`{type: fake:Thing, properties: {name: slow, input: "${thing.output}", waitFor: never}}`))
	r.search(r.start("up", "--yes", "-v").reaches("create slow").kill())
	logged := false
	r.eachFile(func(path string, data []byte) { logged = logged || (strings.HasSuffix(path, "-wal") && len(data) > 0) })
	r.equal("whether there was a write-ahead log to search", logged, true)

	r.visit(0, "adopt")
	r.visit(1, "adopt terraform backup.json").says("an export from Pulumi")
	r.visit(1, "adopt pulumi backup.json").says("never overwrites")
	each("recover --drop bad", "stack init heir --no-select", "state move --yes --dest heir relay", "stack move --yes --stack heir --to file://elsewhere")
	each("stack init copy --copy-config-from dev", "stack unselect", "stack select dev", "config cp --dest copy",
		"stack rm copy --yes", "stack change-secrets-provider keyfile", "stack rename prod", "destroy --yes", "stack rm prod --yes --preserve-config",
		"login file://elsewhere", "logout", "plugin install terraform:corbel/fake 1.0.0", "plugin rm --all --yes", "new --dir fresh")
	r.missedNone(false)
}

// No server listens at these, and most are malformed.
func TestAPasswordInAStoresURLIsNeverShown(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, "resources: {}", "AWS_ENDPOINT_URL=http://127.0.0.1:1", "AWS_EC2_METADATA_DISABLED=true")
	for _, form := range []string{
		"postgres://ada:PW@127.0.0.1:1/db", "postgresql://127.0.0.1:1/db?password=PW", "postgres://ada:1/PW@127.0.0.1:1/db", "postgres://ada:%zzPW@127.0.0.1:1",
		"postgres://127.0.0.1:1/db?password=a&PW", "postgres://127.0.0.1:1/db?sslmode=disable?password=PW", "postgres://127.0.0.1:1/db?token=PW", "postgres:/ada:PW@127.0.0.1:1", "host=127.0.0.1 password=PW",
		"s3://key:PW@bucket", "s3://bucket?token=PW", "s3://bucket?endpoint=http://key:PW@127.0.0.1:1", "https://PW@127.0.0.1:1", "file://ada:PW@host/state", "file://state?key=PW",
	} {
		url := strings.Replace(form, "PW", canaryCore, 1)
		named := s.with("PULUMI_BACKEND_URL=" + url)
		s.keeps(canaryCore, s.try("login", url, "-v").exits(1), s.try("stack", "move", "--yes", "--to", url).exits(1),
			s.try("stack", url).exits(2), s.try("logout", url).exits(2), named.try("whoami", "--json"), named.try("up", "--yes", "--json", "-v").exits(1))
		s.program("backend: {url: '" + url + "'}")
		said := []outcome{s.try("preview").exits(1), s.try("whoami", "-v")}
		s.program("resources: {}")
		s.keeps(canaryCore, said...)
	}
}

func TestTheCanarySearchFindsEverySpelling(t *testing.T) {
	t.Parallel()
	quoted, _ := json.Marshal(canary)
	for _, form := range []string{canary, string(quoted)} {
		for _, prefix := range []string{"", "a", "ab"} {
			for _, text := range []string{prefix + form, base64.StdEncoding.EncodeToString([]byte(prefix + form + "z"))} {
				if !slices.ContainsFunc(spellingsOf(canary), func(spelling string) bool { return strings.Contains(text, spelling) }) {
					t.Errorf("the canary is not found in %s", text)
				}
			}
		}
	}
}

func withBadResource(declaration string) string {
	return strings.Replace(canaryProgram, "resources:", "resources:\n  bad: "+declaration, 1)
}
