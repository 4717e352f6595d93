package fleet

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// Each task has true dependencies on lower numbers, told beforehand or asked for while it runs,
// and expectations in any direction.
func TestRandomFleetsKeepOrderAndBound(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 1))
		n, parallel := 1+random.IntN(12), 1+random.IntN(3)
		tasks, passed, doomed := make([]Task, n), make([]atomic.Bool, n), make([]bool, n)
		place := random.Perm(n)
		failing := seed%2 == 0
		var active atomic.Int32
		enter := func() {
			if now := active.Add(1); int(now) > parallel {
				t.Errorf("seed %d: %d tasks are active, over the bound of %d", seed, now, parallel)
			}
		}
		for rank, i := range place {
			var asks []int
			fails := failing && random.IntN(6) == 0
			doomed[i] = fails
			for _, other := range place[:rank] {
				switch random.IntN(6) {
				case 0:
					tasks[i].Needs, doomed[i] = append(tasks[i].Needs, other), doomed[i] || doomed[other]
				case 1:
					asks, doomed[i] = append(asks, other), doomed[i] || doomed[other]
				}
			}
			if !failing {
				tasks[i].Expects = []int{random.IntN(n), random.IntN(n)}
			}
			tasks[i].Name, tasks[i].Work = strconv.Itoa(i), func(await Await) bool {
				enter()
				active.Add(-1)
				var asking sync.WaitGroup
				var blocked atomic.Bool
				for _, other := range asks {
					asking.Go(func() {
						if err := await(t.Context(), other, func() {}); err != nil {
							if blocked.Store(true); !errors.As(err, new(BlockedError)) {
								t.Errorf("seed %d: %v", seed, err)
							}
						}
					})
				}
				if asking.Wait(); blocked.Load() {
					return false
				}
				enter()
				defer active.Add(-1)
				for _, other := range slices.Concat(asks, tasks[i].Needs) {
					if !passed[other].Load() {
						t.Errorf("seed %d: %d went on before %d had passed", seed, i, other)
					}
				}
				passed[i].Store(!fails)
				return !fails
			}
		}
		Run(t.Context(), tasks, parallel)
		for i := range tasks {
			if passed[i].Load() == doomed[i] {
				t.Errorf("seed %d: task %d passed: %t", seed, i, passed[i].Load())
			}
		}
	}
}

func passes(Await) bool { return true }

func TestIndependentTasksRunAtOnce(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	meet := func(Await) bool {
		both.Done()
		both.Wait()
		return true
	}
	if skipped := Run(t.Context(), []Task{{Work: meet}, {Work: meet}}, 2); errors.Join(skipped...) != nil {
		t.Error(skipped)
	}
}

func TestAKnownCycleStopsOnlyWhatNeedsIt(t *testing.T) {
	skipped := Run(t.Context(), []Task{
		{Name: "a", Needs: []int{1}, Work: passes}, {Name: "b", Needs: []int{0}, Work: passes},
		{Name: "c", Needs: []int{1}, Work: passes}, {Name: "d", Work: passes},
	}, 1)
	if cycle, _ := errors.AsType[CycleError](skipped[0]); !slices.Equal(cycle, CycleError{"a", "b", "a"}) {
		t.Errorf("a: %v", skipped[0])
	}
	if blocked, _ := errors.AsType[BlockedError](skipped[2]); blocked.Name != "b" || skipped[3] != nil {
		t.Errorf("c: %v, d: %v", skipped[2], skipped[3])
	}
}

func TestACycleIsFoundWhenItIsAskedFor(t *testing.T) {
	got := make([]error, 3)
	tasks := make([]Task, 3)
	for i, name := range []string{"a", "b", "c"} {
		tasks[i] = Task{Name: name, Work: func(await Await) bool {
			got[i] = await(t.Context(), (i+1)%3, func() {})
			return got[i] == nil
		}}
	}
	Run(t.Context(), tasks, 1)
	cycle, _ := errors.AsType[CycleError](got[2])
	if !slices.Equal(cycle, CycleError{"c", "a", "b", "c"}) || !errors.As(got[0], new(BlockedError)) || !errors.As(got[1], new(BlockedError)) {
		t.Error(got)
	}
}

func TestCancellingStartsNothingAndEndsWaits(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	waited := make(chan error, 1)
	var err error
	skipped := Run(ctx, []Task{
		{Work: func(await Await) bool {
			waited <- await(ctx, 1, func() {})
			return false
		}},
		{Work: func(Await) bool {
			cancel()
			err = <-waited
			return true
		}},
		{Work: passes},
	}, 1)
	if !errors.Is(err, context.Canceled) || !errors.Is(skipped[2], context.Canceled) {
		t.Errorf("the wait ended with %v, and the last task with %v", err, skipped[2])
	}
}
