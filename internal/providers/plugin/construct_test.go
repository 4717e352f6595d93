package plugin

import (
	"context"
	"errors"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
)

// registrar is an engine that passes on the goals it gets.
type registrar struct {
	program.Monitor
	goals chan program.Goal
}

func (registrar) Info() program.Info { return program.Info{Project: "app", Stack: "dev"} }
func (registrar) Stopped() bool      { return false }

func (r registrar) Register(_ context.Context, goal program.Goal) (program.Result, error) {
	r.goals <- goal
	return program.Result{URN: urn.New("dev", "app", goal.Parent, goal.Type, goal.Name)}, nil
}

func TestConstruct(t *testing.T) {
	f, engine := newFake(), registrar{goals: make(chan program.Goal, 1)}
	f.on("Construct", func(message proto.Message) (proto.Message, error) {
		request := message.(*pulumirpc.ConstructRequest)
		connection, err := pulumiwire.Dial(request.GetMonitorEndpoint())
		if err != nil {
			return nil, err
		}
		defer connection.Close()
		self, err := pulumirpc.NewResourceMonitorClient(connection).RegisterResource(t.Context(),
			&pulumirpc.RegisterResourceRequest{Type: request.GetType(), Name: request.GetName(), Parent: request.GetParent()})
		return &pulumirpc.ConstructResponse{Urn: self.GetUrn(), State: request.GetInputs()}, err
	})
	p := f.ready(t, `{}`).(*provider)
	goal := program.Goal{Type: thingType, Name: "thing", Remote: true, Inputs: parse(`{"size":2,"key":"!k"}`)}
	result, err := p.Construct(t.Context(), engine, goal)
	must(t, err)
	is(t, result.Outputs.WithoutOrigins(), `{"size":2,"key":"!k"}`)
	if got := <-engine.goals; result.URN != thingURN || got.Parent != urn.Root("dev", "app") {
		t.Errorf("it registered %s under %s", result.URN, got.Parent)
	}

	f.answer("Construct", &pulumirpc.ConstructResponse{})
	_, err = p.Construct(t.Context(), engine, goal)
	failsWith(t, err, "no component")
	f.fail("Construct", status.Error(codes.Unknown, "no room"))
	_, err = p.Construct(t.Context(), engine, goal)
	failsWith(t, err, "no room")
	must(t, p.Close())
	if _, err = p.Construct(t.Context(), engine, goal); !errors.Is(err, program.ErrStopped) {
		t.Errorf("once closed, it gives %v", err)
	}
}

func TestCall(t *testing.T) {
	f := newFake()
	f.answer("Call", &pulumirpc.CallResponse{
		Return:             wire(`{"url":"!u"}`),
		ReturnDependencies: map[string]*pulumirpc.CallResponse_ReturnDependencies{"url": {Urns: []string{string(thingURN)}}},
	})
	p, call := f.ready(t, `{}`).(*provider), program.Call{Token: thingType + "/sign", Args: parse(`{"days":1}`)}
	result, err := p.Call(t.Context(), registrar{}, call)
	must(t, err)
	sent(t, last[*pulumirpc.CallRequest](f, "Call").GetArgs(), `{"days":1}`)
	if is(t, result.WithoutOrigins(), `{"url":"!u"}`); len(result.Resources()) != 1 || result.Resources()[0] != thingURN {
		t.Errorf("the result depends on %q", result.Resources())
	}

	f.answer("Call", &pulumirpc.CallResponse{Failures: []*pulumirpc.CheckFailure{{Property: "days", Reason: "too few"}}})
	_, err = p.Call(t.Context(), registrar{}, call)
	failsWith(t, err, "days", "too few")
}
