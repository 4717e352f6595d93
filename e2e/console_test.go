//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/testenv"
)

// console is the fixture as a browser sees it.
type console struct {
	*browser
	*consoleFixture
	t *testing.T
}

// The parts run in order, since each leaves the browser and the stack as the next needs them.
func TestConsole(t *testing.T) {
	chromium := testenv.Chromium(t)
	t.Parallel()
	fixture := newConsoleFixture(t)
	c := console{browser: newBrowser(t, chromium, fixture.service.URL), consoleFixture: fixture}
	for _, part := range []struct {
		name string
		test func(console)
	}{
		{"a reader", console.readerCannotApprove},
		{"pages", console.pagesShowTheirData},
		{"keyboard", console.keyboardIsEnough},
		{"theme", console.themeFollowsAndIsKept},
		{"a large stack", console.largeStackMakesFewElements},
		{"another origin", console.anotherPortCannotUseTheCookie},
		{"approval", console.approvalSendsWhatWasShown},
		{"live", console.runningUpdateIsLive},
		{"interrupted", console.interruptedUpdateNamesItsDoubt},
	} {
		passed := t.Run(part.name, func(t *testing.T) {
			c.t, c.browser.t, c.user.t = t, t, t
			part.test(c)
			exchanges, complaints := c.heard()
			for _, complaint := range complaints {
				t.Error(complaint)
			}
			for _, e := range exchanges {
				c.hasNoSecret("the answer to "+e.route, e.answer)
			}
		})
		if !passed {
			break
		}
	}
}

func (c console) hasNoSecret(where, text string) {
	c.t.Helper()
	for _, spelling := range append(spellingsOf(consoleCanary), `"ciphertext"`, c.service.Admin, c.reader) {
		if strings.Contains(text, spelling) {
			c.t.Errorf("%s has %q", where, spelling)
		}
	}
}

func (c console) stack(project, page string) string { return "#/stacks/" + c.stacks[project] + page }

// open goes to another page, which must show each text.
func (c console) open(address string, texts ...string) {
	c.t.Helper()
	c.eval("(document.querySelector('main').replaceChildren(), location.hash = %q)", address)
	c.until("document.querySelector('main h1')")
	c.shows("main", texts...)
	c.hasNoSecret(address, c.eval("document.documentElement.outerHTML + JSON.stringify([localStorage, sessionStorage])"))
	c.equal("the markup that became elements on "+address, c.eval("document.querySelectorAll('#injected').length"), "0")
}

func (c console) signIn(token string) {
	c.t.Helper()
	c.until("document.activeElement.id === 'token'")
	_, err := chromedp.Call(c.tab, input.InsertText, input.InsertTextParams{Text: token})
	c.must(err)
	c.press(kb.Enter)
	c.until("document.querySelector('.top') && document.querySelector('main h1')")
}

func (c console) readerCannotApprove() {
	c.do(chromedp.Navigate(c.origin + "/#/jobs/" + c.plan.ID))
	c.signIn(c.reader)
	c.shows("main", "Awaits approval", c.plan.Plan, "site=write+run")
	c.equal("the reader's ways to decide or audit", c.eval("[...document.querySelectorAll('button, a')].filter((b) => /Approve|Reject|Audit/.test(b.textContent)).length"), "0")
	c.equal("the cookies that scripts see", c.eval("document.cookie"), "")
	c.activate("Sign out")
	c.signIn(c.service.Admin)
}

func (c console) pagesShowTheirData() {
	c.open("#/stacks", "site / dev", "Failed", "1 drifted", "crowd / dev", "10,001")
	c.open(c.stack("site", ""), "banner", consoleMarkup, "secret", "A plan awaits approval", "fake:Thing")
	c.open(c.stack("site", "/resources?q=things/db"), "zones/one/things/db", "Needed by", "secret")
	c.open(c.stack("site", "/resources?q=injected"), consoleMarkup, "second")
	c.open(c.stack("site", "/graph"), "3 resources and 2 dependencies")
	c.until("((canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))(document.querySelector('canvas'))")
	c.open(c.stack("site", "/history"), "#2 Say "+consoleMarkup, "Drift check")
	c.open(c.stack("site", "/history/1"), "4 created", "[secret]")
	c.open(c.stack("site", "/history/2"), `"first" => "second"`)
	c.shows(".timeline", "web", consoleMarkup, "updated")
	c.open(c.stack("site", "/history/3"), "create failed, with the input "+consoleMarkup, "create failed, with the input [secret]")
	c.open(c.stack("site", "/drift"), `"second" => "by-hand"`)
	c.open(c.stack("site", "/jobs"), "Plans that await approval", c.plan.Commit[:8])
	c.open("#/jobs", "Preview of site / dev", "Awaits approval")
	c.open("#/search?q=injected", consoleMarkup, "site / dev")
	c.open("#/audit", "token.create", "job.queue")
	c.open("#/no/such/page", "Not found")
}

func (c console) keyboardIsEnough() {
	c.open("#/stacks")
	c.activate("site / dev")
	c.shows("main", "Outputs")
	c.activate("Resources")
	c.shows(".pane h2", "site-dev")
	c.tabTo("Filter resources")
	c.press("things/", kb.ArrowDown)
	c.until("document.activeElement.role === 'tree'")
	c.shows("[aria-selected=true]", consoleMarkup) // the first that is shown, though the last that was made
	c.press(kb.End)
	c.shows(".pane h2", "web")
	c.press(kb.ArrowUp)
	c.shows("[aria-selected=true]", "db")
	c.activate("In the graph")
	c.shows(".legend", "db", "is needed by 2")
	c.tabTo("Dependency graph")
	c.press(kb.ArrowRight)
	c.shows(".legend", "web", "needs 1", "is needed by 1")
	c.press(kb.Escape)
	c.shows(".legend", "3 resources")
	c.press("/web", kb.Enter)
	c.shows("main", "zones/one/things/web")
	c.activate("web")
	c.shows(".pane h2", "web")
}

func (c console) themeFollowsAndIsKept() {
	const isDark = "(Number(getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)) < 100)"
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(c.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		c.must(err)
		c.until("%s === %t", isDark, scheme == "dark")
	}
	c.activate("Dark theme")
	c.until("%s", isDark)
	c.do(chromedp.Reload())
	c.until("document.querySelector('main h1') && %s", isDark)
}

func (c console) largeStackMakesFewElements() {
	isSmall := func() {
		c.t.Helper()
		if n, err := strconv.Atoi(c.eval("document.querySelectorAll('*').length")); err != nil || n > 1000 {
			c.t.Errorf("%s has %d elements (%v)", c.eval("location.hash"), n, err)
		}
	}
	last := fmt.Sprint("node-", consoleCrowd)
	c.open(c.stack("crowd", "/resources"), "node-12")
	isSmall()
	c.eval("document.querySelector('.tree').focus()")
	c.press(kb.End)
	c.shows("[aria-selected=true]", last)
	isSmall()
	c.open(c.stack("crowd", "/graph"), "10,000 resources and 9,999 dependencies")
	c.tabTo("Find a resource")
	c.press(last)
	c.shows(".legend", last, "needs 13")
	isSmall()
	c.open(c.stack("crowd", "/history/1"), "node-")
	isSmall()
}

// Another port is the same site, so the browser does send the cookie.
func (c console) anotherPortCannotUseTheCookie() {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprint(w, "<!doctype html><title>Another</title>", request.Header.Get("Cookie"))
	}))
	defer other.Close()
	approval, err := json.Marshal(api.Approval{Plan: c.plan.Plan, Commit: c.plan.Commit})
	c.must(err)
	c.do(chromedp.Navigate(other.URL + "/api/v1/"))
	replayed, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.origin+"/api/v1/whoami?replayed", nil)
	c.must(err)
	replayed.Header = http.Header{"Cookie": {c.eval("document.body.innerText")}, api.ConsoleHeader: {"1"}}
	answer, err := http.DefaultClient.Do(replayed)
	c.must(err)
	c.must(answer.Body.Close())
	c.equal("whether the other server got the cookie", strings.HasPrefix(replayed.Header.Get("Cookie"), "corbel_session="), true)
	c.equal("the answer to its use of the cookie", answer.StatusCode, http.StatusUnauthorized)
	approve := "/jobs/" + c.plan.ID + "/approval"
	for _, attempt := range [][2]string{
		{"/stacks", "mode: 'no-cors'"},
		{"/stacks", "headers: {'Corbel-Console': '1'}"},
		{approve, fmt.Sprintf("method: 'POST', body: %q, mode: 'no-cors'", approval)},
		{approve, fmt.Sprintf("method: 'POST', body: %q, headers: {'Corbel-Console': '1', 'Content-Type': 'application/json'}", approval)},
	} {
		c.equal("what the other page reads", c.eval("fetch(%q, {credentials: 'include', %s}).then((r) => r.text(), () => '')", c.origin+"/api/v1"+attempt[0]+"?other", attempt[1]), "")
	}
	var refused []string
	for _, e := range c.asked("?other") {
		if method, _, _ := strings.Cut(e.route, " "); e.hadCookie {
			refused = append(refused, fmt.Sprint(method, " ", e.status))
		}
	}
	c.sameItems("the answers to its requests with the cookie", refused, "GET 403", "POST 403")
	c.do(chromedp.Navigate(c.origin + "/#/jobs/" + c.plan.ID))
	c.shows("main", "Awaits approval")
	c.heard() // the browser has complained of each attempt
}

func (c console) approvalSendsWhatWasShown() {
	c.shows("main", "This plan deletes or replaces", "1 => 2")
	c.activate("Approve")
	c.shows("dialog", "Apply this plan to site/dev?", "db")
	c.press(kb.Enter) // the focus starts on the way back
	c.until("!document.querySelector('dialog')")
	c.press(kb.Enter)
	c.shows("dialog", c.plan.Plan)
	shown := strings.Split(c.eval("[...document.querySelectorAll('dialog code')].map((code) => code.innerText)"), ",")
	c.sameItems("the commit and the plan that are shown", shown, c.plan.Commit, c.plan.Plan)
	c.activate("Approve and apply")
	c.shows(".heading", "Apply of site / dev", "Succeeded")
	var sent []string
	for _, e := range c.asked("POST ") {
		sent = append(sent, e.route+" "+e.sent)
	}
	c.sameItems("the requests", sent, fmt.Sprintf(`POST /api/v1/jobs/%s/approval {"plan":%q,"commit":%q}`, c.plan.ID, c.plan.Plan, c.plan.Commit))
	c.equal("the zone of db", c.objects()["db"].Zone, "west")
}

func (c console) runningUpdateIsLive() {
	c.change("# more", `slow: {type: fake:Thing, properties: {name: slow, waitFor: go-on}}
  after: {type: fake:Thing, properties: {name: after, input: "${slow.id}"}}`)
	c.open("#/stacks", "Succeeded")
	running := c.start("up", "--yes", "--skip-preview").reaches("create slow")
	c.shows("table", "Running")
	c.activate("Watch it live")
	c.shows(".timeline", "slow", "creating")
	c.write("go-on", "")
	c.shows(".timeline", "after", "created")
	c.shows("main", "2 created")
	c.shows(".diff", "after")
	running.wait().exits(0)
}

func (c console) interruptedUpdateNamesItsDoubt() {
	c.change("outputs:", "  stuck: {type: fake:Thing, properties: {name: stuck, waitFor: never}}\noutputs:")
	c.start("up", "--yes", "--skip-preview").reaches("create stuck").kill()
	c.run("cancel", "--force", "--yes")
	c.open(c.stack("site", ""), "Interrupted", "7 resources", "1 operation in doubt", "corbel recover --stack dev --adopt stuck=ID")
	c.equal("a claim that nothing changed", c.eval("document.body.innerText.includes('No changes')"), "false")
}
