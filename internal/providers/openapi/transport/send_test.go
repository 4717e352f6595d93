package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

// verdict names what an error wraps.
func verdict(err error) string {
	if err == nil {
		return "ok"
	}
	words := "error"
	if refused, is := errors.AsType[*StatusError](err); is {
		words = fmt.Sprint(refused.Status)
	}
	names := []string{"unknown", "throttled", "transient", "unreadable", "failed"}
	for i, kind := range []error{providers.ErrUnknownOutcome, providers.ErrThrottled, providers.ErrTransient, ErrUnreadable, ErrFailed} {
		if errors.Is(err, kind) {
			words += " " + names[i]
		}
	}
	return words
}

func TestOutcomes(t *testing.T) {
	other := serve(t, "404|")
	for _, c := range []struct {
		method, replies, want string
		requests              int
	}{
		{"GET", "500| > drop > 200|{}", "ok", 3},
		{"GET", "502|", "502 transient", 4},
		{"GET", "404|", "404", 1},
		{"GET", "200|Content-Length: 9|{ > 200|{}", "ok", 2},
		{"GET", "200|<html><title>Log in</title>", "error unreadable", 1},
		{"GET", "200|Content-Length: 99999999|{", "error unreadable", 1},
		{"GET", "200|\xef\xbb\xbf{}", "ok", 1},
		{"GET", "302|Location: /w|", "302", 11},
		{"GET", "302|Location: " + other.URL + "|", "error", 1},
		{"POST", "429| > 503|Retry-After: 1| > 201|{}", "ok", 3},
		{"POST", "429|", "429 throttled", 9},
		{"POST", "429|Retry-After: 1e30|", "429 throttled", 1},
		{"POST", "409|", "409", 1},
		{"POST", "500|", "500 unknown", 1},
		{"POST", "503|", "503 unknown", 1},
		{"PUT", "504|", "504 unknown", 1},
		{"DELETE", "drop", "error unknown", 1},
		{"DELETE", "200|OK", "ok", 1},
		{"POST", "201|Content-Length: 9|{", "error unknown unreadable", 1},
		{"POST", "301|Location: /v|", "301", 1},
		{"POST", "303|Location: /v|", "303 unknown", 1},
		{"POST", "307|Location: /v| > 201|{}", "ok", 2},
		{"POST", "307|Location: " + other.URL + "|", "307", 1},
	} {
		s := serve(t, strings.Split(c.replies, " > ")...)
		_, err := connect(t, api.Service{BaseURL: s.URL}, `{}`).Do(t.Context(), ask(c.method, "/w"))
		equal(t, c.method+" "+c.replies, verdict(err), c.want)
		equal(t, c.method+" "+c.replies+": the count of requests", strings.Count(s.asked(), c.method), c.requests)
	}
	equal(t, "what went elsewhere", other.asked(), "GET /")
}

func TestAChangeIsNeverReplayed(t *testing.T) {
	s := serve(t, "200|{}", "drop")
	c, request := connect(t, api.Service{BaseURL: s.URL}, `{}`), ask("POST", "/w")
	must(c.Do(t.Context(), ask("GET", "/w")))
	request.Header = http.Header{"Idempotency-Key": {"1"}} // net/http replays these on a reused connection
	_, err := c.Do(t.Context(), request)
	equal(t, "the verdict", verdict(err), "error unknown")
	equal(t, "the requests", s.asked(), "GET /w, POST /w")
}

func TestWhatWasNotSentIsSure(t *testing.T) {
	s := serve(t, "200|{}")
	_, err := connect(t, api.Service{BaseURL: strings.Replace(s.URL, "http", "https", 1)}, `{}`).Do(t.Context(), ask("POST", "/w"))
	equal(t, "a failed handshake", verdict(err), "error")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = connect(t, api.Service{BaseURL: s.URL}, `{}`).Do(ctx, ask("POST", "/w"))
	equal(t, "an ended context", verdict(err)+s.asked(), "error")
	request := ask("POST", "/w")
	request.Body = value.String("\xff")
	_, err = connect(t, api.Service{BaseURL: s.URL}, `{}`).Do(t.Context(), request)
	equal(t, "a string that is no text", verdict(err)+s.asked(), "error")
}

func TestTimeRunningOutLeavesAChangeInDoubt(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel(providers.TimedOut{Operation: "delete", Timeout: time.Minute})
		<-r.Context().Done()
	}))
	defer s.Close()
	_, err := connect(t, api.Service{BaseURL: s.URL}, `{}`).Do(ctx, ask("DELETE", "/w"))
	equal(t, "the verdict", verdict(err), "error unknown")
	contains(t, err, "the delete timeout of 1m0s ran out")
}

func TestAnEndlessListIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 10,000 requests")
	}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%q]", r.URL.RawQuery) }))
	defer s.Close()
	c := must(New(Options{Service: api.Service{BaseURL: s.URL}}))
	defer c.Close()
	_, err := c.Pages(t.Context(), ask("GET", "/w"), &api.Paging{PageParam: "p"})
	contains(t, err, "over 10000 pages")
}

func TestRetryAfter(t *testing.T) {
	s := serve(t, "429|Retry-After: 7|", "429|Date: Mon, 01 Jan 2001 00:00:00 GMT|Retry-After: Mon, 01 Jan 2001 00:00:30 GMT|", "204|")
	c := connect(t, api.Service{BaseURL: s.URL}, `{}`)
	must(c.Do(t.Context(), ask("DELETE", "/w")))
	equal(t, "the pauses", fmt.Sprint(c.pauses), fmt.Sprint([]time.Duration{7 * time.Second, 30 * time.Second}))
}

func TestTheProxyComesFromEnv(t *testing.T) {
	proxy := serve(t, "200|{}")
	c := must(New(Options{Service: api.Service{BaseURL: "http://api.invalid"}, Env: []string{"http_proxy=" + proxy.URL}}))
	defer c.Close()
	c.pooled.DialContext = onlyTo(proxy.Listener.Addr().String())
	must(c.Do(t.Context(), ask("GET", "/w")))
	equal(t, "the request", proxy.asked(), "GET http://api.invalid/w")
}

func TestMessages(t *testing.T) {
	c := connect(t, api.Service{BaseURL: "https://a.example"}, `{"token":"hunter2hunter2"}`)
	for body, want := range map[string]string{
		`{"error":{"code":"Taken","message":"in use","details":[{"message":"by b"}]}}`: "Taken: in use; by b",
		`{"error":{"code":403,"message":"no","errors":[{"message":"no"}]}}`:            "no",
		`{"error":"invalid_client","error_description":"who?"}`:                        "invalid_client: who?",
		`{"title":"Bad","detail":"too\nlong\u001b"}`:                                   "Bad: too long",
		`{"message":"invalid","errors":{"name":["is blank"]}}`:                         `invalid; {"name":["is blank"]}`,
		`{"odd":1}`: `{"odd":1}`,
		`<html><title>Bad &amp; gateway</title><p>long`: "Bad & gateway",
		strings.Repeat("x", 995) + "hunter2hunter2":     strings.Repeat("x", 995) + "[secr…",
	} {
		equal(t, "the message", c.messageOf([]byte(body)), want)
	}
}

func TestRequestsAreSpeltExactly(t *testing.T) {
	const body = `{"n":12345678901234567890.5,"p":"<s>"}`
	s := serve(t, "200|"+body)
	operation := &api.Operation{Method: "PUT", Path: "/{scope}/é/{name}", Params: []*api.Param{
		{Name: "scope", In: "path", Slashes: true}, {Name: "name", In: "path"}, {Name: "v", In: "query", Constant: "1"},
		{Name: "a", In: "query"}, {Name: "b", In: "query", Joiner: ","}, {Name: "absent", In: "query"}, {Name: "X-H", In: "header"},
	}}
	params := map[string]value.Value{"scope": value.String("/s/t u"), "name": value.String("../a?b#%:c"), "a": parse(`[1,"&"]`), "b": parse(`[1,2]`), "X-H": value.Bool(true)}
	response := must(connect(t, api.Service{BaseURL: s.URL + "/api"}, `{}`).Do(t.Context(), Request{Operation: operation, Params: params, Body: parse(body).Secret()}))
	equal(t, "the request", s.asked(), "PUT /api/s/t%20u/%C3%A9/..%2Fa%3Fb%23%25%3Ac?v=1&a=1&a=%26&b=1%2C2")
	equal(t, "the rest", s.bodies[0]+s.seen()[0].Header.Get("X-H")+response.Body.String(), body+"true"+body)
	matched, _ := Match(operation, response.URL.String())
	equal(t, "the match", fmt.Sprint(matched), "map[name:../a?b#%:c scope:api/s/t u]")
	_, matches := Match(operation, "/s/other/a")
	equal(t, "another path's match", matches, false)
	for _, bad := range [][2]string{{"s", ""}, {"s", "."}, {"s", ".."}, {"s/../t", "a"}, {"s//t", "a"}, {"s/", "a"}} {
		_, err := Expand(operation, map[string]value.Value{"scope": value.String(bad[0]), "name": value.String(bad[1])})
		contains(t, err, "another object")
	}
}

func TestPages(t *testing.T) {
	items := []string{"v"}
	for _, c := range []struct {
		paging               api.Paging
		replies, want, asked string
	}{
		{api.Paging{PageParam: "p"}, `200|Link: </z>; rel="last", </w?a=1,2>; rel="next"|[1] > 200|[2]`, "[1,2]", "/w /w?a=1,2"},
		{api.Paging{Items: items, NextLink: []string{"n"}}, `200|{"v":[1],"n":"SELF/b"} > 200|{"n":"/c"} > 200|{"v":[2],"n":null}`, "[1,2]", "/w /b /c"},
		{api.Paging{Items: items, NextLink: []string{"n"}}, `200|{"v":[1],"n":"/b"}`, "[1]", "/w /b"},
		{api.Paging{Items: items, NextToken: []string{"n"}, TokenParam: "t"}, `200|{"v":[1],"n":"a+"} > 200|{"v":[2],"n":"a+"} > 200|{"v":[3]}`, "[1,2,3]", "/w /w?t=a%2B /w?t=a%2B"},
		{api.Paging{PageParam: "p"}, `200|[1] > 200|[2] > 200|[]`, "[1,2]", "/w /w?p=2 /w?p=3"},
		{api.Paging{PageParam: "p"}, `200|[1,2] > 200|[2,1]`, "[1,2]", "/w /w?p=2"},
		{api.Paging{PageParam: "p"}, `200|[1] > 404|`, "[1]", "/w /w?p=2"},
		{api.Paging{PageParam: "p"}, `200|Link: <` + serve(t, "200|[9]").URL + `>; rel=next|[1] > 200|[2]`, "[1,2]", "/w /w?p=2"},
		{api.Paging{OffsetParam: "o"}, `200|[1,2] > 200|[3] > 200|[]`, "[1,2,3]", "/w /w?o=2 /w?o=3"},
		{api.Paging{}, `200|{"a":1}`, "no list", "/w"},
		{api.Paging{PageParam: "p"}, `200|[1] > 403|`, "403", "/w /w?p=2"},
	} {
		s := serve(t, strings.Split(c.replies, " > ")...)
		list, err := connect(t, api.Service{BaseURL: s.URL}, `{}`).Pages(t.Context(), ask("GET", "/w"), &c.paging)
		contains(t, fmt.Sprint(list, err), c.want)
		equal(t, c.replies, strings.NewReplacer("GET ", "", ", ", " ").Replace(s.asked()), c.asked)
	}
}
