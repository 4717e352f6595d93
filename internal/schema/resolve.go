package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// NotFoundError says that a package lacks a token.
type NotFoundError struct {
	Token string
	// Hint is the package's own advice, such as a declaration to add.
	Hint string
}

func (e *NotFoundError) Error() string { return fmt.Sprintf("unknown token %q", e.Token) }

// ResolveResource finds a type under any spelling that Pulumi YAML accepts. A miss is a
// diag.Diagnostic that suggests the nearest type.
func ResolveResource(pkg Package, token string) (*Resource, error) {
	return resolve("type", token, pkg.Resource, pkg.Resources)
}

// ResolveFunction is ResolveResource for functions.
func ResolveFunction(pkg Package, token string) (*Function, error) {
	return resolve("function", token, pkg.Function, pkg.Functions)
}

func resolve[T any](what, token string, find func(string) (*T, error), list func() []string) (*T, error) {
	spellings := spellingsOf(token)
	var advice string
	for _, spelling := range spellings {
		found, err := find(spelling)
		missing, isMissing := errors.AsType[*NotFoundError](err)
		if !isMissing {
			return found, err
		}
		if advice == "" {
			advice = missing.Hint
		}
	}
	known := list()
	short := make([]string, len(known))
	for i, candidate := range known {
		for _, spelling := range spellings {
			if strings.EqualFold(spelling, candidate) {
				return find(candidate)
			}
		}
		short[i] = ShortToken(candidate)
	}
	return nil, diag.Diagnostic{
		Message: fmt.Sprintf("unknown %s %q", what, token),
		Hint:    strings.TrimSpace(diag.Suggest(ShortToken(token), short) + " " + advice),
	}
}

func spellingsOf(token string) []string {
	spellings := []string{token}
	parts := strings.Split(token, ":")
	if len(parts) == 2 {
		parts = []string{parts[0], "index", parts[1]}
		spellings = append(spellings, strings.Join(parts, ":"))
	}
	if len(parts) == 3 && parts[2] != "" && !strings.Contains(parts[1], "/") {
		parts[1] += "/" + strings.ToLower(parts[2][:1]) + parts[2][1:]
		spellings = append(spellings, strings.Join(parts, ":"))
	}
	return spellings
}

// Spellings lists the ways to write a canonical token, as far as the token shows them.
func Spellings(token string) []string {
	short := ShortToken(token)
	if strings.Count(short, ":") == 1 {
		return []string{token, short, strings.Replace(short, ":", ":index:", 1)}
	}
	return []string{token, short}
}

// ShortToken is the shortest spelling of a token: aws:index/vpc:Vpc is aws:Vpc.
func ShortToken(token string) string {
	parts := strings.Split(token, ":")
	if len(parts) != 3 {
		return token
	}
	if module, file, found := strings.Cut(parts[1], "/"); found && strings.EqualFold(file, parts[2]) {
		parts[1] = module
	}
	if parts[1] == "index" {
		return parts[0] + ":" + parts[2]
	}
	return strings.Join(parts, ":")
}

// ComponentToken is the canonical form of a token that its author has chosen: kit:Bucket is kit:index:Bucket.
func ComponentToken(token string) string {
	if strings.Count(token, ":") == 1 {
		return strings.Replace(token, ":", ":index:", 1)
	}
	return token
}
