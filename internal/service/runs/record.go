package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/store"
)

// tally is what is stored of a run so far.
type tally struct {
	serial         int64
	token, planned string
	events, bytes  int
	run            api.Run
}

// Record takes in a report. One that comes again changes nothing.
func (l *Log) Record(ctx context.Context, stack store.Stack, by api.Token, report api.RunReport) error {
	if err := check(report); err != nil {
		return err
	}
	encoded, err := encode(report.Events)
	if err != nil {
		return err
	}
	run := report.Run
	run.Job, run.Actor = by.Job, by.Name
	return l.db.Tx(ctx, func(tx database.Querier) error {
		stored, err := lock(ctx, tx, stack.ID, by, run)
		repeated := stored.events - report.First
		switch ended := stored.run.Outcome != api.OutcomeRunning; {
		case err != nil:
			return err
		case stored.token != by.ID:
			return api.Errorf(api.Forbidden, "only the token that began a run may continue it")
		case ended && repeated == len(encoded) && run.Outcome == stored.run.Outcome:
			return nil
		case ended:
			return api.Errorf(api.Conflict, "the run has ended")
		case run.Kind != stored.run.Kind:
			return api.Errorf(api.Conflict, "the run is of the kind %s", stored.run.Kind)
		case repeated < 0, repeated > len(encoded) && run.Outcome != api.OutcomeRunning:
			return api.Errorf(api.Conflict, "the service has %d events of the run, which this report does not continue", stored.events)
		case repeated > len(encoded): // overtaken by a later one
			return nil
		}
		if err := stored.add(ctx, tx, report.Events[repeated:], encoded[repeated:]); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "UPDATE service.runs SET follows = $2, number = $3, undo = $4, events = $5, bytes = $6, planned = $7, body = $8 WHERE serial = $1",
			stored.serial, run.After, run.Update, run.Undo, stored.events, stored.bytes, stored.planned, database.JSON{Of: run})
		if err != nil || report.Drift == nil {
			return err
		}
		return recordDrift(ctx, tx, stack, run, *report.Drift, stored.planned)
	})
}

// lock finds a run's row, or adds it, and notes that its reporter is alive.
func lock(ctx context.Context, tx database.Querier, stackID string, by api.Token, run api.Run) (tally, error) {
	stored, _, err := database.One(ctx, tx, func(row database.Row) (t tally, err error) {
		err = row.Scan(&t.serial, &t.token, &t.planned, &t.events, &t.bytes, database.JSON{Of: &t.run})
		return t, err
	}, `INSERT INTO service.runs (stack, id, token, job, follows, number, undo, heard, events, bytes, planned, body)
		VALUES ($1, $2, $3, $4, 0, 0, 0, {now}, 0, 0, '', $5) ON CONFLICT (stack, id) DO UPDATE SET heard = excluded.heard
		RETURNING serial, token, planned, events, bytes, body`,
		stackID, run.ID, by.ID, by.Job, database.JSON{Of: api.Run{Kind: run.Kind, Outcome: api.OutcomeRunning}})
	return stored, err
}

func (t *tally) add(ctx context.Context, tx database.Querier, events []api.RunEvent, encoded []json.RawMessage) error {
	if len(events) == 0 {
		return nil
	}
	first, position := t.events, t.bytes
	for i, happened := range events {
		t.events, t.bytes = t.events+1, t.bytes+len(encoded[i])
		if happened.Type == api.EventPlanned {
			t.planned = digest(t.planned, happened.Step)
		}
	}
	if t.events > api.MaxRunEvents || t.bytes > api.MaxRunBytes {
		return api.Errorf(api.TooLarge, "a run has at most %d events, of %d bytes in all", api.MaxRunEvents, api.MaxRunBytes)
	}
	_, err := tx.Exec(ctx, "INSERT INTO service.run_chunks VALUES ($1, $2, $3, $4, $5)", t.serial, first, t.events, position, database.JSON{Of: encoded})
	return err
}

func digest(parts ...any) string {
	data, _ := json.Marshal(parts) // they are texts and numbers
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func recordDrift(ctx context.Context, tx database.Querier, stack store.Stack, run api.Run, drift api.Drift, planned string) error {
	drift.Run, drift.Stale, drift.Checked = run.ID, false, cmp.Or(drift.Checked, time.Now().UTC())
	// A slow check does not take the place of one that saw a later state.
	announced, isLatest, err := database.One(ctx, tx, database.Column[string], `INSERT INTO service.drift AS kept VALUES ($1, $2, $3, '', $4)
		ON CONFLICT (stack) DO UPDATE SET run = excluded.run, follows = excluded.follows, body = excluded.body
		WHERE kept.follows <= excluded.follows RETURNING found`,
		stack.ID, run.ID, run.After, database.JSON{Of: drift})
	notice, found := api.Notice{Type: api.DriftCleared, StackID: stack.ID, Project: stack.Project, Stack: stack.Name, Drift: &drift}, ""
	if drift.Drifted > 0 { // after an update, which may have mended it, the same drift is news again
		notice.Type, found = api.DriftFound, digest(run.After, drift.Drifted, drift.Names, planned)
	}
	if err != nil || !isLatest || found == announced || (drift.Drifted == 0 && !drift.Complete) {
		return err
	}
	if _, err := tx.Exec(ctx, "UPDATE service.drift SET found = $2 WHERE stack = $1", stack.ID, found); err != nil {
		return err
	}
	return notices.Append(ctx, tx, run.ID, notice)
}
