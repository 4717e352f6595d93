package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
)

// ParseKey reads a key as a user types it. With path, the key may go on into its value, as in
// aws:tags.team or ports[0], and rest is that part.
func ParseKey(projectName, key string, path bool) (fullKey string, rest value.Path, err error) {
	if !path {
		fullKey, err = project.FullKey(projectName, key)
		return fullKey, nil, err
	}
	steps, err := parsePath(key)
	if err != nil {
		return "", nil, err
	}
	if steps[0].Kind != value.StepKey || slices.ContainsFunc(steps, func(s value.Step) bool { return s.Kind == value.StepWildcard }) {
		return "", nil, fmt.Errorf("invalid config path %q: it must start with a name, and can hold no wildcard", key)
	}
	if len(steps) > 1 {
		rest = steps[1:]
	}
	fullKey, err = project.FullKey(projectName, steps[0].Key)
	return fullKey, rest, err
}

// parsePath also takes the namespace outside of a quoted name, as in aws:["a.b"].
func parsePath(key string) (value.Path, error) {
	steps, err := value.ParsePath(key)
	if len(steps) > 1 && strings.HasSuffix(steps[0].Key, ":") && steps[1].Kind == value.StepKey {
		steps[1].Key = steps[0].Key + steps[1].Key
		steps = steps[1:]
	}
	return steps, err
}

// Guess is what `config set --path` makes of text: true, false and 64-bit integers are typed
// if they read back as the same text. All else, such as 0123 or 1.10, stays a string.
func Guess(text string) value.Value {
	if text == "true" || text == "false" {
		return value.Bool(text == "true")
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return value.Int(n)
	}
	return value.String(text)
}
