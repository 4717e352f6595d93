package monitor

import (
	"context"
	"strings"
	"sync/atomic"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/urn"
)

// failureEcho is in the error that an SDK makes of a failed resource. Node's logs that and carries
// on with the rest, so it must not stop the run.
const failureEcho = "] failed to register"

// engineService is the Engine service.
type engineService struct {
	pulumirpc.UnimplementedEngineServer
	server *Server
	// root is kept for older SDKs, whose copies within one program share it this way.
	root atomic.Value
}

func (e *engineService) Log(_ context.Context, request *pulumirpc.LogRequest) (*emptypb.Empty, error) {
	d := diag.Diagnostic{Severity: diag.Debug, Message: strings.TrimRight(request.Message, "\r\n")}
	if about, _ := urn.Parse(request.Urn); about.Type() != urn.StackType {
		d.URN = about
	}
	switch {
	case request.Severity == pulumirpc.LogSeverity_ERROR && e.server.progress.toldOfFailure.Load() && strings.Contains(d.Message, failureEcho):
		e.server.progress.echoed.Store(true)
	case request.Severity == pulumirpc.LogSeverity_ERROR && !e.server.Muted():
		if d.Severity = diag.Error; d.Message == "" {
			d.Message = "an error was logged, with no message"
		}
		e.server.progress.loggedError.Store(true)
	case request.Severity == pulumirpc.LogSeverity_WARNING:
		d.Severity = diag.Warning
	case request.Severity == pulumirpc.LogSeverity_INFO && !request.Ephemeral:
		d.Severity = diag.Info
	}
	e.server.report(d)
	return &emptypb.Empty{}, nil
}

func (e *engineService) GetRootResource(context.Context, *pulumirpc.GetRootResourceRequest) (*pulumirpc.GetRootResourceResponse, error) {
	root, _ := e.root.Load().(string)
	return &pulumirpc.GetRootResourceResponse{Urn: root}, nil
}

func (e *engineService) SetRootResource(_ context.Context, request *pulumirpc.SetRootResourceRequest) (*pulumirpc.SetRootResourceResponse, error) {
	e.root.Store(request.Urn)
	return &pulumirpc.SetRootResourceResponse{}, nil
}

func (*engineService) RequirePulumiVersion(_ context.Context, request *pulumirpc.RequirePulumiVersionRequest) (*pulumirpc.RequirePulumiVersionResponse, error) {
	if err := project.CheckPulumiVersion(request.PulumiVersionRange); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	return &pulumirpc.RequirePulumiVersionResponse{}, nil
}
