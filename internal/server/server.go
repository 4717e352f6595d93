// Package server is `corbel serve`: a store over HTTP, and what a team sees and does around it.
// It holds no stack's key. Replicas share nothing but their database.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/service/runs"
	"github.com/corbel-iac/corbel/internal/service/view"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/storeurl"
)

// Options say where a server keeps things, and how it treats requests.
type Options struct {
	// Store and Env are as for database.Open.
	Store string
	Env   []string
	// Rate is the requests a second that one token may make; 0 is DefaultRate.
	Rate int
	// BehindProxy says that a proxy in front speaks TLS, and adds the client's address to X-Forwarded-For.
	BehindProxy bool
	// Log may be nil.
	Log *slog.Logger
}

// Server is an http.Handler.
type Server struct {
	options Options
	log     *slog.Logger
	db      *database.DB
	store   store.Lender
	access  *access.Registry
	notices *notices.Log
	views   *view.Views
	runs    *runs.Log
	queue   *jobs.Queue

	routes  []route
	mux     *http.ServeMux
	hooks   hooks
	limits  *limits
	recent  recentChecks
	metrics metrics

	// life ends when the server begins to stop, and with it what runs in the background and what waits.
	life       context.Context
	beginStop  context.CancelFunc
	chores     []func()
	background sync.WaitGroup
}

// hooks let the parts follow the store. Each may be called again for the same event.
type hooks struct {
	// leased comes before a writer is told that it has the lease, and an error refuses it that.
	leased []func(context.Context, store.Stack) error
	// changed comes after the start or end of an update, a new description, or a release. It must not wait.
	changed []func(stackID string)
	// erasing comes before history is pruned or removed. An error does not stop that.
	erasing []func(ctx context.Context, stackID string) error
	// pruned must drop any copy of values from before firstUpdate: one of them may since have become secret.
	pruned []func(ctx context.Context, stackID string, firstUpdate int) error
	// forget drops all that is kept for a stack that is removed, or whose ID is about to be used again.
	forget []func(ctx context.Context, stackID string) error
}

// parts each prepare their tables, and add their routes, hooks and chores.
var parts = []func(*Server, context.Context) error{
	(*Server).addAccess,
	(*Server).addStore,
	(*Server).addCopies,
	(*Server).addNoticeLog,
	(*Server).addRuns,
	(*Server).addViews,
	(*Server).addJobs,
	(*Server).addNotices,
	(*Server).addWebhooks,
	(*Server).addOperation,
}

// Open prepares a server and starts its work in the background.
func Open(ctx context.Context, options Options) (*Server, error) {
	db, err := database.Open(ctx, options.Store, options.Env)
	if err != nil {
		return nil, err
	}
	s := &Server{
		options: options, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), db: db, store: db.Store,
		mux: http.NewServeMux(), limits: newLimits(cmp.Or(options.Rate, DefaultRate)),
	}
	s.life, s.beginStop = context.WithCancel(context.WithoutCancel(ctx))
	for _, add := range parts {
		if err := add(s, ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	s.addFallbacks()
	for _, chore := range s.chores {
		s.background.Go(chore)
	}
	return s, nil
}

func (s *Server) addNoticeLog(ctx context.Context) (err error) {
	s.notices, err = notices.Open(ctx, s.db)
	s.hooks.forget = append(s.hooks.forget, s.notices.Forget)
	s.hooks.pruned = append(s.hooks.pruned, s.notices.Redact)
	s.every(time.Hour, nil, "deleting old notices", s.notices.Tidy)
	return err
}

// every has work run at the start, then at each interval and whenever wake, which may be nil, says so.
// A failure is logged, once until it changes.
func (s *Server) every(interval time.Duration, wake <-chan struct{}, what string, work func(context.Context) error) {
	s.chores = append(s.chores, func() {
		ticker, logged := time.NewTicker(interval), ""
		defer ticker.Stop()
		for {
			if err := work(s.life); err == nil {
				logged = ""
			} else if s.life.Err() == nil && err.Error() != logged {
				logged = err.Error()
				s.log.Error(what, "error", err)
			}
			select {
			case <-ticker.C:
			case <-wake:
			case <-s.life.Done():
				return
			}
		}
	})
}

// StoreURL is that of the server's own store, without any password.
func (s *Server) StoreURL() string {
	public, _ := storeurl.Public(s.options.Store)
	return public
}

// IssueAdmin is access.Registry's.
func (s *Server) IssueAdmin(ctx context.Context, onlyFirst bool, show func(api.IssuedToken) error) error {
	return s.access.IssueAdmin(ctx, onlyFirst, show)
}

// Close ends the work in the background, and closes the database.
func (s *Server) Close() error {
	s.beginStop()
	s.background.Wait()
	if s.queue != nil {
		return errors.Join(s.queue.Close(), s.db.Close())
	}
	return s.db.Close()
}
