package spec

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// address is a document's location and a JSON pointer into it.
type address struct{ location, pointer string }

func (n *node) address() address { return address{n.doc.location, n.pointer()} }

func isURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// canonical spells a location as references to it are resolved.
func canonical(location string) string {
	if isURL(location) {
		location, _, _ = strings.Cut(location, "#")
		return location
	}
	return filepath.Clean(location)
}

// displayed leaves out the parts of a URL that may hold credentials.
func displayed(location string) string {
	if !isURL(location) {
		return location
	}
	parsed, err := url.Parse(location)
	if err != nil {
		return "a malformed URL"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// unescaped undoes percent-encoding, which many specifications do without.
func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (d *document) addressOf(reference string) (address, error) {
	if d.discovery {
		return address{d.location, "/schemas/" + escapeKey(reference)}, nil
	}
	file, pointer, _ := strings.Cut(reference, "#")
	if pointer = unescaped(pointer); pointer != "" && pointer[0] != '/' {
		return address{}, errors.New("only JSON pointers are supported, and no anchors")
	}
	location, err := d.locate(file)
	return address{location, pointer}, err
}

// locate finds a document relative to this one. One from a URL leads only to other URLs.
func (d *document) locate(file string) (string, error) {
	switch {
	case file == "":
		return d.location, nil
	case isURL(file):
		return file, nil
	case isURL(d.location):
		base, err := url.Parse(d.location)
		if err == nil {
			base, err = base.Parse(file)
		}
		if err != nil || !isURL(base.String()) {
			return "", errors.New("a document from a URL may refer only to http and https URLs")
		}
		return base.String(), nil
	}
	if parsed, err := url.Parse(file); err == nil && (len(parsed.Scheme) > 1 || parsed.Host != "") {
		return "", errors.New("only paths, and http and https URLs, are supported")
	}
	if file = filepath.FromSlash(unescaped(file)); filepath.IsAbs(file) {
		return filepath.Clean(file), nil
	}
	return filepath.Join(filepath.Dir(d.location), file), nil
}

// nameOf is what messages call another document.
func (d *document) nameOf(location string) string {
	if !isURL(location) {
		if relative, err := filepath.Rel(filepath.Dir(d.location), location); err == nil {
			return filepath.Join(filepath.Dir(d.name), relative)
		}
	}
	return displayed(location)
}

func (d *document) find(reference string) (*node, error) {
	if known := d.targets[reference]; known != nil {
		return known, nil
	}
	at, err := d.addressOf(reference)
	if err != nil {
		return nil, err
	}
	in := d.library.open(at.location, d.nameOf(at.location))
	if in.err != nil {
		return nil, in.err
	}
	target := in.root
	for _, key := range strings.Split(at.pointer, "/")[1:] {
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(target.raw.Items) {
			target = target.child(key, target.raw.Items[index])
		} else {
			target = target.get(unescapeKey(key))
		}
		if target == nil {
			return nil, fmt.Errorf("%s has nothing there", in.name)
		}
	}
	d.targets[reference] = target
	return target, nil
}

// follow finds what a reference that is written at n names.
func (n *node) follow(reference string) (*node, error) {
	target, err := n.doc.find(reference)
	if err != nil {
		if file, pointer, found := strings.Cut(reference, "#"); isURL(file) {
			if reference = displayed(file); found {
				reference += "#" + pointer
			}
		}
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, n.errorf("the reference %q is broken: %s", reference, cause)
	}
	return target, nil
}

// target is what n's $ref names, or nil if it has none.
func (n *node) target() (*node, error) {
	switch reference := n.lookup("$ref"); {
	case reference == nil:
		return nil, nil
	case reference.Kind != yamldoc.String || reference.Text == "":
		return nil, n.errorf("$ref must be text (in YAML, quote one that starts with #)")
	default:
		return n.follow(reference.Text)
	}
}

// resolved follows references to a map that is no schema, such as a parameter.
func (n *node) resolved() (*node, error) {
	for range maxDepth {
		if err := n.flaw(); err != nil {
			return nil, err
		} else if !n.isMap() {
			return nil, n.errorf("expected a map, found a %s", n.raw.Kind)
		}
		next, err := n.target()
		if err != nil {
			return nil, err
		} else if next == nil {
			return n, nil
		}
		n = next
	}
	return nil, n.errorf("references go round in a circle, or on for more than %d steps", maxDepth)
}
