package terraform

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/tfstate"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Adopter is a Terraform provider's means of taking over what Terraform has recorded.
// Neither method reads or changes a real object.
type Adopter interface {
	providers.Provider
	// Adopt brings an object into the current schema. It has no inputs yet.
	Adopt(ctx context.Context, u urn.URN, recorded *tfstate.Object, configured bool) (*providers.Object, error)
	// Derive finds the inputs that declare an object. It fails if the provider dies.
	Derive(ctx context.Context, request DeriveRequest) (Derived, error)
}

func (p *provider) Adopt(ctx context.Context, u urn.URN, recorded *tfstate.Object, configured bool) (*providers.Object, error) {
	r, err := p.resource(u, u.Type())
	if err != nil {
		return nil, err
	} else if recorded.SchemaVersion > r.kind.version {
		return nil, r.tooNew("schema", recorded.SchemaVersion, r.kind.version)
	}
	adopted := state{private: recorded.Private}
	if adopted.attributes, err = r.adoptAttributes(ctx, recorded, configured); err != nil {
		return nil, err
	}
	if r.kind.identity != nil && !recorded.Identity.IsNull() {
		if recorded.IdentityVersion > r.kind.identity.GetVersion() {
			return nil, r.tooNew("identity", recorded.IdentityVersion, r.kind.identity.GetVersion())
		}
		var reply tfplugin.UpgradeResourceIdentity_Response
		if err := r.call(ctx, "UpgradeResourceIdentity", &tfplugin.UpgradeResourceIdentity_Request{
			TypeName: r.kind.tfName, Version: recorded.IdentityVersion, RawIdentity: &tfplugin.RawState{Json: []byte(recorded.Identity.String())},
		}, &reply); err != nil {
			return nil, err
		}
		adopted.identity = reply.GetUpgradedIdentity()
	}
	object, err := r.object(adopted, value.Map())
	for _, path := range recorded.Sensitive {
		if path = r.shape.corbelPath(path); len(path) > 0 {
			object.Outputs = secretAt(object.Outputs, path)
		}
	}
	object.ID = object.ID.SecretIf(slices.ContainsFunc(recorded.Sensitive, func(path value.Path) bool { return path[0].Key == "id" }))
	return object, err
}

func (r resource) adoptAttributes(ctx context.Context, recorded *tfstate.Object, configured bool) (value.Value, error) {
	current := recorded.SchemaVersion == r.kind.version && !recorded.Attributes.IsNull()
	if current && r.shape.field("id") != nil && r.shape.field("id").computed && recorded.Attributes.Get("id").IsNull() {
		return value.Null(), errors.New("the state has no id for it")
	}
	if current && !configured { // which an upgrade may count on
		attributes, found := r.shape.fit(recorded.Attributes)
		return r.withoutWriteOnly(attributes), r.explain(found).Err()
	}
	raw := &tfplugin.RawState{Flatmap: recorded.Flat}
	if !recorded.Attributes.IsNull() {
		raw = &tfplugin.RawState{Json: []byte(recorded.Attributes.String())}
	}
	var reply tfplugin.UpgradeResourceState_Response
	if err := r.call(ctx, "UpgradeResourceState",
		&tfplugin.UpgradeResourceState_Request{TypeName: r.kind.tfName, Version: recorded.SchemaVersion, RawState: raw}, &reply); err != nil {
		return value.Null(), fmt.Errorf("its provider cannot read its state: %w", err)
	}
	return r.decodeConverted(reply.GetUpgradedState(), func(v value.Value) value.Value { return v })
}

// secretAt marks the node at path.
func secretAt(v value.Value, path value.Path) value.Value {
	switch {
	case v.IsNull() || v.IsSecret():
		return v
	case len(path) > 0 && path[0].Kind == value.StepKey && v.Kind() == value.KindMap:
		if entry, found := v.Lookup(path[0].Key); found {
			return v.With(path[0].Key, secretAt(entry, path[1:]))
		}
		return v
	case len(path) > 0 && path[0].Kind == value.StepIndex && path[0].Index >= 0 && path[0].Index < len(v.Items()):
		items := slices.Clone(v.Items())
		items[path[0].Index] = secretAt(items[path[0].Index], path[1:])
		return value.List(items...)
	}
	return v.Secret()
}
