//go:build unix

package testenv

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// giteaSettings turn off all that would reach another machine. They take the port.
const giteaSettings = `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]s
ROOT_URL = http://127.0.0.1:%[1]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[federation]
ENABLED = false
[mailer]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[repository]
DISABLE_MIGRATIONS = true
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
`

// Gitea starts a Gitea server on a free loopback port until the test ends. It returns the server's
// URL, and a token of its administrator.
func Gitea(t testing.TB) (url, token string) {
	t.Helper()
	skipIfShort(t, "Gitea")
	site := newServerSite(t, "gitea", "gitea")
	settings := filepath.Join(site.dir, "app.ini")
	command := func(args ...string) *exec.Cmd {
		env := []string{"PATH=" + site.bin + ":/usr/bin:/bin", "HOME=" + site.dir, "USER=gitea", "GITEA_WORK_DIR=" + site.dir}
		return site.command(env, "gitea", append(args, "--config", settings)...)
	}
	configure := func(port string) {
		err := os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, port), 0o600)
		if err == nil && os.Geteuid() == 0 { // the server adds its keys to the file
			err = os.Chown(settings, nobody, nobody)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	configure("0")
	if output, err := command("migrate").CombinedOutput(); err != nil {
		t.Fatalf("gitea migrate: %v\n%s", err, output)
	}
	output, err := command("admin", "user", "create", "--admin", "--username", "chief", "--email", "chief@example.test",
		"--random-password", "--must-change-password=false", "--access-token").CombinedOutput()
	if token = regexp.MustCompile(`\b[0-9a-f]{40}\b`).FindString(string(output)); err != nil || token == "" {
		t.Fatalf("creating Gitea's administrator: %v\n%s", err, output)
	}
	// The server cannot pick a port itself, and another test may take the one picked for it.
	for range 5 {
		port := freePort(t)
		configure(port)
		url = "http://127.0.0.1:" + port
		if err = serve(t, command("web"), func() bool { return acceptsToken(url, token) }); err == nil {
			return url, token
		}
	}
	t.Fatalf("starting Gitea: %v", err)
	return "", ""
}

// acceptsToken is true of no other server than the one that made the token.
func acceptsToken(url, token string) bool {
	request, err := http.NewRequest(http.MethodGet, url+"/api/v1/user", nil)
	if err != nil {
		return false
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
