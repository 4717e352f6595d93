package transport

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

var schemes = []api.Scheme{
	{Name: "otp", Kind: api.APIKey, In: "header", Parameter: "X-OTP"},
	{Name: "query", Kind: api.APIKey, In: "query", Parameter: "key"},
	{Name: "header", Kind: api.APIKey, In: "header", Parameter: "Authorization"},
	{Name: "cookie", Kind: api.APIKey, In: "cookie", Parameter: "sid"},
	{Name: "oauth", Kind: api.OAuth2, TokenURL: "https://login.example/token"},
}

func TestCheckConfig(t *testing.T) {
	service := api.Service{BaseURL: "https://api.example", Schemes: schemes}
	for config, want := range map[string]string{
		`{"baseUrl":"api.example"}`:                          "must be a URL",
		`{"baseUrl":"https://a:hunter2@api.example"}`:        "must not hold credentials",
		`{"baseUrl":"http://api.example","token":"hunter2"}`: "unencrypted",
		`{"token":""}`:              "it is empty",
		`{"token":"hunter2\nX: y"}`: "line break",
		`{"token":"hunter2","username":"a","password":"b"}`:                     "conflicts with token",
		`{"token":"hunter2","apiKey":"b"}`:                                      "conflicts with token",
		`{"tokenCommand":"az","headers":{"authorization":"hunter2"}}`:           "conflicts with tokenCommand",
		`{"password":"hunter2"}`:                                                "needs username",
		`{"clientId":"a","tokenUrl":"https://login.example"}`:                   "needs clientSecret",
		`{"clientId":"a","clientSecret":"hunter2"}`:                             "not on the origin",
		`{"apiKey":"hunter2","apiKeyScheme":"nope"}`:                            "one of header, query",
		`{"tokenCommand":"echo 'hunter2"}`:                                      "inside a quotation",
		`{"baseUrl":"http://127.0.0.1:1","token":"hunter2\n"}`:                  "",
		`{"token":"a","apiKey":"b","apiKeyScheme":"query"}`:                     "",
		`{"baseUrl":"https://login.example","clientId":"a","clientSecret":"b"}`: "",
	} {
		got := CheckConfig(service, parse(config)).Error()
		if !strings.Contains(got, want) || (want == "" && got != "") || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", config, got, want)
		}
	}
	contains(t, CheckConfig(api.Service{BaseURL: "/v1"}, value.Map()), "names no host")
	equal(t, "problems with unknowns", len(CheckConfig(api.Service{}, value.Map().With("baseUrl", value.Unknown()).With("token", value.Unknown()))), 0)
}

func TestBaseURL(t *testing.T) {
	for _, c := range [][3]string{
		{"/api/v1", "https://a.example", "https://a.example/api/v1"},
		{"https://b.example/v1/", "https://a.example/", "https://a.example/v1"},
		{"https://{region}.example/v1", "https://a.example", "https://a.example/v1"},
		{"/api/v1", "https://a.example/git/api/v1/", "https://a.example/git/api/v1"},
		{"/api/v1", "https://a.example/.", "https://a.example"},
		{"", "https://a.example", "https://a.example"},
	} {
		equal(t, c[1], connect(t, api.Service{BaseURL: c[0]}, `{"baseUrl":"`+c[1]+`"}`).config.base.String(), c[2])
	}
}

func TestCredentialsStayAtTheirOrigin(t *testing.T) {
	for config, want := range map[string]string{
		`{"token":"hunter2hunter2"}`:                          "Authorization:[Bearer hunter2hunter2]",
		`{"username":"ann","password":"hunter2hunter2"}`:      "Authorization:[Basic YW5uOmh1bnRlcjJodW50ZXIy]",
		`{"apiKey":"token hunter2hunter2"}`:                   "Authorization:[token hunter2hunter2]",
		`{"apiKey":"hunter2hunter2","apiKeyScheme":"query"}`:  "/w?key=hunter2hunter2",
		`{"apiKey":"hunter2hunter2","apiKeyScheme":"cookie"}`: "Cookie:[sid=hunter2hunter2]",
		`{"headers":{"x-own":"hunter2hunter2"}}`:              "X-Own:[hunter2hunter2]",
	} {
		other := serve(t, `200|[1]`, `200|[2]`, `200|{"status":"Succeeded"}`)
		link := other.URL + "/x"
		if strings.Contains(config, "query") {
			link += "?key=hunter2hunter2"
		}
		home := serve(t, "302|Location: "+link+"|", "200|Link: <"+link+">; rel=next|[1]", "202|Operation-Location: "+link+"|", `403|{"message":"bad hunter2hunter2"}`)
		c := connect(t, api.Service{BaseURL: home.URL, Schemes: schemes}, config)
		must(c.Do(t.Context(), ask("GET", "/w")))
		equal(t, "the list", must(c.Pages(t.Context(), ask("GET", "/w"), nil)).String(), "[1,2]")
		pending := must(c.Pending(ask("PUT", "/w"), must(c.Do(t.Context(), ask("PUT", "/w")))))
		must(c.Await(t.Context(), pending))
		_, err := c.Do(t.Context(), ask("GET", "/w"))
		contains(t, err, "403 Forbidden: bad [secret]")
		for _, r := range home.seen() {
			contains(t, fmt.Sprint(r.RequestURI, r.Header), want)
		}
		outside := fmt.Sprint(err, c.log, string(must(json.Marshal(pending))))
		for _, r := range other.seen() {
			outside += fmt.Sprint(r.RequestURI, r.Header)
		}
		if equal(t, "requests elsewhere", len(other.seen()), 3); strings.Contains(outside, "hunter2") || strings.Contains(outside, "Authorization") {
			t.Errorf("%s leaks: %s", config, outside)
		}
	}
}

func TestOAuth2(t *testing.T) {
	login := serve(t, `401|{"error":"invalid_client"}`, `200|{"access_token":"first","expires_in":3600}`, `200|{"access_token":"second","expires_in":"3600"}`, `200|{"access_token":"third"}`, `404|`)
	home := serve(t, `200|{}`, `200|{}`, `200|{}`, `401|`, `200|{}`)
	c := connect(t, api.Service{BaseURL: home.URL}, `{"clientId":"id","clientSecret":"s3cret","scopes":["a","b"],"tokenUrl":"`+login.URL+`"}`)
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() { must(c.Do(t.Context(), ask("GET", "/w"))) })
	}
	both.Wait()
	c.clock = c.clock.Add(time.Hour - time.Second)
	must(c.Do(t.Context(), ask("GET", "/w")))
	must(c.Do(t.Context(), ask("POST", "/w")))
	for i, want := range []string{"first", "first", "second", "second", "third"} {
		equal(t, "the token", home.seen()[i].Header.Get("Authorization"), "Bearer "+want)
	}
	equal(t, "the form", login.bodies[1], "client_id=id&client_secret=s3cret&grant_type=client_credentials&scope=a+b")
	c.clock = c.clock.Add(time.Hour)
	if _, err := c.Do(t.Context(), ask("DELETE", "/w")); err == nil || isGone(err) || errors.Is(err, providers.ErrUnknownOutcome) {
		t.Errorf("tokenUrl's 404 gave %v", err)
	}
}

func TestTokenCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands need sh")
	}
	home := serve(t, `200|{}`)
	with := func(script string) *fixture {
		return connect(t, api.Service{BaseURL: home.URL}, value.Map().With("tokenCommand", value.String("sh -c '"+script+"'")).String())
	}
	c := with(`echo >>runs; echo $WORD-$(($(wc -l <runs)))`)
	for i, want := range []string{"1", "1", "2"} {
		must(c.Do(t.Context(), ask("GET", "/w")))
		equal(t, "the token", home.seen()[i].Header.Get("Authorization"), "Bearer from-env-"+want)
		c.clock = c.clock.Add(3 * time.Minute)
	}
	for script, want := range map[string]string{`echo hunter2; echo log in, hunter2 >&2; exit 3`: "exit status 3: log in, [secret]", `echo token: hunter2`: "must print a token"} {
		_, err := with(script).Do(t.Context(), ask("GET", "/w"))
		contains(t, err, want)
		equal(t, "a leak", strings.Contains(fmt.Sprint(err), "hunter2"), false)
	}
	for _, printed := range []string{
		`{"accessToken":"t","expiresOn":"2001-01-01 00:00:00.000000","expires_on":1800003600}`,
		`{"accessToken":"t","expiresOn":"` + time.Unix(1_800_003_600, 0).Format(time.DateTime) + `.000000"}`,
		`{"credential":{"access_token":"t","token_expiry":"2027-01-15T09:00:00Z"}}`,
		`"e30.eyJleHAiOjE4MDAwMDM2MDB9.c2ln"`,
	} {
		granted, _ := with("").grantIn(parse(printed))
		equal(t, printed, granted.lifetime, time.Hour)
	}
}

func TestIdentity(t *testing.T) {
	of := func(config string) string {
		return connect(t, api.Service{BaseURL: "https://a.example"}, config).Identity()
	}
	equal(t, "a respelt origin", of(`{"baseUrl":"https://A.example:443/"}`), of(`{}`))
	seen := map[string]bool{}
	for _, config := range []string{`{}`, `{"token":"a"}`, `{"token":"b"}`, `{"baseUrl":"https://b.example"}`, `{"username":"a","password":"a"}`, `{"username":"a","password":"b"}`, `{"headers":{"Sudo":"a"}}`} {
		identity := of(config)
		equal(t, config+" being known", seen[identity], false)
		seen[identity] = true
	}
}
