package main

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"math/big"
	"strings"

	v6 "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// kind is a resource type.
type kind struct {
	name   string
	schema *v6.Schema
	legacy bool
	// plan refines a change; prior is nil for a create. finish fills in what it left unknown.
	plan   func(prior, planned object)
	finish func(o object)
	// verify checks a state that the host hands back.
	verify func(o object) error
}

var (
	textMap     = tftypes.Map{ElementType: tftypes.String}
	unknownText = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
	serial      = tftypes.NewValue(tftypes.Number, new(big.Float).SetInt64(9007199254740993))
)

func optional(name string, t tftypes.Type) *v6.SchemaAttribute {
	return &v6.SchemaAttribute{Name: name, Type: t, Optional: true}
}

func computed(name string, t tftypes.Type) *v6.SchemaAttribute {
	return &v6.SchemaAttribute{Name: name, Type: t, Computed: true}
}

func block(attributes ...*v6.SchemaAttribute) *v6.SchemaBlock {
	return &v6.SchemaBlock{Attributes: attributes}
}

func newKind(name string, attributes ...*v6.SchemaAttribute) *kind {
	return &kind{
		name: name,
		schema: &v6.Schema{Block: block(append(attributes, computed("id", tftypes.String),
			&v6.SchemaAttribute{Name: "name", Type: tftypes.String, Optional: true, Computed: true})...)},
		plan: func(_, _ object) {}, finish: func(object) {}, verify: func(object) error { return nil },
	}
}

func kinds(second bool) map[string]*kind {
	router := newKind("router")
	router.schema.Block.BlockTypes = []*v6.SchemaNestedBlock{{
		TypeName: "route", Nesting: v6.SchemaNestedBlockNestingModeList,
		Block: block(optional("target", tftypes.String), optional("weight", tftypes.Number)),
	}}
	relay := newKind("relay", optional("request", textMap), computed("reply", textMap))
	relay.plan = func(_, planned object) { planned["reply"] = planned["request"] }
	vault := newKind("vault", optional("password_version", tftypes.Number),
		&v6.SchemaAttribute{Name: "password_wo", Type: tftypes.String, Optional: true, WriteOnly: true})

	all := map[string]*kind{}
	for _, k := range []*kind{
		thing(), newKind("widget", optional("input", tftypes.String)), meter(second), blob(), router,
		token("token", true), token("plain_token", false), relay, vault, sloppy(),
	} {
		all["fake_"+k.name] = k
	}
	return all
}

func thing() *kind {
	k := newKind("thing", optional("zone", tftypes.String), optional("tags", textMap), optional("input", tftypes.String),
		optional("size", tftypes.Number), optional("anything", tftypes.DynamicPseudoType), computed("output", tftypes.String),
		optional("fail", tftypes.String), optional("delay", tftypes.String), optional("wait_for", tftypes.String),
		&v6.SchemaAttribute{Name: "old", Type: tftypes.String, Optional: true, Deprecated: true, DeprecationMessage: "use input"})
	k.schema.Block.BlockTypes = []*v6.SchemaNestedBlock{{
		TypeName: "timeouts", Nesting: v6.SchemaNestedBlockNestingModeSingle,
		Block: block(optional("create", tftypes.String), optional("delete", tftypes.String)),
	}}
	k.plan = func(prior, planned object) {
		if prior == nil || !prior["input"].Equal(planned["input"]) {
			planned["output"] = unknownText
		}
		if planned.text("fail") == "plan" {
			planned["input"] = text("something else")
		}
	}
	k.finish = func(o object) { o["output"] = o["input"] }
	return k
}

func meter(second bool) *kind {
	k := newKind("meter", optional("label", tftypes.String), computed("serial", tftypes.Number))
	if second {
		k.schema.Version = 1
		k.schema.Block.Attributes = append(k.schema.Block.Attributes, computed("unit", tftypes.String))
	}
	k.finish = func(o object) {
		if o["serial"] = serial; second {
			o["unit"] = text("kWh")
		}
	}
	k.verify = func(o object) error {
		if !o["serial"].Equal(serial) {
			return errors.New("the serial has lost digits")
		}
		return nil
	}
	return k
}

func blob() *kind {
	compressed := func(o object) tftypes.Value {
		var out bytes.Buffer
		writer := gzip.NewWriter(&out)
		_, err := writer.Write([]byte(o.text("content")))
		check(errors.Join(err, writer.Close()))
		return text(out.String())
	}
	k := newKind("blob", optional("content", tftypes.String), computed("data", tftypes.String))
	k.plan = func(_, planned object) { planned["data"] = unknownText }
	k.finish = func(o object) { o["data"] = compressed(o) }
	k.verify = func(o object) error {
		if !o["data"].Equal(compressed(o)) {
			return errors.New("the bytes have changed")
		}
		return nil
	}
	return k
}

func token(name string, sensitive bool) *kind {
	k := newKind(name, computed("value", tftypes.String))
	for _, attribute := range k.schema.Block.Attributes {
		attribute.Sensitive = sensitive && attribute.Name != "name"
	}
	k.finish = func(o object) {
		if !o["value"].IsKnown() {
			o["value"] = text("tok-" + rand.Text())
		}
		o["id"] = o["value"]
	}
	k.verify = func(o object) error {
		if !strings.HasPrefix(o.text("id"), "tok-") || o.text("id") != o.text("value") {
			return errors.New("this is not the token's ID")
		}
		return nil
	}
	return k
}

func sloppy() *kind {
	k := newKind("sloppy", optional("label", tftypes.String), optional("note", tftypes.String), optional("tags", textMap))
	k.legacy = true
	k.finish = func(o object) {
		o["label"], o["note"] = text(strings.ToLower(o.text("label"))), text(o.text("note"))
		if o["tags"].IsNull() {
			o["tags"] = tftypes.NewValue(textMap, map[string]tftypes.Value{})
		}
	}
	return k
}
