package catalog

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry/registrytest"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestLookupOrder(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0", "9.0.0")
	m.mirrored("0.9.0")
	for _, want := range []string{
		m.mirroredZip("1.0.0", "widget 1.0.0"),
		filepath.Dir(m.mirrored("1.0.0")),
		filepath.Dir(m.unpackedIn(filepath.Join(m.home, "plugins"), tfregistry.OpenTofuHost, "1.0.0")),
		m.write(filepath.Join(m.bin, executableName("1.0.0")), "widget 1.0.0"),
	} {
		if got := m.install(false)[0].Path; got != want {
			t.Fatalf("found %s, want %s", got, want)
		}
		m.said()
		m.must(os.RemoveAll(want))
	}
	if asked := m.registry.Requests(); len(asked) > 0 {
		t.Errorf("asked for %v", asked)
	}
	m.loads(widget, widgetSource, "1.0.0")
	m.said("info: downloading")
}

func TestMirrorBuildMustMatchItsPin(t *testing.T) {
	m := newMachine(t)
	binary := m.mirrored("1.0.0")
	m.install(false)
	m.write(binary, "altered")
	m.refuses(widget, declaredAt, filepath.Dir(binary)+" does not match its pin")
	m.write(filepath.Join(m.bin, executableName("1.0.0")), "widget 1.0.0")
	if got := m.install(false)[0].Path; filepath.Dir(got) != m.bin {
		t.Errorf("used %s", got)
	}
	m.said("warning: passing over")
}

func TestMirrorPinFromAnotherPlatform(t *testing.T) {
	m := newMachine(t)
	m.mirrored("1.0.0")
	m.install(false)
	m.editHashes(func(r lockfile.Release) {
		r[registrytest.OtherPlatform] = lockfile.Hashes{Contents: fetch.Contents{}.Hash()}
		delete(r, tfregistry.Platform)
	})
	m.loads(widget, widgetSource, "1.0.0")
	m.said("warning: has no hash for " + tfregistry.Platform)
	if release := m.pins()["widget"].Releases["1.0.0"]; len(release) != 2 {
		t.Errorf("pinned %v", release)
	}
	m.loads(widget, widgetSource, "1.0.0")
	m.said()
}

func TestRegistryPinFromAnotherPlatform(t *testing.T) {
	m := newMachine(t)
	m.publish("1.0.0")
	m.install(false)
	complete := m.lockText()
	keepArchiveHashOnly := func() {
		m.editHashes(func(r lockfile.Release) {
			r[tfregistry.Platform] = lockfile.Hashes{Archive: r[tfregistry.Platform].Archive}
		})
	}
	completes := func(remarks ...string) {
		t.Helper()
		keepArchiveHashOnly()
		m.loads(widget, widgetSource, "1.0.0")
		m.said(remarks...)
		if m.lockText() != complete {
			t.Errorf("the lock file became\n%s", m.lockText())
		}
		m.home = t.TempDir()
	}
	completes() // by the receipt of the installed copy

	archive := m.mirroredZip("1.0.0", "widget 1.0.0")
	completes()
	keepArchiveHashOnly()
	m.mirroredZip("1.0.0", "altered")
	m.refuses(widget, "does not match its pin")
	m.must(os.Remove(archive))

	m.mirrored("1.0.0")
	completes("info: downloading")
	m.registry.Stop()
	completes("warning: trusting it")
}

func TestLargeFilesAreHashedOnce(t *testing.T) {
	m := newMachine(t)
	h, path := newHasher(m.home, nil), m.write(filepath.Join(m.bin, "large"), strings.Repeat("a", rememberFrom))
	hash := func() string {
		digest, err := h.file(t.Context(), path)
		m.must(err)
		return digest
	}
	genuine, planted := hash(), strings.Repeat("0", 64)
	memo, err := os.ReadFile(h.memoPath(path))
	m.must(err)
	m.write(h.memoPath(path), strings.Replace(string(memo), genuine, planted, 1))
	if hash() != planted {
		t.Error("the file was read again")
	}
	if runtime.GOOS == "windows" {
		return
	}
	before, err := os.Stat(path)
	m.must(err)
	replacement := m.write(path+".new", strings.Repeat("b", rememberFrom))
	m.must(os.Chtimes(replacement, before.ModTime(), before.ModTime()))
	m.must(os.Rename(replacement, path))
	if got := hash(); got == planted || got == genuine {
		t.Error("another file of the same size and time passed for the first")
	}
}

func TestRealProviderFromARegistry(t *testing.T) {
	binaries, _ := filepath.Glob(filepath.Join(testenv.Mirror(t, "tls"), "*", "hashicorp", "tls", "*", tfregistry.Platform, "terraform-provider-tls*"))
	if len(binaries) == 0 {
		t.Fatal("the mirror has no tls provider")
	}
	m := newMachine(t)
	m.registry.PublishFile("hashicorp/tls", "4.0.0", binaries[0])
	m.declare("tls", "hashicorp/tls", "~> 4.0")
	pkg, err := m.run().Load(t.Context(), providers.Request{Name: "tls"})
	m.must(err)
	_, err = pkg.Schema(t.Context())
	m.must(err)
}
