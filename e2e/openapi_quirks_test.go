//go:build unix

package e2e

import (
	"net/http"
	"path"
	"testing"
)

func TestRESTNeverDeletesWhatACreateHasJustGiven(t *testing.T) {
	u := newAPIUser(t, "rest", widget)
	u.up("POST widgets")
	u.behind(func(s *apiServer) {
		s.manner = func(s *apiServer, c *apiCall) {
			if known := s.objects["/widgets/1"]; c.Method == http.MethodPost && known != nil {
				c.answer(http.StatusOK, shownPlainly(known))
				return
			}
			s.serial = 0 // the ID of a deleted object is used again
			plainREST(s, c)
		}
	})
	u.change("MIT", "GPL")
	u.try("up", "--yes", "--replace", "w").exits(1).says("the object that is to be replaced", "deleteBeforeReplace")
	u.sent("POST widgets")

	u.behind(func(s *apiServer) { s.remove("/widgets/1") })
	u.run("up", "--yes", "--replace", "w").says("the same object is now")
	u.sent("POST widgets")
	u.holds("/widgets/1", "GPL")
	u.isSettled()

	u.change("  w:", "  v:")
	u.change("GPL", "BSD")
	u.up("POST widgets").says("the same object is now")

	// The old record outlasts the run that made the new one.
	u.change("  v:", "  x:")
	u.change("BSD", "ISC")
	u.run("up", "--yes", "--target", "x")
	u.sent("POST widgets")
	u.up().says("the same object is now")
	u.change("  x:", "  v:")
	u.run("state", "rename", "x", "v", "--yes")

	u.change("type: api:Widget", "type: api:Widget\n    options: {deleteBeforeReplace: true}")
	u.run("up", "--yes", "--replace", "v")
	u.sent("DELETE 1", "POST widgets")
	u.destroysAll()
}

func TestRESTSaysWhenARemovedPropertyStays(t *testing.T) {
	u := newAPIUser(t, "rest", widget)
	u.up("POST widgets")
	u.change("colour: red, ", "")
	u.up().says("no longer sets colour")
	if said := u.up(); said.stderr != "" {
		t.Errorf("the next run says %s", said.stderr)
	}
}

func TestRESTValidateRefusesANameThatNoPathHolds(t *testing.T) {
	u := newAPIUser(t, "rest", "")
	for _, properties := range []string{`Shelf, properties: {shelfName: ".."}`, `Shelf, properties: {shelfName: ""}`, `Team, properties: {name: "."}`} {
		u.declare("\n  s: {type: api:" + properties + "}")
		u.try("validate").exits(1).says("part of the object's path")
	}
}

func TestRESTObjectWhoseIDIsOnlyInItsLocation(t *testing.T) {
	u := newAPIUser(t, "rest", "\n  n: {type: api:Note, properties: {text: one}}")
	u.write("api.yaml", `openapi: 3.0.3
info: {title: Notes, version: "1"}
paths:
  /notes:
    post:
      requestBody: &body {content: &note {application/json: {schema: {type: object, properties: {text: {type: string}}}}}}
      responses: {"201": {description: made, headers: {Location: {schema: {type: string}}}}}
  /notes/{id}:
    get: {responses: {"200": {description: it, content: *note}}}
    put: {requestBody: *body, responses: {"204": {description: done}}}
    delete: {responses: {"204": {description: gone}}}
`)
	u.behind(func(s *apiServer) {
		s.manner = func(s *apiServer, c *apiCall) {
			if c.Method == http.MethodGet {
				c.answer(http.StatusOK, s.objects[c.at])
				return
			} else if c.Method != http.MethodPost {
				plainREST(s, c)
				return
			}
			at := path.Join(c.at, s.next())
			s.objects[at] = c.body
			c.w.Header().Set("Location", at)
			c.answer(http.StatusCreated, nil)
		}
	})
	u.up("POST notes")
	u.change("one", "two")
	u.up("PUT 1")
	u.isSettled()
	u.destroysAll()
}

func TestRESTChangeThatOnlySeemsToSucceed(t *testing.T) {
	u := newAPIUser(t, "rest", widget)
	u.up("POST widgets")
	answerChanges := func(answer jsonObject) {
		u.behind(func(s *apiServer) {
			s.manner = func(s *apiServer, c *apiCall) {
				if c.Method == http.MethodGet || answer == nil {
					plainREST(s, c)
				} else {
					c.answer(http.StatusOK, answer)
				}
			}
		})
	}
	answerChanges(jsonObject{"success": false, "message": "it is locked"})
	u.change("lamp", "torch")
	u.try("up", "--yes").exits(1).says("it is locked")
	u.try("destroy", "--yes").exits(1).says("it is locked")
	answerChanges(jsonObject{})
	u.run("up", "--yes").says("does not have title as the program does")
	answerChanges(nil)
	u.destroysAll()
}
