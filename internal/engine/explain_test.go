package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
)

func (r result) stepOf(name string) *event.Step {
	steps := r.preview.Summary.Steps
	return steps[slices.IndexFunc(steps, func(step *event.Step) bool { return step.URN.Name() == name })]
}

func TestCauses(t *testing.T) {
	declare := func(zone, size, own string) func(*script) {
		return func(p *script) {
			base := p.thing("base", "zone", zone, "size", size, "fixed", "f")
			p.thing("user", "base", base.id(), "size", base.out("size"), "fixed", base.out("fixed"), "own", own)
			p.declare(program.Goal{
				Type: thingType, Name: "sdk", Custom: true, Inputs: props("size", base.out("size").WithoutOrigins()),
				Options: opts{PropertyDependencies: map[string][]urn.URN{"size": urns(base)}},
			})
		}
	}
	causes := func(r result, name string, want ...string) {
		t.Helper()
		var got []string
		for _, cause := range r.ok().stepOf(name).Causes {
			got = append(got, fmt.Sprint(cause.Path, ": ", cause.Reason))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the causes %q, want %q", name, got, want)
		}
	}
	s, preview := newStack(t), flags{previewOnly: true}
	s.up(declare("a", "1", "x")).ok()
	causes(s.up(declare("a", "1", "y"), preview), "user")
	causes(s.up(declare("b", "1", "y"), preview), "user", "base: base is replaced")
	updated := s.up(declare("a", "2", "y"), preview)
	causes(updated, "user", "size: base is updated")
	causes(updated, "sdk", "size: base is updated")
	s.up(declare("a", "2", "x"), targets("base")).ok()
	causes(s.up(declare("a", "2", "x"), preview), "user", "size: base has changed")
}

func TestChangedBookkeepingIsNoDrift(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("a", "size", 1, "__meta", "old") }).ok()
	s.cloud.objects["things/1"].inputs = props("size", 1, "__meta", "new")
	if step := s.refresh().ok().stepOf("a"); step.Op != event.Same || s.record("a").Outputs.Get("__meta").Text() != "new" {
		t.Errorf("the step is %s, and the record has %s", step.Op, s.record("a").Outputs)
	}
}

func TestAnUpdateThatShowsNothingShowsItsInputs(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("a", "size", 1) }).ok()
	// The world has the new size already, and the unfinished change makes the provider go on.
	record := s.record("a")
	record.Outputs, record.InitErrors = props("size", 2), []string{"not ready"}
	step := s.up(func(p *script) { p.thing("a", "size", 2) }, flags{previewOnly: true}).ok().stepOf("a")
	if !step.Before.Equal(props("size", 1)) || !step.After.Equal(props("size", 2)) {
		t.Errorf("it shows %s => %s", step.Before, step.After)
	}
}
