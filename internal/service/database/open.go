package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/postgres"
	"github.com/corbel-iac/corbel/internal/store/sqlite"
	"github.com/corbel-iac/corbel/internal/store/storeurl"
)

// Open opens the store at a file:// URL with an absolute path, or at a postgres:// URL, and the
// service's database beside it. It creates what is missing.
func Open(ctx context.Context, address string, env []string) (*DB, error) {
	db, err := &DB{}, error(nil)
	switch storeurl.Scheme(address) {
	case "file":
		err = db.openSQLite(ctx, filepath.FromSlash(strings.TrimPrefix(address, "file://")))
	case "postgres", "postgresql":
		err = db.openPostgres(ctx, address, env)
	default:
		return nil, diag.Errorf(diag.Pos{}, "the service keeps its stacks in file://FOLDER or postgres://USER@HOST/DATABASE, and in no other kind of store")
	}
	if err == nil {
		db.on = db.db
		err = db.createFormats(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) openSQLite(ctx context.Context, dir string) error {
	opened, err := sqlite.Open(ctx, dir)
	if err != nil {
		return err
	}
	db.Store, db.Dir, db.turn = opened, dir, make(chan struct{}, 1)
	db.spell = strings.NewReplacer("service.", "", "{bytes}", "BLOB", "{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT",
		"{now}", "CAST(unixepoch('subsec') * 1000000 AS INTEGER)").Replace
	db.db, err = OpenFile(filepath.Join(dir, "service.db"))
	return err
}

// OpenFile opens a SQLite database that only its owner can read, and that overwrites what it deletes.
func OpenFile(path string) (*sql.DB, error) {
	// An existing file is not opened: closing it would drop this process's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = file.Close()
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)", "secure_delete(ON)"},
	}.Encode()}
	opened, err := sql.Open("sqlite", address.String())
	if err == nil {
		opened.SetMaxIdleConns(8)
	}
	return opened, err
}

const schemaSuffix = "_service"

func (db *DB) openPostgres(ctx context.Context, address string, env []string) error {
	opened, err := postgres.Open(ctx, address, env)
	if err != nil {
		return err
	}
	db.Store = opened.(store.Lender)
	config, schema, err := postgres.Beside(address, env)
	if err != nil {
		return err
	}
	// The queue names its channels after the schema, and PostgreSQL cuts names short.
	if longest := 40 - len(schemaSuffix); len(schema) > longest {
		return fmt.Errorf("the service needs a store whose schema's name has at most %d characters", longest)
	}
	config.ConnConfig.DefaultQueryExecMode, config.ShouldPing = pgx.QueryExecModeCacheStatement, nil
	// A replica that freezes in a transaction must not hold up the others.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "15000"
	if db.Pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	db.Schema, db.db = schema+schemaSuffix, stdlib.OpenDBFromPool(db.Pool)
	db.spell = strings.NewReplacer("service.", `"`+db.Schema+`".`, "{bytes}", "BYTEA", "{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
		"{now}", "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)").Replace
	return nil
}

// Scrub leaves no copy of deleted rows in SQLite's log. PostgreSQL reuses their room in its own time.
func (db *DB) Scrub(ctx context.Context) (err error) {
	if db.Pool == nil {
		_, err = db.Exec(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return err
}

// Close closes the database and the store.
func (db *DB) Close() (err error) {
	if db.db != nil {
		err = db.db.Close()
	}
	if db.Pool != nil {
		db.Pool.Close()
	}
	if db.Store != nil {
		err = errors.Join(err, db.Store.Close())
	}
	return err
}
