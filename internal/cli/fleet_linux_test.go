package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// twoProjects has an app that waits for the gate in net. Without the file `go` there, that never ends.
func twoProjects(t *testing.T) string {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"net": `resources: {slow: {type: "command:local:Command", properties: {create: 'echo wait""ing; until [ -e go ]; do sleep 0.02; done'}}}
outputs: {said: "${slow.stdout}"}`,
		"app": `resources:
  net: {type: "pulumi:pulumi:StackReference", properties: {name: organization/net/dev}}
  pet: {type: random:RandomPet, properties: {prefix: "${net.outputs.said}"}}`,
	} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o755); err != nil {
			t.Fatal(err)
		}
		write(t, dir, name+"/Pulumi.yaml", "name: "+name+"\nruntime: yaml\n"+text)
	}
	return dir
}

func TestAFleetIsConfirmedOnce(t *testing.T) {
	dir := twoProjects(t)
	write(t, dir, "net/go", "")
	onTerminal(t, dir, "corbel", "up", "--all").expect("changes to 2 stacks? " + question).press("no\n").expect("nothing was changed").exits(exitFailed)
	wantOutput(t, dir, exitDone, "has 0 resources", "-C", "net", "stack")

	s := onTerminal(t, dir, "corbel", "up", "--all").expect(question).press("details\n").expect("sleep 0.02; done").expect(question).press("yes\n")
	if s.expect("Updating app/dev").expect("STACK").exits(exitDone); strings.Count(s.all, "Previewing update of app/dev") != 2 {
		t.Errorf("want the preview once, and once more in detail:\n%s", s.all)
	}
	onTerminal(t, dir, "corbel", "up", "--all").expect("none").exits(exitDone)
	onTerminal(t, dir, "corbel", "destroy", "--all").expect("resources of 2 stacks? " + question).press("y\n").
		expect("Destroying app/dev").expect("Destroying net/dev").exits(exitDone)
}

func TestAnInterruptedFleetStartsNothingAndSumsUp(t *testing.T) {
	dir := twoProjects(t)
	s := onTerminal(t, dir, "corbel", "up", "--all", "--yes").expect("waiting").press(ctrlC).expect("second Ctrl-C")
	write(t, dir, "net/go", "")
	s.expect("STACK").expect("cancelled").expect("it was not started").expect("interrupted").exits(exitFailed)
	wantOutput(t, dir, exitDone, "slow", "-C", "net", "stack")
	wantOutput(t, dir, exitDone, "has 0 resources", "-C", "app", "stack")
}

func TestAFleetAsksForItsPassphraseOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("derives several keys")
	}
	dir := twoProjects(t)
	write(t, dir, "net/go", "")
	onTerminal(t, dir, "corbel", "up", "--all", "--yes", "--secrets-provider", "passphrase").
		expect("New passphrase").pressHidden("sesame\n").expect("again").pressHidden("sesame\n").expect("STACK").exits(exitDone)
	onTerminal(t, dir, "corbel", "destroy", "--all").expect("Passphrase").pressHidden("sesame\n").expect(question).press("yes\n").expect("STACK").exits(exitDone)
}
