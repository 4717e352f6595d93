package terraform

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	// Linking upstream's messages beside Corbel's must not panic.
	_ "github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	_ "github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
)

func script(t *testing.T, body string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	path := filepath.Join(t.TempDir(), "terraform-provider-script")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

func TestSchemaCache(t *testing.T) {
	options := fakeOptions(t, faketf.V2)
	options.Dir, options.CacheDir = t.TempDir(), filepath.Join(t.TempDir(), "schemas")
	options.Binary = script(t, "printf x >>starts; exec '"+options.Binary+"'")
	use := func(why string, startToo bool, wantStarts int) {
		t.Helper()
		starts := filepath.Join(options.Dir, "starts")
		must(t, os.WriteFile(starts, nil, 0o600))
		pkg := New(options)
		catalog, err := pkg.Schema(t.Context())
		must(t, err)
		_, err = catalog.Resource("fake:index/thing:Thing")
		must(t, err)
		if startToo {
			start(t, pkg, providers.StartOptions{Dir: options.Dir}, parse(t, `{"dir":"."}`)).create("fake:Thing", `{}`)
		}
		must(t, pkg.Close())
		if marks, _ := os.ReadFile(starts); len(marks) != wantStarts {
			t.Errorf("%s: %d processes, want %d", why, len(marks), wantStarts)
		}
	}
	use("cold, then started", true, 1)
	use("warm", false, 0)
	use("warm, then started", true, 1)

	files, err := filepath.Glob(filepath.Join(options.CacheDir, "*"))
	must(t, err)
	whole, err := os.ReadFile(files[0])
	must(t, err)
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for _, damaged := range [][]byte{nil, whole[:len(whole)-9], flipped} {
		must(t, os.WriteFile(files[0], damaged, 0o600))
		use("damaged", false, 1)
		use("rebuilt", false, 0)
	}
	must(t, os.Chtimes(options.Binary, time.Time{}, time.Unix(1e9, 0)))
	use("another binary", false, 1)
}

func TestSchemaIsAskedForWhereRequired(t *testing.T) {
	options := fakeOptions(t, faketf.V1)
	options.Env = []string{"FAKETF_NEEDS_SCHEMA=1"}
	pkg := New(options)
	for range 2 {
		start(t, pkg, providers.StartOptions{Dir: t.TempDir(), Env: options.Env}, parse(t, `{"dir":"."}`))
	}
}

func TestTransports(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs socket files")
	}
	t.Run("TCP gets TLS", func(t *testing.T) {
		startFake(t, faketf.V1, t.TempDir(), "FAKETF_TCP=1").create("fake:Thing", `{}`)
	})
	for name, leaf := range map[string]string{"short": "s", "too long for a socket": strings.Repeat("l", 120)} {
		t.Run(name, func(t *testing.T) {
			temp, err := os.MkdirTemp("/tmp", leaf)
			must(t, err)
			d := startFake(t, faketf.V2, t.TempDir(), "TMPDIR="+temp)
			must(t, os.Remove(temp)) // which fails if anything is left in it
			d.create("fake:Thing", `{}`)
		})
	}
}

func TestBadBinaries(t *testing.T) {
	for body, want := range map[string]string{
		"echo cannot go on >&2; exit 3":                            "exit status 3\nIts last output:\n  cannot go on",
		"echo Usage: other; exec /bin/sleep 60":                    `printed "Usage: other" in place of a handshake`,
		"echo '1|4|unix|nowhere|netrpc'; exec /bin/sleep 60":       `protocol "4"`,
		"echo '1|6|tcp|127.0.0.1:0|grpc|'; exec /bin/sleep 60":     "without TLS",
		"echo '1|6|tcp|127.0.0.1:0|grpc|AAAA'; exec /bin/sleep 60": "certificate is unreadable",
	} {
		_, err := New(Options{Name: "x", Binary: script(t, body)}).Schema(t.Context())
		wantError(t, err, `provider "x"`, want)
	}
	_, err := launch{binary: script(t, "exec /bin/sleep 60"), patience: time.Millisecond}.start(t.Context())
	wantError(t, err, "did not answer within 1ms")
	_, err = New(Options{Name: "x", Dir: t.TempDir(), Binary: "absent"}).Schema(t.Context())
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing binary gave %v", err)
	}
	_, err = parseHandshake("1|6|tcp|0.0.0.0:1|grpc|")
	wantError(t, err, "loopback")
}

func TestEnvironment(t *testing.T) {
	l := launch{binary: "/p/terraform-provider-a-b_v1.0.0", StartOptions: providers.StartOptions{Env: []string{"GOGC=50", "TF_LOG_SDK=debug"}}}
	env := l.environment("")
	for setting, want := range map[string]bool{"GOGC=400": false, "TF_LOG_SDK=off": false, "TF_LOG_SDK_PROTO=off": true, "TF_LOG_PROVIDER_A_B=off": true} {
		if slices.Contains(env, setting) != want {
			t.Errorf("%s is in %v: want %t", setting, env, want)
		}
	}
}

func TestVerbose(t *testing.T) {
	for _, verbose := range []bool{false, true} {
		d := start(t, New(fakeOptions(t, faketf.V2)), providers.StartOptions{Dir: t.TempDir(), Verbose: verbose}, parse(t, `{"dir":"."}`))
		must(t, d.Close())
		if d.logged(diag.Debug, "[TRACE] Received request") != verbose {
			t.Errorf("verbose=%t logged %v", verbose, d.heard)
		}
	}
}

func TestCloseEndsRunningCalls(t *testing.T) {
	d := startFake(t, faketf.V2, t.TempDir())
	plan := d.planWith(providers.PlanRequest{Type: "fake:Thing", Inputs: parse(t, `{"waitFor":"never"}`)})
	failed := make(chan error)
	go func() {
		_, err := d.tryApply(nil, plan)
		failed <- err
	}()
	for !strings.Contains(d.file("calls.log"), "create") {
		time.Sleep(time.Millisecond)
	}
	must(t, d.Close())
	// The provider may still answer that it was stopped.
	if err := <-failed; err == nil || !d.Provider.(*provider).process.exited() {
		t.Errorf("the call gave %v", err)
	}
}
