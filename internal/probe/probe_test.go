package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func node(t *testing.T, text string) *yamldoc.Node {
	t.Helper()
	document, problems := yamldoc.Parse("f.yaml", []byte(text))
	if problems.Err() != nil {
		t.Fatal(problems)
	}
	return document
}

func parsed[T any](t *testing.T, parse func(*yamldoc.Node, ...string) (T, diag.List), text string) T {
	t.Helper()
	result, problems := parse(node(t, text))
	if problems != nil {
		t.Fatal(problems)
	}
	return result
}

// runner has the given outputs, and a secret one called token.
func runner(t *testing.T, outputs string) (Runner, *strings.Builder) {
	t.Helper()
	var log strings.Builder
	return Runner{
		Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "CORBEL_OUTPUT_STALE=outer"},
		Outputs: node(t, outputs).Value().With("token", value.String("hunter2/&x").Secret()),
		Log:     func(line string) { log.WriteString(line + "\n") },
	}, &log
}

func needShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts are for sh")
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestRun(t *testing.T) {
	needShell(t)
	for _, c := range []struct{ name, outputs, command, log, err string }{
		{"variables", `{dbUrl: "$(echo x); y", n: 1.5, list: [a], none: null}`,
			`run: echo "$CORBEL_OUTPUT_DB_URL|$CORBEL_OUTPUT_N|$CORBEL_OUTPUT_LIST|${CORBEL_OUTPUT_NONE-unset}|${CORBEL_OUTPUT_STALE-unset}"`,
			`$(echo x); y|1.5|["a"]||unset` + "\n", ""},
		{"all as JSON", `{n: 12345678901234567890}`, `run: printf %s "$CORBEL_OUTPUTS"`, `{"n":12345678901234567890,"token":"[secret]"}` + "\n", ""},
		{"secrets are revealed", `{}`, `run: test "$CORBEL_OUTPUT_TOKEN" = 'hunter2/&x'`, "", ""},
		{"arguments stay as written", `{a: b}`, `run: [echo, "${a}", $HOME]`, "${a} $HOME\n", ""},
		{"env", `{db: {hosts: [h]}}`, `{run: echo $H >&2, env: {H: "$$${db.hosts[0]}:1"}}`, "$h:1\n", ""},
		{"clashing names", `{a-b: 1, aB: 2}`, `run: test -z "$CORBEL_OUTPUT_A_B"`,
			"CORBEL_OUTPUT_A_B is not set to the output \"a-b\": another output has that variable too\n" +
				"CORBEL_OUTPUT_A_B is not set to the output \"aB\": another output has that variable too\n", ""},
		{"a large output", "big: " + strings.Repeat("x", 200<<10), `run: "true"`,
			"CORBEL_OUTPUTS is not set: it is too large for the environment\nCORBEL_OUTPUT_BIG is not set: it is too large for the environment\n", ""},
		{"a failing line ends a script", `{}`, `run: "(exit 3)\necho on"`, "", "exited with status 3"},
		{"timeout", `{}`, `{run: sleep 600 & wait, timeout: 20ms}`, "", "killed after its timeout of 20ms"},
		{"signal", `{}`, `run: kill -9 $$`, "", "the command was killed (signal: killed)"},
		{"no folder", `{}`, `{run: pwd, dir: nowhere}`, "", "nowhere is not a folder"},
		{"no program", `{}`, `run: [./nothing]`, "", "no such file"},
		{"no output", `{}`, `{run: pwd, env: {A: "${tokn}"}}`, "", `f.yaml:1:21: the stack has no output "tokn"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, log := runner(t, c.outputs)
			err := r.Run(t.Context(), parsed(t, ParseCommand, c.command))
			if wantError(t, err, c.err); log.String() != c.log {
				t.Errorf("logged %q, want %q", log, c.log)
			}
			if errors.Is(err, ErrKilled) != strings.Contains(c.err, "killed") {
				t.Errorf("ErrKilled is wrong for %v", err)
			}
		})
	}
}

func TestRunMasksEachLineOfASecret(t *testing.T) {
	needShell(t)
	r, log := runner(t, "{}")
	r.Outputs = r.Outputs.With("key", value.String("first line\nsecond line\n").Secret())
	wantError(t, r.Run(t.Context(), parsed(t, ParseCommand, `run: printf %s "$CORBEL_OUTPUT_KEY"`)), "")
	if log.String() != "[secret]\n[secret]\n" {
		t.Errorf("logged %q", log)
	}
}

func TestCancellingEndsAtOnce(t *testing.T) {
	needShell(t)
	r, _ := runner(t, "{}")
	for _, work := range []func(context.Context) error{
		func(ctx context.Context) error { return r.Run(ctx, parsed(t, ParseCommand, "run: echo go; sleep 600")) },
		func(ctx context.Context) error {
			return r.Wait(ctx, parsed(t, ParseWait, "{run: exit 1, interval: 1h, timeout: 2h}"))
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		r.Log = func(string) { cancel() }
		if err := work(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestWaitForCommand(t *testing.T) {
	needShell(t)
	r, log := runner(t, "{}")
	if err := os.Mkdir(filepath.Join(r.Dir, "sub"), 0o700); err != nil {
		t.Fatal(err)
	}
	wantError(t, r.Wait(t.Context(), parsed(t, ParseWait, `{run: "echo >>n; test $(wc -l <../sub/n) -eq 3", dir: sub, interval: 1ms}`)), "")
	if log.String() != "not yet: the command exited with status 1\n" {
		t.Errorf("logged %q", log)
	}
	wantError(t, r.Wait(t.Context(), parsed(t, ParseWait, `{run: "echo bad $CORBEL_OUTPUT_TOKEN; exit 4", timeout: 1s}`)),
		"gave up after 1s: the command exited with status 4\n  bad [secret]")
}

func TestWaitForURL(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		switch {
		case q.URL.Path == "/moved":
			http.Redirect(w, q, "/", http.StatusFound)
		case q.URL.Path == "/slow" && calls.Add(1) < 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, "host=%s auth=%s", q.Host, q.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	for _, c := range []struct{ wait, err string }{
		{`{url: "${base}/slow", interval: 1ms}`, ""},
		{`{url: "${base}/moved", status: [301, 302]}`, ""},
		{`{url: "${base}", headers: {Host: a.test, Authorization: "Bearer ${token}"}, contains: "host=a.test auth=Bearer ${token}"}`, ""},
		{`{url: "${base}/moved", timeout: 1s}`, "gave up after 1s: ${base}/moved answered with status 302"},
		{`{url: "${base}", headers: {Host: h, Authorization: "${token}"}, contains: ready, timeout: 1s}`, "but without \"ready\"\n  host=h auth=[secret]"},
		{`{url: "${base}", headers: {A: "${lines}"}}`, "the header A would hold a line break"},
	} {
		t.Run(c.wait, func(t *testing.T) {
			t.Parallel()
			r, _ := runner(t, `{lines: "a\nb", base: "`+server.URL+`/"}`)
			wantError(t, r.Wait(t.Context(), parsed(t, ParseWait, c.wait)), c.err)
		})
	}
}

func TestOutputsStayInTheirPartOfAURL(t *testing.T) {
	outputs := node(t, `{base: "https://a.test/v1/", signed: "https://a.test/?s=1", host: a.test, port: 81, six: "::1", odd: "a/b?c#d@e f&", up: "..", none: null}`).Value()
	for template, want := range map[string]string{
		"${base}/x":                 "https://a.test/v1/x",
		"${signed}":                 "https://a.test/?s=1",
		"http://${host}:${port}":    "http://a.test:81",
		"http://${six}:${port}/":    "http://[::1]:81/",
		"http://[${six}]/":          "http://[::1]/",
		"${base}${odd}?q=${odd}":    "https://a.test/v1/a%2Fb%3Fc%23d%40e%20f%26?q=a%2Fb%3Fc%23d%40e%20f%26",
		"http://me:${odd}@${host}/": "http://me:a%2Fb%3Fc%23d%40e%20f&@a.test/",
		"http://${odd}/":            "f.yaml:1:6: ${odd} stands for a host or a port",
		"http://a.test${odd}":       "f.yaml:1:6: ${odd} stands for a host or a port",
		"${signed}/x":               "f.yaml:1:6: ${signed} has a query",
		"${base}${up}/x":            "f.yaml:1:6: ${up} is only periods",
		"${host}/x":                 `f.yaml:1:6: "${host}/x" does not make a valid URL`,
		"${none}":                   "f.yaml:1:6: ${none} has no value",
	} {
		address, err := parsed(t, ParseWait, fmt.Sprintf("url: %q", template)).Request.address(outputs)
		if err == nil && address.String() != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s makes %v, %v; want %s", template, address, err, want)
		}
	}
}

func TestVerify(t *testing.T) {
	outputs := node(t, `{db: {host: h}, port: 1}`).Value().With("later", value.Unknown())
	for wait, want := range map[string]string{
		`{url: "${later.url}/x", contains: "${db.host}"}`: "",
		`{url: "${later}", headers: {A: "${prt}"}}`:       `the stack has no output "prt"`,
		`{url: "http://${db.hots}"}`:                      `the output "db" has nothing at ${db.hots}`,
		`{url: "${db.host}"}`:                             "does not make a valid URL",
		`run: echo $CORBEL_OUTPUT_PORT ${HOME}`:           "",
		`run: echo $CORBEL_OUTPUT_PROT`:                   "no output of the stack sets CORBEL_OUTPUT_PROT",
		`run: echo ${port}`:                               `${port} in a command is not the output "port"`,
		`{run: "echo ${port}", env: {port: "${port}"}}`:   "",
	} {
		if got := parsed(t, ParseWait, wait).Verify(outputs); (len(got) == 0) != (want == "") || !strings.Contains(got.Error(), want) {
			t.Errorf("%s: got %q, want %q", wait, got, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`x`:                                    "a wait must be a map",
		`{}`:                                   "needs either url or run",
		`{url: "http://a", run: b}`:            "needs either url or run",
		`{url: "http://a", stauts: 200}`:       `1:19: unknown key "stauts"`,
		`{run: a, status: 200}`:                `unknown key "status" in a wait for a command`,
		`{url: "http://a", status: ok}`:        "status must be a number",
		`{url: "http://a", headers: {a b: c}}`: `"a b" is not a valid name`,
		`{url: "ftp://a"}`:                     "does not make a valid URL",
		`{url: "a/${b}"}`:                      "url must start with",
		`{url: "${a"}`:                         "a reference to an output is written",
		`{url: "${a[*]}"}`:                     "a reference to an output is written",
		`{run: " "}`:                           "run must be",
		`{run: []}`:                            "run must be",
		`{run: [a, [b]]}`:                      "an argument must be a string",
		`{run: a, env: [b]}`:                   "env must be a map",
		`{run: a, timeout: 30}`:                "timeout must be a length of time",
		`{run: a, interval: 0s}`:               "interval must be a length of time",
	} {
		if wait, problems := ParseWait(node(t, text)); wait != nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: got %q, want %q", text, problems, want)
		}
	}
	if _, problems := ParseCommand(node(t, "{name: a, idempotent: true}"), "name"); len(problems) != 2 {
		t.Errorf("want an unknown key and a missing run, got %q", problems)
	}
}
