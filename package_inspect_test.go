package corbel_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

const noteSpecification = `swagger: "2.0"
info: {title: Notes, version: "1"}
host: 127.0.0.1:1
paths:
  /notes:
    post:
      parameters: [{name: body, in: body, schema: {$ref: "#/definitions/Note"}}]
      responses: &responses {"200": {description: It, schema: {$ref: "#/definitions/Note"}}}
  /notes/{id}:
    parameters: [{name: id, in: path, required: true, type: string}]
    get: {responses: *responses}
    delete: {responses: {"204": {description: Gone}}}
definitions:
  Note: {type: object, properties: {id: {type: string, readOnly: true}, text: {type: string}}}
`

func TestAnEmbeddedProjectInspectsAndPinsASpecification(t *testing.T) {
	dir := t.TempDir()
	save := func(text string) { succeeds(t, os.WriteFile(filepath.Join(dir, "notes.yaml"), []byte(text), 0o644)) }
	save(noteSpecification)
	w, err := corbel.Open(corbel.Options{
		Dir: dir, Home: t.TempDir(), Env: []string{},
		Project: &corbel.Project{Name: "desk", Packages: map[string]string{"notes": "openapi:./notes.yaml"}},
		Program: func(ctx *sdk.Context) error {
			sdk.New[sdk.Resource](ctx, "notes:Note", "note", map[string]any{"text": "hello"})
			return nil
		},
	})
	succeeds(t, err)
	defer w.Close()
	report, err := w.InspectPackage(t.Context(), corbel.PackageSource{Source: "notes"}, "Note")
	if succeeds(t, err); len(report.Resources) != 1 || report.Resources[0].ID != "{id}" || report.Resources[0].Replaces[0].Field != "text" {
		t.Errorf("the report is %+v", report)
	}

	s := ensured(t, w, "dev")
	_, err = s.Preview(t.Context(), corbel.RunOptions{})
	succeeds(t, err)
	// The workspace's runs share the model, which must give way to an edit.
	save(strings.Replace(noteSpecification, "text:", "title:", 1))
	failsWith(t, upErr(t, s, corbel.RunOptions{}), "notes.yaml has changed")
}
