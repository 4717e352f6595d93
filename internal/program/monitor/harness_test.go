package monitor

import (
	"context"
	"net"
	"sync"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	oak      urn.URN = "urn:pulumi:dev::app::a:b:C::oak"
	ash      urn.URN = "urn:pulumi:dev::app::a:b:C::ash"
	explicit urn.URN = "urn:pulumi:dev::app::pulumi:providers:a::explicit"
)

var everything = pulumiwire.Accepts{Secrets: true, Resources: true, Outputs: true, ByteStrings: true, Unknowns: true}

// fake is an engine that remembers what it was asked, and gives each goal its inputs as outputs.
type fake struct {
	program.Monitor
	// answer, if set, changes a result.
	answer func(*program.Result)

	mu         sync.Mutex
	goal       program.Goal
	call       program.Call
	reports    diag.List
	transforms []program.Transform
	onInvoke   program.InvokeTransform
	hooks      []program.Hook
	finished   bool
}

func (f *fake) locked(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (*fake) Info() program.Info {
	return program.Info{Project: "app", Stack: "dev", Config: object("app:key", value.String("s").Secret())}
}
func (*fake) Stopped() bool                                               { return false }
func (*fake) Protect(value.Value)                                         {}
func (*fake) RegisterOutputs(context.Context, urn.URN, value.Value) error { return nil }

func (f *fake) Report(d diag.Diagnostic) { f.locked(func() { f.reports = append(f.reports, d) }) }
func (f *fake) Finish(context.Context)   { f.locked(func() { f.finished = true }) }

func (f *fake) AddTransform(t program.Transform) {
	f.locked(func() { f.transforms = append(f.transforms, t) })
}

func (f *fake) AddInvokeTransform(t program.InvokeTransform) { f.locked(func() { f.onInvoke = t }) }

func (f *fake) AddHook(hook program.Hook) error {
	f.locked(func() { f.hooks = append(f.hooks, hook) })
	return nil
}

func (f *fake) Register(_ context.Context, goal program.Goal) (program.Result, error) {
	f.locked(func() { f.goal = goal })
	result := program.Result{URN: urn.New("dev", "app", goal.Parent, goal.Type, goal.Name), ID: value.String("1"), Outputs: goal.Inputs}
	if f.answer != nil {
		f.answer(&result)
	}
	return result, nil
}

func (f *fake) Invoke(_ context.Context, call program.Call) (value.Value, error) {
	f.locked(func() { f.call = call })
	return call.Args, nil
}

func (f *fake) Call(ctx context.Context, call program.Call) (value.Value, error) {
	return f.Invoke(ctx, call)
}

func (*fake) Lookup(u urn.URN) (program.Result, bool) {
	return program.Result{URN: u, ID: value.String("1"), Outputs: object("size", value.Int(2)), Provider: urn.ProviderRef{URN: explicit, ID: "1"}}, u != ash
}

// sdk is a hand-written client of a fake's Server.
type sdk struct {
	pulumirpc.ResourceMonitorClient
	pulumirpc.EngineClient
	t      *testing.T
	engine *fake
	server *Server
}

func connect(t *testing.T, main bool, options ...grpc.DialOption) *sdk {
	engine := &fake{}
	server, err := listen(&Server{monitor: engine, report: engine.Report, main: main})
	if err != nil {
		t.Fatal(err)
	}
	connection, err := pulumiwire.Dial(server.Address(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = connection.Close(), server.Close() })
	return &sdk{pulumirpc.NewResourceMonitorClient(connection), pulumirpc.NewEngineClient(connection), t, engine, server}
}

func (s *sdk) must(_ any, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v: %v", err, s.engine.reports)
	}
}

func (s *sdk) register(request *pulumirpc.RegisterResourceRequest) *pulumirpc.RegisterResourceResponse {
	s.t.Helper()
	response, err := s.RegisterResource(s.t.Context(), request)
	s.must(response, err)
	return response
}

func (s *sdk) encode(v value.Value) *structpb.Struct {
	encoded, err := pulumiwire.Encode(v, everything)
	s.must(encoded, err)
	return encoded
}

func (s *sdk) decode(encoded *structpb.Struct) value.Value {
	decoded, err := pulumiwire.Decode(encoded)
	s.must(decoded, err)
	return decoded
}

type callbacks struct {
	pulumirpc.UnimplementedCallbacksServer
	run func(request []byte) proto.Message
}

func (c callbacks) Invoke(_ context.Context, request *pulumirpc.CallbackInvokeRequest) (*pulumirpc.CallbackInvokeResponse, error) {
	response, err := proto.Marshal(c.run(request.Request))
	return &pulumirpc.CallbackInvokeResponse{Response: response}, err
}

// callback serves run, which finds its request in into.
func (s *sdk) callback(into proto.Message, run func() proto.Message) *pulumirpc.Callback {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(listener, err)
	server := grpc.NewServer()
	pulumirpc.RegisterCallbacksServer(server, callbacks{run: func(request []byte) proto.Message {
		if err := proto.Unmarshal(request, into); err != nil {
			s.t.Error(err)
		}
		return run()
	}})
	go func() { _ = server.Serve(listener) }()
	s.t.Cleanup(server.Stop)
	return &pulumirpc.Callback{Target: listener.Addr().String(), Token: "token"}
}

// object makes a map of keys and values in turn.
func object(pairs ...any) value.Value {
	var fields []value.Field
	for i := 0; i < len(pairs); i += 2 {
		fields = append(fields, value.Field{Key: pairs[i].(string), Value: pairs[i+1].(value.Value)})
	}
	return value.Map(fields...)
}

func from(resource urn.URN, text string) value.Value {
	return value.String(text).From(value.Origin{Resource: resource})
}

// marks spells a value with its marks: (content|secret|sources) for an output.
func marks(v value.Value) string {
	text := v.Text()
	for _, item := range v.Items() {
		text += "[" + marks(item) + "]"
	}
	for _, field := range v.Fields() {
		text += "{" + field.Key + ":" + marks(field.Value) + "}"
	}
	if v.IsSecret() {
		text += "|secret"
	}
	for _, origin := range v.Origins() {
		text += "|" + origin.Resource.Name()
	}
	if v.IsOutput() {
		return "(" + text + ")"
	}
	return text
}
