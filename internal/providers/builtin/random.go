package builtin

import (
	"context"
	crypto "crypto/rand"
	"encoding/binary"
	"hash/crc64"
	"math/rand"
	"slices"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// maxLength bounds the characters, bytes or items that one resource generates.
const maxLength = 65536

// generator is what sets one random type apart from the others.
type generator struct {
	name, description string
	inputs, computed  []*schema.Property
	// fixedID is the ID of every object, for a type whose value is not its ID.
	fixedID string
	settle  func(value.Value) value.Value
	check   func(*checker)
	// determined says that known settings leave nothing to chance. It may be nil.
	determined func(settings value.Value) bool
	generate   func(settings value.Value) result
	// parse reads an import ID. Its errors never quote it. It may be nil.
	parse func(id string) (inputs value.Value, r result, err error)
}

func randomResources() []*resource {
	var resources []*resource
	for _, g := range []generator{
		randomBytes(), randomID(), randomInteger(), randomPassword(), randomPet(), randomShuffle(), randomString(),
		randomUUID("Uuid", 0), randomUUID("Uuid4", 4), randomUUID("Uuid7", 7),
	} {
		resources = append(resources, g.resource())
	}
	return resources
}

func (g generator) resource() *resource {
	keepers := optional("keepers", "Any values. A change to them generates a new result.", schema.Map, schema.String)
	r := &resource{
		Resource: describe("random:index/random"+g.name+":Random"+g.name, g.description, append(g.inputs, keepers), g.computed...),
		settle:   g.settings,
		check:    g.check,
		replaces: func(string, value.Value, value.Value) bool { return true },
		conceal: func(settings value.Value, r result) result {
			return g.secretIf(r, settings.Without("keepers").ContainsSecret())
		},
		predict: g.predict, stateOnly: true,
		save: func(_ context.Context, c call) (result, error) {
			if !c.prior.id.IsNull() {
				return c.prior, nil
			}
			return g.identify(g.generate(c.settings)), nil
		},
	}
	if g.parse != nil {
		r.find = func(_ string, id value.Value) (value.Value, result, error) {
			inputs, found, err := g.parse(id.Text())
			return inputs, g.secretIf(g.identify(found), id.IsSecret()), err
		}
	}
	return r
}

// settings leaves out null keepers, so that adding one replaces nothing.
func (g generator) settings(inputs value.Value) value.Value {
	keepers := inputs.Get("keepers")
	if isNull := func(f value.Field) bool { return f.Value.IsNull() }; slices.ContainsFunc(keepers.Fields(), isNull) {
		inputs = inputs.With("keepers", value.Map(slices.DeleteFunc(slices.Clone(keepers.Fields()), isNull)...).MarkedLike(keepers))
	}
	if g.settle == nil {
		return inputs
	}
	return g.settle(inputs)
}

func (g generator) identify(r result) result {
	if g.fixedID != "" {
		r.id = value.String(g.fixedID)
	}
	return r
}

func (g generator) secretIf(r result, secret bool) result {
	r.id = r.id.SecretIf(secret && g.fixedID == "")
	return r.secretIf(secret)
}

func (g generator) predict(c call) result {
	if !c.prior.id.IsNull() {
		return c.prior
	}
	if g.determined != nil && !c.settings.Without("keepers").ContainsUnknown() && g.determined(c.settings) {
		return g.identify(g.generate(c.settings))
	}
	r := result{id: value.Unknown()}
	for _, property := range g.computed {
		r.computed = r.computed.With(property.Name, value.Unknown())
	}
	return g.identify(r)
}

func entropy(n int) []byte {
	data := make([]byte, n)
	_, _ = crypto.Read(data) // it never fails
	return data
}

// cryptoSource gives math/rand's unbiased helpers cryptographic randomness.
type cryptoSource struct{}

func (cryptoSource) Int63() int64 { return int64(binary.BigEndian.Uint64(entropy(8)) >> 1) }
func (cryptoSource) Seed(int64)   {}

// dice is cryptographic unless seeded. A seed gives the numbers that it gives under
// terraform-provider-random, as TestSeededResultsEqualTerraforms pins.
func dice(seed string) *rand.Rand {
	if seed == "" {
		return rand.New(cryptoSource{})
	}
	return rand.New(rand.NewSource(int64(crc64.Checksum([]byte(seed), crc64.MakeTable(crc64.ISO)))))
}

func intOf(settings value.Value, name string) int {
	n, _ := settings.Get(name).Int64()
	return int(n)
}

// texts makes a map from alternating names and strings.
func texts(pairs ...string) value.Value {
	var fields []value.Field
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, value.Field{Key: pair[0], Value: value.String(pair[1])})
	}
	return value.Map(fields...)
}
