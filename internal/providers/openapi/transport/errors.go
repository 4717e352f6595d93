package transport

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
)

// StatusError is a response that is no success. Its text has the request, the status and the server's message.
// It is always about what was asked for: never from tokenUrl, and never a 404 or 410 from another origin.
type StatusError struct {
	Status  int
	Request string
	Message string
}

func (e *StatusError) Error() string {
	return joinText(strings.TrimSpace(fmt.Sprintf("%s: %d %s", e.Request, e.Status, http.StatusText(e.Status))), e.Message)
}

var (
	// ErrUnreadable is wrapped by the error for a success whose body is cut short, too large or no JSON.
	ErrUnreadable = errors.New("the response cannot be read")
	// ErrFailed is wrapped by the error for an operation that the server says has ended badly.
	ErrFailed = errors.New("the operation failed")

	// errPassing marks what a poll waits out, and errRepeatable what is safe and cheap to try again at once.
	errPassing    = errors.New("passing")
	errRepeatable = errors.New("repeatable")
)

// marked is an error that also counts as others, which add nothing to its text.
type marked struct {
	error
	marks []error
}

func mark(err error, marks ...error) error { return &marked{err, marks} }

func (m *marked) Unwrap() error        { return m.error }
func (m *marked) Is(target error) bool { return slices.Contains(m.marks, target) }

func inDoubt(err error) error { return fmt.Errorf("%w: %w", providers.ErrUnknownOutcome, err) }

// withoutStatus keeps another request's 404 from being taken for an object's.
func withoutStatus(err error) error {
	marks := []error{errPassing, providers.ErrThrottled, providers.ErrTransient}
	return mark(errors.New(err.Error()), slices.DeleteFunc(marks, func(m error) bool { return !errors.Is(err, m) })...)
}

func hasStatus(err error, statuses ...int) bool {
	refused, is := errors.AsType[*StatusError](err)
	return is && slices.Contains(statuses, refused.Status)
}

func isGone(err error) bool { return hasStatus(err, http.StatusNotFound, http.StatusGone) }
