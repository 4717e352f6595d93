package transport

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

func isLoopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || (err == nil && address.IsLoopback())
}

func originOf(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	// Only ASCII letters fold: other ones may spell another host.
	host := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, u.Hostname())
	return u.Scheme + "://" + host + ":" + cmp.Or(u.Port(), port)
}

func sameOrigin(a, b *url.URL) bool { return originOf(a) == originOf(b) }

func (c *Client) isHome(u *url.URL) bool { return sameOrigin(u, c.config.base) }

// resolve reads a link that the server at from has given. Servers copy a request's query into
// their links, so it takes the API key out again.
func (c *Client) resolve(from *url.URL, link string) (*url.URL, error) {
	target, err := from.Parse(strings.TrimSpace(link))
	if err != nil || link == "" || !isWeb(target) {
		return nil, errors.New("the server's link is no HTTP URL")
	} else if from.Scheme == "https" && target.Scheme == "http" {
		return nil, errors.New("the server's link leads from https to http://" + target.Host)
	}
	target.User, target.Fragment, target.RawFragment = nil, "", ""
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
	if c.config.keyScheme.In == "query" {
		const shortestTelling = 8
		key := c.config.apiKey
		target.RawQuery = dropPairs(target.RawQuery, func(name, text string) bool {
			inner, _ := url.QueryUnescape(text) // as in a link back to the request
			return name == c.config.keyScheme.Parameter || (len(key) >= shortestTelling && (strings.Contains(text, key) || strings.Contains(inner, key)))
		})
	}
	return target, nil
}

// dropPairs leaves the rest of a query exactly as it is, since it may be signed.
func dropPairs(query string, drop func(name, text string) bool) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, text, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		text, _ = url.QueryUnescape(text)
		return pair == "" || drop(name, text)
	}), "&")
}

// withQuery is a copy of u with one parameter set.
func withQuery(u *url.URL, name, text string) *url.URL {
	changed := *u
	others := dropPairs(u.RawQuery, func(other, _ string) bool { return other == name })
	changed.RawQuery = strings.TrimPrefix(others+"&"+queryPair(name, text), "&")
	return &changed
}

func queryPair(name, text string) string {
	return strings.ReplaceAll(url.QueryEscape(name)+"="+url.QueryEscape(text), "+", "%20")
}

// describe names a request in messages. It leaves out the query, which may hold a signature.
func (c *Client) describe(method string, target *url.URL) string {
	return c.secrets.Mask(method + " " + target.Scheme + "://" + target.Host + target.EscapedPath())
}
