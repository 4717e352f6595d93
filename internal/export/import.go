package export

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	// Warnings say what does not carry over.
	Warnings diag.List
	name     string
	body     *deployment
}

// Pos is the export's place in messages.
func (b *Backup) Pos() diag.Pos { return diag.Pos{File: b.name} }

// Parse reads an export, or a state file of one of Pulumi's backends, which messages call name.
func Parse(name string, data []byte) (*Backup, error) {
	file := diag.Pos{File: name}
	data, err := yamldoc.DecodeText(data)
	if err != nil {
		return nil, diag.Errorf(file, "%v", err)
	}
	var doc document
	if err = json.Unmarshal(data, &doc); doc.Deployment == nil && doc.Checkpoint != nil {
		doc.Deployment = doc.Checkpoint.deployment()
	}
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
	body := doc.Deployment
	backup := &Backup{Stack: body.Corbel.Stack, name: name, body: body}
	if backup.Stack.Secrets = (secret.Provider{Type: body.Secrets.Type, State: body.Secrets.State.Salt}); body.Secrets.Type == keyFileProvider {
		backup.Stack.Secrets = secret.Provider{Type: secret.KeyFile, State: body.Secrets.State.KeyID}
	} else if body.Secrets.Type == secret.Cloud {
		backup.Stack.Secrets.URL, backup.Stack.Secrets.State = body.Secrets.State.URL, body.Secrets.State.EncryptedKey
	}
	if len(body.Resources) > 0 {
		backup.Stack.Project, backup.Stack.Name = body.Resources[0].URN.Project(), body.Resources[0].URN.Stack()
	} else if len(body.Pending) > 0 {
		backup.Stack.Project, backup.Stack.Name = body.Pending[0].Resource.URN.Project(), body.Pending[0].Resource.URN.Stack()
	} else if doc.Checkpoint != nil {
		backup.Stack.Project, backup.Stack.Name = doc.Checkpoint.names()
	}
	if err := backup.checkFeatures(doc.Features); err != nil {
		return nil, err
	}
	return backup, nil
}

func describeJSONError(pos diag.Pos, data []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = mismatch.Offset, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.Replace(mismatch.Field, "StoredRecord.", "", 1), "an export"), mismatch.Value)
	}
	if offset > 0 {
		pos.Line = 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte{'\n'})
	}
	if len(bytes.TrimSpace(data)) == 0 {
		err = errors.New("it is empty")
	} else if isCutShort(err) {
		err = errors.New("it is cut short")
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
		problems[i].Pos = b.Pos()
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
		if err := b.checkOwn(record); err != nil {
			return entry, err
		}
		// An old object follows its resource to a name of another type.
		if record.Key == 0 && record.Type != record.URN.Type() && !record.Condemned && !record.PendingReplacement {
			return entry, fmt.Errorf("%s has the type %q, which is not that in its name", record.URN, record.Type)
		}
		if record.IsProvider() && record.Package.Source == "" {
			identify(record)
		}
		if record.IsProvider() {
			fromPulumi(record)
		}
		entry.Put = append(entry.Put, record)
	}
	for _, stored := range b.body.Pending {
		if stored.Type == "reading" || stored.Type == "importing" { // these changed nothing
			continue
		}
		operation, err := stored.Load(codec)
		if err != nil {
			return entry, err
		}
		if err := b.checkOwn(operation.Record); err != nil {
			return entry, err
		}
		if operation.Since.IsZero() { // Pulumi notes only when it last wrote the state
			operation.Since = b.body.Manifest.Time
		}
		entry.Begin = append(entry.Begin, operation)
	}
	assignKeys(entry)
	return entry, nil
}

func (b *Backup) checkOwn(record *state.Record) error {
	if _, err := urn.Parse(string(record.URN)); err != nil {
		return err
	}
	if record.URN.Stack() != b.Stack.Name || record.URN.Project() != b.Stack.Project {
		return fmt.Errorf("%q is not a resource of the stack %s/%s, as the first is", record.URN, b.Stack.Project, b.Stack.Name)
	}
	return nil
}

// assignKeys keeps the keys and operation IDs that an export has, because late results refer
// to them. Pulumi's exports have none, and one that was edited by hand may repeat some.
func assignKeys(entry state.Entry) {
	const largestKept = 1 << 53
	fresh, taken := state.Key(0), map[state.Key]bool{0: true}
	subjects := slices.Clone(entry.Put)
	for _, operation := range entry.Begin {
		subjects = append(subjects, operation.Record)
	}
	for _, record := range subjects {
		if record.Key > largestKept {
			record.Key = 0
		}
		fresh = max(fresh, record.Key)
	}
	claim := func(record *state.Record) {
		if taken[record.Key] {
			fresh++
			record.Key = fresh
		}
		taken[record.Key] = true
	}
	for _, record := range entry.Put {
		claim(record)
	}
	named := map[string]bool{"": true}
	for _, operation := range entry.Begin {
		if named[operation.ID] {
			operation.ID = rand.Text()
		}
		named[operation.ID] = true
		subject := operation.Record
		if record := recordOf(subject, entry.Put); record != nil {
			subject.Key = record.Key
		} else {
			claim(subject)
		}
		if operation.Action != state.Creating {
			operation.Record = &state.Record{Key: subject.Key, URN: subject.URN, Type: subject.Type, PendingReplacement: subject.PendingReplacement}
		}
	}
}

// recordOf finds the record that a pending operation is about, or returns nil.
func recordOf(subject *state.Record, records []*state.Record) (found *state.Record) {
	for _, record := range records {
		// A replacement may come with a new name, which its record has yet to take.
		named := record.URN == subject.URN || slices.Contains(subject.Aliases, record.URN)
		if !named || record.Condemned != subject.Condemned {
			continue
		}
		if subject.Key != 0 && record.Key == subject.Key {
			return record
		}
		if record.URN == subject.URN && (!record.Condemned || record.ID.Equal(subject.ID)) {
			found = record
		}
	}
	return found
}
