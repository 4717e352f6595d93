package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry/registrytest"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestTheReadmesFirstCommandDeploysFromAFreshClone(t *testing.T) {
	git := testenv.Tool(t, "git")
	checkout, _ := filepath.Abs("..")
	if _, err := os.Stat(filepath.Join(checkout, ".git")); err != nil {
		t.Skip("this is not a git checkout")
	}
	t.Parallel()
	u := newUser(t)
	if out, err := exec.Command(git, "clone", "--quiet", "file://"+filepath.ToSlash(checkout), u.dir).CombinedOutput(); err != nil {
		t.Fatalf("cloning: %v\n%s", err, out)
	}
	const command = "go run ./cmd/corbel -C examples/quickstart up --yes"
	if !strings.Contains(u.read("README.md"), command) {
		t.Errorf("the README does not have %q", command)
	}
	cmd := exec.Command("go", strings.Fields(command)[1:]...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), "CORBEL_HOME="+u.home, "CORBEL_BACKEND_URL=file://"+u.home, "PULUMI_STACK=", "PULUMI_IGNORE_AMBIENT_PLUGINS=true")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	if note := u.read("examples/quickstart/out/grace.txt"); !strings.HasPrefix(note, "Hello, grace.") {
		t.Errorf("the file holds %q", note)
	}
	if out, err := exec.Command(git, "-C", u.dir, "status", "--short").CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("the clone is no longer clean: %v\n%s", err, out)
	}
}

func TestAProviderIsInstalledFromARegistryAndPinned(t *testing.T) {
	t.Parallel()
	registry, mirror := registrytest.New(t), faketf.Build(t)
	registry.PublishFile("corbel/fake", "1.0.0", faketf.Binary(mirror, "1.0.0"))
	u := newUser(t, "FAKETF_DIR="+t.TempDir()).with(registry.Env())
	u.write("Pulumi.yaml", "name: shop\nruntime: yaml\npackages: {fake: terraform:corbel/fake}\nresources:\n  a: {type: fake:Thing}\n")
	u.run("up", "--yes")
	pinned := u.read("corbel.lock")
	if !strings.Contains(pinned, "1.0.0") || strings.Count(pinned, "zh:") < 2 {
		t.Errorf("the lock file lacks the version, or the hashes of other platforms:\n%s", pinned)
	}

	registry.PublishFile("corbel/fake", "2.0.0", faketf.Binary(mirror, "2.0.0"))
	u.run("plugin", "rm", "--all", "--yes")
	if u.run("preview", "--expect-no-changes"); u.read("corbel.lock") != pinned {
		t.Errorf("a preview moved the pin:\n%s", u.read("corbel.lock"))
	}
	u.run("install", "--upgrade").says("2.0.0")
	registry.Stop()
	u.run("destroy", "--yes")
}
