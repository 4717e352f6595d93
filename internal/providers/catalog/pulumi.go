package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
	"github.com/corbel-iac/corbel/internal/providers/pulumiregistry"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

// pluginSource is a Pulumi plugin with a name, wherever its files are found.
type pluginSource struct {
	catalog *Catalog
	// name is the plugin's, and serves the package's. They differ if the plugin takes parameters.
	name, serves string
	// declared is the version in the project file.
	declared          string
	parameters        []string
	server, checksums string
}

func (c *Catalog) pluginSource(found *resolution, declaration project.Package) (*pluginSource, error) {
	request := found.request
	s := &pluginSource{
		catalog: c, name: cmp.Or(request.Plugin.Base, declaration.Address), serves: declaration.Address,
		declared: strings.TrimPrefix(declaration.Version, "v"), parameters: declaration.Parameters,
		server: cmp.Or(request.DownloadURL, declaration.DownloadURL), checksums: request.Plugin.Checksums,
	}
	found.asked = request.Version
	if request.Plugin.Base != "" || len(s.parameters) > 0 {
		s.serves, found.asked = request.Name, request.Plugin.BaseVersion
	}
	found.asked = strings.TrimPrefix(found.asked, "v")
	if s.checksums == "" && (found.asked == "" || found.asked == s.declared || s.declared == "") {
		s.checksums = declaration.Checksums
	}
	if project.ValidName(s.name) != nil {
		return nil, problemf("its source is not a plugin's name, and Corbel fetches packages from neither Git repositories nor Pulumi's registry").
			WithHint("Name a published plugin, as in `aws@7.0.0`; or clone the repository, and declare the package by its path.")
	}
	for _, version := range []string{found.asked, s.declared} {
		if version != "" && !tfregistry.IsVersion(version) {
			return nil, fmt.Errorf("the version of a Pulumi plugin must be exact, such as 4.3.0, not %q", version)
		}
	}
	return s, nil
}

func (s *pluginSource) String() string { return pulumiSourceOf(s.serves) }

func (s *pluginSource) published() pulumiregistry.Plugin {
	return pulumiregistry.Plugin{Name: s.name, Server: s.server, Env: s.catalog.options.Env}
}

func (s *pluginSource) find(ctx context.Context, found *resolution) error {
	c := s.catalog
	wanted := cmp.Or(found.asked, s.declared)
	for _, local := range c.options.Plugins {
		if local.Name != s.name {
			continue
		}
		if wanted == "" || local.Version == "" || local.Version == wanted {
			found.pos, found.unpinnable, found.implementation.Version = local.Pos, true, cmp.Or(local.Version, wanted)
			return c.servePlugin(found, s.name, c.inProject(local.Path), s.parameters)
		}
		c.report(diag.Warning, diag.Errorf(local.Pos, "passing over version %s of the plugin %s, since %s is asked for", local.Version, s.name, wanted))
	}
	copies := c.pluginCopies(s.name)
	version, err := s.chooseVersion(ctx, found, copies)
	if err != nil {
		return err
	}
	chosen, hashes, err := s.obtain(ctx, found, version, copies)
	if err != nil {
		return err
	}
	found.implementation.Version, found.hashes = version, hashes
	if err := c.servePlugin(found, s.name, chosen.path, s.parameters); err != nil {
		return err
	}
	found.installed.Removable = chosen.origin == inHome
	if chosen.origin != inHome {
		found.manifest = nil // other folders are only read
	}
	return nil
}

// chooseVersion returns "" if only a copy on PATH is to be had.
func (s *pluginSource) chooseVersion(ctx context.Context, found *resolution, copies []pluginCopy) (string, error) {
	pinned, recorded := found.pinned.Version, found.request.Recorded.Version
	switch {
	case found.asked != "":
		return found.asked, nil
	case s.declared != "" && found.policy == followPin && pinned != "" && pinned != s.declared:
		return "", stalePin(pinned, s.declared)
	case s.declared != "":
		return s.declared, nil
	case found.policy != movePin && pinned != "":
		return pinned, nil
	case s.name == s.serves && tfregistry.IsVersion(recorded):
		return recorded, nil
	}
	// The pin competes too, so that an upgrade without a server never moves it back.
	versions := []string{pinned}
	for _, local := range copies {
		versions = append(versions, local.version)
	}
	nearby := cmp.Or(tfregistry.Constraint{}.Newest(versions), slices.MaxFunc(versions, tfregistry.CompareVersions))
	if len(copies) > 0 && found.policy != movePin {
		return nearby, nil
	}
	if err := s.mayDownload(found, ""); err != nil {
		return "", err
	}
	latest, err := s.published().Latest(ctx)
	if err == nil && !tfregistry.IsVersion(latest) {
		err = fmt.Errorf("its newest release, %.40q, has no version for a name", latest)
	}
	switch {
	case err == nil:
		return slices.MaxFunc([]string{nearby, latest}, tfregistry.CompareVersions), nil
	case len(copies) == 0 && nearby == "" || ctx.Err() != nil:
		return "", s.missing(found, "", err)
	}
	s.catalog.report(diag.Warning, found.errorf("considering only the versions on this machine: %v", err))
	return nearby, nil
}

func (s *pluginSource) mayDownload(found *resolution, version string) error {
	const variable = "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"
	if !found.installing && s.catalog.enabled(variable) {
		return s.missing(found, version, fmt.Errorf("%s is set", variable))
	}
	return nil
}

// missing names the command that installs the plugin.
func (s *pluginSource) missing(found *resolution, version string, cause error) error {
	command := "corbel plugin install resource " + s.name + " " + cmp.Or(version, "VERSION")
	if server, err := url.Parse(s.server); s.server != "" && (err != nil || server.User != nil || server.RawQuery != "") {
		command += " --server URL" // it may hold a password
	} else if s.server != "" {
		command += " --server '" + s.server + "'"
	}
	hint := fmt.Sprintf("Run `%s`, with `--file ARCHIVE` if you have its archive.", command)
	if !found.declared && !found.request.Plugin.FromSDK && found.request.Recorded.Source == "" {
		hint += " " + s.catalog.declarationHint(s.name)
	}
	return problemf("the Pulumi plugin %s is not on this machine, and cannot be downloaded: %v", strings.TrimSpace(s.name+" "+version), cause).
		WithHint("%s", hint)
}

// obtain returns the first copy of the version that agrees with the pin, from this machine if it can.
func (s *pluginSource) obtain(ctx context.Context, found *resolution, version string, copies []pluginCopy) (pluginCopy, lockfile.Release, error) {
	pinned := found.pinned.Releases[version]
	var rejection error
	for _, local := range copies {
		if !local.serves(version) {
			continue
		}
		hashes, err := s.catalog.inspectPlugin(ctx, local)
		switch {
		case err != nil:
			return local, nil, err
		case compare(pinned, hashes) == differs && local.origin == onPath:
			s.catalog.report(diag.Warning, found.errorf("passing over %s, which does not match its pin in %s", local.path, lockfile.Name))
		case compare(pinned, hashes) == differs:
			rejection = cmp.Or(rejection, mismatch(local.path, pinned, hashes))
		case local.origin == onPath:
			return local, nil, nil // nothing says that it is this version, so its hash is not that version's
		default:
			return local, hashes, nil
		}
	}
	if err := cmp.Or(rejection, s.mayDownload(found, version)); err != nil {
		return pluginCopy{}, nil, err
	}
	s.catalog.report(diag.Info, diag.Diagnostic{Message: fmt.Sprintf("downloading the Pulumi plugin %s %s", s.name, version)})
	return s.install(ctx, version, pinned, func(staging string) (archive, digest string, err error) {
		file, err := os.Create(filepath.Join(staging, "archive.tar.gz"))
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		if digest, err = s.published().Download(ctx, version, file); err != nil {
			return "", "", s.missing(found, version, err)
		}
		return file.Name(), digest, nil
	})
}

// pluginHash covers the executable alone, which is all that a copy on PATH has. A plugin that
// runs from source has none, since installing its dependencies changes its folder.
func pluginHash(executable, digest string) string {
	if executable == "" {
		return ""
	}
	return fetch.Contents{filepath.Base(executable): digest}.Hash()
}

func (c *Catalog) inspectPlugin(ctx context.Context, local pluginCopy) (lockfile.Release, error) {
	executable := local.path
	if local.origin != onPath {
		executable = pluginExecutable(local.path, local.name)
	}
	var known receipt
	if executable != "" {
		digest, err := c.hasher.file(ctx, executable)
		if err != nil {
			return nil, err
		}
		known.Contents = pluginHash(executable, digest)
	}
	if local.origin == inHome {
		if err := checkReceipt(local.path, &known); err != nil {
			return nil, err
		}
	}
	if known.Contents == "" && len(known.Archives) == 0 {
		return lockfile.Release{}, nil
	}
	return known.hashes(), nil
}

// install unpacks in Home the archive that get provides, unless it contradicts a checksum or the pin.
func (s *pluginSource) install(
	ctx context.Context, version string, pinned lockfile.Release, get func(staging string) (archive, digest string, err error),
) (pluginCopy, lockfile.Release, error) {
	c := s.catalog
	local := pluginCopy{s.name, version, inHome, filepath.Join(c.pluginDir(), pluginFolder(s.name, version))}
	what := fmt.Sprintf("the archive of %s %s", s.name, version)
	err := withStaging(c.pluginDir(), func(staging string) error {
		archive, digest, err := get(staging)
		if err != nil {
			return err
		}
		for entry := range strings.SplitSeq(s.checksums, ",") {
			if want, ours := strings.CutPrefix(entry, pulumiregistry.Platform+"="); ours && !strings.EqualFold(want, digest) {
				return fmt.Errorf("%s does not match its checksum: it is %s, not %s", what, digest, want)
			}
		}
		dir := filepath.Join(staging, "unpacked")
		contents, err := fetch.Untar(ctx, archive, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", what, err)
		} else if !holdsPlugin(dir, s.name) {
			return fmt.Errorf("%s holds neither %s%s nor PulumiPlugin.yaml", what, pluginExecutablePrefix, s.name)
		}
		executable := pluginExecutable(dir, s.name)
		proof := receipt{receiptVersion, pluginHash(executable, contents[filepath.Base(executable)]), map[string]string{tfregistry.Platform: "zh:" + digest}}
		if compare(pinned, proof.hashes()) == differs {
			return mismatch(what, pinned, proof.hashes())
		}
		return c.place(dir, local.path, contents, proof, func() bool { return holdsPlugin(local.path, s.name) })
	})
	if err != nil {
		return local, nil, err
	}
	if file := project.ManifestIn(local.path); file != "" && pluginExecutable(local.path, s.name) == "" {
		manifest, err := project.ReadManifest(file)
		if err == nil {
			_, err = c.installDependencies(ctx, manifest)
		}
		if err != nil {
			_ = c.discard(local.path) // what is left says itself that its dependencies are missing
			return local, nil, err
		}
	}
	// What is there now may be the work of a process that came first.
	hashes, err := c.inspectPlugin(ctx, local)
	if err == nil && compare(pinned, hashes) == differs {
		err = mismatch(local.path, pinned, hashes)
	}
	return local, hashes, err
}
