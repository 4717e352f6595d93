package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var seeds = flag.Uint64("seeds", 300, "how many random histories to try")

// wish is one resource of a random program. Its links are indexes of earlier wishes, or -1.
type wish struct {
	name, was                        string
	zone, size                       int
	on, about, after, follows, tells int
	order                            *bool
}

func randomProgram(random *rand.Rand, earlier []wish) []wish {
	wishes := slices.Clone(earlier)
	for len(wishes) < 6 && random.IntN(3) > 0 {
		wishes = append(wishes, wish{name: fmt.Sprint("r", random.Uint32()), on: -1, about: -1, after: -1, follows: -1, tells: -1})
	}
	if len(wishes) > 1 && random.IntN(3) == 0 {
		random.Shuffle(len(wishes), func(i, j int) { wishes[i], wishes[j] = wishes[j], wishes[i] })
		wishes = wishes[:len(wishes)-random.IntN(2)]
	}
	for i := range wishes {
		w := &wishes[i]
		for _, link := range []*int{&w.on, &w.about, &w.after, &w.follows, &w.tells} {
			if *link >= i || random.IntN(8) == 0 {
				*link = random.IntN(i+1) - 1
			}
		}
		switch random.IntN(10) {
		case 0, 1:
			w.zone++
		case 2:
			w.size++
		case 3:
			w.order = []*bool{nil, yes, no}[random.IntN(3)]
		case 4:
			if w.was == "" {
				w.name, w.was = w.name+"x", w.name
			}
		}
	}
	return wishes
}

// concurrently declares each wish as soon as those that it links to are settled.
func concurrently(wishes []wish) func(*script) {
	return func(p *script) {
		results := make([]func() declared, len(wishes))
		failures := make([]error, len(wishes))
		for i, w := range wishes {
			results[i] = sync.OnceValue(func() declared {
				own, options, inputs := *p, opts{DeleteBeforeReplace: w.order}, []any{"zone", w.zone, "size", w.size}
				link := func(index int, use func(declared)) {
					if index >= 0 {
						if use(results[index]()); failures[index] != nil {
							own.err = failures[index]
						}
					}
				}
				link(w.on, func(d declared) { inputs = append(inputs, "on", d.id()) })
				link(w.about, func(d declared) { inputs = append(inputs, "about", d.id()) })
				link(w.after, func(d declared) { options.DependsOn = urns(d) })
				link(w.follows, func(d declared) { options.ReplaceWith = urns(d) })
				link(w.tells, func(d declared) { inputs = append(inputs, "say", value.String("secret").Secret().MadeFrom(d.id())) })
				if w.was != "" {
					options.Aliases = []program.Alias{{Name: w.was}}
				}
				got := own.thing(w.name, append([]any{options}, inputs...)...)
				failures[i] = own.err
				return got
			})
		}
		var all sync.WaitGroup
		for _, result := range results {
			all.Go(func() { result() })
		}
		all.Wait()
		p.err = errors.Join(append(failures, p.err)...)
	}
}

// TestRandomHistories runs random edits with provider errors, unknown outcomes and a failing
// journal. Whatever happened, a run without faults must then converge and a destroy leave nothing.
func TestRandomHistories(t *testing.T) {
	for seed := range *seeds {
		if !t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { randomHistory(t, seed) }) {
			return
		}
	}
}

func randomHistory(t *testing.T, seed uint64) {
	random, s := rand.New(rand.NewPCG(seed, 0)), newStack(t)
	if seed%2 == 0 {
		s.likeTerraform()
	}
	var wishes []wish
	for range 6 {
		wishes = randomProgram(random, wishes)
		how := flags{skipPreview: random.IntN(3) == 0, refresh: random.IntN(6) == 0}
		if len(wishes) > 0 && random.IntN(5) == 0 {
			how.Targets, how.TargetDependents = []string{wishes[random.IntN(len(wishes))].name}, random.IntN(2) == 0
		}
		if seed%3 == 0 {
			how = persisting(how)
		}
		faulty := injectFault(s, random)
		if got := s.up(concurrently(wishes), how); !faulty && how.Targets == nil {
			got.ok()
		} else if slices.ContainsFunc(got.applied.Problems, isBug) || slices.ContainsFunc(got.preview.Problems, isBug) {
			t.Fatal(got.messages)
		}
		s.cloud.before, s.cloud.after, s.refuse, s.failure = nil, nil, nil, nil
		settleCreates(s)
	}
	s.up(concurrently(wishes)).ok()
	s.up(concurrently(wishes)).ok().previews().changes()
	if len(s.cloud.objects) != len(wishes) {
		t.Errorf("%d objects exist for %d resources", len(s.cloud.objects), len(wishes))
	}
	if s.destroy().ok(); len(s.cloud.objects)+s.durable.Len() > 0 {
		t.Errorf("%d objects and %d records are left", len(s.cloud.objects), s.durable.Len())
	}
}

func isBug(problem diag.Diagnostic) bool {
	return strings.Contains(problem.Message, "bug in Corbel") || strings.Contains(problem.Message, "does not exist") && !strings.Contains(problem.Message, "yet")
}

func injectFault(s *stack, random *rand.Rand) bool {
	var mu sync.Mutex
	countdown := random.IntN(5)
	due := func(err error) error {
		mu.Lock()
		defer mu.Unlock()
		if countdown--; countdown == -1 {
			return err
		}
		return nil
	}
	switch random.IntN(8) {
	case 0:
		s.cloud.before = func(string) error { return due(errRefused) }
	case 1:
		s.cloud.after = func(string) error { return due(providers.ErrUnknownOutcome) }
	case 2:
		s.cloud.before = func(string) error { return due(providers.ErrUnknownOutcome) }
	case 3:
		countdown *= 3
		s.refuse = func(state.Entry) error { return due(errors.New("the disk is full")) }
	default:
		return false
	}
	return true
}

// settleCreates does what a user would: it deletes by hand whatever a create in doubt made,
// and drops the doubt.
func settleCreates(s *stack) {
	recorded := map[string]bool{}
	for _, record := range s.durable.Records() {
		recorded[record.ID.Text()] = true
	}
	doubted := map[urn.URN]bool{}
	creates := slices.DeleteFunc(s.durable.Pending(), func(o *state.Operation) bool { return o.Action != state.Creating })
	for _, operation := range creates {
		doubted[operation.Record.URN] = true
	}
	for id, object := range s.cloud.objects {
		if doubted[object.owner] && !recorded[id] {
			delete(s.cloud.objects, id)
		}
	}
	for _, operation := range creates {
		s.Append(state.Entry{End: operation.ID})
	}
}
