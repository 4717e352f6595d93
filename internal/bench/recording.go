package main

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/bench/tape"
)

// randomProvider finds terraform-provider-random in a mirror, and says where in the mirror that is.
func (t *trial) randomProvider(mirror string) (binary, place string) {
	found, _ := filepath.Glob(filepath.Join(mirror, "*", "hashicorp", "random", "*", runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-random*"))
	if len(found) != 1 {
		t.Fatalf("%s must hold one version of terraform-provider-random, and holds %d", mirror, len(found))
	}
	place, err := filepath.Rel(mirror, found[0])
	t.check(err)
	return found[0], place
}

// recordedStack is Corbel on a stand-in for a provider, which it finds at a place in a mirror or on PATH.
// After each operation, the folder "tapes" holds that one's calls.
func (t *trial) recordedStack(folder string, w workload, provider, place string) *stack {
	standIns, tapes := t.TempDir(), filepath.Join(t.dir, "tapes")
	program, err := os.ReadFile(t.build(floorName))
	t.check(err)
	t.write(filepath.Join(standIns, place), string(program))
	t.check(os.Chmod(filepath.Join(standIns, place), 0o755))
	w.env = slices.Concat(w.env, []string{
		"CORBEL_PLUGIN_PATH=" + standIns, "PATH=" + standIns + string(os.PathListSeparator) + os.Getenv("PATH"),
		tape.ProviderVariable + "=" + provider, tape.FolderVariable + "=" + tapes,
	})
	s := t.corbelStack(folder, w)
	s.beforeMeasure = func() {
		t.check(os.RemoveAll(tapes))
		t.check(os.Mkdir(tapes, 0o755))
	}
	s.beforeMeasure()
	return s
}

// recordedCalls reads the last operation's calls, without their requests.
func (t *trial) recordedCalls() (calls []tape.Call) {
	tapes, err := tape.Open(filepath.Join(t.dir, "tapes"))
	t.check(err)
	for _, recorded := range tapes {
		more, err := recorded.Calls()
		t.check(err)
		for _, call := range more {
			calls = append(calls, tape.Call{Method: path.Base(call.Method), Resource: call.Resource})
		}
		if strings.HasPrefix(filepath.Base(recorded.Binary), "terraform-") {
			t.checkTuning(recorded.Env)
		}
	}
	if !slices.ContainsFunc(calls, func(call tape.Call) bool { return call.Resource >= 0 }) {
		t.Fatal("no call about a resource was recorded")
	}
	return calls
}

// checkTuning keeps the tuned OpenTofu's variables the same as Corbel's.
func (t *trial) checkTuning(env []string) {
	given := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		return !strings.HasPrefix(variable, "GO") && !strings.HasPrefix(variable, "TF_LOG")
	})
	if want := tuning("random"); !slices.Equal(slices.Sorted(slices.Values(given)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("Corbel gives the provider %v, and the tuned OpenTofu %v", given, want)
	}
}

// floorOn replays the calls that Corbel makes for an operation, which it records the first time.
func (t *trial) floorOn(w workload, length int, provider, place string) *contender {
	if !slices.Contains(t.with, floorName) {
		return nil
	}
	s, totals := t.recordedStack("recording", w, provider, place), map[string]int{}
	return &contender{name: floorName, measure: func(op string) sample {
		tapes := filepath.Join(t.dir, "tapes-"+op)
		if totals[op] == 0 {
			s.measure(op)
			calls := t.recordedCalls()
			totals[op] = len(calls)
			t.listCalls(op, calls)
			t.check(os.Rename(filepath.Join(t.dir, "tapes"), tapes))
			s.beforeMeasure()
		}
		result := t.execute(s.path("project"), []string{}, t.build(floorName), "replay", tapes, strconv.Itoa(length))
		if result.output != fmt.Sprintln(totals[op], "calls") {
			t.reject(result, fmt.Errorf("it should have made Corbel's %d calls", totals[op]))
		}
		return result
	}}
}

func (t *trial) listCalls(op string, calls []tape.Call) {
	list := callList{Case: t.name, Size: t.size, Op: op, Methods: map[string]int{}}
	for _, call := range calls {
		list.Methods[call.Method]++
	}
	t.report.Calls = append(t.report.Calls, list)
}

// bestSchedule is a time that no schedule of the calls can beat: that of all the work spread evenly,
// or of the longest path. A repeated call counts as work only, since it may not need to wait.
func bestSchedule(g graph, calls []tape.Call, parallel int, callTime time.Duration) time.Duration {
	methods, work := make([]map[string]bool, len(g)), 0
	for i := range methods {
		methods[i] = map[string]bool{}
	}
	for _, call := range calls {
		if call.Resource >= 0 {
			methods[call.Resource][call.Method] = true
			work++
		}
	}
	finish := make([]int, len(g))
	for i, earlier := range g {
		for _, j := range earlier {
			finish[i] = max(finish[i], finish[j])
		}
		finish[i] += len(methods[i])
	}
	return time.Duration(max(slices.Max(finish), (work+parallel-1)/parallel)) * callTime
}

func (l callList) String() string {
	var parts []string
	for _, method := range slices.Sorted(maps.Keys(l.Methods)) {
		parts = append(parts, fmt.Sprint(l.Methods[method], " ", method))
	}
	return strings.Join(parts, ", ")
}
