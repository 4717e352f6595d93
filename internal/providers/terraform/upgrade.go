package terraform

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

// load brings a recorded object into the resource's current schema.
func (r resource) load(ctx context.Context, prior *providers.Object) (state, error) {
	var saved savedState
	var err error
	if len(prior.Native.State) == 0 {
		saved, err = r.rebuild(prior)
	} else {
		saved, err = decodeState(prior.Native)
	}
	switch {
	case err != nil:
		return state{}, err
	case saved.tfName != r.kind.tfName:
		return r.move(ctx, saved)
	case saved.schemaVersion > r.kind.version:
		return state{}, r.tooNew("schema", saved.schemaVersion, r.kind.version)
	case r.kind.identity != nil && saved.identityVersion > r.kind.identity.GetVersion():
		return state{}, r.tooNew("identity", saved.identityVersion, r.kind.identity.GetVersion())
	case saved.writer != r.implementation || saved.fingerprint != r.kind.fingerprint || saved.schemaVersion != r.kind.version:
		return r.upgrade(ctx, saved)
	}
	var found problems
	if saved.attributes, found = r.shape.fit(saved.attributes); len(found) > 0 {
		return state{}, errDamagedState
	}
	return saved.state, nil
}

func (r resource) tooNew(what string, recorded, known int64) error {
	return diag.Diagnostic{
		URN: r.urn,
		Message: fmt.Sprintf("its state has %s version %d, and %s %s knows only version %d; the state is untouched",
			what, recorded, r.process.label, r.implementation.Version, known),
		Hint: "Use the newer version of the provider that wrote it.",
	}
}

func (r resource) upgrade(ctx context.Context, saved savedState) (state, error) {
	upgraded := saved.state
	raw, restore := asJSON(saved.attributes)
	var reply tfplugin.UpgradeResourceState_Response
	err := r.call(ctx, "UpgradeResourceState",
		&tfplugin.UpgradeResourceState_Request{TypeName: r.kind.tfName, Version: saved.schemaVersion, RawState: raw}, &reply)
	if err == nil {
		upgraded.attributes, err = r.decodeConverted(reply.GetUpgradedState(), restore)
	}
	switch {
	case err != nil:
		return state{}, err
	case r.kind.identity == nil || saved.identity == nil:
		upgraded.identity = nil
	case saved.identityVersion != r.kind.identity.GetVersion():
		var reply tfplugin.UpgradeResourceIdentity_Response
		err = r.call(ctx, "UpgradeResourceIdentity", &tfplugin.UpgradeResourceIdentity_Request{
			TypeName: r.kind.tfName, Version: saved.identityVersion, RawIdentity: identityJSON(saved.identity),
		}, &reply)
		upgraded.identity = reply.GetUpgradedIdentity()
	}
	return upgraded, err
}

func (r resource) move(ctx context.Context, saved savedState) (state, error) {
	if !r.catalog.capabilities.GetMoveResourceState() {
		return state{}, diag.Diagnostic{
			URN: r.urn, Message: fmt.Sprintf("%s cannot turn a %s into a %s", r.process.label, saved.tfName, r.kind.tfName),
			Hint: "Remove the alias to replace the object, or take it out of the state and import it under the new type.",
		}
	}
	// Providers know each other by their addresses in Terraform's registry.
	_, address, _ := strings.Cut(saved.writer.Source, ":")
	if strings.Count(address, "/") == 1 {
		address = "registry.terraform.io/" + address
	}
	raw, restore := asJSON(saved.attributes)
	var reply tfplugin.MoveResourceState_Response
	if err := r.call(ctx, "MoveResourceState", &tfplugin.MoveResourceState_Request{
		SourceProviderAddress: address, SourceTypeName: saved.tfName, SourceSchemaVersion: saved.schemaVersion,
		SourceState: raw, SourcePrivate: saved.private, TargetTypeName: r.kind.tfName,
		SourceIdentity: identityJSON(saved.identity), SourceIdentitySchemaVersion: saved.identityVersion,
	}, &reply); err != nil {
		return state{}, err
	}
	attributes, err := r.decodeConverted(reply.GetTargetState(), restore)
	return state{attributes: attributes, private: reply.GetTargetPrivate(), identity: reply.GetTargetIdentity()}, err
}

func (r resource) decodeConverted(wire *tfplugin.DynamicValue, restore func(value.Value) value.Value) (value.Value, error) {
	attributes, err := r.decodeState(wire)
	if err == nil && attributes.IsNull() {
		err = r.fault(problems{{text: "it turned the recorded state into nothing"}}, "state")
	}
	attributes, _ = r.shape.fit(restore(attributes)) // sorts its sets again
	return attributes, err
}

// asJSON gives a state the form that providers convert from. JSON cannot carry bytes that are
// not UTF-8, so such a string travels as a stand-in, which restore takes back.
func asJSON(v value.Value) (raw *tfplugin.RawState, restore func(value.Value) value.Value) {
	originals := map[string]value.Value{}
	v = v.Transform(func(node value.Value) value.Value {
		if utf8.ValidString(node.Text()) {
			return node
		}
		standIn := "corbel-bytes-" + hex.EncodeToString([]byte(node.Text()))
		originals[standIn] = node
		return value.String(standIn)
	})
	return &tfplugin.RawState{Json: []byte(v.String())}, func(v value.Value) value.Value {
		return v.Transform(func(node value.Value) value.Value {
			if original, found := originals[node.Text()]; found {
				return original
			}
			return node
		})
	}
}

// identityJSON needs no schema, since an identity holds only scalars and lists of them.
func identityJSON(identity *tfplugin.ResourceIdentityData) *tfplugin.RawState {
	v, err := decodeUntyped(identity.GetIdentityData())
	if err != nil || v.IsNull() {
		return nil
	}
	return &tfplugin.RawState{Json: []byte(v.String())}
}

// rebuild makes a state for a record that has none, from its outputs and its ID.
func (r resource) rebuild(prior *providers.Object) (savedState, error) {
	if earlier, err := r.catalog.resources.find(r.catalog, prior.Type); err == nil {
		r.kind, r.shape = earlier, earlier.typ
	}
	saved := savedState{tfName: r.kind.tfName, writer: providers.Implementation{Source: r.implementation.Source}, schemaVersion: r.kind.version}
	saved.private = prior.Native.Private
	outputs := prior.Outputs.Revealed()
	if err := saved.readMeta(outputs.Get("__meta").Text()); err != nil {
		return saved, err
	}

	known := value.Map()
	for _, f := range r.shape.fields {
		// Pulumi's packaged providers choose plurals by hand.
		for _, name := range []string{f.name, camelCase(f.tfName), f.tfName} {
			entry, found := outputs.Lookup(name)
			if !found {
				entry, found = prior.Inputs.Lookup(name)
			}
			if found {
				known, outputs = known.With(f.name, entry), outputs.Without(name)
				break
			}
		}
	}
	if id := r.shape.field("id"); id != nil && known.Get(id.name).IsNull() && prior.ID.Text() != missingID {
		known = known.With(id.name, prior.ID)
	}
	attributes, found := r.shape.toRaw(known)
	if attributes.ContainsUnknown() {
		found.add(nil, "a value is unknown")
	}
	if errs := r.explain(found); len(errs) > 0 {
		for i := range errs {
			errs[i].Message = fmt.Sprintf("the recorded outputs do not fit %s: %s", r.kind.tfName, errs[i].Message)
		}
		return saved, errs
	}
	saved.attributes = r.stored(r.withoutWriteOnly(attributes))
	if saved.schemaVersion < r.kind.version {
		// The upgrade expects the old schema's attributes, and none of the new.
		for _, entry := range saved.attributes.Fields() {
			if entry.Value.IsNull() {
				saved.attributes = saved.attributes.Without(entry.Key)
			}
		}
		for _, entry := range outputs.Fields() {
			if !strings.HasPrefix(entry.Key, "__") {
				saved.attributes = saved.attributes.With(snakeCase(entry.Key), entry.Value)
			}
		}
	}
	return saved, nil
}

// readMeta takes the schema version and the private bytes from the __meta of Pulumi's bridge.
func (s *savedState) readMeta(text string) error {
	if text == "" {
		return nil
	}
	meta, err := value.ParseJSON([]byte(text))
	if version, found := meta.Lookup("schema_version"); err == nil && found {
		s.schemaVersion, err = strconv.ParseInt(version.Text(), 10, 64)
	}
	if private, found := meta.Lookup("private_state"); err == nil && found {
		s.private, err = base64.StdEncoding.DecodeString(private.Text())
	} else if !meta.Get(legacyTimeoutsKey).IsNull() {
		s.private = []byte(text)
	}
	if err != nil {
		return errDamagedState
	}
	return nil
}

func snakeCase(name string) string {
	var out strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
