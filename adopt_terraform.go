package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/tfadopt"
	"github.com/corbel-iac/corbel/internal/tfstate"
	"github.com/corbel-iac/corbel/internal/value"
)

// TerraformOptions say how to adopt a Terraform state.
type TerraformOptions struct {
	// Source names the state in messages. Its providers' lock file is looked for in SourceDir, if
	// that is set, and then in the project's folder.
	Source, SourceDir string
	// Name is the project's, and by default made from its folder's. Stack is by default "dev".
	Name, Stack     string
	SecretsProvider string
	// Versions overrules the lock file, by package name.
	Versions map[string]string
	// Config sets PACKAGE:SETTING for a default provider, and PACKAGE.ALIAS:SETTING for another.
	Config    []ConfigValue
	NoProtect bool
}

// TerraformReport says what became of a Terraform state.
type TerraformReport struct {
	Project, Stack string
	tfadopt.Report
}

// AdoptTerraform makes a project in options.Dir, with a YAML program and a stack that has the
// resources of a Terraform state. It changes no resource, and overwrites nothing. The stack refuses
// changes until it has been refreshed.
func AdoptTerraform(ctx context.Context, options Options, from io.Reader, wanted TerraformOptions) (report TerraformReport, err error) {
	if options.Project != nil {
		return report, errors.New("an adopted project is written as files, so its options take no Project")
	}
	data, err := io.ReadAll(io.LimitReader(from, tfstate.MaxSize+1))
	if err != nil {
		return report, err
	}
	recorded, err := tfstate.Parse(wanted.Source, data)
	if err != nil {
		return report, err
	}
	w, err := Open(options)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	report.Project, report.Stack = cmp.Or(wanted.Name, projectNameFor(w.options.Dir)), cmp.Or(wanted.Stack, firstStack)
	if err := project.ValidName(report.Project); err != nil {
		return report, err
	}
	packages, err := w.terraformPackages(recorded, wanted)
	if err != nil {
		return report, err
	}
	settings := value.Map()
	for _, given := range wanted.Config {
		v, err := given.parse()
		if err != nil || given.Path {
			return report, fmt.Errorf("%s: %w", given.Key, cmp.Or(err, errors.New("a provider's setting is given whole, not by path")))
		}
		settings = settings.With(given.Key, v.SecretIf(given.Secret || looksSecret(given.Key, given.Text)))
	}

	draft, err := w.beginDraft(ctx, report.Project, report.Stack, packages)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, draft.end(context.WithoutCancel(ctx))) }()
	report.Stack = draft.Stack
	loader := w.catalog(draft.project)
	result, err := tfadopt.Adopt(ctx, recorded, tfadopt.Options{
		Project: report.Project, Stack: report.Stack, Loader: loader, Dir: w.options.Dir, Env: w.options.Env, Config: settings, Protect: !wanted.NoProtect,
	})
	if err := errors.Join(err, loader.Close()); err != nil {
		return report, err
	}
	report.Report = result.Report
	program := fmt.Sprintf("name: %q\nruntime: yaml\n\npackages:\n", report.Project)
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		program += fmt.Sprintf("  %s: %s\n", name, packages[name])
	}
	return report, draft.publish(ctx, program+"\n"+result.Program, result, wanted.SecretsProvider)
}

// terraformPackages declares the state's providers, with their versions where those are known.
func (w *Workspace) terraformPackages(recorded *tfstate.State, wanted TerraformOptions) (map[string]string, error) {
	var locked map[string]string
	for _, dir := range []string{wanted.SourceDir, "."} {
		path := filepath.Join(w.absolute(dir), tfstate.LockName)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			locked, err = tfstate.ParseLock(path, data)
		}
		if err != nil {
			return nil, err
		}
		break
	}
	packages := map[string]string{}
	for source, name := range tfadopt.Packages(recorded) {
		packages[name] = strings.TrimSuffix("terraform:"+source+"@"+cmp.Or(wanted.Versions[name], locked[source]), "@")
	}
	for name, version := range wanted.Versions {
		if version == "" {
			return nil, fmt.Errorf("the version that is given for %q is empty", name)
		} else if packages[name] == "" {
			return nil, diag.Errorf(diag.Pos{}, "a version is given for %q, which is none of the state's providers", name).
				WithHint("They are %s.", strings.Join(slices.Sorted(maps.Keys(packages)), ", "))
		}
	}
	return packages, nil
}
