//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	kills    = flag.Int("kills", 0, "how many runs the kill -9 test kills (default 24, or 8 with -short)")
	killSeed = flag.Uint64("kill-seed", 1, "seeds the moments at which it kills them")
)

// killedProgram has a chain of named things, which are replaced delete-first, and one of things
// that the provider names, which are replaced create-first and of which only the state knows.
// A new ZONE replaces everything, and a new NOTE updates everything.
const killedProgram = `
x-unnamed: &unnamed {deleteBeforeReplace: false}
resources:
  base: {type: fake:Thing, properties: {name: base, zone: ZONE, input: NOTE, delay: 4ms, tags: {is: base}}}
  wall:
    type: fake:Thing
    forEach: [a, b, c]
    properties: {name: "wall-${each.key}", zone: "${base.zone}", input: "${base.output}", delay: 6ms, tags: {is: "wall-${each.key}"}}
  roof: {type: fake:Thing, properties: {name: roof, zone: "${wall.a.zone}", input: "${wall.b.output}", tags: {is: roof}}}
  root: {type: fake:Thing, properties: {zone: ZONE, input: NOTE, delay: 2ms, tags: {is: root}}, options: *unnamed}
  leaf:
    type: fake:Thing
    forEach: [a, b, c]
    properties: {zone: "${root.zone}", input: "${root.output}", delay: 5ms, tags: {is: "leaf-${each.key}", root: "${root.id}"}}
    options: *unnamed
outputs: {note: "${roof.output}"}`

var killedResources = []string{"base", "wall-a", "wall-b", "wall-c", "roof", "root", "leaf-a", "leaf-b", "leaf-c"}

func TestKill9LosesNothing(t *testing.T) {
	t.Parallel()
	const sites = 2
	total := *kills
	if total == 0 {
		if total = 24; testing.Short() {
			total = 8
		}
	}
	for i := range sites {
		t.Run(fmt.Sprint("site ", i), func(t *testing.T) {
			t.Parallel()
			v := victim{site: newSite(t, ""), random: rand.New(rand.NewPCG(*killSeed, uint64(i))), doubts: map[string]int{}}
			v.run("stack", "init", "dev")
			for round := 0; v.killed < (total+i)/sites && !t.Failed(); round++ {
				if round > 10*total {
					t.Fatal("the runs end before they can be killed")
				}
				v.round(round)
			}
			t.Logf("%d kills left these in doubt: %v", v.killed, v.doubts)
		})
	}
}

type victim struct {
	site
	random     *rand.Rand
	zone, note string
	killed     int
	doubts     map[string]int
}

// round kills a create, an update, a replacement or a destroy, in turn, and then finishes it.
func (v *victim) round(number int) {
	args, calls, want := []string{"up", "--yes"}, len(killedResources), killedResources
	switch number % 4 {
	case 0:
		v.zone, v.note = fmt.Sprint("zone-", number), fmt.Sprint("note-", number)
	case 1:
		v.note = fmt.Sprint("note-", number)
	case 2:
		v.zone, calls = fmt.Sprint("zone-", number), 2*calls
	case 3:
		args, want, v.zone = []string{"destroy", "--yes"}, nil, ""
	}
	if want != nil {
		v.program(strings.NewReplacer("ZONE", v.zone, "NOTE", v.note).Replace(killedProgram))
	}
	if v.random.IntN(3) == 0 {
		args = append(args, "--skip-preview")
	}
	after, lag := v.random.IntN(calls+1), time.Duration(v.random.IntN(8000))*time.Microsecond
	if after == 0 {
		lag *= 10 // anywhere in start-up or the preview
	}
	defer func() {
		if v.t.Failed() {
			v.t.Logf("in round %d of seed %d, corbel %s was killed %s after call %d", number, *killSeed, args, lag, after)
		}
	}()
	v.calls()
	running := v.start(args...)
	running.until("the moment", func() bool { return len(v.unseen(changingVerbs...)) >= after })
	time.Sleep(lag)
	if ended := running.kill(); ended.code < 0 {
		v.killed++
	} else {
		ended.exits(0)
	}

	survivors := v.objects()
	v.recoverAll(survivors)
	v.calls()
	v.run(args...)
	for _, call := range v.calls("delete") {
		if object := survivors[strings.TrimPrefix(call, "delete ")]; object.Zone == v.zone {
			v.t.Errorf("%s had been made as the program wants it, and was made again", object.Name)
		}
	}
	v.converged(want)
}

// recoverAll checks that every object is accounted for, and settles creates as an operator would.
func (v *victim) recoverAll(objects map[string]fakeObject) {
	state, untracked := v.state(), maps.Clone(objects)
	deleting := map[string]bool{}
	for _, operation := range state.Pending {
		v.doubts[operation.Type]++
		deleting[operation.Resource.ID] = deleting[operation.Resource.ID] || operation.Type == "deleting"
	}
	for _, record := range state.Resources {
		if name, isThing := strings.CutPrefix(record.ID, thingID("")); isThing && !record.PendingReplacement {
			if _, exists := objects[name]; !exists && !deleting[record.ID] {
				v.t.Errorf("%s is recorded as existing, and is gone", name)
			}
			delete(untracked, name)
		}
	}
	args, listed := []string{"recover"}, v.try("recover")
	for _, operation := range state.Pending {
		name := operation.Resource.name()
		if listed.says(name); operation.Type != "creating" {
			continue
		}
		settlement := "--drop=" + name
		for _, object := range untracked {
			if object.Tags["is"] == name {
				settlement = "--adopt=" + name + "=" + object.ID
				delete(untracked, object.Name)
				break
			}
		}
		args = append(args, settlement)
	}
	if len(untracked) > 0 {
		v.t.Fatalf("these objects are neither recorded nor in doubt: %q", slices.Collect(maps.Keys(untracked)))
	}
	if len(args) > 1 {
		v.run(args...) // updates and deletes stay in doubt, for the next run to settle by reading
	}
}

func (v *victim) converged(want []string) {
	var roles, ids, recorded []string
	for _, object := range v.objects() {
		roles, ids = append(roles, object.Tags["is"]), append(ids, object.ID)
		v.equal(object.Name, object.Zone+" "+object.Input, v.zone+" "+v.note)
	}
	v.sameItems("the objects", roles, want...)
	state := v.state()
	for _, record := range state.Resources {
		if strings.HasPrefix(record.Type, "fake:") {
			recorded = append(recorded, record.ID)
		}
	}
	v.sameItems("the recorded IDs", recorded, ids...)
	if v.equal("the number of doubts", len(state.Pending), 0); want != nil {
		v.settled()
	}
}
