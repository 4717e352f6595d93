//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// repairs wants drift that says the texts, which one `up --refresh` ends.
func (u *user) repairs(texts ...string) {
	u.t.Helper()
	u.try("drift").exits(7).says(texts...)
	u.try("drift").exits(7)
	u.run("up", "--yes", "--refresh")
	u.run("drift").says("no drift")
}

func TestDriftOfATerraformFile(t *testing.T) {
	mirror := testenv.Mirror(t, "local")
	t.Parallel()
	u := newUser(t, "CORBEL_PLUGIN_PATH="+mirror)
	u.write("Pulumi.yaml", `name: app
runtime: yaml
packages: {local: "terraform:hashicorp/local"}
resources:
  note: {type: "local:File", properties: {filename: note.txt, content: mine}}`)
	u.run("up", "--yes")
	u.run("drift")
	u.write("note.txt", "theirs")
	u.repairs("note (local:File): gone") // which is how this provider reads other content
	if got := u.read("note.txt"); got != "mine" {
		t.Errorf("the file holds %q", got)
	}
}

func TestDriftOfAPluginsObject(t *testing.T) {
	u := shelfUser(t, `resources: {box: {type: "shelf:Box", properties: {color: red, content: buttons}}}
outputs: {name: "${box.name}"}`)
	u.run("up", "--yes")
	u.run("drift")
	u.edit("shelf/"+u.output("name"), "buttons", "moths")
	u.repairs(`"buttons" => "moths"`)
	if err := os.Remove(filepath.Join(u.dir, "shelf", u.output("name"))); err != nil {
		t.Fatal(err)
	}
	u.repairs("gone")
	u.shelfHolds(u.output("name"))
}

func TestDriftDuringARunAndInDoubt(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
resources:
  thing: {type: fake:Thing, properties: {name: thing}}
  slow: {type: fake:Thing, properties: {name: slow, input: "${thing.output}", waitFor: never}}`)
	running := s.start("up", "--yes").reaches("create slow")
	s.try("drift").exits(1).says("another run is changing", "1 unchanged")
	running.kill()
	s.try("drift").exits(1).says("slow (fake:Thing): not checked: its create is in doubt", "incomplete", "corbel recover")
	s.run("drift", "--exclude", "slow").says("no drift")
}
