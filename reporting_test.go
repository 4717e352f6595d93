package corbel_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/sdk"
)

// reportedStack has its reports go to take, which may pass them on. told gives its runs, and whether its user was warned.
func reportedStack(t *testing.T, take func(w http.ResponseWriter, request *http.Request, service http.Handler)) (s *corbel.Stack, told func() string) {
	service := servertest.Start(t, server.Options{})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if w.Header().Set(api.ServiceHeader, "1"); strings.Contains(request.URL.Path, "/runs/") {
			take(w, request, service)
		} else {
			service.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(front.Close)
	warned := ""
	s = ensured(t, embedded(t, corbel.Options{
		Backend: front.URL, Env: []string{"CORBEL_TOKEN=" + service.Admin}, SecretsProvider: "keyfile", Program: petShop,
		Events: func(e corbel.Event) {
			if message, is := e.(event.Message); is && strings.Contains(message.Diagnostic.Message, "console will not show") {
				warned += "; warned"
			}
		},
	}), "dev")
	return s, func() string {
		var runs []api.Run
		var parts []string
		succeeds(t, service.Call(service.Admin, "GET", "/stacks/"+s.ID()+"/runs", nil, &runs))
		for _, run := range runs {
			var report api.RunReport
			succeeds(t, service.Call(service.Admin, "GET", "/stacks/"+s.ID()+"/runs/"+run.ID, nil, &report))
			text := fmt.Sprintf("%s %d/%d %s:", run.Kind, run.Update, run.Undo, run.Outcome)
			for _, happened := range report.Events {
				if happened.Step != nil && happened.Step.Name == "pet" {
					text += " " + happened.Step.Status
				} else if said, found := strings.CutPrefix(happened.Text, "echo: "); found {
					text += " " + said
				} else if happened.Step == nil && happened.Severity != "info" && happened.Severity != "warning" {
					text += " " + happened.Type
				}
			}
			parts = append(parts, text)
		}
		return strings.Join(parts, "; ") + warned
	}
}

func refuseReport(w http.ResponseWriter, code api.Code) {
	w.WriteHeader(code.Status())
	fmt.Fprintf(w, `{"code": %q, "message": "not now"}`, code)
}

func TestAReportNeverFailsAnUpdate(t *testing.T) {
	t.Parallel()
	var answers atomic.Int32
	for name, c := range map[string]struct {
		take func(http.ResponseWriter, *http.Request, http.Handler)
		want string
	}{
		"refused": {func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuseReport(w, api.BadRequest) }, "; warned"},
		"failing": {func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuseReport(w, api.Unavailable) }, "; warned"},
		"silent": {func(_ http.ResponseWriter, request *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, request.Body)
			<-request.Context().Done()
		}, "; warned"},
		"every other answer lost": {func(w http.ResponseWriter, request *http.Request, service http.Handler) {
			if answers.Add(1)%2 == 1 {
				service.ServeHTTP(httptest.NewRecorder(), request)
				panic(http.ErrAbortHandler)
			}
			service.ServeHTTP(w, request)
		}, "update 1/0 succeeded: previewing applying creating created"},
	} {
		t.Run(name, func(t *testing.T) {
			if t.Parallel(); name == "silent" && testing.Short() {
				t.Skip("it waits for the client to give up")
			}
			s, told := reportedStack(t, c.take)
			if succeeds(t, upErr(t, s, corbel.RunOptions{})); told() != c.want || !holdsResource(t, s, "pet") {
				t.Errorf("got %q, want %q", told(), c.want)
			}
		})
	}
}

func TestWhatIsReported(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("it waits for a report in the middle of a run")
	}
	arrived := make(chan struct{})
	noteArrival := sync.OnceFunc(func() { close(arrived) })
	s, told := reportedStack(t, func(w http.ResponseWriter, request *http.Request, service http.Handler) {
		service.ServeHTTP(w, request)
		noteArrival()
	})
	latestIs := func(want string) {
		t.Helper()
		if got := told(); !strings.HasPrefix(got+";", want+";") {
			t.Errorf("got %q, want %q first", got, want)
		}
	}
	succeeds(t, upErr(t, s, corbel.RunOptions{PreviewOnly: true}))
	latestIs("")
	failsWith(t, upErr(t, s, corbel.RunOptions{Confirm: func(context.Context, *corbel.Summary) (bool, error) {
		<-arrived
		latestIs("update 0/0 running: previewing")
		return false, nil
	}}), corbel.ErrDeclined.Error())
	latestIs("update 0/0 cancelled: previewing message")

	keep, undo := func(*corbel.Plan) error { return nil }, true
	succeeds(t, upErr(t, s, corbel.RunOptions{PreviewOnly: true, SavePlan: keep}))
	latestIs("preview 0/0 succeeded: previewing create outputs")
	failsWith(t, upErr(t, s, corbel.RunOptions{RollbackOnFailure: &undo, Program: func(ctx *sdk.Context) error {
		if pet := sdk.New[sdk.Resource](ctx, "random:RandomPet", "pet", nil); !ctx.Preview() {
			_, _ = pet.ID().Get(ctx)
			return io.ErrUnexpectedEOF
		}
		return nil
	}}), "")
	latestIs("update 1/2 failed: previewing applying creating created message applying deleting deleted message")

	if runtime.GOOS != "windows" { // a secret that a step makes cannot be masked before that step ends
		for i, options := range [][]sdk.Option{nil, {sdk.SecretOutputs("stdout")}} {
			succeeds(t, upErr(t, s, corbel.RunOptions{Program: func(ctx *sdk.Context) error {
				sdk.New[sdk.Resource](ctx, "command:local:Command", "echo", map[string]any{"create": fmt.Sprint("echo word", i)}, options...)
				return nil
			}}))
			if latest, _, _ := strings.Cut(told(), ";"); strings.Contains(latest, "word") != (options == nil) {
				t.Errorf("with %d secret outputs, the run is %q", len(options), latest)
			}
		}
	}

	// A plan that is too large to keep must not pass for a whole one.
	succeeds(t, upErr(t, s.WithConfig(map[string]any{"prefix": strings.Repeat("x", api.MaxEventBytes)}), corbel.RunOptions{PreviewOnly: true, SavePlan: keep}))
	if latestIs("preview 0/0 failed: previewing outputs message"); !strings.HasSuffix(told(), "; warned") {
		t.Error("the user was not warned")
	}
}
