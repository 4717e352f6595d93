package engine_test

import "testing"

func TestOnlyPulumiPluginsTakeOverEachOthersObjects(t *testing.T) {
	for _, c := range []struct {
		was, now string
		allowed  bool
	}{
		{"pulumi:old", "pulumi:new", true},
		{"pulumi:old", "terraform:acme/new", false},
		{"terraform:acme/old", "pulumi:new", false},
	} {
		s := newStack(t)
		through := func(name string) func(*script) {
			return func(p *script) { p.thing("a", opts{Provider: p.provider(name).URN}) }
		}
		s.cloud.source = c.was
		s.up(through("old")).ok()
		s.cloud.source = c.now
		if moved := s.up(through("new")); c.allowed {
			moved.ok().changes()
		} else {
			moved.fails("cannot take it over").changes()
		}
	}
}
