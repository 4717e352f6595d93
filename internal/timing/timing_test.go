package timing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/urn"
)

var provider = urn.New("dev", "shop", "", urn.ProviderType("app"), "default")

func named(name string) urn.URN { return urn.New("dev", "shop", "", "app:index:Thing", name) }

func needing(names ...string) func() []urn.URN {
	return func() (all []urn.URN) {
		for _, name := range names {
			all = append(all, named(name))
		}
		return all
	}
}

// scene is a Recorder with a clock that moves only when it is told to.
type scene struct {
	*Recorder
	clock time.Time
}

func newScene() *scene {
	s := &scene{}
	s.Recorder = New(func() time.Time { return s.clock })
	return s
}

func (s *scene) lasts(span interface{ End() }, d time.Duration) {
	s.clock = s.clock.Add(d)
	span.End()
}

func (s *scene) call(kind, name string, d time.Duration) {
	s.lasts(s.Call(provider, kind, named(name)), d)
}

func describe(resources []Resource) (text string) {
	for _, r := range resources {
		text += fmt.Sprintf("%s/%s=%s ", r.Name, r.Stage, r.Duration)
	}
	return strings.TrimSpace(text)
}

func want(t *testing.T, got any, text string) {
	t.Helper()
	if fmt.Sprint(got) != text {
		t.Errorf("got  %v\nwant %s", got, text)
	}
}

func TestThePathFollowsWhatEndedLast(t *testing.T) {
	s := newScene()
	s.lasts(s.Phase("loading"), time.Second)
	pass := s.Pass(false, 4)
	s.call("read", "net", time.Second)
	s.Read(named("net"))
	s.Barrier()
	slow := s.Call(provider, "create", named("db"))
	s.call("create", "key", 2*time.Second)
	s.Settled(named("key"), needing())
	s.lasts(slow, 3*time.Second)
	s.Settled(named("db"), needing())
	s.lasts(s.Wait(Slot, named("web")), time.Second)
	s.call("create", "web", 3*time.Second)
	s.Settled(named("web"), needing("db", "key", "absent"))
	s.Barrier()
	s.call("delete", "user", time.Second)
	s.Deleted(named("user"), needing("used"))
	s.Deleted(named("aside"), needing())
	s.call("delete", "used", 2*time.Second)
	s.Deleted(named("used"), needing())
	s.lasts(pass, time.Second)

	got := s.Report().Passes[0]
	want(t, describe(got.Path), "net/read=1s db/=5s web/=4s user/delete=1s used/delete=2s")
	want(t, describe(got.Slowest), "db/=5s web/=3s key/=2s used/delete=2s net/read=1s")
	want(t, got.Calls, "[{app create 3 10s 5s} {app delete 2 3s 2s} {app read 1 1s 1s}]")
	want(t, got.OnPath, "{12s 1s 0s 0s 0s 1s}")
	want(t, got.Total, "{14s 1s 0s 0s 0s 0s}")
}

func TestALateDefaultProviderDoesNotHideThePath(t *testing.T) {
	s := newScene()
	pass := s.Pass(false, 4)
	s.call("create", "db", 5*time.Second)
	s.Settled(named("db"), needing())
	s.lasts(s.Provider("starting", provider), time.Second)
	s.Settled(provider, needing())
	s.Settled(named("web"), func() []urn.URN { return []urn.URN{named("db"), provider} })
	pass.End()

	got := s.Report().Passes[0]
	want(t, describe(got.Path), "db/=5s web/=1s")
	want(t, got.Conclusion, "Most of the time went on the provider's work on db.")
}

func TestAPhaseFromBeforeAPassCountsForItsOverlap(t *testing.T) {
	for overlap, saying := range map[time.Duration]string{
		9 * time.Second: "Most of the time went on unlocking.",
		time.Second:     "Most of the time went outside provider calls: on the program, or on Corbel's own work.",
	} {
		s := newScene()
		unlocking := s.Phase("unlocking")
		s.lasts(Span{}, time.Minute)
		pass := s.Pass(true, 4)
		s.lasts(unlocking, overlap)
		s.lasts(pass, 10*time.Second-overlap)
		want(t, s.Report().Passes[0].Conclusion, saying)
	}
}

func TestPhasesOverlapAndAreMasked(t *testing.T) {
	s := newScene()
	s.MaskWith(func(text string) string { return strings.ReplaceAll(text, "hush", "[secret]") })
	pass, finding := s.Pass(true, 1), s.First("finding", "app")
	s.lasts(s.Provider("starting", provider.WithName("hush")), time.Second)
	s.lasts(finding, time.Second)
	s.lasts(s.First("finding", "app"), time.Second)
	s.call("plan", "hush", 7*time.Second)
	s.Settled(named("hush"), needing())
	finding.End()
	pass.End()
	s.Phase("unfinished")
	s.clock = s.clock.Add(time.Second)

	report := s.Report()
	want(t, report.Phases, "[{preview 0s 10s false} {finding app 0s 2s true} {starting app ([secret]) 0s 1s true} {unfinished 10s 1s false}]")
	if text := fmt.Sprint(report); strings.Contains(text, "hush") {
		t.Error(text)
	}
}

func TestConclusions(t *testing.T) {
	waiting := func(wait Wait, call time.Duration) func(*scene) {
		return func(s *scene) {
			s.lasts(s.Wait(wait, named("a")), 5*time.Second)
			s.call("create", "a", call)
		}
	}
	for saying, act := range map[string]func(*scene){
		"raise --parallel from 4": waiting(Slot, time.Second),
		"processors are idle":     waiting(Slot, time.Millisecond),
		"limits":                  waiting(Limit, time.Second),
		"retries":                 waiting(Retry, time.Second),
		"store is slow":           waiting(Journal, time.Second),
		"work on a.":              waiting(Slot, time.Minute),
		"on building it.":         func(s *scene) { s.lasts(s.Phase("building it"), time.Second) },
		"outside provider calls":  func(s *scene) { s.lasts(Span{}, time.Second) },
		"wait for one another": func(s *scene) {
			s.call("create", "b", time.Second)
			s.Settled(named("b"), needing())
			s.call("create", "a", time.Second)
		},
		"": func(s *scene) { s.call("create", "a", time.Millisecond) },
	} {
		s := newScene()
		pass := s.Pass(false, 4)
		act(s)
		s.Settled(named("a"), needing("b"))
		pass.End()
		if got := s.Report().Passes[0].Conclusion; !strings.Contains(got, saying) || (saying == "" && got != "") {
			t.Errorf("got %q, want %q", got, saying)
		}
	}
}

func TestAReportDoesNotGrowWithTheStack(t *testing.T) {
	const count = 100_000
	s := newScene()
	pass := s.Pass(false, 1)
	for i := range count {
		s.Provider("starting", provider).End()
		s.call("create", fmt.Sprint(i), time.Duration(i))
		s.Settled(named(fmt.Sprint(i)), needing(fmt.Sprint(i-1)))
	}
	pass.End()
	report := s.Report()
	got := report.Passes[0]
	want(t, []int{len(report.Phases), len(got.Slowest), len(got.Path), got.PathLength}, fmt.Sprint([]int{mostPhases, mostSlowest, mostOnPath, count}))
	want(t, got.Path[0].Name, fmt.Sprint(count-mostOnPath))
}

func TestANilRecorderAllocatesNothing(t *testing.T) {
	var r *Recorder
	resource := named("a")
	allocations := testing.AllocsPerRun(10, func() {
		needs := func() []urn.URN { return []urn.URN{resource} }
		r.Pass(true, 1).End()
		r.Phase("a").End()
		r.First("a", "b").End()
		r.Provider("a", provider).End()
		r.Call(provider, "plan", resource).End()
		r.Wait(Slot, resource).End()
		r.Read(resource)
		r.Settled(resource, needs)
		r.Deleted(resource, needs)
		r.Barrier()
	})
	if allocations > 0 || r.Report() != nil {
		t.Errorf("%v allocations", allocations)
	}
}
