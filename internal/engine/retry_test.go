package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

var (
	errSlowDown = fmt.Errorf("slow down: %w", providers.ErrThrottled)
	errBlip     = fmt.Errorf("a blip: %w", providers.ErrTransient)
	errSilence  = fmt.Errorf("no answer: %w", providers.ErrUnanswered)
	thrice      = callpolicy.Retry{Attempts: 3, Delay: time.Second, MaxDelay: time.Minute}
)

// clock passes time without taking any.
type clock struct {
	mu    sync.Mutex
	now   time.Time
	slept []time.Duration
	// during runs in each sleep.
	during func(context.Context)
}

func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *clock) Sleep(ctx context.Context, duration time.Duration) {
	if c.during != nil {
		c.during(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now, c.slept = c.now.Add(duration), append(c.slept, duration)
}

func (c *clock) with(policy callpolicy.Policy) flags {
	return flags{skipPreview: true, tune: func(o *engine.Options) { o.Calls, o.Clock, o.Chance = policy, c, func() float64 { return 0.5 } }}
}

func instantly() flags { return new(clock).with(callpolicy.Policy{}) }

func entry[T any](setting T, selecting ...any) []callpolicy.Entry[T] {
	selector, _ := callpolicy.ParseSelector(props(selecting...))
	return []callpolicy.Entry[T]{{Selector: selector, Setting: setting}}
}

// failingTimes makes the first few of one call fail.
func failingTimes(times int32, call string, err error) func(string) error {
	var made atomic.Int32
	return func(now string) error {
		if now == call && made.Add(1) <= times {
			return err
		}
		return nil
	}
}

func only(options opts, inputs ...any) func(*script) {
	return func(p *script) { p.thing("a", append([]any{options}, inputs...)...) }
}

// together declares things at once, as an SDK does.
func together(names ...string) func(*script) {
	return func(p *script) {
		var all sync.WaitGroup
		for _, name := range names {
			all.Go(func() { (&script{Monitor: p.Monitor, ctx: p.ctx}).thing(name) })
		}
		all.Wait()
	}
}

func TestWhichFailedCreatesAreRepeated(t *testing.T) {
	narrowed := func(edit func(*callpolicy.Retry)) callpolicy.Retry {
		retry := thrice
		edit(&retry)
		return retry
	}
	for name, test := range map[string]struct {
		failure error
		own     callpolicy.Retry
		project []callpolicy.Entry[callpolicy.Retry]
		calls   int
	}{
		"a refusal":                 {failure: errRefused, calls: 1},
		"a transient failure":       {failure: errBlip, calls: 1},
		"throttling":                {failure: errSlowDown, calls: 5},
		"throttling, turned off":    {failure: errSlowDown, project: entry(callpolicy.Retry{Attempts: 1}), calls: 1},
		"declared by the resource":  {failure: errRefused, own: thrice, project: entry(callpolicy.Retry{Attempts: 9}), calls: 3},
		"declared for the package":  {failure: errRefused, project: entry(thrice, "package", "cloud", "provider", "default"), calls: 3},
		"declared for the type":     {failure: errRefused, project: entry(thrice, "type", "cloud:Th*"), calls: 3},
		"declared for another":      {failure: errRefused, project: entry(thrice, "package", "cloud", "resource", "b"), calls: 1},
		"declared for other calls":  {failure: errRefused, own: narrowed(func(r *callpolicy.Retry) { r.Operations = []callpolicy.Operation{"delete"} }), calls: 1},
		"declared for other errors": {failure: errRefused, own: narrowed(func(r *callpolicy.Retry) { r.Errors = []string{"busy"} }), calls: 1},
		"declared for what is safe": {failure: errRefused, own: narrowed(func(r *callpolicy.Retry) { r.SafeOnly = true }), calls: 1},
		"unanswered":                {failure: errSilence, own: thrice, calls: 1},
		"unanswered, named":         {failure: errSilence, own: narrowed(func(r *callpolicy.Retry) { r.Errors = []string{"no ans"} }), calls: 3},
		"an unknown outcome, named": {failure: errors.Join(errSlowDown, providers.ErrUnknownOutcome), own: narrowed(func(r *callpolicy.Retry) { r.Errors = []string{"."} }), calls: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.cloud.before = failing("create a", test.failure)
			s.up(only(opts{Retry: test.own}), new(clock).with(callpolicy.Policy{Retries: test.project})).fails().
				changes(slices.Repeat([]string{"create a"}, test.calls)...)
		})
	}
}

func TestRetriesBackOffAndAreJournaled(t *testing.T) {
	s, waits, begun := newStack(t), new(clock), 0
	s.cloud.before = failingTimes(4, "create a", errRefused)
	s.refuse = func(entry state.Entry) error { begun += len(entry.Begin); return nil }
	waits.during = func(context.Context) {
		if len(s.durable.Pending()) > 0 {
			t.Error("a crash during the wait would leave a doubt")
		}
	}
	s.up(only(opts{Retry: callpolicy.Retry{Attempts: 5, Delay: 4 * time.Second, MaxDelay: 20 * time.Second}}), waits.with(callpolicy.Policy{})).ok().
		says("a: create failed, and is tried again in 3s (attempt 2 of 5): the cloud refused")
	if want := []time.Duration{3 * time.Second, 6 * time.Second, 12 * time.Second, 15 * time.Second}; !slices.Equal(waits.slept, want) || begun != 5 {
		t.Errorf("it waited %v, and journaled %d intents", waits.slept, begun)
	}
}

func TestReadsAndPlansThatFailTransientlyAreRepeated(t *testing.T) {
	s := newStack(t)
	s.existing("x")
	blips := failingTimes(2, "", errBlip)
	s.cloud.before, s.cloud.check = failingTimes(2, "import a", errBlip), func(providers.PlanRequest) error { return blips("") }
	s.up(only(opts{Import: value.String("x")}), instantly()).ok().says("read failed, and is tried again", "plan failed, and is tried again")
	for failure, calls := range map[error]int{errBlip: 5, errRefused: 1} {
		s.cloud.before = failing("read a", failure)
		if got := s.refresh(instantly()).fails().calls; len(got) != calls {
			t.Errorf("after %v the calls were %q", failure, got)
		}
	}
}

func TestARecordedRetryNeedsNoProgram(t *testing.T) {
	s := newStack(t)
	s.up(only(opts{Retry: thrice})).ok()
	s.cloud.before = failingTimes(2, "read a", errRefused)
	s.refresh(instantly()).ok()
	s.cloud.before = failingTimes(2, "delete a", errRefused)
	s.destroy(instantly()).ok().changes("delete a", "delete a", "delete a")
}

// patient is a cloud whose failed creates leave an object that an update can finish.
type patient struct{ *cloud }

type patientProvider struct{ providers.Provider }

func (c patient) Load(context.Context, providers.Request) (providers.Package, error) { return c, nil }

func (c patient) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	provider, err := c.cloud.Start(ctx, options)
	return patientProvider{provider}, err
}

func (p patientProvider) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	object, err := p.Provider.Apply(ctx, request)
	if object != nil && err != nil {
		object.Tainted, object.Incomplete = false, true
	}
	return object, err
}

func TestACreateThatLeftAnObjectIsNotMadeAgain(t *testing.T) {
	hooked := func(p *script) {
		p.err = p.AddHook(program.Hook{Name: "again", OnError: true, Run: func(context.Context, program.HookCall) (bool, error) { return true, nil }})
		p.thing("a", opts{Hooks: map[state.HookPoint][]string{state.OnError: {"again"}}})
	}
	for name, declare := range map[string]func(*script){"default": only(opts{}), "declared": only(opts{Retry: thrice}), "hook": hooked} {
		t.Run(name+", tainted", func(t *testing.T) {
			s := newStack(t)
			s.cloud.after = failing("create a", errSlowDown)
			s.up(declare, instantly()).fails("slow down").changes("create a")
			s.wantRecords("a")
		})
		t.Run(name+", unfinished", func(t *testing.T) {
			s := newStack(t)
			s.cloud.after = failing("create a", errSlowDown)
			got := s.up(declare, flags{tune: func(o *engine.Options) { o.Clock, o.Loader = new(clock), patient{s.cloud} }})
			if s.wantRecords("a"); name == "default" {
				got.fails("slow down").changes("create a")
			} else if got.ok().changes("create a", "update a"); len(s.record("a").InitErrors) > 0 {
				t.Error("it is still recorded as unfinished")
			}
		})
	}
}

func TestARepeatedUpdateStartsFromWhatTheLastOneLeft(t *testing.T) {
	s := newStack(t)
	s.up(only(opts{}, "size", 1)).ok()
	s.cloud.after = failingTimes(1, "update a", errRefused)
	var planned []string
	s.cloud.check = func(request providers.PlanRequest) error {
		planned = append(planned, request.Prior.Outputs.Get("size").String())
		return nil
	}
	if calls := s.up(only(opts{Retry: thrice}, "size", 2), instantly()).ok().calls; !slices.Equal(calls, []string{"update a", "read a", "update a"}) ||
		!slices.Equal(planned, []string{"1", "2"}) {
		t.Errorf("the calls were %q, planned from the sizes %q", calls, planned)
	}
}

func TestAWaitHoldsNoSlotAndEndsWithTheRun(t *testing.T) {
	for _, interrupted := range []bool{false, true} {
		s, waiting := newStack(t), make(chan struct{})
		ctx, interrupt := context.WithCancel(t.Context())
		given := (&clock{during: func(ctx context.Context) { close(waiting); <-ctx.Done() }}).with(callpolicy.Policy{Limits: entry(callpolicy.Limit{Concurrency: 1})})
		given.parallel, given.ctx = 1, ctx
		s.cloud.before = func(call string) error {
			if call == "create a" {
				return errSlowDown
			} else if !interrupted {
				return errRefused
			}
			interrupt()
			return nil
		}
		s.up(func(p *script) {
			var first sync.WaitGroup
			first.Go(func() { together("a")(p) })
			<-waiting
			together("b")(p)
			first.Wait()
		}, given).fails("error: a: creating failed: slow down").changes("create a", "create b")
		interrupt()
	}
}

func TestALimitedProviderDoesNotHoldUpOthers(t *testing.T) {
	s, free, started := newStack(t), make(chan struct{}), make(chan struct{}, 8)
	s.cloud.before = func(call string) error {
		if call == "create other" {
			close(free)
			return nil
		}
		started <- struct{}{}
		<-free
		return nil
	}
	given := new(clock).with(callpolicy.Policy{Limits: entry(callpolicy.Limit{Concurrency: 1}, "provider", "default")})
	given.parallel = 2
	s.up(func(p *script) {
		var limited sync.WaitGroup
		limited.Go(func() { together("a", "b", "c", "d", "e", "f")(p) })
		<-started
		p.thing("other", opts{Provider: p.provider("second").URN})
		limited.Wait()
	}, given).ok()
}

func TestLimitsBoundEveryKindOfRun(t *testing.T) {
	s, waits := newStack(t), new(clock)
	limited := waits.with(callpolicy.Policy{Limits: slices.Concat(
		entry(callpolicy.Limit{Concurrency: 1}, "package", "cloud"), entry(callpolicy.Limit{Concurrency: 3, Interval: time.Second}))})
	names := strings.Fields("a b c d e f g h")
	s.up(together(names...), limited).ok()
	s.refresh(limited).ok()
	s.destroy(limited).ok()
	// Each of the three runs starts its first call at once, and the update plans as well as creates.
	if want := slices.Repeat([]time.Duration{time.Second}, 4*len(names)-3); s.cloud.peak != 1 || !slices.Equal(waits.slept, want) {
		t.Errorf("%d calls ran at once, after the waits %v", s.cloud.peak, waits.slept)
	}
}

func TestOneCallAtATimeIsEnoughForReplacementsAndHooks(t *testing.T) {
	s := newStack(t).likeTerraform()
	given := new(clock).with(callpolicy.Policy{Limits: entry(callpolicy.Limit{Concurrency: 1, Interval: time.Second})})
	given.parallel, given.skipPreview = 1, false
	declare := func(zone string) func(*script) {
		return func(p *script) {
			p.err = p.AddHook(program.Hook{Name: "asks", OnError: true, Run: func(ctx context.Context, _ program.HookCall) (bool, error) {
				_, err := p.Invoke(ctx, program.Call{Token: "cloud:index:ask", Args: value.Map()})
				return true, err
			}})
			p.thing("top", "on", p.thing("base", opts{Hooks: map[state.HookPoint][]string{state.OnError: {"asks"}}}, "zone", zone).id())
		}
	}
	s.up(declare("a"), given).ok()
	s.cloud.before = failingTimes(1, "create base", errRefused)
	s.up(declare("b"), given).ok().changes("delete top", "delete base", "create base", "create base", "create top")
}

func TestACreateThatFailsAfterItsTimeoutIsInDoubt(t *testing.T) {
	s, slow := newStack(t), new(clock)
	s.cloud.before = func(string) error { slow.Sleep(t.Context(), time.Minute); return errSlowDown }
	s.up(only(opts{Retry: thrice}), slow.with(callpolicy.Policy{Timeouts: entry(providers.Timeouts{Create: time.Minute}, "resource", "a")})).
		fails("the outcome is unknown: the create timeout of 1m0s ran out", "in doubt").changes("create a")
}

func TestASelectorThatMatchesNothingDrawsOneWarning(t *testing.T) {
	given := new(clock).with(callpolicy.Policy{
		Retries:  slices.Concat(entry(thrice, "resource", []any{"web", "wbe"}), entry(thrice, "type", "cloud:ask")),
		Limits:   entry(callpolicy.Limit{Concurrency: 1}, "package", "cloud"),
		Timeouts: entry(providers.Timeouts{Read: time.Hour}, "provider", "east", "type", thingType),
	})
	given.skipPreview = false
	got := newStack(t).up(func(p *script) {
		p.thing("web")
		_, p.err = p.Invoke(p.ctx, program.Call{Token: "cloud:index:ask", Args: value.Map()})
	}, given).ok().says(`retries: the resource "wbe" matches nothing`, `timeouts: the provider "east" matches nothing`)
	if strings.Count(got.messages, "warning") != 2 {
		t.Errorf("the run said:\n%s", got.messages)
	}
}

// assembler is a cloud with a component, whose children are things.
type assembler struct{ *cloud }

type assemblingProvider struct {
	providers.Provider
	program.Constructor
}

func (c assembler) Load(context.Context, providers.Request) (providers.Package, error) { return c, nil }

func (c assembler) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	provider, err := c.cloud.Start(ctx, options)
	return assemblingProvider{Provider: provider}, err
}

func (assemblingProvider) Construct(ctx context.Context, monitor program.Monitor, goal program.Goal) (program.Result, error) {
	p := &script{Monitor: monitor, ctx: ctx}
	self := p.declare(program.Goal{Type: goal.Type, Name: goal.Name})
	p.thing("part", opts{Parent: self.URN})
	return self.Result, p.err
}

func TestOneCallAtATimeIsEnoughForAComponent(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.declare(program.Goal{Type: "cloud:index:Kit", Name: "kit", Remote: true}) }, flags{parallel: 1, tune: func(o *engine.Options) {
		o.Loader, o.Calls.Limits = assembler{s.cloud}, entry(callpolicy.Limit{Concurrency: 1}, "package", "cloud")
	}}).ok().changes("create part")
}
