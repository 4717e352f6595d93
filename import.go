package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/importfile"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// ImportedResource names an object to import, with the fields of Pulumi's import file.
type ImportedResource = importfile.Resource

// ResourceImport steers ImportResources. Relative paths start at the workspace's folder.
type ResourceImport struct {
	// Resources are what to import. NameTable has the URN of each parent and provider that the stack
	// has, by its variable in the program. File, one of Pulumi's import files, takes the place of both.
	Resources []ImportedResource
	NameTable map[string]string
	File      string
	// Unprotected leaves out the option protect.
	Unprotected bool
	// NoCode makes no declarations. Out is a new file to write them to, before anything is recorded.
	NoCode bool
	Out    string
	// Run may set Parallel, PreviewOnly, SkipPreview, Confirm, Message, Environment, Abort and Timings.
	Run RunOptions
}

// Imported is the result of ImportResources.
type Imported struct {
	Summary *Summary
	// Code declares the resources, in the Language "yaml", "typescript", "python" or "go".
	Code, Language string
	// Secrets are the config values that Code reads, by key. SecretsStored says that they have been
	// put in the stack's config file, which a preview does not do and a project with no files lacks.
	Secrets       Value
	SecretsStored bool
}

// importJob is one run of ImportResources.
type importJob struct {
	stack   *Stack
	options ResourceImport
	placed  []*importfile.Placed
	engine.Imports
	// published holds the packages for which the program has one of Pulumi's SDKs.
	published map[string]program.PackageRef
	result    Imported
	// delivered says that the declarations have been handed over, so that the records may follow.
	delivered bool
}

// ImportResources records objects that exist, all or none, and returns the declarations that match
// them. It runs no program, and changes no object and no other record.
func (s *Stack) ImportResources(ctx context.Context, options ResourceImport) (Imported, error) {
	job := &importJob{stack: s, options: options}
	if err := job.prepare(); err != nil {
		return Imported{}, err
	}
	run := options.Run
	run.importing, run.Refresh = job, new(false)
	summary, err := s.run(ctx, event.KindImport, run)
	if err == nil && run.PreviewOnly {
		err = job.writeOut()
	} else if err != nil && !job.delivered {
		job.result = Imported{}
	}
	job.result.Summary = summary
	return job.result, err
}

func (job *importJob) prepare() (err error) {
	o := &job.options
	rest := o.Run
	rest.Parallel, rest.PreviewOnly, rest.SkipPreview, rest.Confirm, rest.Reconfirm = 0, false, false, nil, nil
	rest.Message, rest.Environment, rest.Abort, rest.Timings = "", nil, nil, nil
	switch {
	case !reflect.ValueOf(rest).IsZero():
		return errors.New("an import takes no run options but Parallel, PreviewOnly, SkipPreview, Confirm, Message, Environment, Abort and Timings")
	case o.NoCode && o.Out != "":
		return errors.New("an import that makes no code has none to write to a file")
	case o.File != "" && len(o.Resources)+len(o.NameTable) > 0:
		return errors.New("an import has either a file or resources, not both")
	}
	file := importfile.File{NameTable: o.NameTable, Resources: o.Resources}
	if o.File != "" {
		if file, err = importfile.Read(job.path(o.File), o.File); err != nil {
			return err
		}
	}
	if job.placed, err = file.Place(); err != nil || o.Out == "" {
		return err
	}
	if err := job.writeOut(); err != nil { // found out now, while nothing has been done
		return err
	}
	return os.Remove(job.path(o.Out))
}

func (job *importJob) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(job.stack.workspace.options.Dir, name)
}

// steer gives an engine the imports, each with the default provider that the program would ask for.
func (job *importJob) steer(ctx context.Context, options *engine.Options, code *code) {
	job.published = code.publishedSDKs(ctx)
	made := map[*importfile.Placed]*engine.Import{}
	for _, p := range job.placed {
		goal := program.Goal{Type: p.Type, Name: cmp.Or(p.LogicalName, p.Name), Custom: !p.Component, Locate: func(value.Path) diag.Pos { return p.Pos }}
		goal.Parent, goal.Provider, goal.Protect = p.ParentURN, p.ProviderURN, new(!job.options.Unprotected)
		if !p.Component {
			sdk := job.published[goal.Package(p.Type).Name]
			goal.Import, goal.Plugin = value.String(p.ID), sdk.Plugin
			goal.Version, goal.DownloadURL = cmp.Or(p.Version, sdk.Version), cmp.Or(p.PluginDownloadURL, sdk.DownloadURL)
		}
		made[p] = &engine.Import{Goal: goal, Under: made[p.Under], Properties: slices.Clone(p.Properties)}
		job.Wanted = append(job.Wanted, made[p])
	}
	job.Found = func(expected *state.State) error {
		if job.options.NoCode {
			return nil
		}
		return job.declare(expected, options.Config)
	}
	options.Imports = &job.Imports
}

// deliver comes between the confirmation and the records, so that no record is without its declaration.
func (job *importJob) deliver() error {
	s, secrets := job.stack, job.result.Secrets.Fields()
	if err := job.writeOut(); err != nil {
		return err
	}
	if len(secrets) > 0 && !s.project.Inline {
		err := s.editConfig(func() (err error) {
			for _, secret := range secrets {
				err = errors.Join(err, s.setConfig(ConfigKey{Key: secret.Key}, secret.Value))
			}
			return err
		})
		if err != nil && job.options.Out != "" {
			err = errors.Join(err, os.Remove(job.path(job.options.Out)))
		}
		if err != nil {
			return fmt.Errorf("nothing was imported, because its secrets cannot be put in the stack's config: %w", err)
		}
		job.result.SecretsStored = true
	}
	job.delivered = true
	return nil
}

func (job *importJob) writeOut() error {
	if job.options.Out == "" {
		return nil
	}
	file, err := os.OpenFile(job.path(job.options.Out), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) //nolint:gosec // source code, with no secret in it
	if errors.Is(err, fs.ErrExist) {
		return diag.Errorf(diag.Pos{}, "%s exists, and an import overwrites no file", job.options.Out).WithHint("Name a new one. Nothing was imported.")
	} else if err == nil {
		_, err = file.WriteString(job.result.Code)
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			err = errors.Join(err, os.Remove(file.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("nothing was imported, because the declarations cannot be written: %w", err)
	}
	return nil
}
