package engine_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
)

func (s *stack) wantAlive(id string, got result) {
	s.t.Helper()
	if s.cloud.objects[id] == nil {
		var shown []string
		if got.preview.Summary != nil {
			shown = describeSteps(got.preview.Summary)
		}
		s.t.Errorf("%s was destroyed; failed=%v preview=%q calls=%q\n%s", id, got.failed, shown, got.calls, got.messages)
	}
}

func excludes(names ...string) flags { return flags{Selection: plan.Selection{Excludes: names}} }

func TestAnObjectImportedThroughAnotherProviderIsNotDeleted(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("old") }).ok()
	id := s.cloud.idOf("old")
	next := func(p *script) {
		p.thing("new", opts{Import: value.String(id), Protect: yes, Provider: p.provider("own").URN})
	}
	s.wantAlive(id, s.up(next))
	s.up(next).ok().previews()
}

func TestAnImportedObjectIsNotDeletedAsAnEarlyDependent(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("old", "on", p.thing("base", "zone", 1).id()) }).ok()
	id := s.cloud.idOf("old")
	next := func(p *script) {
		p.thing("new", opts{Import: value.String(id), Protect: yes}, "on", "things/1")
		p.thing("base", "zone", 2)
	}
	s.wantAlive(id, s.up(next, flags{skipPreview: true}))
}

func TestAnImportedObjectSurvivesADeleteFirstReplacementOfItsOldRecord(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("db", "zone", 1) }).ok()
	id := s.cloud.idOf("db")
	s.wantAlive(id, s.up(func(p *script) {
		p.thing("archive", opts{Import: value.String(id), Protect: yes}, "zone", 1)
		p.thing("db", "zone", 2)
	}))
}

func TestAnImportedObjectSurvivesADestroyOfItsOldRecord(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("old") }).ok()
	id := s.cloud.idOf("old")
	s.up(func(p *script) { p.thing("new", opts{Import: value.String(id), Protect: yes}) }, targets("new")).ok()
	s.wantAlive(id, s.destroy(flags{Selection: plan.Selection{ExcludeProtected: true}}))
}

func TestADeferredGetDeletesNothingUnshown(t *testing.T) {
	s := newStack(t)
	s.existing("shared")
	s.up(func(p *script) { p.thing("db") }).ok()
	id := s.cloud.idOf("db")
	got := s.up(func(p *script) {
		net := p.thing("net")
		shared := value.String("shared").MadeFrom(net.id())
		if net.ID.IsUnknown() {
			shared = net.id()
		}
		p.declare(program.Goal{Type: thingType, Name: "db", Custom: true, Get: shared})
	})
	s.wantAlive(id, got.fails("the preview did not show"))
}

func TestUnknownProviderConfigReplacesNothingUnshown(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("db") }).ok()
	id := s.cloud.idOf("db")
	got := s.up(func(p *script) {
		p.thing("db", opts{Provider: p.provider("own", "account", p.thing("acct").id()).URN})
	})
	s.wantAlive(id, got.fails("the preview did not show"))
}

func TestARunWithDoubtDeletesNoUnshownDependent(t *testing.T) {
	s := newStack(t).likeTerraform()
	first := func(p *script) { p.thing("data", "on", p.thing("base", "zone", 1).id()) }
	s.up(first).ok()
	id := s.cloud.idOf("data")
	s.cloud.after = failing("create tank", providers.ErrUnknownOutcome)
	s.up(func(p *script) { first(p); p.thing("tank") }).fails()
	s.cloud.after = nil
	got := s.up(func(p *script) { p.thing("base", "zone", 2); p.thing("tank") })
	s.wantAlive(id, got.fails("would first delete data"))
}

func TestWhatAnExcludedResourceNeedsIsNotDeletedEarly(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) {
		p.thing("app", opts{DependsOn: urns(p.thing("data", "on", p.thing("base", "zone", 1).id()))})
	}).ok()
	id := s.cloud.idOf("data")
	s.wantAlive(id, s.up(func(p *script) { p.thing("base", "zone", 2) }, excludes("app")))
}

func cabinetAndDrawer(s *stack) string {
	s.up(func(p *script) {
		c := p.thing("cabinet", "zone", 1)
		p.thing("drawer", opts{DeletedWith: c.URN, Protect: yes}, "in", c.id())
	}).ok()
	return s.cloud.idOf("drawer")
}

func TestARiderExcludedByItsNewNameStopsItsCarriersReplacement(t *testing.T) {
	s := newStack(t).likeTerraform()
	id := cabinetAndDrawer(s)
	s.wantAlive(id, s.up(func(p *script) {
		c := p.thing("cabinet", "zone", 2)
		p.thing("tray", opts{DeletedWith: c.URN, Protect: yes, Aliases: []program.Alias{{Name: "drawer"}}}, "in", c.id())
	}, excludes("tray")))
}

func TestASkippedRiderStopsItsCarriersReplacement(t *testing.T) {
	s := newStack(t).likeTerraform()
	id := cabinetAndDrawer(s)
	declare := func(zone int) func(*script) {
		return func(p *script) {
			c := p.thing("cabinet", "zone", zone)
			p.thing("drawer", opts{DeletedWith: c.URN, Protect: yes, DependsOn: urns(p.thing("tank"))}, "in", c.id())
		}
	}
	s.cloud.after = failing("create tank", providers.ErrUnknownOutcome)
	s.up(declare(1)).fails()
	s.cloud.after = nil
	s.wantAlive(id, s.up(declare(2)))
}

func TestAProtectedRiderWithUnknownInputsStopsItsCarriersReplacement(t *testing.T) {
	s := newStack(t).likeTerraform()
	id := cabinetAndDrawer(s)
	s.wantAlive(id, s.up(func(p *script) {
		c := p.thing("cabinet", "zone", 2)
		inputs := props("in", c.id())
		if c.ID.IsUnknown() {
			inputs = c.id()
		}
		p.declare(program.Goal{Type: thingType, Name: "drawer", Custom: true, Inputs: inputs, Options: opts{DeletedWith: c.URN, Protect: yes}})
	}))
}

func TestSettingsCanMoveFromTheDefaultToAnExplicitProvider(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.config = props("cloud:account", "prod")
	s.up(func(p *script) { p.thing("db", opts{Protect: yes}) }).ok()
	s.config = props()
	s.up(func(p *script) {
		p.thing("db", opts{Protect: yes, Provider: p.provider("own", "account", "prod").URN})
	}).ok().changes()
}

func TestNewConfigDropsNoRecordOutsideTheLimits(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.config = props("cloud:account", "prod")
	s.up(func(p *script) { p.thing("db", opts{Protect: yes}) }).ok()
	s.config = props("cloud:account", "test")
	s.up(func(p *script) { p.thing("db", opts{Protect: yes}); p.thing("x") }, excludes("db"))
	if s.record("db") == nil {
		t.Error("the excluded, protected db lost its record")
	}
}

func TestAReorderedSecretInputStaysSecret(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		p.thing("a", "keys", value.List(value.String("zz-canary-secret").Secret(), value.String("public")))
	}).ok()
	s.wantNotStored("zz-canary-secret")
	s.cloud.objects["things/1"].inputs = props("keys", value.List(value.String("public"), value.String("zz-canary-secret")))
	s.refresh().ok()
	s.wantNotStored("zz-canary-secret")
}

func TestAProviderWithDeletedWithOutlastsWhatItServes(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		project := p.thing("project")
		cluster := p.thing("cluster", "on", project.id())
		own := p.provider("own", opts{DeletedWith: cluster.URN})
		p.thing("app", opts{Provider: own.URN, DeletedWith: project.URN}, "in", project.id())
	}).ok()
	s.destroy().ok()
}

func TestImportTakesBackARetainedObject(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.up(func(p *script) { p.thing("db", opts{RetainOnDelete: yes}, "name", "n", "zone", 1) }).ok()
	id := s.cloud.idOf("db")
	s.untracked[id] = true
	s.up(func(p *script) { p.thing("db", opts{RetainOnDelete: yes}, "name", "n", "zone", 2) }).fails("taken")
	s.up(func(p *script) { p.thing("db", opts{Import: value.String(id)}, "name", "n", "zone", 1) }).ok()
}

func TestStreamingDeletesNoImportedDependent(t *testing.T) {
	s := newStack(t).likeTerraform()
	s.existing("db", "on", "things/1")
	s.up(func(p *script) { p.thing("base", "zone", 1) }).ok()
	declare := func(zone int) func(*script) {
		return func(p *script) {
			p.thing("db", opts{Import: value.String("db")}, "on", p.thing("base", "zone", zone).id())
		}
	}
	s.up(declare(1)).ok()
	s.wantAlive("things/db", s.up(declare(2), flags{skipPreview: true}))
}

func TestAdoptRefusesTheOldObjectOfAReplacement(t *testing.T) {
	s := newStack(t)
	declare := func(zone int) func(*script) { return func(p *script) { p.thing("db", "zone", zone) } }
	s.up(declare(1)).ok()
	s.cloud.before = failing("create db", providers.ErrUnknownOutcome)
	s.up(declare(2)).fails()
	s.cloud.before = nil
	s.cloud.objects["things/1"].inputs = props("zone", 1, "lastSeen", "today")
	repair := engine.New(engine.Options{Project: "shop", Stack: "dev", Loader: s.cloud, Secrets: &secret.Set{}, Events: func(event.Event) {}})
	defer repair.Close()
	if _, err := repair.Adopt(context.Background(), s.durable.Clone(), s.durable.Pending()[0], "things/1"); err == nil {
		t.Error("the old object was adopted as the new one")
	}
}

type countingCloud struct {
	*cloud
	plans atomic.Int64
}

type countingProvider struct {
	providers.Provider
	plans *atomic.Int64
}

func (c *countingCloud) Load(context.Context, providers.Request) (providers.Package, error) {
	return c, nil
}

func (c *countingCloud) Start(ctx context.Context, o providers.StartOptions) (providers.Provider, error) {
	p, err := c.cloud.Start(ctx, o)
	return countingProvider{p, &c.plans}, err
}

func (p countingProvider) Plan(ctx context.Context, r providers.PlanRequest) (*providers.Plan, error) {
	p.plans.Add(1)
	return p.Provider.Plan(ctx, r)
}

func TestALimitedPreviewAsksAboutEachDependentOnce(t *testing.T) {
	const n = 100
	chain := func(zone int) func(*script) {
		return func(p *script) {
			p.thing("other")
			last := p.thing("r0", "zone", zone)
			for i := 1; i < n; i++ {
				last = p.thing(fmt.Sprint("r", i), "on", last.id())
			}
		}
	}
	s := newStack(t).likeTerraform()
	s.up(chain(1)).ok()
	count := func(selection plan.Selection) int64 {
		c := &countingCloud{cloud: s.cloud}
		e := engine.New(engine.Options{Kind: event.KindUpdate, Project: "shop", Stack: "dev", Program: scripted(chain(2)), Loader: c,
			Selection: selection, Secrets: &secret.Set{}, Events: func(event.Event) {}})
		defer e.Close()
		e.Preview(context.Background(), s.durable)
		return c.plans.Load()
	}
	if all, limited := count(plan.Selection{}), count(excludes("other").Selection); limited > 3*all {
		t.Errorf("%d Plan calls with --exclude, %d without", limited, all)
	}
}

func TestTheRiderOfARetainedCarrierIsShownAsForgotten(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) {
		p.thing("drawer", opts{DeletedWith: p.thing("cabinet", opts{RetainOnDelete: yes}).URN})
	}).ok()
	s.untracked["things/1"], s.untracked["things/2"] = true, true
	s.destroy().ok().changes().says("drawer: it is forgotten, not deleted")
}

func TestARenamedResourceWhoseCreateFindsTheOldObjectKeepsIt(t *testing.T) {
	s := newStack(t)
	s.untracked["topic"] = true // the create in flight is under another name
	s.up(func(p *script) { p.thing("before", "upsert", "topic") }).ok()
	s.wantAlive("topic", s.up(func(p *script) { p.thing("after", "upsert", "topic") }).ok().changes("create after").says("forgotten, not deleted"))
	s.wantRecords("after")
}

func TestAnEqualIDAloneSparesNothing(t *testing.T) {
	s := newStack(t)
	east := func(p *script) { p.thing("east", "upsert", "logs", "zone", "east") }
	s.up(func(p *script) { p.thing("west", "upsert", "logs", "zone", "west"); east(p) }).ok()
	s.up(east).ok().changes("delete west")
}

func TestAProviderThatGivesEveryObjectOneIDStillDeletes(t *testing.T) {
	s := newStack(t)
	second := func(p *script) { p.thing("second", "upsert", 0, "size", 2) }
	s.up(func(p *script) { p.thing("first", "upsert", 0, "size", 1); second(p) }).ok()
	s.up(second).ok().changes("delete first")
}
