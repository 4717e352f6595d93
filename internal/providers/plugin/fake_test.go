package plugin

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	thingType   = "fake:index:Thing"
	thingURN    = urn.URN("urn:pulumi:dev::app::" + thingType + "::thing")
	providerURN = urn.URN("urn:pulumi:dev::app::pulumi:providers:fake::default")
)

// TestMain also plays the plugin's process. Mostly that only names the port of a fake in the test.
func TestMain(m *testing.M) {
	switch role := os.Getenv("PLUGIN_ROLE"); role {
	case "":
		os.Exit(m.Run())
	case "quit":
		fmt.Fprint(os.Stderr, "no credentials")
		os.Exit(3)
	case "silent":
	case "crash":
		f := newFake()
		f.on("Create", func(proto.Message) (proto.Message, error) { panic("out of luck") })
		fmt.Println(f.serve())
	default:
		fmt.Printf("starting for %s\n%s\n", os.Getenv("PULUMI_PROJECT"), role)
	}
	time.Sleep(time.Minute)
}

type handler func(request proto.Message) (proto.Message, error)

// fake answers with its handlers, and with Unimplemented where it has none.
type fake struct {
	server   *grpc.Server
	mu       sync.Mutex
	handlers map[string]handler
	calls    map[string][]proto.Message
	logged   []string
}

func newFake() *fake {
	f := &fake{handlers: map[string]handler{}, calls: map[string][]proto.Message{}}
	f.answer("Configure", &pulumirpc.ConfigureResponse{AcceptSecrets: true})
	f.answer("Diff", &pulumirpc.DiffResponse{})
	f.on("Check", func(request proto.Message) (proto.Message, error) {
		return &pulumirpc.CheckResponse{Inputs: request.(*pulumirpc.CheckRequest).GetNews()}, nil
	})
	return f
}

func (f *fake) on(method string, handle handler) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handlers[method] = handle
}

func (f *fake) answer(method string, reply proto.Message) {
	f.on(method, func(proto.Message) (proto.Message, error) { return reply, nil })
}

func (f *fake) fail(method string, err error) {
	f.on(method, func(proto.Message) (proto.Message, error) { return nil, err })
}

func (f *fake) count(method string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.calls[method])
}

func (f *fake) said(text string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.logged, func(line string) bool { return strings.Contains(line, text) })
}

// last is the latest request of a method, or nil.
func last[T proto.Message](f *fake, method string) (request T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if calls := f.calls[method]; len(calls) > 0 {
		return calls[len(calls)-1].(T)
	}
	return request
}

func (f *fake) serve() (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	f.server = grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, fallback grpc.UnaryHandler) (any, error) {
		method := path.Base(info.FullMethod)
		f.mu.Lock()
		f.calls[method] = append(f.calls[method], request.(proto.Message))
		handle := f.handlers[method]
		f.mu.Unlock()
		if handle == nil {
			return fallback(ctx, request)
		}
		return handle(request.(proto.Message))
	}))
	pulumirpc.RegisterResourceProviderServer(f.server, pulumirpc.UnimplementedResourceProviderServer{})
	go func() { _ = f.server.Serve(listener) }()
	return listener.Addr().(*net.TCPAddr).Port
}

func playing(role string, options Options) *pluginPackage {
	options.Name = "fake"
	options.Command = func(_ context.Context, address string, env []string) (*exec.Cmd, error) {
		self, err := os.Executable()
		cmd := exec.Command(self, address)
		cmd.Env = slices.Concat(os.Environ(), env, []string{"PLUGIN_ROLE=" + role})
		return cmd, err
	}
	return New(options).(*pluginPackage)
}

func (f *fake) pkg(t *testing.T, options Options) *pluginPackage {
	port := f.serve()
	t.Cleanup(f.server.Stop)
	return playing(fmt.Sprint(port), options)
}

func (f *fake) start(t *testing.T, pkg providers.Package, stackConfig string) providers.Provider {
	t.Helper()
	started, err := pkg.Start(t.Context(), providers.StartOptions{Project: "app", Stack: "dev", Config: parse(stackConfig), ID: func() string { return "p-1" }, Log: func(d diag.Diagnostic) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.logged = append(f.logged, d.Message)
	}})
	must(t, err)
	t.Cleanup(func() { _ = started.Close() })
	return started
}

// ready is a configured provider.
func (f *fake) ready(t *testing.T, stackConfig string) providers.Provider {
	t.Helper()
	started := f.start(t, f.pkg(t, Options{}), stackConfig)
	must(t, started.Configure(t.Context(), value.Map()))
	return started
}

// parse reads JSON in which "?" is unknown and a string that starts with "!" is secret.
func parse(text string) value.Value {
	parsed, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return parsed.Transform(func(node value.Value) value.Value {
		if secret, is := strings.CutPrefix(node.Text(), "!"); is {
			return value.String(secret).Secret()
		} else if node.Text() == "?" {
			return value.Unknown()
		}
		return node
	})
}

func wire(text string) *structpb.Struct {
	encoded, err := pulumiwire.Encode(parse(text), pulumiwire.Accepts{Secrets: true, Unknowns: true})
	if err != nil {
		panic(err)
	}
	return encoded
}

func thing(inputs, outputs string) *providers.Object {
	return &providers.Object{Type: thingType, ID: value.String("t-1"), Inputs: parse(inputs), Outputs: parse(outputs)}
}

func planning(prior *providers.Object, inputs string) providers.PlanRequest {
	return providers.PlanRequest{URN: thingURN, Type: thingType, Prior: prior, Inputs: parse(inputs), Seed: []byte("seed")}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

func is(t *testing.T, got value.Value, want string) {
	t.Helper()
	if !got.Identical(parse(want)) {
		t.Errorf("got %s (%s), want %s", got, got.Revealed(), want)
	}
}

func sent(t *testing.T, got *structpb.Struct, want string) {
	t.Helper()
	if !proto.Equal(got, wire(want)) {
		t.Errorf("the plugin got %v, want %s", got.AsMap(), want)
	}
}
