package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/templates"
)

// Template is a project to start from.
type Template = templates.Template

// Templates lists the built-in templates. The first is the default.
func Templates() []Template { return templates.All() }

// NewOptions describe a project to start.
type NewOptions struct {
	Template string
	// Name is by default made from the folder's, and Description is the template's.
	Name, Description string
	// Force overwrites the template's files.
	Force bool
	// GenerateOnly creates no stack and installs nothing. Otherwise the stack is Stack, or "dev".
	GenerateOnly    bool
	Stack           string
	SecretsProvider string
	Config          []ConfigValue
}

// New writes a project into options.Dir, which it creates, and makes its first stack. It
// returns the template that it used. If the stack cannot be made, new files are removed again.
func New(ctx context.Context, options Options, wanted NewOptions) (Template, error) {
	if options.Project != nil {
		return Template{}, errors.New("a new project is written as files, so its options take no Project")
	}
	template, err := findTemplate(wanted.Template)
	if err != nil {
		return template, err
	}
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return template, err
	}
	wanted.Name = cmp.Or(wanted.Name, projectNameFor(options.Dir))
	if !utf8.ValidString(wanted.Description) {
		return template, errors.New("the description is not valid UTF-8")
	}
	for _, setting := range wanted.Config {
		if err := setting.checkClear(); err != nil {
			return template, err
		}
	}
	files, err := template.Files(wanted.Name, cmp.Or(wanted.Description, template.Description))
	if err := errors.Join(err, project.ValidName(wanted.Name)); err != nil {
		return template, err
	}
	fresh, err := freshPaths(options.Dir, files, wanted.Force)
	if err != nil {
		return template, err
	}
	if err := os.MkdirAll(options.Dir, 0o777); err != nil {
		return template, err
	}
	w, err := Open(options)
	if err != nil {
		return template, err
	}
	s, err := w.generate(ctx, files, wanted)
	if err != nil {
		for _, path := range fresh {
			_ = os.Remove(path) // it may never have been written
		}
		return template, errors.Join(err, w.Close())
	}
	w.inform("Created project '%s' from the %s template.", wanted.Name, template.Name)
	if s != nil && len(wanted.Config) > 0 {
		err = s.SetConfig(wanted.Config...)
	}
	if err == nil && !wanted.GenerateOnly {
		err = w.installNew(ctx)
	}
	return template, errors.Join(err, w.Close())
}

// installNew installs a new program's dependencies. YAML has none, and gets its providers on its first run.
func (w *Workspace) installNew(ctx context.Context) error {
	found, err := w.project()
	if err != nil || found.Runtime.Name == "yaml" {
		return err
	}
	w.inform("Installing its dependencies.")
	if _, err := w.Install(ctx, InstallOptions{}); err != nil {
		return errors.Join(err, diag.Errorf(diag.Pos{}, "the project is made, but its dependencies are not installed").
			WithHint("Run `corbel install` in %s.", found.Dir))
	}
	return nil
}

func findTemplate(name string) (Template, error) {
	var names []string
	for _, template := range Templates() {
		if names = append(names, template.Name); name == "" || name == template.Name {
			return template, nil
		}
	}
	return Template{}, diag.Errorf(diag.Pos{}, "there is no template %q", name).
		WithHint("%s", strings.TrimSpace(diag.Suggest(name, names)+" The templates are "+strings.Join(names, ", ")+"."))
}

func projectNameFor(dir string) string {
	words := strings.FieldsFunc(filepath.Base(dir), func(r rune) bool { return project.ValidName("a"+string(r)) != nil })
	if name := strings.Join(words, "-"); project.ValidName(name) == nil {
		return name
	}
	return "project"
}

// freshPaths lists the files that do not exist yet, and refuses those that are in the way.
func freshPaths(dir string, files []templates.File, force bool) (fresh []string, err error) {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	for _, file := range files {
		if !exists(file.Name) {
			fresh = append(fresh, filepath.Join(dir, file.Name))
		} else if !force {
			err = errors.Join(err, diag.Errorf(diag.Pos{}, "%s exists already", filepath.Join(dir, file.Name)).
				WithHint("Pick another folder with --dir, or overwrite it with --force."))
		}
	}
	others := []string{"Pulumi.yml", "Pulumi.json", "Corbel.yaml", "Corbel.yml", "Corbel.json"}
	if at := slices.IndexFunc(others, exists); at >= 0 {
		err = errors.Join(err, fmt.Errorf("%s has a project already, in %s", dir, others[at]))
	}
	return fresh, err
}

// generate writes the files, and returns the project's stack, if it is to have one.
func (w *Workspace) generate(ctx context.Context, files []templates.File, wanted NewOptions) (*Stack, error) {
	for _, file := range files {
		if err := os.MkdirAll(filepath.Dir(w.absolute(file.Name)), 0o777); err != nil {
			return nil, err
		}
		if err := atomicfile.Write(w.absolute(file.Name), file.Content, 0o644); err != nil {
			return nil, err
		}
	}
	if wanted.GenerateOnly {
		return nil, nil
	}
	name := cmp.Or(wanted.Stack, firstStack)
	s, err := w.Stack(ctx, name, StackOptions{})
	switch {
	case errors.Is(err, ErrNoStack):
		return w.InitStack(ctx, name, InitOptions{SecretsProvider: wanted.SecretsProvider})
	case err != nil:
		return nil, err
	case s.config == nil || s.config.Settings().StackID != s.stored.ID:
		// It is another folder's, and the template would delete its resources.
		return nil, diag.Errorf(diag.Pos{}, "stack '%s' already exists, in another project named %s", s.Name(), s.Project()).
			WithHint("Give this project another name with --name.")
	}
	return s, w.Select(ctx, name)
}
