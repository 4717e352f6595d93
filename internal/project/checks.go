package project

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/probe"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Check is what must pass before an update's last deletes: a Command, or else a Wait.
type Check struct {
	Name    string
	Pos     diag.Pos
	Command *probe.Command
	Wait    *probe.Wait
}

func (r *reader) checks(node *yamldoc.Node) (checks []Check) {
	if !r.Is(node, yamldoc.List, "checks") {
		return nil
	}
	for _, item := range node.Items {
		if item.Kind != yamldoc.Map {
			r.Report(diag.Errorf(item.Pos, "a check must be a map with a name, and either run or wait"))
			continue
		}
		check := Check{Name: r.Text(item.Get("name"), "a check's name"), Pos: item.Pos}
		if check.Name == "" {
			r.Report(diag.Errorf(item.Pos, "a check needs a name"))
		} else if slices.ContainsFunc(checks, func(other Check) bool { return other.Name == check.Name }) {
			r.Report(diag.Errorf(item.Pos, "two checks have the name %q", check.Name))
		}
		var problems diag.List
		switch wait := item.Get("wait"); {
		case wait != nil:
			r.IsMapOf(item, "a check that waits", "name", "wait")
			check.Wait, problems = probe.ParseWait(wait)
		case item.Get("run") != nil:
			check.Command, problems = probe.ParseCommand(item, "name")
		default:
			r.IsMapOf(item, "a check", "name", "run", "wait", "dir", "env", "timeout")
			r.Report(diag.Errorf(item.Pos, "a check needs either run or wait"))
		}
		r.Found, checks = append(r.Found, problems...), append(checks, check)
	}
	return checks
}
