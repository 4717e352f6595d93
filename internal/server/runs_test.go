package server_test

import (
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/runs"
)

// report gives the status of the answer.
func (f *farm) report(token string, report api.RunReport) int {
	f.Helper()
	return send(f.T, f.written, "PUT /api/v1"+f.path("~/runs/%s", report.Run.ID), report, bearer(token)).status
}

func remarks(texts ...string) (events []api.RunEvent) {
	for _, text := range texts {
		events = append(events, api.RunEvent{Type: api.EventMessage, Text: text})
	}
	return events
}

func driftIsAnnouncedOnce(f *farm) {
	seen := 0
	is := func(want string) {
		f.Helper()
		notices, err := database.All(f.Context(), f.database(), database.Column[string], "SELECT subject FROM service.notices WHERE subject LIKE 'drift%' ORDER BY id")
		f.must(err)
		d := viewOf[[]api.Stack](f, "/stacks")[0].Drift
		got := fmt.Sprint(d.Names, " complete:", d.Complete, " stale:", d.Stale)
		for ; seen < len(notices); seen++ {
			got += " " + strings.Fields(notices[seen])[0]
		}
		f.expect("drift", got, want)
	}
	check := func(colour string, options corbel.DriftOptions, want string) {
		f.Helper()
		if f.repainted.Store("a", colour); colour == "" {
			f.repainted.Clear()
		}
		_, _ = f.stack.Drift(f.Context(), options)
		is(want)
	}
	program, whole := barns{"a": {"name": "a"}, "b": {"name": "b"}}.program, corbel.DriftOptions{}
	f.must(f.up(program))
	check("", whole, "[] complete:true stale:false")
	check("red", whole, "[a] complete:true stale:false drift.found")
	check("red", whole, "[a] complete:true stale:false")
	check("blue", whole, "[a] complete:true stale:false drift.found")
	check("", corbel.DriftOptions{Targets: []string{"b"}}, "[a] complete:true stale:false")
	check("unreadable", whole, "[] complete:false stale:false")
	check("blue", whole, "[a] complete:true stale:false")
	f.must(f.up(program))
	is("[a] complete:true stale:true")
	check("blue", whole, "[a] complete:true stale:false drift.found")
	overtaken := api.RunReport{Run: api.Run{ID: "slow", Kind: api.RunDrift, Outcome: api.OutcomeSucceeded, After: 1}, Drift: &api.Drift{Complete: true}}
	f.expect("a check from before the update", f.report(f.written.Admin, overtaken), "204")
	is("[a] complete:true stale:false")
	check("", whole, "[] complete:true stale:false drift.cleared")

	f.stack = f.open(f.written.Token("shop=read"))
	traces := func() string {
		entries, _, err := database.One(f.Context(), f.database(), database.Column[int], "SELECT count(*) FROM service.audit")
		f.must(err)
		return fmt.Sprint(entries, len(viewOf[[]api.Run](f, "~/runs")))
	}
	before := traces()
	f.repainted.Store("a", "red")
	checked, err := f.stack.Drift(f.Context(), whole)
	f.must(err)
	f.plan(program)
	f.expect("what a reader finds", len(checked.Drifted), "1")
	f.expect("entries of the audit log, and runs", traces(), before)
	is("[] complete:true stale:false")
}

func reportsComeInAnyOrder(f *farm) {
	own, other, db := f.written.Token("shop=write"), f.written.Admin, f.database()
	of := func(outcome string, first int, texts ...string) api.RunReport {
		return api.RunReport{Run: api.Run{ID: "r", Kind: "update", Outcome: outcome, Actor: "forged", Job: "forged"}, First: first, Events: remarks(texts...)}
	}
	holds := func(first int, want string) {
		f.Helper()
		got := viewOf[api.RunReport](f, "~/runs/r?first=%d", first)
		text := fmt.Sprint(got.Run.Actor, got.Run.Job, " ", got.Run.Outcome, " ", got.More, " ")
		for _, happened := range got.Events {
			text += happened.Text[:1]
		}
		f.expect("the run", text, want)
	}
	const running, failed = api.OutcomeRunning, api.OutcomeFailed
	large := strings.Repeat("L", 3<<20)
	for i, c := range []struct {
		token  string
		report api.RunReport
		want   int
	}{
		{own, of(running, 1, "b"), 409},
		{own, of(running, 0, "a", "b"), 204},
		{own, of(running, 0, "a", "b"), 204},
		{own, of(running, 1, "b", "c\x00"), 204},
		{own, of(running, 0, "a"), 204},
		{own, of(running, 4, "e"), 409},
		{own, of(failed, 0, "a"), 409},
		{other, of(running, 3, "x"), 403},
		{own, of(running, 3, large+large), 413},
		{own, of(running, -1), 400},
		{own, of(api.OutcomeInterrupted, 3), 400},
		{own, api.RunReport{Run: of(running, 0).Run, First: 3, Events: []api.RunEvent{{Type: api.EventDone}}}, 400},
		{own, api.RunReport{Run: of(failed, 0).Run, First: 3, Drift: &api.Drift{}}, 400},
		{own, api.RunReport{Run: api.Run{ID: "r", Kind: api.RunDrift, Outcome: running}, First: 3}, 409},
	} {
		f.expect(fmt.Sprint("report ", i), f.report(c.token, c.report), fmt.Sprint(c.want))
	}
	holds(1, "shop=write running false bc")
	set := func(columns string, args ...any) {
		_, err := db.Exec(f.Context(), "UPDATE service.runs SET "+columns, args...)
		f.must(err)
	}
	set("heard = heard - $1", api.RunSilence.Microseconds()+1)
	holds(3, "shop=write interrupted false ")
	f.expect("a client that comes back", f.report(own, of(running, 3, large)), "204")

	set("events = events + $1", api.MaxRunEvents-4)
	f.expect("one event too many", f.report(own, of(running, api.MaxRunEvents, "x")), "413")
	set("events = 4, bytes = bytes + $1", api.MaxRunBytes)
	f.expect("too many bytes", f.report(own, of(running, 4, "x")), "413")
	set("bytes = bytes - $1", api.MaxRunBytes)

	f.expect("the end, twice, and more", []int{f.report(own, of(failed, 4, "z")), f.report(own, of(failed, 4, "z")), f.report(own, of(running, 5, "x"))}, "[204 204 409]")
	set("heard = 0")
	holds(0, "shop=write failed true abcL")
	holds(4, "shop=write failed false z")
}

func oldRunsGo(f *farm) {
	db := f.database()
	log, err := runs.Open(f.Context(), db)
	f.must(err)
	add := func(id, kind string, update int, drift *api.Drift) {
		f.expect(id, f.report(f.written.Admin, api.RunReport{Run: api.Run{ID: id, Kind: kind, Update: update, Outcome: api.OutcomeSucceeded}, Drift: drift, Events: remarks("x")}), "204")
	}
	tidied := func(change, want string) {
		f.Helper()
		_, err := db.Exec(f.Context(), "UPDATE service.runs SET "+change)
		f.must(err)
		f.must(log.Tidy(f.Context()))
		kept := viewOf[[]api.Run](f, "~/runs?limit=1000")
		chunks, _, err := database.One(f.Context(), db, database.Column[int], "SELECT count(*) FROM service.run_chunks")
		f.must(err)
		f.expect("the runs", fmt.Sprint(len(kept), chunks, " ", kept[len(kept)-3].ID, " ", kept[len(kept)-2].ID, " ", kept[len(kept)-1].ID), want)
	}
	add("check", api.RunDrift, 0, &api.Drift{})
	add("update", "update", 1, nil)
	for i := range runs.KeptRuns + 2 {
		add(fmt.Sprint("p", i), api.RunPreview, 0, nil)
	}
	tidied("heard = 0 WHERE id <> 'p1'", "103 103 p1 update check")
	tidied(fmt.Sprint("heard = 0, bytes = ", runs.KeptBytes/2), "3 3 p101 p100 check")
}
