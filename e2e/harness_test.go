// Package e2e runs the corbel binary as users do, against real providers and real signals.
package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "corbel-e2e-"); err != nil {
		panic(err)
	}
	// Under nohup corbel would inherit that a signal is ignored. One that is handled here is not inherited.
	for _, stopping := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(stopping) {
			signal.Notify(make(chan os.Signal, 1), stopping)
		}
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

// binary builds corbel once, outside the checkout.
var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "corbel")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if out, err := exec.Command("go", "build", "-o", path, "../cmd/corbel").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building corbel: %w\n%s", err, out)
	}
	return path, nil
})

// user is someone with a project folder, a home of their own and nothing else.
type user struct {
	t         testing.TB
	dir, home string
	env       []string
}

func newUser(t testing.TB, env ...string) *user {
	root := t.TempDir()
	u := &user{t: t, dir: filepath.Join(root, "project"), home: filepath.Join(root, "home")}
	u.env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + root, "CORBEL_HOME=" + u.home,
		// Nothing listens there, so no test can reach a public registry by mistake.
		"CORBEL_TERRAFORM_REGISTRY=http://127.0.0.1:1", "CORBEL_PULUMI_DOWNLOADS=http://127.0.0.1:1",
		// A plugin that happens to be on PATH would take the place of a built-in provider.
		"PULUMI_IGNORE_AMBIENT_PLUGINS=true",
	}, env...)
	if err := os.Mkdir(u.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return u
}

// with is the same user with more variables.
func (u *user) with(env ...string) *user {
	other := *u
	other.env = slices.Concat(u.env, env)
	return &other
}

// pluginsOnPath undoes newUser's blindness to them.
const pluginsOnPath = "PULUMI_IGNORE_AMBIENT_PLUGINS=false"

// withPluginsIn is the same user with the plugins of one folder on PATH, and no others.
func (u *user) withPluginsIn(bin string) *user {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		plugins, _ := filepath.Glob(filepath.Join(dir, "pulumi-resource-*"))
		return len(plugins) > 0
	})
	return u.with(pluginsOnPath, "PATH="+strings.Join(append([]string{bin}, dirs...), string(os.PathListSeparator)))
}

func (u *user) write(name, content string) {
	u.t.Helper()
	path := filepath.Join(u.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		u.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) read(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(filepath.Join(u.dir, name))
	if err != nil {
		u.t.Fatal(err)
	}
	return string(data)
}

// edit replaces text in a file, which must hold it.
func (u *user) edit(name, from, to string) {
	u.t.Helper()
	content := u.read(name)
	if !strings.Contains(content, from) {
		u.t.Fatalf("%s does not hold %q", name, from)
	}
	u.write(name, strings.ReplaceAll(content, from, to))
}

// command prepares corbel, in the project folder.
func (u *user) command(args ...string) *exec.Cmd {
	u.t.Helper()
	path, err := binary()
	if err != nil {
		u.t.Fatal(err)
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// outcome is what a command printed, and how it ended.
type outcome struct {
	t              testing.TB
	args           []string
	stdout, stderr string
	code           int
}

// try runs corbel, however that ends.
func (u *user) try(args ...string) outcome {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.t.Fatal(err)
	}
	return outcome{u.t, args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// run runs corbel, which must succeed.
func (u *user) run(args ...string) outcome {
	u.t.Helper()
	return u.try(args...).exits(0)
}

func (o outcome) exits(code int) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Fatalf("corbel %s exited with %d, want %d:\n%s%s", strings.Join(o.args, " "), o.code, code, o.stdout, o.stderr)
	}
	return o
}

// says checks that each text is on stdout or stderr.
func (o outcome) says(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("corbel %s did not say %q:\n%s%s", strings.Join(o.args, " "), text, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) decode(into any) {
	o.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(o.stdout))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		o.t.Fatalf("corbel %s: %v:\n%s", strings.Join(o.args, " "), err, o.stdout)
	}
}

// output is a stack output's text.
func (u *user) output(name string) string {
	u.t.Helper()
	return strings.TrimSuffix(u.run("stack", "output", name, "--show-secrets").stdout, "\n")
}

// previews checks the steps that change a resource, each as "OP NAME", in any order.
func (u *user) previews(want ...string) {
	u.t.Helper()
	var digest struct{ Steps []struct{ Op, URN string } }
	u.run("preview", "--json").decode(&digest)
	var got []string
	for _, step := range digest.Steps {
		bookkeeping := strings.Contains(step.URN, "::pulumi:pulumi:Stack::") || strings.Contains(step.URN, "::pulumi:providers:")
		if !bookkeeping && slices.Contains([]string{"create", "update", "replace", "delete", "import"}, step.Op) {
			got = append(got, step.Op+" "+step.URN[strings.LastIndex(step.URN, "::")+2:])
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		u.t.Errorf("the preview has %q, want %q", got, want)
	}
}
