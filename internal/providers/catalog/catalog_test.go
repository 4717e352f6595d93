package catalog

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry/registrytest"
)

func recorded(name, source, version string) providers.Request {
	return providers.Request{Name: name, Recorded: providers.Implementation{Source: source, Version: version}}
}

func TestRequestsShareOnePackage(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	c := m.run()
	requests := []providers.Request{widget, widget, widget, {Name: "widget", Version: "v1.0.0"}, recorded("widget", widgetSource, "1.0.0")}
	loaded := make([]providers.Package, len(requests))
	var work sync.WaitGroup
	for i, request := range requests {
		work.Go(func() { loaded[i], _ = c.Load(t.Context(), request) })
	}
	work.Wait()
	for i, pkg := range loaded {
		if pkg == nil || pkg != loaded[0] {
			t.Errorf("request %d got %v", i, pkg)
		}
	}
	if asked := m.registry.Requests(); len(asked) > 7 {
		t.Errorf("downloaded more than once: %v", asked)
	}
}

func TestBuiltinStandsInAndSaysSoOnce(t *testing.T) {
	m := newMachine(t)
	c := m.run()
	for _, version := range []string{"", "4.18.0"} {
		_, err := c.Load(t.Context(), providers.Request{Name: "random", Version: version})
		m.must(err)
	}
	m.said("info: built-in random")
	if pin := m.pins()["random"]; pin.Source != providers.BuiltinSource || pin.Version != "" || pin.Releases != nil {
		t.Errorf("pinned %v", pin)
	}
}

func TestRecordsOutliveTheirDeclaration(t *testing.T) {
	m := newMachine(t)
	m.mirrored("1.0.0")
	m.mirrored("2.0.0")
	old := recorded("random", widgetSource, "1.0.0")
	m.loads(old, widgetSource, "1.0.0")

	// A stack with no records moves the project on; the first one can still delete what it has.
	m.loads(providers.Request{Name: "random"}, providers.BuiltinSource, "")
	m.loads(old, widgetSource, "1.0.0")
	if got := m.pins()["random"].Source; got != providers.BuiltinSource {
		t.Errorf("the pin went back to %s", got)
	}
}

func TestRecordedVersionCountsWithoutAPin(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.mirrored("2.0.0")
	request := recorded("widget", widgetSource, "1.0.0")
	m.loads(request, widgetSource, "1.0.0")
	m.dir = t.TempDir()
	m.declare("widget", "acme/widget", ">= 2")
	m.loads(request, widgetSource, "2.0.0")
	m.declare("widget", "acme/widget", "")
	m.loads(request, widgetSource, "2.0.0")
}

func TestChangeOfSource(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.registry.Publish(registrytest.Release{Address: "fork/widget", Version: "3.0.0"})
	m.install(false)
	const fork, advice = "terraform:fork/widget", "corbel state replace-provider widget"
	m.declare("widget", "fork/widget", "")
	m.refuses(recorded("widget", widgetSource, "1.0.0"), declaredAt, "were made by "+widgetSource, advice)
	m.refuses(recorded("widget", fork, "3.0.0"), declaredAt, "corbel.lock pins "+widgetSource, advice)

	before := m.lockText()
	c := m.run()
	pkg, commit, err := c.Switch(t.Context(), "widget")
	m.must(err)
	if pkg.Implementation().Source != fork || m.lockText() != before {
		t.Errorf("before the commit: %v\n%s", pkg.Implementation(), m.lockText())
	}
	m.must(commit())
	m.loads(recorded("widget", fork, "3.0.0"), fork, "3.0.0")

	m.declare("widget", "acme/widget", "")
	m.loads(widget, widgetSource, "1.0.0")
	if pin := m.pins()["widget"]; pin.Source != widgetSource || len(pin.Releases) != 1 {
		t.Errorf("with no records, pinned %v", pin)
	}
}

func TestPublicHostsAreOneSource(t *testing.T) {
	m := newMachine(t)
	m.mirrored("1.0.0")
	m.declare("widget", "registry.terraform.io/Acme/widget", "")
	m.loads(recorded("widget", widgetSource, "1.0.0"), widgetSource, "1.0.0")
}

func TestVersionOptionIsAFurtherPin(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0", "2.0.0")
	m.loads(providers.Request{Name: "widget", Version: "1.0.0"}, widgetSource, "1.0.0")
	m.home = t.TempDir()
	m.loads(widget, widgetSource, "2.0.0")
	m.loads(providers.Request{Name: "widget", Version: "1.0.0"}, widgetSource, "1.0.0")
	if pin := m.pins()["widget"]; pin.Version != "2.0.0" || len(pin.Releases) != 2 {
		t.Errorf("pinned %v", pin)
	}
	m.refuses(providers.Request{Name: "widget", Version: "~> 1.0"}, "must be an exact version")
}

func TestAnotherRunsPinIsNotOverwritten(t *testing.T) {
	m := newMachine(t)
	m.mirrored("1.0.0")
	slow := m.run()
	_, err := slow.pins.read()
	m.must(err)
	m.install(false)
	m.mirrored("2.0.0")
	_, err = slow.Load(t.Context(), widget)
	m.failed(err, "another run has just pinned")
	m.loads(widget, widgetSource, "1.0.0")
}

func TestProviderByPathHasNoHash(t *testing.T) {
	m := newMachine(t)
	m.declare("widget", "./bin/widget", "")
	m.refuses(widget, declaredAt, "cannot find the provider")
	for _, content := range []string{"first build", "second build"} {
		m.write(filepath.Join(m.dir, "bin", "widget"), content)
		m.loads(widget, "terraform:./bin/widget", "")
	}
	m.refuses(providers.Request{Name: "widget", Version: "1.0.0"}, "version option does not apply")
	clear(m.declared)
	m.loads(recorded("widget", "terraform:./bin/widget", ""), "terraform:./bin/widget", "")
}

func TestRefusals(t *testing.T) {
	m := newMachine(t)
	m.refuses(providers.Request{Name: "aws"}, "Pulumi plugin", "`aws: terraform:hashicorp/aws` under `packages:`")
	m.refuses(providers.Request{Name: "randon"}, `"random"`)
	m.refuses(recorded("aws", "pulumi:aws", "7.0.0"), "corbel plugin install resource aws 7.0.0")
	m.refuses(providers.Request{Name: "random", DownloadURL: "somewhere"}, "URL is malformed")
	m.refuses(providers.Request{Name: "widget", DownloadURL: "somewhere"}, declaredAt, "pluginDownloadURL")
	pos := m.declared["widget"].Pos
	for want, declaration := range map[string]project.Package{
		"Pulumi plugin":          {Scheme: "pulumi", Address: "widget"},
		"cannot read the file":   {Scheme: "openapi", Address: "./api.json"},
		"cannot find the plugin": {Scheme: "path", Address: "./net"},
		"Git repositories":       {Scheme: "pulumi", Address: "example.com/acme/widget"},
		"not a provider address": {Scheme: "terraform", Address: "a/b/c/d"},
		"neither a version":      {Scheme: "terraform", Address: "acme/widget", Version: "latest"},
	} {
		declaration.Pos = pos
		m.declared["widget"] = declaration
		m.refuses(widget, declaredAt, want)
	}
}

func TestInstallReportsEveryProblem(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.declare("a", "acme/a", "")
	m.declare("b", "acme/b", "")
	installed, err := m.run().Install(t.Context(), false)
	if len(diag.From(err)) != 2 || len(installed) != 1 || installed[0].Name != "widget" {
		t.Errorf("installed %v, with %v", installed, err)
	}
}

func TestDamagedLockFileStopsEverything(t *testing.T) {
	m := newMachine(t)
	m.write(filepath.Join(m.dir, lockfile.Name), "lockVersion: 1\n<<<<<<< HEAD\n")
	m.refuses(providers.Request{Name: "random"}, "corbel.lock:2")
	_, err := m.run().Install(t.Context(), true)
	m.failed(err, "corbel.lock:2")
}

func TestOutsideAProjectNothingIsWritten(t *testing.T) {
	m := newMachine(t)
	m.dir = ""
	m.mirrored("1.0.0")
	m.loads(widget, widgetSource, "1.0.0")
	if m.lockText() != "" {
		t.Error("wrote a lock file")
	}
}
