package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// What positions call the parts of a project that has no file.
const (
	inlineSettings = "Project.Settings"
	inlinePackages = "Project.Packages"
)

// fileOnlyKeys name or hold a project's program and stack files.
var fileOnlyKeys = []string{"name", "runtime", "main", "stackConfigDir", "variables", "resources", "outputs", "components", "configuration", "pulumi"}

// Inline makes a project that has no project file, no stack files and no program of its own.
// Its settings are the rest of a project file, and its relative paths start at dir.
func Inline(dir, name string, packages map[string]string, settings string) (*Project, error) {
	if err := ValidName(name); err != nil {
		return nil, err
	}
	document, problems := &yamldoc.Node{}, diag.List(nil)
	if strings.TrimSpace(settings) != "" {
		if document, problems = yamldoc.Parse(inlineSettings, []byte(settings)); document == nil {
			return nil, problems
		}
	}
	l := loader{readerWith(problems), &Project{Name: name, Dir: dir, ProgramDir: dir, File: inlineSettings, Inline: true}}
	l.Is(document, yamldoc.Map, "the settings")
	l.Document = &yamldoc.Node{Kind: yamldoc.Map, Pos: diag.Pos{File: inlineSettings}}
	for _, field := range document.Fields {
		if slices.Contains(fileOnlyKeys, field.Key) || field.Key == "config" && field.Value.Kind == yamldoc.String {
			l.Report(diag.Errorf(field.KeyPos, "only a project file can set %q", field.Key))
		} else if field.Key != "packages" {
			l.Document.Fields = append(l.Document.Fields, field)
		}
	}
	declared := &yamldoc.Node{Kind: yamldoc.Map}
	if written := document.Get("packages"); l.Is(written, yamldoc.Map, "packages") {
		declared.Fields = slices.Clone(written.Fields)
	}
	for _, key := range slices.Sorted(maps.Keys(packages)) {
		pos := diag.Pos{File: inlinePackages}
		declared.Fields = append(declared.Fields, yamldoc.Field{Key: key, KeyPos: pos, Value: &yamldoc.Node{Kind: yamldoc.String, Pos: pos, Text: packages[key]}})
	}
	l.Document.Fields = append(l.Document.Fields, yamldoc.Field{Key: "packages", Value: declared})
	l.readRest(l.Document)
	l.Problems = l.Found
	return l.Project, l.Problems.Err()
}
