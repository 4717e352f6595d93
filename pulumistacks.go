package corbel

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// checkNotPulumis refuses to start afresh a stack that Pulumi keeps. An inline program has no
// stack file to give that away, so the evidence is the selection that Pulumi saves for each
// folder it has run in. What cannot be read there is no evidence.
func (s *Stack) checkNotPulumis() error {
	w := s.workspace
	home := w.getenv("PULUMI_HOME")
	if home == "" && w.userHome() == "" {
		return nil
	} else if home == "" {
		home = filepath.Join(w.userHome(), ".pulumi")
	}
	dir := filepath.Join(w.absolute(home), "workspaces")
	entries, _ := os.ReadDir(dir)
	ofProject := regexp.MustCompile(`^` + regexp.QuoteMeta(s.Project()) + `-[0-9a-f]+-workspace\.json$`)
	for _, entry := range entries {
		if !ofProject.MatchString(entry.Name()) {
			continue
		}
		if evidence := s.pulumiEvidence(filepath.Join(dir, entry.Name())); evidence != "" {
			return diag.Errorf(diag.Pos{}, "Pulumi has a stack %s/%s, as %s shows", s.Project(), s.Name(), evidence).
				WithHint("A new stack would create everything again. %s Outside a project's folder, give both its full name with --stack. "+
					"To start afresh, with nothing deployed, run `corbel stack init %s --force` beside a project file of that name.", adoptAdvice, s.Name())
		}
	}
	return nil
}

// pulumiEvidence is the file that shows, starting from one of Pulumi's selections, that Pulumi has the stack.
func (s *Stack) pulumiEvidence(selection string) string {
	var saved struct {
		// Stack is from releases that did not note the backend.
		Stack  string
		Stacks map[string]string
	}
	if data, err := os.ReadFile(selection); err != nil || json.Unmarshal(data, &saved) != nil {
		return ""
	}
	selected := []string{saved.Stack}
	for _, url := range slices.Sorted(maps.Keys(saved.Stacks)) {
		dir, local := strings.CutPrefix(url, "file://")
		if dir, _, _ = strings.Cut(dir, "?"); dir == "~" || strings.HasPrefix(dir, "~/") {
			dir = s.workspace.userHome() + dir[1:]
		}
		if !local || !filepath.IsAbs(dir) {
			selected = append(selected, saved.Stacks[url])
			continue
		}
		// A selection can outlive its stack, so a backend on this machine has the last word.
		for _, project := range []string{s.Project(), ""} {
			for _, extension := range []string{".json", ".json.gz", ".json.zst"} {
				state := filepath.Join(dir, ".pulumi", "stacks", project, s.Name()+extension)
				if _, err := os.Stat(state); err == nil {
					return state
				}
			}
		}
	}
	if slices.ContainsFunc(selected, func(name string) bool { return strings.HasSuffix("/"+name, "/"+s.Name()) }) {
		return selection
	}
	return ""
}
