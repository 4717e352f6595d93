package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi"
	"github.com/corbel-iac/corbel/internal/providers/openapi/cache"
	"github.com/corbel-iac/corbel/internal/providers/openapi/infer"
	"github.com/corbel-iac/corbel/internal/providers/openapi/overlay"
	"github.com/corbel-iac/corbel/internal/providers/openapi/spec"
)

const openAPIPrefix = project.SchemeOpenAPI + ":"

// openAPISource is an API's specification, in a file or at a URL.
type openAPISource struct {
	catalog     *Catalog
	declaration project.Package
	// pin is the lock file's entry, wherever the specification was then.
	pin lockfile.Pin
}

func (c *Catalog) openAPISource(found *resolution, declaration project.Package, pin lockfile.Pin) (source, error) {
	address, pinned := strings.CutPrefix(pin.Source, openAPIPrefix)
	if !pinned {
		pin = lockfile.Pin{}
	}
	if !found.declared {
		// The state knows neither the overlay nor where the file has moved, and a guess could delete the wrong thing.
		if !pinned {
			return nil, problemf("this stack's resources were made by %s, which is neither declared nor pinned", found.request.Recorded.Source).
				WithHint("Declare it under `packages` again, with its overlay if it had one, until they are deleted.")
		}
		declaration.Address, declaration.Overlay = address, pin.Overlay
	}
	return &openAPISource{c, declaration, pin}, nil
}

func (s *openAPISource) String() string { return openAPIPrefix + s.declaration.ShownAddress() }

// inherits lets a specification move. Its pin says whether it is still the same one.
func (*openAPISource) inherits(_, other string) bool { return strings.HasPrefix(other, openAPIPrefix) }

func (s *openAPISource) find(ctx context.Context, found *resolution) error {
	if found.request.Version != "" && !found.request.Plugin.FromSDK {
		return problemf("the version option does not apply to %s, which is pinned by its hash", s).WithHint("Remove the option.")
	}
	from, err := s.catalog.documentsAt(s.declaration.Address)
	if err != nil {
		return err
	}
	root, _, err := from.locate(from.root)
	if err != nil {
		return err
	}
	if found.policy == followPin || found.policy == overrulePin && s.pin.Documents[root] != "" {
		from.pinned = s.pin.Documents
	}
	var corrections []byte
	if path := s.declaration.Overlay; path != "" {
		if corrections, err = readText(s.catalog.inProject(path)); err != nil {
			return fmt.Errorf("the overlay %s: %w", path, err)
		}
	}
	if found.model, err = s.model(ctx, found.name, root, from, corrections); err != nil {
		return err
	}
	found.pinned, found.overlay, found.documents = s.pin, s.declaration.Overlay, map[string]string{}
	for _, document := range found.model.Documents() {
		if document.Hash != "" {
			found.documents[document.Name] = document.Hash
		}
	}
	// A saved plan holds to the version, and so to the documents and the overlay.
	found.implementation.Version = fmt.Sprintf("0.0.0+%.6x", sha256.Sum256(fmt.Append(nil, slices.Sorted(maps.Values(found.documents)), hashOf(corrections))))
	found.installed = Installed{Name: found.name, Source: s.String()}
	if from.remote == nil {
		found.installed = describe(found.name, s.String(), "", from.root)
	}
	found.installed.Kind = project.SchemeOpenAPI
	found.open = func() (providers.Package, error) { return openapi.New(found.model, found.served()), nil }
	return nil
}

func (c *Catalog) openAPICache() string {
	return filepath.Join(c.options.Home, "cache", "openapi", "v1")
}

// model is the stored one if that was made from the same documents and overlay, by this build. Each
// declaration has one file, so edits and upgrades leave nothing behind.
func (s *openAPISource) model(ctx context.Context, name, root string, from *documents, corrections []byte) (*cache.Model, error) {
	options := s.catalog.options
	declared := fmt.Sprintf("%q", []string{options.ProjectDir, name, root, s.declaration.Overlay})
	path := filepath.Join(s.catalog.openAPICache(), "models", fmt.Sprintf("%x", sha256.Sum256([]byte(declared))))
	key := declared + thisBuild() + hashOf(corrections)
	return options.Common.model(ctx, path, key, func(held *cache.Model) (*cache.Model, error) {
		if held != nil && from.stillAre(ctx, held.Documents()) {
			return held, nil
		}
		data, _ := os.ReadFile(path)
		if stored, err := cache.Decode(key, data); err == nil && from.stillAre(ctx, stored.Documents()) {
			return stored, nil
		}
		data, err := s.infer(ctx, name, key, from, corrections)
		if err != nil {
			return nil, err
		}
		writeCache(path, data)
		return cache.Decode(key, data)
	})
}

func (s *openAPISource) infer(ctx context.Context, name, key string, from *documents, corrections []byte) (stored []byte, err error) {
	var parsed *overlay.Overlay
	if s.declaration.Overlay != "" {
		if parsed, err = overlay.Parse(strings.TrimPrefix(s.declaration.Overlay, "./"), corrections); err != nil {
			return nil, err
		}
	}
	described, err := spec.Load(ctx, spec.Options{Location: from.root, DisplayName: strings.TrimPrefix(s.declaration.ShownAddress(), "./"), Read: from.read})
	if err = cmp.Or(ctx.Err(), from.failure, err); err != nil {
		return nil, err
	}
	pkg, err := infer.Package(name, described, parsed)
	if err != nil {
		return nil, err
	}
	return cache.Encode(key, pkg, from.list())
}

// thisBuild differs between any two executables, since another may infer differently.
var thisBuild = sync.OnceValue(func() string {
	named, _ := os.Executable()
	for _, path := range []string{"/proc/self/exe", named} { // the first is still this one after an upgrade
		if info, err := os.Stat(path); err == nil {
			return stamp(info)
		}
	}
	return rand.Text()
})

// Model is what was made of an OpenAPI package's specification. With afresh, the pin of that name
// is taken to be another package's, as in Switch. Nothing is pinned.
func (c *Catalog) Model(ctx context.Context, name string, afresh bool) (*cache.Model, error) {
	found := &resolution{name: name, request: providers.Request{Name: name}}
	if afresh {
		found.policy = overrulePin
	}
	if declaration, _ := c.declarationOf(name, ""); declaration.Scheme == project.SchemeOpenAPI {
		if err := c.resolve(ctx, found); err != nil {
			return nil, err
		}
	}
	if found.model == nil {
		return nil, found.errorf("it is not declared as an OpenAPI package").
			WithHint("Give one that is, or a source such as openapi:./forge.json. `corbel package docs` explains any package.")
	}
	return found.model, nil
}
