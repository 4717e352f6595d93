package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

const (
	// receiptName is in each folder that Corbel has unpacked, and is no part of its hash.
	receiptName    = ".corbel-receipt.json"
	receiptVersion = 1
	// stagingName is the folder, beside the installed ones, for unfinished work.
	stagingName = ".staging"
)

// receipt ties unpacked files to the archive that they came from.
type receipt struct {
	Version  int               `json:"version"`
	Contents string            `json:"contents"`
	Archives map[string]string `json:"archives,omitempty"`
}

func (r receipt) hashes() lockfile.Release {
	release := lockfile.Release{}
	for platform, hash := range r.Archives {
		release[platform] = lockfile.Hashes{Archive: hash}
	}
	release[tfregistry.Platform] = lockfile.Hashes{Contents: r.Contents, Archive: r.Archives[tfregistry.Platform]}
	return release
}

// build is a copy that has been hashed.
type build struct {
	localCopy
	binary string
	hashes lockfile.Release
}

// inspect hashes a copy, after unpacking it if it is an archive.
func (c *Catalog) inspect(ctx context.Context, local localCopy, pinned lockfile.Release) (*build, error) {
	switch local.origin {
	case inMirrorZip:
		return c.inspectArchive(ctx, local, pinned)
	case onPath:
		digest, err := c.hasher.file(ctx, local.path)
		contents := fetch.Contents{filepath.Base(local.path): digest}
		return &build{local, local.path, receipt{Contents: contents.Hash()}.hashes()}, err
	}
	return c.inspectFolder(ctx, local, local.path)
}

func (c *Catalog) inspectFolder(ctx context.Context, local localCopy, dir string) (*build, error) {
	contents, err := c.hasher.folder(ctx, dir)
	if err != nil {
		return nil, err
	}
	// Only a receipt that Corbel wrote is believed, and a mirror's could be anyone's.
	known := receipt{Contents: contents.Hash()}
	if local.origin != inMirror {
		if err := checkReceipt(dir, &known); err != nil {
			return nil, err
		}
	}
	return &build{local, executableIn(dir, local.address), known.hashes()}, nil
}

// checkReceipt completes known from the folder's receipt. A folder copied in by hand has none.
func checkReceipt(dir string, known *receipt) error {
	data, err := os.ReadFile(filepath.Join(dir, receiptName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var stored receipt
	var flaw string
	switch err = cmp.Or(err, json.Unmarshal(data, &stored)); {
	case stored.Version > receiptVersion:
		flaw = "was installed by a newer Corbel"
	case err != nil:
		flaw = fmt.Sprintf("has an unreadable %s: %v", receiptName, err)
	case stored.Contents != known.Contents:
		flaw = "has been altered since it was installed"
	default:
		*known = stored
		return nil
	}
	return problemf("%s %s", dir, flaw).WithHint("Delete that folder, and Corbel installs it again.")
}

func (c *Catalog) inspectArchive(ctx context.Context, local localCopy, pinned lockfile.Release) (*build, error) {
	digest, err := c.hasher.file(ctx, local.path)
	if err != nil {
		return nil, err
	}
	root := filepath.Join(c.options.Home, "cache", "unpacked")
	dir := filepath.Join(root, digest)
	if executableIn(dir, local.address) == "" {
		err := withStaging(root, func(staging string) error {
			return c.unpack(ctx, unpacking{archive: local.path, staging: staging, target: dir, address: local.address})
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", local.path, err)
		}
	}
	unpacked, err := c.inspectFolder(ctx, local, dir)
	if err != nil {
		return nil, err
	}
	// A mirror may pack the same files anew, so its archive counts only where nothing else is pinned.
	if want := pinned[tfregistry.Platform]; want.Contents == "" && want.Archive != "" {
		unpacked.hashes[tfregistry.Platform] = lockfile.Hashes{Contents: unpacked.hashes[tfregistry.Platform].Contents, Archive: "zh:" + digest}
	}
	return unpacked, nil
}

// download installs a version in Home, unless it contradicts the pin.
func (s *registrySource) download(ctx context.Context, found *resolution, version string, pinned lockfile.Release) (*build, error) {
	c := s.catalog
	client, err := tfregistry.NewClient(s.address, c.options.Env)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	release, err := client.Release(ctx, version)
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("%s %s from %s", s.address, version, client.Host())
	check := func(actual lockfile.Release) error {
		if compare(pinned, actual) == differs {
			return mismatch(what, pinned, actual)
		}
		return nil
	}
	if err := check(receipt{Archives: release.Archives}.hashes()); err != nil {
		return nil, err
	}
	if release.Caveat != "" {
		c.report(diag.Warning, found.errorf("%s %s %s", s.address, version, release.Caveat))
	}
	c.report(diag.Info, diag.Diagnostic{Message: "downloading " + what})

	local := localCopy{address: s.address, version: version, origin: inHome}
	local.address.Host = cmp.Or(local.address.Host, tfregistry.OpenTofuHost)
	local.path = filepath.Join(providerDir(c.pluginDir(), local.address), version, tfregistry.Platform)
	err = withStaging(c.pluginDir(), func(staging string) error {
		archive, err := os.Create(filepath.Join(staging, "archive.zip"))
		if err != nil {
			return err
		}
		if err := errors.Join(client.Download(ctx, release, archive), archive.Close()); err != nil {
			return err
		}
		return c.unpack(ctx, unpacking{archive.Name(), staging, local.path, s.address, release.Archives, check})
	})
	if err != nil {
		return nil, err
	}
	// What is there now may be the work of a process that came first.
	installed, err := c.inspectFolder(ctx, local, local.path)
	if err != nil {
		return nil, err
	}
	return installed, check(installed.hashes)
}

// unpacking is an archive on its way to the folder target.
type unpacking struct {
	archive, staging, target string
	address                  tfregistry.Address
	// archives are the published hashes, and check is the last word; a mirror's archive has neither.
	archives map[string]string
	check    func(lockfile.Release) error
}

// unpack makes the target appear whole or not at all. Of two that race, both succeed.
func (c *Catalog) unpack(ctx context.Context, job unpacking) error {
	dir := filepath.Join(job.staging, "unpacked")
	contents, err := fetch.Unzip(ctx, job.archive, dir)
	if err != nil {
		return err
	}
	if executableIn(dir, job.address) == "" {
		return fmt.Errorf("the archive holds no executable named %s", job.address.FilePrefix())
	}
	delete(contents, receiptName)
	proof := receipt{Version: receiptVersion, Contents: contents.Hash(), Archives: job.archives}
	if job.check != nil {
		if err := job.check(proof.hashes()); err != nil {
			return err
		}
	}
	return c.place(dir, job.target, contents, proof, func() bool { return executableIn(job.target, job.address) != "" })
}

// place moves an unpacked folder, with its receipt, to target. It is enough that whole finds another there.
func (c *Catalog) place(dir, target string, contents fetch.Contents, proof receipt, whole func() bool) error {
	data, err := json.Marshal(proof)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(dir, receiptName), data, 0o644); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := os.Rename(dir, target); err != nil {
		if whole() {
			return nil
		}
		return problemf("cannot install the provider: %v", err).WithHint("If %s exists, delete it.", target)
	}
	c.hasher.rememberFolder(target, contents)
	return nil
}

// withStaging lends work a folder on root's file system that no lookup sees. It also clears
// away what killed processes left there long ago.
func withStaging(root string, work func(staging string) error) error {
	parent := filepath.Join(root, stagingName)
	if err := makeDirs(parent); err != nil {
		return err
	}
	for _, name := range namesIn(parent) {
		if info, err := os.Stat(filepath.Join(parent, name)); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			os.RemoveAll(filepath.Join(parent, name))
		}
	}
	staging, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	return work(staging)
}

// makeDirs makes private folders, since it may be the first to make Home, which holds keys.
func makeDirs(path string) error { return os.MkdirAll(path, 0o700) }
