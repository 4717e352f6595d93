package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// stackWithBucket has a root, a provider and one object.
func stackWithBucket(t *testing.T, stack, region, name, id string) (*state.State, *state.Record) {
	root := &state.Record{Key: 1, URN: urn.Root(stack, "app"), Type: urn.StackType}
	provider := &state.Record{
		Key: 2, URN: urn.New(stack, "app", "", urn.ProviderType("cloud"), "default"), Type: urn.ProviderType("cloud"), Custom: true,
		ID: value.String(stack), Inputs: value.Map().With("region", value.String(region)),
		Package: state.Package{Implementation: providers.Implementation{Source: "terraform:cloud"}},
	}
	bucket := &state.Record{
		Key: 3, URN: urn.New(stack, "app", root.URN, "cloud:Bucket", name), Type: "cloud:Bucket", Custom: true,
		ID: value.String(id), Parent: root.URN, Provider: provider.Ref(), Protect: true,
	}
	current := state.New()
	if err := current.Apply(state.Entry{Put: []*state.Record{root, provider, bucket}}); err != nil {
		t.Fatal(err)
	}
	return current, bucket
}

func TestMoveBetweenStacks(t *testing.T) {
	for _, c := range []struct {
		region, name, id string
		inDoubt          bool
		refusal          string
	}{
		{"north", "other", "b2", false, ""},
		{"south", "other", "b2", false, "another source or configuration"},
		{"north", "logs", "b2", false, "has a resource of this name"},
		{"north", "other", "b1", false, "tracks its object already, as other"},
		{"north", "other", "b2", true, "in doubt"},
	} {
		ours, bucket := stackWithBucket(t, "from", "north", "logs", "b1")
		theirs, other := stackWithBucket(t, "to", c.region, c.name, c.id)
		if c.inDoubt {
			if err := ours.Apply(state.Entry{Begin: []*state.Operation{{ID: "x", Action: state.Deleting, Record: bucket}}}); err != nil {
				t.Fatal(err)
			}
		}
		move, problems := NewMove(ours, []*state.Record{bucket}, theirs, theirs.Root().URN)
		if (problems == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(problems), c.refusal) {
			t.Errorf("%+v: got %v", c, problems)
		}
		if problems != nil {
			continue
		}
		if err := theirs.Apply(move.Arrival); err != nil {
			t.Fatal(err)
		}
		moved := theirs.Live(other.URN.WithName("logs"))
		if theirs.Len() != 4 || moved.Provider != other.Provider || moved.Parent != other.Parent || !moved.Protect {
			t.Errorf("the bucket arrived as %+v", moved)
		}
		if err := ours.Apply(Departure(ours, move.Leaving)); err != nil || ours.Live(bucket.URN) != nil || ours.Len() != 2 {
			t.Errorf("the bucket has not left alone: %v", err)
		}
	}
}
