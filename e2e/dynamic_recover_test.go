package e2e

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestAnObjectOfADynamicProviderCanBeAdopted(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import os, pathlib
from pulumi import dynamic

class Notes(dynamic.ResourceProvider):
    def create(self, props):
        pathlib.Path("note.txt").write_text(props["text"])
        os._exit(1)

    def read(self, id, props):
        return dynamic.ReadResult(id, {**props, "text": pathlib.Path(id).read_text()})

class Note(dynamic.Resource):
    pass

Note(Notes(), "note", {"text": "one"})
`)
	u.run("stack", "init", "dev")
	u.try("up", "--yes", "--skip-preview").exits(1).says("in doubt")
	u.run("recover", "--adopt", "note=note.txt")
	u.run("stack", "export").says(`"id": "note.txt"`)
}
