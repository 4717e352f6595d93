// Package export converts a state to and from Pulumi's deployment format. What a full backup
// needs beyond that lies in fields named "corbel", which Pulumi ignores.
package export

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	// Version 4 is version 3 with a list of the features that it uses.
	plainVersion, featureVersion = 3, 4
	extensionVersion             = 1

	keyFileProvider = "corbel-keyfile"

	hooksFeature, taintFeature, replaceWithFeature, byteStringFeature = "hooks", "taint", "replaceWith", "byteString"
)

type document struct {
	Version    int         `json:"version"`
	Features   []string    `json:"features,omitempty"`
	Deployment *deployment `json:"deployment"`
	Checkpoint *checkpoint `json:"checkpoint,omitempty"`
}

type deployment struct {
	Manifest  manifest                `json:"manifest"`
	Secrets   secretsProvider         `json:"secrets_providers,omitzero"`
	Resources []resource              `json:"resources,omitempty"`
	Pending   []state.StoredOperation `json:"pending_operations,omitempty"`
	Corbel    extension               `json:"corbel,omitzero"`
}

type manifest struct {
	Time    time.Time `json:"time"`
	Magic   string    `json:"magic"`
	Version string    `json:"version"`
}

type secretsProvider struct {
	Type  string `json:"type"`
	State struct {
		Salt  string `json:"salt,omitempty"`
		KeyID string `json:"keyId,omitempty"`
		// URL and EncryptedKey are those of a cloud provider.
		URL          string `json:"url,omitempty"`
		EncryptedKey string `json:"encryptedkey,omitempty"`
	} `json:"state"`
}

type extension struct {
	Version int `json:"version"`
	Stack
}

// Stack is what an export says of its stack.
type Stack struct {
	ID      string            `json:"id"`
	Project string            `json:"project"`
	Name    string            `json:"name"`
	Tags    map[string]string `json:"tags,omitempty"`
	Secrets secret.Provider   `json:"-"`
	// Unconfirmed says that the stack is adopted, and that no refresh has found its objects yet.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// GivenConfig lists the providers' config keys that the stack has from an application, not from a file.
	GivenConfig []string `json:"givenConfig,omitempty"`
	// Migrations is the stack's ledger, with its secrets as the export has them.
	Migrations json.RawMessage `json:"migrations,omitempty"`
}

// Encode writes a state. The codec's cipher must be that of stack.Secrets.
func Encode(current *state.State, stack Stack, codec value.Codec, engineVersion string) ([]byte, error) {
	magic := sha256.Sum256([]byte(engineVersion))
	out := &deployment{
		Manifest: manifest{Time: time.Now(), Magic: hex.EncodeToString(magic[:]), Version: engineVersion},
		Corbel:   extension{extensionVersion, stack},
	}
	if out.Secrets.Type = stack.Secrets.Type; stack.Secrets.Type == secret.KeyFile {
		out.Secrets.Type, out.Secrets.State.KeyID = keyFileProvider, stack.Secrets.State
	} else if stack.Secrets.Type == secret.Cloud {
		out.Secrets.State.URL, out.Secrets.State.EncryptedKey = stack.Secrets.URL, stack.Secrets.State
	} else {
		out.Secrets.State.Salt = stack.Secrets.State
	}
	doc := document{Version: plainVersion, Deployment: out}
	for _, record := range current.Ordered() {
		stored, err := forPulumi(record).Store(codec)
		if err != nil {
			return nil, err
		}
		out.Resources, doc.Features = append(out.Resources, resource{StoredRecord: stored}), append(doc.Features, featuresOf(record)...)
	}
	for _, operation := range current.Pending() {
		whole := *operation
		if operation.Action != state.Creating {
			whole.Record = current.Get(operation.Record.Key).Copy()
			whole.Record.PendingReplacement = operation.Record.PendingReplacement
		}
		stored, err := whole.Store(codec)
		if err != nil {
			return nil, err
		}
		out.Pending, doc.Features = append(out.Pending, stored), append(doc.Features, featuresOf(whole.Record)...)
	}
	if slices.Sort(doc.Features); len(doc.Features) > 0 {
		doc.Version, doc.Features = featureVersion, slices.Compact(doc.Features)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	err := encoder.Encode(doc)
	return text.Bytes(), err
}

func featuresOf(record *state.Record) (features []string) {
	if record.Taint {
		features = append(features, taintFeature)
	}
	if len(record.Hooks) > 0 {
		features = append(features, hooksFeature)
	}
	if len(record.ReplaceWith) > 0 {
		features = append(features, replaceWithFeature)
	}
	for node := range value.List(record.Inputs, record.Outputs).Nodes() {
		if !utf8.ValidString(node.Text()) {
			return append(features, byteStringFeature)
		}
	}
	return features
}
