// Package monitor serves a program.Monitor over gRPC, as the ResourceMonitor and Engine
// services that Pulumi's SDKs call. Handlers decode, call the engine and encode.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
)

// Server answers one program or plugin. Close it only once the hooks and transforms that
// were registered through it are no longer needed.
type Server struct {
	monitor program.Monitor
	report  func(diag.Diagnostic)
	// main says that the caller is the stack's program, whose files are under dir.
	main bool
	dir  string

	address string
	grpc    *grpc.Server
	// muted says that the caller has been told of a failure, which its own errors now echo.
	muted    atomic.Bool
	progress progress

	mu        sync.Mutex
	callbacks map[string]*grpc.ClientConn
	packages  map[string]program.PackageRef
}

// Serve serves a plugin that declares resources. A plugin cannot end the run's declarations.
func Serve(m program.Monitor) (*Server, error) { return listen(&Server{monitor: m, report: m.Report}) }

// ServeProgram serves the stack's program. Positions in its source are given relative to dir.
func ServeProgram(m program.Monitor, dir string) (*Server, error) {
	return listen(&Server{monitor: m, report: m.Report, main: true, dir: dir})
}

// ServeEngine serves only the Engine service, for a plugin's logs.
func ServeEngine(log func(diag.Diagnostic)) (*Server, error) { return listen(&Server{report: log}) }

func listen(s *Server) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening on loopback: %w", err)
	}
	s.address, s.callbacks, s.packages = listener.Addr().String(), map[string]*grpc.ClientConn{}, map[string]program.PackageRef{}
	s.grpc = grpc.NewServer(append(pulumiwire.ServerOptions(), grpc.WaitForHandlers(true), grpc.UnaryInterceptor(s.intercept))...)
	pulumirpc.RegisterEngineServer(s.grpc, &engineService{server: s})
	if s.monitor != nil {
		pulumirpc.RegisterResourceMonitorServer(s.grpc, &service{Server: s})
		link.Serve(s.grpc, &service{Server: s})
	}
	go func() { _ = s.grpc.Serve(listener) }() // a caller that cannot connect fails by itself
	return s, nil
}

// Address is the HOST:PORT of both services.
func (s *Server) Address() string { return s.address }

// Close hangs up, and waits for the calls in flight, so that their results are recorded.
func (s *Server) Close() (err error) {
	s.grpc.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, connection := range s.callbacks {
		err = errors.Join(err, connection.Close())
	}
	s.callbacks = nil
	return err
}

// Mute has the caller's errors count as debug output: from now on they only echo a stop.
func (s *Server) Mute() { s.muted.Store(true) }

// Muted reports whether the caller has been told to stop, after a cause that the user has seen.
func (s *Server) Muted() bool { return s.muted.Load() }

// service is the ResourceMonitor service.
type service struct {
	pulumirpc.UnimplementedResourceMonitorServer
	*Server
}

func (s *Server) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.report(diag.Diagnostic{Message: fmt.Sprintf("%s failed, which is a bug in Corbel: %v\n%s", info.FullMethod, cause, debug.Stack())})
			response, err = nil, s.stop()
		}
	}()
	if _, counts := info.Server.(*service); counts {
		s.progress.calls.Add(1)
		defer s.progress.calls.Add(-1)
	}
	if response, err = handle(ctx, request); errors.Is(err, program.ErrStopped) {
		err = s.stop()
	}
	return response, err
}

// stop is the status on which SDKs wind down.
func (s *Server) stop() error {
	s.Mute()
	return status.Error(codes.Unavailable, program.ErrStopped.Error())
}

// fail fails the run, whatever the caller makes of the error that it gets.
func (s *Server) fail(at diag.Diagnostic, err error) error {
	if errors.Is(err, program.ErrStopped) {
		return err
	}
	for _, problem := range diag.From(err) {
		if problem.URN == "" {
			problem.URN, problem.Pos = at.URN, at.Pos
		}
		s.report(problem)
	}
	return program.ErrStopped
}
