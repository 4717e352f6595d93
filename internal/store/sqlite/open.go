// Package sqlite is the local store: one SQLite database in a folder.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/filelock"
)

const (
	// FileName is the database's name within its folder.
	FileName = "corbel.db"

	formatVersion = 1
	busyTimeout   = 30 * time.Second
)

const tables = `
CREATE TABLE stacks (
	id TEXT PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL, description TEXT NOT NULL,
	head INTEGER NOT NULL DEFAULT 0,
	fence INTEGER NOT NULL DEFAULT 0, holder TEXT, expires INTEGER NOT NULL DEFAULT 0, stop INTEGER NOT NULL DEFAULT 0,
	UNIQUE (project, name));
CREATE TABLE journal (
	stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE, seq INTEGER NOT NULL, entry BLOB NOT NULL,
	PRIMARY KEY (stack, seq));
CREATE TABLE checkpoints (
	stack TEXT PRIMARY KEY REFERENCES stacks ON DELETE CASCADE, seq INTEGER NOT NULL, entry BLOB NOT NULL);
CREATE TABLE updates (
	stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE, number INTEGER NOT NULL, description BLOB NOT NULL,
	PRIMARY KEY (stack, number));
CREATE TABLE inbox (
	id INTEGER PRIMARY KEY AUTOINCREMENT, stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE, letter BLOB NOT NULL);
` + laterTables

// laterTables are added to a store that lacks them.
const laterTables = `
CREATE TABLE IF NOT EXISTS bases (
	stack TEXT PRIMARY KEY REFERENCES stacks ON DELETE CASCADE, seq INTEGER NOT NULL, entry BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS loans (
	stack TEXT PRIMARY KEY REFERENCES stacks ON DELETE CASCADE, fence INTEGER NOT NULL, ticket INTEGER NOT NULL, commits INTEGER NOT NULL);
`

// Store implements store.Store.
type Store struct {
	db  *sql.DB
	dir string
	// turn queues this process's writers, which SQLite would make poll and could starve.
	turn chan struct{}
	// queue has the writes that wait for the turn.
	queueMu sync.Mutex
	queue   []*queuedWrite
	// statements holds those of a commit, by their text: parsing one costs more than running it.
	// It belongs to whoever has the turn.
	statements map[string]*sql.Stmt
}

// Open opens the store in dir, an absolute path, and creates it if there is none.
func Open(ctx context.Context, dir string) (*Store, error) {
	path := filepath.Join(dir, FileName)
	s, err := open(ctx, dir, path)
	if err != nil {
		return nil, fmt.Errorf("opening the store %s: %w", path, err)
	}
	return s, nil
}

func open(ctx context.Context, dir, path string) (*Store, error) {
	if !filepath.IsAbs(dir) {
		return nil, errors.New("its folder must be an absolute path")
	}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		// Closing a file drops every lock that the process has on it, SQLite's included, so
		// nobody may open the database while create has it open.
		lock, err := filelock.Acquire(ctx, path+".creating")
		if err != nil {
			return nil, err
		}
		defer lock.Release()
		if err := create(path); err != nil {
			return nil, err
		}
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(FULL)", "fullfsync(ON)", "foreign_keys(ON)",
		},
	}.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(8) // with the usual two, stacks that run at once would keep opening new ones
	s := &Store{db: db, dir: dir, turn: make(chan struct{}, 1), statements: map[string]*sql.Stmt{}}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// create makes the file private, which SQLite would not. The WAL takes its mode from this one.
func create(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func (s *Store) prepare(ctx context.Context) error {
	version, err := formatOf(ctx, s.db)
	if err == nil && version == formatVersion {
		_, err = s.db.ExecContext(ctx, laterTables) // where they exist, this writes and locks nothing
	}
	if err != nil || version == formatVersion {
		return err
	}
	// Changing the journal mode does not wait for other connections by itself.
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err = s.db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		if !hasCode(err, sqlite3.SQLITE_BUSY) || time.Now().After(deadline) {
			break
		}
	}
	if err != nil {
		return err
	}
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if version, err := formatOf(ctx, tx); err != nil || version == formatVersion {
			return err
		}
		_, err := tx.ExecContext(ctx, tables+fmt.Sprintf("PRAGMA user_version = %d", formatVersion))
		return err
	})
}

type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func formatOf(ctx context.Context, db querier) (version int, err error) {
	var hasTables bool
	err = db.QueryRowContext(ctx, "SELECT user_version, EXISTS (SELECT 1 FROM sqlite_master) FROM pragma_user_version").Scan(&version, &hasTables)
	switch {
	case version > formatVersion:
		err = diag.NewerFormat{Found: version, Known: formatVersion}
	case version < 1 && hasTables:
		err = errors.New("it is another program's database")
	}
	return version, err
}

func hasCode(err error, code int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == code
}

func (s *Store) inTurn(ctx context.Context, work func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// statement prepares a statement once, for use in any transaction that write opens.
func (s *Store) statement(ctx context.Context, tx *sql.Tx, text string) (*sql.Stmt, error) {
	if s.statements[text] == nil {
		prepared, err := s.db.PrepareContext(ctx, text)
		if err != nil {
			return nil, err
		}
		s.statements[text] = prepared
	}
	return tx.StmtContext(ctx, s.statements[text]), nil
}

// each runs a query and calls visit for every row.
func each(ctx context.Context, db querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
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

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }
