package goprovider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/program/monitor"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/schema/pulumischema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Serve speaks Pulumi's provider protocol on a loopback port, which it announces. Once ctx
// ends, it returns when the calls that are running have.
func (p *Package) Serve(ctx context.Context, announce io.Writer) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	rpc := grpc.NewServer(pulumiwire.ServerOptions()...)
	started := p.start()
	pulumirpc.RegisterResourceProviderServer(rpc, &server{pkg: p, provider: started})
	defer context.AfterFunc(ctx, rpc.GracefulStop)()
	fmt.Fprintln(announce, listener.Addr().(*net.TCPAddr).Port)
	return errors.Join(rpc.Serve(listener), started.Close())
}

// server translates the protocol's calls into those that the engine makes in its own process.
type server struct {
	pulumirpc.UnimplementedResourceProviderServer
	pkg      *Package
	provider providers.Provider
}

// wire converts the maps of one call, and keeps the first failure.
type wire struct{ err error }

func (w *wire) decode(encoded *structpb.Struct) value.Value {
	decoded, err := pulumiwire.Decode(encoded)
	w.err = errors.Join(w.err, err)
	return decoded
}

func (w *wire) encode(v value.Value) *structpb.Struct {
	encoded, err := pulumiwire.Encode(v, pulumiwire.Accepts{Secrets: true, Resources: true, Unknowns: true, ByteStrings: true})
	w.err = errors.Join(w.err, err)
	return encoded
}

func withoutDoubt(err error) string {
	return strings.TrimPrefix(err.Error(), providers.ErrUnknownOutcome.Error()+": ")
}

// answer is an error as a status. A deadline is the protocol's only way to leave an outcome open.
func answer(err error) error {
	if errors.Is(err, providers.ErrUnknownOutcome) {
		return status.Error(codes.DeadlineExceeded, withoutDoubt(err))
	}
	return err
}

func failures(err error) (all []*pulumirpc.CheckFailure) {
	for _, problem := range diag.From(err) {
		all = append(all, &pulumirpc.CheckFailure{Property: problem.Path.String(), Reason: strings.TrimSpace(problem.Message + "\n" + problem.Hint)})
	}
	return all
}

func (*server) Handshake(context.Context, *pulumirpc.ProviderHandshakeRequest) (*pulumirpc.ProviderHandshakeResponse, error) {
	return &pulumirpc.ProviderHandshakeResponse{AcceptSecrets: true, AcceptResources: true, AcceptOutputs: true, AcceptsByteString: true}, nil
}

func (s *server) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: s.pkg.definition.Version}, nil
}

func (s *server) GetSchema(context.Context, *pulumirpc.GetSchemaRequest) (*pulumirpc.GetSchemaResponse, error) {
	text, err := pulumischema.Marshal(s.pkg, s.pkg.definition.Version)
	return &pulumirpc.GetSchemaResponse{Schema: string(text)}, err
}

func (s *server) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.provider.Close()
}

func (s *server) CheckConfig(ctx context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	var w wire
	plan, err := s.provider.PlanConfig(ctx, providers.ConfigRequest{Config: w.decode(request.News)})
	reply := &pulumirpc.CheckResponse{Inputs: w.encode(plan.Config), Failures: failures(err)}
	return reply, w.err
}

func (s *server) DiffConfig(ctx context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	var w wire
	plan, err := s.provider.PlanConfig(ctx, providers.ConfigRequest{Prior: w.decode(request.OldInputs), Config: w.decode(request.News)})
	return &pulumirpc.DiffResponse{Replaces: texts(plan.Replace)}, errors.Join(w.err, err)
}

func texts(paths []value.Path) (all []string) {
	for _, path := range paths {
		all = append(all, path.String())
	}
	return all
}

func (s *server) Configure(ctx context.Context, request *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	config, err := pulumiwire.Decode(request.Args)
	if err == nil {
		err = s.provider.Configure(ctx, config)
	}
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true, AcceptResources: true, AcceptOutputs: true, SupportsPreview: true}, err
}

func (s *server) Invoke(ctx context.Context, request *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	var w wire
	args := w.decode(request.Args)
	if w.err != nil {
		return nil, w.err
	}
	result, err := s.provider.Invoke(ctx, request.Tok, args)
	reply := &pulumirpc.InvokeResponse{Return: w.encode(result)}
	return reply, errors.Join(err, w.err)
}

func (s *server) Construct(ctx context.Context, request *pulumirpc.ConstructRequest) (*pulumirpc.ConstructResponse, error) {
	goal, err := monitor.ConstructGoal(request)
	if err != nil {
		return nil, err
	}
	engine, err := link.Dial(request.MonitorEndpoint)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	result, err := s.pkg.construct(ctx, engine, goal)
	if err != nil {
		return nil, err
	}
	outputs, err := pulumiwire.Encode(result.Outputs, pulumiwire.Accepts{Secrets: true, Resources: true, Outputs: true, Unknowns: true, ByteStrings: true})
	return &pulumirpc.ConstructResponse{Urn: string(result.URN), State: outputs}, err
}
