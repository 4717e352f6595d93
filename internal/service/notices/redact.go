package notices

import (
	"bytes"
	"context"
	"encoding/json"
	"math"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/value"
)

// Redact takes what may be a stack's values out of its notices, but for those of the updates from
// firstUpdate on. The notices themselves stay: a reader may not have had them yet.
func (l *Log) Redact(ctx context.Context, stackID string, firstUpdate int) error {
	return l.rewrite(ctx, stackID, func(notice *api.Notice) (changed bool) {
		if update := notice.Update; update != nil && update.Number < firstUpdate {
			changed = notice.Outputs != nil || update.Message != ""
			notice.Outputs, update.Message = nil, ""
		} else if job := notice.Job; job != nil {
			changed = job.Problem+job.Message != ""
			job.Problem, job.Message = "", ""
		}
		return changed
	})
}

// Forget is Redact for a stack that is removed.
func (l *Log) Forget(ctx context.Context, stackID string) error {
	return l.Redact(ctx, stackID, math.MaxInt)
}

// HideOutputs hides in a stack's notices whatever is a secret in its present outputs, and was not then.
func (l *Log) HideOutputs(ctx context.Context, stackID string, present json.RawMessage) error {
	if !hasSecret(present) {
		return nil
	}
	return l.rewrite(ctx, stackID, func(notice *api.Notice) (changed bool) {
		notice.Outputs, changed = hide(notice.Outputs, present)
		return changed
	})
}

const hidden = `"` + value.SecretText + `"`

func hasSecret(shown json.RawMessage) bool { return bytes.Contains(shown, []byte(hidden)) }

// hide keeps the fields of an object that hold no secret now. Anything else that holds one, and differs, goes whole.
func hide(earlier, present json.RawMessage) (_ json.RawMessage, changed bool) {
	if earlier == nil || !hasSecret(present) || string(earlier) == hidden || bytes.Equal(earlier, present) {
		return earlier, false
	}
	var fields, presentFields map[string]json.RawMessage
	if json.Unmarshal(earlier, &fields) != nil || json.Unmarshal(present, &presentFields) != nil {
		return json.RawMessage(hidden), true
	}
	for name, field := range fields {
		if field, differs := hide(field, presentFields[name]); differs {
			fields[name], changed = field, true
		}
	}
	encoded, _ := json.Marshal(fields) // they were JSON
	return encoded, changed
}

// rewrite edits a stack's notices until edit changes none. It never writes over another's edit.
func (l *Log) rewrite(ctx context.Context, stackID string, edit func(*api.Notice) (changed bool)) error {
	type revision struct {
		body   string
		notice api.Notice
	}
	for {
		var edited []revision
		err := l.db.Each(ctx, func(row database.Row) error {
			body, err := database.Column[string](row)
			var notice api.Notice
			if err == nil {
				err = json.Unmarshal([]byte(body), &notice)
			}
			if err == nil && edit(&notice) {
				edited = append(edited, revision{body, notice})
			}
			return err
		}, "SELECT body FROM service.notices WHERE stack = $1 ORDER BY id", stackID)
		if err != nil || len(edited) == 0 {
			return err
		}
		err = l.db.Tx(ctx, func(tx database.Querier) error {
			for _, one := range edited {
				_, err := tx.Exec(ctx, "UPDATE service.notices SET body = $1 WHERE id = $2 AND body = $3", database.JSON{Of: one.notice}, one.notice.ID, one.body)
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
