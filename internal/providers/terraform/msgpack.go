package terraform

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

// maxDepth bounds the nesting of a provider's values.
const maxDepth = 500

var errMalformed = errors.New("a value is malformed, or nested more than " + strconv.Itoa(maxDepth) + " deep")

// encode gives a raw value its wire form.
func (t *typ) encode(v value.Value) *tfplugin.DynamicValue {
	return &tfplugin.DynamicValue{Msgpack: t.appendMsgpack(make([]byte, 0, 256), v)}
}

func null() *tfplugin.DynamicValue { return dynamicType.encode(value.Null()) }

func (t *typ) appendMsgpack(out []byte, v value.Value) []byte {
	switch {
	case v.IsNull():
		return append(out, msgpcode.Nil)
	case v.IsUnknown():
		return append(out, msgpcode.FixExt1, 0, 0)
	case t.boxed:
		return appendBox(out, t.boxBlocks(v), v)
	}
	switch t.kind {
	case kindDynamic:
		inner, content, _ := openBox(v) // fit has opened it before
		return appendBox(out, inner, content)
	case kindBool:
		if v.Bool() {
			return append(out, msgpcode.True)
		}
		return append(out, msgpcode.False)
	case kindNumber, kindString:
		if n, fits := v.Int64(); fits {
			return binary.BigEndian.AppendUint64(append(out, msgpcode.Int64), uint64(n))
		}
		// Any other number travels as its digits, which a float would round.
		return appendText(out, msgpcode.Str32, v.Text())
	case kindObject, kindMap:
		out = appendLength(out, msgpcode.Map32, v.Len())
	default:
		out = appendLength(out, msgpcode.Array32, v.Len())
	}
	t.each(v, func(c part) {
		if c.step.Kind == value.StepKey {
			out = appendText(out, msgpcode.Str32, c.step.Key)
		}
		out = c.typ.appendMsgpack(out, c.value)
	})
	return out
}

func appendBox(out []byte, t *typ, content value.Value) []byte {
	return t.appendMsgpack(appendText(append(out, msgpcode.FixedArrayLow|2), msgpcode.Bin32, t.notation().String()), content)
}

func appendLength(out []byte, code byte, length int) []byte {
	return binary.BigEndian.AppendUint32(append(out, code), uint32(length))
}

func appendText(out []byte, code byte, text string) []byte {
	return append(appendLength(out, code, len(text)), text...)
}

// decodeUntyped reads either wire form without a type; see fit. No value at all is null.
func decodeUntyped(wire *tfplugin.DynamicValue) (value.Value, error) {
	var v value.Value
	var err error
	switch {
	case len(wire.GetMsgpack()) > 0:
		source := bytes.NewReader(wire.GetMsgpack())
		v, err = unpacker{msgpack.NewDecoder(source), source}.value(0)
	case len(wire.GetJson()) > 0:
		v, err = value.ParseJSON(wire.GetJson())
	}
	if err != nil {
		return v, errMalformed // the decoders' own words may quote a secret
	}
	return v, nil
}

type unpacker struct {
	*msgpack.Decoder
	source *bytes.Reader
}

func (u unpacker) value(depth int) (value.Value, error) {
	code, err := u.PeekCode()
	switch {
	case err != nil || depth > maxDepth:
		return value.Null(), errMalformed
	case code == msgpcode.Nil:
		return value.Null(), u.Skip()
	case msgpcode.IsExt(code):
		// Every extension is an unknown. Its content refines it, which Corbel has no use for.
		return value.Unknown(), u.Skip()
	case code == msgpcode.True || code == msgpcode.False:
		return value.Bool(code == msgpcode.True), u.Skip()
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		text, err := u.DecodeString()
		return value.String(text), err
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		return u.list(depth)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		return u.entries(depth)
	case code == msgpcode.Float || code == msgpcode.Double:
		f, err := u.DecodeFloat64()
		if err != nil || math.IsInf(f, 0) {
			return value.String(strconv.FormatFloat(f, 'f', -1, 64)), err
		}
		if f == math.Trunc(f) {
			return value.ParseNumber(strconv.FormatFloat(f, 'f', 0, 64)) // every digit, not the fewest
		}
		return value.Float(f)
	case code == msgpcode.Uint64:
		n, err := u.DecodeUint64()
		if err != nil {
			return value.Null(), err
		}
		return value.ParseNumber(strconv.FormatUint(n, 10))
	}
	n, err := u.DecodeInt64()
	return value.Int(n), err
}

func (u unpacker) list(depth int) (value.Value, error) {
	length, err := u.DecodeArrayLen()
	if err != nil || length < 0 || length > u.source.Len() {
		return value.Null(), errMalformed
	}
	items := make([]value.Value, length)
	for i := range items {
		if items[i], err = u.value(depth + 1); err != nil {
			return value.Null(), err
		}
	}
	return value.List(items...), nil
}

func (u unpacker) entries(depth int) (value.Value, error) {
	length, err := u.DecodeMapLen()
	if err != nil || length < 0 || length > u.source.Len() {
		return value.Null(), errMalformed
	}
	fields := make([]value.Field, length)
	for i := range fields {
		if fields[i].Key, err = u.DecodeString(); err == nil {
			fields[i].Value, err = u.value(depth + 1)
		}
		if err != nil {
			return value.Null(), err
		}
	}
	return value.Map(fields...), nil
}
