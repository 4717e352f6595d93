package monitor

import (
	"context"
	"slices"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestRestoreKeepsMarksInPlace(t *testing.T) {
	text := value.String
	post, key := from(oak, "post"), text("key").Secret()
	exact, _ := value.ParseNumber("9007199254740993")
	for _, test := range []struct {
		sent, got value.Value
		want      string
	}{
		{object("a", value.List(post), "b", text("1")), object("a", value.List(text("post")), "b", text("2")), "{a:[(post|oak)]}{b:2}"},
		{object("a", post), object("a", text("POST")), "{a:(POST|oak)}"},
		{object("a", post), object("b", text("post"), "c", text("new")), "{b:(post|oak)}{c:new}"},
		{value.List(post, text("x")), value.List(text("new"), text("post"), text("x")), "[new][(post|oak)][x]"},
		{value.List(text("x"), key), value.List(text("KEY"), text("x")), "[KEY|secret][x]"},
		{object("a", key), text(`{"a":"key"}`), `{"a":"key"}|secret`},
		{object("a", post), value.List(text("post")), "[post]"},
		{object("a", text("1")).AsOutput(), object("a", text("1").Secret()), "({a:1|secret})"},
		{value.Unknown().From(post.Origins()...), value.Unknown(), "(|oak)"},
		{exact, value.Int(1 << 53), "9007199254740993"},
	} {
		if got := marks(restore(test.sent, test.got)); got != test.want {
			t.Errorf("%s came back as %s, want %s", marks(test.sent), got, test.want)
		}
	}
}

// plugin is a provider that has one component.
type plugin struct {
	pulumirpc.ResourceProviderClient
	request  *pulumirpc.ConstructRequest
	response *pulumirpc.ConstructResponse
}

func (p *plugin) Construct(_ context.Context, request *pulumirpc.ConstructRequest, _ ...grpc.CallOption) (*pulumirpc.ConstructResponse, error) {
	p.request = request
	return p.response, nil
}

func TestS23AComponentGetsTheSameThroughATransform(t *testing.T) {
	s := connect(t, true)
	var seen pulumirpc.TransformRequest
	s.must(s.RegisterStackTransform(t.Context(), s.callback(&seen, func() proto.Message {
		// As Node does: plain values, and false for what was unset.
		seen.Options.DeleteBeforeReplace, seen.Options.Protect = new(bool), proto.Bool(true)
		lowered := s.decode(seen.Properties).WithoutOrigins().With("cut", object("kept", value.Int(1)))
		return &pulumirpc.TransformResponse{Properties: s.encode(lowered), Options: seen.Options}
	})))
	goal, err := s.engine.transforms[0](t.Context(), program.Goal{
		Type: "a:b:Fence", Name: "fence", Remote: true,
		Inputs: object(
			"layout", object("gates", value.List(object("post", from(oak, "p"), "lock", value.String("k").Secret()))),
			"cut", object("gone", from(ash, "g"), "kept", value.Int(1))),
		Options: program.Options{Provider: explicit, PropertyDependencies: map[string][]urn.URN{"layout": {oak}, "cut": {ash}}},
	})
	if s.must(goal, err); goal.DeleteBeforeReplace != nil || !*goal.Protect {
		t.Errorf("the options are %+v", goal.Options)
	}
	fence := &plugin{response: &pulumirpc.ConstructResponse{
		Urn: string(oak), State: s.encode(object("deep", value.List(from(oak, "d")), "flat", value.String("f"))),
		StateDependencies: map[string]*pulumirpc.ConstructResponse_PropertyDependencies{"deep": {Urns: []string{string(oak)}}, "flat": {Urns: []string{string(ash)}}},
	}}
	result, err := s.server.Construct(t.Context(), fence, goal, everything)
	if s.must(result, err); marks(result.Outputs) != "{deep:[(d|oak)]}{flat:(f|ash)}" {
		t.Errorf("the outputs are %s", marks(result.Outputs))
	}
	sent := fence.request
	if got := marks(s.decode(sent.Inputs)); got != "{cut:{kept:1}}{layout:{gates:[{lock:(k|secret)}{post:(p|oak)}]}}" {
		t.Errorf("the inputs are %s", got)
	}
	if len(sent.InputDependencies["cut"].Urns) > 0 || len(sent.InputDependencies["layout"].Urns) != 1 || !slices.Equal(sent.Dependencies, []string{string(ash), string(oak)}) {
		t.Errorf("the dependencies are %v and %v", sent.InputDependencies, sent.Dependencies)
	}
	if sent.Providers["a"] != string(explicit)+"::1" || sent.Config["app:key"] != "s" || len(sent.ConfigSecretKeys) != 1 || sent.MonitorEndpoint != s.server.Address() {
		t.Errorf("the request is %v", sent)
	}
}
