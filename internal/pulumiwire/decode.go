package pulumiwire

import (
	"encoding/base64"
	"errors"
	"fmt"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Decode converts a Struct; nil gives an empty map. An output value becomes its content,
// marked AsOutput and with its dependencies as origins. An error names the top-level property.
func Decode(encoded *structpb.Struct) (value.Value, error) {
	if _, special := encoded.GetFields()[value.SignatureKey]; special {
		return decodeSigned(encoded.Fields, 0)
	}
	fields := make([]value.Field, 0, len(encoded.GetFields()))
	for key, entry := range encoded.GetFields() {
		decoded, err := decode(entry, 1)
		if err != nil {
			return value.Value{}, diag.Diagnostic{Path: value.KeyPath(key), Message: err.Error()}
		}
		fields = append(fields, value.Field{Key: key, Value: decoded})
	}
	return value.Map(fields...), nil
}

// DecodeValue converts any value; nil gives null.
func DecodeValue(encoded *structpb.Value) (value.Value, error) { return decode(encoded, 0) }

func isUnknown(text string) bool {
	switch text {
	case value.UnknownText, "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7", "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
		"6a19a0b0-7e62-4c92-b797-7f8e31da9cc2", "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
		"030794c1-ac77-496b-92df-f27374a8bd58", "e48ece36-62e2-4504-bad9-02848725956a":
		return true
	}
	return false
}

// DecodeText converts a string that may stand for an unknown, such as an ID.
func DecodeText(text string) value.Value {
	if isUnknown(text) {
		return value.Unknown()
	}
	return value.String(text)
}

func decode(encoded *structpb.Value, depth int) (_ value.Value, err error) {
	switch kind := encoded.GetKind().(type) {
	case *structpb.Value_BoolValue:
		return value.Bool(kind.BoolValue), nil
	case *structpb.Value_NumberValue:
		return value.Float(kind.NumberValue)
	case *structpb.Value_StringValue:
		return DecodeText(kind.StringValue), nil
	case *structpb.Value_ListValue:
		if depth >= MaxDepth {
			return value.Value{}, errTooDeep
		}
		items := make([]value.Value, len(kind.ListValue.GetValues()))
		for i, item := range kind.ListValue.GetValues() {
			if items[i], err = decode(item, depth+1); err != nil {
				return value.Value{}, err
			}
		}
		return value.List(items...), nil
	case *structpb.Value_StructValue:
		return decodeMap(kind.StructValue.GetFields(), depth)
	}
	return value.Null(), nil
}

func decodeMap(encoded entries, depth int) (value.Value, error) {
	if _, special := encoded[value.SignatureKey]; special {
		return decodeSigned(encoded, depth)
	}
	if depth >= MaxDepth {
		return value.Value{}, errTooDeep
	}
	fields := make([]value.Field, 0, len(encoded))
	for key, entry := range encoded {
		decoded, err := decode(entry, depth+1)
		if err != nil {
			return value.Value{}, err
		}
		fields = append(fields, value.Field{Key: key, Value: decoded})
	}
	return value.Map(fields...), nil
}

// decodeSigned adds no depth for a mark: protobuf's own limit bounds a chain of them.
func decodeSigned(encoded entries, depth int) (value.Value, error) {
	switch signature := encoded[value.SignatureKey].GetStringValue(); signature {
	case value.SecretSignature:
		content, err := decode(encoded["value"], depth)
		return content.Secret(), err
	case outputSignature:
		return decodeOutput(encoded, depth)
	case value.AssetSignature, value.ArchiveSignature:
		return decodeBlob(encoded, signature, depth)
	case value.RefSignature:
		return decodeReference(encoded, depth)
	case value.ByteStringSignature:
		raw, err := base64.StdEncoding.DecodeString(encoded["value"].GetStringValue())
		if _, isText := encoded["value"].GetKind().(*structpb.Value_StringValue); err != nil || !isText {
			return value.Value{}, errors.New("a byte string does not hold base64")
		}
		return value.String(string(raw)), nil
	}
	return value.Value{}, errors.New("a value has a signature that Corbel does not know, under the key " + value.SignatureKey)
}

func decodeOutput(encoded entries, depth int) (content value.Value, err error) {
	content = value.Unknown()
	if known, present := encoded["value"]; present {
		if content, err = decode(known, depth); err != nil {
			return value.Value{}, err
		}
	}
	var origins []value.Origin
	for _, dependency := range encoded["dependencies"].GetListValue().GetValues() {
		if dependency.GetStringValue() == "" {
			continue // what an SDK has for a resource that failed
		}
		resource, err := urn.Parse(dependency.GetStringValue())
		if err != nil {
			return value.Value{}, fmt.Errorf("an output's dependency: %w", err)
		}
		origins = append(origins, value.Origin{Resource: resource})
	}
	return content.AsOutput().SecretIf(encoded["secret"].GetBoolValue()).From(origins...), nil
}

func decodeBlob(encoded entries, signature string, depth int) (value.Value, error) {
	var blob value.Blob
	var parts []value.Value
	for key, into := range map[string]*string{"hash": &blob.Hash, "text": &blob.Text, "path": &blob.Path, "uri": &blob.URI} {
		part, err := decode(encoded[key], depth)
		if err != nil {
			return value.Value{}, err
		}
		if !part.IsNull() && !part.IsUnknown() && part.Kind() != value.KindString {
			return value.Value{}, fmt.Errorf("the %s of an asset or archive must be a string, not a %s", key, part.Kind())
		}
		*into, parts = part.Text(), append(parts, part)
	}
	members, err := decode(encoded["assets"], depth)
	if err != nil {
		return value.Value{}, err
	}
	if members.IsUnknown() || value.List(parts...).ContainsUnknown() {
		return value.Unknown().MadeFrom(append(parts, members)...), nil
	}
	if signature == value.AssetSignature {
		return value.Asset(blob).MadeFrom(parts...), nil
	}
	if !members.IsNull() && members.Kind() != value.KindMap {
		return value.Value{}, fmt.Errorf("the members of an archive must be a map, not a %s", members.Kind())
	}
	for _, member := range members.Fields() {
		if kind := member.Value.Kind(); kind != value.KindAsset && kind != value.KindArchive && kind != value.KindUnknown {
			return value.Value{}, fmt.Errorf("an archive holds a %s, where only assets and archives can be", kind)
		}
	}
	if blob.Members = members; members.IsNull() && blob.Path == "" && blob.URI == "" {
		blob.Members = value.Map()
	}
	return value.Archive(blob).MadeFrom(parts...), nil
}

func decodeReference(encoded entries, depth int) (value.Value, error) {
	resource, err := urn.Parse(encoded["urn"].GetStringValue())
	if err != nil {
		return value.Value{}, fmt.Errorf("a resource reference: %w", err)
	}
	id, err := decode(encoded["id"], depth)
	switch {
	case err != nil:
		return value.Value{}, err
	case id.Kind() == value.KindString && id.Text() == "":
		id = value.Unknown()
	case id.Kind() != value.KindString && !id.IsNull() && !id.IsUnknown():
		return value.Value{}, fmt.Errorf("the ID in a resource reference must be a string, not a %s", id.Kind())
	}
	return value.Reference(value.Ref{URN: resource, ID: id.WithoutOrigins(), PackageVersion: encoded["packageVersion"].GetStringValue()}), nil
}
