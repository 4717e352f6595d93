package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/testenv"
	"github.com/corbel-iac/corbel/provider"
	"github.com/corbel-iac/corbel/sdk"
)

// watchedFarm reads a farm's notices, through the replica that does not write.
type watchedFarm struct {
	*farm
	after int64
}

func TestNotices(t *testing.T) {
	t.Parallel()
	for kind, store := range map[string]func(*testing.T) string{
		"SQLite":     func(*testing.T) string { return "" },
		"PostgreSQL": func(t *testing.T) string { return testenv.StartPostgres(t, "fsync=off").URL() },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f := &watchedFarm{farm: &farm{T: t, home: t.TempDir()}}
			f.start(store(t))
			eachUpdateIsToldOnce(f)
			noticesKeepToTheirProject(f)
			webhooksKeepToTheirProject(f)
			whatHappenedWhileDownIsTold(f)
			aRunThatComesBackIsToldAgain(f)
			aRevokedWatcherGetsNothing(f)
			copiesFollowTheStore(f)
		})
	}
}

func (f *watchedFarm) start(store string) {
	f.written = servertest.Start(f.T, server.Options{Store: store})
	if f.viewed = f.written; strings.HasPrefix(store, "postgres") {
		f.viewed = servertest.Start(f.T, server.Options{Store: store})
	}
	f.stack = f.open(f.written.Admin)
}

// told checks the next notices. One too many shows here, or in the next call.
func (f *watchedFarm) told(want ...string) {
	f.Helper()
	var got []string
	for len(got) < len(want) {
		page := viewOf[api.Notices](f.farm, "/notices?wait=30&after=%d", f.after)
		if f.after = page.Next; len(page.Notices) == 0 {
			break
		}
		for _, notice := range page.Notices {
			switch {
			case notice.Drift != nil:
				got = append(got, fmt.Sprint(notice.Type, " ", notice.Drift.Names))
			case notice.Changed != nil:
				got = append(got, fmt.Sprintf("%s %v %s", notice.Type, notice.Changed, notice.Outputs))
			default:
				got = append(got, fmt.Sprint(notice.Type, " ", notice.Update.Number))
			}
		}
	}
	f.expect("the notices", strings.Join(got, "; "), strings.Join(want, "; "))
}

func exporting(colour string, door, key any) sdk.Program {
	return func(ctx *sdk.Context) error {
		ctx.Export("door", door)
		ctx.Export("key", key)
		return barns{"a": {"name": "a"}, colour: {"name": colour, "colour": colour}}.program(ctx)
	}
}

func eachUpdateIsToldOnce(f *watchedFarm) {
	f.must(f.up(exporting("red", "north", "hush-0")))
	f.told("update.started 1", "update.succeeded 1", `outputs.changed [door key] {"door":"north","key":"hush-0"}`)
	f.must(f.up(exporting("red", "north", sdk.Known("hush-0").Secret())))
	f.told("update.started 2", "update.succeeded 2", `outputs.changed [key] {"door":"north","key":"[secret]"}`)
	f.must(f.up(exporting("red", "north", sdk.Known("hush-1").Secret())))
	f.told("update.started 3", "update.succeeded 3", `outputs.changed [key] {"door":"north","key":"[secret]"}`)
	f.during = func() { f.told("update.started 4") }
	f.must(f.up(exporting("slow", "north", sdk.Known("hush-1").Secret())))
	f.told("update.succeeded 4")
	if f.up(exporting("refused", "north", sdk.Known("hush-1").Secret())) == nil {
		f.Error("the update did not fail")
	}
	f.told("update.started 5", "update.failed 5")

	f.repainted.Store("a", "blue")
	_, _ = f.stack.Drift(f.Context(), corbel.DriftOptions{}) // drift is an error
	f.repainted.Clear()
	_, _ = f.stack.Drift(f.Context(), corbel.DriftOptions{})
	f.told("drift.found [a]", "drift.cleared []")
	if all := string(viewOf[json.RawMessage](f.farm, "/notices?after=0")); strings.Contains(all, "hush") || strings.Count(all, "north") != 3 {
		f.Errorf("the notices have a secret, or have lost what is none: %s", all)
	}
}

// answers gives the status of a request and the start of its body.
func (f *watchedFarm) answers(token, line string, body any, want string) {
	f.Helper()
	answer := send(f.T, f.viewed, strings.Replace(line, " ", " "+api.Prefix, 1), body, bearer(token))
	if got := fmt.Sprint(answer.status, " ", answer.body); !strings.HasPrefix(got, want) {
		f.Errorf("%s gives %s, want %s", line, got, want)
	}
}

func noticesKeepToTheirProject(f *watchedFarm) {
	const none, bad = `200 {"notices":[],`, `400 {"code":"bad_request"`
	reader, stranger := f.viewed.Token("shop=read"), f.viewed.Token("bank=admin")
	for query, want := range map[string]string{
		"after=0": none, "after=0&stack=" + f.stack.ID(): none, "after=0&types=update.failed,update.started": none, "after=0&project=shop": "403",
	} {
		f.answers(stranger, "GET /notices?"+query, nil, want)
	}
	for query, want := range map[string]string{
		"": none, "after=0&stack=other": none, "after=0&project=shop&stack=" + f.stack.ID(): `200 {"notices":[{"version":1,"id":1,`,
		"after=-1": bad, "wait=31": bad, "types=update.%25": bad, "after=9999": "409",
	} {
		f.answers(reader, "GET /notices?"+query, nil, want)
	}
	f.answers(f.viewed.Admin, "GET /notices?project=*", nil, bad)
	f.expect("the notices of two types", len(viewOf[api.Notices](f.farm, "/notices?after=0&types=update.failed,outputs.changed").Notices), "4")
}

func webhooksKeepToTheirProject(f *watchedFarm) {
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer target.Close()
	admin, writer, stranger := f.viewed.Token("shop=admin"), f.viewed.Token("shop=write", "bank=admin"), f.viewed.Token("bank=admin")
	wanted := api.NewWebhook{URL: target.URL + "/hush", Project: "shop"}
	f.answers(admin, "POST /webhooks", wanted, `403 {"code":"forbidden","message":"only a webhook that an admin of all projects made`)
	f.answers(stranger, "POST /webhooks", wanted, `403 {"code":"forbidden","message":"this needs the grant shop=admin`)
	f.answers(admin, "POST /webhooks", api.NewWebhook{URL: target.URL, Project: "*"}, `403 {"code":"forbidden","message":"this needs the grant *=admin`)
	var issued api.IssuedWebhook
	f.must(f.written.Call(f.written.Admin, "POST", "/webhooks", wanted, &issued))
	f.answers(stranger, "GET /webhooks", nil, "200 []")
	f.answers(admin, "GET /webhooks", nil, `200 [{"id":"`+issued.ID)
	f.answers(admin, "POST /webhooks/"+issued.ID+"/ping", nil, "200")
	if metrics := send(f.T, f.viewed, "GET /metrics", nil, bearer(f.viewed.Admin)).body; !strings.Contains(metrics, `corbel_webhook_deliveries{status="delivered"} 1`) {
		f.Errorf("the metrics lack the delivery:\n%s", metrics)
	}
	shown := string(viewOf[json.RawMessage](f.farm, "/webhooks"))
	const absent = `404 {"code":"not_found","message":"there is no webhook with that ID"}`
	for _, line := range []string{"POST /webhooks/~/ping", "GET /webhooks/~/deliveries", "POST /webhooks/~/deliveries/1/redelivery", "DELETE /webhooks/~"} {
		existing := strings.Replace(line, "~", issued.ID, 1)
		f.answers(stranger, line, nil, absent)
		f.answers(stranger, existing, nil, absent)
		f.answers(writer, existing, nil, "403")
		f.answers(admin, existing, nil, "20")
	}
	f.answers(admin, "GET /webhooks", nil, "200 []")
	var actions []string
	for _, entry := range viewOf[[]api.AuditEntry](f.farm, "/audit?project=shop") {
		if shown += entry.Detail; strings.HasPrefix(entry.Action, "webhook.") && !entry.Refused {
			actions = append(actions, entry.Action)
		}
	}
	f.expect("the audit log", actions, "[webhook.remove webhook.redeliver webhook.ping webhook.ping webhook.create]")
	if strings.Contains(shown, "hush") || strings.Contains(shown, issued.Secret) {
		f.Errorf("a webhook's path or secret is shown: %s", shown)
	}
}

func (f *watchedFarm) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("waited in vain until %s", what)
		}
	}
}

func (f *watchedFarm) awaitWatcher() {
	f.Helper()
	f.eventually("a watcher waits", func() bool {
		return strings.Contains(send(f.T, f.viewed, "GET /metrics", nil, bearer(f.viewed.Admin)).body, "in_flight 2")
	})
	time.Sleep(20 * time.Millisecond)
}

// whileDown has work use the service's store directly.
func (f *watchedFarm) whileDown(work func()) {
	f.viewed.Stop() // it fails the test if a request outlasts its grace
	f.written.Stop()
	direct, err := corbel.Open(corbel.Options{
		Home: f.home, Backend: f.written.Store, Project: &corbel.Project{Name: "shop"}, Providers: []provider.Package{f.provider()}, Program: barns{}.program,
	})
	f.must(err)
	f.stack, err = direct.EnsureStack(f.Context(), "dev")
	f.must(err)
	work()
	f.must(direct.Close())
	f.start(f.written.Store)
}

func whatHappenedWhileDownIsTold(f *watchedFarm) {
	waited := make(chan error)
	go func() { waited <- f.viewed.Call(f.viewed.Admin, "GET", "/notices?wait=30", nil, nil) }()
	f.awaitWatcher()
	f.whileDown(func() {
		f.must(<-waited)
		for range 3 {
			f.must(f.up(exporting("red", "south", sdk.Known("hush-1").Secret())))
		}
	})
	f.told("update.started 6", "update.succeeded 6", `outputs.changed [door] {"door":"south","key":"[secret]"}`,
		"update.started 7", "update.succeeded 7", "update.started 8", "update.succeeded 8")

	f.must(f.up(exporting("red", "south", sdk.Known("hush-1").Secret())))
	f.prune()
	f.told("update.started 9", "update.succeeded 9")
	if all := string(viewOf[json.RawMessage](f.farm, "/notices?after=0")); strings.Contains(all, "north") || strings.Count(all, api.UpdateStarted) != 9 {
		f.Errorf("after a prune the notices have old values, or some are gone: %s", all)
	}
}

func aRunThatComesBackIsToldAgain(f *watchedFarm) {
	const lease = "/store/stacks/sleepy/leases/7"
	f.answers(f.viewed.Admin, "POST /store/stacks", store.Stack{ID: "sleepy", Project: "shop", Name: "sleepy"}, "204")
	f.answers(f.viewed.Admin, "PUT "+lease, api.NewLease{TermMicros: 1}, "204")
	commit := func(number int, result string) {
		description, _ := json.Marshal(journal.Update{Version: 1, Number: 1, Kind: "update", Result: result})
		f.answers(f.viewed.Admin, fmt.Sprint("PUT ", lease, "/commits/", number), framesOf(f.T, store.Batch{Update: description, UpdateNumber: 1}), "204")
	}
	commit(1, journal.InProgress)
	f.told("update.started 1", "update.failed 1")
	commit(2, journal.Succeeded)
	f.told("update.succeeded 1")
}

func aRevokedWatcherGetsNothing(f *watchedFarm) {
	token, waited := f.viewed.Token("shop=read"), make(chan error)
	var own api.Token
	f.must(f.viewed.Call(token, "GET", "/whoami", nil, &own))
	go func() {
		waited <- f.viewed.Call(token, "GET", fmt.Sprint("/notices?wait=30&after=", f.after), nil, nil)
	}()
	f.awaitWatcher()
	f.must(f.written.Call(f.written.Admin, "DELETE", "/tokens/"+own.ID, nil, nil))
	f.must(f.up(exporting("red", "east", "open")))
	if err := <-waited; err == nil || !strings.Contains(err.Error(), "revoked") {
		f.Errorf("the watcher got %v", err)
	}
	f.told("update.started 10", "update.succeeded 10", `outputs.changed [door key] {"door":"east","key":"open"}`)
}

// A direct writer leaves the service as a replica does that dies just after a prune or a removal.
func copiesFollowTheStore(f *watchedFarm) {
	f.must(f.up(exporting("red", "west", "open")))
	f.told("update.started 11", "update.succeeded 11", `outputs.changed [door] {"door":"west","key":"open"}`)
	db := f.database()
	left := func(want string) {
		f.Helper()
		f.eventually("the service has "+want, func() bool {
			all := string(viewOf[json.RawMessage](f.farm, "/notices?after=0"))
			runs, err := database.All(f.Context(), db, database.Column[int], "SELECT number FROM service.runs ORDER BY serial")
			f.must(err)
			return fmt.Sprintf("%d east, %d west, runs %v", strings.Count(all, "east"), strings.Count(all, "west"), runs) == want
		})
	}
	left("1 east, 1 west, runs [10 11]")
	f.whileDown(f.prune)
	left("0 east, 1 west, runs []")
	f.plan(exporting("red", "west", "open"))
	f.whileDown(func() { f.must(f.stack.Remove(f.Context(), corbel.RemoveOptions{Force: true})) })
	left("0 east, 0 west, runs []")
}
