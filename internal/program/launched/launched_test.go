package launched

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// TestMain lets the test binary be the program.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "act" {
		os.Exit(act(os.Args[2], os.Args[3]))
	}
	os.Exit(m.Run())
}

// act takes a script's steps as an SDK would, and returns an exit code.
func act(address, script string) int {
	connection, _ := pulumiwire.Dial(address)
	defer connection.Close()
	ctx, monitor := context.Background(), pulumirpc.NewResourceMonitorClient(connection)
	logError := func(message string) {
		_, _ = pulumirpc.NewEngineClient(connection).Log(ctx, &pulumirpc.LogRequest{Severity: pulumirpc.LogSeverity_ERROR, Message: message})
	}
	for step := range strings.FieldsSeq(script) {
		var err error
		switch step {
		case "root":
			_, err = monitor.RegisterResource(ctx, &pulumirpc.RegisterResourceRequest{Type: urn.StackType, Name: "app-dev"})
		case "outputs":
			_, err = monitor.RegisterResourceOutputs(ctx, &pulumirpc.RegisterResourceOutputsRequest{Urn: string(urn.Root("dev", "app"))})
		case "signal":
			_, err = monitor.SignalAndWaitForShutdown(ctx, &emptypb.Empty{})
		case "print":
			fmt.Print("one\r\n\ntwo")
		case "throw":
			logError("thrown")
			return loggedFailure
		case "crash":
			return 3
		case "hang":
			fmt.Println("hanging")
			time.Sleep(time.Hour)
		}
		if err != nil {
			logError("echo")
			fmt.Fprintln(os.Stderr, "echo")
			return 1
		}
	}
	return 0
}

type toolchain struct {
	runtimes.Toolchain
	script string
	check  error
}

func (t toolchain) Check(context.Context) error { return t.check }

func (t toolchain) Program(_ context.Context, launch runtimes.Launch) (*exec.Cmd, error) {
	self, err := os.Executable()
	return exec.Command(self, "act", launch.Address, t.script), err
}

// engine notes its calls, and what the user would see.
type engine struct {
	program.Monitor
	preview bool
	cancel  func()

	mu   sync.Mutex
	seen []string
}

func (e *engine) note(text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seen = append(e.seen, text)
}

func (e *engine) Info() program.Info {
	return program.Info{Project: "app", Stack: "dev", Preview: e.preview}
}
func (*engine) Stopped() bool                                               { return false }
func (*engine) RegisterOutputs(context.Context, urn.URN, value.Value) error { return nil }
func (e *engine) Finish(context.Context)                                    { e.note("finish") }

func (e *engine) Register(context.Context, program.Goal) (program.Result, error) {
	e.note("register")
	return program.Result{}, nil
}

func (e *engine) Report(d diag.Diagnostic) {
	if d.Message == "hanging" {
		e.cancel()
	} else if d.Severity != diag.Debug {
		e.note(d.Message)
	}
}

func TestOnlyACleanEndSucceeds(t *testing.T) {
	mistyped := errors.New("mistyped")
	for _, test := range []struct {
		script      string
		check       error
		preview, ok bool
		seen        string
	}{
		{script: "root outputs signal print", ok: true, seen: "register, finish, one, two"},
		{script: "root outputs", ok: true, seen: "register"},
		{script: "", seen: "the program exited before its end: it had not declared its stack"},
		{script: "root", seen: "register, the program exited before its end: its stack's outputs were not registered"},
		{script: "root outputs throw", seen: "register, thrown"},
		{script: "root outputs crash", seen: "register, the program exited with code 3"},
		{script: "root outputs hang", seen: "register"},
		{script: "root outputs signal", check: mistyped, seen: "mistyped"},
		{script: "root outputs signal", check: mistyped, preview: true, seen: "register, mistyped"},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		e := &engine{preview: test.preview, cancel: cancel}
		err := New(toolchain{script: test.script, check: test.check}, t.TempDir()).Run(ctx, e)
		if seen := strings.Join(e.seen, ", "); (err == nil) != test.ok || seen != test.seen {
			t.Errorf("%q gave %v, after: %s", test.script, err, seen)
		}
		cancel()
	}
}

type library struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	script, failure string
}

func (l library) Run(_ context.Context, request *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	act(request.Args[0], l.script)
	return &pulumirpc.RunResponse{Error: l.failure}, nil
}

func TestInline(t *testing.T) {
	for seen, holder := range map[string]library{
		"register, finish":                   {script: "root outputs signal"},
		"register, the program failed: boom": {script: "root outputs", failure: "boom"},
		"register, thrown":                   {script: "root throw", failure: "thrown again"},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer()
		pulumirpc.RegisterLanguageRuntimeServer(server, holder)
		go func() { _ = server.Serve(listener) }()
		e := &engine{}
		err = Inline(listener.Addr().String(), t.TempDir()).Run(t.Context(), e)
		if got := strings.Join(e.seen, ", "); got != seen || (err == nil) != (holder.failure == "") {
			t.Errorf("%q gave %v, after: %s", holder.script, err, got)
		}
		server.Stop()
	}
}
