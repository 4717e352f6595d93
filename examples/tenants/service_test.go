package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/testenv"
)

const testToken = "let-me-in"

// running is the service, on a loopback port.
type running struct {
	t       *testing.T
	address string
	cancel  func()
	wait    func() error
}

func start(t *testing.T, options corbel.Options) running {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	options.Home = t.TempDir()
	options.Env = append(options.Env, "CORBEL_TERRAFORM_REGISTRY=http://127.0.0.1:1")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- serve(ctx, listener, testToken, options) }()
	r := running{t, listener.Addr().String(), cancel, sync.OnceValue(func() error { return <-ended })}
	t.Cleanup(func() {
		if err := r.wait(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r running) ask(method, name, token string, want int) (answer credentials) {
	r.t.Helper()
	request, _ := http.NewRequest(method, "http://"+r.address+"/tenants/"+name, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Error(err)
		return answer
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != want || want == http.StatusOK && json.Unmarshal(body, &answer) != nil {
		r.t.Errorf("%s %s: %s, want %d: %s", method, name, response.Status, want, body)
	}
	return answer
}

func TestBadRequests(t *testing.T) {
	r := start(t, corbel.Options{})
	for _, name := range []string{"Acme", "1st", "a%2Fb%2Fc", "a%22%3B", "a%0A", strings.Repeat("a", 41)} {
		r.ask(http.MethodPut, name, testToken, http.StatusBadRequest)
	}
	r.ask(http.MethodPut, "acme", "guess", http.StatusUnauthorized)
	r.ask(http.MethodDelete, "acme", testToken, http.StatusNotFound)
}

// providerProcesses lists this process's children that are the provider. It needs Linux.
func providerProcesses() (pids []string) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for pid := range strings.FieldsSeq(string(children)) {
			if command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.Contains(string(command), "terraform-provider-postgresql") {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func TestTenantsOnARealServer(t *testing.T) {
	mirror := mirrorWithPublisher(t)
	bin, env := testenv.Postgres(t)
	psql := func(as credentials, query string) (string, error) {
		cmd := exec.Command(filepath.Join(bin, "psql"), "-XAtwq", "-U", as.User, "-d", as.Database, "-c", query)
		cmd.Env = append(slices.Clone(env), "PGPASSWORD="+as.Password)
		output, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
	admin := func(query string) string {
		t.Helper()
		output, err := psql(credentials{Database: "postgres", User: "postgres"}, query)
		if err != nil {
			t.Fatalf("%s: %v: %s", query, err, output)
		}
		return output
	}
	if err := os.WriteFile(admin("SHOW hba_file"), []byte("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	admin("SELECT pg_reload_conf()")

	var served sync.Map
	changing := make(chan func(), 1) // is called when the next change starts
	r := start(t, corbel.Options{Env: append(slices.Clone(env), "CORBEL_PLUGIN_PATH="+mirror), Events: func(event corbel.Event) {
		if _, is := event.(corbel.StepStarted); !is {
			return
		}
		for _, pid := range providerProcesses() {
			served.Store(pid, true)
		}
		select {
		case act := <-changing:
			act()
		default:
		}
	}})
	tenants := make([]credentials, 6)
	together := func(act func(i int, name string)) {
		var all sync.WaitGroup
		for i := range tenants {
			all.Go(func() { act(i, fmt.Sprint("shop", i)) })
		}
		if all.Wait(); t.Failed() {
			t.FailNow()
		}
	}
	together(func(i int, name string) { tenants[i] = r.ask(http.MethodPut, name, testToken, http.StatusOK) })
	processes := 0
	for range served.Range {
		processes++
	}
	if runtime.GOOS == "linux" && processes != 1 {
		t.Errorf("%d provider processes served the tenants, want 1", processes)
	}
	for i, own := range tenants {
		if output, err := psql(own, "CREATE TABLE orders (id int); SELECT current_database()"); err != nil || output != fmt.Sprint("tenant_shop", i) {
			t.Errorf("%s in its own database: %v: %s", own.User, err, output)
		}
		other := tenants[(i+1)%len(tenants)]
		if output, _ := psql(credentials{other.Database, own.User, own.Password}, "SELECT 1"); !strings.Contains(output, "permission denied for database") {
			t.Errorf("%s in %s: %s", own.User, other.Database, output)
		}
		if output, _ := psql(credentials{other.Database, other.User, own.Password}, "SELECT 1"); !strings.Contains(output, "password authentication failed") {
			t.Errorf("%s with the password of %s: %s", other.User, own.User, output)
		}
	}
	if again := r.ask(http.MethodPut, "shop0", testToken, http.StatusOK); again != tenants[0] {
		t.Error("a second PUT gave other credentials")
	}

	// What the service did not make, it neither takes over nor deletes.
	admin("CREATE ROLE tenant_taken")
	r.ask(http.MethodPut, "taken", testToken, http.StatusInternalServerError)
	r.ask(http.MethodDelete, "taken", testToken, http.StatusNoContent)
	admin("DROP ROLE tenant_taken")

	started, resume := make(chan struct{}), make(chan struct{})
	changing <- func() { close(started); <-resume }
	var late sync.WaitGroup
	late.Go(func() { r.ask(http.MethodPut, "late", testToken, http.StatusOK) })
	<-started
	r.ask(http.MethodDelete, "late", testToken, http.StatusConflict)
	close(resume)
	late.Wait()

	together(func(_ int, name string) { r.ask(http.MethodDelete, name, testToken, http.StatusNoContent) })
	r.ask(http.MethodDelete, "shop0", testToken, http.StatusNotFound)

	changing <- r.cancel // told to stop in the middle of a request, the service finishes it
	r.ask(http.MethodDelete, "late", testToken, http.StatusNoContent)
	if r.cancel(); r.wait() != nil || len(providerProcesses()) > 0 {
		t.Errorf("the service ended with %v, and left the providers %v", r.wait(), providerProcesses())
	}
	if left := admin("SELECT datname FROM pg_database WHERE datname ~ '^tenant' UNION SELECT rolname FROM pg_roles WHERE rolname ~ '^tenant'"); left != "" {
		t.Errorf("the server still has %s", left)
	}
}

// mirrorWithPublisher files the provider under its publisher, which the packaged mirror does not.
func mirrorWithPublisher(t *testing.T) string {
	packaged, _ := filepath.Glob(filepath.Join(testenv.Mirror(t, "postgresql"), "*", "*", "postgresql"))
	if len(packaged) == 0 {
		t.Fatal("the mirror lacks the provider")
	}
	mirror := t.TempDir()
	publisher := filepath.Join(mirror, "registry.terraform.io", "cyrilgdn")
	if err := errors.Join(os.MkdirAll(publisher, 0o755), os.Symlink(packaged[0], filepath.Join(publisher, "postgresql"))); err != nil {
		t.Fatal(err)
	}
	return mirror
}
