package transport

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

func TestLongOperations(t *testing.T) {
	const async, located = "201|Azure-AsyncOperation: SELF/op|Location: /result|", "202|Location: /op|"
	state := func(status int, word string) string {
		return fmt.Sprintf(`%d|{"properties":{"provisioningState":%q}}`, status, word)
	}
	for _, c := range []struct {
		dialect               api.Dialect
		method, via           string
		replies, want, polled string
	}{
		{api.Azure, "PUT", "", async + ` > 200|{"status":"Odd"} > 200|{"status":"Succeeded"}`, "null /v1/w", "/op /op"},
		{api.Azure, "PUT", "location", async + ` > 200|{"status":"Succeeded"} > 200|{"id":1}`, `{"id":1} /v1/w`, "/op /result"},
		{api.Azure, "PUT", "", async + ` > 200|{"status":"Failed","error":{"code":"Quota","message":"full"}}`, "error failed: PUT /v1/w: the operation failed: Quota: full", "/op"},
		{api.Azure, "PUT", "", async + ` > 500| > 500| > 500| > 500| > 404| > 200|{"status":"Succeeded"}`, "null /v1/w", "/op /op /op /op /op /op"},
		{api.Azure, "PUT", "", async + ` > 403|`, "403: waiting", "/op"},
		{api.Azure, "PUT", "", async + ` > 404|`, "404: waiting", "*"},
		{api.Azure, "PUT", "", async + ` > 502|`, "502 transient: waiting", "*"},
		{api.Azure, "POST", "", `202|Operation-Location: /op| > 200|{"status":"succeeded","resourceLocation":"SELF/w/7"}`, "null /w/7", "/op"},
		{api.Azure, "PUT", "", located + ` > 202|Location: /op2| > 200|{"name":"a","status":"Running"}`, `{"name":"a","status":"Running"} /v1/w`, "/op /op2"},
		{api.Azure, "PUT", "", located + ` > 409|{"error":{"message":"no"}}`, "409 failed", "/op"},
		{api.Azure, "PUT", "", state(201, "Creating") + " > " + state(200, "ResolvingDNS") + " > " + state(200, "Succeeded"), `"Succeeded"}} /v1/w`, "/v1/w /v1/w"},
		{api.Azure, "PUT", "", state(200, "Failed"), "error failed", ""},
		{api.Azure, "DELETE", "", state(200, "Deleting") + " > " + state(200, "Deleting") + " > 404|", "null <nil>", "/v1/w /v1/w"},
		{api.Google, "POST", "", `200|{"name":"p/operations/1"} > 200|{} > 200|{"done":true,"response":{"@type":"t","id":1}}`, `{"id":1} <nil>`, "/v1/p/operations/1 /v1/p/operations/1"},
		{api.Google, "POST", "", `200|{"done":true,"response":{"id":1}}`, `{"id":1} <nil>`, ""},
		{api.Google, "POST", "", `200|{"done":true,"error":{"code":6,"message":"exists"}}`, "error failed: the operation failed: exists", ""},
		{api.Google, "POST", "", `200|{"status":"RUNNING","selfLink":"` + serve(t, "403|").URL + `/op"} > 200|{"status":"DONE","targetLink":"SELF/w/7"}`, "null /w/7", "/op"},
		{api.Google, "POST", "", `200|{"selfLink":"SELF/op"} > 200|{"status":"DONE","error":{"errors":[{"code":"QUOTA","message":"full"}]}}`, "failed: QUOTA: full", "/op"},
		{api.Google, "POST", "", `200|{}`, "error unknown", ""},
		{api.Plain, "POST", "", located + ` > 202| > 303|Location: /w/7|`, "null /w/7", "/op /op"},
		{api.Plain, "POST", "", located + ` > 202| > 200|{"id":7,"name":"a"}`, `{"id":7,"name":"a"} /op`, "/op /op"},
		{api.Plain, "POST", "", located + ` > 200|{"status":"running"} > 200|{"id":1,"status":"done","resource_id":7}`, "null /v1/w/7", "/op /op"},
		{api.Plain, "POST", "", located + ` > 200|{"id":1,"name":"a","state":"completed"}`, "null <nil>", "/op"},
		{api.Plain, "POST", "", located + ` > 200|{"id":1,"status":"done","owner_id":3,"w_id":7}`, "null /v1/w/7", "/op"},
		{api.Plain, "POST", "", located + ` > 200|{"status":"failed","error":"full"}`, "error failed", "/op"},
		{api.Plain, "POST", "", located + ` > 400|`, "400: waiting", "/op"},
		{api.Plain, "POST", "", `202|Location: /v1/w/7| > 404| > 200|{"status":"creating"} > 200|{"status":"running"}`, `{"status":"running"} /v1/w/7`, "/v1/w/7 /v1/w/7 /v1/w/7"},
		{api.Plain, "POST", "", `201|Location: /w/7|{"id":7}`, `{"id":7} /w/7`, ""},
		{api.Plain, "POST", "", `202|{"id":1,"status":"queued"}`, "null <nil>", ""},
		{api.Plain, "POST", "", `202|Location: ftp://x|`, "error unknown", ""},
		{api.Plain, "DELETE", "", `202|`, "null <nil>", ""},
		{api.Plain, "DELETE", "", `202|Location: /v1/w| > 200|{} > 404|`, "null <nil>", "/v1/w /v1/w"},
		{api.Plain, "DELETE", "", located + ` > 404|`, "null <nil>", "/op /v1/w"},
		{api.Plain, "DELETE", "", located + ` > 404| > 200|{} > 403|`, "403: waiting", "/op /v1/w /op"},
	} {
		s := serve(t, strings.Split(c.replies, " > ")...)
		service, request := api.Service{BaseURL: s.URL, Dialect: c.dialect}, ask(c.method, "/v1/w")
		request.Operation.LongRunning, request.Operation.FinalStateVia = c.dialect != api.Plain, c.via
		first := connect(t, service, `{}`)
		response := must(first.Do(t.Context(), request))
		pending, err := first.Pending(request, response)
		outcome := first.Finished(request, response)
		if pending != nil { // as after a crash
			var stored Pending
			must(0, json.Unmarshal(must(json.Marshal(pending)), &stored))
			outcome, err = connect(t, service, `{}`).Await(t.Context(), &stored)
		}
		got := fmt.Sprintf("%v %v", outcome.Body, outcome.Location)
		if err != nil {
			got = verdict(err) + ": " + err.Error()
		}
		if got = strings.ReplaceAll(got, s.URL, ""); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.replies, got, c.want)
		}
		if c.polled != "*" {
			equal(t, c.replies, strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(s.asked(), c.method+" /v1/w"), ", GET", "")), c.polled)
		}
	}
}

func TestPollingHonoursRetryAfterAndBacksOff(t *testing.T) {
	s := serve(t, "202|Location: /op|Retry-After: 3|", "202|", "202|Retry-After: 99999|", "202|", "204|")
	c, request := connect(t, api.Service{BaseURL: s.URL}, `{}`), ask("DELETE", "/w")
	must(c.Await(t.Context(), must(c.Pending(request, must(c.Do(t.Context(), request))))))
	equal(t, "the pauses", fmt.Sprint(c.pauses), fmt.Sprint([]time.Duration{3 * time.Second, 150 * time.Millisecond, longestPause, 337500 * time.Microsecond}))
	_, err := c.Await(t.Context(), &Pending{Style: "newer", Poll: s.URL, Target: s.URL})
	contains(t, err, "upgrade Corbel")
}
