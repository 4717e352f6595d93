package kit

import (
	"net/netip"
	"testing"

	"github.com/corbel-iac/corbel/provider"
)

func TestConformance(t *testing.T) { provider.Conform(t, Package) }

func TestRanges(t *testing.T) {
	if got := sixteenth(netip.MustParsePrefix("10.1.0.0/16"), 9) + " " + sixteenth(netip.MustParsePrefix("10.1.2.0/24"), 15); got != "10.1.144.0/20 10.1.2.240/28" {
		t.Errorf("the ranges are %s", got)
	}
	two := []string{"a", "b"}
	for _, args := range []NetworkArgs{
		{Zones: two[:1]}, {Zones: []string{"a", "b", "a"}}, {Zones: two, CIDR: "10.0.0.1/16"}, {Zones: two, CIDR: "10.0.0.0/25"}, {Zones: two, CIDR: "fd00::/16"},
	} {
		if _, err := args.check(); err == nil {
			t.Errorf("%+v is accepted", args)
		}
	}
}
