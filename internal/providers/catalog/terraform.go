package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/bridged"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
	"github.com/corbel-iac/corbel/internal/providers/terraform"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

func (c *Catalog) terraformSource(declaration project.Package) (source, error) {
	if declaration.IsLocal() {
		return binarySource{terraformHost{c, declaration}, declaration.Address}, nil
	}
	address, err := tfregistry.ParseAddress(declaration.Address)
	if err != nil {
		return nil, err
	}
	constraint, err := tfregistry.ParseConstraint(declaration.Version)
	return &registrySource{terraformHost{c, declaration}, address, constraint}, err
}

// terraformHost is what both kinds of Terraform source run a provider with.
type terraformHost struct {
	catalog     *Catalog
	declaration project.Package
}

// inherits takes in the records that Pulumi's bridge made, which name only their package.
func (h terraformHost) inherits(name, other string) bool {
	return h.declaration.Bridged && other == pulumiSourceOf(name)
}

// serve ends a resolution at a provider's executable.
func (h terraformHost) serve(found *resolution, binary string) {
	options := h.catalog.options
	found.open = func() (providers.Package, error) {
		pkg := options.Common.terraform(terraform.Options{
			Name: found.name, Implementation: found.served(), Binary: binary,
			Includes: h.declaration.Includes, Excludes: h.declaration.Excludes,
			CacheDir: h.catalog.schemaCacheFor(binary), Dir: options.ProjectDir, Env: options.Env,
		})
		if h.declaration.Bridged {
			pkg = bridged.Wrap(pkg)
		}
		return pkg, nil
	}
}

// inProject starts a relative path at the project's folder.
func (c *Catalog) inProject(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.options.ProjectDir, path)
}

// binarySource is a provider given by its path. It is someone's work in progress, and has no hash.
type binarySource struct {
	terraformHost
	path string
}

func (s binarySource) String() string { return project.SchemeTerraform + ":" + s.path }

func (s binarySource) find(_ context.Context, found *resolution) error {
	if found.asked != "" {
		return fmt.Errorf("the version option does not apply to %s, which is given by its path", s)
	}
	binary := s.catalog.inProject(s.path)
	if info, err := os.Stat(binary); err != nil {
		return fmt.Errorf("cannot find the provider: %w", err)
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name the provider's executable", binary)
	}
	found.installed = describe(found.name, s.String(), "", binary)
	s.serve(found, binary)
	return nil
}

// registrySource is a provider with a registry address, wherever its files are found.
type registrySource struct {
	terraformHost
	address    tfregistry.Address
	constraint tfregistry.Constraint
}

func (s *registrySource) String() string { return project.SchemeTerraform + ":" + s.address.String() }

func (s *registrySource) find(ctx context.Context, found *resolution) error {
	version, err := s.chooseVersion(ctx, found)
	if err != nil {
		return err
	}
	chosen, err := s.obtain(ctx, found, version)
	if err != nil {
		return err
	}
	found.implementation.Version, found.hashes = version, chosen.hashes
	found.installed = describe(found.name, s.String(), version, chosen.path)
	found.installed.Removable = chosen.origin == inHome
	s.serve(found, chosen.binary)
	return nil
}

func (s *registrySource) chooseVersion(ctx context.Context, found *resolution) (string, error) {
	if asked := found.asked; asked != "" {
		if version := strings.TrimPrefix(asked, "v"); tfregistry.IsVersion(version) {
			return version, nil
		}
		return "", fmt.Errorf("the version option must be an exact version, such as 4.3.0, not %q", asked)
	}
	pinned, recorded := found.pinned.Version, found.request.Recorded.Version
	// A prerelease is chosen only by name, but once chosen it needs no declaration to stay.
	fits := func(version string) bool {
		return s.constraint.Allows(version) || s.constraint.String() == "" && tfregistry.IsVersion(version)
	}
	switch {
	case found.policy != movePin && fits(pinned):
		return pinned, nil
	case found.policy == followPin && pinned != "":
		return "", stalePin(pinned, s.constraint.String())
	case fits(recorded):
		return recorded, nil
	case s.constraint.Allows(s.constraint.Exact()):
		return s.constraint.Exact(), nil
	}
	// The pin competes too, so that an upgrade without a registry never moves it back.
	versions := []string{pinned}
	for local := range s.catalog.copiesOf(s.address) {
		versions = append(versions, local.version)
	}
	nearby := s.constraint.Newest(versions)
	if nearby != "" && found.policy != movePin {
		return nearby, nil
	}
	published, err := s.newestPublished(ctx)
	if err != nil && (nearby == "" || ctx.Err() != nil) {
		return "", s.withLookupHint(err)
	} else if err != nil {
		s.catalog.report(diag.Warning, found.errorf("considering only the versions on this machine: %v", err))
	}
	return s.constraint.Newest([]string{nearby, published}), nil
}

func (s *registrySource) newestPublished(ctx context.Context) (string, error) {
	client, err := tfregistry.NewClient(s.address, s.catalog.options.Env)
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.Newest(ctx, s.constraint)
}

func (s *registrySource) withLookupHint(err error) error {
	if !errors.Is(err, fetch.ErrUnreachable) {
		return err
	}
	return problemf("no fitting version of %s is on this machine, and Corbel %v", s.address, err).
		WithHint("Check the network, or set %s to a mirror folder that has the provider.", pluginPathVariable)
}

// obtain returns the first build of the version that agrees with the pin, from this machine if it can.
func (s *registrySource) obtain(ctx context.Context, found *resolution, version string) (*build, error) {
	pinned := found.pinned.Releases[version]
	var unproven, rejected []*build
	accept := func(chosen *build) *build {
		for _, other := range rejected {
			s.catalog.report(diag.Warning, found.errorf("passing over %s, which does not match its pin in %s", other.path, lockfile.Name))
		}
		if len(pinned) > 0 && compare(pinned, chosen.hashes) == incomparable {
			s.catalog.report(diag.Warning, found.errorf("%s has no hash for %s to check %s against; trusting it, and pinning its hash", lockfile.Name, tfregistry.Platform, chosen.path).
				WithHint("Review and commit %s.", lockfile.Name))
		}
		return chosen
	}
	for local := range s.catalog.copiesOf(s.address) {
		if local.version != version {
			continue
		}
		candidate, err := s.catalog.inspect(ctx, local, pinned)
		if err != nil {
			return nil, err
		}
		switch result := compare(pinned, candidate.hashes); {
		case result == differs:
			rejected = append(rejected, candidate)
		case result == incomparable && pinned[tfregistry.Platform].Archive != "":
			unproven = append(unproven, candidate)
		default:
			return accept(candidate), nil
		}
	}
	if len(rejected) > 0 {
		return nil, mismatch(rejected[0].path, pinned, rejected[0].hashes)
	}
	// Loose files cannot be checked against the hash of an archive, but a download can.
	downloaded, err := s.download(ctx, found, version, pinned)
	if len(unproven) > 0 && errors.Is(err, fetch.ErrUnreachable) {
		return accept(unproven[0]), nil
	} else if err != nil {
		return nil, s.withLookupHint(err)
	}
	return accept(downloaded), nil
}

func stalePin(pinned, declared string) error {
	return problemf("%s pins version %s, and the project asks for %s", lockfile.Name, pinned, declared).
		WithHint("Run `corbel install --upgrade` to move the pin.")
}

func mismatch(what string, pinned, actual lockfile.Release) error {
	spell := func(release lockfile.Release) string {
		hashes := release[tfregistry.Platform]
		return strings.Join(slices.DeleteFunc([]string{hashes.Contents, hashes.Archive}, func(h string) bool { return h == "" }), " ")
	}
	detail := fmt.Sprintf("it is %s, and the pin is %s", spell(actual), spell(pinned))
	if compare(pinned, lockfile.Release{tfregistry.Platform: actual[tfregistry.Platform]}) != differs {
		detail = "its checksums for other platforms differ"
	}
	return problemf("%s does not match its pin in %s: %s", what, lockfile.Name, detail).
		WithHint("It has been altered, or is another build of the same version. Get the pinned build; or, if you trust this one, delete the package's hashes from %s and run `corbel install`.", lockfile.Name)
}
