package link

import (
	"encoding/json"
	"fmt"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Value travels with all of its marks and digits.
type Value struct{ value.Value }

// node is a Value's JSON. Texts are bytes, since they need not be UTF-8.
type node struct {
	Kind    string      `json:"kind"`
	Secret  bool        `json:"secret,omitempty"`
	Origins [][2]string `json:"origins,omitempty"`
	// Texts are a scalar's text, a map's keys, a blob's hash, text, path and URI, or a reference's URN and version.
	Texts [][]byte `json:"texts,omitempty"`
	// Parts are a list's items, a map's values, an archive's members, or a reference's ID.
	Parts []node `json:"parts,omitempty"`
}

var kindNames = [...]string{
	value.KindNull: "null", value.KindUnknown: "unknown", value.KindBool: "bool", value.KindNumber: "number", value.KindString: "string",
	value.KindList: "list", value.KindMap: "map", value.KindAsset: "asset", value.KindArchive: "archive", value.KindRef: "ref",
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(nodeOf(v.Value)) }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	var n node
	if err = json.Unmarshal(data, &n); err == nil {
		v.Value, err = n.value()
	}
	return err
}

func nodeOf(v value.Value) node {
	n := node{Kind: kindNames[v.Kind()], Secret: v.IsSecret()}
	for _, origin := range v.Origins() {
		n.Origins = append(n.Origins, [2]string{string(origin.Resource), origin.Output})
	}
	var texts []string
	parts := v.Items()
	switch v.Kind() {
	case value.KindBool, value.KindNumber, value.KindString:
		texts = []string{v.Text()}
	case value.KindMap:
		for _, field := range v.Fields() {
			texts, parts = append(texts, field.Key), append(parts, field.Value)
		}
	case value.KindAsset, value.KindArchive:
		blob := v.Blob()
		texts, parts = []string{blob.Hash, blob.Text, blob.Path, blob.URI}, []value.Value{blob.Members}
	case value.KindRef:
		texts, parts = []string{string(v.Ref().URN), v.Ref().PackageVersion}, []value.Value{v.Ref().ID}
	}
	for _, text := range texts {
		n.Texts = append(n.Texts, []byte(text))
	}
	for _, part := range parts {
		n.Parts = append(n.Parts, nodeOf(part))
	}
	return n
}

func (n node) value() (v value.Value, err error) {
	parts := make([]value.Value, len(n.Parts))
	for i, part := range n.Parts {
		if parts[i], err = part.value(); err != nil {
			return v, err
		}
	}
	text := func(i int) string { return string(n.Texts[i]) }
	is := func(kind string, textCount, partCount int) bool {
		return n.Kind == kind && len(n.Texts) == textCount && len(parts) == partCount
	}
	switch {
	case is("null", 0, 0):
	case is("unknown", 0, 0):
		v = value.Unknown()
	case is("bool", 1, 0):
		v = value.Bool(text(0) == "true")
	case is("number", 1, 0):
		v, err = value.ParseNumber(text(0))
	case is("string", 1, 0):
		v = value.String(text(0))
	case is("list", 0, len(parts)):
		v = value.List(parts...)
	case is("map", len(parts), len(parts)):
		fields := make([]value.Field, len(parts))
		for i, part := range parts {
			fields[i] = value.Field{Key: text(i), Value: part}
		}
		v = value.Map(fields...)
	case is("asset", 4, 1):
		v = value.Asset(value.Blob{Hash: text(0), Text: text(1), Path: text(2), URI: text(3)})
	case is("archive", 4, 1):
		v = value.Archive(value.Blob{Hash: text(0), Path: text(2), URI: text(3), Members: parts[0]})
	case is("ref", 2, 1):
		v = value.Reference(value.Ref{URN: urn.URN(text(0)), PackageVersion: text(1), ID: parts[0]})
	default:
		err = fmt.Errorf("a value of the kind %q is malformed, or newer than this Corbel", n.Kind)
	}
	for _, origin := range n.Origins {
		v = v.From(value.Origin{Resource: urn.URN(origin[0]), Output: origin[1]})
	}
	return v.SecretIf(n.Secret), err
}
