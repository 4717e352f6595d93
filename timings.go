package corbel

import (
	"context"
	"os/exec"
	"time"

	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/timing"
)

type (
	// Timings records where one run's time goes. Give it to the run in its options, and call
	// its Report method afterwards, whether or not the run succeeded.
	Timings = timing.Recorder
	// TimingReport has a run's phases and, for each pass, its calls, waits and critical path.
	TimingReport = timing.Report
)

// NewTimings starts the clock for one run.
func NewTimings() *Timings { return timing.New(time.Now) }

// timedToolchain times the calls that build the program and wait for its checks.
type timedToolchain struct {
	runtimes.Toolchain
	timings *Timings
}

func (t timedToolchain) Program(ctx context.Context, launch runtimes.Launch) (*exec.Cmd, error) {
	defer t.timings.First("building", "the program").End()
	return t.Toolchain.Program(ctx, launch)
}

func (t timedToolchain) Check(ctx context.Context) error {
	defer t.timings.First("waiting for the checks of", "the program").End()
	return t.Toolchain.Check(ctx)
}
