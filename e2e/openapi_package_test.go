package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const shelfSpecification = `openapi: 3.0.3
info: {title: "Shelf\e[2J", version: "1"}
servers: [{url: "BASE"}]
paths:
  /books:
    post:
      requestBody: &body
        content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}
      responses: &responses
        "200": {description: It, content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}}
  /books/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get: {responses: *responses}
    put: {requestBody: *body, responses: *responses}
    delete: {responses: {"204": {description: Gone}}}
  /dust:
    post: {responses: {"204": {description: Done}}}
components:
  schemas:
    Book:
      type: object
      required: [name]
      properties:
        name: {type: string}
        page_count: {type: integer, minimum: 1}
`

// shelf is an API of books, which serves its own specification.
type shelf struct {
	*httptest.Server
	books sync.Map
}

func newShelf(t *testing.T) *shelf {
	s := &shelf{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var book struct{ Name string }
		if json.Unmarshal(body, &book) == nil {
			s.books.Store(book.Name, string(body))
		} else {
			book.Name = strings.TrimPrefix(r.URL.Path, "/books/")
		}
		w.Header().Set("Content-Type", "application/json")
		switch stored, exists := s.books.Load(book.Name); {
		case r.URL.Path == "/shelf.yaml":
			_, _ = io.WriteString(w, s.specification())
		case !exists:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodDelete:
			s.books.Delete(book.Name)
			w.WriteHeader(http.StatusNoContent)
		default:
			_, _ = io.WriteString(w, stored.(string))
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *shelf) specification() string { return strings.Replace(shelfSpecification, "BASE", s.URL, 1) }

// hasPages checks the book called atlas. One that is gone has 0.
func (s *shelf) hasPages(t *testing.T, want int) {
	t.Helper()
	var book struct {
		Pages int `json:"page_count"`
	}
	if stored, exists := s.books.Load("atlas"); exists != (want > 0) || exists && (json.Unmarshal([]byte(stored.(string)), &book) != nil || book.Pages != want) {
		t.Errorf("the server has %v, want %d pages", stored, want)
	}
}

func TestASpecificationIsPinnedAndMayMove(t *testing.T) {
	if testing.Short() {
		t.Skip("runs many commands")
	}
	t.Parallel()
	api, u := newShelf(t), newUser(t)
	remote := "openapi:" + strings.Replace(api.URL, "//", "//me:hunter2@", 1) + "/shelf.yaml?key=hunter3"
	shown := u.run("package", "inspect", remote).says("shelf:Book", "POST /books", "{name}", "Left out", "POST /dust", `Shelf\x1b[2J`).stdout

	u.write("fix.yaml", "version: 1\n")
	u.write("Pulumi.yaml", `name: library
runtime: yaml
packages:
  shelf: {source: "`+remote+`", overlay: ./fix.yaml}
resources:
  atlas:
    type: shelf:Book
    properties: {name: atlas, pageCount: 0}
`)
	shown += u.try("validate").exits(1).says("pageCount").stderr
	u.edit("Pulumi.yaml", "pageCount: 0", "pageCount: 10")
	shown += u.run("install").stderr + u.run("up", "--yes").stdout
	api.hasPages(t, 10)

	u.edit("Pulumi.yaml", "pageCount: 10", "pageCount: 20")
	u.run("preview", "--save-plan", "plan.json")
	if shown += u.read("plan.json") + u.read("corbel.lock") + u.run("stack", "export").stdout; strings.Contains(shown, "hunter") {
		t.Errorf("the URL's secrets are in:\n%s", shown)
	}
	u.write("fix.yaml", "version: 1 # edited\n")
	u.try("up", "--yes", "--plan", "plan.json").exits(1).says("no longer fits")
	api.hasPages(t, 10)
	u.edit("Pulumi.yaml", "pageCount: 20", "pageCount: 10")
	u.run("preview", "--expect-no-changes")

	u.write("api/shelf.yaml", api.specification())
	u.edit("Pulumi.yaml", remote, "openapi:./api/shelf.yaml")
	u.run("preview", "--expect-no-changes")
	u.edit("api/shelf.yaml", "minimum: 1", "minimum: 2")
	u.try("up", "--yes").exits(1).says("shelf.yaml has changed", "corbel install --upgrade")
	u.run("install", "--upgrade")
	u.run("up", "--yes", "--expect-no-changes")

	u.write("Pulumi.yaml", "name: library\nruntime: yaml\n")
	u.run("up", "--yes")
	api.hasPages(t, 0)
}

func TestAnSDKFromASpecificationDeploys(t *testing.T) {
	t.Parallel()
	venv := testenv.PythonEnv(t)
	api, u := newShelf(t), newUser(t)
	u.write("shelf.yaml", api.specification())
	u.write("fix.yaml", "version: 1\n")
	u.write("Pulumi.yaml", "name: library\nruntime:\n  name: python\n  options:\n    virtualenv: "+strconv.Quote(venv)+"\n")
	u.run("package", "add", "openapi:./shelf.yaml", "--overlay", "fix.yaml")
	if project := u.read("Pulumi.yaml"); !strings.Contains(project, "shelf: {source: openapi:./shelf.yaml, overlay: ./fix.yaml}") {
		t.Errorf("the project is\n%s", project)
	}
	u.write("__main__.py", `import pulumi
from sdks import shelf

atlas = shelf.Book("atlas", name="atlas", page_count=12)
pulumi.export("pages", shelf.get_book_output(name=atlas.id).page_count)
`)
	u.run("up", "--yes", "--skip-preview")
	if api.hasPages(t, 12); u.output("pages") != "12" {
		t.Errorf("the function read %s pages", u.output("pages"))
	}
	u.run("destroy", "--yes", "--skip-preview")
	api.hasPages(t, 0)
}
