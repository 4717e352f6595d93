//go:build unix

package builtin

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

const commandType = "command:local:Command"

func TestCommandLifecycle(t *testing.T) {
	h := start(t, commandType)
	var made *providers.Object
	for _, step := range []struct{ inputs, stdout string }{
		{`{"create": "echo one; echo err >&2"}`, "one"},
		{`{"create": "echo $PULUMI_COMMAND_STDOUT $PULUMI_COMMAND_STDERR"}`, "one err"},
		{`{"create": "false", "update": "echo \"[$PULUMI_COMMAND_STDOUT]\"", "addPreviousOutputInEnv": false}`, "[]"},
		{`{"create": "cat; echo $GIVEN $A \"[$HOME]\"; echo", "stdin": "in ", "environment": {"A": "a b; c"}}`, "in given a b; c []\n"},
		{`{"create": "$x; y", "interpreter": ["echo", "run"]}`, "run $x; y"},
		{`{"delete": "umask 77; printf %s \"$PULUMI_COMMAND_STDOUT\" > deleted"}`, "run $x; y"},
	} {
		if plan := h.plan(made, step.inputs); !plan.Changed || len(plan.Replace) > 0 {
			t.Errorf("%s: planned %+v", step.inputs, plan)
		}
		if made = h.apply(made, step.inputs); made.Outputs.Get("stdout").Text() != step.stdout {
			t.Errorf("%s: got %v", step.inputs, made.Outputs)
		}
	}
	if plan := h.plan(made, `{"triggers": [1]}`); len(plan.Replace) != 1 {
		t.Errorf("a trigger replaces %v", plan.Replace)
	}
	must(t, h.remove(made))
	h.wantFile("deleted", "run $x; y", 0o600)
}

func TestCommandLogging(t *testing.T) {
	for logging, want := range map[string]string{"stdoutAndStderr": "a b c", "stdout": "a b", "stderr": "c", "none": ""} {
		h := start(t, commandType)
		made := h.apply(nil, `{"create": "printf 'a\\nb'; echo c >&2", "logging": "`+logging+`"}`)
		var lines []string
		for _, d := range h.logs {
			if d.Severity == diag.Info && d.URN == h.urn {
				lines = append(lines, d.Message)
			}
		}
		slices.Sort(lines)
		if strings.Join(lines, " ") != want || made.Outputs.Get("stdout").Text() != "a\nb" {
			t.Errorf("%s: logged %q, and gave %v", logging, lines, made.Outputs)
		}
	}
}

func TestSecretsSpreadToOutputAndStayOutOfLogs(t *testing.T) {
	h := start(t, commandType)
	made := h.apply(nil, `{"create": "echo $S | tee f", "environment": {"S": "!!canary"}, "assetPaths": ["f"], "archivePaths": ["f"]}`)
	for _, name := range []string{"stdout", "stderr", "assets", "archive"} {
		if !made.Outputs.Get(name).IsSecret() {
			t.Errorf("%s is not secret", name)
		}
	}
	made = h.apply(made, `{"create": "echo $PULUMI_COMMAND_STDOUT", "delete": "echo $PULUMI_COMMAND_STDOUT; exit 4"}`)
	if got := made.Outputs.Get("stdout"); !got.Identical(parse(`"!!canary"`)) {
		t.Errorf("the update gave %v", got)
	}
	wantError(t, h.remove(made), "delete command failed", "status 4")
	if len(h.logs) > 0 {
		t.Errorf("logged %v", h.logs)
	}
	if made = h.apply(made, `{"create": "echo plain", "addPreviousOutputInEnv": false}`); made.Outputs.ContainsSecret() {
		t.Errorf("a command that saw no secret gave %v", made.Outputs)
	}
}

func TestFailedCommands(t *testing.T) {
	for inputs, want := range map[string]string{
		`{"create": "echo why >&2; exit 3"}`:                  "exit status 3\nwhy",
		`{"create": "echo canary; false", "logging": "none"}`: "exit status 1",
		`{"create": "true", "dir": "absent"}`:                 `"absent" is not a folder`,
		`{"create": "true", "dir": "!!canary"}`:               "is not a folder",
		`{"create": "true", "interpreter": ["absent"]}`:       `"absent": executable file not found`,
		`{"create": "true", "interpreter": ["!!./canary"]}`:   "no such file",
	} {
		made, err := start(t, commandType).try(nil, inputs)
		if wantError(t, err, want); made != nil || errors.Is(err, providers.ErrUnknownOutcome) {
			t.Errorf("%s: got %v, %v", inputs, made, err)
		}
	}
}

func TestCommandWithUnreadableFilesIsRecorded(t *testing.T) {
	const inputs = `{"create": "ln -s absent broken", "assetPaths": ["*"]}`
	h := start(t, commandType)
	made, err := h.try(nil, inputs)
	if wantError(t, err, "succeeded", "broken"); made == nil || !h.plan(made, inputs).Changed {
		t.Errorf("got %+v", made)
	}
}

func TestTimeoutAndClose(t *testing.T) {
	h := start(t, commandType)
	request := providers.ApplyRequest{URN: h.urn, Plan: h.plan(nil, `{"create": "sleep 600; true"}`)}
	request.Timeouts.Create = 50 * time.Millisecond
	_, err := h.Apply(t.Context(), request)
	if wantError(t, err, "timeout of 50ms"); !errors.Is(err, providers.ErrUnknownOutcome) {
		t.Errorf("got %v", err)
	}

	h.onLog = func() { go h.Close() }
	if _, err := h.try(nil, `{"create": "echo running; sleep 600"}`); !errors.Is(err, providers.ErrUnknownOutcome) {
		t.Errorf("got %v", err)
	}
	_, err = h.try(nil, `{"create": "true"}`)
	wantError(t, err, "closed")
}

func TestLongOutputIsBoundedAndDoesNotBlockDeletion(t *testing.T) {
	h := start(t, commandType)
	made := h.apply(nil, `{"create": "head -c 18000000 /dev/zero; printf end", "delete": "true", "logging": "none"}`)
	if got := made.Outputs.Get("stdout").Text(); len(got) != maxCaptured || !strings.HasSuffix(got, "end") {
		t.Errorf("kept %d bytes", len(got))
	}
	must(t, h.remove(made))
	wantError(t, h.logs, "last 8 MiB", "PULUMI_COMMAND_STDOUT is not set")
}

func TestRunCollectsFiles(t *testing.T) {
	h := start(t, commandType)
	must(t, os.Mkdir(filepath.Join(h.dir, "work"), 0o755))
	got, err := h.Invoke(t.Context(), "command:local:run", parse(`{
		"command": "mkdir -p src/lib; for f in a.js src/b.js src/lib/c.js src/secret.js; do printf $f > $f; done; echo done",
		"dir": "work", "assetPaths": ["src/**.js", "!**secret.*"], "archivePaths": ["*.js"]}`))
	must(t, err)
	content, err := asset.ReadAll(t.Context(), got.Get("assets").Get("src/lib/c.js"), h.dir)
	must(t, err)
	want, err := asset.Hash(t.Context(), value.Archive(value.Blob{Members: value.Map().With("a.js", value.Asset(value.Blob{Text: "a.js"}))}), "")
	must(t, err)
	if string(content) != "src/lib/c.js" || got.Get("assets").Len() != 2 || !got.Get("archive").Equal(want) || got.Get("stdout").Text() != "done" {
		t.Errorf("got %v", got)
	}
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct{ glob, match, miss string }{
		{"*.js", "a.js", "d/a.js"},
		{"**.js", "d/e/a.js", "ajs"},
		{"a?c", "aéc", "a/c"},
		{"[a-c]x", "bx", "dx"},
		{"[!a-c]x", "dx", "bx"},
		{"{a,b{c,d}}.é", "bd.é", "b.é"},
		{`\*(x),`, "*(x),", "a(x),"},
	} {
		if pattern, ok := compileGlob(c.glob); !ok || !pattern.MatchString(c.match) || pattern.MatchString(c.miss) {
			t.Errorf("%s became %v", c.glob, pattern)
		}
	}
}
