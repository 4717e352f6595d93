// Package runs keeps what clients report of their runs, and the latest drift check of each stack.
package runs

import (
	"context"
	"encoding/json"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// A chunk has the events of one report, from first to before next. position counts the bytes before it.
// A run's planned is a digest of its planned steps, and a stack's found is that of the drift last announced.
const tables = `
CREATE TABLE service.runs (
	serial {serial}, stack TEXT NOT NULL, id TEXT NOT NULL, token TEXT NOT NULL, job TEXT NOT NULL,
	follows BIGINT NOT NULL, number BIGINT NOT NULL, undo BIGINT NOT NULL, heard BIGINT NOT NULL,
	events BIGINT NOT NULL, bytes BIGINT NOT NULL, planned TEXT NOT NULL, body TEXT NOT NULL,
	UNIQUE (stack, id));
CREATE INDEX runs_of_jobs ON service.runs (job) WHERE job <> '';
CREATE TABLE service.run_chunks (
	run BIGINT NOT NULL REFERENCES service.runs ON DELETE CASCADE, first BIGINT NOT NULL, next BIGINT NOT NULL,
	position BIGINT NOT NULL, events TEXT NOT NULL, PRIMARY KEY (run, first));
CREATE TABLE service.drift (stack TEXT PRIMARY KEY, run TEXT NOT NULL, follows BIGINT NOT NULL, found TEXT NOT NULL, body TEXT NOT NULL);`

// Log is safe for concurrent use, also by many processes.
type Log struct {
	db *database.DB
	// NeededJobs, if set before any use, names the jobs of a stack whose runs Tidy must spare.
	NeededJobs func(ctx context.Context, stackID string) ([]string, error)
}

// Open prepares the log's tables.
func Open(ctx context.Context, db *database.DB) (*Log, error) {
	return &Log{db: db}, db.Prepare(ctx, "runs", tables)
}

const shownColumns = "body, {now} - heard"

func scanShown(row database.Row, more ...any) (run api.Run, err error) {
	var silentMicros int64
	err = row.Scan(append([]any{database.JSON{Of: &run}, &silentMicros}, more...)...)
	if run.Outcome == api.OutcomeRunning && silentMicros > api.RunSilence.Microseconds() {
		run.Outcome = api.OutcomeInterrupted
	}
	return run, err
}

func scanRun(row database.Row) (api.Run, error) { return scanShown(row) }

// OfJob lists the runs that a job has reported, oldest first.
func OfJob(ctx context.Context, from database.Querier, jobID string) ([]api.Run, error) {
	return database.All(ctx, from, scanRun, "SELECT "+shownColumns+" FROM service.runs WHERE job = $1 AND job <> '' ORDER BY serial", jobID)
}

// List gives a stack's runs, newest first.
func (l *Log) List(ctx context.Context, stackID string, limit int) ([]api.Run, error) {
	return database.All(ctx, l.db, scanRun, "SELECT "+shownColumns+" FROM service.runs WHERE stack = $1 ORDER BY serial DESC LIMIT $2", stackID, limit)
}

// pageBytes is where an answer stops taking further chunks.
const pageBytes = 2 << 20

// Read gives a run with a page of its events, from the one numbered first on.
func (l *Log) Read(ctx context.Context, stackID, id string, first int) (api.RunReport, error) {
	var serial int64
	var stored int
	run, found, err := database.One(ctx, l.db, func(row database.Row) (api.Run, error) { return scanShown(row, &serial, &stored) },
		"SELECT "+shownColumns+", serial, events FROM service.runs WHERE stack = $1 AND id = $2", stackID, id)
	report := api.RunReport{Run: run, First: first, Events: []api.RunEvent{}}
	switch {
	case err != nil:
		return report, err
	case !found:
		return report, api.Errorf(api.NotFound, "the stack has no such run, or it is no longer kept")
	case first > stored:
		return report, api.Errorf(api.BadRequest, "the run has %d events", stored)
	}
	err = l.db.Each(ctx, func(row database.Row) error {
		var from int
		var events []api.RunEvent
		err := row.Scan(&from, database.JSON{Of: &events})
		if err == nil {
			report.Events = append(report.Events, events[min(max(0, first-from), len(events)):]...)
		}
		return err
	}, `SELECT first, events FROM service.run_chunks WHERE run = $1 AND next > $2 AND next <= $3
		AND position < (SELECT min(position) FROM service.run_chunks WHERE run = $1 AND next > $2) + $4 ORDER BY first`, serial, first, stored, pageBytes)
	report.More = first+len(report.Events) < stored
	return report, err
}

// Link gives each of a stack's updates its Run, if that is kept.
func (l *Log) Link(ctx context.Context, stackID string, updates ...*api.Update) error {
	byNumber := make(map[int]*api.Update, len(updates))
	for _, update := range updates {
		byNumber[update.Number] = update
	}
	return l.db.Each(ctx, func(row database.Row) error {
		var id string
		var number, undo int
		err := row.Scan(&id, &number, &undo)
		link(id, number, undo, byNumber[number])
		link(id, number, undo, byNumber[undo])
		return err
	}, "SELECT id, number, undo FROM service.runs WHERE stack = $1 AND number > 0 ORDER BY serial", stackID)
}

func link(id string, number, undo int, update *api.Update) {
	if update != nil && update.Run == "" && (update.Number == number || update.Number == undo) {
		update.Run = id
	}
}

// Complete gives stacks their Drift, and the Run of their latest update.
func (l *Log) Complete(ctx context.Context, stacks []api.Stack) error {
	if len(stacks) == 0 {
		return nil
	}
	byID, which, args := make(map[string]*api.Stack, len(stacks)), "true", []any{}
	for i := range stacks {
		byID[stacks[i].ID] = &stacks[i]
	}
	if len(stacks) == 1 {
		which, args = "stack = $1", []any{stacks[0].ID}
	}
	err := l.db.Each(ctx, func(row database.Row) error {
		var stackID, id string
		var number, undo int
		err := row.Scan(&stackID, &id, &number, &undo)
		if stack := byID[stackID]; stack != nil {
			link(id, number, undo, stack.Latest)
		}
		return err
	}, "SELECT stack, id, number, undo FROM service.runs WHERE serial IN (SELECT max(serial) FROM service.runs WHERE number > 0 AND "+which+" GROUP BY stack)", args...)
	if err != nil {
		return err
	}
	return l.db.Each(ctx, func(row database.Row) error {
		var stackID, run string
		var follows int
		drift := &api.Drift{}
		err := row.Scan(&stackID, &run, &follows, database.JSON{Of: drift})
		if stack := byID[stackID]; stack != nil {
			stack.Drift, drift.Run, drift.Stale = drift, run, stack.Latest != nil && stack.Latest.Number > follows
		}
		return err
	}, "SELECT stack, run, follows, body FROM service.drift WHERE "+which, args...)
}

func encode(events []api.RunEvent) (encoded []json.RawMessage, err error) {
	encoded = make([]json.RawMessage, len(events))
	for i, happened := range events {
		if encoded[i], err = json.Marshal(happened); err != nil {
			return nil, api.Errorf(api.BadRequest, "an event cannot be stored: %v", err)
		}
		if len(encoded[i]) > api.MaxEventBytes {
			return nil, api.Errorf(api.TooLarge, "an event has at most %d bytes", api.MaxEventBytes)
		}
	}
	return encoded, nil
}
