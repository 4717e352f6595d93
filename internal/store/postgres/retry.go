package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// PostgreSQL's error codes.
const (
	uniqueViolation, foreignKeyViolation = "23505", "23503"
	insufficientPrivilege                = "42501"
	serializationFailure, deadlock       = "40001", "40P01"
	tooManyConnections                   = "53300"
	connectionClass, shutdownClass       = "08", "57P0"
)

const (
	// outage is how long a call that has no lease to go by waits for the server to come back.
	outage = 10 * time.Second
	// silence is how long a small statement may go unanswered before its connection counts as dead.
	silence = 8 * time.Second
	// fewestTries gives a process that wakes up late a new connection, and so a real answer.
	fewestTries = 3
)

// patience says how long a call goes on trying.
type patience struct {
	until time.Time
	// each limits the first try, and doubles when one runs out. Zero is no limit.
	each time.Duration
}

func briefly() patience { return patience{time.Now().Add(outage), silence} }

func (p patience) forLongWork() patience { return patience{until: p.until} }

// forBytes allows for sending a megabyte a second.
func (p patience) forBytes(size int) patience {
	return patience{p.until, p.each + time.Duration(size)*time.Microsecond}
}

func retry(ctx context.Context, p patience, passes func(error) bool, try func(context.Context) error) error {
	for tries, pause := 1, 5*time.Millisecond; ; tries, pause = tries+1, min(2*pause, 250*time.Millisecond) {
		limited, cancel := ctx, func() {}
		if p.each > 0 {
			limited, cancel = context.WithTimeout(ctx, p.each)
		}
		err := try(limited)
		if limited.Err() != nil {
			p.each *= 2
		}
		cancel()
		if err == nil || !passes(err) || (tries >= fewestTries && time.Now().After(p.until)) {
			return err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return err
		}
	}
}

func hasCode(err error, prefixes ...string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(failure.Code, prefix) })
}

// isBusy reports whether the server has answered that it cannot do the work just now.
func isBusy(err error) bool {
	return hasCode(err, serializationFailure, deadlock, tooManyConnections, shutdownClass)
}

// isCutOff reports whether the connection failed, which leaves open what became of a statement.
func isCutOff(err error) bool {
	if errors.As(err, new(*pgconn.PgError)) {
		return hasCode(err, connectionClass, shutdownClass)
	}
	return !errors.Is(err, context.Canceled) && (errors.As(err, new(net.Error)) || errors.As(err, new(*pgconn.ConnectError)) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err))
}

func explained(err error) error {
	if hasCode(err, insufficientPrivilege) {
		return fmt.Errorf("this role lacks a right that the command needs: %w", err)
	}
	return err
}

func neverPing(context.Context, pgxpool.ShouldPingParams) bool { return false }

// do runs try until the server has answered it. It must be safe to run again after it took effect.
func (db *database) do(ctx context.Context, p patience, try func(context.Context) error) error {
	err := retry(ctx, p, func(err error) bool {
		if isCutOff(err) {
			db.pool.Reset() // the idle connections are likely dead too
			return true
		}
		return isBusy(err)
	}, try)
	if err != nil {
		return fmt.Errorf("%s: %w", db.name, explained(err))
	}
	return nil
}

// exec reports whether the statement changed a row.
func (db *database) exec(ctx context.Context, p patience, statement string, args ...any) (changed bool, err error) {
	err = db.do(ctx, p, func(ctx context.Context) error {
		tag, err := db.pool.Exec(ctx, db.sql(statement), args...)
		changed = tag.RowsAffected() > 0
		return err
	})
	return changed, err
}

// collect returns the rows of a statement, once that has been committed.
func collect[T any](ctx context.Context, db *database, p patience, scan pgx.RowToFunc[T], statement string, args ...any) (found []T, err error) {
	err = db.do(ctx, p, func(ctx context.Context) error {
		rows, err := db.pool.Query(ctx, db.sql(statement), args...)
		if err == nil {
			found, err = pgx.AppendRows([]T(nil), rows, scan)
		}
		return err
	})
	return found, err
}
