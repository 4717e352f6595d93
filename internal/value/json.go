package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// ParseJSON reads plain JSON, keeping numbers exact.
func ParseJSON(data []byte) (Value, error) { return parseJSON(data, nil) }

func parseJSON(data []byte, texts Texts) (Value, error) {
	if v, ok := scanJSON(data, texts); ok {
		return v, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(new(json.RawMessage)); err != nil {
		return Value{}, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("unexpected text after the JSON value")
	}
	return Value{}, errTooLong // the one thing that is JSON, and no value
}

// FromPlain converts what encoding/json decodes to.
func FromPlain(plain any) (Value, error) {
	switch plain := plain.(type) {
	case nil:
		return Null(), nil
	case bool:
		return Bool(plain), nil
	case string:
		return String(plain), nil
	case json.Number:
		return ParseNumber(string(plain))
	case float64:
		return Float(plain)
	case int:
		return Int(int64(plain)), nil
	case []any:
		items := make([]Value, len(plain))
		for i, item := range plain {
			var err error
			if items[i], err = FromPlain(item); err != nil {
				return Value{}, err
			}
		}
		return List(items...), nil
	case map[string]any:
		fields := make([]Field, 0, len(plain))
		for _, key := range slices.Sorted(maps.Keys(plain)) {
			entry, err := FromPlain(plain[key])
			if err != nil {
				return Value{}, err
			}
			fields = append(fields, Field{key, entry})
		}
		return Map(fields...), nil
	}
	return Value{}, fmt.Errorf("a %T is not a JSON value", plain)
}

// SecretText is shown in place of a secret.
const SecretText = "[secret]"

// Plain converts v for encoding/json, with numbers as json.Number. Unknowns, assets and
// references take Pulumi's JSON forms. Secrets become SecretText: call Revealed first to
// get their content.
func (v Value) Plain() any {
	if v.secret {
		return SecretText
	}
	switch v.kind {
	case KindNull:
		return nil
	case KindUnknown:
		return UnknownText
	case KindBool:
		return v.truth
	case KindNumber:
		return json.Number(v.text)
	case KindString:
		return v.text
	case KindList:
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = item.Plain()
		}
		return items
	case KindMap:
		entries := make(map[string]any, v.Len())
		for _, field := range v.Fields() {
			entries[field.Key] = field.Value.Plain()
		}
		return entries
	default:
		return v.signed().Plain()
	}
}

// String is JSON with secrets hidden, so that formatting a value never leaks one.
func (v Value) String() string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v.Plain()); err != nil {
		return err.Error()
	}
	return string(bytes.TrimSpace(out.Bytes()))
}
