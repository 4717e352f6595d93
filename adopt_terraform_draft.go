package corbel

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/filelock"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/tfadopt"
)

const (
	draftFolder  = ".corbel-adopting"
	draftNote    = "stack.json"
	draftVersion = 1
	draftProgram = "Pulumi.yaml"
)

// projectDraft is a project that is built in a hidden folder, and then copied into place with its
// program last. Until that is there, the folder says what to take back, also after a crash.
type projectDraft struct {
	Version            int
	Project, Stack, ID string

	workspace *Workspace
	project   *project.Project
	dir       string
	lock      *filelock.Lock
}

// files are in the order in which they are put in place.
func (d *projectDraft) files() []string {
	return []string{lockfile.Name, "Pulumi." + d.Stack + ".yaml", draftProgram}
}

func (d *projectDraft) use(found *project.Project) {
	d.project, d.workspace.project = found, func() (*project.Project, error) { return found, nil }
}

func (w *Workspace) beginDraft(ctx context.Context, name, stack string, packages map[string]string) (d *projectDraft, err error) {
	d = &projectDraft{Version: draftVersion, Project: name, ID: strings.ToLower(rand.Text()), workspace: w, dir: w.absolute(draftFolder)}
	declared, err := project.Inline(d.dir, name, packages, "")
	if err != nil {
		return nil, err
	}
	d.use(declared)
	s, err := w.locate(ctx, stack, "")
	if err != nil {
		return nil, err
	} else if d.Stack = s.Name(); s.Project() != name {
		return nil, fmt.Errorf("the stack %s is not one of the project %s", stack, name)
	}
	if d.lock, err = filelock.Acquire(ctx, d.dir+".lock"); err != nil {
		return nil, err
	}
	if err = d.discard(ctx); err == nil {
		err = d.checkRoom(ctx, s.store)
	}
	if err == nil {
		err = os.Mkdir(d.dir, 0o700)
	}
	if err != nil {
		d.lock.Release()
		return nil, err
	}
	return d, nil
}

func (d *projectDraft) checkRoom(ctx context.Context, stacks store.Store) error {
	dir := d.workspace.options.Dir
	for _, name := range append(d.files(), "Corbel."+d.Stack+".yaml", "Pulumi."+d.Stack+".yml", "Pulumi."+d.Stack+".json", "Main.yaml", "Main.json") {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return diag.Errorf(diag.Pos{}, "%s exists already", filepath.Join(dir, name)).WithHint("Adoption overwrites nothing: run it in another folder.")
		}
	}
	if _, err := freshPaths(dir, nil, false); err != nil {
		return err
	}
	_, err := stacks.Find(ctx, d.Project, d.Stack)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return diag.Errorf(diag.Pos{}, "the project %s has a stack '%s' already", d.Project, d.Stack).
		WithHint("Adoption overwrites nothing: give another name with --name or --stack.")
}

// publish creates the stack, and puts the files in place.
func (d *projectDraft) publish(ctx context.Context, program string, adopted *tfadopt.Result, secretsProvider string) error {
	w := d.workspace
	note, err := json.Marshal(d)
	if err := errors.Join(err, atomicfile.Write(filepath.Join(d.dir, draftNote), note, 0o600),
		atomicfile.Write(filepath.Join(d.dir, draftProgram), []byte(program), 0o644)); err != nil {
		return err
	}
	drafted, err := project.Find(d.dir)
	if err != nil {
		return err
	}
	d.use(drafted)
	s, err := w.locate(ctx, d.Stack, "")
	if err := errors.Join(err, drafted.Problems.Err()); err != nil {
		return err
	}
	s.stored.Adopting = true
	if err := s.create(ctx, d.ID, secretsProvider, secret.Provider{}); err != nil {
		return err
	}
	if err := s.editConfig(func() (err error) {
		for _, setting := range adopted.Config {
			err = errors.Join(err, s.setConfig(ConfigKey{Key: setting.Key}, setting.Value))
		}
		return err
	}); err != nil {
		return err
	}
	if err := s.commitAdoption(ctx, adopted.State.Snapshot(), "adopt a Terraform state", func() { s.stored.Unconfirmed = true }); err != nil {
		return err
	}
	for _, name := range d.files() {
		content, err := os.ReadFile(filepath.Join(d.dir, name))
		if _, missing := os.Lstat(w.absolute(name)); missing == nil {
			err = fmt.Errorf("%s has appeared meanwhile", w.absolute(name))
		} else if err == nil {
			err = atomicfile.Write(w.absolute(name), content, 0o644)
		}
		if err != nil {
			return err
		}
	}
	placed, err := project.Find(w.options.Dir)
	if err != nil {
		return err
	}
	d.use(placed)
	return w.Select(ctx, d.Stack)
}

func (d *projectDraft) end(ctx context.Context) error {
	defer d.lock.Release()
	return d.discard(ctx)
}

// discard removes the hidden folder, and first takes back an adoption that it shows to be unfinished.
func (d *projectDraft) discard(ctx context.Context) error {
	w := d.workspace
	var noted projectDraft
	note, err := os.ReadFile(filepath.Join(d.dir, draftNote))
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(d.dir)
	} else if err != nil || json.Unmarshal(note, &noted) != nil || noted.Version != draftVersion {
		return errors.Join(fmt.Errorf("%s is left from an adoption, and this Corbel cannot read it", d.dir), err)
	}
	if _, err := os.Lstat(w.absolute(draftProgram)); err == nil {
		return os.RemoveAll(d.dir)
	}
	s := &Stack{workspace: w}
	if s.store, err = w.openStore(ctx); err != nil {
		return err
	}
	// A stack that has been refreshed is in use, whatever became of its files.
	if s.stored, err = s.store.Find(ctx, noted.Project, noted.Stack); err == nil && s.stored.ID == noted.ID && (s.stored.Adopting || s.stored.Unconfirmed) {
		err = s.Remove(ctx, RemoveOptions{Force: true})
	} else if err == nil && s.stored.ID == noted.ID {
		return os.RemoveAll(d.dir)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	for _, name := range noted.files() {
		drafted, _ := os.ReadFile(filepath.Join(d.dir, name)) // it may never have been written
		if placed, err := os.ReadFile(w.absolute(name)); err == nil && len(drafted) > 0 && bytes.Equal(placed, drafted) {
			if err := os.Remove(w.absolute(name)); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(d.dir)
}
