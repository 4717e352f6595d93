package corbel

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/export"
	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/pulumistore"
	"github.com/corbel-iac/corbel/internal/store/storeurl"
)

// readPulumiStack reads the stack that the options pick, and gives the name that it will have.
func (w *Workspace) readPulumiStack(ctx context.Context, options AdoptPulumiOptions) (backup *export.Backup, name stackName, err error) {
	if options.Stack == "" && !w.inline() {
		options.Stack = w.getenv("PULUMI_STACK")
	}
	if options.Stack != "" {
		name, err = w.parseStackName(options.Stack)
	} else {
		name.project, err = w.ProjectName()
	}
	if errors.Is(err, project.ErrNotFound) {
		return nil, name, diag.From(err)[0].WithHint("Adopt a stack in its project's folder. For a program that has none, give --stack %s/PROJECT/STACK.", organization)
	} else if err != nil {
		return nil, name, err
	}
	if options.Export != nil {
		backup, err = readPulumiFile(cmp.Or(options.Source, "the export"), options.Export)
	} else {
		backup, err = w.readPulumiSource(ctx, options.Source, &name)
	}
	if err != nil {
		return nil, name, err
	}
	theirs := backup.Stack
	switch name.name = cmp.Or(name.name, theirs.Name); {
	case name.name == "":
		err = diag.Errorf(backup.Pos(), "this export has no resources, and so does not name its stack").WithHint("Name it with --stack.")
	case theirs.Project != "" && theirs.Project != name.project:
		err = diag.Errorf(backup.Pos(), "this is a stack of the project %s, not of %s", theirs.Project, name.project).WithHint("Adopt it in that project's folder.")
	case theirs.Name != "" && theirs.Name != name.name:
		err = diag.Errorf(backup.Pos(), "this is the stack '%s', not '%s'", theirs.Name, name.name).WithHint("Adopt it under its own name; `corbel stack rename` can change that afterwards.")
	}
	return backup, name, err
}

func readPulumiFile(name string, from io.Reader) (*export.Backup, error) {
	data, err := pulumistore.ReadState(from)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: name}, "%v", err)
	}
	return export.Parse(name, data)
}

// readPulumiSource reads a file, or picks a stack of a backend and completes name.
func (w *Workspace) readPulumiSource(ctx context.Context, source string, name *stackName) (*export.Backup, error) {
	path := source
	switch scheme := storeurl.Scheme(source); {
	case source == "":
		return nil, errors.New("name an export of Pulumi's, or one of its backends")
	case scheme == "":
	case scheme == "file":
		source, _, _ = strings.Cut(source, "?") // Pulumi's options only concern writing
		var err error
		if path, err = w.filePath(backend{url: source, namedBy: "the URL", base: w.options.Dir}); err != nil {
			return nil, err
		}
	case scheme == "s3":
		bucket, err := objects.Open(ctx, source, w.options.Env)
		if err != nil {
			return nil, err
		}
		defer bucket.Close()
		return pickPulumiStack(ctx, bucket.String(), pulumistore.Bucket(bucket), name)
	default:
		return nil, diag.Errorf(diag.Pos{}, "Corbel reads Pulumi's file:// and s3:// backends, and not %s:// ones", scheme).
			WithHint("An export comes from any backend: `pulumi stack export | corbel adopt pulumi -`.")
	}
	path = w.absolute(path)
	info, err := os.Stat(path)
	if problem, failed := errors.AsType[*fs.PathError](err); failed {
		if strings.ContainsAny(source, "@?") { // a mistyped URL may hold a password
			source = "the source"
		}
		return nil, diag.Errorf(diag.Pos{}, "cannot read %s: %v", source, problem.Err).WithHint("Give an export's file, or a backend's folder, file:// URL or s3:// URL.")
	} else if err != nil {
		return nil, err
	}
	if info.IsDir() {
		if _, err := os.Stat(filepath.Join(path, ".pulumi")); err != nil && filepath.Base(path) == ".pulumi" {
			path, source = filepath.Dir(path), filepath.Dir(path)
		}
		return pickPulumiStack(ctx, source, pulumistore.Folder(path), name)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	backup, err := readPulumiFile(source, file)
	return backup, cmp.Or(pulumistore.CheckFileUnlocked(ctx, path), err)
}

func pickPulumiStack(ctx context.Context, shown string, files pulumistore.Files, name *stackName) (*export.Backup, error) {
	backend, err := pulumistore.Open(ctx, shown, files)
	if err != nil {
		return nil, err
	}
	if !backend.Has(name.project, name.name) {
		names := backend.Stacks(ctx, name.project)
		switch list := strings.Join(names, ", "); {
		case len(names) == 0:
			problem := diag.Errorf(diag.Pos{}, "%s has no stack of the project %s", shown, name.project)
			if projects := backend.Projects(); len(projects) > 0 {
				problem = problem.WithHint("Its projects are %s.", strings.Join(projects, ", "))
			}
			return nil, problem
		case name.name != "":
			return nil, diag.Errorf(diag.Pos{}, "%s has no stack '%s' of the project %s", shown, name.name, name.project).WithHint("It has %s.", list)
		case len(names) > 1:
			return nil, diag.Errorf(diag.Pos{}, "%s has several stacks of the project %s: %s", shown, name.project, list).WithHint("Pick one with --stack.")
		}
		name.name = names[0]
	}
	return backend.Read(ctx, name.project, name.name)
}
