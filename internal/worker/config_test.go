package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/secret"
)

const header = "version: 1\nservice: http://127.0.0.1:1\nworkDir: work\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func load(t *testing.T, text string, env ...string) (*Config, error) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "worker.yaml"), text)
	write(t, filepath.Join(dir, "key.txt"), "\ufefffrom a file\r\n")
	return LoadConfig(filepath.Join(dir, "worker.yaml"), "worker.yaml", env)
}

func TestMistakesInAConfig(t *testing.T) {
	stacks := header + "stacks:\n  a/b:\n    "
	for text, want := range map[string]string{
		"":                                  "worker.yaml: a worker's config file needs `version: 1`",
		"version: 2\nlater: true":           "worker.yaml:1:10: it has format 2",
		"version: 1\nstacks: {a/b: }":       "workDir must name",
		"version: 1\nworkDir: ~/work":       "cannot start with ~",
		"version: 1\nservice: localhost:80": "2:10: service must be a URL",
		"service: https://me:hunter2@host":  "no user, password",
		"service: http://example.com":       "1:10: http://example.com is on another machine",
		header:                              "stacks must have an entry",
		header + "caFile: nowhere":          "cannot read the file",
		header + "stack: {}":                "4:1: unknown key \"stack\"",
		header + "stacks: {prod: }":         "is not PROJECT/STACK",
		stacks + "users: x":                 "6:5: unknown key \"users\"",
		stacks + "user:":                    "user is empty",
		stacks + "user: no-such-user":       "6:11: user: ",
		stacks + "repositories: []":         "repositories is empty",
		stacks + "repositories: /srv/git":   "must be a list",
		stacks + "repositories: ['*']":      "a repository is https://",
		stacks + "timeout: 30":              "timeout is a time",
		stacks + "env: [A=hunter2]":         "env must be a map",
		stacks + "env: {A=hunter2}":         "only letters",
		stacks + "env: {A: }":               "A takes a value",
		stacks + "env: {A: {fil: x}}":       "A takes a value",
		stacks + "env: {A: {file: x}}":      "cannot read the file",
		stacks + "env: {A: {from: UNSET}}":  "environment has no UNSET",
		stacks + "env: {CORBEL_TOKEN: x}":   "the worker's own to set",
		stacks + "gitEnv: {GIT_DIR: x}":     "the worker's own to set",

		stacks + "env: {A: {from: CORBEL_SERVICE_STORE}}": "no job gets the service's database",
	} {
		if _, err := load(t, text, StoreVariable+"=postgres://"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestVariablesKeepTheirText(t *testing.T) {
	config, err := load(t, header+"stacks:\n  a/b:\n    env: {A: 0123, B: 1.10, C: '', D: {file: key.txt}, E: {from: OTHER}}", "OTHER=passed on")
	must(t, err)
	var hidden secret.Set
	env, err := resolveAll(config.entries[0].env, []string{"OTHER=passed on", "NOT=this"}, &hidden)
	if must(t, err); !slices.Equal(env, []string{"A=0123", "B=1.10", "C=", "D=from a file", "E=passed on"}) {
		t.Errorf("the variables are %q", env)
	}
	if masked := hidden.Mask(strings.Join(env, " ")); masked != "A=0123 B=1.10 C= D=[secret] E=[secret]" {
		t.Errorf("masked, they are %q", masked)
	}
}

func TestTheMostExactEntryWins(t *testing.T) {
	config, err := load(t, header+`stacks: {"*/production": , "shop/*": , "shop/pr*": , "shop/pr": , "shop/*ed": , "sh*/dev": }`)
	must(t, err)
	for name, want := range map[string]string{
		"shop/pr": "shop/pr", "shop/production": "shop/pr*", "shop/dev": "shop/*", "blog/production": "*/production", "shed/dev": "sh*/dev",
		"blog/dev": "no entry for the stack blog/dev", "shop/pred": "shop/pr* and shop/*ed fit the stack equally well",
	} {
		project, stack, _ := strings.Cut(name, "/")
		if found, err := config.entryFor(project, stack); (err == nil && found.pattern() != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %s, %v; want %s", name, found.pattern(), err, want)
		}
	}
}
