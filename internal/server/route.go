package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

// route is one operation of the API. The OpenAPI description is made from these.
type route struct {
	// method and path are as for http.ServeMux. The path follows api.Prefix, unless bare.
	method, path string
	bare         bool
	// name is the operation's ID, and what the audit log calls it.
	name, summary string
	needs         need
	// audited records each success. A refusal for lack of a role always is.
	audited bool
	// query has the parameters that the route takes. Any other is refused.
	query []parameter
	// maxBody is api.MaxBody if 0.
	maxBody int64

	request, answer reflect.Type
	serve           func(*call) error
}

type parameter struct{ name, about string }

// call is a request whose caller has been found to have what its route needs.
type call struct {
	context.Context
	request *http.Request
	writer  *recorder
	route   *route
	token   api.Token
	// project is what the call is about, and stack is set if that is one stack.
	project string
	stack   store.Stack
	// detail goes in the audit log. audited starts as the route's.
	detail  string
	audited bool
}

// frames and plainText stand for bodies that a handler reads or writes itself.
type (
	frames    struct{}
	plainText struct{}
)

func isJSON(body reflect.Type) bool {
	return !slices.Contains([]reflect.Type{reflect.TypeFor[api.None](), reflect.TypeFor[frames](), reflect.TypeFor[plainText]()}, body)
}

// handle adds a route whose request and answer are JSON, or api.None.
func handle[In, Out any](s *Server, r route, work func(*call, In) (Out, error)) {
	r.request, r.answer = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	if !r.bare {
		r.path = api.Prefix + r.path
	}
	r.serve = func(c *call) error {
		var in In
		if isJSON(r.request) {
			err := c.readBody(func(body io.Reader) error {
				data, err := io.ReadAll(body)
				if err != nil {
					return err
				}
				return api.Decode(data, &in)
			})
			if err != nil {
				return err
			}
		}
		out, err := work(c, in)
		if err != nil {
			return err
		}
		if c.audited {
			s.audit(c, false)
		}
		if isJSON(r.answer) {
			return c.writer.json(http.StatusOK, out)
		} else if c.writer.status == 0 {
			c.writer.WriteHeader(http.StatusNoContent)
		}
		return nil
	}
	s.routes = append(s.routes, r)
	s.mux.HandleFunc(r.method+" "+r.path, func(w http.ResponseWriter, request *http.Request) { s.dispatch(&r, w, request) })
}

// readBody holds a body to its route's limit, and its sender to a pace.
func (c *call) readBody(read func(io.Reader) error) error {
	const slowestBytesPerSecond = 100_000
	limit, control := c.route.limit(), http.NewResponseController(c.writer)
	expected := limit
	if c.request.ContentLength >= 0 {
		expected = c.request.ContentLength
	}
	_ = control.SetReadDeadline(time.Now().Add(bodyPatience + time.Duration(expected/slowestBytesPerSecond)*time.Second))
	body := http.MaxBytesReader(c.writer.ResponseWriter, c.request.Body, limit)
	err := read(body)
	if err == nil {
		_, err = io.Copy(io.Discard, body)
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return c.route.tooLarge()
	case err != nil && !errors.As(err, new(*api.Error)):
		return api.Errorf(api.BadRequest, "%v", err)
	case err == nil:
		_ = control.SetReadDeadline(time.Time{}) // it would otherwise end the call's context
	}
	return err
}

func (r *route) limit() int64 {
	switch {
	case r.request == reflect.TypeFor[api.None]():
		return 0
	case r.maxBody > 0:
		return r.maxBody
	}
	return api.MaxBody
}

func (r *route) tooLarge() error {
	if r.limit() == 0 {
		return api.Errorf(api.BadRequest, "this route takes no body")
	}
	return api.Errorf(api.TooLarge, "this route takes a body of at most %d bytes", r.limit())
}

// checkShape refuses what the route would ignore or cannot hold, before anything is read.
func (c *call) checkShape() error {
	if c.request.ContentLength > c.route.limit() {
		return c.route.tooLarge()
	}
	query, err := url.ParseQuery(c.request.URL.RawQuery)
	if err != nil {
		return api.Errorf(api.BadRequest, "the query is malformed: %v", err)
	}
	for name, values := range query {
		if !slices.ContainsFunc(c.route.query, func(p parameter) bool { return p.name == name }) || len(values) > 1 {
			return api.Errorf(api.BadRequest, "this route does not take the parameter %q, or takes it once", name)
		}
		if err := api.CheckText("the parameter "+name, values[0], maxParameter); err != nil {
			return err
		}
	}
	return nil
}

// text is a parameter of the query.
func (c *call) text(name string) string { return c.request.URL.Query().Get(name) }

// number is a parameter of the path or the query, from 0 to most.
func (c *call) number(name string, fallback, most int64) (int64, error) {
	text := c.request.PathValue(name)
	if text == "" {
		text = c.text(name)
	}
	if text == "" {
		return fallback, nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < 0 || number > most {
		return 0, api.Errorf(api.BadRequest, "%s must be a number from 0 to %d", name, most)
	}
	return number, nil
}
