package corbel

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/export"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Export returns the state in Pulumi's format, with all that Import needs to restore it.
// Secrets are under the key of the stack's secrets provider, unless showSecrets.
// What Pulumi could not read or manage is reported in warnings.
func (s *Stack) Export(ctx context.Context, showSecrets bool) ([]byte, error) {
	current, err := s.peek(ctx, true)
	if moving := s.checkNotMoving(); current == nil || moving != nil {
		return nil, cmp.Or(moving, err)
	} else if err != nil { // an export is how such a state gets repaired
		s.workspace.report(diag.Warningf(diag.Pos{}, "%v", err))
	}
	return s.export(current, s.stored.Migrations, showSecrets)
}

func (s *Stack) export(current *state.State, ledger json.RawMessage, showSecrets bool) ([]byte, error) {
	key, err := s.workspace.keys.Key(s.stored.Secrets)
	if err != nil {
		return nil, err
	}
	described := export.Stack{
		ID: s.stored.ID, Project: s.Project(), Name: s.Name(), Tags: s.stored.Tags, Secrets: s.stored.Secrets,
		Unconfirmed: s.stored.Unconfirmed, GivenConfig: s.stored.GivenConfig,
	}
	codec := value.Codec{Cipher: key, Plaintext: showSecrets}
	if described.Migrations, err = s.exportLedger(ledger, codec); err != nil {
		return nil, err
	}
	for _, warning := range append(export.Obstacles(current, s.stored.Secrets, showSecrets), s.projectObstacles(ledger)...) {
		s.workspace.report(warning)
	}
	return export.Encode(current, described, codec, "v"+project.PulumiVersion)
}

// projectObstacles names what Pulumi would lack of a stack besides its records.
func (s *Stack) projectObstacles(stored json.RawMessage) (warnings diag.List) {
	if ledger, err := migrate.Decode(stored); err == nil && len(ledger.Entries) > 0 {
		warnings = append(warnings, diag.Warningf(diag.Pos{}, "Pulumi has no migrations, and would drop the record of this stack's %s", diag.Count(len(ledger.Entries), "migration")).
			WithHint("Finish any that has begun. Under Pulumi, the program must describe the last stage alone."))
	}
	if s.project == nil || s.project.Inline {
		return warnings
	}
	file := diag.Pos{File: filepath.Base(s.project.File)}
	if strings.HasPrefix(file.File, "Corbel.") {
		warnings = append(warnings, diag.Warningf(file, "Pulumi does not read files of this name").WithHint("Rename the project file and the stack files from Corbel.* to Pulumi.*."))
	}
	if own := s.project.CorbelOnly(); len(own) > 0 {
		warnings = append(warnings, diag.Warningf(file, "Pulumi does not have these settings: %s", strings.Join(own, ", ")))
	}
	return warnings
}

// exportLedger is nil for no ledger, or one that knows nothing.
func (s *Stack) exportLedger(stored json.RawMessage, to value.Codec) (json.RawMessage, error) {
	ledger, err := migrate.Decode(stored)
	if err != nil || stored == nil || ledger.NeedsBaseline {
		return nil, err
	}
	err = ledger.Recode(value.Codec{Cipher: secret.NewLazy(s.dataKey)}, to)
	return ledger.Encode(), err
}

// ImportOptions say where an export goes.
type ImportOptions struct {
	// Stack is the selected one if empty, or failing that the export's own.
	Stack string
	// Source names the export in messages.
	Source string
	// Force accepts the export of a stack with another name, and renames its resources. It also
	// accepts one that lacks a protected object.
	Force bool
	// SecretsProvider is as in StackOptions.
	SecretsProvider string
}

// Import replaces a stack's state with an export, as one more update in its history. A stack
// that the store lacks is restored, unless its config file belongs to another.
func (w *Workspace) Import(ctx context.Context, from io.Reader, options ImportOptions) (*Stack, error) {
	data, err := io.ReadAll(io.LimitReader(from, export.MaxSize+1))
	if err != nil {
		return nil, err
	} else if len(data) > export.MaxSize {
		return nil, fmt.Errorf("%s is larger than %d GiB", options.Source, export.MaxSize>>30)
	}
	backup, err := export.Parse(options.Source, data)
	if err != nil {
		return nil, err
	}
	cipher := secret.NewLazy(func() (*secret.Key, error) {
		key, err := w.pulumiKey(ctx, backup.Stack.Secrets, options.SecretsProvider)
		if err != nil {
			err = fmt.Errorf("%w; an export made with --show-secrets needs no key", err)
		}
		return key, err
	})
	entry, err := backup.Entry(cipher)
	if err != nil {
		return nil, err
	}
	ledger, err := importedLedger(backup)
	if err != nil {
		return nil, err
	}
	for _, warning := range backup.Warnings {
		w.report(warning)
	}
	s, err := w.importTarget(ctx, backup.Stack, options)
	if err != nil {
		return nil, err
	}
	entry = entry.Renamed(func(u urn.URN) urn.URN {
		if u.Stack() != backup.Stack.Name || u.Project() != backup.Stack.Project {
			return u
		}
		return u.InStack(s.Name(), s.Project())
	})
	return s, s.edit(ctx, journal.KindImport, "", func(current *state.State) (journal.Edit, error) {
		if err := s.checkForgotten(current, entry, options.Force); err != nil {
			return journal.Edit{}, err
		}
		err := ledger.Recode(value.Codec{Cipher: cipher}, value.Codec{Cipher: secret.NewLazy(s.dataKey)})
		if err == nil {
			s.stored.Tags, s.stored.Migrations = mergedTags(s.stored.Tags, backup.Stack.Tags), ledger.Encode()
			s.stored.Unconfirmed = s.stored.Unconfirmed || backup.Stack.Unconfirmed
			s.stored.GivenConfig = union(s.stored.GivenConfig, backup.Stack.GivenConfig)
		}
		return journal.Edit{Entries: []state.Entry{entry}, Stack: &s.stored}, err
	})
}

func importedLedger(backup *export.Backup) (*migrate.Ledger, error) {
	ledger, err := migrate.Decode(backup.Stack.Migrations)
	if err != nil {
		return nil, diag.Errorf(backup.Pos(), "%v", err)
	}
	ledger.NeedsBaseline = ledger.NeedsBaseline || backup.Stack.Migrations == nil
	return ledger, nil
}

func mergedTags(own, imported map[string]string) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, own)
	maps.Copy(tags, imported)
	return tags
}

func (w *Workspace) importTarget(ctx context.Context, exported export.Stack, options ImportOptions) (*Stack, error) {
	name := options.Stack
	if name == "" {
		selected, err := w.Selected()
		if name = cmp.Or(selected, exported.Name); err != nil || name == "" {
			return nil, cmp.Or(err, errors.New("no stack is selected: name one with --stack"))
		}
	}
	s, err := w.locate(ctx, name, "")
	if err != nil {
		return nil, err
	}
	if exported.Name != "" && (exported.Name != s.Name() || exported.Project != s.Project()) && !options.Force {
		return nil, diag.Errorf(diag.Pos{File: options.Source}, "this is an export of %s/%s, not of %s/%s", exported.Project, exported.Name, s.Project(), s.Name()).
			WithHint("--force imports it anyway. Two stacks that track the same objects can delete each other's.")
	}
	missing := s.find(ctx)
	if missing == nil {
		return s, cmp.Or(s.checkIdentity(ctx, true), s.checkProviderAsked(options.SecretsProvider))
	}
	if !errors.Is(missing, ErrNoStack) || exported.Name != s.Name() {
		return nil, missing
	}
	if s.config != nil && cmp.Or(s.config.Settings().StackID, exported.ID) != exported.ID {
		return nil, missing
	}
	// An inline program has no folder, and so neither a config file nor a selection.
	if err := s.create(ctx, cmp.Or(exported.ID, strings.ToLower(rand.Text())), options.SecretsProvider, exported.Secrets); err != nil || s.project == nil {
		return s, err
	}
	return s, s.reselect("", s.Name())
}

// checkForgotten warns of the objects that an import leaves untracked, or refuses if one is protected.
func (s *Stack) checkForgotten(current *state.State, imported state.Entry, force bool) error {
	type object struct {
		urn urn.URN
		id  string
	}
	kept := map[object]bool{}
	for _, record := range imported.Put {
		kept[object{record.URN, record.ID.Text()}] = true
	}
	var warnings, refusals diag.List
	for _, record := range current.Records() {
		switch {
		case !record.HasObject() || record.External || kept[object{record.URN, record.ID.Text()}]:
		case record.Protect && !force:
			refusals = append(refusals, diag.Diagnostic{
				URN: record.URN, Message: fmt.Sprintf("it is protected, and the export lacks its object (ID %s)", record.ID),
				Hint: "--force imports the export anyway, and leaves the object untracked.",
			})
		default:
			warnings = append(warnings, diag.Diagnostic{
				Severity: diag.Warning, URN: record.URN, Message: fmt.Sprintf("the export lacks its object (ID %s), which is no longer tracked", record.ID),
			})
		}
	}
	if len(refusals) > 0 {
		return refusals
	}
	for _, warning := range warnings {
		s.workspace.report(warning)
	}
	return nil
}
