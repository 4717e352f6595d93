package project

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

// IsURL tells a specification's URL from a path.
func IsURL(address string) bool {
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// ShownAddress is Address without the parts of a URL that can hold credentials.
func (p Package) ShownAddress() string {
	if !strings.Contains(p.Address, "://") {
		return p.Address
	}
	parsed, err := parseURL(p.Address)
	if err != nil {
		return "URL"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath()
}

// parseURL never quotes the URL.
func parseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	// An unescaped # or ? in a password would have the start of it taken for the port.
	if err != nil || parsed.Hostname() == "" || parsed.User == nil && parsed.Path == "" && strings.Contains(address, "@") {
		return nil, errors.New("its URL is malformed; special characters in a password need escapes, such as %2F")
	}
	return parsed, nil
}

func (p *Package) checkSpecification() error {
	switch {
	case p.Version != "":
		return errors.New("a specification takes no version, since it is pinned by its hash")
	case strings.Contains(p.Overlay, "://"):
		return errors.New("its overlay must be a file, not a URL")
	case IsURL(p.Address):
		_, err := parseURL(p.Address)
		return err
	case !p.IsLocal():
		return errors.New("a specification is an https:// URL, or a path that starts with ./ as in openapi:./forge.json")
	}
	return nil
}

// Relative spells an absolute path as a project in dir would declare it, if it can.
func Relative(path, dir string) string {
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return path
	}
	if relative = filepath.ToSlash(relative); strings.HasPrefix(relative, "../") || relative == "." || relative == ".." {
		return relative
	}
	return "./" + relative
}
