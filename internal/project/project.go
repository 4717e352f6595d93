// Package project finds and reads a project file, and names the project's stack files.
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// ErrNotFound means that no folder on the way up holds a project file.
var ErrNotFound = errors.New("no Pulumi.yaml or Corbel.yaml in this folder or any above it; run `corbel new` to start a project")

// Project is a project file's content.
type Project struct {
	Name, Description string
	// Inline marks a project that has no files and no runtime. Its File is only a name.
	Inline bool
	// Dir and File are absolute. Positions name the file without its folder.
	Dir, File string
	// ProgramDir is Dir with `main` applied. If `main` names a file, that is EntryPoint,
	// relative to ProgramDir.
	ProgramDir, EntryPoint string
	Runtime                Runtime
	BackendURL             string
	RefreshAlways          bool
	RollbackOnFailure      bool
	Config                 []ConfigDecl
	Packages               map[string]Package
	Plugins                []LocalPlugin
	Calls                  callpolicy.Policy
	Unordered              []Unordered
	Rules                  []Rule
	Checks                 []Check
	// Document is the whole file.
	Document *yamldoc.Node
	// Problems holds everything that is wrong with the file. With an error among them, other
	// fields may be missing what the file meant to say.
	Problems diag.List

	stackDir string
}

// Runtime says what runs the program.
type Runtime struct {
	Name string
	// Compiler is the command that prints a YAML program, if there is one.
	Compiler         string
	CompilerPos, Pos diag.Pos
	// Options is a map, or null.
	Options value.Value
}

// Find reads the project file of dir or of the nearest folder above it. It fails only if the
// file cannot be parsed or lacks a usable name or runtime; see Project.Problems.
func Find(dir string) (*Project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// A mistyped folder must not select the project above it.
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("looking for a project: %w", err)
	}
	for {
		file, err := onlyFile(dir, "", "project files")
		if err != nil {
			return nil, err
		}
		if file != "" {
			return load(file)
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return nil, ErrNotFound
		}
		dir = parent
	}
}

var (
	filePrefixes   = []string{"Pulumi", "Corbel"}
	fileExtensions = []string{".yaml", ".yml", ".json"}
)

// IsFileName reports whether name is that of a project file.
func IsFileName(name string) bool {
	extension := filepath.Ext(name)
	return slices.Contains(fileExtensions, extension) && slices.Contains(filePrefixes, strings.TrimSuffix(name, extension))
}

// onlyFile finds the file with infix between one of the prefixes and one of the extensions.
func onlyFile(dir, infix, what string) (string, error) {
	var found []string
	for _, prefix := range filePrefixes {
		for _, extension := range fileExtensions {
			name := prefix + infix + extension
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				found = append(found, name)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return "", fmt.Errorf("looking for %s: %w", what, err)
			}
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return filepath.Join(dir, found[0]), nil
	}
	return "", fmt.Errorf("%s holds %d %s: %s; keep only one", dir, len(found), what, strings.Join(found, " and "))
}

// StackFile is the path of the stack's config file. If there is none yet, it is the path to
// create, spelled like the project file. In an inline project it is "".
func (p *Project) StackFile(stack string) (string, error) {
	if err := ValidStackName(stack); err != nil || p.Inline {
		return "", err
	}
	file, err := onlyFile(p.stackFolder(), "."+stack, fmt.Sprintf("config files for stack %q", stack))
	if file != "" || err != nil {
		return file, err
	}
	prefix, extension, _ := strings.Cut(filepath.Base(p.File), ".")
	return filepath.Join(p.stackFolder(), prefix+"."+stack+"."+extension), nil
}

// StackFiles maps each stack that has a config file to its path.
func (p *Project) StackFiles() (map[string]string, error) {
	if p.Inline {
		return nil, nil
	}
	entries, err := os.ReadDir(p.stackFolder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing stack files: %w", err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		prefix, stack, _ := strings.Cut(strings.TrimSuffix(entry.Name(), extension), ".")
		if slices.Contains(filePrefixes, prefix) && slices.Contains(fileExtensions, extension) && ValidStackName(stack) == nil {
			if files[stack], err = p.StackFile(stack); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func (p *Project) stackFolder() string { return p.resolve(p.stackDir) }

// resolve makes a path from the project file absolute.
func (p *Project) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.Dir, path)
}

const maxNameLength = 100

// ValidStackName says why name cannot be a stack's.
func ValidStackName(name string) error { return validName("stack", name) }

// ValidName says why name cannot be a project's.
func ValidName(name string) error { return validName("project", name) }

func validName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("a %s name cannot be empty", what)
	case len(name) > maxNameLength:
		return fmt.Errorf("a %s name may have at most %d characters", what, maxNameLength)
	case strings.Trim(name, ".") == "":
		return fmt.Errorf("a %s name cannot be only periods", what)
	case strings.ContainsFunc(name, func(r rune) bool { return !isNameCharacter(r) }):
		return fmt.Errorf("invalid %s name %q: use only ASCII letters, digits, hyphens, underscores and periods", what, name)
	}
	return nil
}

func isNameCharacter(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' || r == '_' || r == '.'
}
