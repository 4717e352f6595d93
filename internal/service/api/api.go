// Package api is what the service and its clients say to each other. It does no I/O.
//
// Every type here is released: a field may be added, and none changes its meaning.
// Only the store's routes carry ciphertext, and no route carries a secret.
package api

import "fmt"

// Prefix starts the path of every route but health, metrics and the console's files.
const Prefix = "/api/v1"

// ConsoleHeader must come with a request that signs in by cookie. Another site cannot set it, and its value is the session's key.
const ConsoleHeader = "Corbel-Console"

// ServiceHeader is on every answer, which tells the service from a proxy or another server.
const ServiceHeader = "Corbel-Service"

// The largest bodies, in bytes.
const (
	MaxBody   = 1 << 20
	MaxReport = 16 << 20
	MaxPlan   = 128 << 20
	MaxCommit = 256 << 20
)

// Code says what went wrong, for programs.
type Code string

// The codes.
const (
	BadRequest   Code = "bad_request"
	Unauthorized Code = "unauthorized"
	Forbidden    Code = "forbidden"
	NoStack      Code = "no_stack"
	NotFound     Code = "not_found"
	Exists       Code = "exists"
	Conflict     Code = "conflict"
	Locked       Code = "locked"
	LeaseLost    Code = "lease_lost"
	CopiesStay   Code = "copies_stay"
	TooLarge     Code = "too_large"
	RateLimited  Code = "rate_limited"
	Internal     Code = "internal"
	Unavailable  Code = "unavailable"
)

// Status is the HTTP status that goes with a code.
func (c Code) Status() int {
	switch c {
	case BadRequest:
		return 400
	case Unauthorized:
		return 401
	case Forbidden:
		return 403
	case NoStack, NotFound:
		return 404
	case Exists, Conflict, Locked, LeaseLost, CopiesStay:
		return 409
	case TooLarge:
		return 413
	case RateLimited:
		return 429
	case Unavailable:
		return 503
	}
	return 500
}

// Error is the body of every answer that is no success.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Holder comes with Locked.
	Holder *Holder `json:"holder,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// None is the body of a request or an answer that has none.
type None struct{}

// Health says that the service can reach its database.
type Health struct {
	Service string `json:"service"`
	Status  string `json:"status"`
}
