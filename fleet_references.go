package corbel

import (
	"context"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/yaml"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// declaredReferences are those that the text of the stack's program shows.
func (s *Stack) declaredReferences() []string {
	settings, _ := s.given.Resolve(s.project, s.config, secret.Locked) // the run reports its problems
	return yaml.StackReferences(s.project, program.Info{Organization: organization, Project: s.Project(), Stack: s.Name(), Config: settings})
}

// ties has the references that a stack's state records. err says that there may be more.
type ties struct {
	references []string
	err        error
}

// tiesOf reads several stacks at once, and passes over those that are nil.
func tiesOf(ctx context.Context, stacks []*Stack) []ties {
	all, slots := make([]ties, len(stacks)), make(chan struct{}, defaultFleetParallel)
	var reading sync.WaitGroup
	for i, s := range stacks {
		if s != nil {
			slots <- struct{}{}
			reading.Go(func() {
				defer func() { <-slots }()
				// Only a reference whose name is a secret needs the stack's key.
				if all[i] = s.ties(ctx, false); slices.Contains(all[i].references, "") {
					unlocked := s.ties(ctx, true) // if that fails, the open names still count
					all[i] = ties{slices.Concat(all[i].references, unlocked.references), unlocked.err}
				}
			})
		}
	}
	reading.Wait()
	return all
}

// ties gives "" for a name that is a secret, unless secrets are asked for.
func (s *Stack) ties(ctx context.Context, secrets bool) (found ties) {
	current, err := s.load(ctx, secrets)
	if err != nil {
		return ties{err: err}
	}
	records := current.Records()
	if objectsIn(current) > 0 {
		records, found.err = s.withRecordsBeforeDestroy(ctx, records, secrets)
	}
	for _, record := range records {
		if record.Type == urn.StackReferenceType {
			found.references = append(found.references, record.ID.Text())
		}
	}
	return found
}

// withRecordsBeforeDestroy adds the records that the stack had before the destroys since its last
// good update. One that stops halfway may drop a reference, and keep objects that still need the other stack.
func (s *Stack) withRecordsBeforeDestroy(ctx context.Context, records []*state.Record, secrets bool) ([]*state.Record, error) {
	const lookBack = 50
	updates, err := journal.History(ctx, s.store, s.stored.ID, lookBack)
	var first *journal.Update
	for _, update := range updates {
		if update.Kind == string(event.KindUpdate) && update.Result == journal.Succeeded {
			break
		} else if update.Kind == string(event.KindDestroy) {
			first = &update
		}
	}
	if err != nil || first == nil {
		return records, err
	}
	cipher, err := s.stateCipher(ctx, secrets)
	if err != nil {
		return records, err
	}
	earlier, err := journal.Past(ctx, s.store, s.stored.ID, cipher, first.After, nil)
	if err != nil {
		return records, err
	}
	return slices.Concat(records, earlier.Records()), nil
}

// objectsIn counts what a stack manages, or may.
func objectsIn(current *state.State) int {
	count := len(current.Pending())
	for _, record := range current.Records() {
		if record.HasObject() && !record.External {
			count++
		}
	}
	return count
}
