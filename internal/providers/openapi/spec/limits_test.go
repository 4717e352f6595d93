package spec

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/constraints"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func TestEndlessDocumentsAreRefused(t *testing.T) {
	reads := 0
	_, err := Load(t.Context(), Options{Location: "https://specs.test/0", Read: func(context.Context, string) ([]byte, error) {
		reads++
		return []byte(returning(fmt.Sprintf("A: {items: {$ref: '%d#/definitions/A'}}", reads))), nil
	}})
	if err == nil || !strings.Contains(err.Error(), "limit of 2000 documents") || reads != MaxDocuments {
		t.Errorf("got %v after %d reads", err, reads)
	}
}

func TestTooManyBytesAreRefused(t *testing.T) {
	_, err := Load(t.Context(), Options{Location: "/api.json", Read: func(context.Context, string) ([]byte, error) { return make([]byte, MaxSize+1), nil }})
	if err == nil || !strings.Contains(err.Error(), "limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptedLoadGivesNoPartialResult(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Load(ctx, Options{Location: "/api.yaml", Read: func(context.Context, string) ([]byte, error) {
		cancel()
		return []byte(returning("A: {$ref: other.yaml}")), nil
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// chain has A lead to a line of definitions, each made from the next one's name.
func chain(length int, link string) string {
	definitions := []string{"A: {@D0'}", fmt.Sprintf("D%d: {}", length)}
	for i := range length {
		definitions = append(definitions, fmt.Sprintf("D%d: %s", i, strings.ReplaceAll(link, "NEXT", fmt.Sprintf("{@D%d'}", i+1))))
	}
	return returning(strings.Join(definitions, ", "))
}

func TestLongChains(t *testing.T) {
	for link, want := range map[string]string{
		"{properties: {a: NEXT, b: NEXT}}": "",
		"NEXT":                             "a chain of more than 200",
		"{allOf: [NEXT, NEXT]}":            "a chain of more than 200",
		"{oneOf: [NEXT, {type: string}]}":  "deeper than the limit of 200",
	} {
		if got := mustLoad(t, chain(1000, link)).Operations[0].Problem; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", link, got, want)
		}
	}
}

// Each subset of the line is a different merge: there are 2^40.
func TestExplodingMergesAreRefused(t *testing.T) {
	text := strings.Replace(chain(40, "{properties: {a: NEXT, b: NEXT}}"), "A: {$ref: '#/definitions/D0'}",
		"A: {properties: {a: {$ref: '#/definitions/A'}, b: {allOf: [$ref: '#/definitions/A', $ref: '#/definitions/D0']}}}", 1)
	if _, err := (files{"/api.yaml": text}).load("/api.yaml"); err == nil || !strings.Contains(err.Error(), "steps") {
		t.Errorf("got %v", err)
	}
}

// mutated replaces, drops or renames some parts of a document, using others of its parts.
func mutated(random *rand.Rand, document value.Value) value.Value {
	parts := slices.Collect(document.Nodes())
	keys := []string{"$ref", "allOf", "oneOf", "anyOf", "items", "properties", "discriminator", "schema", "type", "enum", "additionalProperties"}
	return document.Transform(func(v value.Value) value.Value {
		other := parts[random.IntN(len(parts))]
		switch random.IntN(2 * len(parts)) {
		case 0:
			return value.Null()
		case 1:
			return other
		case 2:
			return value.List(v, other)
		case 3, 4:
			return v.With(keys[random.IntN(len(keys))], other)
		case 5, 6:
			return v.With(keys[1+random.IntN(3)], value.List(v, other))
		case 7:
			return value.String(v.Text()[:random.IntN(len(v.Text())+1)])
		default:
			return v
		}
	})
}

func TestMutatedSpecificationsLoadOrAreRefused(t *testing.T) {
	seeds := 1000
	if testing.Short() {
		seeds = 60
	}
	for _, name := range []string{"shop", "azure", "google"} {
		tree, _ := yamldoc.Parse(name, []byte(sample(t, name)))
		document, usable := tree.Value(), 0
		for seed := range uint64(seeds) {
			t.Run("", func(t *testing.T) {
				text := mutated(rand.New(rand.NewPCG(seed, 1)), document).String()
				loaded, err := files{"/api.json": text}.load("/api.json")
				if err != nil {
					return
				}
				again, _ := files{"/api.json": text}.load("/api.json")
				same(t, describe(again), describe(loaded))
				for _, op := range loaded.Operations {
					if op.Problem == "" {
						usable++
						if len(pathParams(op)) > strings.Count(op.Path, "{") || op.Path[0] != '/' {
							t.Errorf("%s has the parameters %v", op, op.Params)
						}
						_ = constraints.Check(op.Body, document, nil) // it must end, whatever the shape
					}
				}
			})
		}
		if usable < seeds/3 {
			t.Errorf("%s: only %d operations were usable, so the mutations test little", name, usable)
		}
	}
}

func BenchmarkLoadTenMegabytes(b *testing.B) {
	var paths, definitions []string
	for i, size := 0, 0; size < 10<<20; i++ {
		fields := fmt.Sprintf(`"next": {"$ref": "#/definitions/T%d"}`, i/2)
		for f := range 20 {
			fields += fmt.Sprintf(`, "field_%d": {"type": "string", "maxLength": 80, "description": "What the field holds, in a sentence of ordinary length."}`, f)
		}
		definitions = append(definitions, fmt.Sprintf(`"T%d": {"type": "object", "properties": {%s}}`, i, fields))
		paths = append(paths, fmt.Sprintf(`"/t%d/{id}": {"get": {"responses": {"200": {"schema": {"$ref": "#/definitions/T%[1]d"}}}}}`, i))
		size += len(definitions[i]) + len(paths[i])
	}
	large := files{"/api.json": fmt.Sprintf(`{"swagger": "2.0", "paths": {%s}, "definitions": {%s}}`, strings.Join(paths, ",\n"), strings.Join(definitions, ",\n"))}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := large.load("/api.json"); err != nil {
			b.Fatal(err)
		}
	}
}
