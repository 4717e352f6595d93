package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/webhook"
)

func (s *Server) addWebhooks(ctx context.Context) error {
	registry, err := webhook.Open(ctx, s.db, s.notices)
	if err != nil {
		return err
	}
	s.every(noticePace, nil, "queuing webhook deliveries", func(ctx context.Context) error { return registry.Dispatch(ctx, s.startSender) })
	s.every(time.Minute, nil, "deleting old webhook deliveries", registry.Tidy)
	s.metrics.gauges = append(s.metrics.gauges, gauge{name: "corbel_webhook_deliveries", help: "Deliveries in the webhooks' logs.", label: "status", read: registry.Count})

	const one = "/webhooks/{webhook}"
	w := webhookRoutes{registry}
	admin := need{role: api.Admin, absent: webhook.ErrAbsent, about: w.find}
	handle(s, route{
		method: "GET", path: "/webhooks", name: "webhook.list", summary: "List the webhooks of the projects that the token administers.", needs: somewhere(api.Admin),
		query: []parameter{{"project", "only this project"}},
	}, w.list)
	// Like a token, a webhook that the console could make would outlive its session.
	handle(s, route{
		method: "POST", path: "/webhooks", name: "webhook.create", summary: "Make a webhook. No other answer has its signing secret.", needs: somewhere(api.Admin).byBearer(), audited: true,
	}, w.create)
	handle(s, route{method: "DELETE", path: one, name: "webhook.remove", summary: "Delete a webhook with its deliveries.", needs: admin, audited: true},
		func(c *call, none api.None) (api.None, error) { return none, registry.Remove(c, c.webhookID()) })
	handle(s, route{method: "POST", path: one + "/ping", name: "webhook.ping", summary: "Send a ping once, now, and give what came of it.", needs: admin, audited: true},
		func(c *call, _ api.None) (api.Delivery, error) { return registry.Ping(c, c.webhookID()) })
	handle(s, route{
		method: "GET", path: one + "/deliveries", name: "webhook.deliveries", summary: "List a webhook's deliveries, newest first.", needs: admin,
		query: []parameter{{"before", "only those with a lower ID"}, limitParameter},
	}, w.deliveries)
	handle(s, route{
		method: "POST", path: one + "/deliveries/{delivery}/redelivery", name: "webhook.redeliver", summary: "Have a delivery sent again.", needs: admin, audited: true,
	}, w.redeliver)
	return nil
}

func (s *Server) startSender(send func() error) {
	s.background.Go(func() {
		if err := send(); err != nil {
			s.log.Error("sending webhook deliveries", "error", err)
		}
	})
}

type webhookRoutes struct{ registry *webhook.Registry }

func (c *call) webhookID() string { return c.request.PathValue("webhook") }

func (c *call) aboutWebhook(hook api.Webhook) {
	c.project, c.detail = hook.Project, fmt.Sprintf("%s to %s", hook.ID, hook.Target)
}

func (w webhookRoutes) find(_ *Server, c *call) error {
	hook, err := w.registry.Get(c, c.webhookID())
	c.aboutWebhook(hook)
	return err
}

func (w webhookRoutes) list(c *call, _ api.None) ([]api.Webhook, error) {
	if err := c.narrowTo(api.Admin); err != nil {
		return nil, err
	}
	return w.registry.List(c, c.token.Grants, c.project)
}

func (w webhookRoutes) create(c *call, wanted api.NewWebhook) (issued api.IssuedWebhook, err error) {
	if err := webhook.CheckFilter(wanted); err != nil {
		return issued, err
	}
	c.project = wanted.Project
	if err := c.require(api.Grant{Project: wanted.Project, Role: api.Admin}); err != nil {
		return issued, err
	}
	issued, err = w.registry.Add(c, wanted, c.token)
	c.aboutWebhook(issued.Webhook)
	return issued, err
}

func (w webhookRoutes) deliveries(c *call, _ api.None) ([]api.Delivery, error) {
	before, beforeErr := c.number("before", math.MaxInt64, math.MaxInt64)
	limit, err := c.pageSize()
	if err := cmp.Or(beforeErr, err); err != nil {
		return nil, err
	}
	return w.registry.Deliveries(c, c.webhookID(), before, int64(limit))
}

func (w webhookRoutes) redeliver(c *call, _ api.None) (api.Delivery, error) {
	id, err := c.number("delivery", 0, math.MaxInt64)
	if err != nil {
		return api.Delivery{}, err
	}
	c.detail += fmt.Sprint(", delivery ", id)
	return w.registry.Redeliver(c, c.webhookID(), id)
}
