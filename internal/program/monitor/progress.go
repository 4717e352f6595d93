package monitor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
)

// progress is the evidence of how far a program got. An exit code of 0 is none: any line of
// the program can ask for that.
type progress struct {
	// calls counts the monitor's calls in flight, and declaring those that declare a resource.
	calls, declaring atomic.Int64
	// rooted and exported say that the root resource, and its outputs, were registered.
	rooted, exported atomic.Bool
	// linked says that the root was registered through package link.
	linked atomic.Bool
	// willSignal says that the SDK is one that signals at every clean end.
	willSignal, signalled  atomic.Bool
	recentSDK, loggedError atomic.Bool
	// toldOfFailure says that a resource has failed in a run that goes on, and echoed that the
	// program has logged that as its own error.
	toldOfFailure, echoed atomic.Bool
}

// expectSignal notes that an SDK knows of hooks. Those of these three languages then signal.
func (p *progress) expectSignal(ctx context.Context) {
	// A later question may come from a second copy of the SDK, which does not run the program.
	if !p.rooted.Load() && calledBy(ctx, "grpc-node-js/", "grpc-python", "grpc-go/") {
		p.willSignal.Store(true)
	}
}

func calledBy(ctx context.Context, agents ...string) bool {
	agent := strings.Join(metadata.ValueFromIncomingContext(ctx, "user-agent"), " ")
	return slices.ContainsFunc(agents, func(prefix string) bool { return strings.HasPrefix(agent, prefix) })
}

func endedEarly(how string) error {
	return diag.Diagnostic{
		Message: "the program exited before its end: " + how,
		Hint:    "Nothing that it did not reach is deleted. Let it run to its end: look for a call that exits, or a promise that never resolves.",
	}
}

// Busy reports whether a call of the monitor is in flight.
func (s *Server) Busy() bool { return s.progress.calls.Load() > 0 }

// LoggedError reports whether the caller has failed the run by logging an error.
func (s *Server) LoggedError() bool { return s.progress.loggedError.Load() }

// EchoedFailure reports whether the caller has taken a resource's failure for its own.
func (s *Server) EchoedFailure() bool { return s.progress.echoed.Load() }

// Unfinished says why a program that claims to be done cannot have declared all it wants.
func (s *Server) Unfinished() error {
	switch {
	case s.EchoedFailure(), s.progress.toldOfFailure.Load() && !s.progress.exported.Load():
		return program.ErrStopped // some of it waits for what failed
	case !s.progress.rooted.Load():
		return endedEarly("it had not declared its stack")
	case s.progress.declaring.Load() > 0:
		return endedEarly("resources were still being registered")
	case !s.progress.exported.Load():
		return endedEarly("its stack's outputs were not registered")
	}
	return nil
}

// Exited is Unfinished for a program whose process has exited with 0.
func (s *Server) Exited() error {
	if err := s.Unfinished(); err != nil {
		return err
	}
	if s.progress.willSignal.Load() && !s.progress.signalled.Load() {
		return endedEarly("its SDK had not finished")
	}
	return nil
}

// declare counts a declaration as in flight until done is called.
func (p *progress) declare() (done func(), err error) {
	p.declaring.Add(1)
	if p.signalled.Load() {
		err = errors.New("it was declared after the program had said that it was finished")
	}
	return func() { p.declaring.Add(-1) }, err
}

func (s *service) SignalAndWaitForShutdown(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	if !s.main {
		return &emptypb.Empty{}, nil
	}
	s.progress.signalled.Store(true)
	// Node also signals when its event loop drains under a promise that never resolves.
	switch err := s.Unfinished(); {
	case err == nil:
		s.monitor.Finish(ctx)
	case !errors.Is(err, program.ErrStopped) && !s.Muted() && !s.LoggedError() && !s.monitor.Stopped():
		_ = s.fail(diag.Diagnostic{}, err)
		s.Mute()
	}
	return &emptypb.Empty{}, nil
}
