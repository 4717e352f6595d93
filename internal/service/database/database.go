// Package database is where the service keeps what is not a stack's state: tokens, notices, jobs
// and so on. That is a SQLite file beside the store's, or a PostgreSQL schema beside the store's.
//
// Statements are written once for both. They name tables as service.NAME, number their arguments
// $1, $2…, and may use {bytes} and {serial} as types, and {now} for the database's clock.
// Times are microseconds since 1970, in a BIGINT, with 0 for none.
package database

import (
	"context"
	"database/sql"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corbel-iac/corbel/internal/store"
)

// DB is the service's database, with the store beside it.
type DB struct {
	Store store.Lender
	// Pool and Schema are set for PostgreSQL, and Dir for SQLite.
	Pool   *pgxpool.Pool
	Schema string
	Dir    string

	session
	db *sql.DB
	// turn queues the writers of SQLite, which would make them poll.
	turn chan struct{}
}

// Querier is the database, or a transaction in it.
type Querier interface {
	// Exec counts the rows that a statement changed.
	Exec(ctx context.Context, statement string, args ...any) (int64, error)
	// Each calls visit for each row. visit must not use the database.
	Each(ctx context.Context, visit func(Row) error, query string, args ...any) error
}

// Row is one row of a query.
type Row interface{ Scan(into ...any) error }

type session struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	spell func(string) string
}

func (s session) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := s.on.ExecContext(ctx, s.spell(statement), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s session) Each(ctx context.Context, visit func(Row) error, query string, args ...any) error {
	rows, err := s.on.QueryContext(ctx, s.spell(query), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Exec implements Querier.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = db.inTurn(ctx, func() (err error) {
		changed, err = db.session.Exec(ctx, statement, args...)
		return err
	})
	return changed, err
}

// Tx commits all that work does through tx, or nothing. work must not use db itself, and should be
// short. On PostgreSQL it reads what is committed: an UPDATE is what locks a row.
func (db *DB) Tx(ctx context.Context, work func(tx Querier) error) error {
	return db.inTurn(ctx, func() error {
		tx, err := db.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // after a commit it does nothing
		if err := work(session{tx, db.spell}); err != nil {
			return err
		}
		return tx.Commit()
	})
}

func (db *DB) inTurn(ctx context.Context, work func() error) error {
	if db.turn == nil {
		return work()
	}
	select {
	case db.turn <- struct{}{}:
		defer func() { <-db.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// All gives every row of a query, and is never nil.
func All[T any](ctx context.Context, from Querier, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := from.Each(ctx, func(row Row) error {
		one, err := scan(row)
		all = append(all, one)
		return err
	}, query, args...)
	return all, err
}

// One gives the first row of a query, if it has any.
func One[T any](ctx context.Context, from Querier, scan func(Row) (T, error), query string, args ...any) (one T, found bool, err error) {
	all, err := All(ctx, from, scan, query, args...)
	if err != nil || len(all) == 0 {
		return one, false, err
	}
	return all[0], true, nil
}

// Column scans a row that has one column.
func Column[T any](row Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// Micros is a time as it is stored.
func Micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// Time is a stored time.
func Time(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error {
	_, _, err := One(ctx, db, Column[int], "SELECT count(*) FROM service.formats")
	return err
}
