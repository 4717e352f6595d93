package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
)

// reader is this package's name among those that follow the notices.
const reader = "webhooks"

const deliveryColumns = "id, message, type, notice, stack, created, status, attempts, due, answer, problem"

func scanDelivery(row database.Row) (d api.Delivery, err error) {
	var created, due int64
	err = row.Scan(&d.ID, &d.Message, &d.Type, &d.Notice, &d.On, &created, &d.Status, &d.Attempts, &due, &d.Answer, &d.Problem)
	if d.Created = database.Time(created); d.Status == api.DeliveryPending {
		d.Next = database.Time(due)
	}
	return d, err
}

func newDelivery(kind string) api.Delivery {
	return api.Delivery{Message: "msg_" + rand.Text(), Type: kind, Created: time.Now().UTC().Truncate(time.Microsecond), Status: api.DeliveryPending}
}

func insert(ctx context.Context, tx database.Querier, webhook string, d api.Delivery) (id int64, err error) {
	id, _, err = database.One(ctx, tx, database.Column[int64], `INSERT INTO service.deliveries
		(webhook, message, type, notice, stack, created, status, attempts, due, answer, problem) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, {now}, $9, $10) RETURNING id`,
		webhook, d.Message, d.Type, d.Notice, d.On, database.Micros(d.Created), d.Status, d.Attempts, d.Answer, d.Problem)
	return id, err
}

// enqueue makes a delivery of each new notice for each webhook that wants it.
func (r *Registry) enqueue(ctx context.Context) error {
	for {
		unread, last, err := r.notices.Unread(ctx, reader)
		if err != nil || len(unread) == 0 {
			return err
		}
		err = r.db.Tx(ctx, func(tx database.Querier) error {
			if taken, err := notices.Take(ctx, tx, reader, last, unread[len(unread)-1].ID); !taken {
				return err
			}
			hooks, err := database.All(ctx, tx, scanHook, selectHooks)
			for _, h := range hooks {
				for _, notice := range unread {
					if err == nil && h.wants(notice) {
						delivery := newDelivery(notice.Type)
						delivery.Notice, delivery.On = notice.ID, notice.Project+"/"+notice.Stack
						_, err = insert(ctx, tx, h.ID, delivery)
					}
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// attempt sends a delivery once. An error is the service's own.
func (r *Registry) attempt(ctx context.Context, to hook, d api.Delivery) (outcome, error) {
	body := api.WebhookBody{Type: d.Type, Timestamp: d.Created, Data: to.Webhook}
	if d.Type != api.Ping {
		notice, found, err := r.notices.Get(ctx, d.Notice)
		if !found {
			return outcome{problem: "the notice is no longer kept"}, err
		}
		body.Timestamp, body.Data = notice.Time, notice
	}
	data, err := json.Marshal(body)
	if err != nil {
		return outcome{}, err
	}
	return r.post(ctx, to, d.Message, data), nil
}

// Ping makes one attempt at once, and adds it to the log.
func (r *Registry) Ping(ctx context.Context, webhook string) (api.Delivery, error) {
	d := newDelivery(api.Ping)
	to, err := r.hook(ctx, webhook)
	if err != nil {
		return d, err
	}
	result, err := r.attempt(ctx, to, d)
	if err != nil {
		return d, err
	}
	d, _ = r.after(d, result)
	err = r.db.Tx(ctx, func(tx database.Querier) (err error) {
		d.ID, err = insert(ctx, tx, webhook, d)
		return err
	})
	return d, err
}

// Deliveries gives a webhook's log, newest first.
func (r *Registry) Deliveries(ctx context.Context, webhook string, before, limit int64) ([]api.Delivery, error) {
	return database.All(ctx, r.db, scanDelivery, "SELECT "+deliveryColumns+" FROM service.deliveries WHERE webhook = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
		webhook, before, limit)
}

// Redeliver has a delivery tried again now, and then as often as its schedule still allows.
func (r *Registry) Redeliver(ctx context.Context, webhook string, id int64) (d api.Delivery, err error) {
	err = r.db.Tx(ctx, func(tx database.Querier) (err error) {
		var found bool
		d, found, err = database.One(ctx, tx, scanDelivery,
			"UPDATE service.deliveries SET status = $1, due = {now} WHERE webhook = $2 AND id = $3 RETURNING "+deliveryColumns, api.DeliveryPending, webhook, id)
		if err == nil && !found {
			return api.Errorf(api.NotFound, "the webhook has no delivery %d", id)
		}
		return err
	})
	return d, err
}

// Count gives the numbers of deliveries by status.
func (r *Registry) Count(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{api.DeliveryPending: 0, api.DeliveryDelivered: 0, api.DeliveryFailed: 0}
	return counts, r.db.Each(ctx, func(row database.Row) error {
		var status string
		var count int
		err := row.Scan(&status, &count)
		counts[status] = count
		return err
	}, "SELECT status, count(*) FROM service.deliveries GROUP BY status")
}

// Tidy holds each webhook to its limits: it gives up the oldest of too many pending deliveries, and deletes the oldest finished ones.
func (r *Registry) Tidy(ctx context.Context) error {
	crowded, err := database.All(ctx, r.db, database.Column[string], "SELECT webhook FROM service.deliveries GROUP BY webhook HAVING count(*) > $1", min(r.kept, r.backlog))
	for _, webhook := range crowded {
		_, givingUp := r.db.Exec(ctx, `UPDATE service.deliveries SET status = $4, problem = 'too many deliveries were pending' WHERE webhook = $1 AND status = $2
			AND id <= (SELECT id FROM service.deliveries WHERE webhook = $1 AND status = $2 ORDER BY id DESC LIMIT 1 OFFSET $3)`, webhook, api.DeliveryPending, r.backlog, api.DeliveryFailed)
		_, deleting := r.db.Exec(ctx, `DELETE FROM service.deliveries WHERE webhook = $1 AND status <> $2
			AND id <= (SELECT id FROM service.deliveries WHERE webhook = $1 AND status <> $2 ORDER BY id DESC LIMIT 1 OFFSET $3)`, webhook, api.DeliveryPending, r.kept)
		err = cmp.Or(err, givingUp, deleting)
	}
	if err == nil {
		_, err = r.db.Exec(ctx, "DELETE FROM service.deliveries WHERE created < $1", database.Micros(time.Now().Add(-notices.Retention)))
	}
	return err
}
