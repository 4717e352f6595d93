package nodejs

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// options are runtime.options.
type options struct {
	typescript, production   bool
	tsconfig, packageManager string
	nodeArgs                 []string
}

func parseOptions(source runtimes.Source) (options, error) {
	parsed := options{typescript: true}
	var nodeArgs string
	problems := source.ReadOptions("nodejs", map[string]any{
		"typescript": &parsed.typescript, "production": &parsed.production,
		"tsconfig": &parsed.tsconfig, "packagemanager": &parsed.packageManager, "nodeargs": &nodeArgs,
	})
	if parsed.packageManager == "auto" {
		parsed.packageManager = ""
	}
	if parsed.packageManager != "" && !slices.Contains(packageManagers(), parsed.packageManager) {
		problems = append(problems, diag.Errorf(source.Pos, "there is no package manager %q", parsed.packageManager).
			WithHint("Set packagemanager to auto, %s.", strings.Join(packageManagers(), ", ")))
	}
	var err error
	if parsed.nodeArgs, err = proc.SplitWords(nodeArgs); err != nil {
		problems = append(problems, diag.Errorf(source.Pos, "the runtime option nodeargs %v", err))
	}
	return parsed, problems.Err()
}
