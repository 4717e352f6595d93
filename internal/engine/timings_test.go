package engine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/timing"
)

func TestTimingsFollowDependenciesBothWays(t *testing.T) {
	s := newStack(t)
	// Each changing call takes an hour, and each look at the clock a nanosecond.
	var clock atomic.Int64
	s.cloud.before = func(call string) error {
		if strings.HasPrefix(call, "create") || strings.HasPrefix(call, "delete") {
			clock.Add(int64(time.Hour))
		}
		return nil
	}
	check := func(run func(flags) result, want string) {
		t.Helper()
		recorder := timing.New(func() time.Time { return time.Unix(0, clock.Add(1)) })
		run(flags{tune: func(o *engine.Options) { o.Timings = recorder }}).ok()
		apply := recorder.Report().Passes[1]
		got := fmt.Sprint(apply.Calls[0].Count, " ", apply.Calls[0].Kind, ":")
		for _, resource := range apply.Path {
			if resource.Spent.Calls >= time.Hour && resource.Spent.Journal > 0 && resource.Spent.Slot > 0 {
				got += " " + resource.Name
			}
		}
		if got != want {
			t.Errorf("got %q, want %q, from %+v", got, want, apply)
		}
	}
	check(func(how flags) result {
		return s.up(func(p *script) { p.thing("web", "on", p.thing("db", "on", p.thing("net").id()).id()) }, how)
	}, "3 create: net db web")
	check(func(how flags) result { return s.destroy(how) }, "3 delete: web db net")
}
