package catalog

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/pulumiregistry"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

func fromSDK(name, version string) providers.Request {
	return providers.Request{Name: name, Version: version, Plugin: providers.Plugin{FromSDK: true}}
}

func pluginFile(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return pluginExecutablePrefix + name
}

func (m *machine) pluginIn(root, name, version string) string {
	return filepath.Dir(m.write(filepath.Join(root, pluginFolder(name, version), pluginFile(name)), name+" "+version))
}

func (m *machine) tarball(name, content string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	m.must(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
	_, err := archive.Write([]byte(content))
	m.must(err)
	m.must(archive.Close())
	m.must(zipped.Close())
	return out.Bytes()
}

// releases stands in for GitHub, where the last version of gadget is the latest.
func (m *machine) releases(versions ...string) {
	mux := http.NewServeMux()
	for _, version := range versions {
		archive := m.tarball(pluginFile("gadget"), "gadget "+version)
		path := fmt.Sprintf("/github.com/pulumi/pulumi-gadget/releases/download/v%s/pulumi-resource-gadget-v%[1]s-%s.tar.gz", version, pulumiregistry.Platform)
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })
	}
	mux.HandleFunc("/api.github.com/repos/pulumi/pulumi-gadget/releases/latest", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"tag_name": "v%s"}`, versions[len(versions)-1])
	})
	server := httptest.NewServer(mux)
	m.t.Cleanup(server.Close)
	m.env = append(m.env, pulumiregistry.MirrorVariable+"="+server.URL)
}

// foundAt is the path that serves a request.
func (m *machine) foundAt(request providers.Request) string {
	m.t.Helper()
	found := &resolution{name: request.Name, request: request}
	m.must(m.run().resolve(m.t.Context(), found))
	return found.installed.Path
}

func TestPluginLookupOrder(t *testing.T) {
	m := newMachine(t)
	pulumiHome := t.TempDir()
	m.env = []string{"PULUMI_HOME=" + pulumiHome}
	m.local = []project.LocalPlugin{{Name: "random", Version: "9.0.0", Path: "other"}, {Name: "random", Path: "own"}}
	places := []string{
		filepath.Dir(m.write(filepath.Join(m.dir, "own", pluginFile("random")), "")),
		m.pluginIn(m.mirror, "random", "1.0.0"),
		m.pluginIn(filepath.Join(m.home, "plugins"), "random", "1.0.0"),
		m.pluginIn(filepath.Join(pulumiHome, "plugins"), "random", "1.0.0"),
		m.write(filepath.Join(m.bin, pluginFile("random")), ""),
	}
	m.pluginIn(m.mirror, "random", "2.0.0")
	for _, place := range places {
		if got := m.foundAt(fromSDK("random", "1.0.0")); got != place {
			t.Fatalf("found %s, want %s", got, place)
		}
		m.local = nil
		m.write(place+".partial", "")
	}
	m.env = append(m.env, "PULUMI_IGNORE_AMBIENT_PLUGINS=true")
	m.loads(fromSDK("random", "1.0.0"), providers.BuiltinSource, "")
}

// A provider records the version that was asked for, and must not get that of whichever request came first.
func TestRequestsWithAndWithoutAVersionGetTheirOwnPlugin(t *testing.T) {
	m := newMachine(t)
	m.pluginIn(m.mirror, "gadget", "1.0.0")
	run := m.run()
	exact, err := run.Load(t.Context(), fromSDK("gadget", "1.0.0"))
	m.must(err)
	loose, err := run.Load(t.Context(), providers.Request{Name: "gadget"})
	m.must(err)
	if exact == loose || exact.Implementation() != loose.Implementation() {
		t.Errorf("they got %p of %v and %p of %v", exact, exact.Implementation(), loose, loose.Implementation())
	}
}

func TestBuiltInKeepsWhatItBegan(t *testing.T) {
	m := newMachine(t)
	m.loads(fromSDK("random", "4.0.0"), providers.BuiltinSource, "")
	m.pluginIn(m.mirror, "random", "4.0.0")
	m.loads(fromSDK("random", "4.0.0"), providers.BuiltinSource, "")
	m.must(os.Remove(filepath.Join(m.dir, lockfile.Name)))
	m.loads(fromSDK("random", "4.0.0"), "pulumi:random", "4.0.0")
	m.loads(recorded("random", providers.BuiltinSource, ""), providers.BuiltinSource, "")
}

func TestPluginVersionsAndPins(t *testing.T) {
	m := newMachine(t)
	clear(m.declared)
	gadget := providers.Request{Name: "gadget"}
	m.releases("1.0.0")
	m.loads(gadget, "pulumi:gadget", "1.0.0")
	m.releases("1.0.0", "2.0.0", "3.0.0")
	m.loads(fromSDK("gadget", "v2.0.0"), "pulumi:gadget", "2.0.0")
	m.loads(gadget, "pulumi:gadget", "1.0.0")
	if pin := m.pins()["gadget"]; pin.Version != "1.0.0" || len(pin.Releases) != 2 {
		t.Errorf("pinned %+v", pin)
	}
	m.declared["gadget"] = project.Package{Scheme: "pulumi", Address: "gadget", Version: "2.0.0"}
	m.refuses(gadget, "install --upgrade")
	m.declared["gadget"] = project.Package{Scheme: "pulumi", Address: "gadget"}
	m.install(true)
	m.loads(gadget, "pulumi:gadget", "3.0.0")

	m.write(filepath.Join(m.foundAt(gadget), pluginFile("gadget")), "altered")
	m.refuses(gadget, "has been altered")
	m.home = t.TempDir()
	m.write(filepath.Join(m.pluginIn(m.mirror, "gadget", "3.0.0"), pluginFile("gadget")), "another build")
	m.refuses(gadget, "does not match its pin")
}

func TestPluginDownloadsAreChecked(t *testing.T) {
	m := newMachine(t)
	m.releases("1.0.0")
	request := fromSDK("gadget", "1.0.0")
	request.Plugin.Checksums = fmt.Sprintf("%s=%x", pulumiregistry.Platform, sha256.Sum256(nil))
	m.refuses(request, "does not match its checksum")
	m.refuses(fromSDK("gadget", "7.0.0"), "corbel plugin install resource gadget 7.0.0")
	m.refuses(fromSDK("gadget", "../1"), "must be exact")
	m.refuses(fromSDK("../gadget", "1.0.0"), "not a plugin's name")
	m.env = append(m.env, "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true")
	m.refuses(fromSDK("gadget", "1.0.0"), "ACQUISITION is set")
	if plugins := m.plugins(); len(plugins) > 0 {
		t.Errorf("installed %v", plugins)
	}

	clear(m.declared)
	installed, err := m.run().Install(t.Context(), false, runtimes.Plugin{Name: "random", Version: "4.0.0"},
		runtimes.Plugin{Name: "gadget", Version: "1.0.0", Package: "made", PackageVersion: "5.0.0", Parameter: []byte("x")})
	if err != nil || len(installed) != 1 || installed[0].Source != "pulumi:made" || installed[0].Version != "1.0.0" {
		t.Errorf("installed %+v, %v", installed, err)
	}
}

func TestPluginFromAFile(t *testing.T) {
	m := newMachine(t)
	c := m.run()
	install := func(name, content string) error {
		file := m.write(filepath.Join(m.dir, "archive"), string(m.tarball(name, content)))
		_, err := c.InstallPlugin(t.Context(), Wanted{Source: "a-vx", Version: "1.0.0-v2", File: file})
		return err
	}
	m.failed(install("README", ""), "holds neither")
	m.must(install(pluginFile("a-vx"), "one"))
	m.failed(install(pluginFile("a-vx"), "two"), "corbel plugin rm a-vx 1.0.0-v2")
	plugins := m.plugins()
	if len(plugins) != 1 || plugins[0].Name != "a-vx" || plugins[0].Kind != KindPulumi {
		t.Fatalf("listed %+v", plugins)
	}
	m.must(c.RemovePlugin(plugins[0]))
	m.failed(c.RemovePlugin(Installed{Path: m.pluginIn(m.mirror, "kept", "1.0.0")}), "cannot remove")
	if left := m.plugins(); len(left) != 1 || left[0].Name != "kept" {
		t.Errorf("left %+v", left)
	}
}

func TestPackagesByPath(t *testing.T) {
	m := newMachine(t)
	m.declared["net"] = project.Package{Scheme: "path", Address: "./parts/net/"}
	m.write(filepath.Join(m.dir, "parts/net/PulumiPlugin.yaml"), "runtime: nodejs\npackages: {inner: ../inner, net: .}")
	m.write(filepath.Join(m.dir, "parts/inner/PulumiPlugin.yaml"), "runtime: python\npackages: {deep: 'terraform:acme/widget'}")
	m.mirrored("1.0.0")
	m.loads(providers.Request{Name: "deep"}, widgetSource, "1.0.0")
	m.loads(fromSDK("inner", "0.0.0"), "path:parts/inner", "")
	m.loads(providers.Request{Name: "net"}, "path:parts/net", "")
	for _, earlier := range []string{"path:net", "pulumi:net"} {
		m.loads(recorded("net", earlier, ""), earlier, "")
	}
	m.refuses(recorded("net", widgetSource, ""), "replace-provider")
	m.write(filepath.Join(m.dir, "parts/net/PulumiPlugin.yaml"), "name: net")
	m.refuses(providers.Request{Name: "net"}, "PulumiPlugin.yaml:1", "names no runtime")
	m.refuses(providers.Request{Name: "pulumi-nodejs"}, "dynamic providers run only")
}

func TestTerraformProvidersServeSDKs(t *testing.T) {
	m := newMachine(t)
	m.mirrored("1.0.0")
	m.mirrored("2.0.0")
	generated := func(name, parameter string) providers.Request {
		request := fromSDK(name, "1.0.0")
		request.Plugin.Base, request.Plugin.Parameter = project.Bridge, base64.StdEncoding.EncodeToString([]byte(parameter))
		return request
	}
	const parameter = `{"remote": {"url": "registry.opentofu.org/acme/widget", "version": "1.0.0"}}`
	imported := generated("imported", parameter)
	imported.Recorded.Source = "pulumi:imported"
	for _, test := range []struct {
		request         providers.Request
		source, version string
		deleteFirst     bool
	}{
		{fromSDK("widget", "9.9.9"), widgetSource, "2.0.0", true},
		{generated("widget", parameter), widgetSource, "2.0.0", true},
		{generated("random", parameter), widgetSource, "1.0.0", false},
		{imported, "pulumi:imported", "1.0.0", false},
	} {
		pkg, err := m.run().Load(t.Context(), test.request)
		m.must(err)
		if got := pkg.Implementation(); got.Source != test.source || got.Version != test.version || pkg.Traits().DeleteFirst != test.deleteFirst {
			t.Errorf("%+v: got %v with %+v", test, got, pkg.Traits())
		}
	}
	m.refuses(generated("other", "{}"), "names neither")
	m.refuses(recorded("widget", "pulumi:widget", ""), "replace-provider")
}

func TestEachDownloadURLHasItsOwnPackage(t *testing.T) {
	m := newMachine(t)
	m.pluginIn(m.mirror, "gadget", "1.0.0")
	c := m.run()
	load := func(server string) providers.Package {
		request := fromSDK("gadget", "1.0.0")
		request.DownloadURL = "file://" + filepath.ToSlash(filepath.Join(m.dir, server))
		pkg, err := c.Load(t.Context(), request)
		m.must(err)
		return pkg
	}
	if load("one") == load("two") {
		t.Error("they share a package, whose providers would all record the first URL")
	}
}
