package cli

import (
	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) timingsFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.timed, "timings", false, "then show where the time went, and the critical path")
}

// startTimings starts the clock if --timings asks, before anything is opened.
func (a *app) startTimings() {
	if a.timed {
		a.timings = corbel.NewTimings()
		a.opening = a.timings.Phase("opening the project and the stack")
	}
}

// timeRun gives the recorder, or nil, for a run that is about to begin.
func (a *app) timeRun() *corbel.Timings {
	a.opening.End()
	return a.timings
}

// showTimings puts the report in the JSON if that is the display, and otherwise on standard error.
func (a *app) showTimings() {
	report := a.timings.Report()
	if report == nil {
		return
	}
	a.display.mu.Lock()
	defer a.display.mu.Unlock()
	if script, ok := a.display.renderer.(*render.JSON); ok {
		script.ShowTimings(report)
	} else {
		width := 0
		if a.errIsTerminal {
			width, _ = a.size()
		}
		render.Timings(a.stderr, report, a.renderOptions().Color, width)
	}
}
