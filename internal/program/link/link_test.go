package link

import (
	"context"
	"encoding/json"
	"net"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/corbel-iac/corbel/internal/value"
)

type echo struct{}

func (echo) Ask(_ context.Context, request Request) (Response, error) {
	return Response{Value: request.Outputs.Values}, nil
}

func dial(t *testing.T, serve bool) Remote {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	if serve {
		Serve(server, echo{})
	}
	go server.Serve(listener) //nolint:errcheck // the calls would fail
	remote, err := Dial(listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { remote.Close(); server.Stop() })
	return remote
}

func TestAValueTravelsWithItsMarks(t *testing.T) {
	long, _ := value.ParseNumber("12345678901234567890.000000000000000001")
	origin := value.Origin{Resource: "urn:pulumi:s::p::t:index:T::n", Output: "a[0]"}
	asset := value.Asset(value.Blob{Text: "\xff"})
	sent := value.MapOf(map[string]value.Value{
		"\xfe": value.List(value.Null(), value.Unknown().Secret(), value.Bool(false), long, value.String(""), value.Map(), value.List()),
		"from": value.String("x").From(origin), "archive": value.Archive(value.Blob{Members: value.MapOf(map[string]value.Value{"a": asset})}),
		"ref": value.Reference(value.Ref{URN: origin.Resource, ID: value.String("id").Secret()}),
	})
	got, err := dial(t, true).Ask(t.Context(), Request{Outputs: &Outputs{Values: Value{sent}}})
	if err != nil || !got.Value.Identical(sent) || !reflect.DeepEqual(got.Value.Get("from").Origins(), []value.Origin{origin}) {
		t.Errorf("got %s, %v", got.Value, err)
	}
}

// Programs that have been built send these very bytes.
func TestTheWireStaysAsItIs(t *testing.T) {
	const wire = `{"declare":{"type":"a:B","name":"n","inputs":{"kind":"map","texts":["aw=="],"parts":[{"kind":"number","secret":true,"texts":["MQ=="]}]},"place":{"file":"f","line":2},"protect":true}}`
	encoded, err := json.Marshal(Request{Declare: &Declaration{
		Type: "a:B", Name: "n", Inputs: Value{value.Null().With("k", value.Int(1).Secret())}, Place: Place{"f", 2}, Options: Options{Protect: new(true)},
	}})
	if err != nil || string(encoded) != wire {
		t.Errorf("got %s, %v", encoded, err)
	}
}

func TestWhatIsNotUnderstoodIsRefused(t *testing.T) {
	remote := dial(t, true)
	for _, request := range []string{`{"declare":{"guardForever":true}}`, `{"outputs":{"values":{"kind":"set"}}}`, `{"outputs":{"values":{"kind":"ref"}}}`} {
		err := remote.connection.Invoke(t.Context(), askMethod, wrapperspb.Bytes([]byte(request)), &wrapperspb.BytesValue{})
		if err == nil || !strings.Contains(err.Error(), "newer than this Corbel") {
			t.Errorf("%s gave %v", request, err)
		}
	}
	if _, err := dial(t, false).Ask(t.Context(), Request{Hello: true}); err == nil || !strings.Contains(err.Error(), "another engine") {
		t.Errorf("got %v", err)
	}
}
