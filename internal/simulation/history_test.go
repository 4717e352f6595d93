package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var (
	seeds     = flag.Uint64("seeds", 600, "how many histories to try")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first history")
	keepGoing = flag.Bool("all", false, "go on after a failure, and show the shortest history of each kind")
)

// world is one history: a program, a stack and a cloud.
type world struct {
	random        *rand.Rand
	features      map[string]bool
	likeTerraform bool

	wishes   []*wish
	programs [][]*wish
	wished   int
	config   value.Value

	// mu guards the rest while the engine runs.
	mu      sync.Mutex
	known   map[string][]urn.URN
	objects map[string]*object
	serial  int
	// vanished objects went behind the stack's back. drifted says that the state may not know.
	vanished map[string]bool
	drifted  bool

	durable   *state.State
	deleted   plan.Deleted
	run       *attempt
	runs      int
	converged bool

	log     []string
	failure string
	tally   map[string]int
}

func (w *world) logf(format string, arguments ...any) {
	if w.failure == "" {
		w.log = append(w.log, fmt.Sprintf(format, arguments...))
	}
}

func (w *world) failf(format string, arguments ...any) {
	w.failure = cmp.Or(w.failure, fmt.Sprintf(format, arguments...))
}

func (w *world) count(what string) { w.tally[what]++ }

func TestRandomHistories(t *testing.T) {
	tally, shortest := map[string]int{}, map[string]string{}
	particulars := regexp.MustCompile(`\d+|\(.*|"[^"]*"|x+\b`)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := live(seed, tally)
		if w.failure == "" {
			continue
		}
		report := fmt.Sprintf("seed %d: %s\n%s", seed, w.failure, strings.Join(w.log, "\n"))
		if !*keepGoing {
			t.Fatalf("%s\nTo see it again: go test ./internal/simulation -seed %d -seeds 1 -count 20", report, seed)
		}
		kind := "FAILED: " + particulars.ReplaceAllString(w.failure, "")
		if tally[kind]++; shortest[kind] == "" || len(report) < len(shortest[kind]) {
			shortest[kind] = report
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(shortest)) {
		t.Error(shortest[kind])
	}
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%7d %s", tally[what], what)
	}
}

// live plays out the history of a seed.
func live(seed uint64, tally map[string]int) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), features: map[string]bool{}, likeTerraform: seed%2 == 0, config: value.Map(),
		known: map[string][]urn.URN{}, objects: map[string]*object{}, vanished: map[string]bool{},
		durable: state.New(), deleted: plan.Deleted{}, tally: tally,
	}
	w.logf("the provider has Terraform's habits: %v", w.likeTerraform)
	w.edit()
	w.do(&attempt{kind: event.KindUpdate, skipPreview: true})
	var past []*moment
	for range 4 {
		if w.converged {
			past = append(past, w.now())
		}
		if w.sometimes("drift", 4) {
			w.drift()
		}
		switch {
		case len(past) > 0 && w.sometimes("rollback", 4):
			w.rollBack(pick(w, past), nil)
		case w.oneIn(16):
			w.do(w.withFault(w.withFlags(&attempt{kind: event.KindDestroy})))
		case w.oneIn(16):
			w.do(w.withFault(w.withFlags(&attempt{kind: event.KindRefresh})))
		default:
			w.update()
		}
		if !w.oneIn(4) {
			w.recoverCreates()
		}
	}
	w.recoverCreates()
	w.finish()
	return w
}

func (w *world) withFlags(a *attempt) *attempt {
	a.persists = w.sometimes("continueOnError", 2)
	a.skipPreview, a.refresh = w.sometimes("skipPreview", 3), w.oneIn(8) || (w.drifted && w.oneIn(2))
	var names []string
	for _, x := range w.wishes {
		if record := w.liveRecord(w.durable, x.who); a.kind == event.KindUpdate {
			names = append(names, x.name())
		} else if record != nil {
			names = append(names, record.URN.Name())
		}
	}
	switch {
	case names == nil:
	case w.sometimes("limits", 5):
		a.Targets, a.TargetDependents = []string{pick(w, names), pick(w, names)}, w.oneIn(2)
	case w.sometimes("limits", 5):
		a.Excludes, a.ExcludeDependents = []string{pick(w, names)}, w.oneIn(2)
	case a.kind == event.KindUpdate && w.sometimes("replace", 4):
		if x := pick(w, w.wishes); x.typ != componentType && x.values["get"]+x.values["import"] == "" && w.liveRecord(w.durable, x.who) != nil {
			a.Replace = []string{x.name()}
		}
	}
	return a
}

func (w *world) update() {
	if w.edit(); w.sometimes("config", 5) {
		w.config = w.config.With("cloud:note", value.Int(int64(w.runs)))
	}
	before := w.now()
	a := w.withFault(w.withFlags(&attempt{kind: event.KindUpdate}))
	a.rollsBack = len(w.durable.Pending()) == 0 && w.sometimes("undo", 2)
	switch w.do(a); {
	case a.ok:
	case a.rollsBack && a.applied.Writes && !a.applied.Final:
		w.rollBack(before, a)
	case !a.struck && w.oneIn(2):
		w.remedy(a)
	}
}

// rollBack returns to a moment, and starts again if a fault stops it. failed is the update to undo, if any.
func (w *world) rollBack(to *moment, failed *attempt) {
	w.recoverCreates()
	a := w.do(w.withFault(&attempt{kind: event.KindUpdate, back: to, undo: failed != nil}))
	if a.struck && !a.ok {
		w.recoverCreates()
		a = w.do(&attempt{kind: event.KindUpdate, back: to, undo: failed != nil})
	}
	if !a.ok {
		return
	}
	w.count("rollbacks that succeeded")
	w.checkRestored(to, func(who string) bool {
		return failed != nil && !failed.skipPreview && to.converged && !w.drifted && !w.isIrreversible(to, failed, who)
	})
}

// isIrreversible reports whether a preview named the step of a resource, or of one that it needs.
func (w *world) isIrreversible(to *moment, failed *attempt, who string) bool {
	for _, warning := range failed.warnings {
		if whoIs(warning.URN) == who && (strings.Contains(warning.Message, "new, empty object") || strings.Contains(warning.Message, "does not find it")) {
			return true
		}
	}
	record := w.liveRecord(to.state, who)
	return record != nil && slices.ContainsFunc(record.Needs(), func(u urn.URN) bool { return w.isIrreversible(to, failed, whoIs(u)) })
}

// finish wants an update without faults to converge in one run, and a destroy to leave nothing.
// Either is repeated only after a justified failure, and its remedy.
func (w *world) finish() {
	insist := func(kind event.Kind) {
		for range 2 * mostWishes {
			a := w.do(&attempt{kind: kind, refresh: w.drifted, skipPreview: kind == event.KindDestroy && w.oneIn(2)})
			if (a.ok && (!w.drifted || kind == event.KindDestroy)) || w.failure != "" {
				return
			}
			w.remedy(a)
		}
		w.failf("no %s succeeds", kind)
	}
	insist(event.KindUpdate)
	if a := w.do(&attempt{kind: event.KindUpdate, previewOnly: true}); a.ok && (changes{a.preview.Summary}).String() != "" {
		w.failf("an update has not converged (%s)", changes{a.preview.Summary})
	}
	w.unprotect()
	if insist(event.KindDestroy); w.durable.Len() > 0 {
		w.failf("%d records are left", w.durable.Len())
	}
}
