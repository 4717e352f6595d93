package catalog

import (
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

const pluginPathVariable = "CORBEL_PLUGIN_PATH"

// origin is the kind of place that holds a copy.
type origin int

const (
	inMirror    origin = iota // a folder in a mirror, or among Pulumi's plugins
	inMirrorZip               // an archive in a mirror
	inHome                    // a folder that Corbel installed
	onPath                    // a lone executable, whose name has no namespace
)

// localCopy is a Terraform provider on this machine, for this platform.
type localCopy struct {
	address tfregistry.Address
	version string
	origin  origin
	path    string
}

func (c *Catalog) pluginDir() string { return filepath.Join(c.options.Home, "plugins") }

func (c *Catalog) pathList(variable string) []string {
	return filepath.SplitList(c.getenv(variable))
}

// copiesOf yields a provider's copies in lookup order, looking no further than it is asked to.
// The zero address stands for all providers.
func (c *Catalog) copiesOf(address tfregistry.Address) iter.Seq[localCopy] {
	return func(yield func(localCopy) bool) {
		all := func(copies []localCopy) bool {
			for _, local := range copies {
				if !yield(local) {
					return false
				}
			}
			return true
		}
		for _, mirror := range c.pathList(pluginPathVariable) {
			if mirror != "" && !all(scanMirror(c.inProject(mirror), inMirror, address)) {
				return
			}
		}
		if !all(scanMirror(c.pluginDir(), inHome, address)) {
			return
		}
		for _, dir := range c.pathList("PATH") {
			// A relative entry would let a project's files pose as a provider.
			if filepath.IsAbs(dir) && !all(scanExecutables(dir, address.Type)) {
				return
			}
		}
	}
}

func scanMirror(root string, kind origin, wanted tfregistry.Address) []localCopy {
	var copies []localCopy
	for _, address := range addressesIn(root, kind, wanted) {
		dir := providerDir(root, address)
		for _, name := range namesIn(dir) {
			if version, platform, ok := tfregistry.ParseArchiveName(name); ok {
				if kind == inMirror && platform == tfregistry.Platform && strings.HasPrefix(name, address.FilePrefix()+"_") {
					copies = append(copies, localCopy{address, version, inMirrorZip, filepath.Join(dir, name)})
				}
			} else if path := filepath.Join(dir, name, tfregistry.Platform); tfregistry.IsVersion(name) && executableIn(path, address) != "" {
				copies = append(copies, localCopy{address, name, kind, path})
			}
		}
	}
	return copies
}

// addressesIn lists the folders of a mirror to look in, as addresses with hosts.
func addressesIn(root string, kind origin, wanted tfregistry.Address) []tfregistry.Address {
	if wanted == (tfregistry.Address{}) {
		return allAddressesIn(root)
	}
	// The two public registries build their own binaries, so that a download from one must
	// not stand in for a download from the other.
	if !wanted.Public() || wanted.Host != "" && kind == inHome {
		return []tfregistry.Address{wanted}
	}
	first, second := wanted, wanted
	first.Host, second.Host = tfregistry.OpenTofuHost, tfregistry.TerraformHost
	if wanted.Host == second.Host {
		first, second = second, first
	}
	return []tfregistry.Address{first, second}
}

func allAddressesIn(root string) []tfregistry.Address {
	var addresses []tfregistry.Address
	for _, host := range namesIn(root) {
		for _, namespace := range namesIn(filepath.Join(root, host)) {
			for _, name := range namesIn(filepath.Join(root, host, namespace)) {
				if address, err := tfregistry.ParseAddress(strings.Replace(host, "_", ":", 1) + "/" + namespace + "/" + name); err == nil {
					addresses = append(addresses, address)
				}
			}
		}
	}
	return addresses
}

func providerDir(root string, address tfregistry.Address) string {
	host := address.Host
	if runtime.GOOS == "windows" {
		host = strings.Replace(host, ":", "_", 1)
	}
	return filepath.Join(root, host, address.Namespace, address.Type)
}

// scanExecutables finds terraform-provider-TYPE_vVERSION, of any type if wanted is empty.
func scanExecutables(dir, wanted string) []localCopy {
	var copies []localCopy
	for _, name := range namesIn(dir) {
		rest, ok := strings.CutPrefix(strings.TrimSuffix(name, ".exe"), "terraform-provider-")
		if !ok {
			continue
		}
		typeName, version, _ := strings.Cut(rest, "_v")
		version, _, _ = strings.Cut(version, "_x") // older releases add their protocol
		path := filepath.Join(dir, name)
		if (wanted == "" || typeName == wanted) && tfregistry.IsVersion(version) && isFile(path) {
			copies = append(copies, localCopy{tfregistry.Address{Type: typeName}, version, onPath, path})
		}
	}
	return copies
}

// executableIn finds the provider's executable in an unpacked package, or returns "".
func executableIn(dir string, address tfregistry.Address) string {
	for _, name := range namesIn(dir) {
		rest, ok := strings.CutPrefix(name, address.FilePrefix())
		if path := filepath.Join(dir, name); ok && (rest == "" || rest == ".exe" || rest[0] == '_') && isFile(path) {
			return path
		}
	}
	return ""
}

// namesIn lists a folder. As on any search path, one that cannot be read holds nothing.
func namesIn(dir string) []string {
	entries, _ := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
