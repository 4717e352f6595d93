package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// MoveToProject puts the keys of the file's project in another project's namespace. Only their
// prefixes change. On an error the file is as it was.
func (f *File) MoveToProject(name string) error {
	if name == f.projectName {
		return nil
	}
	prefix := f.projectName + ":"
	var places []diag.Pos
	for key := range f.userEntries() {
		if entry := f.entries[key]; strings.HasPrefix(entry.Key, prefix) {
			places = append(places, entry.KeyPos)
		}
	}
	// From the right, so that an edit moves no key that is still to come.
	slices.SortFunc(places, func(a, b diag.Pos) int { return cmp.Compare(b.Column, a.Column) })
	lines := strings.Split(f.text, "\n")
	for _, at := range places {
		if at.Line >= 1 && at.Line <= len(lines) {
			line := []rune(lines[at.Line-1])
			start := min(max(at.Column-1, 0), len(line))
			lines[at.Line-1] = string(line[:start]) + strings.Replace(string(line[start:]), prefix, name+":", 1)
		}
	}
	moved := *f
	moved.projectName = name
	if err := moved.setText(strings.Join(lines, "\n")); err != nil {
		return fmt.Errorf("moving the config to the namespace %s: %w", name, err)
	}
	for key, node := range f.userEntries() {
		if rest, own := strings.CutPrefix(key, prefix); own {
			key = name + ":" + rest
		}
		if now, found := moved.entries[key]; !found || !same(node, now.Value) {
			return fmt.Errorf("%s cannot take the key %s safely; change the namespaces by hand first", f.displayName, key)
		}
	}
	*f = moved
	return nil
}
