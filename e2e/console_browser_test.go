//go:build unix

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// exchange is a request of the browser's, with the service's answer.
type exchange struct {
	route, sent, answer string
	status              int
	hadCookie           bool
}

// browser is a Chromium tab that reaches the service through a proxy, which keeps all that passes.
type browser struct {
	t      *testing.T
	tab    context.Context
	origin string

	mu         sync.Mutex
	exchanges  []exchange
	complaints []string
}

// expectedRefusals are how the console learns that nobody is signed in, and that a stack has no source.
var expectedRefusals = regexp.MustCompile(`status of 401 .*/whoami$|status of 404 .*/source$`)

func newBrowser(t *testing.T, chromium, service string) *browser {
	b := &browser{t: t}
	b.origin = b.proxyTo(service)
	// Chromium's socket goes here, and a socket's path must be short.
	profile, err := os.MkdirTemp(scratch, "")
	b.must(err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.UserDataDir(profile), chromedp.Env("TMPDIR="+profile),
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.StartTimeout(patience), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	b.tab, stop = chromedp.NewContext(allocator)
	t.Cleanup(stop)
	b.must(chromedp.Listen(b.tab, b.hear))
	return b
}

func (b *browser) proxyTo(service string) string {
	target, err := url.Parse(service)
	b.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body) // the service refuses what is cut short
		r.Body = io.NopCloser(bytes.NewReader(sent))
		r.Header.Del("Accept-Encoding") // so that answers can be searched
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, r)
		b.mu.Lock()
		b.exchanges = append(b.exchanges, exchange{r.Method + " " + r.URL.RequestURI(), string(sent), answer.Body.String(), answer.Code, len(r.Cookies()) > 0})
		b.mu.Unlock()
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes()) // the page may have moved on
	}))
	b.t.Cleanup(server.Close)
	return server.URL
}

// hear notes errors, which include those of the content security policy, and requests to other origins.
func (b *browser) hear(event any) {
	var complaint string
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		complaint = (&chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}).Error()
	case *runtime.EventConsoleAPICalled:
		complaint = "the page called console." + string(event.Type)
	case *log.EventEntryAdded:
		if text := event.Entry.Text + " " + event.Entry.URL; event.Entry.Level != "verbose" && !expectedRefusals.MatchString(text) {
			complaint = text
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(event.Request.URL, b.origin+"/") && !strings.HasPrefix(event.Request.URL, "data:") {
			complaint = "a request to " + event.Request.URL
		}
	}
	if complaint != "" {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.complaints = append(b.complaints, complaint)
	}
}

// heard gives what has happened since it was last called.
func (b *browser) heard() (exchanges []exchange, complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	exchanges, complaints, b.exchanges, b.complaints = b.exchanges, b.complaints, nil, nil
	return exchanges, complaints
}

// asked gives the exchanges so far whose route has a text.
func (b *browser) asked(text string) []exchange {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.exchanges), func(e exchange) bool { return !strings.Contains(e.route, text) })
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

// eval gives an expression's value as text.
func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("Promise.resolve("+fmt.Sprintf(format, args...)+").then(String)", chromedp.EvalAwaitPromise))
	b.must(err)
	return text
}

func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); b.eval("Boolean(%s)", condition) != "true"; time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s, on %s", condition, b.eval("location.hash + '\\n' + document.body.innerText"))
		}
	}
}

// shows waits until the first element that a selector finds has each text.
func (b *browser) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("document.querySelector(%q)?.innerText.includes(%q)", selector, text)
	}
}

// press types text, and keys from kb.
func (b *browser) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// tabTo presses Tab until the focus is on what has a text or a label that starts so.
func (b *browser) tabTo(name string) {
	b.t.Helper()
	for range 60 {
		b.press(kb.Tab)
		if b.eval("document.activeElement.matches(':focus-visible') && (document.activeElement.ariaLabel ?? document.activeElement.innerText).startsWith(%q)", name) == "true" {
			return
		}
	}
	b.t.Fatalf("Tab does not reach %q on %s", name, b.eval("document.body.innerText"))
}

func (b *browser) activate(name string) {
	b.t.Helper()
	b.tabTo(name)
	b.press(kb.Enter)
}
