package catalog

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry/registrytest"
)

func TestDownloadPinsEveryPlatform(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0", "1.10.0", "1.9.0", "2.0.0-rc1")
	m.registry.Publish(registrytest.Release{Address: "acme/widget", Version: "3.0.0", Protocols: []string{"7.0"}})
	m.loads(widget, widgetSource, "1.10.0")
	m.said("info: downloading acme/widget 1.10.0")
	release := m.pins()["widget"].Releases["1.10.0"]
	if own, other := release[tfregistry.Platform], release[registrytest.OtherPlatform]; own.Contents == "" || own.Archive == "" || other.Archive == "" || other.Contents != "" {
		t.Errorf("pinned %v", release)
	}
	binary, err := os.ReadFile(filepath.Join(m.plugins()[0].Path, executableName("1.10.0")))
	if err != nil || string(binary) != "widget 1.10.0" {
		t.Errorf("installed %q, %v", binary, err)
	}

	asked := len(m.registry.Requests())
	m.loads(widget, widgetSource, "1.10.0")
	m.said()
	if again := m.registry.Requests()[asked:]; len(again) > 0 {
		t.Errorf("a second run asked for %v", again)
	}
}

func TestBadReleasesInstallNothing(t *testing.T) {
	for name, test := range map[string]struct {
		release registrytest.Release
		want    string
	}{
		"tampered zip":     {registrytest.Release{Fault: registrytest.TamperedZip}, "does not match its published checksum"},
		"tampered sums":    {registrytest.Release{Fault: registrytest.TamperedSums}, "no valid signature"},
		"wrong key":        {registrytest.Release{Fault: registrytest.WrongKey}, "no valid signature"},
		"missing keys":     {registrytest.Release{Fault: registrytest.MissingKeys}, "gives no signing key"},
		"missing platform": {registrytest.Release{Platforms: []string{registrytest.OtherPlatform}}, "no build of acme/widget 1.0.0 for " + tfregistry.Platform},
		"old protocol":     {registrytest.Release{Protocols: []string{"4.0"}}, "neither plugin protocol 5 nor 6"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			test.release.Address, test.release.Version = "acme/widget", "1.0.0"
			m.registry.Publish(test.release)
			for _, version := range []string{"", "1.0.0"} {
				m.declare("widget", "acme/widget", version)
				m.refuses(widget, declaredAt+`: package "widget": `, test.want)
			}
			if plugins, staged := m.plugins(), namesIn(filepath.Join(m.home, "plugins", stagingName)); len(plugins)+len(staged) > 0 {
				t.Errorf("left %v and %v", plugins, staged)
			}
		})
	}
}

func TestAbsencesAreToldApart(t *testing.T) {
	m := newMachine(t)
	m.refuses(widget, declaredAt, "has no provider acme/widget")
	m.publish("1.0.0")
	for _, version := range []string{"2.0.0", "~> 2.0"} {
		m.declare("widget", "acme/widget", version)
		m.refuses(widget, `that fits "`+version+`"; its newest is 1.0.0`)
	}
	m.registry.Stop()
	m.refuses(widget, declaredAt, "cannot reach the registry", "CORBEL_PLUGIN_PATH")
}

func TestExpiredKeyDrawsAWarning(t *testing.T) {
	m := newMachine(t)
	m.registry.Publish(registrytest.Release{Address: "acme/widget", Version: "1.0.0", Fault: registrytest.ExpiredKey})
	m.loads(widget, widgetSource, "1.0.0")
	m.said("warning: has expired", "info: downloading")
}

func TestPrivateHostIsPartOfTheSource(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.mirrored("2.0.0")
	address := strings.TrimPrefix(m.registry.URL, "http://") + "/acme/widget"
	m.declare("widget", address, "")
	m.loads(widget, "terraform:"+address, "1.0.0")
	if plugins := m.plugins(); len(plugins) != 2 || plugins[1].Source != "terraform:"+address {
		t.Errorf("listed %v", plugins)
	}
}

func TestOnlyUpgradeMovesAPin(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.loads(widget, widgetSource, "1.0.0")
	m.loads(providers.Request{Name: "random"}, providers.BuiltinSource, "")
	pinned := m.lockText()

	m.publish("1.1.0", "2.0.0")
	m.mirrored("1.0.5")
	m.home = t.TempDir()
	m.loads(widget, widgetSource, "1.0.0")
	if m.install(false); m.lockText() != pinned {
		t.Errorf("install changed the lock file to\n%s", m.lockText())
	}
	m.declare("widget", "acme/widget", "~> 1.1")
	m.refuses(widget, declaredAt, "pins version 1.0.0", "~> 1.1", "corbel install --upgrade")
	_, err := m.run().Install(t.Context(), false)
	m.failed(err, "corbel install --upgrade")

	m.install(true)
	m.loads(widget, widgetSource, "1.1.0")
	if pins := m.pins(); len(pins) != 1 || len(pins["widget"].Releases) != 1 {
		t.Errorf("stale pins remain: %v", pins)
	}
}

func TestUpgradeWithoutARegistry(t *testing.T) {
	m := newMachine(t)
	m.registry.Stop()
	m.mirrored("1.0.0")
	m.install(false)
	newer := m.mirrored("1.1.0")
	if got := m.install(true)[0].Version; got != "1.1.0" {
		t.Errorf("upgraded to %s", got)
	}
	m.said("warning: only the versions on this machine")

	m.must(os.Remove(newer))
	_, err := m.run().Install(t.Context(), true)
	m.failed(err, "cannot reach the registry")
	if got := m.pins()["widget"].Version; got != "1.1.0" {
		t.Errorf("the pin moved back to %s", got)
	}
}

func TestRepublishedReleaseIsRefused(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.install(false)
	m.registry.Publish(registrytest.Release{Address: "acme/widget", Version: "1.0.0", Binary: []byte("other")})
	m.home = t.TempDir()
	m.refuses(widget, "does not match its pin")
	m.editHashes(func(r lockfile.Release) {
		r[tfregistry.Platform] = lockfile.Hashes{Contents: r[tfregistry.Platform].Contents}
	})
	m.refuses(widget, "does not match its pin")
	_, err := m.run().Install(t.Context(), true)
	m.failed(err, "does not match its pin")
	if plugins := m.plugins(); len(plugins) > 0 {
		t.Errorf("installed %v", plugins)
	}
}

func TestAlteredInstallIsRefusedEvenWithoutAPin(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.write(filepath.Join(m.install(false)[0].Path, executableName("1.0.0")), "altered")
	m.refuses(widget, "has been altered")
	m.dir = t.TempDir()
	m.refuses(widget, "has been altered")
}

func TestRacingInstallsAllSucceed(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	var work sync.WaitGroup
	for range 6 {
		options := m.run().options
		options.Report = nil
		work.Go(func() {
			if _, err := New(options).Install(t.Context(), false); err != nil {
				t.Error(err)
			}
		})
	}
	work.Wait()
	m.registry.Stop()
	m.loads(widget, widgetSource, "1.0.0")
}

func TestInterruptedDownload(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	var once sync.Once
	halfway := make(chan struct{})
	stalling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stall := false
		if strings.HasSuffix(r.URL.Path, ".zip") {
			once.Do(func() { stall = true })
		}
		if !stall {
			m.registry.ServeHTTP(w, r)
			return
		}
		close(halfway)
		<-r.Context().Done()
	}))
	defer stalling.Close()
	c := m.run()
	c.options.Env = []string{tfregistry.OverrideVariable + "=" + stalling.URL}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := c.Load(ctx, widget)
		result <- err
	}()
	<-halfway
	if plugins, _ := c.Plugins(); len(plugins) > 0 {
		t.Errorf("a download in progress is listed: %v", plugins)
	}
	_, err := c.Load(t.Context(), providers.Request{Name: "random"}) // another package does not wait
	m.must(err)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_, err = c.Load(t.Context(), widget)
	m.must(err)
}

func TestPluginCommands(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0", "1.1.0", "2.0.0")
	m.mirrored("0.5.0")
	m.write(filepath.Join(m.bin, executableName("0.1.0")), "x")
	c := m.run()
	for _, test := range [][3]string{{"acme/widget", "", "2.0.0"}, {"terraform:acme/widget@1.0.0", "", "1.0.0"}, {"acme/widget", "~> 1.0", "1.1.0"}} {
		if plugin, err := c.InstallPlugin(t.Context(), Wanted{Source: test[0], Version: test[1]}); err != nil || plugin.Version != test[2] || plugin.Size == 0 || plugin.InstallTime.IsZero() {
			t.Errorf("%v: got %+v, %v", test, plugin, err)
		}
	}
	for _, spec := range []string{"pulumi:aws", "aws"} {
		_, err := c.InstallPlugin(t.Context(), Wanted{Source: spec})
		m.failed(err, "the Pulumi plugin aws is not on this machine")
	}
	if m.lockText() != "" {
		t.Error("installing a plugin pinned it")
	}
	plugins := append(m.plugins(), Installed{Path: m.home}, Installed{})
	for _, plugin := range plugins {
		if err := c.RemovePlugin(plugin); (err == nil) != plugin.Removable {
			t.Errorf("removing %+v: %v", plugin, err)
		}
	}
	if left := m.plugins(); len(plugins) != 7 || len(left) != 2 || left[0].Version != "0.5.0" || left[1].Version != "0.1.0" {
		t.Errorf("of %v, %v are left", plugins, left)
	}
}
