package transport

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/value"
)

// authorize is the one place that puts credentials into a request to the API.
func (c *Client) authorize(request *http.Request, token string) {
	config := c.config
	for name, texts := range config.headers {
		if request.Header[name] == nil {
			request.Header[name] = slices.Clone(texts)
		}
	}
	if token = cmp.Or(token, config.token); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if config.username != "" {
		request.Header.Set("Authorization", "Basic "+basic(config.username, config.password))
	}
	switch name := config.keyScheme.Parameter; config.keyScheme.In {
	case "header":
		request.Header.Set(name, config.apiKey)
	case "query":
		request.URL = withQuery(request.URL, name, config.apiKey)
	case "cookie":
		request.Header.Set("Cookie", strings.TrimPrefix(request.Header.Get("Cookie")+"; "+name+"="+config.apiKey, "; "))
	}
}

func basic(username, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
}

// secrets are the texts that no message may hold.
func (c *config) secrets() []string {
	texts := []string{c.token, c.apiKey, c.password, c.clientSecret}
	for name := range c.headers {
		texts = append(texts, c.headers.Get(name))
	}
	for _, text := range []string{c.apiKey, c.headers.Get("Authorization")} {
		_, bare, _ := strings.Cut(text, " ") // as in "token 1234"
		texts = append(texts, bare)
	}
	if c.username != "" {
		texts = append(texts, basic(c.username, c.password))
	}
	if c.username != "" && c.password == "" { // the user's name is an API key
		texts = append(texts, c.username)
	}
	return texts
}

func (c *Client) hide(texts ...string) { c.secrets.Add(value.Strings(texts).Secret()) }

func (c *config) identity() string {
	place, tokenURL := originOf(c.base)+c.base.EscapedPath(), ""
	if c.tokenURL != nil {
		tokenURL = c.tokenURL.String()
	}
	var stretched []byte
	if c.password != "" { // the digest is stored, and a password may be easy to guess
		stretched, _ = pbkdf2.Key(sha256.New, c.password, []byte(place+" "+c.username), 100_000, sha256.Size) // fails only for other sizes
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %x %q %q %q", []string{place, c.token, c.apiKey, c.username}, c.tokenCommand, c.clientID, stretched, tokenURL, slices.Sorted(slices.Values(c.scopes)), c.keyScheme.Parameter)
	for _, name := range slices.Sorted(maps.Keys(c.headers)) {
		fmt.Fprintf(digest, " %q %q", name, c.headers[name])
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// grant is a token, and how long it lasts.
type grant struct {
	token    string
	lifetime time.Duration
}

// tokenCache has concurrent requests share one token, or one failure to get it.
type tokenCache struct {
	fetch func(context.Context) (grant, error)
	// turn is a lock that a request can stop waiting for.
	turn    chan struct{}
	token   string
	failure error
	until   time.Time
}

func newTokenCache(fetch func(context.Context) (grant, error)) *tokenCache {
	return &tokenCache{fetch: fetch, turn: make(chan struct{}, 1)}
}

// token is empty unless a command or OAuth2 gives it. One that the server has rejected is fetched again.
func (c *Client) token(ctx context.Context, rejected string) (string, error) {
	cache := c.tokens
	if cache == nil {
		return "", nil
	}
	select {
	case cache.turn <- struct{}{}:
		defer func() { <-cache.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if c.now().Before(cache.until) && (cache.failure != nil || cache.token != rejected) {
		return cache.token, cache.failure
	}
	granted, err := cache.fetch(ctx)
	if err != nil && ctx.Err() != nil { // that is this caller's trouble alone
		return "", context.Cause(ctx)
	}
	c.hide(granted.token)
	keep := max(granted.lifetime-min(granted.lifetime/2, time.Minute), time.Second/2)
	cache.token, cache.failure, cache.until = granted.token, err, c.now().Add(keep)
	return cache.token, cache.failure
}
