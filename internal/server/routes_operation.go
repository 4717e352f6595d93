package server

import (
	"context"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
)

func (s *Server) addOperation(context.Context) error {
	s.metrics.gauges = append(s.metrics.gauges, gauge{name: "corbel_stacks", help: "Stacks in the store.", read: func(ctx context.Context) (map[string]int, error) {
		stacks, err := s.store.List(ctx, "")
		return map[string]int{"": len(stacks)}, err
	}})
	var health healthCheck
	handle(s, route{method: "GET", path: "/healthz", bare: true, name: "health", summary: "Say whether this replica can serve.", needs: public},
		func(_ *call, _ api.None) (api.Health, error) {
			if s.life.Err() != nil {
				return api.Health{}, api.Errorf(api.Unavailable, "the service is stopping")
			} else if !health.holds(s) {
				return api.Health{}, api.Errorf(api.Unavailable, "the service cannot reach its database")
			}
			return api.Health{Service: "corbel", Status: "ok"}, nil
		})
	handle(s, route{method: "GET", path: "/metrics", bare: true, name: "metrics", summary: "Give Prometheus this replica's figures.", needs: everywhere(api.Read)},
		func(c *call, _ api.None) (plainText, error) {
			text, err := s.metrics.text(c)
			if err != nil {
				s.log.Error("reading the gauges", "error", err)
			}
			c.writer.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
			_, err = c.writer.Write(text)
			return plainText{}, err
		})
	handle(s, route{method: "GET", path: "/openapi.json", name: "openapi", summary: "Give this description.", needs: anyToken},
		func(*call, api.None) (object, error) { return describe(s.routes), nil })
	return nil
}

// healthCheck asks the database at most once a second, however often strangers ask.
type healthCheck struct {
	mu      sync.Mutex
	checked time.Time
	healthy bool
}

func (h *healthCheck) holds(s *Server) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checked) >= time.Second {
		h.healthy = s.isHealthy(s.life)
		h.checked = time.Now()
	}
	return h.healthy
}
