package corbel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

const editKind = "edit"

// resolve finds the one URN among records that a name or URN stands for.
func resolve(records []*state.Record, name string) (urn.URN, error) {
	var matches, names []string
	for _, record := range records {
		names = append(names, record.URN.Name())
		if (string(record.URN) == name || record.URN.Name() == name) && !slices.Contains(matches, string(record.URN)) {
			matches = append(matches, string(record.URN))
		}
	}
	switch len(matches) {
	case 0:
		return "", diag.Diagnostic{
			Message: fmt.Sprintf("no resource is named %q", name),
			Hint:    strings.TrimSpace(diag.Suggest(name, names) + " `corbel stack --show-urns` lists the resources."),
		}
	case 1:
		return urn.URN(matches[0]), nil
	}
	return "", diag.Diagnostic{Message: fmt.Sprintf("several resources are named %q", name), Hint: "Give one of these URNs:\n" + strings.Join(matches, "\n")}
}

// pick finds every record of the named resources.
func pick(current *state.State, names []string) (picked []*state.Record, err error) {
	records := current.Records()
	for _, name := range names {
		u, missing := resolve(records, name)
		picked, err = append(picked, current.Generations(u)...), errors.Join(err, missing)
	}
	return picked, err
}

// ForgetOptions say what Forget may remove.
type ForgetOptions struct {
	// All stands for every resource.
	All bool
	// Old picks only the old objects that replacements of the resources left behind.
	Old bool
	// Force includes protected resources, and Dependents whatever depends on those named.
	Force, Dependents bool
}

// Forget removes resources, given by name or URN, from the state, and deletes nothing.
// It returns their URNs.
func (s *Stack) Forget(ctx context.Context, names []string, options ForgetOptions) (forgotten []string, err error) {
	err = s.edit(ctx, editKind, "forget "+describeNames(names, options.All), func(current *state.State) (edit journal.Edit, err error) {
		edit, forgotten, err = proposeForget(current, names, options)
		return edit, err
	})
	return forgotten, err
}

func proposeForget(current *state.State, names []string, options ForgetOptions) (_ journal.Edit, forgotten []string, err error) {
	picked, err := pick(current, names)
	if options.All {
		picked = current.Records()
	}
	going := map[state.Key]bool{}
	for _, record := range picked {
		going[record.Key] = record.Condemned || !options.Old
		if options.Dependents && !options.Old {
			for _, dependent := range current.Dependents(record.URN) {
				going[dependent.Key] = true
			}
		}
	}
	var entry state.Entry
	for _, record := range slices.Backward(current.Ordered()) {
		if going[record.Key] {
			err = errors.Join(err, mayForget(current, record, going, options))
			entry.Remove, forgotten = append(entry.Remove, record.Key), append(forgotten, string(record.URN))
		}
	}
	if err == nil && options.Old && len(entry.Remove) == 0 {
		err = errors.New("no replacement has left an old object of these resources behind")
	}
	return journal.Edit{Entries: []state.Entry{entry}}, forgotten, err
}

func mayForget(current *state.State, record *state.Record, going map[state.Key]bool, options ForgetOptions) error {
	if record.Protect && !options.Force {
		return diag.Diagnostic{URN: record.URN, Message: "it is protected", Hint: "Run `corbel state unprotect` first, or add --force."}
	}
	for _, operation := range current.Pending() {
		if operation.Record.Key == record.Key || slices.Contains(operation.Record.Needs(), record.URN) {
			return diag.Diagnostic{URN: record.URN, Message: operation.Record.URN.Name() + " is in doubt", Hint: "Settle that first, with `corbel recover`."}
		}
	}
	var users []string
	for _, user := range current.Users(record.URN) {
		if !going[user.Key] && (!record.Condemned || (record.IsProvider() && user.Provider == record.Ref())) {
			users = append(users, user.URN.Name())
		}
	}
	if len(users) > 0 {
		return diag.Diagnostic{
			URN: record.URN, Message: "these resources depend on it: " + strings.Join(users, ", "),
			Hint: "Remove them from the state first, or add --target-dependents.",
		}
	}
	return nil
}

func describeNames(names []string, all bool) string {
	if all {
		return "every resource"
	}
	return strings.Join(names, ", ")
}

// RenameResource gives a resource a new name in the state. Everything that refers to it follows.
func (s *Stack) RenameResource(ctx context.Context, name, newName string) error {
	return s.edit(ctx, editKind, "rename "+name+" to "+newName, func(current *state.State) (journal.Edit, error) {
		return proposeRename(current, name, newName)
	})
}

func proposeRename(current *state.State, name, newName string) (journal.Edit, error) {
	from, err := resolve(current.Records(), name)
	to := from.WithName(newName)
	records := slices.Clone(current.Records())
	for _, operation := range current.Pending() {
		records = append(records, operation.Record)
	}
	namesake := slices.IndexFunc(records, func(record *state.Record) bool { return record.URN.Name() == newName })
	switch {
	case err != nil:
	case newName == "":
		err = errors.New("a resource's name cannot be empty")
	case from.Type() == urn.StackType:
		err = errors.New("the root resource is named after the stack: use `corbel stack rename`")
	case namesake >= 0:
		err = fmt.Errorf("a resource of that name exists already: %s", records[namesake].URN)
	}
	// The fold leads every edge, and any old object, to a live record's new name.
	var entry state.Entry
	for _, record := range current.Generations(from) {
		if record = record.Copy(); !record.Condemned {
			record.URN, entry.Put = to, append(entry.Put, record)
		}
	}
	if err == nil && (len(entry.Put) == 0 || current.PendingOn(entry.Put[0].Key) != nil) {
		err = fmt.Errorf("%s is in doubt or awaits deletion, and cannot be renamed", name)
	}
	return journal.Edit{Entries: []state.Entry{entry}}, err
}

// Mark is a flag on a resource's record.
type Mark string

// The marks.
const (
	// Protected resources cannot be deleted. The next update sets the mark as the program says.
	Protected Mark = "protect"
	// Tainted resources are replaced by the next update.
	Tainted Mark = "taint"
)

// SetMark sets or clears a mark on the named resources, or with no names on all that can have
// it. It counts the records that it changed.
func (s *Stack) SetMark(ctx context.Context, mark Mark, set bool, names ...string) (changed int, err error) {
	if mark != Protected && mark != Tainted {
		return 0, fmt.Errorf("%q is not a mark", mark)
	}
	verb := string(mark)
	if !set {
		verb = "un" + verb
	}
	err = s.edit(ctx, editKind, verb+" "+describeNames(names, len(names) == 0), func(current *state.State) (edit journal.Edit, err error) {
		picked, err := pick(current, names)
		if len(names) == 0 {
			picked = current.Records()
		}
		var entry state.Entry
		for _, record := range picked {
			marked := record.Copy()
			flag, markable := &marked.Protect, !record.IsRoot() && !record.URN.IsDefaultProvider()
			if mark == Tainted {
				flag, markable = &marked.Taint, record.HasObject() && !record.External
			}
			switch {
			case record.Condemned || *flag == set:
			case markable || !set:
				*flag, entry.Put = set, append(entry.Put, marked)
			case len(names) > 0:
				err = errors.Join(err, fmt.Errorf("%s has no object of its own to %s", record.URN.Name(), verb))
			}
		}
		if changed = len(entry.Put); changed > 0 {
			edit.Entries = []state.Entry{entry}
		}
		return edit, err
	})
	return changed, err
}
