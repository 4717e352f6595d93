package engine_test

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/providers"
)

func TestAProvidersPanicFailsTheRun(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("obsolete") }).ok()
	declare := func(p *script) { p.thing("tank") }

	s.cloud.check = func(providers.PlanRequest) error { panic("no plan") }
	s.up(declare).fails("the provider panicked: no plan").changes()

	s.cloud.check, s.cloud.before = nil, func(string) error { panic("no answer") }
	s.refresh().fails("the provider panicked: no answer")
	if len(s.durable.Pending()) > 0 {
		t.Error("a call that changes nothing is in doubt")
	}

	s.cloud.before, s.cloud.after = nil, func(string) error { panic("too late") }
	s.up(declare).fails("tank: it is in doubt", "too late").changes("create tank")
	if s.wantRecords("obsolete"); len(s.durable.Pending()) != 1 {
		t.Error("the create is not in doubt")
	}
}
