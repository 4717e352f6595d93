package tfadopt

import (
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/tfstate"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestLinkFindsInstancesInUse(t *testing.T) {
	a := &adoption{blocks: map[string][]*resource{}, holders: map[string][]*resource{}, mentions: map[string][]*resource{}}
	add := func(block, id, input string, dependencies ...string) *resource {
		inputs := value.Map().With("text", value.String(input))
		r := &resource{
			Object: &tfstate.Object{Address: tfstate.Address{Type: "t", Step: tfstate.Step{Name: block}}, Dependencies: dependencies},
			urn:    urn.New("dev", "shop", "", "p:index:T", id), schema: &schema.Resource{},
			found: &providers.Object{ID: value.String(id), Outputs: value.Map()}, inputs: inputs, texts: textsOf(inputs),
		}
		a.resources = append(a.resources, r)
		return r
	}
	add("net", "net-a", "")
	add("net", "net-b", "")
	cases := map[*resource][]string{
		add("host", "refers", "net-a", "t.net"):                       nil,
		add("x", "quotes", "https://net-b/", "t.net"):                 {"net-b"},
		add("y", "only-waits", "", "t.net"):                           {"net-a", "net-b"},
		add("z", "quotes-past-host", "via net-b", "t.host", "t.net"):  {"refers", "net-b"},
		add("w", "only-waits-for-host", "nothing", "t.host", "t.net"): {"refers"},
	}
	a.index()
	for r, want := range cases {
		a.link(r)
		var got []string
		for _, u := range r.dependsOn {
			got = append(got, u.Name())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s depends on %v, want %v", r.urn.Name(), got, want)
		}
	}
}

func TestANumberRefersOnlyWhereAnIDIsAskedFor(t *testing.T) {
	team := &resource{
		Object: &tfstate.Object{Address: tfstate.Address{Type: "forge_team"}}, urn: urn.New("dev", "shop", "", "forge:index:Team", "team"),
		schema: &schema.Resource{}, found: &providers.Object{ID: value.String("20240131"), Outputs: value.Map()},
	}
	for input, want := range map[string]bool{
		"teamId": true, "ownerIds": true, "owner_id": true, "id": true, "team": true, "teams": true, "release": false, "valid": false, "teamSize": false,
	} {
		marked := referring(value.Map().With(input, value.List(team.found.ID)), "", func(string) []*resource { return []*resource{team} })
		if got := len(marked.Resources()) > 0; got != want {
			t.Errorf("%s refers to the team: %t", input, got)
		}
	}
}
