package pulumischema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

const shop = `{"name": "shop",
"config": {"variables": {"zone": {"type": "string"}}},
"provider": {"inputProperties": {"token": {"type": "string", "secret": true}}},
"types": {
  "shop:a/b:Node": {"type": "object", "required": ["key"], "properties": {
    "key": {"type": "string", "secret": true, "replaceOnChanges": true},
    "next": {"type": "array", "items": {"$ref": "#/types/shop:a%2Fb:Node"}}}},
  "shop:index:Size": {"type": "string", "enum": [{"value": "big"}]},
  "shop:index:Bad": {"type": 3}},
"resources": {
  "shop:index:Box": {"requiredInputs": ["size", "kind", "count"], "aliases": ["shop:old:Box", {"type": "shop:older:Box"}],
    "inputProperties": {
      "size": {"$ref": "#/types/shop:index:Size"}, "kind": {"type": "string", "const": "box"}, "count": {"type": "integer", "default": 1},
      "pin": {"type": "string", "secret": true}, "node": {"$ref": "#/types/shop:a/b:Node"}, "file": {"$ref": "pulumi.json#/Asset"},
      "either": {"type": "string", "oneOf": [{"type": "string"}, {"type": "array"}]}, "json": {"$ref": "pulumi.json#/Json"},
      "other": {"$ref": "/aws/v7.0.0/schema.json#/types/aws:x:Y"}, "peer": {"$ref": "#/resources/shop:index:Box"}},
    "properties": {"kind": {"type": "string", "const": "box"}, "pin": {"type": "string", "secret": true},
      "nodes": {"type": "object", "additionalProperties": {"$ref": "#/types/shop:a/b:Node"}}}},
  "shop:index:Shelf": {"isComponent": true},
  "shop:index:Broken": {"inputProperties": {"x": {"$ref": "#/types/shop:index:Bad"}}}},
"functions": {
  "shop:index:object": {"outputs": {"properties": {"a": {"type": "string"}}}},
  "shop:index:named": {"outputs": {"$ref": "#/types/shop:a/b:Node"}},
  "shop:index:scalar": {"outputs": {"type": "number"}},
  "shop:index:map": {"outputs": {"type": "object", "additionalProperties": {"type": "string"}}},
  "shop:index:none": {}}}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestInputsAreCheckedButNotConverted(t *testing.T) {
	box := must(must(Parse([]byte(shop))).Resource("shop:index:Box"))
	for _, c := range []struct{ in, want string }{
		{`{"size":80,"count":1.5}`, `{"count":1.5,"size":80}`},
		{`{"size":null}`, `{}`},
		{`{"size":"odd","pin":"1","node":{"key":"k","next":[{"key":"l"}]}}`, `{"node":{"key":"k","next":[{"key":"l"}]},"pin":"[secret]","size":"odd"}`},
		{`{"size":"big","either":[1],"json":{},"other":1,"peer":2}`, `{"either":[1],"json":{},"other":1,"peer":2,"size":"big"}`},
		{`{}`, `"size" is missing`},
		{`{"size":[]}`, `expected a string`},
		{`{"size":"big","file":"x"}`, `expected an asset`},
		{`{"size":"big","node":{"key":"k","next":[{"kye":1}]}}`, `unknown property`},
	} {
		v, problems := schema.Conform(box.Inputs, must(value.ParseJSON([]byte(c.in))))
		got := v.String()
		if len(problems) > 0 {
			got = problems.Err().Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s gives %s, want %s", c.in, got, c.want)
		}
	}
}

func TestPackage(t *testing.T) {
	pkg := must(Parse([]byte(shop)))
	if _, err := pkg.Resource("shop:index:Broken"); err == nil || !strings.Contains(err.Error(), "shop:index:Bad") {
		t.Errorf("a broken type gives %v", err)
	}
	const implied = `{[{kind "box"}] [shop:old:Box shop:older:Box] [nodes[*].key] [pin]}`
	if got := fmt.Sprint(must(pkg.Resource("shop:index:Box")).Implied); got != implied {
		t.Errorf("implied %s, want %s", got, implied)
	}
	if !must(pkg.Resource("shop:index:Shelf")).Component || !pkg.Config().Property("token").Secret || pkg.Config().Property("zone") == nil {
		t.Error("the component mark or a setting is missing")
	}
	if _, err := pkg.Function("shop:index:Box"); !errors.As(err, new(*schema.NotFoundError)) {
		t.Errorf("a missing token gives %v", err)
	}
	for name, want := range map[string]bool{"object": false, "named": false, "none": false, "scalar": true, "map": true} {
		if got := must(pkg.Function("shop:index:" + name)).Wrapped; got != want {
			t.Errorf("%s: wrapped is %v", name, got)
		}
	}
}

func TestMalformedSchemasAreRefused(t *testing.T) {
	for _, text := range []string{``, `{}`, `[]`, `{`, `{"name":"a",}`, `{"name":"a","types":[]}`, `{"name":"a","x":"\"}`, `{"name":"a","x":}`, shop[:len(shop)-1]} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("%.40q is accepted", text)
		}
	}
}

func TestIndexAgreesWithEncodingJSON(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune(`a"\{}[],: `)))
	rapid.Check(t, func(t *rapid.T) {
		object := rapid.MapOf(text, rapid.SliceOf(text)).Draw(t, "object")
		members, err := index(must(json.Marshal(object)))
		if err != nil || len(members) != len(object) {
			t.Fatalf("%d members, %v", len(members), err)
		}
		for key, want := range object {
			if string(members[key]) != string(must(json.Marshal(want))) {
				t.Fatalf("%q is %s", key, members[key])
			}
		}
	})
}
