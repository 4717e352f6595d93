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
	kills    = flag.Int("kills", 0, "how many runs the kill -9 test kills (default 24, or 12 with -short)")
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
			total = 4
		}
	}
	for i := range sites {
		t.Run(fmt.Sprint("site ", i), func(t *testing.T) {
			t.Parallel()
			v := victim{site: newSite(t, ""), random: rand.New(rand.NewPCG(*killSeed, uint64(i))), kinds: map[string]int{}, doubted: map[string]int{}}
			v.run("stack", "init", "dev")
			for round := 0; v.killed < (total+i)/sites && !t.Failed(); round++ {
				if round > 10*total {
					t.Fatal("the runs end before they can be killed")
				}
				v.round(round)
			}
			t.Logf("%d kills, of %v, left these in doubt: %v", v.killed, v.kinds, v.doubted)
		})
	}
}

// failingLast is a resource that fails once all the others have been changed.
const failingLast = `  last:
    type: fake:Thing
    properties: {name: last, fail: create, input: "${roof.id} ${wall.c.id} ${leaf.a.id} ${leaf.b.id} ${leaf.c.id}"}
outputs:`

// design is what the program's placeholders stand for.
type design struct{ zone, note string }

type victim struct {
	site
	random *rand.Rand
	// design is what must exist when a round is over, and earlier what did before the latest update.
	design
	earlier        design
	killed         int
	kinds, doubted map[string]int
}

func (v *victim) declare(d design, end string) {
	v.program(strings.NewReplacer("ZONE", d.zone, "NOTE", d.note, "outputs:", end).Replace(killedProgram))
}

// vary gives a design that replaces everything or updates everything, with the calls that takes.
func (v *victim) vary(number int, replace bool) (design, int) {
	if replace {
		return design{fmt.Sprint("zone-", number), v.note}, 2 * len(killedResources)
	}
	return design{v.zone, fmt.Sprint("note-", number)}, len(killedResources)
}

// round kills a create, two changes, a rollback, the undoing of a failed update or a destroy, in
// turn, and then finishes it.
func (v *victim) round(number int) {
	args, want := []string{"up", "--yes"}, killedResources
	// The kill comes after the first skipped calls, and within those that follow.
	kind, skipped, calls := "up", 0, len(killedResources)
	switch number % 6 {
	case 0:
		v.design = design{fmt.Sprint("zone-", number), fmt.Sprint("note-", number)}
		v.declare(v.design, "outputs:")
	case 1, 4:
		v.earlier = v.design
		v.design, calls = v.vary(number, v.random.IntN(2) == 0)
		v.declare(v.design, "outputs:")
	case 2:
		if v.zone != v.earlier.zone {
			calls *= 2
		}
		kind, args, v.design = "rollback", []string{"rollback", "--yes"}, v.earlier
	case 3:
		failing, changes := v.vary(number, v.random.IntN(2) == 0)
		if skipped = changes + 1; failing.zone != v.zone {
			skipped, calls = changes-4+1, changes-4 // the four unnamed things keep their old objects
		}
		kind, args = "up --rollback-on-failure", append(args, "--rollback-on-failure")
		v.declare(failing, failingLast)
	case 5:
		kind, args, want, v.zone = "destroy", []string{"destroy", "--yes"}, nil, ""
	}
	if v.random.IntN(3) == 0 && kind != "rollback" {
		args = append(args, "--skip-preview")
	}
	after, lag := skipped+v.random.IntN(calls+1), time.Duration(v.random.IntN(8000))*time.Microsecond
	if after == 0 {
		lag *= 10 // anywhere in start-up or the preview
	}
	defer func() {
		if v.t.Failed() {
			v.t.Logf("in round %d of seed %d, corbel %s was killed %s after call %d:\n%s", number, *killSeed, args, lag, after, v.try("stack", "history").stdout)
		}
	}()
	v.calls()
	running := v.start(args...)
	running.until("the moment", func() bool { return len(v.unseen(changingVerbs...)) >= after })
	time.Sleep(lag)
	ended := running.kill()
	resume := args
	if strings.Contains(kind, "rollback") {
		v.declare(v.design, "outputs:")
		resume = []string{"rollback", "--yes"}
		switch latest := v.latestUpdate(); {
		case latest == "rollback succeeded": // another would go further back
			resume = nil
		case skipped > 0 && strings.HasPrefix(latest, "rollback"):
			kind += ", in its rollback"
		}
	}
	if ended.code < 0 {
		v.killed++
		v.kinds[kind]++
	} else {
		ended.exits(min(skipped, 1))
	}

	survivors := v.objects()
	v.recoverAll(survivors)
	if v.calls(); resume != nil {
		v.run(resume...)
	}
	for _, call := range v.calls("delete") {
		if object := survivors[strings.TrimPrefix(call, "delete ")]; object.Zone == v.zone {
			v.t.Errorf("%s had been made as the program wants it, and was made again", object.Name)
		}
	}
	v.converged(want)
}

// latestUpdate is "KIND RESULT".
func (v *victim) latestUpdate() string {
	var history []struct{ Kind, Result string }
	v.run("stack", "history", "--json").decode(&history)
	return history[0].Kind + " " + history[0].Result
}

// recoverAll checks that every object is accounted for, and settles creates as an operator would.
func (v *victim) recoverAll(objects map[string]fakeObject) {
	state, untracked := v.state(), maps.Clone(objects)
	deleting := map[string]bool{}
	for _, operation := range state.Pending {
		v.doubted[operation.Type]++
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
