package terraform

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// A Native.State is a line that names the format and its version, then a savedState as JSON.
const (
	stateFormat  = "terraform-state "
	stateVersion = "1"
)

// state is an object as its provider knows it, in the current schema.
type state struct {
	attributes value.Value // raw
	private    []byte
	identity   *tfplugin.ResourceIdentityData
	// legacy says that the type is built on the older SDK, which only some replies reveal.
	legacy bool
}

// savedState is a state with what wrote it.
type savedState struct {
	state
	tfName          string
	writer          providers.Implementation
	fingerprint     string
	schemaVersion   int64
	identityVersion int64
}

func (s savedState) encode() (providers.Native, error) {
	fields := []value.Field{
		{Key: "attributes", Value: s.attributes},
		{Key: "legacy", Value: value.Bool(s.legacy)},
		{Key: "schema", Value: value.String(s.fingerprint)},
		{Key: "source", Value: value.String(s.writer.Source)},
		{Key: "type", Value: value.String(s.tfName)},
		{Key: "version", Value: value.String(s.writer.Version)},
	}
	if s.identity != nil {
		identity, err := proto.Marshal(s.identity)
		if err != nil {
			return providers.Native{}, err
		}
		fields = append(fields,
			value.Field{Key: "identity", Value: value.String(base64.StdEncoding.EncodeToString(identity))},
			value.Field{Key: "identityVersion", Value: value.Int(s.identityVersion)})
	}
	text, err := value.Codec{}.Encode(value.Map(fields...))
	return providers.Native{
		SchemaVersion: s.schemaVersion, State: append([]byte(stateFormat+stateVersion+"\n"), text...), Private: s.private,
	}, err
}

var errDamagedState = errors.New("the recorded state is damaged, or was not written for a Terraform provider")

func decodeState(native providers.Native) (savedState, error) {
	header, text, _ := bytes.Cut(native.State, []byte("\n"))
	version, ours := bytes.CutPrefix(header, []byte(stateFormat))
	if ours && string(version) != stateVersion {
		return savedState{}, fmt.Errorf("the recorded state has format version %.10q, and this Corbel reads %s; use a newer Corbel", version, stateVersion)
	}
	v, err := value.Codec{}.Decode(text)
	if !ours || err != nil || v.Get("attributes").Kind() != value.KindMap {
		return savedState{}, errDamagedState
	}
	s := savedState{
		state:  state{attributes: v.Get("attributes"), private: native.Private, legacy: v.Get("legacy").Bool()},
		tfName: v.Get("type").Text(), fingerprint: v.Get("schema").Text(), schemaVersion: native.SchemaVersion,
		writer: providers.Implementation{Source: v.Get("source").Text(), Version: v.Get("version").Text()},
	}
	if identity, found := v.Lookup("identity"); found {
		s.identity = &tfplugin.ResourceIdentityData{}
		s.identityVersion, _ = v.Get("identityVersion").Int64()
		if encoded, err := base64.StdEncoding.DecodeString(identity.Text()); err != nil || proto.Unmarshal(encoded, s.identity) != nil {
			return savedState{}, errDamagedState
		}
	}
	return s, nil
}

// resource is a subject that is a managed resource.
type resource struct {
	subject
	kind  *resourceType
	token string
}

func (p *provider) resource(u urn.URN, token string) (resource, error) {
	kind, err := p.catalog.resolveResource(token)
	if err != nil {
		return resource{}, err
	}
	return resource{subject{p, u, kind.typ}, kind, token}, nil
}

// recorded is the resource of a record, whose token may be from before a package's renaming.
func (p *provider) recorded(u urn.URN, prior *providers.Object) (resource, error) {
	r, err := p.resource(u, prior.Type)
	if err != nil {
		if saved, damaged := decodeState(prior.Native); damaged == nil && saved.writer.Source == p.implementation.Source {
			if r, err := p.resource(u, p.catalog.name+":"+saved.tfName); err == nil {
				r.token = prior.Type
				return r, nil
			}
		}
	}
	return r, err
}

func (r resource) withoutWriteOnly(attributes value.Value) value.Value {
	if !r.kind.hasWriteOnly {
		return attributes
	}
	return r.shape.without(attributes, func(f *field) bool { return f.writeOnly })
}

// decodeState reads a state that must be whole. It is null for no object.
func (r resource) decodeState(wire *tfplugin.DynamicValue) (value.Value, error) {
	attributes, err := r.decodeFinal(wire, "state")
	return r.withoutWriteOnly(attributes), err
}

func (r resource) stored(attributes value.Value) value.Value {
	if !r.kind.hasBoxed {
		return attributes
	}
	return r.shape.stored(attributes)
}

// expected is s as an object, without the Native that only a state free of unknowns has.
func (r resource) expected(s state, inputs value.Value) providers.Object {
	object := providers.Object{
		Type: r.token, ID: value.String(missingID), Inputs: inputs,
		Outputs: r.shape.markSets(inputs, r.shape.fromRaw(s.attributes, omitNothing), false).Without("id"),
	}
	if f := r.kind.id; f != nil {
		switch id := s.attributes.Get(f.tfName); {
		case id.IsUnknown():
			object.ID = id.SecretIf(f.sensitive)
		case id.Text() != "":
			object.ID = value.String(id.Text()).SecretIf(r.isSensitive(s, id))
		}
	}
	return object
}

// isSensitive reports whether id is a sensitive attribute, or a copy of one.
func (r resource) isSensitive(s state, id value.Value) (sensitive bool) {
	r.shape.each(s.attributes, func(c part) { sensitive = sensitive || (c.field.sensitive && c.value.Equal(id)) })
	return sensitive
}

// object is s as it is recorded.
func (r resource) object(s state, inputs value.Value) (*providers.Object, error) {
	object := r.expected(s, inputs)
	s.attributes = r.stored(s.attributes)
	var err error
	object.Native, err = savedState{
		state: s, tfName: r.kind.tfName, writer: r.implementation, fingerprint: r.kind.fingerprint,
		schemaVersion: r.kind.version, identityVersion: r.kind.identity.GetVersion(),
	}.encode()
	return &object, err
}
