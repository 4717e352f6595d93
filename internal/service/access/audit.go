package access

import (
	"context"
	"strings"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

const maxDetail = 2000

// Record adds an entry to the audit log, at the present time. Nothing removes one.
func Record(ctx context.Context, in database.Querier, entry api.AuditEntry) error {
	_, err := in.Exec(ctx, `INSERT INTO service.audit (time, token, actor, address, action, project, stack, detail, refused)
		VALUES ({now}, $1, $2, $3, $4, $5, $6, $7, $8)`,
		entry.Token, entry.Actor, entry.Address, entry.Action, storable(entry.Project), storable(entry.Stack), storable(entry.Detail), entry.Refused)
	return err
}

// storable keeps odd text from being a way to stay out of the log.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxDetail)], "\x00", "\uFFFD"), "\uFFFD")
}

// Audit lists entries before an ID, newest first, of the projects that grants administer or of one of them.
func (r *Registry) Audit(ctx context.Context, grants api.Grants, project string, before, limit int64) ([]api.AuditEntry, error) {
	permitted, args := database.Permitted("project", grants, api.Admin, []any{project, before, limit})
	return database.All(ctx, r.db, func(row database.Row) (entry api.AuditEntry, err error) {
		var at int64
		err = row.Scan(&entry.ID, &at, &entry.Token, &entry.Actor, &entry.Address, &entry.Action, &entry.Project, &entry.Stack, &entry.Detail, &entry.Refused)
		entry.Time = database.Time(at)
		return entry, err
	}, `SELECT id, time, token, actor, address, action, project, stack, detail, refused FROM service.audit
		WHERE ($1 = '' OR project = $1) AND id < $2 AND `+permitted+` ORDER BY id DESC LIMIT $3`, args...)
}
