package runs

import (
	"context"
	"slices"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// What Tidy leaves of a stack's newest runs.
const (
	KeptRuns  = 100
	KeptBytes = 256 << 20
)

// Tidy deletes the oldest runs of each stack that has too many. It spares those that are still
// reporting, that of the stack's drift, and those of NeededJobs.
func (l *Log) Tidy(ctx context.Context) error {
	full, err := database.All(ctx, l.db, database.Column[string], "SELECT stack FROM service.runs GROUP BY stack HAVING count(*) > $1 OR sum(bytes) > $2", KeptRuns, KeptBytes)
	for i := 0; i < len(full) && err == nil; i++ {
		err = l.tidy(ctx, full[i])
	}
	return err
}

func (l *Log) tidy(ctx context.Context, stackID string) error {
	type old struct {
		serial int64
		job    string
	}
	// Previews and checks are counted apart from updates, or a frequent check would push those out.
	surplus, err := database.All(ctx, l.db, func(row database.Row) (run old, err error) {
		err = row.Scan(&run.serial, &run.job)
		return run, err
	}, `SELECT serial, job FROM (
			SELECT serial, id, job, heard, row_number() OVER (PARTITION BY number > 0 ORDER BY serial DESC) AS place, sum(bytes) OVER (ORDER BY serial DESC) AS total
			FROM service.runs WHERE stack = $1) AS ranked
		WHERE (place > $2 OR total > $3) AND heard < {now} - $4 AND id NOT IN (SELECT run FROM service.drift WHERE stack = $1)`,
		stackID, KeptRuns, KeptBytes, api.RunSilence.Microseconds())
	var needed []string
	if err == nil && len(surplus) > 0 && l.NeededJobs != nil {
		needed, err = l.NeededJobs(ctx, stackID)
	}
	for _, run := range surplus {
		if err == nil && !slices.Contains(needed, run.job) {
			_, err = l.db.Exec(ctx, "DELETE FROM service.runs WHERE serial = $1", run.serial)
		}
	}
	return err
}

// Pruned deletes the runs that may have seen a state from before an update. Of drift, the counts and names stay.
func (l *Log) Pruned(ctx context.Context, stackID string, firstUpdate int) error {
	return l.db.Tx(ctx, func(tx database.Querier) error {
		_, err := tx.Exec(ctx, "DELETE FROM service.runs WHERE stack = $1 AND follows < $2", stackID, firstUpdate)
		if err == nil {
			_, err = tx.Exec(ctx, "UPDATE service.drift SET run = '' WHERE stack = $1 AND follows < $2", stackID, firstUpdate)
		}
		return err
	})
}

// Forget deletes a stack's runs and drift.
func (l *Log) Forget(ctx context.Context, stackID string) error {
	return l.db.Tx(ctx, func(tx database.Querier) error {
		_, err := tx.Exec(ctx, "DELETE FROM service.runs WHERE stack = $1", stackID)
		if err == nil {
			_, err = tx.Exec(ctx, "DELETE FROM service.drift WHERE stack = $1", stackID)
		}
		return err
	})
}
