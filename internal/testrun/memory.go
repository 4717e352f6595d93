package testrun

import (
	"context"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
)

// UpInMemory previews an update and, unless previewOnly, folds it into current. It asks nothing,
// records nothing, and generates the same names each time. The error is that of closing its providers.
func UpInMemory(ctx context.Context, options engine.Options, current *state.State, previewOnly bool) (engine.Outcome, error) {
	options.Seed, options.Refresh = []byte("corbel test"), false
	options.Reconfirm = func(context.Context, *event.Surprise) (bool, error) { return true, nil }
	running := engine.New(options)
	outcome := running.Preview(ctx, current)
	if outcome.Summary.Outcome == event.Succeeded && !previewOnly {
		outcome = running.Apply(ctx, current, forgetful{}, outcome.Forecast)
	}
	return outcome, running.Close()
}

// OperationOf is the one of Operations that a request asks for.
func OperationOf(request providers.ApplyRequest) string {
	switch {
	case request.Prior == nil:
		return "create"
	case request.Plan == nil:
		return "delete"
	}
	return "update"
}

// forgetful is a journal that keeps nothing.
type forgetful struct{}

func (f forgetful) Append(state.Entry) func() error { return f.Flush }
func (forgetful) Flush() error                      { return nil }
func (forgetful) Check() error                      { return nil }
