package corbel

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/store/remote"
	"github.com/corbel-iac/corbel/internal/store/storeurl"
)

// ErrNoToken is wrapped by the error for a service whose token neither its URL, CORBEL_TOKEN nor a login gives.
var ErrNoToken = client.ErrNoToken

// ServiceError is a refusal by the service. docs/api.md lists its codes.
type ServiceError = api.Error

// CallService calls a route of the service that is the workspace's store. The path follows /api/v1,
// and may have a query. The request and the answer go as JSON, and either may be nil.
func (w *Workspace) CallService(ctx context.Context, method, path string, request, answer any) error {
	address, err := w.BackendURL()
	if err != nil {
		return err
	}
	if !isService(address) {
		return diag.Errorf(diag.Pos{}, "this needs Corbel's service, and the store is %s", address).
			WithHint("`corbel serve` starts one, and `corbel login URL` uses it.")
	}
	opened, err := w.openStore(ctx)
	if err != nil {
		return err
	}
	return opened.(*remote.Store).Client.Call(ctx, client.Request{Method: method, Path: path, Body: request}, answer)
}

func isService(address string) bool { return strings.HasPrefix(storeurl.Scheme(address), "http") }

func isPulumiCloud(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && isService(address) && strings.HasSuffix("."+strings.ToLower(parsed.Hostname()), ".pulumi.com")
}

// hideToken takes the service's token out of the environment that programs and providers get.
// Pulumi's variable counts only with a token of Corbel's: any other must not be sent anywhere.
func (w *Workspace) hideToken() {
	for _, variable := range []string{"PULUMI_ACCESS_TOKEN", "CORBEL_TOKEN"} {
		token := strings.TrimSpace(w.getenv(variable))
		if token == "" || (variable != "CORBEL_TOKEN" && !strings.HasPrefix(token, api.TokenPrefix)) {
			continue
		}
		w.token = token
		w.options.Env = slices.DeleteFunc(w.options.Env, func(pair string) bool { return strings.HasPrefix(strings.ToUpper(pair), variable+"=") })
	}
}

// withToken completes a service's URL. A token in it comes first, unless a login has only saved it;
// then the environment's; then that of a login to the same service.
func (w *Workspace) withToken(named backend, public string) string {
	parsed, err := url.Parse(named.url)
	switch {
	case err != nil || !isService(public) || (parsed.User != nil && (named.namedBy != namedByLogin || w.token == "")):
		return named.url
	case w.token != "":
		parsed.User = url.User(w.token)
		return parsed.String()
	}
	saved, _ := w.home.Login().Get() // without one, the token is reported as missing
	if savedPublic, _ := storeurl.Public(saved); named.namedBy != namedToLogin && strings.TrimSuffix(savedPublic, "/") == strings.TrimSuffix(public, "/") {
		return saved
	}
	return named.url
}
