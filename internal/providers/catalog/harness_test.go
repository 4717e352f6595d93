package catalog

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry/registrytest"
)

const (
	widgetSource = "terraform:acme/widget"
	declaredAt   = "Corbel.yaml:4:3"
)

var widget = providers.Request{Name: "widget"}

// machine is a project, a home, a mirror folder, a folder on PATH and a registry.
// The project starts with widget declared as acme/widget.
type machine struct {
	t                      *testing.T
	dir, home, mirror, bin string
	registry               *registrytest.Registry
	declared               map[string]project.Package
	local                  []project.LocalPlugin
	env                    []string
	remarks                diag.List
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	m := &machine{
		t: t, dir: t.TempDir(), home: t.TempDir(), mirror: t.TempDir(), bin: t.TempDir(),
		registry: registrytest.New(t), declared: map[string]project.Package{},
	}
	m.declare("widget", "acme/widget", "")
	return m
}

func (m *machine) declare(name, address, version string) {
	m.declared[name] = project.Package{
		Name: name, Scheme: "terraform", Address: address, Version: version, Pos: diag.Pos{File: "Corbel.yaml", Line: 4, Column: 3},
	}
}

// run is the Catalog of a new run of Corbel.
func (m *machine) run() *Catalog {
	m.remarks = nil
	c := New(Options{
		ProjectDir: m.dir, Declared: m.declared, Home: m.home,
		Env:     append([]string{m.registry.Env(), "CORBEL_PULUMI_DOWNLOADS=http://127.0.0.1:1", "CORBEL_PLUGIN_PATH=" + m.mirror, "PATH=" + m.bin}, m.env...),
		Plugins: m.local,
		Report:  func(remark diag.Diagnostic) { m.remarks = append(m.remarks, remark) },
	})
	m.t.Cleanup(func() { m.must(c.Close()) })
	return c
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) publish(versions ...string) {
	for _, version := range versions {
		m.registry.Publish(registrytest.Release{Address: "acme/widget", Version: version, Binary: []byte("widget " + version)})
	}
}

func (m *machine) write(path, content string) string {
	m.t.Helper()
	m.must(os.MkdirAll(filepath.Dir(path), 0o755))
	m.must(os.WriteFile(path, []byte(content), 0o755))
	return path
}

func executableName(version string) string {
	if runtime.GOOS == "windows" {
		version += ".exe"
	}
	return "terraform-provider-widget_v" + version
}

// unpackedIn places the same build that publish does.
func (m *machine) unpackedIn(root, host, version string) string {
	return m.write(filepath.Join(root, host, "acme", "widget", version, tfregistry.Platform, executableName(version)), "widget "+version)
}

func (m *machine) mirrored(version string) string {
	return m.unpackedIn(m.mirror, tfregistry.TerraformHost, version)
}

func (m *machine) mirroredZip(version, content string) string {
	name := "terraform-provider-widget_" + version + "_" + tfregistry.Platform + ".zip"
	return m.write(filepath.Join(m.mirror, tfregistry.OpenTofuHost, "acme", "widget", name), string(registrytest.Zip(m.t, executableName(version), []byte(content))))
}

func (m *machine) loads(request providers.Request, source, version string) {
	m.t.Helper()
	pkg, err := m.run().Load(m.t.Context(), request)
	m.must(err)
	if got := pkg.Implementation(); got.Source != source || source != providers.BuiltinSource && got.Version != version {
		m.t.Fatalf("loaded %v, want %s %s", got, source, version)
	}
}

// refuses also checks that the lock file is unchanged.
func (m *machine) refuses(request providers.Request, wants ...string) {
	m.t.Helper()
	before := m.lockText()
	_, err := m.run().Load(m.t.Context(), request)
	m.failed(err, wants...)
	if after := m.lockText(); after != before {
		m.t.Errorf("a refusal changed the lock file to\n%s", after)
	}
}

func (m *machine) failed(err error, wants ...string) {
	m.t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			m.t.Fatalf("got %v, want an error with %q", err, want)
		}
	}
}

func (m *machine) install(upgrade bool) []Installed {
	m.t.Helper()
	installed, err := m.run().Install(m.t.Context(), upgrade)
	m.must(err)
	return installed
}

// said checks all that the last run reported, as "severity: part of the text".
func (m *machine) said(wants ...string) {
	m.t.Helper()
	if !slices.EqualFunc(m.remarks, wants, func(remark diag.Diagnostic, want string) bool {
		severity, text, _ := strings.Cut(want, ": ")
		return remark.Severity.String() == severity && strings.Contains(remark.Message, text)
	}) {
		m.t.Errorf("said %q, want %q", m.remarks.Error(), wants)
	}
}

func (m *machine) lockText() string {
	data, _ := os.ReadFile(filepath.Join(m.dir, lockfile.Name))
	return string(data)
}

func (m *machine) pins() lockfile.File {
	m.t.Helper()
	file, err := lockfile.Read(m.dir)
	m.must(err)
	return file
}

// editHashes changes the hashes of widget's pinned version.
func (m *machine) editHashes(edit func(lockfile.Release)) {
	_, err := lockfile.Update(m.t.Context(), m.dir, func(file lockfile.File) error {
		edit(file["widget"].Releases[file["widget"].Version])
		return nil
	})
	m.must(err)
}

func (m *machine) plugins() []Installed {
	plugins, err := m.run().Plugins()
	m.must(err)
	return plugins
}
