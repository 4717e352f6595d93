package terraform

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/value"
)

func TestSettingsNamedLikeCredentialsAreSecret(t *testing.T) {
	for config, want := range map[string]bool{
		`{"secretKey":"0123456789"}`:                            true,
		`{"private_key":"0123456789"}`:                          true,
		`{"credentials":"0123456789"}`:                          true,
		`{"profileToken":"0123456789"}`:                         true,
		`{"apiKeys":["0123456789"]}`:                            true,
		`{"logins":[{"auth":{"passphrase":"0123456789"}}]}`:     true,
		`{"token":"https://a:b@example.com"}`:                   true,
		`{"secretKey":"012345678"}`:                             false,
		`{"tokenLifetime":12345678901}`:                         false,
		`{"region":"eu-central-1"}`:                             false,
		`{"sharedCredentialsFiles":["/etc/credentials"]}`:       false,
		`{"private_key_path":"/etc/key.pem"}`:                   false,
		`{"tokenUrl":"example.com/token"}`:                      false,
		`{"endpoints":[{"secretsmanager":"http://127.0.0.1"}]}`: false,
	} {
		given := parse(t, config)
		marked := markCredentials(given)
		if marked.ContainsSecret() != want || marked.IsSecret() || !marked.Revealed().Identical(given) {
			t.Errorf("%s became %v", config, marked)
		}
	}
	if !markCredentials(value.Null()).IsNull() {
		t.Error("no config became some")
	}
}
