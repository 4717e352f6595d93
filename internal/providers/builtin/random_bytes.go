package builtin

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

func randomBytes() generator {
	present := func(data []byte) result {
		encoded := base64.StdEncoding.EncodeToString(data)
		return result{id: value.String(encoded).Secret(), computed: texts("base64", encoded, "hex", hex.EncodeToString(data))}
	}
	return generator{
		name: "Bytes", description: "Random bytes that are secret.",
		inputs: []*schema.Property{required("length", "How many bytes to generate.", schema.Integer)},
		computed: []*schema.Property{
			secret(required("base64", "The bytes in base64.", schema.String)),
			secret(required("hex", "The bytes in hexadecimal.", schema.String)),
		},
		check:    func(c *checker) { c.between("length", 1, maxLength) },
		generate: func(settings value.Value) result { return present(entropy(intOf(settings, "length"))) },
		parse: func(id string) (value.Value, result, error) {
			data, err := base64.StdEncoding.DecodeString(id)
			if err != nil {
				return value.Null(), result{}, errors.New("the ID to import must be the bytes in base64")
			}
			return value.Map().With("length", value.Int(int64(len(data)))), present(data), nil
		},
	}
}

func randomID() generator {
	present := func(prefix string, data []byte) result {
		id := base64.RawURLEncoding.EncodeToString(data)
		return result{id: value.String(id), computed: texts(
			"b64Url", prefix+id,
			"b64Std", prefix+base64.StdEncoding.EncodeToString(data),
			"hex", prefix+hex.EncodeToString(data),
			"dec", prefix+new(big.Int).SetBytes(data).String(),
		)}
	}
	return generator{
		name: "Id", description: "A random identifier that is not secret.",
		inputs: []*schema.Property{
			required("byteLength", "How many bytes to generate.", schema.Integer),
			optional("prefix", "Text to put before each output.", schema.String),
		},
		computed: []*schema.Property{
			required("b64Url", "The identifier in URL-safe base64.", schema.String),
			required("b64Std", "The identifier in base64.", schema.String),
			required("hex", "The identifier in hexadecimal.", schema.String),
			required("dec", "The identifier in decimal.", schema.String),
		},
		check: func(c *checker) { c.between("byteLength", 1, maxLength) },
		generate: func(settings value.Value) result {
			return present(settings.Get("prefix").Text(), entropy(intOf(settings, "byteLength")))
		},
		parse: func(id string) (value.Value, result, error) {
			comma := strings.LastIndexByte(id, ',')
			data, err := base64.RawURLEncoding.DecodeString(id[comma+1:])
			if err != nil {
				return value.Null(), result{}, errors.New("the ID to import must be B64URL or PREFIX,B64URL")
			}
			inputs := value.Map().With("byteLength", value.Int(int64(len(data))))
			if comma > 0 {
				inputs = inputs.With("prefix", value.String(id[:comma]))
			}
			return inputs, present(inputs.Get("prefix").Text(), data), nil
		},
	}
}

// randomUUID makes UUIDs of RFC 9562's version 4 or 7. With version 0, all 128 bits are random.
func randomUUID(name string, version byte) generator {
	present := func(b []byte) result {
		text := fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		return result{id: value.String(text), computed: texts("result", text)}
	}
	return generator{
		name: name, description: "A random UUID.",
		computed: []*schema.Property{required("result", "The UUID.", schema.String)},
		generate: func(value.Value) result {
			b := entropy(16)
			if version == 7 {
				copy(b, binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMilli()))[2:])
			}
			if version != 0 {
				b[6], b[8] = b[6]&0x0f|version<<4, b[8]&0x3f|0x80
			}
			return present(b)
		},
		parse: func(id string) (value.Value, result, error) {
			b, err := hex.DecodeString(strings.ReplaceAll(id, "-", ""))
			if err != nil || len(b) != 16 || !strings.EqualFold(present(b).id.Text(), id) {
				return value.Null(), result{}, errors.New("the ID to import must be a UUID")
			}
			return value.Map(), present(b), nil
		},
	}
}
