// Package keeper opens the secrets providers that a URL names: AWS KMS, Vault's transit engine and age.
package keeper

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/secret"
)

const (
	maxURL    = 64 << 10
	maxAnswer = 1 << 20
)

// Environment is all that a keeper knows of its user.
type Environment struct {
	// Env holds KEY=VALUE pairs.
	Env []string
	// Home is the user's home folder, and Dir is where relative paths start.
	Home, Dir string
}

// get gives the first of the variables that is not empty.
func (e Environment) get(names ...string) string {
	for _, name := range names {
		if found, _ := proc.Getenv(e.Env, name); found != "" {
			return found
		}
	}
	return ""
}

func (e Environment) path(given string) string {
	if filepath.IsAbs(given) {
		return given
	}
	return filepath.Join(e.Dir, given)
}

// Open checks a URL, and reads and calls nothing. Its errors never repeat the URL, which may hold a password.
func Open(text string, env Environment) (secret.Keeper, error) {
	scheme, rest, _ := strings.Cut(text, ":")
	open := map[string]func(string, Environment) (secret.Keeper, error){"age": openAge, "awskms": openKMS, "hashivault": openVault}[scheme]
	if open == nil {
		return nil, secret.Unsupported(scheme)
	}
	rest, slashes := strings.CutPrefix(rest, "//")
	var keeper secret.Keeper
	var err error
	switch {
	case !slashes:
		err = fmt.Errorf("it must begin with %s://", scheme)
	case len(text) > maxURL:
		err = fmt.Errorf("it is longer than %d KiB", maxURL>>10)
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		err = errors.New("it holds a control character")
	default:
		keeper, err = open(rest, env)
	}
	if err != nil {
		return nil, fmt.Errorf("the URL of the %s secrets provider is not valid: %w", scheme, err)
	}
	return keeper, nil
}

// NamesHost reports whether a URL says where its requests go, which otherwise only the environment does.
func NamesHost(text string) bool {
	keeper, _ := Open(text, Environment{})
	kms, isKMS := keeper.(*kms)
	return isKMS && kms.options.Endpoint != ""
}

// splitQuery parts a key's name from its parameters, of which each may be given once.
func splitQuery(rest string) (name string, parameters map[string]string, err error) {
	name, query, _ := strings.Cut(rest, "?")
	values, queryErr := url.ParseQuery(query)
	if name, err = url.PathUnescape(name); err != nil || queryErr != nil {
		return "", nil, errors.New("it has a bad % escape, or a semicolon")
	}
	parameters = map[string]string{}
	for key, given := range values {
		if parameters[key] = given[0]; len(given) > 1 {
			return "", nil, fmt.Errorf("the parameter %q is given twice", key)
		}
	}
	return strings.Trim(name, "/"), parameters, nil
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func readAnswer(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	if len(body) > maxAnswer {
		return nil, fmt.Errorf("the answer is larger than %d MiB", maxAnswer>>20)
	}
	return body, err
}

// remark makes a server's words fit for one line of a terminal.
func remark(text string) string {
	return secret.Abridged(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
}
