package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Imports make an update record existing objects, with no program, and do nothing else. Its
// preview finds them all. Its apply asks no provider, and records what the preview found in one entry.
type Imports struct {
	Wanted []*Import
	// Found is called at the end of a preview that has found everything. An error fails the preview.
	Found func(expected *state.State) error

	byGoal  map[*program.Goal]*Import
	tracked map[identity][]*state.Record
	entry   state.Entry
	steps   []*event.Step
}

// Import is one object to record, or a component to record others under.
type Import struct {
	// Goal has no inputs. Its Type has any spelling, and the preview makes it canonical.
	// Its Provider, and its Parent if that is not Under, are records of the stack.
	Goal  program.Goal
	Under *Import
	// Properties, if any, are the only inputs to declare.
	Properties []string

	// The preview sets the rest. Inputs are what declares the object.
	URN            urn.URN
	Inputs         value.Value
	Schema         schema.Package
	Implementation providers.Implementation

	done chan struct{}
	step *event.Step
}

func (r *run) importAll() {
	if !r.preview {
		r.recordImports()
		return
	}
	if len(r.doubts) > 0 {
		r.Report(diag.Diagnostic{Message: "nothing is imported while anything is in doubt", Hint: "Settle that first, with `corbel recover`."})
		return
	}
	before := r.state.Clone()
	r.Imports.index(before)
	if r.standInForRecords(); before.Root() == nil {
		r.register(&program.Goal{Type: urn.StackType, Name: r.Project + "-" + r.Stack})
	}
	var finding sync.WaitGroup
	for _, wanted := range r.Imports.Wanted {
		finding.Go(func() {
			defer close(wanted.done)
			r.importOne(wanted)
		})
	}
	finding.Wait()
	for _, wanted := range r.Imports.Wanted {
		if wanted.step != nil {
			r.fail(nil, r.finishImport(wanted))
		}
	}
	if !r.healthy() {
		return
	}
	r.Imports.steps = r.summarize().Steps
	r.Imports.entry.Put = slices.DeleteFunc(r.state.Ordered(), func(record *state.Record) bool {
		earlier := before.Get(record.Key)
		return earlier != nil && earlier.SameAs(record)
	})
	r.fail(nil, r.Imports.Found(r.state))
}

func (r *run) recordImports() {
	if r.stopped() {
		return
	}
	wait, err := r.commit(func() state.Entry { return r.Imports.entry })
	if err == nil {
		err = wait()
	}
	if err != nil {
		r.fail(nil, err)
		return
	}
	for _, step := range r.Imports.steps {
		r.finish(step)
	}
}

func (all *Imports) index(current *state.State) {
	all.byGoal, all.tracked = map[*program.Goal]*Import{}, map[identity][]*state.Record{}
	for _, wanted := range all.Wanted {
		all.byGoal[&wanted.Goal], wanted.done, wanted.step = wanted, make(chan struct{}), nil
	}
	for _, record := range current.Records() {
		all.track(record)
	}
}

// standInForRecords declares the stack's records as they are, so that imports can name them.
func (r *run) standInForRecords() {
	done := make(chan struct{})
	close(done)
	for _, record := range r.state.Records() {
		d := &declaration{urn: record.URN, key: record.Key, custom: record.Custom, done: done, standing: kept}
		switch {
		case record.Condemned:
		case record.URN.IsDefaultProvider() && len(r.state.Served(record)) == 0: // free to take today's config
		case record.URN.IsDefaultProvider():
			r.defaults[d.urn] = sync.OnceValue(func() *declaration {
				if err := r.keepDefaultProvider(d, record); err != nil {
					d.standing = failed
					r.fail(d, err)
				}
				return d
			})
		default:
			if provider := record.Provider.URN; provider != "" && !provider.IsDefaultProvider() {
				d.inherited.Providers = map[string]urn.URN{urn.Package(record.Type): provider}
			}
			d.inherited.RetainOnDelete, d.inherited.DeletedWith = &record.RetainOnDelete, record.DeletedWith
			r.declared[d.urn], r.owners[d.key] = d, d
		}
	}
}

// keepDefaultProvider refuses new config, which would either change the provider's record or
// have the object found in one account and recorded in another.
func (r *run) keepDefaultProvider(d *declaration, record *state.Record) (err error) {
	if d.provider, err = r.startProvider(record, value.Null(), true); err != nil {
		return err
	}
	changed, _, err := r.configChange(record, d.provider)
	if err == nil && changed {
		return diag.Diagnostic{
			Message: fmt.Sprintf("the config of the %s provider has changed since the stack's last update", urn.Package(record.Type)),
			Hint:    "Run `corbel up` first.",
		}
	}
	return err
}

func (r *run) importOne(wanted *Import) {
	goal := &wanted.Goal
	if wanted.Under != nil {
		<-wanted.Under.done
		goal.Parent = wanted.Under.URN
	}
	err := r.resolveType(wanted)
	d := &declaration{urn: urn.New(r.Stack, r.Project, goal.Parent, goal.Type, goal.Name), locate: goal.Locate}
	if err == nil {
		err = locked(r, func() error { return r.checkPlace(wanted, d.urn) })
	}
	if err != nil {
		r.fail(d, err)
	} else if d = r.register(goal); d.standing == settled {
		wanted.URN = d.urn
	}
}

func (r *run) resolveType(wanted *Import) (err error) {
	goal := &wanted.Goal
	if !goal.Custom {
		return nil
	}
	asked := goal.Package(goal.Type)
	if provider := locked(r, func() *state.Record { return r.state.Live(goal.Provider) }); provider != nil && provider.Type == urn.ProviderType(asked.Name) {
		asked = askedFor(provider)
	}
	if wanted.Schema, err = r.Schema(r.ctx, asked); err != nil {
		return err
	}
	described, err := schema.ResolveResource(wanted.Schema, goal.Type)
	if err != nil {
		return err
	} else if described.Component {
		return errNotAdoptable
	}
	goal.Type, goal.Inputs = described.Token, value.Map()
	goal.AddImplied(described.Implied)
	goal.Aliases = nil // they would take over a record
	for i, name := range wanted.Properties {
		property := described.Inputs.Property(name)
		if property == nil {
			return diag.Diagnostic{Message: fmt.Sprintf("its type has no input %q", name), Hint: diag.Suggest(name, described.Inputs.PropertyNames())}
		}
		wanted.Properties[i] = property.Name
	}
	return nil
}

// checkPlace refuses a name that is taken, and a parent or provider that is not there. The caller holds the lock.
func (r *run) checkPlace(wanted *Import, u urn.URN) error {
	if d := r.declared[u]; len(r.state.Generations(u)) > 0 && (d == nil || (d.finished() && d.standing == kept)) {
		return diag.Diagnostic{Message: "the stack has a resource of this type and name already", Hint: "Import the object under another name."}
	}
	for _, needed := range []urn.URN{wanted.Goal.Parent, wanted.Goal.Provider} {
		if needed != "" && r.declared[needed] == nil {
			hint := "`corbel stack --show-urns` lists its resources."
			if needed.IsDefaultProvider() {
				hint = "A default provider is used without being named."
			}
			return diag.Diagnostic{Message: "the stack has no declared resource " + string(needed), Hint: hint}
		}
	}
	if strings.ContainsFunc(wanted.Goal.Name, func(c rune) bool { return c < ' ' }) {
		return fmt.Errorf("its name %q has a control character", wanted.Goal.Name)
	}
	return nil
}
