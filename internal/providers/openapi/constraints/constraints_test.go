package constraints_test

import (
	"context"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/constraints"
	"github.com/corbel-iac/corbel/internal/providers/openapi/spec"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const definitions = `
definitions:
  Pet: {discriminator: pet_type, properties: {pet_type: {type: string}}, required: [pet_type]}
  Cat: {allOf: [$ref: '#/definitions/Pet'], properties: {lives_left: {type: integer, maximum: 9}}, required: [lives_left]}
  Dog: {allOf: [$ref: '#/definitions/Pet'], x-ms-discriminator-value: dog, properties: {bark: {type: string}}}
  Tree:
    anyOf:
      - {properties: {next: {$ref: '#/definitions/Tree'}, a: {}}, required: [a]}
      - {properties: {next: {$ref: '#/definitions/Tree'}, b: {}}, required: [b]}
`

func shapeOf(t *testing.T, schema string) *api.Shape {
	t.Helper()
	loaded, err := spec.Load(t.Context(), spec.Options{Location: "/api.yaml", Read: func(context.Context, string) ([]byte, error) {
		return []byte("swagger: '2.0'\npaths: {/a: {get: {responses: {200: {schema: " + schema + "}}}}}" + definitions), nil
	}})
	if err != nil || loaded.Operations[0].Problem != "" {
		t.Fatal(schema, err, loaded)
	}
	return loaded.Operations[0].Result
}

// valueOf reads YAML in which the string UNKNOWN is unknown.
func valueOf(t *testing.T, text string) value.Value {
	t.Helper()
	tree, problems := yamldoc.Parse("value", []byte(text))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return tree.Value().Transform(func(v value.Value) value.Value {
		if v.Text() == "UNKNOWN" {
			return value.Unknown()
		}
		return v
	})
}

func check(shape *api.Shape, v value.Value) string {
	var lines []string
	for _, problem := range constraints.Check(shape, v, value.KeyPath("v")) {
		lines = append(lines, strings.TrimSpace(problem.Path.String()+": "+problem.Message+" "+problem.Hint))
	}
	return strings.Join(lines, "\n")
}

func TestCheck(t *testing.T) {
	for schema, cases := range map[string]map[string]string{
		`{enum: [red, green]}`:                            {"red": "", "UNKNOWN": "", "null": "", "gren": `v: expected "red" or "green", found "gren" Did you mean "green"?`},
		`{enum: [red], x-ms-enum: {modelAsString: true}}`: {"blue": ""},
		`{type: number, minimum: 1, exclusiveMaximum: 9007199254740993}`: {
			"1": "", "9007199254740992": "", "0.5": "v: expected at least 1, found 0.5",
			"9007199254740993": "v: expected less than 9007199254740993, found 9007199254740993",
		},
		`{type: number, multipleOf: 0.1}`:              {"0.3": "", "0.35": "v: expected a multiple of 0.1, found 0.35"},
		`{type: number, multipleOf: 0}`:                {"3": ""},
		`{type: string, minLength: 2, maxLength: 2}`:   {"éé": "", "é": "v: it must have at least 2 characters", "abc": "v: it must have at most 2 characters"},
		`{type: string, pattern: '\d$'}`:               {"a1": "", "1a": "v: \"1a\" does not match the pattern `\\d$`"},
		`{type: string, pattern: '^(?!a)'}`:            {"a": ""},
		`{items: {maximum: 2}, uniqueItems: true}`:     {"[1, 2]": "", "[UNKNOWN, UNKNOWN]": "", "[1, 3, 1]": "v[1]: expected at most 2, found 3\nv[2]: it repeats item 0, and the items must all differ"},
		`{type: array, minItems: 1}`:                   {"[]": "v: it must have at least 1 item"},
		`{properties: {max_size: {maximum: 1}}}`:       {"{maxSize: 2}": "v.maxSize: expected at most 1, found 2"},
		`{oneOf: [{type: integer}, {type: number}]}`:   {"1": "", "1.5": ""},
		`{oneOf: [{type: string}, items: {const: 1}]}`: {"a": "", "true": "v: expected a string or a list, found true", "[2]": "v[0]: expected 1, found 2"},
		`{additionalProperties: {maxLength: 1}, required: [the_key]}`: {
			"{the_key: a}": "", "{the_key: UNKNOWN}": "", "{k: ab}": "v: the required property \"the_key\" is missing\nv.k: it must have at most 1 character",
		},
		`{oneOf: [{type: string}, {properties: {a_b: {}}, required: [a_b]}]}`: {"{a_b: 1}": "", "{aB: 1}": `v: the required property "a_b" is missing`},
		`{properties: {a_b: {}, c: {}}, oneOf: [required: [a_b], required: [c]]}`: {
			"{aB: 1}": "", "{aB: 1, c: UNKNOWN}": "",
			"{}":            `v: it fits none of its 2 forms: as form 1, the required property "aB" is missing; as form 2, the required property "c" is missing`,
			"{aB: 1, c: 1}": `v: "aB" and "c" belong to different forms, and it must have exactly one Remove one of the two.`,
		},
		`{properties: {a: {}, c: {}}, anyOf: [required: [a], required: [c]]}`: {"{a: 1, c: 1}": ""},
		`{oneOf: [properties: {a: {}}, properties: {a: {}, b: {}}]}`:          {"{a: 1}": "", "{a: 1, b: 1}": "", "{}": ""},
		`{oneOf: [$ref: '#/definitions/Cat', $ref: '#/definitions/Dog'], discriminator: {propertyName: pet_type}}`: {
			"{petType: dog}": "", "{petType: UNKNOWN}": "", "{petType: Bird}": `v.petType: expected "Cat" or "dog", found "Bird"`,
		},
		`{$ref: '#/definitions/Pet'}`: {
			"{petType: dog}": "", "{petType: Bird}": "", "{petType: Cat, livesLeft: 9}": "",
			"{petType: Cat}": `v: the required property "livesLeft" is missing`, "{petType: Cat, livesLeft: 10}": "v.livesLeft: expected at most 9, found 10",
		},
	} {
		shape := shapeOf(t, schema)
		for given, want := range cases {
			if got := check(shape, valueOf(t, given)); got != want {
				t.Errorf("%s with %s\n got: %s\nwant: %s", schema, given, got, want)
			}
		}
	}
}

func TestNoProblemQuotesASecret(t *testing.T) {
	for schema, given := range map[string]string{
		`{enum: [hunter3]}`:                        "hunter2",
		`{pattern: '^a'}`:                          "hunter2",
		`{maximum: 1}`:                             "4242",
		`{additionalProperties: {type: integer}}`:  "{hunter2: hunter2}",
		`{items: {anyOf: [const: a, pattern: b]}}`: "[hunter2]",
	} {
		got := check(shapeOf(t, schema), valueOf(t, given).Secret())
		if got == "" || strings.Contains(got, "hunter2") || strings.Contains(got, "4242") || strings.Contains(got, "Did you mean") {
			t.Errorf("%s: got %q", schema, got)
		}
	}
}

func TestNestedAlternativesAreJudgedOnce(t *testing.T) {
	const depth = 60
	shape := shapeOf(t, `{$ref: '#/definitions/Tree'}`)
	nested := func(innermost string) value.Value {
		return valueOf(t, strings.Repeat("{b: 1, next: ", depth)+innermost+strings.Repeat("}", depth))
	}
	same, broken := check(shape, nested("{a: 1}")), check(shape, nested("{}"))
	if same != "" || !strings.HasPrefix(broken, "v"+strings.Repeat(".next", depth)+": it fits none") {
		t.Errorf("got %q and %q", same, broken)
	}
}
