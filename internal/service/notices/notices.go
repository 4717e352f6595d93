// Package notices is the log of what has happened to stacks, which watchers, webhooks and jobs follow.
package notices

import (
	"context"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// Retention is how long a notice is kept.
const Retention = 30 * 24 * time.Hour

const tables = `
CREATE TABLE service.notices (
	id BIGINT PRIMARY KEY, time BIGINT NOT NULL, stack TEXT NOT NULL, project TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL,
	UNIQUE (stack, subject));
CREATE TABLE service.notice_count (last BIGINT NOT NULL);
INSERT INTO service.notice_count VALUES (0);
CREATE TABLE service.notice_readers (name TEXT PRIMARY KEY, last BIGINT NOT NULL);`

// Log is safe for concurrent use, also by many processes.
type Log struct {
	db      *database.DB
	waiters waiters
}

// Open prepares the log's tables.
func Open(ctx context.Context, db *database.DB) (*Log, error) {
	return &Log{db: db}, db.Prepare(ctx, "notices", tables)
}

// Append adds a notice within a transaction, unless its stack has had one of this type about this
// subject, such as an update's number. It should be the transaction's last work: the counter's
// row stays locked until the commit, which is what makes notices readable in the order of their IDs.
func Append(ctx context.Context, tx database.Querier, subject string, notice api.Notice) (err error) {
	notice.Version, notice.Time = api.NoticeVersion, time.Now().UTC()
	if notice.ID, _, err = database.One(ctx, tx, database.Column[int64], "UPDATE service.notice_count SET last = last + 1 RETURNING last"); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "INSERT INTO service.notices VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
		notice.ID, database.Micros(notice.Time), notice.StackID, notice.Project, notice.Type+" "+subject, database.JSON{Of: notice})
	return err
}

// Filter picks notices.
type Filter struct {
	// Grants must give the right to read a notice's project.
	Grants api.Grants
	// Project, StackID and Types may be empty.
	Project, StackID string
	Types            []string
	After            int64
}

const page = 200

// Latest is the ID that no notice exceeds yet.
func (l *Log) Latest(ctx context.Context) (int64, error) {
	last, _, err := database.One(ctx, l.db, database.Column[int64], "SELECT last FROM service.notice_count")
	return last, err
}

// Read gives a page of notices.
func (l *Log) Read(ctx context.Context, filter Filter) (found api.Notices, err error) {
	if found.Next, err = l.Latest(ctx); err != nil {
		return found, err
	}
	permitted, args := database.Permitted("project", filter.Grants, api.Read, []any{filter.After, found.Next, filter.Project, filter.StackID, page})
	ofType := fmt.Sprint(len(filter.Types) == 0)
	for _, kind := range filter.Types {
		args = append(args, kind+" %")
		ofType += fmt.Sprintf(" OR subject LIKE $%d", len(args))
	}
	found.Notices, err = database.All(ctx, l.db, scan, `SELECT body FROM service.notices
		WHERE id > $1 AND id <= $2 AND ($3 = '' OR project = $3) AND ($4 = '' OR stack = $4) AND (`+ofType+`) AND `+permitted+` ORDER BY id LIMIT $5`, args...)
	if len(found.Notices) == page {
		found.Next = found.Notices[page-1].ID
	}
	return found, err
}

// Get gives a notice, if it is still kept.
func (l *Log) Get(ctx context.Context, id int64) (api.Notice, bool, error) {
	return database.One(ctx, l.db, scan, "SELECT body FROM service.notices WHERE id = $1", id)
}

func scan(row database.Row) (notice api.Notice, err error) {
	err = row.Scan(database.JSON{Of: &notice})
	return notice, err
}

// Unread gives a page of what a reader, which may run in many processes, has not taken yet.
// last is for Take.
func (l *Log) Unread(ctx context.Context, reader string) (unread []api.Notice, last int64, err error) {
	if last, _, err = database.One(ctx, l.db, database.Column[int64], "SELECT last FROM service.notice_readers WHERE name = $1", reader); err == nil {
		unread, err = database.All(ctx, l.db, scan, "SELECT body FROM service.notices WHERE id > $1 ORDER BY id LIMIT $2", last, page)
	}
	return unread, last, err
}

// Take moves a reader on from last to the notice through, within the transaction that acts on those
// in between. If it reports false, another process has taken them, and the transaction must do nothing.
func Take(ctx context.Context, tx database.Querier, reader string, last, through int64) (bool, error) {
	moved, err := tx.Exec(ctx, `INSERT INTO service.notice_readers AS present VALUES ($1, $3)
		ON CONFLICT (name) DO UPDATE SET last = excluded.last WHERE present.last = $2`, reader, last, through)
	return moved > 0, err
}

// Tidy deletes the notices that are older than Retention.
func (l *Log) Tidy(ctx context.Context) error {
	_, err := l.db.Exec(ctx, "DELETE FROM service.notices WHERE time < $1", database.Micros(time.Now().Add(-Retention)))
	return err
}
