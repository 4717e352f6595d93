package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/filelock"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// offer is River's message: that a job can start.
type offer struct {
	Job string `json:"job"`
}

func (offer) Kind() string { return "corbel_job" }

// riverClient is a river.Client on either database.
type riverClient interface {
	Insert(context.Context, river.JobArgs, *river.InsertOpts) (*rivertype.JobInsertResult, error)
	JobList(context.Context, *river.JobListParams) (*river.JobListResult, error)
	Start(context.Context) error
	Stop(context.Context) error
}

// carrier is all that the queue knows of River, where each pool is a queue.
type carrier struct {
	newClient func(*river.Config) (riverClient, error)
	sender    riverClient
	// file is River's own, beside SQLite.
	file *sql.DB
}

var silent = slog.New(slog.DiscardHandler)

func openCarrier(ctx context.Context, db *database.DB) (*carrier, error) {
	c, open := &carrier{}, (*carrier).openSQLite
	if db.Pool != nil {
		open = (*carrier).openPostgres
	}
	if err := open(c, ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the queue's tables: %w", err), c.close())
	}
	return c, nil
}

func (c *carrier) openPostgres(ctx context.Context, db *database.DB) error {
	// River's migrations cannot share a transaction, so the lock is a session's, outside the pool.
	session, err := pgx.ConnectConfig(ctx, db.Pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer session.Close(context.WithoutCancel(ctx))
	if _, err := session.Exec(ctx, "SELECT pg_advisory_lock(hashtext($1))", db.Schema+".river"); err != nil {
		return err
	}
	return connect(ctx, c, riverpgxv5.New(db.Pool), db.Schema)
}

func (c *carrier) openSQLite(ctx context.Context, db *database.DB) error {
	lock, err := filelock.Acquire(ctx, filepath.Join(db.Dir, "queue.lock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	if c.file, err = database.OpenFile(filepath.Join(db.Dir, "queue.db")); err != nil {
		return err
	}
	c.file.SetMaxOpenConns(1)
	return connect(ctx, c, riversqlite.New(c.file), "")
}

func connect[Tx any](ctx context.Context, c *carrier, driver riverdriver.Driver[Tx], schema string) (err error) {
	if err := migrate(ctx, driver, schema); err != nil {
		return err
	}
	c.newClient = func(config *river.Config) (riverClient, error) {
		// Within a cooldown River would not tell workers of a message.
		config.Schema, config.FetchCooldown = schema, river.FetchCooldownMin
		return river.NewClient(driver, config)
	}
	c.sender, err = c.newClient(&river.Config{Logger: silent})
	return err
}

func migrate[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], schema string) error {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Schema: schema, Logger: silent})
	if err != nil {
		return err
	}
	// A migration that is not known leaves none to apply.
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	done, err := driver.GetExecutor().MigrationGetByLine(ctx, &riverdriver.MigrationGetByLineParams{Line: riverdriver.MigrationLineMain, Schema: schema})
	for _, migration := range done {
		if known := len(migrator.AllVersions()); migration.Version > known {
			err = diag.NewerFormat{Found: migration.Version, Known: known}
		}
	}
	return err
}

func (c *carrier) close() error {
	if c.file == nil {
		return nil
	}
	return c.file.Close()
}

func (c *carrier) send(ctx context.Context, pool, jobID string) error {
	_, err := c.sender.Insert(ctx, offer{jobID}, &river.InsertOpts{Queue: pool, MaxAttempts: 1})
	return err
}

// waiting gives the IDs of the jobs whose offers no worker has taken.
func (c *carrier) waiting(ctx context.Context) (map[string]bool, error) {
	const page = 5000
	jobs, params := map[string]bool{}, river.NewJobListParams().States(rivertype.JobStateAvailable).First(page)
	for {
		listed, err := c.sender.JobList(ctx, params)
		if err != nil {
			return nil, err
		}
		for _, row := range listed.Jobs {
			if sent := (offer{}); json.Unmarshal(row.EncodedArgs, &sent) == nil {
				jobs[sent.Job] = true
			}
		}
		if len(listed.Jobs) < page {
			return jobs, nil
		}
		params = params.After(listed.LastCursor)
	}
}

// receiver calls take with a pool's offers, at most slots at a time, once it is started.
func (c *carrier) receiver(pool string, slots int, log *slog.Logger, take func(jobID string)) (riverClient, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[offer]) error {
		take(job.Args.Job)
		return nil
	}))
	return c.newClient(&river.Config{
		Queues: map[string]river.QueueConfig{pool: {MaxWorkers: slots}}, Workers: workers, Logger: slog.New(warnings{log.Handler()}),
		JobTimeout: -1, FetchPollInterval: 500 * time.Millisecond, ReindexerSchedule: river.NeverSchedule(), CompletedJobRetentionPeriod: time.Minute,
	})
}

// warnings keeps River's running commentary out of a log.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
