package runtimes

import (
	"encoding/json"
	"maps"
	"slices"
)

// WithDeclared adds to env the names of the packages that are declared. A generated SDK stops if its
// own is not among them, since the name would then mean another provider.
func WithDeclared[T any](env []string, declared ...map[string]T) []string {
	names := []string{}
	for _, packages := range declared {
		names = append(names, slices.Sorted(maps.Keys(packages))...)
	}
	list, _ := json.Marshal(names) // strings cannot fail
	return append(slices.Clip(env), "CORBEL_DECLARED_PACKAGES="+string(list))
}
