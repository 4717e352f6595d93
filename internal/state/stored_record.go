package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// StoredRecord is a record in the journal and in exports: Pulumi's resource format, with
// what that lacks under "corbel".
type StoredRecord struct {
	URN                     urn.URN                `json:"urn"`
	Custom                  bool                   `json:"custom"`
	Delete                  bool                   `json:"delete,omitempty"`
	ID                      string                 `json:"id,omitempty"`
	Type                    string                 `json:"type"`
	Inputs                  json.RawMessage        `json:"inputs,omitempty"`
	Outputs                 json.RawMessage        `json:"outputs,omitempty"`
	Parent                  urn.URN                `json:"parent,omitempty"`
	Protect                 bool                   `json:"protect,omitempty"`
	Taint                   bool                   `json:"taint,omitempty"`
	External                bool                   `json:"external,omitempty"`
	Dependencies            []urn.URN              `json:"dependencies,omitempty"`
	InitErrors              []string               `json:"initErrors,omitempty"`
	Provider                string                 `json:"provider,omitempty"`
	PropertyDependencies    map[string][]urn.URN   `json:"propertyDependencies,omitempty"`
	PendingReplacement      bool                   `json:"pendingReplacement,omitempty"`
	AdditionalSecretOutputs []string               `json:"additionalSecretOutputs,omitempty"`
	Aliases                 []urn.URN              `json:"aliases,omitempty"`
	CustomTimeouts          storedTimeouts         `json:"customTimeouts,omitzero"`
	ImportID                string                 `json:"importID,omitempty"`
	RetainOnDelete          bool                   `json:"retainOnDelete,omitempty"`
	DeletedWith             urn.URN                `json:"deletedWith,omitempty"`
	ReplaceWith             []urn.URN              `json:"replaceWith,omitempty"`
	Created                 time.Time              `json:"created,omitzero"`
	Modified                time.Time              `json:"modified,omitzero"`
	IgnoreChanges           []value.Path           `json:"ignoreChanges,omitempty"`
	HideDiff                []value.Path           `json:"hideDiff,omitempty"`
	ReplaceOnChanges        []value.Path           `json:"replaceOnChanges,omitempty"`
	ReplacementTrigger      json.RawMessage        `json:"replacementTrigger,omitempty"`
	ResourceHooks           map[HookPoint][]string `json:"resourceHooks,omitempty"`
	Corbel                  Extension              `json:"corbel,omitzero"`
}

// storedTimeouts are in seconds.
type storedTimeouts struct {
	Create float64 `json:"create,omitempty"`
	Update float64 `json:"update,omitempty"`
	Delete float64 `json:"delete,omitempty"`
	Read   float64 `json:"read,omitempty"`
}

// Extension is the part of a StoredRecord that Pulumi has no field for.
type Extension struct {
	Key Key `json:"key,omitempty"`
	// ID and ImportID stand in for Pulumi's fields when those, being plain text, cannot hold them.
	ID                  json.RawMessage         `json:"id,omitempty"`
	ImportID            json.RawMessage         `json:"importID,omitempty"`
	Native              storedNative            `json:"native,omitzero"`
	Sources             map[string]storedSource `json:"sources,omitempty"`
	Generation          int                     `json:"generation,omitempty"`
	Follows             map[urn.URN]int         `json:"follows,omitempty"`
	DeleteBeforeReplace *bool                   `json:"deleteBeforeReplace,omitempty"`
	Package             Package                 `json:"package,omitzero"`
	Retry               callpolicy.Retry        `json:"retry,omitzero"`
}

type storedSource struct {
	Resource urn.URN `json:"resource"`
	Output   string  `json:"output"`
}

// storedNative holds the length of the state as a uvarint, the state, then the private bytes.
type storedNative struct {
	SchemaVersion int64  `json:"schemaVersion,omitempty"`
	Ciphertext    string `json:"ciphertext,omitempty"`
	Plaintext     []byte `json:"plaintext,omitempty"`
}

// Store converts a record to its stored form.
func (r *Record) Store(codec value.Codec) (StoredRecord, error) {
	var problem error
	encode := func(v value.Value) json.RawMessage {
		if v.IsNull() || problem != nil {
			return nil
		}
		var data []byte
		data, problem = codec.Encode(v)
		return data
	}
	encodeID := func(id value.Value) (string, json.RawMessage) {
		if id.IsSecret() && codec.Plaintext && !id.IsUnknown() && utf8.ValidString(id.Text()) {
			return id.Text(), encode(id)
		}
		if id.IsSecret() || id.IsUnknown() || !utf8.ValidString(id.Text()) {
			return value.SecretText, encode(id)
		}
		return id.Text(), nil
	}
	stored := StoredRecord{
		URN: r.URN, Custom: r.Custom, Delete: r.Condemned, Type: r.Type, Inputs: encode(r.Inputs), Outputs: encode(r.Outputs),
		Parent: r.Parent, Protect: r.Protect, Taint: r.Taint, External: r.External, Dependencies: r.Dependencies,
		InitErrors: r.InitErrors, Provider: r.Provider.String(), PropertyDependencies: r.PropertyDependencies,
		PendingReplacement: r.PendingReplacement, AdditionalSecretOutputs: r.AdditionalSecretOutputs, Aliases: r.Aliases,
		CustomTimeouts: storedTimeouts{
			r.Timeouts.Create.Seconds(), r.Timeouts.Update.Seconds(), r.Timeouts.Delete.Seconds(), r.Timeouts.Read.Seconds(),
		},
		RetainOnDelete: r.RetainOnDelete, DeletedWith: r.DeletedWith, ReplaceWith: r.ReplaceWith,
		Created: r.Created, Modified: r.Modified, IgnoreChanges: r.IgnoreChanges, HideDiff: r.HideDiffs,
		ReplaceOnChanges: r.ReplaceOnChanges, ReplacementTrigger: encode(r.ReplacementTrigger),
		ResourceHooks: r.Hooks,
		Corbel: Extension{
			Key: r.Key, Generation: r.Generation, Follows: r.Follows, DeleteBeforeReplace: r.DeleteBeforeReplace, Package: r.Package, Retry: r.Retry,
			Sources: convertMap(r.Sources, func(origin value.Origin) storedSource { return storedSource(origin) }),
		},
	}
	stored.ID, stored.Corbel.ID = encodeID(r.ID)
	stored.ImportID, stored.Corbel.ImportID = encodeID(r.ImportID)
	if problem == nil {
		stored.Corbel.Native, problem = storeNative(r.Native, codec)
	}
	if problem != nil {
		return StoredRecord{}, fmt.Errorf("storing %s: %w", r.URN, problem)
	}
	return stored, nil
}

func convertMap[A, B any](from map[string]A, convert func(A) B) map[string]B {
	if len(from) == 0 {
		return nil
	}
	to := make(map[string]B, len(from))
	for key, entry := range from {
		to[key] = convert(entry)
	}
	return to
}

func storeNative(native providers.Native, codec value.Codec) (stored storedNative, err error) {
	stored.SchemaVersion = native.SchemaVersion
	if len(native.State)+len(native.Private) == 0 {
		return stored, nil
	}
	packed := append(append(binary.AppendUvarint(nil, uint64(len(native.State))), native.State...), native.Private...)
	if codec.Plaintext {
		stored.Plaintext = packed
	} else {
		stored.Ciphertext, err = codec.Cipher.Seal(packed)
	}
	return stored, err
}

func (n storedNative) load(codec value.Codec) (providers.Native, error) {
	native, packed := providers.Native{SchemaVersion: n.SchemaVersion}, n.Plaintext
	if n.Ciphertext != "" {
		if codec.Cipher == nil {
			return native, errors.New("the provider's state is encrypted, and nothing says with which key")
		}
		var err error
		if packed, err = codec.Cipher.Open(n.Ciphertext); err != nil && !errors.Is(err, value.ErrLocked) {
			return native, err
		}
	}
	if len(packed) == 0 {
		return native, nil
	}
	length, width := binary.Uvarint(packed)
	if width <= 0 || length > uint64(len(packed)-width) {
		return native, errors.New("the provider's state is damaged")
	}
	end := width + int(length)
	if length > 0 {
		native.State = packed[width:end:end]
	}
	if end < len(packed) {
		native.Private = packed[end:]
	}
	return native, nil
}

// Load converts a stored record back. With a locked cipher, secrets are unknown and Native
// is empty: such a record is only for display.
func (s *StoredRecord) Load(codec value.Codec) (*Record, error) {
	provider, problem := urn.ParseProviderRef(codec.Texts.Share(s.Provider))
	share := func(u urn.URN) urn.URN { return urn.URN(codec.Texts.Share(string(u))) }
	decode := func(data json.RawMessage) (v value.Value) {
		if problem == nil {
			v, problem = codec.Decode(data)
		}
		return v
	}
	decodeID := func(plain string, extended json.RawMessage) value.Value {
		if extended != nil || plain == "" {
			return decode(extended)
		}
		return value.String(plain)
	}
	seconds := func(s float64) time.Duration { return time.Duration(math.Round(s * float64(time.Second))) }
	timeouts := s.CustomTimeouts
	record := &Record{
		Key: s.Corbel.Key, URN: share(s.URN), Type: codec.Texts.Share(s.Type), Custom: s.Custom, ID: decodeID(s.ID, s.Corbel.ID),
		Inputs: decode(s.Inputs), Outputs: decode(s.Outputs),
		Sources: convertMap(s.Corbel.Sources, func(source storedSource) value.Origin {
			return value.Origin{Resource: share(source.Resource), Output: source.Output}
		}),
		Parent: share(s.Parent), Provider: provider, Dependencies: s.Dependencies, PropertyDependencies: s.PropertyDependencies,
		DeletedWith: s.DeletedWith, ReplaceWith: s.ReplaceWith, Generation: s.Corbel.Generation, Follows: s.Corbel.Follows,
		Condemned: s.Delete, PendingReplacement: s.PendingReplacement, External: s.External, Taint: s.Taint,
		InitErrors: s.InitErrors, ImportID: decodeID(s.ImportID, s.Corbel.ImportID),
		Protect: s.Protect, RetainOnDelete: s.RetainOnDelete, DeleteBeforeReplace: s.Corbel.DeleteBeforeReplace,
		ReplacementTrigger: decode(s.ReplacementTrigger), IgnoreChanges: s.IgnoreChanges, ReplaceOnChanges: s.ReplaceOnChanges,
		HideDiffs: s.HideDiff, AdditionalSecretOutputs: s.AdditionalSecretOutputs, Aliases: s.Aliases,
		Timeouts: providers.Timeouts{
			Create: seconds(timeouts.Create), Update: seconds(timeouts.Update), Delete: seconds(timeouts.Delete), Read: seconds(timeouts.Read),
		},
		Hooks: s.ResourceHooks, Package: s.Corbel.Package, Retry: s.Corbel.Retry, Created: s.Created, Modified: s.Modified,
	}
	record.Outputs = record.Outputs.Sharing(record.Inputs)
	if problem == nil {
		record.Native, problem = s.Corbel.Native.load(codec)
	}
	if problem != nil {
		return nil, fmt.Errorf("reading %s: %w", s.URN, problem)
	}
	return record, nil
}
