package server_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/service/api"
)

// reply is an answer as it came.
type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) code() api.Code {
	var refusal api.Error
	if r.status >= http.StatusBadRequest {
		_ = json.Unmarshal([]byte(r.body), &refusal)
	}
	return refusal.Code
}

// send takes "METHOD PATH", a body that is bytes or becomes JSON, and headers as "Name: value".
func send(t *testing.T, service *servertest.Service, line string, body any, headers ...string) reply {
	t.Helper()
	data, isBytes := body.([]byte)
	if !isBytes && body != nil {
		data, _ = json.Marshal(body)
	}
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, service.URL+path, bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(answer)}
}

func bearer(token string) string { return "Authorization: Bearer " + token }

const consoleHeader = api.ConsoleHeader + ": 1"

// signIn returns the header that carries a session's cookie.
func signIn(t *testing.T, service *servertest.Service, token string) string {
	t.Helper()
	answer := send(t, service, "POST /api/v1/session", api.SignIn{Token: token}, consoleHeader)
	cookie, _, found := strings.Cut(answer.header.Get("Set-Cookie"), ";")
	if !found {
		t.Fatalf("signing in gave %+v", answer)
	}
	return "Cookie: " + cookie
}
