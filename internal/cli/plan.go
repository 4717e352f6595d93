package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/event"
)

// planFlags name the plan file that a run is held to, and the one that it saves.
type planFlags struct{ planFile, savePlanFile string }

func (r *run) addPlanFlags(cmd *cobra.Command) {
	if r.kind != event.KindUpdate {
		return
	}
	if r.PreviewOnly {
		cmd.Flags().StringVar(&r.planFile, "plan", "", "fail unless the plan in this `file` still fits")
		cmd.Flags().StringVar(&r.savePlanFile, "save-plan", "", "save the preview to this `file`, for up --plan")
		return
	}
	cmd.Flags().StringVar(&r.planFile, "plan", "", "do exactly what the plan in this `file` shows, or refuse")
}

// preparePlans reads the plan to follow, and arranges for the one to save.
func (r *run) preparePlans() error {
	if r.savePlanFile != "" {
		r.SavePlan = r.savePlan
		if !mayOverwrite(r.path(r.savePlanFile)) {
			return usagef("%s exists, and is not a plan", r.savePlanFile).withHint("Name another file, or remove that one.")
		}
	}
	if r.planFile == "" {
		return nil
	}
	file, err := os.Open(r.path(r.planFile))
	if err == nil {
		defer file.Close()
		r.Plan, err = corbel.ReadPlan(r.planFile, file)
	}
	if err != nil {
		return fmt.Errorf("reading the plan: %w", err)
	}
	return nil
}

// mayOverwrite goes by a file's start, where Corbel's plans and Pulumi's say what they are.
func mayOverwrite(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return true // writing it says what is wrong
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	text := strings.ReplaceAll(string(start), "\x00", "")
	return strings.TrimSpace(text) == "" || strings.Contains(text, `"corbel-plan"`) || strings.Contains(text, `"manifest"`)
}

func (r *run) savePlan(saved *corbel.Plan) error {
	if err := atomicfile.Write(r.path(r.savePlanFile), saved.Bytes(), 0o600); err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	r.say("Saved the plan. To apply it, run `corbel up --plan %s`.", r.savePlanFile)
	return nil
}
