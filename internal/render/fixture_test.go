package render

import (
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var (
	rootURN  = urn.Root("dev", "shop")
	rootStep = &event.Step{Op: event.Same, URN: rootURN, Type: urn.StackType}
)

// parse reads JSON in which "?" is unknown and {"!": X} is the secret X.
func parse(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v.Transform(func(node value.Value) value.Value {
		if inner, ok := node.Lookup("!"); ok {
			return inner.Secret()
		}
		if node.Text() == "?" {
			return value.Unknown()
		}
		return node
	})
}

func step(op event.Op, name, before, after string, edits ...func(*event.Step)) *event.Step {
	const typ = "app:index/thing:Thing"
	s := &event.Step{
		Op: op, URN: urn.New("dev", "shop", "", typ, name), Type: typ, Parent: rootURN, Before: parse(before), After: parse(after),
		Shape: &schema.Type{Kind: schema.Object, Properties: []*schema.Property{{Name: "grants", Type: &schema.Type{Kind: schema.Set}}}},
	}
	record := func(v value.Value) *state.Record {
		if v.IsNull() {
			return nil
		}
		return &state.Record{
			URN: s.URN, Type: typ, Custom: true, ID: value.String(name + "-1"), Inputs: v.Without("arn").Without("id"), Outputs: v,
		}
	}
	s.Prior, s.Next = record(s.Before), record(s.After)
	for _, edit := range edits {
		edit(s)
	}
	return s
}

func forcedBy(keys ...string) func(*event.Step) {
	return func(s *event.Step) { s.ReplacePaths = append(s.ReplacePaths, value.KeyPath(keys...)) }
}

func deleteFirst(s *event.Step) { s.DeleteFirst = true }

func refreshed(s *event.Step) { s.Refresh = true }

func defaultProvider(s *event.Step) {
	s.Type = urn.ProviderType("app")
	s.URN = s.URN.WithType(s.Type)
	if s.Prior != nil {
		s.Prior.URN = s.URN
	}
}

func began(preview bool) event.Began {
	return event.Began{Time: time.Now(), Kind: event.KindUpdate, Preview: preview, Project: "shop", Stack: "dev"}
}

func summary(preview bool, steps ...*event.Step) *event.Summary {
	s := &event.Summary{
		Kind: event.KindUpdate, Preview: preview, Outcome: event.Succeeded, Duration: 1200 * time.Millisecond,
		Steps: steps, Changes: map[event.Op]int{},
	}
	for _, step := range steps {
		if !step.Refresh && !isPlumbing(step) {
			s.Changes[step.Op]++
		}
	}
	return s
}

// expect compares with a text that starts on the line after its opening quote.
func expect(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
