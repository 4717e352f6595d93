package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/bench/tape"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestOnlyTheRightCountsPass(t *testing.T) {
	pulumi, tofu := pulumiDialect(), tofuDialect("")
	for _, c := range []struct {
		dialect    dialect
		op, output string
		passes     bool
	}{
		{pulumi, opUp, "Preview: 4 to create\n\nUpdate complete: 4 created (1s)\n", true},
		{pulumi, opUp, "Preview: 4 to create\n", false},
		{pulumi, opCreate, "Update complete: 3 created (1s)\n", false},
		{pulumi, opCreate, "", false},
		{pulumi, opPreview, "Preview: 1 to update, 4 unchanged\n", false},
		{pulumi, opChange, "Resources:\n    +-1 replaced\n    3 unchanged\n\nDuration: 2s\n", true},
		{pulumi, opChange, "Update complete: no changes, 4 unchanged\n", false},
		{tofu, opChange, "Apply complete! Resources: 1 added, 0 changed, 1 destroyed.\n", true},
		{tofu, opDestroy, "Destroy complete! Resources: 0 destroyed.\n", false},
	} {
		if err := c.dialect.verify(c.op, 3, c.output); (err == nil) != c.passes {
			t.Errorf("%s printing %q: %v", c.op, c.output, err)
		}
	}
}

func TestBestSchedule(t *testing.T) {
	for _, c := range []struct {
		graph          graph
		parallel, want int
	}{{chains(9, 1), 4, 7}, {chains(9, 3), 16, 6}, {layers(4, 2), 16, 8}, {lateChain(2, 5), 16, 10}} {
		var calls []tape.Call
		for i := range c.graph {
			calls = append(calls, tape.Call{Method: "Configure", Resource: -1},
				tape.Call{Method: "Plan", Resource: i}, tape.Call{Method: "Plan", Resource: i}, tape.Call{Method: "Apply", Resource: i})
		}
		if got := bestSchedule(c.graph, calls, c.parallel, time.Second); got != time.Duration(c.want)*time.Second {
			t.Errorf("%v, %d at once: %s, want %d s", c.graph, c.parallel, got, c.want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	var r report
	for engine, milliseconds := range map[string][]time.Duration{corbelName: {9000, 1300, 1000}, floorName: {1000}, tofuName: {10_000}} {
		for _, each := range milliseconds {
			r.add(key{"terraform", 1000, opCreate, engine}, sample{wall: each * time.Millisecond})
		}
	}
	r.add(key{"plugin", 1, opPreview, corbelName}, sample{wall: time.Millisecond})
	r.conclude(1000)
	var got []string
	for _, each := range r.Targets {
		if each.Verdict != notRun {
			got = append(got, each.Goal+": "+each.Verdict)
		}
	}
	want := []string{"at most 1.25 times the floor, plus 0.1 s: met", "8 times faster than tofu: missed", "5 times faster than pulumi: " + unmeasured}
	if !slices.Equal(got, want) {
		t.Errorf("the verdicts are %q, want %q", got, want)
	}
}

func TestTenantVerdicts(t *testing.T) {
	r := report{Left: map[string]int{"goroutines": 1}}
	r.add(key{tenantsName, 1000, opInTurn, corbelName}, sample{wall: 10 * time.Millisecond, ownMB: 50})
	r.add(key{tenantsName, 1000, opInTurn, pulumiName}, sample{wall: time.Second})
	r.add(key{tenantsName, 1000, opAtOnce, corbelName}, sample{wall: time.Millisecond, ownMB: 301})
	r.judgeTenants()
	var got []string
	for _, each := range r.Targets {
		got = append(got, each.Verdict)
	}
	if want := []string{met, met, missed, missed, unmeasured}; !slices.Equal(got, want) {
		t.Errorf("the verdicts are %q, want %q", got, want)
	}
}

func TestStoreVerdicts(t *testing.T) {
	r := report{Written: []written{{postgresName, [2]int{10, 40}, [2]int64{100, 410}}, {s3Name, [2]int{10, 40}, [2]int64{100, 1600}}}}
	for engine, seconds := range map[string]time.Duration{corbelName: 1, postgresName: 2, s3Name: 2} {
		r.add(key{storesName, 1000, opCreate, engine}, sample{wall: seconds * time.Second})
	}
	r.judgeStores()
	var got []string
	for _, each := range r.Targets {
		got = append(got, each.Verdict)
	}
	if want := []string{missed, met, met, missed}; !slices.Equal(got, want) {
		t.Errorf("the verdicts are %q, want %q", got, want)
	}
}

func TestOpenAPIVerdict(t *testing.T) {
	for milliseconds, want := range map[time.Duration]string{140: met, 160: missed} {
		var r report
		r.add(key{openAPIName, 1, opPreview, corbelName}, sample{wall: milliseconds * time.Millisecond})
		r.add(key{openAPIName, 1, opPreview, builtinName}, sample{wall: 50 * time.Millisecond})
		if r.conclude(1); !slices.ContainsFunc(r.Targets, func(each target) bool { return each.Verdict == want }) {
			t.Errorf("%d ms beside 50 is not %s", milliseconds, want)
		}
	}
}

func TestARunThatWouldMeasureNothingFails(t *testing.T) {
	for flag, want := range map[string]string{"--patience=0s": "must be positive", "--cases=": "nothing was measured"} {
		if err := run(t.Context(), []string{"--cases=", flag}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flag, err, want)
		}
	}
}

func TestSmoke(t *testing.T) {
	testenv.Mirror(t, "random")
	if runtime.GOOS == "windows" {
		t.Skip("the floor reaches Terraform providers through socket files")
	}
	corbel := filepath.Join(t.TempDir(), "corbel")
	if output, err := exec.Command("go", "build", "-o", corbel, "../../cmd/corbel").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var output bytes.Buffer
	args := append(strings.Fields("--cases terraform,history --with floor --sizes 3 --rounds 1 --updates 4 --json --corbel"), corbel)
	if err := run(t.Context(), args, &output, io.Discard); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	var got report
	if err := json.Unmarshal(output.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	if len(got.Rows) != 12 || len(got.Growth) != 1 || len(got.Calls) != 5 || got.Calls[0].Methods["ApplyResourceChange"] != 3 {
		t.Errorf("the report is incomplete:\n%s", &output)
	}
}
