package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Cargo returns the path of cargo, and an environment for it that has none of Corbel's or Pulumi's
// variables. Tests share its target folder, so each must give its crate a name of its own.
func Cargo(t T) (path string, env []string) {
	t.Helper()
	path = Tool(t, "cargo")
	env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "CORBEL_") || strings.HasPrefix(variable, "PULUMI_")
	})
	return path, append(env, "CARGO_TARGET_DIR="+toolsPrefix(t)+"-cargo", "PATH="+filepath.Dir(path)+string(os.PathListSeparator)+os.Getenv("PATH"))
}
