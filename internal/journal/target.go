package journal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
)

// Kinds of update that decide where a rollback goes.
const (
	KindRollback = "rollback"
	KindImport   = "import"
	KindMove     = "move"
)

// Target is the point in a stack's history that a rollback returns to.
type Target struct {
	// Number is the update that ends there, or 0 for the empty stack. Last is its last entry.
	Number int
	Last   store.Seq
	// Undo says that only a failed update, and attempts to roll that back, have come since.
	Undo bool
}

// kindResourceImport is the Kind of `corbel import`, which a rollback takes back by forgetting the objects.
const kindResourceImport = "resource-import"

// changesObjects is false for an update that changed nothing, or only edited the records.
func (u Update) changesObjects() bool {
	return slices.Contains([]string{"update", "destroy", KindRollback, kindResourceImport}, u.Kind) && (u.Last > u.After || u.Result == InProgress)
}

// FirstChange is the entry after which the update began to change things.
func (u Update) FirstChange() store.Seq { return u.After + store.Seq(u.Readings) }

// settles reports whether an update left the stack as somebody wanted it, even if it changed nothing.
func (u Update) settles() bool {
	return u.Result == Succeeded && !u.Partial && slices.Contains([]string{"update", "destroy", KindRollback, kindResourceImport}, u.Kind)
}

// ChooseTarget finds the end of the update numbered to in a history that is newest first. If
// to is nil, it finds where the stack stood before its latest change.
func ChooseTarget(history []Update, to *int) (Target, error) {
	if len(history) == 0 {
		return Target{}, errors.New("the stack has no update to roll back")
	}
	var target Target
	var err error
	if to != nil {
		target.Number = *to
	} else if target, err = stepBack(history); err != nil {
		return target, err
	}
	reached, err := Numbered(history, target.Number)
	if err != nil {
		return target, err
	}
	target.Last = reached.Last
	for _, later := range history {
		// What a failed update found by reading is not for its undoing to change.
		if target.Undo && later.Number == target.Number+1 {
			target.Last = later.FirstChange()
		}
		switch {
		case later.Number <= target.Number:
		case later.Migration != "":
			return target, diag.Errorf(diag.Pos{}, "a rollback cannot cross update %d, which is part of the migration %s", later.Number, later.Migration).
				WithHint("What a migration did is not in the state alone. Write another that reverses it.")
		case later.Kind == KindMove:
			return target, diag.Errorf(diag.Pos{}, "a rollback cannot cross update %d, which moved resources between stacks", later.Number).
				WithHint("It would delete them, or create them again. `corbel state move` can move them back.")
		case later.Kind == KindImport:
			return target, diag.Errorf(diag.Pos{}, "a rollback cannot cross update %d, which imported a whole state", later.Number).
				WithHint("Corbel did not make those objects, so it cannot tell which to delete.")
		}
	}
	return target, nil
}

// Numbered finds an update in a history that is newest first. Update 0 ends before the first.
func Numbered(history []Update, number int) (Update, error) {
	if at := slices.IndexFunc(history, func(u Update) bool { return u.Number == number }); at >= 0 {
		return history[at], nil
	}
	if len(history) == 0 || number < 0 || number > history[0].Number {
		return Update{}, diag.Errorf(diag.Pos{}, "there is no update %d", number).WithHint("`corbel stack history` lists them.")
	}
	oldest := history[len(history)-1]
	if oldest.Number > 1 {
		return Update{}, fmt.Errorf("update %d has been pruned from the history, which begins with update %d", number, oldest.Number)
	}
	return Update{Last: oldest.After}, nil
}

func stepBack(history []Update) (Target, error) {
	upTo, settled := history[0].Number, false
	for i, update := range history {
		switch {
		case update.Number > upTo:
		case update.Restores != nil && update.settles():
			upTo, settled = *update.Restores, true // so that a second rollback goes further back, not forward again
		case update.Restores != nil && !settled:
			return Target{Number: *update.Restores, Undo: update.Undoes}, nil
		case !update.changesObjects():
			settled = settled || update.settles()
		default:
			// A failed update before it left no state that anyone chose.
			target := Target{Number: update.Number - 1, Undo: !settled && !update.settles()}
			for _, earlier := range history[i+1:] {
				if earlier.settles() || earlier.Partial || earlier.Kind == KindImport || earlier.Kind == KindMove || earlier.Migration != "" {
					break
				} else if earlier.changesObjects() {
					target.Number = earlier.Number - 1
				}
			}
			if target.Number == 0 && !target.Undo {
				return target, diag.Errorf(diag.Pos{}, "there is no earlier state to return to, other than the empty stack").
					WithHint("`corbel destroy` deletes everything.")
			}
			return target, nil
		}
	}
	return Target{}, errors.New("no update in the history has changed anything that a rollback could undo")
}
