package value

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/urn"
)

// Pulumi's markers for values that JSON has no form for.
const (
	SignatureKey        = "4dabf18193072939515e22adb298388d"
	SecretSignature     = "1b47061264138c4ac30d75fd1eb44270" //nolint:gosec // a public format marker
	AssetSignature      = "c44067f5952c0a294b673a41bacd8c17"
	ArchiveSignature    = "0def7320c3a5731c473e5ecbe6d01bc7"
	RefSignature        = "5cf8f73096256a8f31e491e813e4eb8e"
	ByteStringSignature = "803fd3297a5875dc03ca845dda5d2a98"
	UnknownText         = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"

	// pairsSignature holds a map whose keys a JSON object could not carry unambiguously.
	pairsSignature = "corbel-pairs"
	// nonFiniteSignature is how Pulumi stores NaN and the infinities.
	nonFiniteSignature = "8ad145fe-0d11-4827-bfd7-1abcbf086f5c"
)

var errNonFinite = errors.New("a stored number is NaN or infinite, which Corbel cannot hold: replace it with a finite number or a string")

// Cipher encrypts and decrypts the secrets inside stored values.
type Cipher interface {
	Seal(plaintext []byte) (string, error)
	Open(ciphertext string) ([]byte, error)
}

// ErrLocked is what a Cipher without its key returns. Codec.Decode then gives a secret unknown.
var ErrLocked = errors.New("the secret cannot be read without its key")

// Codec converts values to and from the JSON that state and exports hold.
// Origins are not stored.
type Codec struct {
	Cipher Cipher
	// Plaintext writes secrets marked but unencrypted.
	Plaintext bool
	// Texts, if set, is used by Decode, which is then not safe for concurrent use.
	Texts Texts
}

// Encode returns v's stored form. Unknowns have none.
func (c Codec) Encode(v Value) ([]byte, error) { return c.append(make([]byte, 0, 256), v, false) }

func (c Codec) append(out []byte, v Value, sealed bool) ([]byte, error) {
	if v.secret && !sealed {
		return c.appendSecret(out, v)
	}
	var err error
	switch v.kind {
	case KindNull:
		return append(out, "null"...), nil
	case KindUnknown:
		return nil, errors.New("an unknown value cannot be stored")
	case KindBool, KindNumber:
		return append(out, v.Text()...), nil
	case KindString:
		if utf8.ValidString(v.text) {
			return appendQuoted(out, v.text), nil
		}
		encoded := String(base64.StdEncoding.EncodeToString([]byte(v.text)))
		return c.appendFields(out, sign(ByteStringSignature, Field{"value", encoded}), sealed)
	case KindList:
		out = append(out, '[')
		for i, item := range v.Items() {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = c.append(out, item, sealed); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case KindMap:
		if slices.ContainsFunc(v.Fields(), func(f Field) bool { return f.Key == SignatureKey || !utf8.ValidString(f.Key) }) {
			pairs := make([]Value, v.Len())
			for i, field := range v.Fields() {
				pairs[i] = List(String(field.Key), field.Value)
			}
			v = sign(pairsSignature, Field{"pairs", List(pairs...)})
		}
		return c.appendFields(out, v, sealed)
	default:
		return c.appendFields(out, v.signed(), sealed)
	}
}

func (c Codec) appendFields(out []byte, v Value, sealed bool) (_ []byte, err error) {
	out = append(out, '{')
	for i, field := range v.Fields() {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = c.append(append(appendQuoted(out, field.Key), ':'), field.Value, sealed); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func (c Codec) appendSecret(out []byte, v Value) ([]byte, error) {
	// Marks inside a secret are kept, as plaintext within the ciphertext.
	inner := v
	inner.secret = false
	text, err := Codec{Plaintext: true}.append(nil, inner, false)
	if err != nil {
		return nil, err
	}
	content := Field{"plaintext", String(string(text))}
	if !c.Plaintext {
		if c.Cipher == nil {
			return nil, errors.New("a secret cannot be stored without a key")
		}
		ciphertext, err := c.Cipher.Seal(text)
		if err != nil {
			return nil, err
		}
		content = Field{"ciphertext", String(ciphertext)}
	}
	return c.appendFields(out, sign(SecretSignature, content), true)
}

func appendQuoted(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	start := 0
	for i := range len(text) {
		if b := text[i]; b < ' ' || b == '"' || b == '\\' {
			out = append(append(out, text[start:i]...), '\\')
			switch {
			case b == '\n':
				out = append(out, 'n')
			case b < ' ':
				out = append(out, 'u', '0', '0', hex[b>>4], hex[b&15])
			default:
				out = append(out, b)
			}
			start = i + 1
		}
	}
	return append(append(out, text[start:]...), '"')
}

func sign(signature string, fields ...Field) Value {
	return Map(append(fields, Field{SignatureKey, String(signature)})...)
}

// signed is the map that stands for an asset, an archive or a reference.
func (v Value) signed() Value {
	var fields []Field
	add := func(key string, entry Value) {
		if !entry.IsNull() && (entry.kind != KindString || entry.text != "") {
			fields = append(fields, Field{key, entry})
		}
	}
	if v.kind == KindRef {
		add("urn", String(string(v.Ref().URN)))
		add("id", v.Ref().ID)
		add("packageVersion", String(v.Ref().PackageVersion))
		return sign(RefSignature, fields...)
	}
	blob := v.Blob()
	add("hash", String(blob.Hash))
	add("text", String(blob.Text))
	add("path", String(blob.Path))
	add("uri", String(blob.URI))
	add("assets", blob.Members)
	if v.kind == KindAsset {
		return sign(AssetSignature, fields...)
	}
	return sign(ArchiveSignature, fields...)
}

// Decode reads what Encode, or Pulumi, wrote. No data is null.
func (c Codec) Decode(data []byte) (Value, error) {
	if len(data) == 0 {
		return Null(), nil
	}
	v, err := parseJSON(data, c.Texts)
	if err != nil || v.visit(func(node Value) bool { return node.Get(SignatureKey).IsNull() }) {
		return v, err
	}
	v = v.Transform(func(node Value) Value {
		if err == nil && !node.Get(SignatureKey).IsNull() {
			node, err = c.unsign(node)
		}
		return node
	})
	return v, err
}

func (c Codec) unsign(v Value) (Value, error) {
	blob := Blob{
		Hash: v.Get("hash").text, Text: v.Get("text").text, Path: v.Get("path").text, URI: v.Get("uri").text,
		Members: v.Get("assets"),
	}
	switch signature := v.Get(SignatureKey).text; signature {
	case SecretSignature:
		return c.open(v)
	case AssetSignature:
		return Asset(blob), nil
	case ArchiveSignature:
		return Archive(blob), nil
	case RefSignature:
		return Reference(Ref{URN: urn.URN(v.Get("urn").text), ID: v.Get("id"), PackageVersion: v.Get("packageVersion").text}), nil
	case nonFiniteSignature:
		return Value{}, errNonFinite
	case ByteStringSignature:
		raw, err := base64.StdEncoding.DecodeString(v.Get("value").text)
		if err != nil || v.Get("value").kind != KindString {
			return Value{}, errors.New("a stored byte string does not hold base64")
		}
		return String(string(raw)), nil
	case pairsSignature:
		var fields []Field
		for _, pair := range v.Get("pairs").Items() {
			if len(pair.Items()) != 2 {
				return Value{}, errors.New("a stored map entry is not a key and a value")
			}
			fields = append(fields, Field{pair.Items()[0].text, pair.Items()[1]})
		}
		return Map(fields...), nil
	default:
		return Value{}, fmt.Errorf("a value has the unknown signature %q", signature)
	}
}

func (c Codec) open(v Value) (Value, error) {
	text := []byte(v.Get("plaintext").text)
	if ciphertext, sealed := v.Lookup("ciphertext"); sealed {
		if c.Cipher == nil {
			return Value{}, errors.New("a secret is encrypted, and nothing says with which key")
		}
		var err error
		if text, err = c.Cipher.Open(ciphertext.text); errors.Is(err, ErrLocked) {
			return Unknown().Secret(), nil
		} else if err != nil {
			return Value{}, err
		}
	}
	inner, err := c.Decode(text)
	if errors.Is(err, errNonFinite) {
		return Value{}, err
	}
	if err != nil || len(text) == 0 {
		// The parser's own message would quote part of the secret.
		return Value{}, errors.New("a secret does not hold a JSON value")
	}
	return inner.Secret(), nil
}
