//go:build unix

package keeper

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"

	"github.com/corbel-iac/corbel/internal/awsapi"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error with %q and no password", err, want)
	}
}

func ring(env ...string) *secret.Keyring {
	return &secret.Keyring{Keeper: func(url string) (secret.Keeper, error) { return Open(url, Environment{Env: env}) }}
}

// share has one user make a key, and another unlock it.
func share(t *testing.T, url string, maker, other *secret.Keyring) secret.Provider {
	t.Helper()
	provider, err := maker.Create(t.Context(), url)
	must(t, err)
	made, err := maker.Unlock(t.Context(), provider)
	must(t, err)
	got, err := other.Unlock(t.Context(), provider)
	if must(t, err); got.ID() != made.ID() {
		t.Errorf("%s gives two users different keys", url)
	}
	return provider
}

func TestBadURLsAreRefusedWithoutTheirPasswords(t *testing.T) {
	for url, want := range map[string]string{
		"azurekeyvault://u:hunter2@vault/keys/k": `"azurekeyvault" is not supported`,
		"gcpkms://projects/p":                    `"gcpkms" is not supported`,
		"awskms":                                 "must begin with awskms://",
		"awskms://":                              "write awskms://KEY-ID",
		"awskms://u:hunter2@key":                 "write awskms://KEY-ID",
		"awskms://key?endpoint=http://u:hunter2@127.0.0.1": "no user or password",
		"awskms://key?region=a.b/":                         "region",
		"awskms:///arn:aws:kms:A/:1:key/k":                 "region",
		"awskms://key?region=a&region=b":                   "given twice",
		"awskms://key?role=hunter2":                        `not "role"`,
		"hashivault://../sys/seal":                         "write hashivault://KEY",
		"hashivault://key?engine=a/../sys":                 "write hashivault://KEY",
		"hashivault://u:hunter2@host/key":                  "write hashivault://KEY",
		"hashivault://key?address=x":                       `not "address"`,
		"hashivault://key\x1b[2J":                          "control character",
		"age://":                                           "recipient 1",
		"age://AGE-SECRET-KEY-hunter2":                     "recipient 1",
		"age://" + strings.Repeat("a", maxURL):             "longer than",
	} {
		_, err := Open(url, Environment{})
		fails(t, err, want)
	}
}

func TestAgeOpensForEachRecipientAndNobodyElse(t *testing.T) {
	alice, err := age.GenerateX25519Identity() //nolint:staticcheck // the kind that most people have
	must(t, err)
	stranger, err := age.GenerateHybridIdentity()
	must(t, err)
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	bob, err := ssh.NewPublicKey(public)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "identity")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	url := fmt.Sprintf("age://%s,%s bob@desk", alice.Recipient(), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(bob))))
	provider := share(t, url, ring("SOPS_AGE_KEY_FILE="+file("\ufeff# mine\r\n"+alice.String()+"\r\n")), ring("CORBEL_AGE_KEY_FILE="+file(string(pem.EncodeToMemory(block)))))
	for env, want := range map[string]string{
		"CORBEL_AGE_KEY=" + stranger.String():        "none of your identities",
		"CORBEL_AGE_KEY_FILE=" + file("hunter2"):     "not a list of age identities",
		"CORBEL_AGE_KEY_FILE=AGE-SECRET-KEY-hunter2": "not a list of age identities",
		"CORBEL_AGE_KEY_FILE=" + file("") + "-gone":  "does not exist",
		"OTHER=1": "no age identity",
	} {
		_, err = ring(env).Unlock(t.Context(), provider)
		fails(t, err, want)
	}
	_, err = ring("CORBEL_AGE_KEY="+stranger.String()).Create(t.Context(), url)
	fails(t, err, "lock you out")
	share(t, fmt.Sprint("age://", stranger.Recipient()), ring("CORBEL_AGE_KEY="+stranger.String()), ring("SOPS_AGE_KEY="+stranger.String()))
}

func TestKMSOnMoto(t *testing.T) {
	env := testenv.Moto(t)
	client, err := awsapi.New(t.Context(), awsapi.Options{Env: env})
	must(t, err)
	defer client.Close()
	var made struct{ KeyMetadata struct{ KeyID, Arn string } }
	call := func(action, body string) []byte {
		response, err := client.Do(t.Context(), awsapi.Request{Service: "kms", Method: http.MethodPost, Body: []byte(body),
			Header: http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"TrentService." + action}}})
		must(t, err)
		return response.Body
	}
	must(t, json.Unmarshal(call("CreateKey", "{}"), &made))
	key := made.KeyMetadata
	call("CreateAlias", `{"AliasName": "alias/infra", "TargetKeyId": "`+key.KeyID+`"}`)
	for _, url := range []string{"awskms://" + key.KeyID, "awskms:///" + key.Arn, "awskms://alias/infra?region=us-east-1&awssdk=v2"} {
		share(t, url, ring(env...), ring(env...))
	}
	provider := share(t, "awskms://alias/infra?context_team=web", ring(env...), ring(env...))
	provider.URL = "awskms://alias/infra?context_team=data"
	_, err = ring(env...).Unlock(t.Context(), provider)
	fails(t, err, "InvalidCiphertextException")
	_, err = ring(env...).Create(t.Context(), "awskms://alias/absent")
	fails(t, err, "NotFoundException")
}

func TestTransitOnVault(t *testing.T) {
	env := testenv.Vault(t)
	provider := share(t, "hashivault://infra", ring(env...), ring(env...))
	_, err := ring(slices.Concat(env, []string{"VAULT_SERVER_TOKEN=hunter2"})...).Unlock(t.Context(), provider)
	fails(t, err, "permission denied")
	provider.URL = share(t, "hashivault://other?engine=transit", ring(env...), ring(env...)).URL
	_, err = ring(env...).Unlock(t.Context(), provider)
	fails(t, err, "answered 400")
	_, err = ring().Unlock(t.Context(), provider)
	fails(t, err, "set VAULT_ADDR")
}

func TestVaultIsAskedOnceAndKeepsItsToken(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	paths := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paths <- r.Header.Get("X-Vault-Namespace") + r.URL.Path
		switch filepath.Base(r.URL.Path) {
		case "moved":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "echo":
			http.Error(w, `{"errors": ["bad token hunter2"]}`, http.StatusForbidden)
		case "slow":
			cancel()
			<-t.Context().Done()
		default:
			_ = json.NewEncoder(w).Encode(map[string]transitData{"data": {Plaintext: make([]byte, 32)}})
		}
	}))
	t.Cleanup(server.Close)
	keys := ring("VAULT_ADDR="+strings.Replace(server.URL, "//", "//u:hunter2@", 1), "VAULT_TOKEN=hunter2", "VAULT_NAMESPACE=team")
	unlock := func(key string) error {
		_, err := keys.Unlock(ctx, secret.Provider{Type: secret.Cloud, URL: "hashivault://" + key, State: "AAAA"})
		return err
	}
	must(t, errors.Join(unlock("fine"), unlock("fine")))
	fails(t, unlock("moved"), "redirects")
	fails(t, unlock("echo"), "bad token [token]")
	if err := unlock("slow"); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
	if len(paths) != 4 || <-paths != "team/v1/transit/decrypt/fine" {
		t.Error("the server did not get one request for each key, in its namespace")
	}
}
