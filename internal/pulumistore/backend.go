// Package pulumistore reads the stacks of a backend that Pulumi manages in a folder or a bucket.
package pulumistore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/export"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	metaKey, stacksFolder, locksFolder = ".pulumi/meta.yaml", ".pulumi/stacks/", ".pulumi/locks/"

	layoutVersion, tagsVersion = 1, 1
)

// extensions are those of a stack's state. Of two that are equally new, Pulumi takes the later.
var extensions = []string{".json", ".json.gz", ".json.zst"}

// stackRef names a stack. In the legacy layout, where all projects share one folder, it has no Project.
type stackRef struct{ Project, Name string }

// refOf is the stack whose state lies at key.
func refOf(key string) (stackRef, bool) {
	rest, inside := strings.CutPrefix(key, stacksFolder)
	project, file := path.Split(rest)
	for _, extension := range extensions {
		if name, found := strings.CutSuffix(file, extension); found && inside && name != "" && strings.Count(project, "/") <= 1 {
			return stackRef{strings.TrimSuffix(project, "/"), name}, true
		}
	}
	return stackRef{}, false
}

func (r stackRef) base() string { return stacksFolder + path.Join(r.Project, r.Name) }

// Backend is a backend's list of stacks.
type Backend struct {
	files  Files
	name   string
	legacy bool
	// states holds the keys of each stack's state: several, if its compression has been changed.
	states map[stackRef][]string
}

// Open lists the stacks of a backend, which messages call name.
func Open(ctx context.Context, name string, files Files) (*Backend, error) {
	b := &Backend{files: files, name: strings.TrimSuffix(name, "/"), states: map[stackRef][]string{}}
	keys, err := files.List(ctx, stacksFolder)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	slices.Sort(keys)
	for _, key := range keys {
		if ref, isState := refOf(key); isState {
			b.states[ref], b.legacy = append(b.states[ref], key), b.legacy || ref.Project == ""
		}
	}
	data, _, err := files.Get(ctx, metaKey)
	var meta struct{ Version *int }
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(b.states) == 0:
		return nil, diag.Errorf(diag.Pos{}, "%s is not a backend of Pulumi's: it has no stack in %s", name, stacksFolder).
			WithHint("`pulumi whoami -v` shows the backend's URL. That of `pulumi login --local` is file://~.")
	case errors.Is(err, fs.ErrNotExist):
		return b, nil
	case err != nil:
		return nil, b.problem(metaKey, err)
	case yaml.Unmarshal(data, &meta) != nil || meta.Version == nil || *meta.Version < 0:
		return nil, b.problem(metaKey, errors.New("it is damaged: it does not give the layout's version"))
	case *meta.Version > layoutVersion:
		return nil, b.problem(metaKey, diag.NewerFormat{Found: *meta.Version, Known: layoutVersion})
	}
	b.legacy = *meta.Version == 0
	return b, nil
}

func (b *Backend) problem(key string, err error) diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: b.name + "/" + key}, "%v", err)
}

// Projects lists, sorted, the projects that have stacks. The legacy layout has none.
func (b *Backend) Projects() (projects []string) {
	for ref := range b.states {
		if !b.legacy && ref.Project != "" {
			projects = append(projects, ref.Project)
		}
	}
	slices.Sort(projects)
	return slices.Compact(projects)
}

// Stacks lists, sorted, the stacks of a project. In the legacy layout only a stack's resources
// tell its project, so one that has none, or cannot be read, is listed for every project.
func (b *Backend) Stacks(ctx context.Context, project string) (names []string) {
	for ref := range b.states {
		if ref != b.ref(project, ref.Name) {
			continue
		}
		if b.legacy {
			if backup, err := b.state(ctx, ref); err == nil && backup.Stack.Project != "" && backup.Stack.Project != project {
				continue
			}
		}
		names = append(names, ref.Name)
	}
	slices.Sort(names)
	return names
}

func (b *Backend) ref(project, name string) stackRef {
	if b.legacy {
		return stackRef{Name: name}
	}
	return stackRef{project, name}
}

// Has reports whether Read would find a state.
func (b *Backend) Has(project, name string) bool { return len(b.states[b.ref(project, name)]) > 0 }

// Read gives a stack's state with its tags. It refuses a stack that Pulumi has locked.
func (b *Backend) Read(ctx context.Context, project, name string) (*export.Backup, error) {
	ref := b.ref(project, name)
	if err := checkUnlocked(ctx, b.files, ref); err != nil {
		return nil, err
	}
	backup, err := b.state(ctx, ref)
	if err == nil {
		err = b.addTags(ctx, ref, backup)
	}
	// An update may have begun meanwhile.
	return backup, errors.Join(checkUnlocked(ctx, b.files, ref), err)
}

// state reads the newest of a stack's files, as Pulumi does.
func (b *Backend) state(ctx context.Context, ref stackRef) (*export.Backup, error) {
	var (
		chosen  string
		content []byte
		newest  time.Time
	)
	for _, key := range b.states[ref] {
		data, modified, err := b.files.Get(ctx, key)
		if err != nil {
			return nil, b.problem(key, err)
		} else if !modified.Before(newest) {
			chosen, content, newest = key, data, modified
		}
	}
	content, err := unpack(content)
	if err != nil {
		return nil, b.problem(chosen, err)
	}
	backup, err := export.Parse(b.name+"/"+chosen, content)
	if err == nil && len(b.states[ref]) > 1 {
		backup.Warnings = append(backup.Warnings, diag.Warningf(backup.Pos(), "the stack has %d state files: this one is the newest, which Pulumi reads too", len(b.states[ref])))
	}
	return backup, err
}

func (b *Backend) addTags(ctx context.Context, ref stackRef, backup *export.Backup) error {
	key := ref.base() + ".pulumi-tags"
	data, _, err := b.files.Get(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		data, err = yamldoc.DecodeText(data)
	}
	if err != nil {
		return b.problem(key, err)
	}
	var file struct {
		Version int
		Tags    map[string]string
	}
	if err = json.Unmarshal(data, &file); file.Version > tagsVersion {
		return b.problem(key, diag.NewerFormat{Found: file.Version, Known: tagsVersion})
	} else if err != nil {
		return b.problem(key, fmt.Errorf("the stack's tags are damaged: %w", err))
	}
	backup.Stack.Tags = file.Tags
	return nil
}
