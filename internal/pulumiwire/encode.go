// Package pulumiwire converts values to and from the protobuf Structs that Pulumi's SDKs and
// plugins speak, and holds the gRPC settings that they expect.
package pulumiwire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/value"
)

// MaxDepth bounds how deeply lists and maps nest, in either direction.
const MaxDepth = 512

const outputSignature = "d0e6a833031e9bbcd3f4e8bde6ca49a4"

var errTooDeep = fmt.Errorf("a value nests more than %d levels deep", MaxDepth)

// Accepts says which special values the receiver understands.
type Accepts struct {
	// Without Secrets, secrets are sent bare.
	Secrets bool
	// Without Resources, a reference is sent as its ID, or a component's URN.
	Resources bool
	// Without Outputs, origins are dropped.
	Outputs bool
	// Without ByteStrings, a string that is not UTF-8 is an error.
	ByteStrings bool
	// Without Unknowns, an unknown is left out of a map, and is null elsewhere.
	Unknowns bool
}

// Encode converts a map, whose own marks go to each of its entries. Null and unknown give an
// empty Struct. A number is sent as the nearest double.
func Encode(v value.Value, accepts Accepts) (*structpb.Struct, error) {
	if v.Kind() != value.KindMap && !v.IsNull() && !v.IsUnknown() {
		return nil, fmt.Errorf("expected a map, not a %s", v.Kind())
	}
	fields := make([]value.Field, v.Len())
	for i, field := range v.Fields() {
		fields[i] = value.Field{Key: field.Key, Value: field.Value.MarkedLike(v)}
	}
	return accepts.fields(fields, 1)
}

// EncodeValue converts any value.
func EncodeValue(v value.Value, accepts Accepts) (*structpb.Value, error) {
	return accepts.marked(v, 0)
}

type entries = map[string]*structpb.Value

func signed(signature string, fields entries) *structpb.Value {
	fields[value.SignatureKey] = structpb.NewStringValue(signature)
	return structpb.NewStructValue(&structpb.Struct{Fields: fields})
}

func (a Accepts) marked(v value.Value, depth int) (*structpb.Value, error) {
	content, err := a.bare(v, depth)
	if err != nil {
		return nil, err
	}
	// References and archives have no room for a secret inside them.
	secret := v.IsSecret() || (v.Kind() >= value.KindAsset && v.ContainsSecret())
	switch {
	case a.Outputs && v.IsOutput():
		return output(v, content, secret), nil
	case a.Secrets && secret:
		return signed(value.SecretSignature, entries{"value": content}), nil
	}
	return content, nil
}

func output(v value.Value, content *structpb.Value, secret bool) *structpb.Value {
	fields := entries{}
	if !v.IsUnknown() {
		fields["value"] = content
	}
	if secret {
		fields["secret"] = structpb.NewBoolValue(true)
	}
	var dependencies []*structpb.Value
	for i, origin := range v.Origins() {
		if i == 0 || v.Origins()[i-1].Resource != origin.Resource {
			dependencies = append(dependencies, structpb.NewStringValue(string(origin.Resource)))
		}
	}
	if dependencies != nil {
		fields["dependencies"] = structpb.NewListValue(&structpb.ListValue{Values: dependencies})
	}
	return signed(outputSignature, fields)
}

func (a Accepts) bare(v value.Value, depth int) (*structpb.Value, error) {
	switch v.Kind() {
	case value.KindUnknown:
		if a.Unknowns {
			return structpb.NewStringValue(value.UnknownText), nil
		}
	case value.KindBool:
		return structpb.NewBoolValue(v.Bool()), nil
	case value.KindNumber:
		nearest, _ := v.Float64()
		if math.IsInf(nearest, 0) {
			return nil, errors.New("a number is too large for Pulumi's protocol, which carries doubles")
		}
		return structpb.NewNumberValue(nearest), nil
	case value.KindString:
		return a.text(v.Text())
	case value.KindList:
		return a.list(v.Items(), depth+1)
	case value.KindMap:
		fields, err := a.fields(v.Fields(), depth+1)
		return structpb.NewStructValue(fields), err
	case value.KindAsset, value.KindArchive:
		return a.blob(v, depth)
	case value.KindRef:
		return a.reference(v.Ref()), nil
	}
	return structpb.NewNullValue(), nil
}

func (a Accepts) text(text string) (*structpb.Value, error) {
	switch {
	case utf8.ValidString(text):
		return structpb.NewStringValue(text), nil
	case !a.ByteStrings:
		return nil, errors.New("a string is not UTF-8, and the SDK or plugin that would get it cannot hold other bytes")
	}
	return signed(value.ByteStringSignature, entries{"value": structpb.NewStringValue(base64.StdEncoding.EncodeToString([]byte(text)))}), nil
}

func (a Accepts) list(items []value.Value, depth int) (_ *structpb.Value, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	list := make([]*structpb.Value, len(items))
	for i, item := range items {
		if list[i], err = a.marked(item, depth); err != nil {
			return nil, err
		}
	}
	return structpb.NewListValue(&structpb.ListValue{Values: list}), nil
}

func (a Accepts) fields(fields []value.Field, depth int) (_ *structpb.Struct, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	encoded := make(entries, len(fields))
	for _, field := range fields {
		if field.Key == value.SignatureKey || !utf8.ValidString(field.Key) {
			return nil, errors.New("a map has a key that Pulumi's protocol cannot carry: one that is not UTF-8, or its own marker " + value.SignatureKey)
		}
		if field.Value.IsUnknown() && !a.Unknowns && !a.Outputs {
			continue
		}
		if encoded[field.Key], err = a.marked(field.Value, depth); err != nil {
			return nil, err
		}
	}
	return &structpb.Struct{Fields: encoded}, nil
}

func (a Accepts) blob(v value.Value, depth int) (*structpb.Value, error) {
	blob, fields := v.Blob(), entries{}
	for key, text := range map[string]string{"hash": blob.Hash, "text": blob.Text, "path": blob.Path, "uri": blob.URI} {
		if !utf8.ValidString(text) {
			return nil, fmt.Errorf("the %s of an %s is not UTF-8", key, v.Kind())
		} else if text != "" {
			fields[key] = structpb.NewStringValue(text)
		}
	}
	inline := blob.Path == "" && blob.URI == ""
	if v.Kind() == value.KindAsset {
		if inline {
			fields["text"] = structpb.NewStringValue(blob.Text)
		}
		return signed(value.AssetSignature, fields), nil
	}
	if inline {
		members, err := Accepts{Unknowns: a.Unknowns}.fields(blob.Members.Fields(), depth+1)
		if err != nil {
			return nil, err
		}
		fields["assets"] = structpb.NewStructValue(members)
	}
	return signed(value.ArchiveSignature, fields), nil
}

func (a Accepts) reference(ref value.Ref) *structpb.Value {
	switch {
	case a.Resources:
		fields := entries{"urn": structpb.NewStringValue(string(ref.URN))}
		if !ref.ID.IsNull() { // an unknown ID is empty
			fields["id"] = structpb.NewStringValue(ref.ID.Text())
		}
		if ref.PackageVersion != "" {
			fields["packageVersion"] = structpb.NewStringValue(ref.PackageVersion)
		}
		return signed(value.RefSignature, fields)
	case ref.ID.IsNull():
		return structpb.NewStringValue(string(ref.URN))
	case !ref.ID.IsUnknown():
		return structpb.NewStringValue(ref.ID.Text())
	case a.Unknowns:
		return structpb.NewStringValue(value.UnknownText)
	}
	return structpb.NewNullValue()
}
