package export

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// MaxSize bounds an export that is read.
const MaxSize = 2 << 30

// Backup is an export that has been parsed but not decrypted.
type Backup struct {
	// Stack has no ID if Pulumi wrote the export, and no names if that is also empty.
	Stack Stack
	name  string
	body  *deployment
}

// Parse reads an export, which messages call name.
func Parse(name string, data []byte) (*Backup, error) {
	file := diag.Pos{File: name}
	data, err := yamldoc.DecodeText(data)
	if err != nil {
		return nil, diag.Errorf(file, "%v", err)
	}
	var doc document
	err = json.Unmarshal(data, &doc)
	switch {
	case doc.Version > featureVersion:
		return nil, diag.Errorf(file, "%v", diag.NewerFormat{Found: doc.Version, Known: featureVersion})
	case doc.Deployment != nil && doc.Deployment.Corbel.Version > extensionVersion:
		return nil, diag.Errorf(file, "%v", diag.NewerFormat{Found: doc.Deployment.Corbel.Version, Known: extensionVersion})
	case err != nil:
		return nil, describeJSONError(file, data, err)
	case doc.Deployment == nil || doc.Version < plainVersion:
		return nil, diag.Errorf(file, "this is not a stack export of version %d or %d", plainVersion, featureVersion).
			WithHint("Make one with `corbel stack export` or `pulumi stack export`.")
	}
	for _, feature := range doc.Features {
		if !slices.Contains([]string{taintFeature, replaceWithFeature, byteStringFeature}, feature) {
			return nil, diag.Errorf(file, "the export uses the feature %q, which Corbel does not have", feature)
		}
	}
	body := doc.Deployment
	backup := &Backup{Stack: body.Corbel.Stack, name: name, body: body}
	if backup.Stack.Secrets = (secret.Provider{Type: body.Secrets.Type, State: body.Secrets.State.Salt}); body.Secrets.Type == keyFileProvider {
		backup.Stack.Secrets = secret.Provider{Type: secret.KeyFile, State: body.Secrets.State.KeyID}
	}
	if len(body.Resources) > 0 {
		backup.Stack.Project, backup.Stack.Name = body.Resources[0].URN.Project(), body.Resources[0].URN.Stack()
	}
	return backup, nil
}

func describeJSONError(pos diag.Pos, data []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = mismatch.Offset, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "an export"), mismatch.Value)
	}
	if offset > 0 {
		pos.Line = 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte{'\n'})
	}
	return diag.Errorf(pos, "the export is damaged: %v", err)
}

// Entry is the journal entry that makes a state the backup's. It has passed the integrity check.
func (b *Backup) Entry(cipher value.Cipher) (state.Entry, error) {
	entry, err := b.entry(value.Codec{Cipher: cipher})
	if err == nil {
		trial := state.New()
		if err = trial.Apply(entry); err == nil {
			err = trial.Check()
		}
	}
	if err == nil {
		return entry, nil
	}
	problems := diag.From(err)
	for i := range problems {
		problems[i].Pos = diag.Pos{File: b.name}
	}
	return state.Entry{}, problems
}

func (b *Backup) entry(codec value.Codec) (state.Entry, error) {
	entry := state.Entry{Reset: true}
	for _, stored := range b.body.Resources {
		record, err := stored.Load(codec)
		if err != nil {
			return entry, err
		}
		if record.URN.Stack() != b.Stack.Name || record.URN.Project() != b.Stack.Project {
			return entry, fmt.Errorf("%q is not a resource of the stack %s/%s, as the first is", record.URN, b.Stack.Project, b.Stack.Name)
		}
		if record.IsProvider() && record.Package.Source == "" {
			name, version := urn.Package(record.Type), record.Inputs.Get("version").Text()
			record.Package.Source, record.Package.Version, record.Package.AskedVersion = "pulumi:"+name, version, version
		}
		entry.Put = append(entry.Put, record)
	}
	// Keys are given anew, in the order of those found: a file may have been edited by hand.
	byAge := slices.Clone(entry.Put)
	slices.SortStableFunc(byAge, func(a, b *state.Record) int { return cmp.Compare(a.Key, b.Key) })
	for i, record := range byAge {
		record.Key = state.Key(i + 1)
	}
	for i, stored := range b.body.Pending {
		operation, err := stored.Load(codec)
		if err != nil {
			return entry, err
		}
		switch operation.Action {
		case state.Creating, state.Updating, state.Deleting:
			entry.Begin = append(entry.Begin, attach(operation, entry.Put, state.Key(len(byAge)+i+1)))
		case "reading", "importing": // these changed nothing
		default:
			return entry, fmt.Errorf("%s has a pending operation of the unknown type %q", operation.Record.URN, operation.Action)
		}
	}
	return entry, nil
}

// attach ties a pending operation to its record, or to a fresh key if it has none.
func attach(operation *state.Operation, records []*state.Record, fresh state.Key) *state.Operation {
	subject := operation.Record
	operation.ID, subject.Key = cmp.Or(operation.ID, rand.Text()), fresh
	for _, record := range records {
		if record.URN == subject.URN && record.Condemned == subject.Condemned && (!record.Condemned || record.ID.Equal(subject.ID)) {
			subject.Key = record.Key
		}
	}
	if operation.Action != state.Creating {
		operation.Record = &state.Record{Key: subject.Key, URN: subject.URN, Type: subject.Type, PendingReplacement: subject.PendingReplacement}
	}
	return operation
}
