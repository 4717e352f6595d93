package corbel

import (
	"context"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// lease is the right to change a stack, with the state that its writer keeps up to date.
type lease struct {
	writer  *journal.Writer
	current *state.State
}

// takeLease is for work that takes long. Its context ends when the writer must stop.
func (s *Stack) takeLease(ctx context.Context, command string, key value.Cipher) (_ context.Context, held lease, release func() error, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	var announce sync.Once
	var announced sync.WaitGroup
	held.writer, held.current, err = s.openWriter(ctx, command, key, false, func(cause error) {
		stop(cause)
		// The run's error comes at its end, which a long call may put off for minutes. The
		// writer must not wait for a display that is stuck.
		announce.Do(func() {
			announced.Go(func() { s.workspace.report(diag.Warningf(diag.Pos{}, "stopping once running calls finish: %v", cause)) })
		})
	})
	if err != nil {
		announced.Wait()
		stop(nil)
		return nil, held, nil, err
	}
	return ctx, held, func() error {
		defer stop(nil)
		defer announced.Wait()
		return held.writer.Close()
	}, nil
}
