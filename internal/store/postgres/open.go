// Package postgres is the store that a team shares through a PostgreSQL database.
//
// Each call is made of single statements, and each statement can be sent twice. No transaction
// or other state stays open between them, so any connection will do, also through a pooler.
package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
)

const (
	formatVersion = 1
	adoptHint     = "Give Corbel a database of its own. To bring a stack over, pass the file from `pulumi stack export` to `corbel adopt pulumi`."
)

//go:embed schema.sql
var schemaScript string

type database struct {
	pool   *pgxpool.Pool
	name   string
	schema string
	// readers keeps journals that are read slowly from taking every connection from the leases.
	readers chan struct{}
}

// Open connects to the store at a postgres:// URL, and creates its tables if there are none.
// What the URL leaves out comes from the PG variables in env, a list of KEY=VALUE.
func Open(ctx context.Context, url string, env []string) (store.Store, error) {
	s, err := readSettings(url, env)
	if err != nil {
		return nil, refusal("the PostgreSQL store", err)
	}
	config, err := s.poolConfig()
	if err != nil {
		return nil, refusal(s.String(), err)
	}
	db := &database{name: s.String(), schema: s["schema"], readers: make(chan struct{}, max(1, config.MaxConns/2))}
	if db.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, refusal(db.name, err)
	}
	// A server that does not answer at all is reported at once: the URL is the likely cause.
	if err := retry(ctx, briefly(), isBusy, db.prepare); err != nil {
		db.pool.Close()
		return nil, refusal(db.name, explained(err))
	}
	return db, nil
}

// Beside gives the connection settings and the schema of the store at a URL, for what is kept next to it.
func Beside(url string, env []string) (config *pgxpool.Config, schema string, err error) {
	s, err := readSettings(url, env)
	if err == nil {
		config, err = s.poolConfig()
	}
	return config, s["schema"], err
}

// refusal keeps a diagnostic's hint.
func refusal(name string, cause error) error {
	if problem, ok := errors.AsType[diag.Diagnostic](cause); ok {
		problem.Message = fmt.Sprintf("opening %s: %s", name, problem.Message)
		return problem
	}
	return fmt.Errorf("opening %s: %w", name, cause)
}

// sql puts a statement's tables into the store's schema.
func (db *database) sql(statement string) string {
	return strings.ReplaceAll(statement, "corbel.", `"`+db.schema+`".`)
}

func (db *database) prepare(ctx context.Context) error {
	script, err := db.missing(ctx)
	if script == "" {
		return err
	}
	// The script is one transaction. Of the processes that run it at once, all but one fail.
	_, failure := db.pool.Exec(ctx, script)
	if script, err = db.missing(ctx); script != "" {
		return fmt.Errorf("creating its tables in the schema %q: %w", db.schema, failure)
	}
	return err
}

// missing returns the script that creates the store, or none if it exists or must not. It only reads.
func (db *database) missing(ctx context.Context) (script string, err error) {
	var isPulumis, hasSchema, hasTables, hasFormat bool
	err = db.pool.QueryRow(ctx, `
		WITH own AS (SELECT oid FROM pg_namespace WHERE nspname = $1)
		SELECT EXISTS (SELECT FROM pg_class WHERE relname = 'pulumi_state' AND relkind = 'r'), EXISTS (SELECT FROM own),
			count(*) > 0, count(*) FILTER (WHERE relname = 'format') > 0
		FROM pg_class WHERE relnamespace IN (SELECT oid FROM own)`, db.schema).Scan(&isPulumis, &hasSchema, &hasTables, &hasFormat)
	switch {
	case err != nil:
		return "", err
	case isPulumis:
		return "", diag.Errorf(diag.Pos{}, "the database holds Pulumi's own state (the table pulumi_state), which Corbel never writes to").WithHint(adoptHint)
	case !hasSchema:
		return `CREATE SCHEMA "` + db.schema + `";` + db.sql(schemaScript), nil
	case !hasTables: // made by an administrator, for a role that may not create one
		return db.sql(schemaScript), nil
	case !hasFormat:
		return "", fmt.Errorf("the schema %q holds another program's tables: name a new one with ?schema=NAME", db.schema)
	}
	var version int
	if err := db.pool.QueryRow(ctx, db.sql("SELECT version FROM corbel.format")).Scan(&version); err != nil {
		return "", fmt.Errorf("reading its format: %w", err)
	}
	if version > formatVersion {
		return "", diag.NewerFormat{Found: version, Known: formatVersion}
	}
	return "", nil
}

// Scrub frees the room for reuse. Rewriting the tables would stop every other stack's writer,
// and still leave copies in the server's log and backups.
func (db *database) Scrub(ctx context.Context) error {
	_, err := db.exec(ctx, briefly().forLongWork(), "VACUUM corbel.journal, corbel.checkpoints, corbel.bases, corbel.updates, corbel.inbox")
	return err
}

func (db *database) Close() error {
	db.pool.Close()
	return nil
}
