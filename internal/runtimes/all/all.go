// Package all finds a language's runtime by name.
package all

import (
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/runtimes/dotnet"
	"github.com/corbel-iac/corbel/internal/runtimes/golang"
	"github.com/corbel-iac/corbel/internal/runtimes/java"
	"github.com/corbel-iac/corbel/internal/runtimes/nodejs"
	"github.com/corbel-iac/corbel/internal/runtimes/python"
)

func byName() map[string]runtimes.Runtime {
	return map[string]runtimes.Runtime{
		"go":     golang.Open,
		"java":   java.Open,
		"dotnet": dotnet.Open,
		"nodejs": nodejs.Open,
		"python": python.Open,
	}
}

// Open returns the toolchain of the named runtime for a source.
func Open(name string, source runtimes.Source) (runtimes.Toolchain, error) {
	known := byName()
	if open := known[name]; open != nil {
		return open(source)
	}
	names := append(slices.Sorted(maps.Keys(known)), "yaml")
	return nil, diag.Errorf(source.Pos, "Corbel has no runtime named %q", name).
		WithHint("%s", strings.TrimSpace(diag.Suggest(name, names)+" It runs "+strings.Join(names, ", ")+"."))
}
