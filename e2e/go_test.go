package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// newBuilder is a user with the machine's own home and settings, where build tools keep their caches.
func newBuilder(t *testing.T, tools ...string) *user {
	path := os.Getenv("PATH")
	for _, tool := range tools {
		path += string(os.PathListSeparator) + filepath.Dir(testenv.Tool(t, tool))
	}
	var inherited []string
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "CORBEL_") && !strings.HasPrefix(entry, "PULUMI_") {
			inherited = append(inherited, entry)
		}
	}
	return newUser(t, inherited...).with("PATH="+path, "PULUMI_HOME="+t.TempDir())
}

// requireCheckout makes the project a Go module that uses this checkout. It has the checkout's
// requirements in place of `go mod tidy`, which needs a proxy.
func (u *user) requireCheckout(t *testing.T, name string) {
	const module = "github.com/corbel-iac/corbel"
	checkout, _ := filepath.Abs("..")
	u.write("go.mod", strings.Replace(fromCheckout(t, "go.mod"), module, name, 1)+"require "+module+" v0.0.0\nreplace "+module+" => "+strconv.Quote(checkout)+"\n")
	u.write("go.sum", fromCheckout(t, "go.sum"))
}

// livesThrough takes a project from the go or java template through up, no changes, an edit and a
// replacement. Its file holds the pet's length as the text two, which becomes three.
func (u *user) livesThrough(file, two, three string) {
	u.t.Helper()
	u.run("up", "--yes")
	pet, password := u.output("pet"), u.output("password")
	if strings.Count(pet, "-") != 1 || len(password) != 24 || u.output("message") != "Hello, "+pet+"!" {
		u.t.Fatalf("the pet is %q, and the password has %d characters", pet, len(password))
	}
	if strings.Contains(u.run("stack", "output").stdout, password) {
		u.t.Error("the password is not a secret")
	}
	u.run("preview", "--expect-no-changes")

	u.run("config", "set", "greeting", "Hi")
	u.edit(file, two, three)
	u.previews("replace pet")
	u.run("up", "--yes", "--skip-preview")
	if pet = u.output("pet"); strings.Count(pet, "-") != 2 || u.output("message") != "Hi, "+pet+"!" || u.output("password") != password {
		u.t.Errorf("after the edit the pet is %q, and the message %q", pet, u.output("message"))
	}
}

// holdsPassword checks whether the state has the templates' password.
func (u *user) holdsPassword(want bool) {
	u.t.Helper()
	if state := u.run("stack", "export").stdout; strings.Contains(state, "RandomPassword::password") != want {
		u.t.Errorf("want the password in the state to be %t:\n%s", want, state)
	}
}

const pulumiGoModule = "testdata/pulumi-go"

var pulumisGoSDK = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-C", pulumiGoModule, "github.com/pulumi/pulumi-random/sdk/v4/go/random").CombinedOutput()
})

// awaitPulumisGoSDK spares tests that use pulumiGoModule's versions from each compiling it, for minutes.
func awaitPulumisGoSDK(t *testing.T) {
	if out, err := pulumisGoSDK(); err != nil {
		t.Fatalf("compiling Pulumi's SDK: %v\n%s", err, out)
	}
}

func TestGoProgram(t *testing.T) {
	t.Parallel()
	u := newBuilder(t, "go")
	u.run("new", "go", "--yes", "--generate-only")
	u.run("stack", "init", "dev")
	u.try("preview").exits(1).says("corbel install")
	awaitPulumisGoSDK(t)
	indirect := regexp.MustCompile(`(?m)^.* // indirect$`).FindAllString(fromCheckout(t, "e2e/"+pulumiGoModule+"/go.mod"), -1)
	u.write("go.mod", u.read("go.mod")+"\nrequire (\n"+strings.Join(indirect, "\n")+"\n)\n")
	u.run("install")
	u.livesThrough("main.go", "pulumi.Int(2)", "pulumi.Int(3)")

	const place = "password, err := random"
	u.edit("main.go", place, `switch config.Get(ctx, "fail") { case "error": return config.ErrMissingVar; case "panic": panic("out of pets") }; `+place)
	u.run("config", "set", "fail", "error")
	u.try("up", "--yes", "--skip-preview").exits(1).says("missing required configuration variable")
	u.run("config", "set", "fail", "panic")
	u.try("up", "--yes", "--skip-preview").exits(1).says("out of pets", "main.go:21")
	u.edit("main.go", `panic("out`, `panik("out`)
	u.try("up", "--yes").exits(1).says("main.go:21:", "undefined: panik")
	u.holdsPassword(true)

	u.run("destroy", "--yes")
	u.holdsPassword(false)
}

func TestGoComponentFromYAML(t *testing.T) {
	t.Parallel()
	u := newBuilder(t, "go")
	awaitPulumisGoSDK(t)
	if err := os.CopyFS(filepath.Join(u.dir, "greetings"), os.DirFS(pulumiGoModule)); err != nil {
		t.Fatal(err)
	}
	u.write("Pulumi.yaml", `name: cards
runtime: yaml
packages:
  greetings: ./greetings
resources:
  card:
    type: greetings:Card
    properties: {greeting: Hello, words: 2}
outputs:
  text: ${card.text}
`)
	u.run("up", "--yes")
	if text := u.output("text"); !strings.HasPrefix(text, "Hello, ") || strings.Count(text, "-") != 1 {
		t.Errorf("the card says %q", text)
	}
	u.previews()
	u.edit("Pulumi.yaml", "words: 2", "words: 3")
	u.previews("replace card-pet")
	u.edit("Pulumi.yaml", "words: 3", "wordz: 3")
	u.try("preview").exits(1).says("Pulumi.yaml:8", `"words"`)
	u.run("destroy", "--yes").says("card-pet")
}
