package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"net/http"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// Dispatch queues new notices, and starts a sender for each webhook that has deliveries due and no
// sender in any process. Each has its own, so a slow target holds up nothing but itself.
// start must run a sender in the background; the sender stops when ctx ends.
func (r *Registry) Dispatch(ctx context.Context, start func(sender func() error)) error {
	queuing := r.enqueue(ctx)
	ready, err := database.All(ctx, r.db, scanHook, selectHooks+`WHERE claimed_until < {now}
		AND EXISTS (SELECT 1 FROM service.deliveries WHERE webhook = webhooks.id AND status = $1 AND due <= {now})`, api.DeliveryPending)
	if err != nil {
		return err
	}
	for _, to := range ready {
		s := sender{r, to, rand.Text()}
		claimed, claiming := r.db.Exec(ctx, "UPDATE service.webhooks SET claim = $1, claimed_until = {now} + $2 WHERE id = $3 AND claimed_until < {now}", s.claim, r.claimTerm(), to.ID)
		if err = cmp.Or(err, claiming); claimed > 0 {
			start(func() error { return s.run(ctx) })
		}
	}
	return cmp.Or(queuing, err)
}

// claimTerm, in microseconds, outlasts an attempt. It is how long a killed sender holds up its webhook.
func (r *Registry) claimTerm() int64 { return (2 * r.timeout).Microseconds() }

// sender has claimed a webhook.
type sender struct {
	*Registry
	to    hook
	claim string
}

// run sends what is due, one delivery at a time.
func (s sender) run(ctx context.Context) error {
	var err error
	for more := true; more && err == nil; {
		more, err = s.sendNext(ctx)
	}
	if ctx.Err() != nil {
		err = nil
	}
	ctx, cancel := afterStop(ctx)
	defer cancel()
	_, releasing := s.db.Exec(ctx, "UPDATE service.webhooks SET claimed_until = 0 WHERE id = $1 AND claim = $2", s.to.ID, s.claim)
	return errors.Join(err, releasing)
}

// afterStop is for what must be written even while the service stops.
func afterStop(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}

func (s sender) sendNext(ctx context.Context) (more bool, err error) {
	d, found, err := database.One(ctx, s.db, scanDelivery,
		"SELECT "+deliveryColumns+" FROM service.deliveries WHERE webhook = $1 AND status = $2 AND due <= {now} ORDER BY due, id LIMIT 1", s.to.ID, api.DeliveryPending)
	if !found {
		return false, err
	}
	result, err := s.attempt(ctx, s.to, d)
	if err != nil || (ctx.Err() != nil && result.answer == 0) { // an attempt that the service's stop cut short does not count
		return false, err
	}
	d, pause := s.after(d, result)
	ctx, cancel := afterStop(ctx)
	defer cancel()
	err = s.db.Tx(ctx, func(tx database.Querier) error {
		renewed, err := tx.Exec(ctx, "UPDATE service.webhooks SET claimed_until = {now} + $1 WHERE id = $2 AND claim = $3", s.claimTerm(), s.to.ID, s.claim)
		if more = renewed > 0; more {
			_, err = tx.Exec(ctx, "UPDATE service.deliveries SET status = $1, attempts = $2, due = {now} + $3, answer = $4, problem = $5 WHERE id = $6",
				d.Status, d.Attempts, pause.Microseconds(), d.Answer, d.Problem, d.ID)
		}
		return err
	})
	return more, err
}

// after gives what an attempt makes of a delivery, and the pause before the next.
func (r *Registry) after(d api.Delivery, result outcome) (api.Delivery, time.Duration) {
	d.Attempts, d.Answer, d.Problem = d.Attempts+1, result.answer, result.problem
	switch {
	case result.problem == "":
		d.Status = api.DeliveryDelivered
	case d.Type == api.Ping || result.answer == http.StatusGone || d.Attempts > len(r.pauses):
		d.Status = api.DeliveryFailed
	default:
		pause := r.pauses[d.Attempts-1]
		return d, pause + mathrand.N(pause/10+1)
	}
	return d, 0
}
