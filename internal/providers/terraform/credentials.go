package terraform

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/value"
)

// shortestCredential keeps placeholders such as "test" open: masking them would hide unrelated text.
const shortestCredential = 10

var (
	credentialWords = []string{"secret", "password", "token", "privatekey", "apikey", "credential", "passphrase"}
	// locationWords end the name of a setting that only says where a credential is.
	locationWords = []string{"file", "path", "url", "uri", "endpoint", "profile"}
)

// markCredentials marks the settings that are named like credentials, since providers often
// do not declare them sensitive.
func markCredentials(config value.Value) value.Value {
	return config.Transform(func(node value.Value) value.Value {
		for _, field := range node.Fields() {
			// A block of endpoints is keyed by service, such as secretsmanager.
			if namesCredential(field.Key) && !isWebAddress(field.Value.Text()) {
				node = node.With(field.Key, markLongText(field.Value))
			}
		}
		return node
	})
}

func markLongText(v value.Value) value.Value {
	if v.Kind() != value.KindList {
		return v.SecretIf(v.Kind() == value.KindString && len(v.Text()) >= shortestCredential)
	}
	items := make([]value.Value, v.Len())
	for i, item := range v.Items() {
		items[i] = markLongText(item)
	}
	return value.List(items...).MarkedLike(v)
}

func namesCredential(name string) bool {
	name = strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
	subject := strings.TrimSuffix(strings.TrimSuffix(name, "s"), "name")
	return slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) }) &&
		!slices.ContainsFunc(locationWords, func(word string) bool { return strings.HasSuffix(subject, word) })
}

// isWebAddress is false for an address with a user or a query, either of which may be a credential.
func isWebAddress(text string) bool {
	return (strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")) && !strings.ContainsAny(text, "@?")
}
