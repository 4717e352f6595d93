package corbel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/export"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// AdoptPulumiOptions say which of Pulumi's stacks to take over.
type AdoptPulumiOptions struct {
	// Source is an export's path, or a backend's folder, file:// URL or s3:// URL.
	Source string
	// Export, if set, is read instead, and Source only names it in messages.
	Export io.Reader
	// Stack may be empty where the source has only one of the workspace's project.
	Stack string
	// SecretsProvider is as in InitOptions. By default the stack keeps the one it has.
	SecretsProvider string
}

// PulumiAdoption says what AdoptPulumi took over.
type PulumiAdoption struct {
	Stack *Stack
	// From is the file that was read.
	From string
	// Resources counts all but providers and the stack's own record.
	Resources, Providers, Secrets, Tags int
	// Plugins lists, as "NAME VERSION", those of Pulumi's plugins that the records need.
	Plugins []string
	// InDoubt lists the resources whose last operation Pulumi did not see end.
	InDoubt []string
}

// AdoptPulumi makes a stack from one of Pulumi's, which it only reads, and selects it. It calls no
// provider, and refuses a stack that the store already has, unless that was never updated.
func (w *Workspace) AdoptPulumi(ctx context.Context, options AdoptPulumiOptions) (*PulumiAdoption, error) {
	asked, err := w.askedProvider(options.SecretsProvider)
	if err != nil {
		return nil, err
	}
	backup, name, err := w.readPulumiStack(ctx, options)
	if err != nil {
		return nil, err
	}
	var keyErr error
	cipher := secret.NewLazy(func() (key *secret.Key, _ error) {
		key, keyErr = w.pulumiKey(ctx, backup.Stack.Secrets, asked)
		return key, keyErr
	})
	entry, err := backup.Entry(cipher)
	if err != nil {
		return nil, w.adviseOnPulumiState(err, backup.Stack.Secrets, keyErr)
	}
	ledger, err := importedLedger(backup)
	if err != nil {
		return nil, err
	}
	if _, err := w.openStore(ctx); err != nil {
		return nil, w.adviseOnSharedSetting(err)
	}
	s, err := w.locate(ctx, organization+"/"+name.project+"/"+name.name, "")
	if err != nil {
		return nil, err
	}
	if err := s.prepareAdoption(ctx, backup, asked); err != nil {
		return nil, err
	}
	if s.project != nil && !w.inline() {
		choice, err := w.selection()
		if err == nil {
			err = choice.Set(s.Name())
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.commitPulumiState(ctx, entry, backup.Stack.Tags, ledger, cipher); err != nil {
		return nil, err
	}
	for _, warning := range backup.Warnings {
		w.report(warning)
	}
	return describeAdoption(s, backup, entry), nil
}

// adviseOnSharedSetting explains a store's refusal where one setting names the store of both tools.
func (w *Workspace) adviseOnSharedSetting(err error) error {
	named, _ := w.backend()
	if named.namedBy != "backend.url" && named.namedBy != "PULUMI_BACKEND_URL" {
		return err
	}
	problem := diag.From(err)[0]
	return problem.WithHint("%s tells both tools where to keep state, and Corbel needs a store of its own. "+
		"Set CORBEL_BACKEND_URL, which comes first and which Pulumi ignores (file://~/.corbel is the local store), or change or remove %[1]s. Then adopt again.", named.namedBy)
}

// prepareAdoption leaves s a stack in the store that has never been updated, tied to its config file.
func (s *Stack) prepareAdoption(ctx context.Context, backup *export.Backup, asked string) error {
	if err := s.checkPulumiConfig(); err != nil {
		return err
	}
	switch err := s.find(ctx); {
	case err == nil:
		if err := cmp.Or(s.checkNeverUpdated(ctx), s.checkIdentity(ctx, true), s.checkProviderAsked(asked), s.checkConfigOpens(s.configCipher)); err != nil {
			return err
		}
		if s.config == nil || s.project.Inline || s.config.Settings().StackID != "" {
			return nil
		}
		s.bindConfig()
		return s.config.Save()
	case !errors.Is(err, ErrNoStack):
		return err
	case s.config != nil && s.config.Settings().StackID != "":
		return diag.Errorf(s.config.Pos(""), "this file belongs to a stack that Corbel already keeps (id %s), and this store does not have that under the name '%s'", s.config.Settings().StackID, s.Name()).
			WithHint("%s", cmp.Or(s.adviseOnOwner(ctx), "If it has been adopted into another store, run `corbel login URL`. If that stack is no longer used, take `corbel:stack` out of the file and adopt again."))
	}
	provider, made, err := s.adoptedProvider(ctx, backup, asked)
	if err != nil {
		return err
	}
	s.stored.Adopting = true
	if err = s.createWith(ctx, strings.ToLower(rand.Text()), provider); err == nil && made {
		s.workspace.warnOfKeyFile(provider)
	}
	return err
}

func (s *Stack) commitPulumiState(ctx context.Context, entry state.Entry, tags map[string]string, ledger *migrate.Ledger, from value.Cipher) error {
	key, err := s.unlock(ctx)
	if err != nil {
		return err
	}
	if err := ledger.Recode(value.Codec{Cipher: from}, value.Codec{Cipher: key}); err != nil {
		return err
	}
	return s.commitAdoption(ctx, entry, "adopt from Pulumi", func() {
		s.stored.Tags, s.stored.Migrations = mergedTags(s.stored.Tags, tags), ledger.Encode()
	})
}

func describeAdoption(s *Stack, backup *export.Backup, entry state.Entry) *PulumiAdoption {
	adoption := &PulumiAdoption{Stack: s, From: backup.Pos().File, Tags: len(backup.Stack.Tags)}
	plugins := map[string]bool{}
	for _, record := range entry.Put {
		switch pkg := record.Package; {
		case record.IsProvider():
			adoption.Providers++
			if name := urn.Package(record.Type); pkg.Source == "pulumi:"+name && name != "pulumi" && !strings.HasPrefix(name, "pulumi-") {
				plugins[strings.TrimSpace(name+" "+pkg.Version)] = true
			}
		case !record.IsRoot():
			adoption.Resources++
		}
		for node := range value.List(record.Inputs, record.Outputs).Nodes() {
			if node.IsSecret() {
				adoption.Secrets++
			}
		}
	}
	for _, operation := range entry.Begin {
		adoption.InDoubt = append(adoption.InDoubt, operation.Record.URN.Name())
	}
	adoption.Plugins = slices.Sorted(maps.Keys(plugins))
	return adoption
}
