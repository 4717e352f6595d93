package schema

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/value"
)

func serverType() *Type {
	return &Type{Kind: Object, Properties: []*Property{
		{Name: "name", Type: &Type{Kind: String}, Required: true},
		{Name: "portCount", Alias: "port_count", Type: &Type{Kind: Integer}},
		{Name: "public", Type: &Type{Kind: Bool}},
		{Name: "pin", Type: &Type{Kind: Number}, Secret: true},
		{Name: "limits", Type: &Type{Kind: Map, Elem: &Type{Kind: Number}}},
		{Name: "zones", Type: &Type{Kind: Set, Elem: &Type{Kind: String}}},
		{Name: "disk", Type: &Type{Kind: Object, Single: true, Properties: []*Property{{Name: "sizeGb", Alias: "size_gb", Type: &Type{Kind: Integer}}}}},
		{Name: "code", Type: &Type{Kind: Archive}},
		{Name: "extra"},
	}}
}

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestConformGivesCanonicalForm(t *testing.T) {
	for given, want := range map[string]string{
		`{"name": 25000000, "port_count": "80", "public": "true"}`: `{"name":"25000000","portCount":80,"public":true}`,
		`{"name": "007", "public": null, "pin": 1}`:                `{"name":"007","pin":"[secret]"}`,
		`{"name": "", "disk": [{"size_gb": 9007199254740993}]}`:    `{"disk":{"sizeGb":9007199254740993},"name":""}`,
		`{"name": "", "disk": [], "zones": [2, true]}`:             `{"name":"","zones":["2","true"]}`,
		`{"name": "", "extra": {"any": [null]}}`:                   `{"extra":{"any":[null]},"name":""}`,
	} {
		if got, problems := Conform(serverType(), parse(t, given)); got.String() != want || problems != nil {
			t.Errorf("%s: got %v, %v", given, got, problems)
		}
	}
}

func TestConformReportsEveryProblem(t *testing.T) {
	for given, want := range map[string]string{
		`null`:         `the required property "name" is missing`,
		`[]`:           `expected an object, found a list`,
		`{"nane": ""}`: "nane: unknown property\nDid you mean \"name\"?",
		`{"name": [], "port_count": 1.5, "public": "yes"}`: "name: expected a string, found a list\n" +
			"port_count: expected an integer, found the number 1.5\npublic: expected a boolean, found the string \"yes\"",
		`{"name": "", "portCount": 1, "port_count": 1}`: "port_count: this property is also set as \"portCount\"\nRemove one of the two.",
		`{"name": "", "zones": ["a", {}]}`:              `zones[1]: expected a string, found a map`,
		`{"name": "", "disk": [{}, {}]}`:                `disk: expected an object, found a list`,
		`{"name": "", "code": "x.zip"}`:                 `code: expected an archive, found the string "x.zip"`,
		`{"name": "", "pin": "canary"}`:                 `pin: expected a number, found a string`,
	} {
		if _, problems := Conform(serverType(), parse(t, given)); problems.Error() != want {
			t.Errorf("%s: got %q", given, problems.Error())
		}
	}
}

func TestConformNeverQuotesASecret(t *testing.T) {
	_, problems := Conform(serverType(), parse(t, `{"name": "", "canary": 1, "limits": {"canary": "canary"}}`).Secret())
	if len(problems) != 2 || strings.Contains(problems.Error(), "canary") {
		t.Errorf("got %v", problems)
	}
}

func TestConformKeepsMarksAndUnknowns(t *testing.T) {
	got, problems := Conform(serverType(), value.MapOf(map[string]value.Value{
		"name":      value.Reference(value.Ref{URN: "r", ID: value.String("id").Secret()}),
		"portCount": value.String("80").Secret().From(value.Origin{Resource: "s"}),
		"zones":     value.Unknown(),
	}))
	want := value.MapOf(map[string]value.Value{"name": value.String("id").Secret(), "portCount": value.Int(80).Secret(), "zones": value.Unknown()})
	if problems != nil || !got.Identical(want) || len(got.Resources()) != 2 {
		t.Errorf("got %v from %v, %v", got, got.Resources(), problems)
	}
}

func TestConformIsIdempotent(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	options := parse(t, `{"name": ["a", 1, true], "port_count": [1, "2", null], "public": [true, "false"], "pin": [1.5, "1e3"],
		"limits": [{}, {"a": "1"}], "zones": [[], [1, "b"]], "disk": [[], {}, [{"size_gb": "3"}]]}`)
	rapid.Check(t, func(t *rapid.T) {
		given := value.Map()
		for _, field := range options.Fields() {
			given = given.With(field.Key, rapid.SampledFrom(field.Value.Items()).Draw(t, field.Key).SecretIf(rapid.Bool().Draw(t, "secret")))
		}
		once, problems := Conform(serverType(), given)
		twice, more := Conform(serverType(), once)
		if problems != nil || more != nil || !twice.Identical(once) {
			t.Fatalf("got %v, then %v: %v %v", once, twice, problems, more)
		}
	})
}

func TestCanonicalPath(t *testing.T) {
	for text, want := range map[string]string{
		"port_count": "portCount", "disk[0].size_gb": "disk.sizeGb", "limits.any_key": "limits.any_key", "zones[*]": "zones[*]",
		"extra.x[1]": "extra.x[1]", "*": "[*]", "absent": "", "name.x": "", "zones.x": "", "limits[0]": "", "disk[1]": "",
	} {
		path, _ := value.ParsePath(text)
		if got, _, ok := serverType().Canonical(path); ok != (want != "") || ok && got.String() != want {
			t.Errorf("%s: got %v, %v", text, got, ok)
		}
	}
}

func TestOneMapForARepeatedBlockGetsAHint(t *testing.T) {
	for elem, hinted := range map[Kind]bool{Object: true, String: false} {
		_, problems := Conform(&Type{Kind: List, Elem: &Type{Kind: elem}}, value.Map())
		if len(problems) != 1 || strings.Contains(problems[0].Hint, "[{...}]") != hinted {
			t.Errorf("a map for a list of %s gives %+v", elem, problems)
		}
	}
}
