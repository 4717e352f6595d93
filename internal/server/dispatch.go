package server

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/server/console"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set(api.ServiceHeader, "1")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if request.ContentLength != 0 { // also for a body that is only read to be thrown away
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyPatience))
	}
	s.mux.ServeHTTP(w, request)
}

func (s *Server) addFallbacks() {
	pages := console.Handler()
	s.mux.Handle("GET /{$}", pages)
	s.mux.Handle("GET /assets/", pages)
	unknown := &route{name: "unknown", needs: anyToken, serve: func(c *call) error {
		return api.Errorf(api.NotFound, "there is no route %s %s; check the URL, and if the client is a newer Corbel, upgrade the service", c.request.Method, c.request.URL.EscapedPath())
	}}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) { s.dispatch(unknown, w, request) })
}

func (s *Server) dispatch(r *route, w http.ResponseWriter, request *http.Request) {
	c := &call{Context: request.Context(), request: request, writer: &recorder{ResponseWriter: w, request: request}, route: r, audited: r.audited}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	defer s.metrics.begin(r.name, c.writer)()
	err := s.attempt(c)
	if err == nil || c.writer.status != 0 {
		return
	}
	refusal := s.refusal(c, err)
	switch refusal.Code {
	case api.Forbidden:
		if c.detail = refusal.Message; c.token.ID != "" {
			s.audit(c, true)
		}
	case api.Unauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case api.RateLimited, api.Unavailable:
		w.Header().Set("Retry-After", "1")
	}
	_ = c.writer.json(refusal.Code.Status(), refusal) // the caller has gone
}

func (s *Server) attempt(c *call) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a request panicked", "route", c.route.name, "cause", cause, "stack", string(debug.Stack()))
			err = api.Errorf(api.Internal, "the service has met a bug, which its log describes")
		}
	}()
	if err := api.CheckText("a path", c.request.URL.Path, maxParameter); err != nil {
		return err
	}
	if err := s.admit(c); err != nil {
		return err
	}
	if c.route.request != nil {
		if err := c.checkShape(); err != nil {
			return err
		}
	}
	return c.route.serve(c)
}

// refusal gives an error its code. A client tries again only what is api.Unavailable.
func (s *Server) refusal(c *call, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if locked, ok := errors.AsType[*store.LockedError](err); ok {
		return &api.Error{Code: api.Locked, Message: locked.Error(), Holder: &locked.Holder}
	}
	for code, known := range api.StoreErrors {
		if errors.Is(err, known) {
			return api.Errorf(code, "%v", err)
		}
	}
	if c.Err() != nil {
		return api.Errorf(api.Unavailable, "the request was given up")
	}
	s.log.Error("a request failed", "route", c.route.name, "token", c.token.ID, "error", err)
	if c.token.ID == "" || !s.isHealthy(c) {
		return api.Errorf(api.Unavailable, "the service cannot reach its database")
	}
	return api.Errorf(api.Internal, "the service failed: %v", err)
}

func (s *Server) isHealthy(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return s.db.Ping(ctx) == nil
}

func (s *Server) auditEntry(c *call) api.AuditEntry {
	return api.AuditEntry{
		Token: c.token.ID, Actor: c.token.Name, Address: s.addressOf(c.request), Action: c.route.name,
		Project: c.project, Stack: c.stack.Name, Detail: c.detail,
	}
}

// audit records a call. What has been done stands even if this fails, so the log then gets the entry.
func (s *Server) audit(c *call, refused bool) {
	entry := s.auditEntry(c)
	entry.Refused = refused
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c), 10*time.Second)
	defer cancel()
	if err := access.Record(ctx, s.db, entry); err != nil {
		s.log.Error("the audit log did not take an entry", "entry", fmt.Sprintf("%+v", entry), "error", err)
	}
}

func (s *Server) addressOf(request *http.Request) string {
	if forwarded := strings.Join(request.Header.Values("X-Forwarded-For"), ","); s.options.BehindProxy {
		// Only the last is the proxy's own word.
		if last := net.ParseIP(strings.TrimSpace(forwarded[strings.LastIndex(forwarded, ",")+1:])); last != nil {
			return last.String()
		}
	}
	host, _, _ := net.SplitHostPort(request.RemoteAddr)
	return host
}

// recorder notes an answer's status, and gives up on a caller that stops reading.
type recorder struct {
	http.ResponseWriter
	request *http.Request
	status  int
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(data []byte) (written int, err error) {
	if r.status == 0 {
		r.status = http.StatusOK
	}
	for count := 0; written < len(data) && err == nil; written += count {
		_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(bodyPatience))
		count, err = r.ResponseWriter.Write(data[written:min(len(data), written+1<<20)])
	}
	return written, err
}

func (r *recorder) json(status int, body any) error {
	const worthPacking = 64 << 10
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	r.Header().Set("Content-Type", "application/json")
	if data = append(data, '\n'); len(data) < worthPacking || !strings.Contains(r.request.Header.Get("Accept-Encoding"), "gzip") {
		r.WriteHeader(status)
		_, err = r.Write(data)
		return err
	}
	r.Header().Set("Content-Encoding", "gzip")
	r.WriteHeader(status)
	packer, _ := gzip.NewWriterLevel(r, gzip.BestSpeed) // the level is valid
	_, err = packer.Write(data)
	return errors.Join(err, packer.Close())
}
