package config

import (
	"maps"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Overlaid returns a File, only for reading, in which the entries of a `config` map take the
// place of f's own. Messages call it displayName.
func (f *File) Overlaid(displayName string, config *yamldoc.Node) (*File, error) {
	over, problems := f.index(config)
	entries := map[string]yamldoc.Field{}
	maps.Copy(entries, f.entries)
	maps.Copy(entries, over)
	return &File{displayName: displayName, projectName: f.projectName, root: f.root, entries: entries}, problems.Err()
}
