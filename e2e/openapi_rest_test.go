//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

const widget = `
  w:
    type: api:Widget
    properties: {title: lamp, colour: red, tags: [a, b, c], password: first-password, license: MIT}`

func TestRESTLifecycle(t *testing.T) {
	u := newAPIUser(t, "rest", widget+"\noutputs: {id: '${w.id}', size: '${w.size}', tags: '${w.tags}'}")
	shown := u.up("POST widgets").stdout
	if id, size := u.output("id"), u.output("size"); id != "1" || size != "3" {
		t.Errorf("the ID is %s and the size %s", id, size)
	}
	u.isSettled()
	u.change("[a, b, c]", "[c, a, b]")
	u.up()
	u.change("first-password", "second-password")
	shown += u.up("PATCH 1").stdout + u.run("stack", "export").stdout + u.run("refresh", "--yes", "--diff").stdout
	u.holds("/widgets/1", "second-password")
	if strings.Contains(shown, "st-password") || strings.Contains(shown, "nd-password") {
		t.Errorf("a password is in clear:\n%s", shown)
	}
	u.change("red", "blue")
	u.up("PATCH 1")
	u.run("rollback", "--yes")
	u.sent("PATCH 1")
	u.holds("/widgets/1", `"red"`)
	u.change("blue", "red")

	u.behind(func(s *apiServer) { s.objects["/widgets/1"]["title"], s.objects["/widgets/1"]["size"] = "torch", 9 })
	u.repairs(`"lamp" => "torch"`)
	u.sent("PATCH 1")
	u.holds("/widgets/1", `"lamp"`, `"size":9`)

	u.change("MIT", "GPL")
	u.try("up", "--yes").exits(1).says("license", "--replace w")
	u.sent()
	u.run("up", "--yes", "--replace", "w")
	u.sent("POST widgets", "DELETE 1")

	u.behind(func(s *apiServer) { s.remove("/widgets/2") })
	u.repairs("gone")
	u.sent("POST widgets")
	u.destroysAll()
}

func TestRESTImportTakesWhatCannotBeRead(t *testing.T) {
	u := newAPIUser(t, "rest", widget+"\n    options: {import: '7'}")
	u.behind(func(s *apiServer) {
		s.objects["/widgets/7"] = jsonObject{"id": "7", "title": "lamp", "colour": "red", "size": 5, "tags": []any{"b", "c", "a"}, "license": "MIT"}
	})
	u.change("red", "RED")
	u.up()
	u.change("options: {import: '7'}", "")
	u.isSettled()
	u.change("MIT", "GPL")
	u.try("up", "--yes").exits(1).says("license")
	u.change("GPL", "MIT")
	u.change("first-password", "second-password")
	u.up("PATCH 7")
	u.holds("/widgets/7", "second-password", `"size":5`)
}

const nested = `
  shelf: {type: "api:Shelf", properties: {shelfName: top, label: one}}
  box: {type: "api:Box", properties: {shelfName: "${shelf.shelfName}", boxName: tin, label: small}}
  note: {type: "api:Note", properties: {shelfName: "${shelf.shelfName}", boxName: "${box.id}", text: hello}}`

func TestRESTPutAndChildren(t *testing.T) {
	u := newAPIUser(t, "rest", nested)
	u.behind(func(s *apiServer) { s.objects["/shelves/top"] = jsonObject{"label": "theirs"} })
	u.try("up", "--yes").exits(1).says("exists already", "import: top")
	u.sent()
	u.behind(func(s *apiServer) { s.remove("/shelves/top") })
	u.up("PUT top", "PUT tin", "POST notes")
	u.holds("/shelves/top/boxes/tin/notes/1", "hello")

	u.behind(func(s *apiServer) {
		s.objects["/shelves/top"]["keeper"], s.objects["/shelves/top"]["novel"] = "ada", true
	})
	u.isSettled()
	u.behind(func(s *apiServer) { s.objects["/shelves/top"]["keeper"] = "grace" })
	u.change("one", "two")
	u.change("small", "large")
	u.previews("update shelf", "update box")
	u.up("PUT top", "PUT tin")
	u.holds("/shelves/top", `"two"`, "grace", "novel")

	u.change("label: two}", "label: two}, options: {ignoreChanges: [label]}")
	u.behind(func(s *apiServer) { s.objects["/shelves/top"]["label"] = "three" })
	u.change("shelfName: top,", "shelfName: top, keeper: me,")
	u.up("PUT top")
	u.holds("/shelves/top", `"three"`, `"me"`)

	u.change("hello", "goodbye") // a note has no update
	u.up("POST notes", "DELETE 1")
	u.run("up", "--yes", "--replace", "shelf")
	u.sent("DELETE 2", "DELETE tin", "DELETE top", "PUT top", "PUT tin", "POST notes")
	u.isSettled()
	u.destroysAll()
}

func TestRESTRenameAndWhatOnlyAnUpdateSets(t *testing.T) {
	u := newAPIUser(t, "rest", `
  team: {type: "api:Team", properties: {name: red, archived: true}}
outputs:
  id: ${team.id}
  archived: {fn::invoke: {function: "api:getTeam", arguments: {name: "${team.id}"}, return: archived}}`)
	u.up("POST teams", "PATCH red")
	u.change("name: red", "name: blue")
	u.up("PATCH red")
	if id, archived := u.output("id"), u.output("archived"); id != "blue" || archived != "true" {
		t.Errorf("the ID is %s, and archived is %s", id, archived)
	}
	u.isSettled()
	u.behind(func(s *apiServer) { s.deferred = true })
	u.change("name: blue", "name: green")
	u.killedWhilePolling("up", "--yes")
	u.up("PATCH blue", "PATCH green")
	u.destroysAll()
}

func TestRESTCreateWithoutAnAnswerIsNotRepeated(t *testing.T) {
	u := newAPIUser(t, "rest", widget)
	u.behind(func(s *apiServer) {
		s.intercept = func(c *apiCall) int {
			s.objects["/widgets/5"], s.intercept = c.body, nil
			return http.StatusGatewayTimeout
		}
	})
	u.try("up", "--yes").exits(1).says("in doubt")
	u.try("up", "--yes").exits(1).says("in doubt")
	u.run("recover", "--adopt", "w=5")
	u.isSettled()
	u.destroysAll()
}

func TestRESTThrottlingAndLaggingReads(t *testing.T) {
	u := newAPIUser(t, "rest", widget)
	left := map[string]int{http.MethodPost: 2, http.MethodGet: 3}
	u.behind(func(s *apiServer) {
		s.intercept = func(c *apiCall) int {
			if left[c.Method]--; left[c.Method] < 0 {
				return 0
			}
			return map[string]int{http.MethodPost: http.StatusTooManyRequests, http.MethodGet: http.StatusNotFound}[c.Method]
		}
	})
	u.up("POST widgets")
	u.isSettled()
}

func TestRESTReadThatLagsADelete(t *testing.T) {
	u := newAPIUser(t, "rest", ` {shelf: {type: "api:Shelf", properties: {shelfName: top}}}`)
	u.up("PUT top")
	reads := 0
	u.behind(func(s *apiServer) {
		s.intercept = func(c *apiCall) int {
			if c.Method == http.MethodDelete {
				return http.StatusNoContent
			} else if reads++; reads == 3 {
				s.remove(c.at)
			}
			return 0
		}
	})
	u.run("up", "--yes", "--replace", "shelf")
	u.sent("PUT top")
}

func TestRESTTokenWithoutAccess(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			u := newAPIUser(t, "rest", widget)
			u.up("POST widgets")
			u.behind(func(s *apiServer) {
				s.intercept = func(c *apiCall) int {
					if c.Method == http.MethodPost || c.Header.Get("Authorization") != "Bearer a-stranger" {
						return 0
					}
					return status
				}
			})
			u.run("config", "set", "api:token", "a-stranger", "--secret")
			for _, command := range []string{"up --yes", "up --yes --refresh --skip-preview", "refresh --yes", "drift", "destroy --yes"} {
				u.try(strings.Fields(command)...).exits(1).says("not now")
			}
			u.sent()
			u.run("config", "set", "api:token", "a-renewed-token", "--secret")
			u.up()
			u.isSettled()

			u.behind(func(s *apiServer) { s.remove("/widgets/1") })
			u.run("config", "set", "api:token", "the-last-token", "--secret")
			u.try("up", "--yes").exits(1).says("--accept-missing")
			u.run("refresh", "--yes", "--accept-missing")
			u.up("POST widgets")
		})
	}
}

func TestRESTObjectThatIsNeverReadableIsCreatedOnce(t *testing.T) {
	u := newAPIUser(t, "rest", widget+"\n    options: {customTimeouts: {create: 1s}}")
	u.behind(func(s *apiServer) {
		s.intercept = func(c *apiCall) int { return map[string]int{http.MethodGet: http.StatusNotFound}[c.Method] }
	})
	u.try("up", "--yes").exits(1).says("it is created, and cannot be read")
	u.try("up", "--yes", "--refresh").exits(1).says("no read has found it yet")
	u.behind(func(s *apiServer) { s.intercept = nil })
	u.up("POST widgets", "PATCH 1")
	u.isSettled()
}

func TestRESTChecksNeedNoServer(t *testing.T) {
	u := newAPIUser(t, "rest", widget+nested)
	u.listener.Close()
	u.run("config", "rm", "api:token")
	u.run("config", "rm", "api:baseUrl")
	u.run("validate")
	u.try("preview").exits(1).says("baseUrl", "it is required")
	u.run("test", "--update")
	u.run("test")
	u.change("lamp", "torch")
	u.try("test").exits(7).says("torch")
	u.declare(`
  a: {type: "api:Widget", properties: {title: UPPER, finish: shiny, size: 11, mount: {wall: north, floor: oak}}}
  b: {type: "api:Widget", properties: {size: 1}}`)
	u.try("validate").exits(1).says("^[a-z]+$", "gloss", "10", "mount", `"title" is missing`)
}
