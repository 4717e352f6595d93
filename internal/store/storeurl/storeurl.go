// Package storeurl gives the form of a store's URL that may be shown and kept.
package storeurl

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	schemePattern = regexp.MustCompile(`^([a-z][a-z0-9+.-]{0,15})://`)
	fileWithLogin = regexp.MustCompile(`^file://[^/\\]*:[^/\\]*@`)
)

// harmless lists the options that hold no secret. Any other may.
var harmless = strings.Fields(`host port dbname user schema passfile sslmode sslrootcert sslcert sslkey sslcertmode sslsni sslnegotiation
	channel_binding require_auth min_protocol_version max_protocol_version connect_timeout target_session_attrs application_name pool_max_conns
	endpoint region profile s3ForcePathStyle use_path_style disableSSL disable_https awssdk plaintext`)

// Scheme is what comes before "://", or "" for a text that is no URL, and may be all password.
func Scheme(address string) string {
	if match := schemePattern.FindStringSubmatch(address); match != nil {
		return match[1]
	}
	return ""
}

// Public is address without passwords and tokens. Where its parts cannot be told apart for
// certain, any may be a piece of a password: then only the scheme is left, and ok is false.
func Public(address string) (public string, ok bool) {
	scheme := Scheme(address)
	hidden := scheme + "://..."
	switch {
	case scheme == "":
		return "...", false
	case fileWithLogin.MatchString(address):
		return hidden, false
	case scheme == "file":
		path, _, _ := strings.Cut(address, "?")
		return path, true
	}
	parsed, err := url.Parse(address)
	if err != nil || strings.Contains(address, "#") || strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return hidden, false
	}
	if name := parsed.User.Username(); name != "" && strings.HasPrefix(scheme, "postgres") {
		parsed.User = url.User(name)
	} else {
		parsed.User = nil // elsewhere it is a key or a token
	}
	parsed.RawQuery, parsed.ForceQuery = strings.Join(slices.DeleteFunc(strings.Split(parsed.RawQuery, "&"), mayBeSecret), "&"), false
	if parsed.Host == "" && parsed.Path == "" && parsed.User == nil {
		return strings.TrimSuffix(scheme+"://?"+parsed.RawQuery, "?"), true
	}
	return parsed.String(), true
}

func mayBeSecret(option string) bool {
	name, escaped, _ := strings.Cut(option, "=")
	text, err := url.QueryUnescape(escaped)
	// An endpoint is a URL, with a login and a query of its own. A mistyped & joins two options.
	return err != nil || !slices.Contains(harmless, name) || strings.ContainsAny(text, "?=") || (name != "user" && strings.Contains(text, "@"))
}
