package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecoverWalksThroughEachDoubt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "Pulumi.yaml", "name: app\nruntime: yaml\n")
	wantOutput(t, dir, exitDone, "dev", "stack", "init", "dev")
	const provider = "urn:pulumi:dev::app::pulumi:providers:local::default"
	var pending []string
	for _, name := range []string{"a", "b", "c", "d"} {
		pending = append(pending, strings.NewReplacer("NAME", name, "PROVIDER", provider).Replace(`{"type": "creating", "resource": {
			"urn": "urn:pulumi:dev::app::local:index/file:File::NAME", "type": "local:index/file:File", "custom": true,
			"provider": "PROVIDER::1", "inputs": {"filename": "NAME.txt", "content": "text"}}}`))
	}
	write(t, dir, "doubts.json", `{"version": 3, "deployment": {"pending_operations": [`+strings.Join(pending, ",")+`],
		"resources": [{"urn": "`+provider+`", "type": "pulumi:providers:local", "custom": true, "id": "1",
			"corbel": {"package": {"source": "builtin"}}}]}}`)
	wantOutput(t, dir, exitDone, "", "stack", "import", "--file", "doubts.json")
	write(t, dir, "a.txt", "text")

	const which = "(adopt/drop/retry/leave) "
	s := onTerminal(t, dir, "corbel", "recover").expect("1 of 4: A run was creating a").expect("filename: a.txt").expect(which)
	s.press("what\n").expect(which).press("adopt\n").expect("Its ID: ").press("wrong.txt\n").expect("no object has the ID").expect(which)
	s.press("adopt\n").expect("Its ID: ").press("a.txt\n").expect("2 of 4").expect(which)
	s.press("drop\n").expect("3 of 4").expect(which)
	s.press("retry\n").expect("it is created").expect("4 of 4").expect(which)
	s.press("\n").expect("the outcome of 1 change is unknown").exits(exitFailed)

	wantOutput(t, dir, exitDone, "a.txt", "stack", "--show-ids")
	wantOutput(t, dir, exitFailed, "File::d", "recover")
	if made := must(filepath.Glob(filepath.Join(dir, "?.txt"))); len(made) != 2 || string(must(os.ReadFile(filepath.Join(dir, "c.txt")))) != "text" {
		t.Errorf("the files are %q, want a.txt and c.txt", made)
	}
}
