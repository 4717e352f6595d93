// Package spec reads Swagger 2.0, OpenAPI 3.0 and 3.1, and Google Discovery documents.
package spec

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// The limits on a specification.
const (
	// MaxSize bounds the bytes of all its documents together.
	MaxSize = 128 << 20
	// MaxDocuments bounds the files and URLs that it consists of.
	MaxDocuments = 2000
	// maxDepth bounds a chain of references, allOf or alternatives.
	maxDepth = yamldoc.MaxDepth
	// Merging schemas may take baseSteps, and one more for every bytesPerStep of the documents.
	baseSteps, bytesPerStep = 500_000, 4
)

// Options say what to load.
type Options struct {
	// Location is an absolute path or a URL, and DisplayName is what messages call it.
	Location, DisplayName string
	// Read gives every document, also those that references name. It is called once for each.
	Read func(ctx context.Context, location string) ([]byte, error)
}

// Load reads a specification. It fails if the first document is unreadable or no specification, and
// past a limit. Any other fault, a referenced document that Read refuses included, is the Problem of
// the operations that it touches.
func Load(ctx context.Context, options Options) (*api.API, error) {
	docs := &library{ctx: ctx, read: options.Read, byLocation: map[string]*document{}, subtypes: map[address][]*node{}}
	location := canonical(options.Location)
	first := docs.open(location, cmp.Or(options.DisplayName, displayed(location)))
	if first.err != nil {
		return nil, first.err
	}
	read, err := readerOf(first.root)
	if err != nil {
		return nil, err
	}
	schemas := newShapes(docs)
	loaded := read(first.root, schemas)
	schemas.complete()
	if err := cmp.Or(docs.fatal, ctx.Err()); err != nil {
		return nil, err
	}
	for i, op := range loaded.Operations {
		if op.Problem == "" {
			if err := cmp.Or(schemas.problemOf(op), settleParams(op)); err != nil {
				loaded.Operations[i] = unusable(op.Method, op.Path, err)
			}
		}
	}
	if loaded.Dialect == api.Google {
		addGoogleConventions(loaded)
	}
	slices.SortStableFunc(loaded.Operations, func(a, b *api.Operation) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Method, b.Method))
	})
	return loaded, nil
}

// readerOf tells a document's format.
func readerOf(root *node) (func(*node, *shapes) *api.API, error) {
	if err := root.flaw(); err != nil {
		return nil, err
	}
	swagger, openapi := root.get("swagger"), root.get("openapi")
	switch version := cmp.Or(openapi, swagger); {
	case root.text("discoveryVersion") != "", root.text("kind") == "discovery#restDescription":
		return readDiscovery, nil
	case version == nil:
		return nil, diag.Errorf(root.raw.Pos, "this is no API specification: it has no key openapi, swagger or discoveryVersion").
			WithHint("Name the main file of a Swagger 2.0, OpenAPI 3.0 or 3.1, or Google Discovery description.")
	case version == swagger && !isVersion(version, "2.0"), version == openapi && !isVersion(version, "3.0") && !isVersion(version, "3.1"):
		return nil, diag.Errorf(version.raw.Pos, "%s version %q is not supported", version.key, version.raw.Text).
			WithHint("Convert it to Swagger 2.0, or OpenAPI 3.0 or 3.1.")
	}
	if paths := root.get("paths"); paths != nil && !paths.isMap() {
		return nil, diag.Errorf(paths.raw.Pos, "paths must be a map, not a %s", paths.raw.Kind)
	}
	return readOpenAPI, nil
}

func isVersion(version *node, minor string) bool {
	return strings.HasPrefix(version.raw.Text+".0.", minor+".") // unquoted, 2.0 is often rewritten as 2
}

func unusable(method, path string, err error) *api.Operation {
	return &api.Operation{Method: method, Path: path, Problem: err.Error()}
}
