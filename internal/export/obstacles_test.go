package export

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/value"
)

func withProvider(t *testing.T, change func(provider, thing *state.Record)) *state.State {
	thing := st.Resource(50, "thing")
	current := st.Fold(t, st.Base(thing))
	provider, thing := current.Records()[slices.IndexFunc(current.Records(), (*state.Record).IsProvider)].Copy(), thing.Copy()
	provider.Package.Source = "pulumi:test"
	change(provider, thing)
	must(t, current.Apply(state.Entry{Put: []*state.Record{provider, thing}}))
	return current
}

func TestObstacles(t *testing.T) {
	source := func(source string) func(provider, _ *state.Record) {
		return func(provider, _ *state.Record) { provider.Package.Source = source }
	}
	output := func(v value.Value) func(_, thing *state.Record) {
		return func(_, thing *state.Record) { thing.Outputs = value.Map().With("out", value.List(v)) }
	}
	number := func(text string) value.Value {
		n, err := value.ParseNumber(text)
		must(t, err)
		return n
	}
	for i, test := range []struct {
		want    string
		change  func(provider, thing *state.Record)
		secrets secret.Provider
	}{
		{change: source("pulumi:test"), secrets: secret.Named("awskms://alias/key")},
		{change: output(value.List(number("0.1").Secret(), number("9007199254740992"), number("1e300")))},
		{want: "round numbers", change: output(number("9007199254740993").Secret())},
		{want: "round numbers", change: output(number("1e400"))},
		{want: "maps with a key", change: output(value.Map().With(value.SignatureKey, value.Int(1)))},
		{want: "terraform: package", change: source("terraform:hashicorp/tls")},
		{want: "openapi: package", change: source("openapi:https://ada:hunter2@example.test/api.json")},
		{want: "in-process package", change: source("in-process")},
		{want: "built-in", change: source("builtin")},
		{want: "secret IDs: thing", change: func(_, thing *state.Record) { thing.ID = thing.ID.Secret() }},
		{want: "is a key file", change: source("pulumi:test"), secrets: secret.Named(secret.KeyFile)},
		{want: "is age", change: source("pulumi:test"), secrets: secret.Named("age://age1x")},
	} {
		warnings := Obstacles(withProvider(t, test.change), test.secrets, false)
		if test.want == "" && len(warnings) == 0 {
			continue
		}
		if test.want == "" || len(warnings) != 1 || !strings.Contains(warnings[0].Message, test.want) || strings.Contains(warnings[0].Message, "hunter2") {
			t.Errorf("%d: got %v, want %q", i, warnings, test.want)
		}
	}
}

// Pulumi compares a provider's outputs with its new inputs, less the options.
func TestAProvidersOptionsAreNotAmongItsOutputs(t *testing.T) {
	var want *state.Record
	data := encode(t, withProvider(t, func(provider, _ *state.Record) {
		provider.Inputs = value.Map().With("version", value.String("1.0.0")).With(internalKey, value.Map())
		provider.Outputs, want = provider.Inputs, provider
	}), true)
	var doc document
	must(t, json.Unmarshal(data, &doc))
	got := doc.Deployment.Resources[slices.IndexFunc(doc.Deployment.Resources, func(r resource) bool { return r.URN == want.URN })]
	if !bytes.Contains(got.Inputs, []byte(internalKey)) || bytes.Contains(got.Outputs, []byte(internalKey)) {
		t.Errorf("the inputs are %s, and the outputs %s", got.Inputs, got.Outputs)
	}
	if restored, _ := restore(t, data, nil); !restored.Live(want.URN).SameAs(want) {
		t.Errorf("restored as %+v", restored.Live(want.URN))
	}
}
