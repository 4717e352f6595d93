// Package fleet finds the projects under a folder, and runs work on them in the order of their
// references. It knows no engine and no store. docs/fleets.md is the guide.
package fleet

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Found is a folder with a project file.
type Found struct {
	// Dir starts at the folder that was searched, and has forward slashes.
	Dir string
	// Project is nil if its file is too broken to load, and Err says why. Name is then what the
	// file seems to say, which may be nothing.
	Project *project.Project
	Name    string
	Err     error
	// HasStackFiles says that someone deploys it.
	HasStackFiles bool
}

var (
	// foreignFolders and the folders that hold one of foreignMarkers are full of other people's code.
	foreignFolders = []string{"node_modules", "vendor", "site-packages", "__pycache__"}
	foreignMarkers = []string{"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}

	nameLine = regexp.MustCompile(`(?m)^(?:name:|\s{0,4}"name"\s*:)[ \t]*["']?([^\s"',#]+)`)
)

type search struct {
	root     string
	found    []Found
	warnings diag.List
}

// Discover lists the projects in and below root, by folder. It follows no symbolic link below
// root, so it can neither loop nor leave. The warnings name what it could not look into.
func Discover(root string) (found []Found, warnings diag.List, err error) {
	s := &search{root: root}
	s.visit(".", false)
	programs := map[string]bool{}
	for _, f := range s.found {
		if p := f.Project; p != nil && p.Runtime.Name == "yaml" && p.ProgramDir != p.Dir {
			programs[p.ProgramDir] = true
		}
	}
	var clashes diag.List
	folders := map[string]string{}
	for _, f := range s.found {
		if programs[filepath.Join(root, f.Dir)] && !f.HasStackFiles {
			continue
		}
		if found = append(found, f); f.Project == nil {
			continue
		}
		if other, taken := folders[f.Name]; taken {
			clashes = append(clashes, diag.Errorf(diag.Pos{}, "the folders %s and %s both hold a project named %s", other, f.Dir, f.Name).
				WithHint("They would share their stacks, and each would delete the other's resources. Rename one, or start from a folder that holds only one."))
		}
		folders[f.Name] = f.Dir
	}
	if len(found) == 0 {
		return nil, s.warnings, fmt.Errorf("there is no project in or below %s", root)
	}
	return found, s.warnings, clashes.Err()
}

func (s *search) visit(relative string, inPackage bool) {
	dir := filepath.Join(s.root, relative)
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.warnings = append(s.warnings, diag.Warningf(diag.Pos{}, "any project in %s is left out: %v", relative, err))
		return
	}
	if relative != "." && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(foreignMarkers, e.Name()) }) {
		return
	}
	inPackage = inPackage || (relative != "." && project.ManifestIn(dir) != "")
	if at := slices.IndexFunc(entries, isProjectFile); at >= 0 {
		f := read(dir, entries[at].Name())
		f.Dir, f.HasStackFiles = filepath.ToSlash(relative), hasStackFiles(dir, f.Project)
		if f.HasStackFiles || (!inPackage && !isTemplate(f)) {
			s.found = append(s.found, f)
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		switch below := filepath.Join(relative, name); {
		case strings.HasPrefix(name, ".") || slices.Contains(foreignFolders, name):
		case entry.IsDir():
			s.visit(below, inPackage)
		case entry.Type()&fs.ModeSymlink != 0:
			s.noteLink(below)
		}
	}
}

// noteLink warns of a link to a project that the search would not find anyway.
func (s *search) noteLink(relative string) {
	target, _ := filepath.EvalSymlinks(filepath.Join(s.root, relative)) // a broken link has no entries
	root, _ := filepath.EvalSymlinks(s.root)
	entries, _ := os.ReadDir(target)
	if within, err := filepath.Rel(root, target); slices.ContainsFunc(entries, isProjectFile) && (err != nil || !filepath.IsLocal(within)) {
		s.warnings = append(s.warnings, diag.Warningf(diag.Pos{}, "the project in %s is left out: symbolic links are not followed", relative))
	}
}

func isProjectFile(entry fs.DirEntry) bool { return project.IsFileName(entry.Name()) }

func read(dir, file string) (f Found) {
	if f.Project, f.Err = project.Find(dir); f.Err == nil {
		f.Name = f.Project.Name
		return f
	}
	data, _ := yamldoc.ReadBytes(filepath.Join(dir, file)) // Err has any failure
	text, _ := yamldoc.DecodeText(data)
	if match := nameLine.FindSubmatch(text); match != nil {
		f.Name = string(match[1])
	}
	return f
}

func isTemplate(f Found) bool {
	return f.Name == "${PROJECT}" || (f.Project != nil && f.Project.Document.Get("template") != nil)
}

func hasStackFiles(dir string, loaded *project.Project) bool {
	if loaded == nil {
		loaded = &project.Project{Dir: dir, File: filepath.Join(dir, "Pulumi.yaml")}
	}
	files, err := loaded.StackFiles()
	return len(files) > 0 || err != nil
}
