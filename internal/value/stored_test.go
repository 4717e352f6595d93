package value

import (
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// hexCipher only disguises its input.
type hexCipher struct{ locked bool }

func (hexCipher) Seal(plaintext []byte) (string, error) { return hex.EncodeToString(plaintext), nil }

func (c hexCipher) Open(ciphertext string) ([]byte, error) {
	if c.locked {
		return nil, ErrLocked
	}
	return hex.DecodeString(ciphertext)
}

func roundTrip(t rapid.TB, v Value) {
	for _, codec := range []Codec{{Cipher: hexCipher{}}, {Plaintext: true}} {
		data, err := codec.Encode(v)
		if err != nil || !json.Valid(data) || !utf8.Valid(data) {
			t.Fatalf("encoded %q, %v", data, err)
		}
		if got, err := codec.Decode(data); err != nil || !got.Identical(v) {
			t.Fatalf("%s became %v, %v", data, got.Revealed(), err)
		}
	}
}

func TestCodecRoundTrip(t *testing.T) {
	for _, v := range []Value{
		parse(`[9007199254740993, "007", 1e-30, null, {}, []]`),
		String("\xff\x00").Secret(),
		Map(Field{"\xff", Int(1)}, Field{"\xfe", String("\xfd")}),
		Map(Field{SignatureKey, String(SecretSignature)}, Field{"plaintext", String("1")}),
		Map(Field{SignatureKey, Null()}),
		List(parse(`{"a": "!inner"}`).Secret(), Null().Secret()),
		String(UnknownText),
	} {
		roundTrip(t, v)
	}
	rapid.Check(t, func(t *rapid.T) { roundTrip(t, anyValue(3).Draw(t, "v")) })
}

func TestSecretsAreSealed(t *testing.T) {
	v := parse(`{"open": 1, "shut": "!canary"}`)
	data, err := Codec{Cipher: hexCipher{}}.Encode(v)
	if err != nil || strings.Contains(string(data), "canary") {
		t.Fatalf("got %s, %v", data, err)
	}
	got, err := Codec{Cipher: hexCipher{locked: true}}.Decode(data)
	if err != nil || !got.Identical(v.With("shut", Unknown().Secret())) {
		t.Errorf("without the key: %v, %v", got, err)
	}
	if data, err := (Codec{}).Encode(v); err == nil {
		t.Errorf("with no cipher: %s", data)
	}
}

func TestUnknownsAreNotStored(t *testing.T) {
	for _, v := range []Value{parse(`["?"]`), Unknown().Secret()} {
		if data, err := (Codec{Plaintext: true}).Encode(v); err == nil {
			t.Errorf("got %s", data)
		}
	}
}

func TestDecodeErrors(t *testing.T) {
	signed := func(signature, rest string) string { return `{"` + SignatureKey + `":"` + signature + `"` + rest + `}` }
	nan := signed("8ad145fe-0d11-4827-bfd7-1abcbf086f5c", `,"value":"7ff8000000000001"`)
	for data, want := range map[string]string{
		"[" + nan + "]": "NaN or infinite",
		signed(SecretSignature, `,"plaintext":`+strconv.Quote(nan)): "NaN or infinite",
		signed(SecretSignature, `,"plaintext":"canary"`):            "does not hold a JSON value",
		signed(SecretSignature, ``):                                 "does not hold a JSON value",
		signed(SecretSignature, `,"ciphertext":"00"`):               "which key",
		signed(ByteStringSignature, ``):                             "base64",
		signed(pairsSignature, `,"pairs":[[1]]`):                    "a key and a value",
		signed("other", ``):                                         "unknown signature",
	} {
		_, err := Codec{}.Decode([]byte(data))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %v", data, err)
		}
	}
}
