package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
)

// Moto starts moto, an imitation of AWS's API, on a free loopback port until the test ends.
// It returns the variables, as KEY=VALUE, that keep AWS clients on it.
func Moto(t T) []string {
	t.Helper()
	// With port 0 the server picks one and logs it, so no other test can take it first.
	cmd := exec.Command(Tool(t, "moto_server"), "-H", "127.0.0.1", "-p", "0")
	log, err := os.Create(filepath.Join(t.TempDir(), "moto.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Env, cmd.Stdout, cmd.Stderr = os.Environ(), log, log
	server, err := proc.Start(cmd)
	if err != nil {
		t.Fatalf("starting moto: %v", err)
	}
	t.Cleanup(func() {
		server.Kill()
		<-server.Done()
	})
	listening := regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\D`)
	deadline := time.After(3 * time.Minute)
	for {
		output, _ := os.ReadFile(log.Name())
		if match := listening.FindSubmatch(output); match != nil {
			return []string{
				"AWS_ENDPOINT_URL=" + string(match[1]),
				"AWS_REGION=us-east-1",
				"AWS_EC2_METADATA_DISABLED=true",
				"AWS_ACCESS_KEY_ID=test",
				"AWS_SECRET_ACCESS_KEY=test",
			}
		}
		select {
		case <-server.Done():
			output, _ = os.ReadFile(log.Name())
			t.Fatalf("moto exited: %v\n%s", server.Wait(), output)
		case <-deadline:
			t.Fatalf("moto did not start listening:\n%s", output)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
