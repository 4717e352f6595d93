//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const tankProgram = `
resources:
  tank: {type: fake:Thing, properties: {name: tank, input: water, waitFor: "${pulumi.cwd}/gate"}}
  pump: {type: fake:Thing, properties: {name: pump, input: "${tank.id}"}}`

// interruptedSite was killed while the provider was creating tank, and before that had any effect.
func interruptedSite(t *testing.T, env ...string) site {
	t.Helper()
	s := deployedSite(t, "resources: {}", env...)
	s.program(tankProgram)
	s.start("up", "--yes").reaches("create tank").kill()
	s.openGate()
	s.did("create tank")
	return s
}

func TestS20ACreateThatWasInterrupted(t *testing.T) {
	t.Parallel()
	t.Run("it stays in doubt, and blocks only its dependents", func(t *testing.T) {
		t.Parallel()
		s := interruptedSite(t)
		s.change("resources:", "resources:\n  shed: {type: fake:Thing, properties: {name: shed}}")
		s.tryUp().exits(1).says("tank", "may exist")
		s.try("refresh", "--yes").exits(1).says("tank", "may exist")
		s.did("create shed")
		s.try("destroy", "--yes").exits(1).says("tank", "may exist")
		s.try("recover").exits(1).says("tank", "--adopt", "--drop", "--retry")
		s.did("delete shed")
		s.tracks("creating tank")
	})
	t.Run("adopt", func(t *testing.T) {
		t.Parallel()
		s := interruptedSite(t)
		s.try("recover", "--adopt", "tank=tank").exits(1).says("no object has the ID")
		s.plant("tank", "water")
		s.run("recover", "--adopt", "tank=tank")
		s.up()
		s.sameItems("the creates", s.calls("create"), "create pump")
	})
	t.Run("drop", func(t *testing.T) {
		t.Parallel()
		s := interruptedSite(t)
		s.run("recover", "--drop", "tank")
		s.did()
		s.up()
		s.didInOrder("create tank", "create pump")
	})
	t.Run("retry", func(t *testing.T) {
		t.Parallel()
		s := interruptedSite(t)
		s.program("resources: {broken: {}}")
		s.try("recover", "--retry", "tank", "--drop", "tank").exits(1).says("does not name one resource")
		s.run("recover", "--retry", "tank").says(thingID("tank"), "Nothing is in doubt")
		s.did("create tank")
		s.program(tankProgram)
		s.up()
		s.did("create pump")
		s.settled()
	})
	t.Run("a retry that fails or is killed leaves the doubt", func(t *testing.T) {
		t.Parallel()
		s := interruptedSite(t)
		s.must(os.Remove(filepath.Join(s.dir, "gate")))
		s.start("recover", "--retry", "tank").reaches("create tank").kill()
		s.tracks("creating tank")
		s.openGate()
		s.plant("tank", "water")
		s.try("recover", "--retry", "tank").exits(1).says("creating failed")
		s.tracks("creating tank")
	})
}

func TestACreateWithAPlannedIDIsLookedFor(t *testing.T) {
	t.Parallel()
	s := interruptedSite(t, "FAKETF_PLANS_IDS=1")
	s.plant("tank", "someone else's")
	s.tryUp().exits(1).says(thingID("tank"), "may not be the one")
	s.tracks("creating tank")
	s.must(os.Remove(s.thingFile("tank")))
	s.run("preview").says("left nothing behind")
	s.tracks("creating tank")
	s.up()
	s.didInOrder("create tank", "create pump")
}

// Built-in creates are too quick to kill, so their records are turned into doubts by hand.
func TestBuiltInCreatesAreSettledByLooking(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, `
resources:
  pet: {type: random:RandomPet}
  files: {type: local:File, forEach: [made, missing, other], properties: {filename: "${each.key}.txt", content: text}}
  run: {type: command:local:Command, properties: {create: echo >> runs}}`)
	var document struct {
		Version    int            `json:"version"`
		Deployment map[string]any `json:"deployment"`
	}
	s.run("stack", "export").decode(&document)
	var kept, pending []any
	for _, item := range document.Deployment["resources"].([]any) {
		if record := item.(map[string]any); strings.HasPrefix(record["type"].(string), "pulumi:") {
			kept = append(kept, record)
		} else {
			delete(record, "id")
			delete(record, "outputs")
			pending = append(pending, map[string]any{"type": "creating", "resource": record})
		}
	}
	document.Deployment["resources"], document.Deployment["pending_operations"] = kept, pending
	data, err := json.Marshal(document)
	s.must(err)
	s.write("doubts.json", string(data))
	s.run("stack", "import", "--force", "--file", "doubts.json")
	s.must(os.Remove(filepath.Join(s.dir, "missing.txt")))
	s.write("other.txt", "someone else's")

	s.tryUp().exits(1).says("files-made: its interrupted create had succeeded", "2 created")
	s.tracks("pet", "files-made", "files-missing", "creating files-other", "creating run")
	s.equal("the files", s.read("missing.txt")+s.read("other.txt")+s.read("runs"), "textsomeone else's\n")
	s.run("recover", "--retry", "run", "--retry", "files-other")
	s.equal("the files", s.read("other.txt")+s.read("runs"), "text\n\n")
	s.settled()
}

func TestAnObjectThatATerraformCreateLeftBehindIsReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t, "resources: {half: {type: fake:Thing, properties: {name: half, fail: partial}}}")
	s.tryUp().exits(1)
	s.did("create half")
	s.tracks("half")
	s.previews("replace half")
	s.change(", fail: partial", "")
	s.up()
	s.didInOrder("delete half", "create half")
	s.settled()
}

func TestS21ALockWhoseHolderDied(t *testing.T) {
	t.Parallel()
	s := gatedSite(t)
	up := s.startGatedUp()
	s.try("up", "--yes", "--target", "old").exits(1).says("ada", "since")
	up.kill()
	s.did("create slow")
	s.change("resources:", "resources:\n  shed: {type: fake:Thing, properties: {name: shed}}")
	s.tryUp().exits(1).says("slow", "may exist")
	s.did("create shed")
}

func TestACommandThatRanIsTrackedThoughItsCreateFailed(t *testing.T) {
	t.Parallel()
	s := newSite(t, `resources: {run: {type: command:local:Command, properties: {create: "ln -s nowhere out", update: "rm out; echo x > out", assetPaths: [out]}}}`)
	s.tryUp().exits(1)
	s.previews("update run")
	s.up()
	s.settled()
}
