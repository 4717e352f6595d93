package e2e

import (
	"strings"
	"testing"
)

const rolledProgram = `
resources:
  base: {type: fake:Thing, properties: {name: base, size: 1}}
  pet: {type: random:RandomPet, properties: {keepers: {round: "1"}}}
  top: {type: fake:Thing, properties: {name: top, input: "${pet.id}"}, options: {dependsOn: ["${base}"]}}
outputs: {pet: "${pet.id}"}`

// failLast changes every resource, and adds one that fails after all the others.
func (s site) failLast() {
	s.change("size: 1", "size: 2")
	s.change(`round: "1"`, `round: "2"`)
	s.change("outputs:", `  added: {type: fake:Thing, properties: {name: added, input: "${top.output}"}}
  last: {type: fake:Thing, properties: {name: last, input: "${added.id}", fail: create}}
outputs:`)
}

func TestRollbackOnFailure(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, rolledProgram)
	pet := s.output("pet")
	s.failLast()
	s.tryUp("--rollback-on-failure").exits(1).says("Rolling back site/dev", "has been rolled back")
	s.didInOrder("update base", "update top", "create added", "create last", "delete added", "update top", "update base")
	s.equal("the pet", s.output("pet"), pet)
	s.run("stack", "history").says("rollback", "update 2 failed")
	s.program(rolledProgram)
	s.settled()
}

func TestRollbackOnFailureAsAProjectSetting(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, rolledProgram+"\noptions: {rollbackOnFailure: true}")
	s.failLast()
	s.change("{name: added, input: \"${top.output}\"}}", "{name: added, input: \"${top.output}\"}, options: {protect: true}}")
	s.tryUp().exits(1).says("added: a rollback cannot undo this", "added: it is not rolled back", "except for what the warnings name")
	s.tracks("base", "pet", "top", "added")
	s.equal("the size", s.objects()["base"].Size, 1)
	if got := s.tryUp("--rollback-on-failure=false").exits(1); strings.Contains(got.stdout+got.stderr, "oll") {
		t.Errorf("the flag did not override the setting:\n%s%s", got.stdout, got.stderr)
	}
}

func TestRollbackAfterAFailure(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, rolledProgram)
	pet := s.output("pet")
	s.failLast()
	s.tryUp().exits(1)
	s.try("rollback").exits(2).says("--yes")
	s.run("rollback", "--yes").says("after update 1", "pet (random:RandomPet): restore")
	s.equal("the pet", s.output("pet"), pet)
	s.program(rolledProgram)
	s.settled()
}

func TestRollbackToAnEarlierUpdate(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, rolledProgram)
	s.change(`round: "1"`, `round: "2"`)
	s.up()
	s.program("resources: {}")
	s.up()
	s.run("stack", "rename", "prod")
	s.calls()
	s.run("rollback", "--to", "1", "--preview-only").says("top: it comes back empty")
	s.try("rollback", "--to", "9", "--yes").exits(1).says("there is no update 9")
	s.did()
	s.run("rollback", "--to", "1", "--yes")
	s.equal("the rewired input", s.objects()["top"].Input, s.output("pet"))
	s.program(rolledProgram)
	s.settled()
}

func TestARollbackRefusesWhatItCannotRestore(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, strings.Replace(rolledProgram, `input: "${pet.id}"`, `input: "hi ${pet.id}"`, 1))
	s.change(`round: "1"`, `round: "2"`)
	s.up()
	s.calls()
	s.try("rollback", "--yes").exits(1).says("top: input: it was computed from pet")
	s.did()

	s.program(`resources: {run: {type: command:local:Command, properties: {create: "true", triggers: [{fn::fileAsset: page.txt}]}}}`)
	for _, content := range []string{"one", "two"} {
		s.write("page.txt", content)
		s.up()
	}
	s.try("rollback", "--yes").exits(1).says("run: triggers: ", "page.txt no longer has the content")
	s.write("page.txt", "one")
	s.run("rollback", "--yes")
}

// failingStep fails once the resource named file has been settled.
const failingStep = `
  bad: {type: command:local:Command, properties: {create: "false"}, options: {dependsOn: ["${file}"]}}`

func fileProgram(name, content string) string {
	return "resources:\n  " + name + ": {type: local:File, properties: {filename: page.txt, content: " + content + "}}"
}

func TestARollbackLeavesWhatARefreshFound(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, fileProgram("file", "one"))
	s.write("page.txt", "two")
	s.program(fileProgram("file", "two") + failingStep)
	s.tryUp("--refresh", "--rollback-on-failure").exits(1).says("has been rolled back")
	s.equal("the file", s.read("page.txt"), "two")
}

func TestARollbackRepairsAnObjectThatANewOneOverwrote(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, fileProgram("first", "one"))
	s.program(fileProgram("file", "two") + failingStep)
	s.tryUp("--rollback-on-failure").exits(1).says("has been rolled back")
	s.equal("the file", s.read("page.txt"), "one")
}

func TestARollbackRewiresThroughAnUpdatedResource(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, `
resources:
  pet: {type: random:RandomPet, properties: {keepers: {round: "1"}}, options: {deleteBeforeReplace: true}}
  echo: {type: command:local:Command, properties: {create: 'echo "url/$PET"', environment: {PET: "${pet.id}"}}}
  file: {type: local:File, properties: {filename: page.txt, content: "${echo.stdout}"}}
outputs: {pet: "${pet.id}"}`)
	s.change(`round: "1"`, `round: "2"`)
	s.change("\noutputs:", failingStep+"\noutputs:")
	s.tryUp("--rollback-on-failure").exits(1).says("has been rolled back")
	s.equal("the file", s.read("page.txt"), "url/"+s.output("pet"))
}

func TestAnUndoKeepsWhatALeftResourceWasMadeFrom(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, `
resources:
  pet: {type: random:RandomPet, properties: {keepers: {round: "1"}}, options: {deleteBeforeReplace: true}}
  echo: {type: command:local:Command, properties: {create: 'echo "url/$PET"', environment: {PET: "${pet.id}"}}}
  file: {type: local:File, properties: {filename: page.txt, content: "at ${echo.stdout}"}}
outputs: {pet: "${pet.id}"}`)
	s.change(`round: "1"`, `round: "2"`)
	s.change("\noutputs:", failingStep+"\noutputs:")
	s.tryUp("--rollback-on-failure").exits(1).says("pet: it is not rolled back", "file: content: it is not rolled back")
	s.equal("the file", s.read("page.txt"), "at url/"+s.output("pet"))
}

func TestARollbackKeepsANameGivenByHand(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, fileProgram("first", "one"))
	s.program(fileProgram("first", "two"))
	s.up()
	s.run("state", "rename", "first", "file", "--yes")
	s.run("rollback", "--yes")
	s.program(fileProgram("file", "one"))
	s.settled()
}

func TestACommandInDoubtCanBeAdopted(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, fileProgram("file", "one"))
	s.program(`resources:
  job: {type: command:local:Command, properties: {create: "echo ran >> log; sleep 600"}, options: {customTimeouts: {create: 1s}}}`)
	s.tryUp().exits(1).says("in doubt")
	s.try("preview").exits(1).says("some deletes are waiting")
	s.run("recover", "--adopt", "job=job").says("Adopted 1 object")
	s.up()
	s.equal("the log", s.read("log"), "ran\n")
}
