package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// notesPlugin builds the example's plugin once, into a folder of its own.
var notesPlugin = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(scratch, "notes")
	if out, err := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "../examples/notes/plugin").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the plugin: %w\n%s", err, out)
	}
	built, _ := filepath.Glob(filepath.Join(dir, "*"))
	return strconv.Quote(built[0]), nil
})

func builtNotes(t *testing.T) string {
	if testing.Short() {
		t.Skip("it builds a plugin")
	}
	path, err := notesPlugin()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// keepsNotes takes the program of examples/notes, as written in file, through its life.
func keepsNotes(u *user, file string) {
	u.t.Helper()
	u.write("desk/.keep", "")
	u.run("stack", "init", "dev")
	u.run("config", "set", "notes:folder", filepath.Join(u.dir, "desk"))
	u.previews("create shopping", "create diary", "create diary-1", "create diary-2")
	u.run("up", "--yes")
	u.run("stack", "output", "pages").says("diary-1", "diary-2")
	if page, words := u.read("desk/diary-2"), u.output("words"); page != "4 bytes, page 2" || words != "3" {
		u.t.Errorf("the page says %q, and there are %s words", page, words)
	}
	u.run("preview", "--refresh", "--expect-no-changes")

	u.edit(file, "milk", "oat milk")
	u.previews("update shopping", "update diary-1", "update diary-2")
	if u.run("up", "--yes"); u.read("desk/diary-1") != "8 bytes, page 1" {
		u.t.Errorf("the page now says %q", u.read("desk/diary-1"))
	}
	u.run("destroy", "--yes")
	if left, _ := os.ReadDir(filepath.Join(u.dir, "desk")); len(left) != 1 {
		u.t.Errorf("destroy left %v", left)
	}
}

func TestGoProviderFromYAML(t *testing.T) {
	plugin := builtNotes(t)
	u := example(t, "notes")
	u.edit("Pulumi.yaml", "./plugin", plugin)
	keepsNotes(u, "Pulumi.yaml")
}

func TestGoProviderFromTypeScript(t *testing.T) {
	plugin := builtNotes(t)
	t.Parallel()
	u := newUser(t)
	linkInstalled(u, "node_modules", testenv.NodeModules(t))
	u.write("Pulumi.yaml", "name: desk\nruntime: nodejs\npackages:\n  notes: "+plugin+"\n")
	u.write("package.json", `{"name": "desk", "main": "index.ts"}`)
	u.run("package", "gen-sdk", "notes", "--language", "typescript", "--out", "notes")
	u.write("index.ts", `import * as pulumi from "@pulumi/pulumi";
import * as notes from "./notes";

const shopping = new notes.Note("shopping", { title: "shopping", text: "milk" });
export const pages = new notes.Notebook("diary", { pages: 2, header: pulumi.interpolate`+"`${shopping.size} bytes`"+` }).paths;
export const words = pulumi.output(notes.countWords({ text: "one two three" })).words;
`)
	keepsNotes(u, "index.ts")
}

func TestGoProviderFromPython(t *testing.T) {
	plugin := builtNotes(t)
	u := pythonUser(t, testenv.PythonEnv(t), `import pulumi

shopping = pulumi.CustomResource("notes:index:Note", "shopping", {"title": "shopping", "text": "milk", "size": None})
args = {"pages": 2, "header": shopping.size.apply(lambda size: f"{int(size)} bytes"), "paths": None}
pulumi.export("pages", pulumi.ComponentResource("notes:index:Notebook", "diary", args, remote=True).paths)
pulumi.export("words", pulumi.runtime.invoke("notes:index:countWords", {"text": "one two three"}).value["words"])
`)
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"packages:\n  notes: "+plugin+"\n")
	keepsNotes(u, "__main__.py")
}
