// Package faketf builds a Terraform provider for tests: corbel/fake, versions 1.0.0 and 2.0.0.
// Version 1.0.0 speaks protocol 5 and 2.0.0 protocol 6, unless FAKETF_PROTOCOL says which.
//
// Its setting dir (or else FAKETF_DIR) names a folder that stands for the world. Each object is
// a file TYPE.NAME.json there, such as thing.a.json, holding its attributes in Terraform's
// spelling; a read sees edits and deletions. The file calls.log gets a line "VERB TYPE NAME" as
// each plan, create, update, delete, read, import, upgrade or move begins. The other settings
// are apiKey (sensitive) and regions (a list), which only have to be valid.
//
// A file VERB.NAME.faults there spoils one create, update, delete or read for each of its lines:
// the call fails with that text and changes nothing, or, if the line is "hang", never returns.
//
// Every type has a name, which is generated if it is left out and forces replacement. Creating
// an object whose name is taken fails. The ID is zones/one/TYPEs/NAME; import takes that or NAME.
//
//	fake:Thing       zone forces replacement. tags, input, size, anything (dynamic) and old
//	                 (deprecated) update in place; output repeats input, once applied.
//	                 timeouts has create and delete. A change waits for delay (such as "50ms"),
//	                 and then until the file waitFor exists. fail makes it fail, quoting input:
//	                   create, update, delete, read  that call fails and changes nothing
//	                   partial                       a create or update happens, and fails
//	                   crash                         a create or update happens, and the process dies
//	                   unknown, inconsistent         a create or update returns a flawed result
//	                   plan                          the plan contradicts the program
//	                 A negative size is refused by validation.
//	fake:Widget      can be moved to a Thing by an alias.
//	fake:Meter       label updates in place; serial is 9007199254740993, and any call with another
//	                 fails. In 2.0.0 its schema version is 1, and the upgrade adds unit.
//	fake:Blob        data is content, gzipped; any call with other bytes fails.
//	fake:Router      routes is a list of {target, weight}.
//	fake:Token       value is generated and is the ID; the schema calls both sensitive.
//	fake:PlainToken  the same, with nothing called sensitive.
//	fake:Relay       reply repeats the map request, in plans too, and is not sensitive.
//	fake:Vault       passwordWo is write-only, and is written to the file when passwordVersion changes.
//	fake:Sloppy      is like the older SDK: it lowers label's case, and turns a null note or tags
//	                 into empty ones.
//	fake:getThing    a data source: name gives id, input and tags.
//	fake:join        a function: separator and parts give result.
//
// FAKETF_TCP=1 makes the provider listen on loopback TCP, and FAKETF_NEEDS_SCHEMA=1 makes it
// insist on being asked for its schema. With FAKETF_PLANS_IDS=1 the plan of a named object has its ID.
package faketf

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// The provider's address and versions.
const (
	Source = "terraform:corbel/fake"
	V1     = "1.0.0"
	V2     = "2.0.0"
)

//go:embed provider/*.go
var sources embed.FS

// These are read before a test can change its environment or directory.
var (
	environment  = os.Environ()
	startDir, _  = os.Getwd()
	userCache, _ = os.UserCacheDir()
	built        = sync.OnceValues(build)
)

// Build returns a filesystem mirror that holds both versions. Tests share it, and must not
// write to it.
func Build(t testing.TB) (mirrorDir string) {
	t.Helper()
	mirrorDir, err := built()
	if err != nil {
		t.Fatalf("building the fake Terraform provider: %v", err)
	}
	return mirrorDir
}

// Binary is the path of one version in a mirror.
func Binary(mirrorDir, version string) string {
	name := "terraform-provider-fake_v" + version
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(mirrorDir, "registry.opentofu.org", "corbel", "fake", version, runtime.GOOS+"_"+runtime.GOARCH, name)
}

// build names the mirror after the sources, so that test processes share one build and leave
// nothing to clean up.
func build() (string, error) {
	sum := sha256.New()
	fmt.Fprintln(sum, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	files, _ := fs.Glob(sources, "provider/*")
	for _, file := range files {
		text, _ := sources.ReadFile(file)
		sum.Write(text)
	}
	parent := filepath.Join(userCache, "corbel-test")
	if userCache == "" {
		parent = filepath.Join(os.TempDir(), "corbel-test")
	}
	mirror := filepath.Join(parent, fmt.Sprintf("faketf-%x", sum.Sum(nil)[:8]))
	if _, err := os.Stat(Binary(mirror, V2)); err == nil {
		return mirror, nil
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", Binary(draft, V1),
		"github.com/corbel-iac/corbel/internal/providers/terraform/faketf/provider")
	cmd.Dir, cmd.Env = startDir, environment
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	// The provider takes its version from its file's name.
	if err := os.MkdirAll(filepath.Dir(Binary(draft, V2)), 0o755); err != nil {
		return "", err
	}
	if err := os.Link(Binary(draft, V1), Binary(draft, V2)); err != nil {
		return "", err
	}
	if err := os.Rename(draft, mirror); err != nil {
		if _, missing := os.Stat(Binary(mirror, V2)); missing != nil { // else another process was first
			return "", err
		}
	}
	return mirror, nil
}
