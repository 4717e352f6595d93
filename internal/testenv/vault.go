//go:build unix

package testenv

import (
	"crypto/rand"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

// Vault starts a Vault server in development mode, with a transit engine, on a free loopback port
// until the test ends. It returns the variables, as KEY=VALUE, that lead a client to it.
func Vault(t testing.TB) []string {
	t.Helper()
	program, token := Tool(t, "vault"), rand.Text()
	var err error
	// The server cannot pick a port itself, and another test may take the one picked for it.
	for range 5 {
		address := "127.0.0.1:" + freePort(t)
		cmd := exec.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-listen-address="+address, "-dev-root-token-id="+token)
		cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}
		if err = serve(t, cmd, func() bool { return mountsTransit("http://"+address, token) }); err == nil {
			return []string{"VAULT_ADDR=http://" + address, "VAULT_TOKEN=" + token}
		}
	}
	t.Fatalf("starting Vault: %v", err)
	return nil
}

func mountsTransit(url, token string) bool {
	request, err := http.NewRequest(http.MethodPost, url+"/v1/sys/mounts/transit", strings.NewReader(`{"type": "transit"}`))
	if err != nil {
		return false
	}
	request.Header.Set("X-Vault-Token", token)
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusNoContent
}
