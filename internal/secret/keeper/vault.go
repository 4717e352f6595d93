package keeper

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/secret"
)

// vault is a key of Vault's transit engine. Only the environment says where the server is.
type vault struct {
	engine, key string
	env         Environment
}

func openVault(rest string, env Environment) (secret.Keeper, error) {
	key, parameters, err := splitQuery(rest)
	if err != nil {
		return nil, err
	}
	for name := range parameters {
		if name != "engine" {
			return nil, fmt.Errorf("it takes the parameter engine, and not %q", name)
		}
	}
	// Neither may lead the token to another of Vault's paths.
	v := &vault{engine: cmp.Or(strings.Trim(parameters["engine"], "/"), "transit"), key: key, env: env}
	if !matches(`^\w[\w.-]*$`, v.key) || !matches(`^\w[\w.-]*(/\w[\w.-]*)*$`, v.engine) {
		return nil, errors.New("write hashivault://KEY or hashivault://KEY?engine=PATH; VAULT_ADDR names the server")
	}
	return v, nil
}

type transitData struct {
	Plaintext  []byte `json:"plaintext,omitempty"`
	Ciphertext string `json:"ciphertext,omitempty"`
}

func (v *vault) Encrypt(ctx context.Context, plaintext []byte) ([]byte, error) {
	data, err := v.call(ctx, "encrypt", transitData{Plaintext: plaintext})
	return []byte(data.Ciphertext), err
}

func (v *vault) Decrypt(ctx context.Context, ciphertext []byte) ([]byte, error) {
	data, err := v.call(ctx, "decrypt", transitData{Ciphertext: string(ciphertext)})
	return data.Plaintext, err
}

func (v *vault) call(ctx context.Context, action string, data transitData) (none transitData, err error) {
	server, err := url.Parse(v.env.get("VAULT_SERVER_URL", "VAULT_ADDR"))
	if err != nil || server.Host == "" || (server.Scheme != "http" && server.Scheme != "https") {
		return none, errors.New("set VAULT_ADDR or VAULT_SERVER_URL to the server's http(s) URL")
	}
	token := strings.TrimSpace(v.env.get("VAULT_SERVER_TOKEN", "VAULT_TOKEN"))
	body, _ := json.Marshal(data) // bytes and text always marshal
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, server.JoinPath("v1", v.engine, action, v.key).String(), bytes.NewReader(body))
	if err != nil {
		return none, withoutURL(err)
	}
	for name, text := range map[string]string{
		"Content-Type": "application/json", "X-Vault-Request": "true", "X-Vault-Token": token, "X-Vault-Namespace": v.env.get("VAULT_NAMESPACE"),
	} {
		if text != "" {
			request.Header.Set(name, text)
		}
	}
	client, err := v.client()
	if err != nil {
		return none, err
	}
	response, err := client.Do(request)
	if err != nil {
		return none, fmt.Errorf("reaching Vault at %s: %w", server.Host, withoutURL(err))
	}
	if body, err = readAnswer(response); err != nil {
		return none, err
	}
	var answer struct {
		Data   transitData
		Errors []string
	}
	if json.Unmarshal(body, &answer) == nil && response.StatusCode == http.StatusOK && len(answer.Data.Plaintext)+len(answer.Data.Ciphertext) > 0 {
		return answer.Data, nil
	}
	said, advice := strings.Join(answer.Errors, "; "), ""
	if token != "" {
		said = strings.ReplaceAll(said, token, "[token]")
	}
	if response.StatusCode == http.StatusForbidden {
		advice = "; check VAULT_TOKEN or VAULT_SERVER_TOKEN"
	}
	return none, fmt.Errorf("the Vault at %s answered %d (%s)%s", server.Host, response.StatusCode, cmp.Or(remark(said), "with no key"), advice)
}

func withoutURL(err error) error {
	if inURL, ok := errors.AsType[*url.Error](err); ok {
		return inURL.Err
	}
	return err
}

func (v *vault) client() (*http.Client, error) {
	transport := &http.Transport{DisableKeepAlives: true, Proxy: proc.Proxy(v.env.Env)}
	if file := v.env.get("VAULT_CACERT"); file != "" {
		certificates, err := os.ReadFile(v.env.path(file))
		if err != nil {
			return nil, fmt.Errorf("reading VAULT_CACERT: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("VAULT_CACERT names %s, which holds no PEM certificate", file)
		}
	}
	// A redirect would take the token and the key to a host that nobody named.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("it redirects, which is not followed: name the active server")
	}}, nil
}
