package yaml

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

var (
	// programKeys mean something only in the file that is the program.
	programKeys = []string{"configuration", "variables", "resources", "outputs", "components", "pulumi"}
	// descriptiveKeys may repeat, in a program of its own, what the project file says.
	descriptiveKeys = []string{"name", "runtime", "description", "namespace", "version"}
	// projectKeys mean something only in the project file.
	projectKeys = []string{"packages", "main", "backend", "options", "plugins", "stackConfigDir", "requiredPulumiVersion", "rules", "checks"}
)

// load finds the program's document, which is nil if there is an error that leaves none.
// An empty program deletes everything, so whatever might pass for one by mistake is refused.
func load(ctx context.Context, options Options, info program.Info) (*yamldoc.Node, diag.List) {
	proj := options.Project
	var document *yamldoc.Node
	var problems diag.List
	name := "the compiler's output"
	if proj.Runtime.Compiler != "" {
		document, problems = compile(ctx, options, info)
	} else if files := programFiles(proj); len(files) == 0 {
		return proj.Document, checkOwnProgram(proj)
	} else {
		name = displayName(proj, files[0])
		document, problems = yamldoc.Read(files[0], name)
		for _, other := range files[1:] {
			problems = append(problems, diag.Warningf(diag.Pos{File: displayName(proj, other)}, "this file is not read, because the program is %s", name))
		}
	}
	for _, field := range proj.Document.Fields {
		if slices.Contains(programKeys, field.Key) && !field.Value.IsNull() {
			problems = append(problems, diag.Errorf(field.KeyPos, "%q would be ignored here, because the program is %s", field.Key, name).
				WithHint("Move it there."))
		}
	}
	if document != nil && document.Kind != yamldoc.Map {
		return nil, append(problems, diag.Errorf(document.Pos, "a program must be a map, with keys such as resources and outputs").
			WithHint("For a program with no resources, write {}."))
	}
	return document, problems
}

// programFiles lists the files that could be the program, other than the project file, best first.
func programFiles(proj *project.Project) []string {
	names := []string{"Main.json", "Main.yaml"}
	if proj.EntryPoint != "" {
		names = []string{proj.EntryPoint}
	} else if proj.ProgramDir != proj.Dir {
		names = append(names, "Pulumi.yaml")
	}
	var files []string
	for _, name := range names {
		if file := filepath.Join(proj.ProgramDir, name); present(file) {
			files = append(files, file)
		}
	}
	return files
}

// present is true for a broken link or an unreadable file too, so that reading it fails.
func present(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func displayName(proj *project.Project, path string) string {
	if relative, err := filepath.Rel(proj.Dir, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

// checkOwnProgram refuses a project file that holds no program and seems to expect one elsewhere.
func checkOwnProgram(proj *project.Project) diag.List {
	if slices.ContainsFunc(programKeys, func(key string) bool { return proj.Document.Get(key) != nil }) {
		return nil
	}
	entries, _ := os.ReadDir(proj.ProgramDir) // loading the project has reported a folder that is missing
	for _, entry := range entries {
		if stem, _, _ := strings.Cut(entry.Name(), "."); strings.EqualFold(stem, "main") && !entry.IsDir() {
			return diag.List{diag.Errorf(diag.Pos{File: displayName(proj, filepath.Join(proj.ProgramDir, entry.Name()))}, "this file is not read").
				WithHint("Rename it to Main.yaml if it is YAML or JSON; another language needs runtime.options.compiler. " +
					"For a program with no resources, write `resources: {}` in the project file.")}
		}
	}
	if main := proj.Document.Get("main"); proj.ProgramDir != proj.Dir && main != nil && present(proj.ProgramDir) {
		return diag.List{diag.Errorf(main.Pos, "the folder that main names holds no Main.yaml or Main.json")}
	}
	return nil
}

// checkTopLevel checks the keys of a program that is not the project file.
func (p *parser) checkTopLevel(document *yamldoc.Node) {
	known := slices.Concat(programKeys, descriptiveKeys, []string{"config"})
	for _, field := range document.Fields {
		nearest, isKnown := diag.Nearest(field.Key, known), slices.Contains(known, field.Key)
		switch {
		case field.Key == "name" && field.Value.Text != p.project.Name:
			p.report(diag.Warningf(field.KeyPos, "this name has no effect: the project is named %q", p.project.Name))
		case field.Key == "runtime" && field.Value.Text != "yaml", slices.Contains(projectKeys, field.Key):
			p.report(diag.Errorf(field.KeyPos, "%q would be ignored here", field.Key).
				WithHint("It belongs in %s.", filepath.Base(p.project.File)))
		case strings.HasPrefix(field.Key, "x-"), strings.HasPrefix(field.Key, "."):
		case project.IsStrayResource(field, isKnown) && (isKnown || nearest != "resources"):
			p.report(project.StrayResourceError(field))
		case isKnown:
		case nearest != "":
			p.report(diag.Errorf(field.KeyPos, "unknown key %q", field.Key).WithHint("Did you mean %q? A key of your own can start with x-.", nearest))
		case !field.Value.Anchored:
			p.report(diag.Errorf(field.KeyPos, "unknown key %q", field.Key).WithHint("A key of your own can start with x-."))
		}
	}
}
