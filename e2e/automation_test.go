package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/testenv"
)

// driveByLibrary runs the driver in a folder of testdata, which makes its own checks, once with
// an inline program and once with the local one. prepare completes the folder, and gives the command.
func driveByLibrary(t *testing.T, folder string, prepare func(*user) []string) {
	for _, kind := range []string{"inline", "local"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			bin := t.TempDir()
			u := newUser(t, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), "USER=ada")
			if kind == "inline" {
				u = u.with("PULUMI_CONFIG_PASSPHRASE=open sesame")
			}
			u.run("link-pulumi", bin)
			if err := os.CopyFS(u.dir, os.DirFS(filepath.Join("testdata", folder))); err != nil {
				t.Fatal(err)
			}
			command := prepare(u)
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			driver := exec.CommandContext(ctx, command[0], append(command[1:], kind)...)
			driver.Dir, driver.Env, driver.WaitDelay = u.dir, u.env, time.Second
			if out, err := driver.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "done\n") {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

func needsUnixAndTime(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("needs the real binary, and symbolic links")
	}
	t.Parallel()
}

func TestAutomationFromNode(t *testing.T) {
	needsUnixAndTime(t)
	modules := testenv.NodeModules(t)
	driveByLibrary(t, "automation/node", func(u *user) []string {
		u.write("Pulumi.json", `{"name": "site", "runtime": "nodejs"}`)
		u.write("Pulumi.dev.json", "{}")
		u.write("package.json", `{"name": "site", "main": "index.js"}`)
		if err := os.Symlink(modules, filepath.Join(u.dir, "node_modules")); err != nil {
			u.t.Fatal(err)
		}
		return []string{"node", "drive.js"}
	})
}

func TestAutomationFromPython(t *testing.T) {
	needsUnixAndTime(t)
	venv := testenv.PythonEnv(t)
	driveByLibrary(t, "automation/python", func(u *user) []string {
		u.write("Pulumi.yaml", fmt.Sprintf("name: site\nruntime: {name: python, options: {virtualenv: %q}}\n", venv))
		return []string{filepath.Join(venv, "bin", "python"), "drive.py"}
	})
}

func TestAutomationFromGo(t *testing.T) {
	needsUnixAndTime(t)
	driver := filepath.Join(t.TempDir(), "driver")
	awaitPulumisGoSDK(t)
	if out, err := exec.Command("go", "build", "-C", pulumiGoModule, "-o", driver, "./driver").CombinedOutput(); err != nil {
		t.Fatalf("building the driver: %v\n%s", err, out)
	}
	driveByLibrary(t, "pulumi-go/driver", func(u *user) []string {
		u.write("Pulumi.yaml", fmt.Sprintf("name: site\nruntime: {name: go, options: {binary: %q}}\n", driver))
		return []string{driver}
	})
}

func TestLinkPulumi(t *testing.T) {
	needsUnixAndTime(t)
	u := newUser(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	at := func(name string) string { return filepath.Join(u.dir, name, "pulumi") }
	answers := func(name string) {
		t.Helper()
		if out, err := exec.Command(at(name), "version").Output(); err != nil || string(out) != "v"+project.PulumiVersion+"\n" {
			t.Errorf("pulumi version printed %q: %v", out, err)
		}
	}
	const other = "#!/bin/sh\necho the real one\n"
	u.write("real/pulumi", other)
	must(os.Chmod(at("real"), 0o755))

	u.with("PATH=").run("link-pulumi", "bin").says("first on PATH")
	answers("bin")
	u.with("PATH=real:bin").run("link-pulumi", "bin").says("warning: real/pulumi comes earlier on PATH")
	if again := u.with("PATH=bin:real").run("link-pulumi", "bin"); strings.Contains(again.stdout+again.stderr, "PATH") {
		t.Errorf("advice on a PATH that is right: %s%s", again.stdout, again.stderr)
	}

	for name, target := range map[string]string{"linked": at("real"), "dangling": at("gone"), "moved": filepath.Join(u.dir, "gone", "corbel")} {
		must(os.Mkdir(filepath.Join(u.dir, name), 0o755))
		must(os.Symlink(target, at(name)))
	}
	for _, name := range []string{"real", "linked", "dangling"} {
		u.try("link-pulumi", name).exits(1).says("is not a link to Corbel")
	}
	if u.read("real/pulumi") != other || u.read("linked/pulumi") != other {
		t.Error("another program was overwritten")
	}
	u.run("link-pulumi", "moved")
	answers("moved")
}
