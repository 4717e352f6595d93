package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"corbel": func() { os.Exit(Main(os.Args, os.Environ(), ".", os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// deadServer keeps downloads on this machine.
const deadServer = "http://127.0.0.1:1"

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CORBEL_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("CORBEL_PULUMI_DOWNLOADS", deadServer)
			env.Setenv("PULUMI_IGNORE_AMBIENT_PLUGINS", "true")
			env.Setenv("USER", "ada")
			env.Setenv("PLATFORM", runtime.GOOS+"_"+runtime.GOARCH)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE COMMAND... runs a command that must end with that code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit code %s, got %v", args[0], err)
				}
			},
			// onlyjson requires the last standard output to be JSON and nothing else.
			"onlyjson": func(ts *testscript.TestScript, _ bool, _ []string) {
				decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
				for ts.Check(decoder.Decode(new(any))); decoder.More(); {
					ts.Check(decoder.Decode(new(any)))
				}
			},
			// private FILE requires that only its owner can read it.
			"private": func(ts *testscript.TestScript, _ bool, args []string) {
				info, err := os.Stat(ts.MkAbs(args[0]))
				if ts.Check(err); info.Mode().Perm() != 0o600 {
					ts.Fatalf("%s has mode %v", args[0], info.Mode())
				}
			},
		},
	})
}

// invoke runs a command in this process, with its state in dir.
func invoke(dir string, stdout io.Writer, args ...string) (code int, stderr string) {
	var errs bytes.Buffer
	code = Main(append([]string{"corbel"}, args...), []string{"CORBEL_HOME=" + filepath.Join(dir, ".home"), "CORBEL_PULUMI_DOWNLOADS=" + deadServer}, dir, strings.NewReader(""), stdout, &errs)
	return code, errs.String()
}

func TestForeignTable(t *testing.T) {
	dir := t.TempDir()
	for _, entry := range foreignTable() {
		for path := range strings.SplitSeq(entry.on, ",") {
			for spelling := range strings.FieldsSeq(entry.names) {
				name, short, _ := strings.Cut(strings.TrimSuffix(spelling, "="), "/")
				forms := [][]string{{name}, {name, "more", "--other"}}
				if short != "" {
					forms = append(forms, []string{"-" + short})
				}
				if entry.harmless {
					forms = [][]string{{name, "--help"}}
				}
				for _, form := range forms {
					args := append(strings.Fields(path), form...)
					var out bytes.Buffer
					code, stderr := invoke(dir, &out, args...)
					if entry.harmless {
						if code != exitDone || strings.Contains(out.String(), name+" ") {
							t.Errorf("%q: want it accepted and hidden, got %d: %s%s", args, code, &out, stderr)
						}
						continue
					}
					refusal, hint, _ := strings.Cut(stderr, "\n")
					if code != exitUsage || out.Len() > 0 || !strings.Contains(refusal, "does not support") ||
						!strings.Contains(refusal, name) || strings.TrimSpace(hint) != entry.instead {
						t.Errorf("%q: want it refused by name, got %d: %s%s", args, code, &out, stderr)
					}
				}
			}
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a refusal wrote %v", left)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLostOutputFails(t *testing.T) {
	if code, stderr := invoke(t.TempDir(), fullDisk{}, "whoami"); code != exitFailed || !strings.Contains(stderr, "incomplete: no space left") {
		t.Errorf("got %d: %s", code, stderr)
	}
}

func TestTemplatesDeploy(t *testing.T) {
	for _, template := range corbel.Templates() {
		t.Run(template.Name, func(t *testing.T) {
			dir := t.TempDir()
			env := []string{"CORBEL_HOME=" + filepath.Join(dir, ".home"), "HOME=" + dir, "CORBEL_PULUMI_DOWNLOADS=" + deadServer}
			switch template.Name {
			case "typescript", "javascript", "python", "go", "java":
				t.Skip("it installs packages, so the end-to-end tests deploy it")
			case "cue", "jsonnet":
				env = append(env, "PATH="+filepath.Dir(testenv.Tool(t, template.Name)))
			case "terraform":
				env = append(env, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "tls"))
			case "aws":
				env = append(append(env, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "aws")), testenv.Moto(t)...)
			}
			create := "new " + template.Name
			if template.Name == "aws" { // these keep the provider on loopback
				create += " -c aws:s3UsePathStyle=true -c aws:skipRequestingAccountId=true -c aws:skipCredentialsValidation=true"
			}
			for _, line := range []string{create, "up --yes", "preview --expect-no-changes", "destroy --yes --remove"} {
				var out bytes.Buffer
				if code := Main(strings.Fields("corbel "+line), env, dir, strings.NewReader(""), &out, &out); code != exitDone {
					t.Fatalf("%s: exit code %d\n%s", line, code, &out)
				}
			}
		})
	}
}
