package corbel

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
)

func (n stackName) String() string { return organization + "/" + n.project + "/" + n.name }

// Rename gives the stack, its config file and the URNs of its resources a new name. A name
// such as organization/PROJECT/STACK also moves it, and its config keys, to that project.
func (s *Stack) Rename(ctx context.Context, name string) error {
	if err := s.awaitTurn(ctx); err != nil {
		return err
	}
	loaded := s.config
	folder, path, err := s.ownConfigFile()
	if err != nil {
		return err
	}
	from := stackName{s.Project(), s.Name()}
	to, err := s.workspace.parseStackName(name)
	if err != nil {
		return err
	}
	if _, err := s.store.Find(ctx, to.project, to.name); err == nil {
		return stackExists{name: name}
	}
	// The file is copied first and removed last, so that the stack never lacks its config.
	newPath := path
	if to.name != from.name && path != "" {
		if newPath, err = copyConfigFile(folder, path, to.name); err != nil {
			return err
		}
	}
	file, err := config.Load(newPath, filepath.Base(newPath), from.project)
	if err == nil {
		err = file.MoveToProject(to.project)
	}
	if err == nil {
		err = s.edit(ctx, "rename", "rename from "+from.project+"/"+from.name, func(current *state.State) (journal.Edit, error) {
			if s.config != loaded { // it had to wait once more
				return journal.Edit{}, errChangedMeanwhile
			}
			renamed := s.stored
			renamed.Project, renamed.Name = to.project, to.name
			entry := current.Snapshot().Renamed(func(u urn.URN) urn.URN { return u.InStack(to.name, to.project) })
			return journal.Edit{Entries: []state.Entry{entry}, Stack: &renamed}, nil
		})
	}
	if err != nil {
		if newPath != path {
			err = errors.Join(err, os.Remove(newPath))
		}
		return err
	}
	if err = file.Save(); err != nil {
		err = fmt.Errorf("the stack is renamed, but you must change %s: to %s: in the keys of %s: %w", from.project, to.project, newPath, err)
	}
	if newPath != path {
		err = errors.Join(err, os.Remove(path))
	}
	if folder.Name != to.project && !folder.Inline {
		s.workspace.report(diag.Warningf(diag.Pos{File: filepath.Base(folder.File)}, "change name to %s here, to go on using this stack", to.project).
			WithHint("Change any %s: before a config key there or in the program too, and rename the project's other stacks.", from.project))
	}
	reopened, openErr := s.workspace.Stack(ctx, to.String(), StackOptions{})
	if openErr == nil {
		reopened.given, reopened.givenErr = s.given, s.givenErr
		*s = *reopened
	}
	return errors.Join(err, openErr, s.reselect(from.name, to.name))
}

// ownConfigFile finds the stack's folder and config file. In a project whose name has already
// been changed, the id in the file proves that they are the stack's.
func (s *Stack) ownConfigFile() (*project.Project, string, error) {
	if s.project != nil {
		return s.project, s.configPath, nil
	}
	folder, err := s.workspace.project()
	if err != nil {
		return nil, "", s.requireProject()
	}
	path, err := folder.StackFile(s.Name())
	if err != nil {
		return nil, "", err
	}
	file, err := config.Load(path, filepath.Base(path), s.Project())
	if err == nil && file.Settings().StackID != s.stored.ID {
		err = s.requireProject()
	}
	return folder, path, err
}

// copyConfigFile copies the file at from to be that of the named stack, and returns the copy's
// path. With no file to copy, that is from.
func copyConfigFile(folder *project.Project, from, name string) (string, error) {
	path, err := folder.StackFile(name)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s exists already: move it away first", path)
	}
	data, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return from, nil
	} else if err != nil {
		return "", err
	}
	path = strings.TrimSuffix(path, filepath.Ext(path)) + filepath.Ext(from)
	return path, atomicfile.Write(path, data, 0o644)
}

// adviseOnOwner says how to go on if the store has the config file's stack under another name,
// and is otherwise empty.
func (s *Stack) adviseOnOwner(ctx context.Context) string {
	stacks, _ := s.store.List(ctx, "") // the error that this advice is for matters more
	at := slices.IndexFunc(stacks, func(stack store.Stack) bool { return stack.ID == s.config.Settings().StackID })
	if at < 0 {
		return ""
	}
	owner, wanted := stackName{stacks[at].Project, stacks[at].Name}, stackName{s.Project(), s.Name()}
	found := fmt.Sprintf("The store has this file's stack id under %s/%s. ", owner.project, owner.name)
	copied := fmt.Sprintf("If it is a copy, for a separate stack, run `corbel stack init %s --force`.", s.Name())
	if owner.name != wanted.name {
		return found + copied + fmt.Sprintf(" If it was renamed, give it its old name again and run `corbel stack rename %s --stack %s`.", wanted, owner)
	}
	return found + fmt.Sprintf("If this is that stack, either set name to %s in %s, or move the stack with `corbel stack rename %s --stack %s`. ",
		owner.project, filepath.Base(s.project.File), wanted, owner) + copied
}
