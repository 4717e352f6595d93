//go:build unix

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// serviceOn starts `corbel serve` with a home of its own.
func serviceOn(t *testing.T, args ...string) *testenv.Service {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return testenv.StartService(t, path, newUser(t).env, args...)
}

func TestATeamOnTheService(t *testing.T) {
	t.Parallel()
	service := serviceOn(t)
	admin := newUser(t)
	admin.try("login", service.URL).exits(1).says("needs a token", "CORBEL_TOKEN")
	admin.with("CORBEL_TOKEN=corbel_wrong").try("login", service.URL).exits(1).says("refuses the token")
	admin.try("token", "ls").exits(1).says("this needs Corbel's service", "corbel serve")
	admin.with("CORBEL_TOKEN="+service.Admin).run("login", service.URL).says("Logged in to " + service.URL + ".")
	token := func(name, grant string) string {
		return "CORBEL_TOKEN=" + strings.TrimSpace(admin.run("token", "create", name, "--grant", grant, "--expires", "2d").stdout)
	}
	writer := token("ada", "site=write")

	s := sharedSite(t, `
resources:
  env: {type: "command:local:Command", properties: {create: env}}
outputs: {env: "${env.stdout}"}`, "CORBEL_BACKEND_URL="+service.URL, writer)
	if seen := s.output("env"); strings.Contains(seen, "corbel_") || !strings.Contains(seen, service.URL) {
		t.Errorf("a command's environment has the token, or lacks the store:\n%s", seen)
	}
	s.program("resources: {a: {type: fake:Thing, properties: {name: a}}}")
	reader := s.with(token("bob", "*=read"))
	reader.run("token", "ls", "--own").says("bob", "*=read", "until")
	reader.previews("create a", "delete env")
	reader.try("up", "--yes").exits(1).says("needs the grant site=write", `"bob"`)
	stranger := s.with(token("eve", "shop=admin"))
	stranger.try("preview").exits(1).says("needs the grant site=read")
	s.equal("the stranger's list", strings.TrimSpace(stranger.run("stack", "ls", "--all", "--json").stdout), "[]")
	s.try("stack", "rename", "organization/shop/dev").exits(1).says("shop=")
	s.did()

	var tokens []struct{ ID, Name string }
	admin.run("token", "ls", "--json").decode(&tokens)
	s.equal("the second token", tokens[1].Name, "ada")
	admin.run("token", "revoke", tokens[1].ID)
	s.tryUp().exits(1).says("revoked")
	admin.run("audit", "--project", "site").says("stack.create", "update 1 (update) succeeded", "stack.lease (refused)", "token.revoke")

	// A login's token serves a project that names the same service, and no other.
	admin.write(siteFile, "{name: site, runtime: yaml, backend: {url: '"+service.URL+"/'}}")
	admin.run("stack", "ls").says("dev")
	admin.with("CORBEL_BACKEND_URL=http://127.0.0.1:1").try("stack", "ls").exits(1).says("needs a token")

	s.equal("the exit code", service.End(syscall.SIGTERM), 0)
	service.Restart()
	if printed := service.Printed(); strings.Contains(printed, "corbel_") {
		t.Errorf("the second start printed a token:\n%s", printed)
	}
	admin.run("stack", "ls").says("dev")
}

func TestTheServiceKeepsNoTokenInTheClear(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	service := serviceOn(t, "--store", "file://"+dir)
	u := newUser(t, "CORBEL_BACKEND_URL="+service.URL)
	second := strings.TrimSpace(u.run("serve", "--store", "file://"+dir, "--new-admin-token").says("whose store is file://" + dir).stdout)
	u.with("CORBEL_TOKEN="+second).run("token", "ls").says("*=admin+run")
	files, _ := filepath.Glob(filepath.Join(dir, "service.db*"))
	if len(files) == 0 {
		t.Fatal("the service has no database")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil || strings.Contains(string(data), service.Admin[10:]) || strings.Contains(string(data), second[10:]) {
			t.Errorf("%s holds a token (%v)", file, err)
		}
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s can be read by others (%v)", file, err)
		}
	}
}

func TestTheServiceOverTLS(t *testing.T) {
	t.Parallel()
	u, donor := newUser(t), httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	u.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	u.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	u.try("serve", "--listen", ":0").exits(2).says("--tls-cert", "--behind-proxy")
	u.try("serve", "--listen", "127.0.0.1:0", "--tls-cert", "key.pem", "--tls-key", "key.pem").exits(1).says("key.pem")
	service := serviceOn(t, "--tls-cert", filepath.Join(u.dir, "cert.pem"), "--tls-key", filepath.Join(u.dir, "key.pem"))
	u = u.with("CORBEL_TOKEN=" + service.Admin)
	u.try("login", service.URL).exits(1).says("CORBEL_CA_FILE")
	u.try("login", strings.Replace(service.URL, "https", "http", 1)).exits(1).says("scheme")
	u.with("CORBEL_CA_FILE=cert.pem").run("login", service.URL).says("Logged in to https://")
}

func TestTheServiceIsKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for leases to run out")
	}
	t.Parallel()
	for kind, flags := range map[string]func(t *testing.T) []string{
		"sqlite":   func(*testing.T) []string { return nil },
		"postgres": func(t *testing.T) []string { return []string{"--store", testenv.StartPostgres(t, "fsync=off").URL()} },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			service := serviceOn(t, flags(t)...)
			t.Run("and comes back: the update finishes", func(t *testing.T) { testServiceComesBack(t, service) })
			t.Run("and stays down: results reach a file", func(t *testing.T) { testServiceStaysDown(t, service) })
		})
	}
}

func testServiceComesBack(t *testing.T, service *testenv.Service) {
	const count = 300
	s := sharedSite(t, "resources: {}", service.Env()...)
	program, names := "resources:\n  last: {type: fake:Thing, properties: {name: last, waitFor: \"${pulumi.cwd}/gate\"}}", []string{"last"}
	for i := range count {
		program += fmt.Sprintf("\n  r%d: {type: fake:Thing, properties: {name: r%[1]d, delay: 10ms}}", i)
		names = append(names, fmt.Sprint("r", i))
	}
	s.program(program)
	up := s.start("up", "--yes", "--skip-preview", "--parallel", "4")
	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL} {
		up.until("more creates", func() bool { return len(s.unseen("create")) >= (i+1)*count/5 })
		service.End(signal)
		service.Restart()
		s.tryUp().exits(1).says("currently locked by ada")
	}
	service.End(syscall.SIGKILL)
	s.openGate()
	service.Restart()
	up.wait().exits(0)
	s.equal("the number of creates", len(s.calls("create")), len(names))
	s.tracks(names...)
	s.settled()
	s.run("stack", "rm", "--yes", "--force")
}

func testServiceStaysDown(t *testing.T, service *testenv.Service) {
	s := sharedGatedSite(t, service.Env()...)
	up := s.startCommand(s.with("CORBEL_LEASE_TERM=2s").command("up", "--yes")).reaches("create slow")
	service.End(syscall.SIGKILL)
	s.openGate()
	up.wait().exits(1).says("the state cannot be saved", "recover --from")
	s.try("stack", "ls").exits(1).says("cannot be reached")
	service.Restart()
	s.tracks("old", "creating slow")
	s.onceFree("up", "--yes").exits(1).says("slow", "may exist")
	rescued, err := filepath.Glob(filepath.Join(s.home, "rescued", "*"))
	if s.must(err); len(rescued) != 1 {
		t.Fatalf("the rescued files are %q, want one", rescued)
	}
	s.run("recover", "--from", rescued[0]).says("Recorded 1 result")
	s.resumes()
	s.settled()
}

func TestAStackMovesToTheServiceAndBack(t *testing.T) {
	t.Parallel()
	service := serviceOn(t)
	s := deployedSite(t, "resources: {a: {type: fake:Thing, properties: {name: a}}}", "CORBEL_TOKEN="+service.Admin)
	before := s.exported()
	s.run("stack", "move", "--to", service.URL, "--secrets-provider", "keyfile", "--yes")
	served := s.elsewhere("CORBEL_HOME="+s.home, "CORBEL_BACKEND_URL="+service.URL)
	served.run("stack", "select", "dev")
	s.equal("the state on the service", served.exported(), before)
	served.run("stack", "move", "--to", "file://"+s.home, "--yes")
	s.settled()
}
