package transport

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	// assumedLifetime is that of a token which does not tell.
	assumedLifetime = 5 * time.Minute
	commandTimeout  = 2 * time.Minute
	longestOutput   = 1 << 20
)

// requestToken is OAuth2's client-credentials flow. Servers take the client's secret in a header
// or in the form, and do not say which.
func (c *Client) requestToken(ctx context.Context) (grant, error) {
	config := c.config
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(config.scopes) > 0 {
		form.Set("scope", strings.Join(config.scopes, " "))
	}
	pair := basic(url.QueryEscape(config.clientID), url.QueryEscape(config.clientSecret))
	c.hide(pair)
	ask := call{method: http.MethodPost, url: config.tokenURL, body: []byte(form.Encode()), forToken: true, header: http.Header{
		"Content-Type": {"application/x-www-form-urlencoded"}, "Authorization": {"Basic " + pair},
	}}
	response, err := c.send(ctx, ask)
	if hasStatus(err, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden) {
		form.Set("client_id", config.clientID)
		form.Set("client_secret", config.clientSecret)
		ask.header.Del("Authorization")
		ask.body = []byte(form.Encode())
		response, err = c.send(ctx, ask)
	}
	if err != nil {
		return grant{}, fmt.Errorf("getting a token: %w", withoutStatus(err))
	}
	if granted, found := c.grantIn(response.Body); found {
		return granted, nil
	}
	return grant{}, fmt.Errorf("getting a token: the answer to %s has no access_token", c.describe(ask.method, ask.url))
}

// runTokenCommand shows nothing of the command but its program, and nothing of its output.
func (c *Client) runTokenCommand(ctx context.Context) (grant, error) {
	words := c.config.tokenCommand
	program, err := proc.LookPath(c.options.Env, c.options.Dir, words[0])
	if err != nil {
		return grant{}, fmt.Errorf("tokenCommand: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, fmt.Errorf("it has not ended in %s", commandTimeout))
	defer cancel()
	var stdout, stderr boundedOutput
	cmd := exec.CommandContext(ctx, program, words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.options.Dir, c.options.Env, &stdout, &stderr
	process, err := proc.Start(cmd)
	if err == nil {
		err = process.Wait()
	}
	text, _ := yamldoc.DecodeText(stdout.data) // what is no text has no token
	printed, notJSON := value.ParseJSON(text)
	if notJSON != nil || printed.Kind() == value.KindNumber {
		printed = value.String(string(text))
	}
	granted, found := c.grantIn(printed)
	if err != nil {
		c.hide(granted.token)
		return grant{}, errors.New(joinText(fmt.Sprintf("tokenCommand: %s failed: %v", words[0], cmp.Or(context.Cause(ctx), err)), c.excerpt(string(stderr.data), longestMessage)))
	} else if !found {
		return grant{}, fmt.Errorf("tokenCommand: %s must print a token alone, or JSON with accessToken, access_token or token", words[0])
	}
	return granted, nil
}

type boundedOutput struct{ data []byte }

func (o *boundedOutput) Write(data []byte) (int, error) {
	if len(o.data)+len(data) > longestOutput {
		return 0, errors.New("it printed over 1 MiB")
	}
	o.data = append(o.data, data...)
	return len(data), nil
}

// grantIn reads a bare token, or one in the JSON of OAuth2, az or gcloud.
func (c *Client) grantIn(answer value.Value) (granted grant, found bool) {
	if inner := answer.Get("credential"); inner.Kind() == value.KindMap {
		answer = inner
	}
	token := strings.TrimSpace(firstText(answer, "access_token", "accessToken", "token"))
	if answer.Kind() == value.KindString {
		token = strings.TrimSpace(answer.Text())
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return grant{}, false
	}
	return grant{token, c.lifetimeOf(answer, token)}, true
}

func (c *Client) lifetimeOf(answer value.Value, token string) time.Duration {
	if lifetime, valid := parseSeconds(firstText(answer, "expires_in", "expiresIn")); valid {
		return lifetime
	}
	end := firstText(answer, "expires_on", "expiresOn", "token_expiry", "expiry", "expires_at")
	if parts := strings.Split(token, "."); end == "" && len(parts) == 3 { // a JWT
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		claims, _ := value.ParseJSON(payload)
		end = claims.Get("exp").Text()
	}
	if seconds, err := strconv.ParseInt(end, 10, 64); err == nil {
		return time.Unix(seconds, 0).Sub(c.now())
	}
	for _, layout := range []string{time.RFC3339, time.DateTime} { // az gives the local time
		if at, err := time.ParseInLocation(layout, end, time.Local); err == nil {
			return at.Sub(c.now())
		}
	}
	return assumedLifetime
}
