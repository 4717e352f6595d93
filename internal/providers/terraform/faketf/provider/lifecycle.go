package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"strings"
	"time"

	v6 "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// The private bytes of a plan and of an object, which the host must hand back.
const (
	plannedPrivate = "planned\xff"
	objectPrivate  = "applied\xff"
)

// verify checks what the host kept of an object. One rebuilt from outputs has only its state.
func (s *server) verify(k *kind, o object, private []byte, identity *v6.ResourceIdentityData) error {
	switch want := s.identity(k, o.text("name")); {
	case o == nil:
		return nil
	case len(private) > 0 && string(private) != objectPrivate:
		return errors.New("the private bytes have changed")
	case len(private) > 0 && want != nil && (identity == nil || !bytes.Equal(identity.IdentityData.MsgPack, want.IdentityData.MsgPack)):
		return errors.New("the identity has changed")
	case o.text("password_wo") != "":
		return errors.New("a write-only value is in the state")
	}
	return k.verify(o)
}

func (s *server) UpgradeResourceState(_ context.Context, r *v6.UpgradeResourceStateRequest) (*v6.UpgradeResourceStateResponse, error) {
	k := s.kinds[r.TypeName]
	v, err := r.RawState.Unmarshal(k.schema.ValueType())
	if err != nil {
		return &v6.UpgradeResourceStateResponse{Diagnostics: failure(err)}, nil
	}
	o := objectOf(v)
	s.world.log("upgrade", k, o.text("name"))
	if r.Version < k.schema.Version {
		o["unit"] = text("kWh")
	}
	return &v6.UpgradeResourceStateResponse{UpgradedState: encode(k.schema, o)}, nil
}

func (s *server) MoveResourceState(_ context.Context, r *v6.MoveResourceStateRequest) (*v6.MoveResourceStateResponse, error) {
	if r.SourceTypeName != "fake_widget" || r.TargetTypeName != "fake_thing" || !strings.HasSuffix(r.SourceProviderAddress, "/corbel/fake") {
		return &v6.MoveResourceStateResponse{Diagnostics: failure(fmt.Errorf("a %s cannot become a %s", r.SourceTypeName, r.TargetTypeName))}, nil
	}
	widget, thing := s.kinds[r.SourceTypeName], s.kinds[r.TargetTypeName]
	v, err := r.SourceState.Unmarshal(thing.schema.ValueType())
	if err != nil {
		return nil, err
	}
	o := objectOf(v)
	s.world.log("move", widget, o.text("name"))
	thing.finish(o)
	return &v6.MoveResourceStateResponse{TargetState: encode(thing.schema, o), TargetPrivate: r.SourcePrivate}, nil
}

// holder is the kind whose file holds an object: a moved widget stays in its own.
func (s *server) holder(k *kind, o object) *kind {
	if strings.Contains(o.text("id"), "/widgets/") {
		return s.kinds["fake_widget"]
	}
	return k
}

func same(k *kind, a, b object) bool {
	if k.legacy && tftypes.NewValue(k.schema.ValueType(), map[string]tftypes.Value(b)).IsFullyKnown() {
		a, b = maps.Clone(a), maps.Clone(b)
		k.finish(a)
		k.finish(b)
	}
	return maps.EqualFunc(a, b, tftypes.Value.Equal)
}

func (s *server) PlanResourceChange(_ context.Context, r *v6.PlanResourceChangeRequest) (*v6.PlanResourceChangeResponse, error) {
	k := s.kinds[r.TypeName]
	prior, planned := decode(k.schema, r.PriorState), decode(k.schema, r.ProposedNewState)
	reply := &v6.PlanResourceChangeResponse{
		PlannedPrivate: []byte(plannedPrivate), UnsafeToUseLegacyTypeSystem: k.legacy,
		Diagnostics: failure(s.verify(k, prior, r.PriorPrivate, r.PriorIdentity)),
	}
	if planned == nil {
		reply.PlannedState = r.ProposedNewState
		return reply, nil
	}
	s.world.log("plan", k, planned.text("name"))
	if _, has := planned["password_wo"]; has {
		planned["password_wo"] = tftypes.NewValue(tftypes.String, nil)
	}
	if prior != nil && same(k, prior, planned) {
		reply.PlannedState = r.PriorState
		return reply, nil
	}
	for _, attribute := range k.schema.Block.Attributes {
		if attribute.Computed && prior == nil && planned[attribute.Name].IsNull() {
			planned[attribute.Name] = tftypes.NewValue(attribute.Type, tftypes.UnknownValue)
		}
		// Naming them whether or not they changed leaves the host to check.
		if attribute.Name == "name" || attribute.Name == "zone" {
			reply.RequiresReplace = append(reply.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(attribute.Name))
		}
	}
	if name := planned.text("name"); prior == nil && name != "" && os.Getenv("FAKETF_PLANS_IDS") != "" {
		planned["id"] = text("zones/one/" + k.name + "s/" + name)
	}
	k.plan(prior, planned)
	reply.PlannedState = encode(k.schema, planned)
	return reply, nil
}

func wait(ctx context.Context, o object) error {
	delay, _ := time.ParseDuration(o.text("delay"))
	for {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
		if _, err := os.Stat(o.text("wait_for")); err == nil || o.text("wait_for") == "" {
			return nil
		}
		delay = 5 * time.Millisecond
	}
}

func refusal(o object) error {
	return fmt.Errorf("%s failed, with the input %s", o.text("fail"), o.text("input"))
}

func (s *server) ApplyResourceChange(ctx context.Context, r *v6.ApplyResourceChangeRequest) (*v6.ApplyResourceChangeResponse, error) {
	k := s.kinds[r.TypeName]
	prior, planned := decode(k.schema, r.PriorState), decode(k.schema, r.PlannedState)
	var result object
	var err error
	switch {
	case string(r.PlannedPrivate) != plannedPrivate && (planned != nil || s.second):
		result, err = prior, errors.New("the plan's private bytes are missing")
	case planned == nil:
		result, err = s.remove(ctx, k, prior)
	default:
		result, err = s.write(ctx, k, prior, planned, decode(k.schema, r.Config))
	}
	return &v6.ApplyResourceChangeResponse{
		NewState: encode(k.schema, result), Private: []byte(objectPrivate), NewIdentity: s.identity(k, result.text("name")),
		UnsafeToUseLegacyTypeSystem: k.legacy, Diagnostics: failure(err),
	}, nil
}

func (s *server) remove(ctx context.Context, k *kind, prior object) (object, error) {
	s.world.log("delete", k, prior.text("name"))
	err := errors.Join(k.verify(prior), wait(ctx, prior), s.world.fault("delete", prior.text("name")))
	if prior.text("fail") == "delete" {
		err = refusal(prior)
	}
	if err != nil {
		return prior, err
	}
	return nil, os.RemoveAll(s.world.file(s.holder(k, prior), prior.text("name")))
}

func (s *server) write(ctx context.Context, k *kind, prior, o, config object) (object, error) {
	verb := "update"
	if prior == nil {
		verb = "create"
		if !o["name"].IsKnown() {
			o["name"] = text(k.name + "-" + strings.ToLower(rand.Text()[:8]))
		}
		o["id"] = text("zones/one/" + k.name + "s/" + o.text("name"))
	}
	s.world.log(verb, k, o.text("name"))
	if err := errors.Join(wait(ctx, o), s.world.fault(verb, o.text("name"))); err != nil {
		return prior, err
	}
	if o.text("fail") == verb {
		return prior, refusal(o)
	}
	if prior == nil && s.world.load(k, o.text("name")) != nil {
		return nil, fmt.Errorf("the %s %q already exists", k.name, o.text("name"))
	}
	k.finish(o)
	saved := maps.Clone(o)
	if password, has := config["password_wo"]; has {
		saved["password_wo"] = password
	}
	s.world.save(s.holder(k, o), saved)
	switch o.text("fail") {
	case "partial":
		return o, refusal(o)
	case "crash":
		panic(refusal(o))
	case "unknown":
		o["output"] = unknownText
	case "inconsistent":
		o["input"] = text("something else")
	}
	return o, nil
}

func (s *server) ReadResource(_ context.Context, r *v6.ReadResourceRequest) (*v6.ReadResourceResponse, error) {
	k := s.kinds[r.TypeName]
	o := decode(k.schema, r.CurrentState)
	s.world.log("read", k, o.text("name"))
	reply := &v6.ReadResourceResponse{NewState: encode(k.schema, nil), Private: r.Private, NewIdentity: s.identity(k, o.text("name"))}
	if o.text("id") != "" { // else it is being imported
		reply.Diagnostics = failure(s.verify(k, o, r.Private, r.CurrentIdentity))
	}
	if err := s.world.fault("read", o.text("name")); err != nil {
		reply.Diagnostics = failure(err)
	}
	if o.text("fail") == "read" {
		reply.Diagnostics = failure(refusal(o))
	}
	if found := s.world.load(s.holder(k, o), o.text("name")); found != nil && reply.Diagnostics == nil {
		delete(found, "password_wo")
		delete(found, "timeouts")
		maps.Copy(o, found)
		if k.name == "blob" {
			k.finish(o)
		}
		reply.NewState = encode(k.schema, o)
	}
	return reply, nil
}

func (s *server) ImportResourceState(_ context.Context, r *v6.ImportResourceStateRequest) (*v6.ImportResourceStateResponse, error) {
	k, name := s.kinds[r.TypeName], path.Base(r.ID)
	s.world.log("import", k, name)
	return &v6.ImportResourceStateResponse{ImportedResources: []*v6.ImportedResource{{
		TypeName: r.TypeName, State: encode(k.schema, object{"name": text(name)}), Private: []byte(objectPrivate),
	}}}, nil
}
