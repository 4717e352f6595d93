package plan

import (
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestTheOutlineOfACreateStillBindsIt(t *testing.T) {
	named := func(name string) urn.URN { return urn.New("dev", "p", "", "a:B", name) }
	create := func(name string, edit func(*event.Step)) *event.Step {
		size := value.Map(value.Field{Key: "size", Value: value.Int(1)})
		step := &event.Step{Op: event.Create, URN: named(name), Declared: size, After: size, Next: &state.Record{Custom: true, Inputs: size, Outputs: size}}
		edit(step)
		return step
	}
	plain := func(*event.Step) {}
	for want, edit := range map[string]func(*event.Step){
		"protect":        func(s *event.Step) { s.Next.Protect = true },
		"retainOnDelete": func(s *event.Step) { s.Next.RetainOnDelete = true },
		"provider":       func(s *event.Step) { s.Next.Provider.URN = named("x") },
		"deletedWith":    func(s *event.Step) { s.Next.DeletedWith = named("x") },
		"size":           func(s *event.Step) { s.Declared = s.Declared.With("size", value.Int(2)) },
	} {
		f, _ := NewForecast([]*event.Step{create("plain", plain), create("edited", edit)}, nil, nil, nil, BindValues)
		if got := f.Excess(create("plain", plain)) + f.Excess(create("edited", edit)); got != "" {
			t.Errorf("%s: as previewed, got %q", want, got)
		}
		for _, step := range []*event.Step{create("plain", edit), create("edited", plain)} {
			if got := f.Excess(step); !strings.Contains(got, want) {
				t.Errorf("%s of %s differs, got %q", want, step.URN.Name(), got)
			}
		}
		if kept := f.declared[named("plain")]; !kept.After.IsNull() || !kept.Next.Outputs.IsNull() {
			t.Error("the forecast holds the planned object")
		}
	}
	f, _ := NewForecast([]*event.Step{create("plain", plain), create("blind", func(s *event.Step) { s.Next.Outputs = value.Unknown() })}, nil, nil, nil, BindOperations)
	update := func(s *event.Step) { s.Op = event.Update }
	if f.Excess(create("plain", update)) == "" || f.Excess(create("blind", update)) != "" {
		t.Error("only a create that its provider could not describe may turn out to be an update")
	}
}
