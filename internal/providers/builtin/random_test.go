package builtin

import (
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/corbel-iac/corbel/internal/value"
)

func TestRandomResults(t *testing.T) {
	const uuid = `[0-9a-f]{8}-[0-9a-f]{4}-`
	for _, c := range []struct {
		name, inputs, output, pattern string
		secret                        bool
	}{
		{"String", `{"length": 200, "special": false, "number": false}`, "id", `[a-zA-Z]{200}`, false},
		{"String", `{"length": 9, "minSpecial": 9, "overrideSpecial": "é"}`, "result", `é{9}`, false},
		{"String", `{"length": 40, "minNumeric": 39, "minUpper": 1}`, "result", `\d*[A-Z]\d*`, false},
		{"String", `{"length": 4, "keepers": {"k": "!!v"}}`, "id", `.{4}`, false},
		{"Password", `{"length": 16}`, "result", `.{16}`, true},
		{"Password", `{"length": 16, "overrideSpecial": "!!_"}`, "id", `none`, false},
		{"Bytes", `{"length": 4}`, "hex", `[0-9a-f]{8}`, true},
		{"Bytes", `{"length": 3}`, "id", `[\w+/]{4}`, true},
		{"Id", `{"byteLength": 4, "prefix": "p-"}`, "hex", `p-[0-9a-f]{8}`, false},
		{"Id", `{"byteLength": 4, "prefix": "!!p-"}`, "dec", `p-\d+`, true},
		{"Integer", `{"min": -3, "max": -1}`, "result", `-[123]`, false},
		{"Integer", `{"min": -9223372036854775808, "max": 9223372036854775807}`, "id", `-?\d+`, false},
		{"Pet", `{}`, "id", `[a-z]+-[a-z]+`, false},
		{"Pet", `{"length": 4, "prefix": "!!my", "separator": "_"}`, "id", `my(_[a-z]+){4}`, true},
		{"Shuffle", `{"inputs": [], "resultCount": 3}`, "id", `-`, false},
		{"Uuid", `{}`, "result", uuid + `.{4}-.{4}-.{12}`, false},
		{"Uuid4", `{}`, "result", uuid + `4...-[89ab]...-.{12}`, false},
		{"Uuid7", `{}`, "id", `0[0-9a-f]{7}-.{4}-7...-[89ab]...-.{12}`, false},
	} {
		made := start(t, "random:Random"+c.name).apply(nil, c.inputs)
		got := made.Outputs.With("id", made.ID).Get(c.output)
		if !regexp.MustCompile("^"+c.pattern+"$").MatchString(got.Text()) || got.IsSecret() != c.secret {
			t.Errorf("%s %s: %s is %q, secret %v", c.name, c.inputs, c.output, got.Text(), got.IsSecret())
		}
	}
}

func TestPasswordsDifferAndMatchTheirHash(t *testing.T) {
	h := start(t, "random:RandomPassword")
	first, second := h.apply(nil, `{"length": 100}`).Outputs, h.apply(nil, `{"length": 100}`).Outputs
	if first.Get("result").Equal(second.Get("result")) || !first.Get("bcryptHash").IsSecret() {
		t.Errorf("got %v and %v", first, second)
	}
	must(t, bcrypt.CompareHashAndPassword([]byte(first.Get("bcryptHash").Text()), []byte(first.Get("result").Text()[:72])))
}

func TestSeededResultsEqualTerraforms(t *testing.T) {
	// terraform-provider-random 3.9.0 gave these. They are known as soon as they are planned.
	for _, c := range []struct{ name, inputs, output, want string }{
		{"Integer", `{"min": 1, "max": 50000, "seed": "corbel", "keepers": "?"}`, "result", `39407`},
		{"Integer", `{"min": -5, "max": 9007199254740993, "seed": "corbel"}`, "result", `2523234065067921`},
		{"Shuffle", `{"inputs": ["a","b","c","d","e"], "resultCount": 7, "seed": "corbel"}`, "results", `["e","a","c","d","b","e","d"]`},
	} {
		if got := start(t, "random:Random"+c.name).plan(nil, c.inputs).Object.Outputs.Get(c.output); got.String() != c.want {
			t.Errorf("%s: got %v, want %s", c.inputs, got, c.want)
		}
	}
}

func TestOnlyRealChangesReplace(t *testing.T) {
	h := start(t, "random:RandomString")
	prior := h.apply(nil, `{"length": 8, "number": false}`)
	for inputs, want := range map[string]string{
		`{"length": "8", "numeric": false, "upper": true, "minLower": 0}`: "",
		`{"length": 8, "number": false, "keepers": {"later": null}}`:      "",
		`{"length": "!!8", "number": false}`:                              "",
		`{"length": 9, "number": false}`:                                  "length",
		`{"length": "?", "number": false}`:                                "length",
		`{"length": 8, "number": false, "keepers": {"k": "v"}}`:           "keepers",
	} {
		plan := h.plan(prior, inputs)
		var replaced []string
		for _, path := range plan.Replace {
			replaced = append(replaced, path.String())
		}
		if strings.Join(replaced, ",") != want || plan.Changed != (want != "") || plan.Object.ID.Equal(prior.ID) == plan.Changed {
			t.Errorf("%s: planned %+v", inputs, plan)
		}
	}
	if plan := start(t, "random:RandomPassword").plan(prior, `{"length": 8, "number": false}`); len(plan.Replace) == 0 {
		t.Error("a string was taken for a password")
	}
}

func TestRandomImport(t *testing.T) {
	for _, c := range []struct{ name, id, inputs, output, want string }{
		{"String", "héllo", `{"length":5}`, "result", "héllo"},
		{"Password", "hunter2", `{"length":7}`, "result", "hunter2"},
		{"Bytes", "AQID", `{"length":3}`, "hex", "010203"},
		{"Id", "p-9hUg", `{"byteLength":4}`, "dec", "2817483090"},
		{"Id", "a,b-,p-9hUg", `{"byteLength":4,"prefix":"a,b-"}`, "b64Std", "a,b-p+9hUg=="},
		{"Integer", "15,1,50,s", `{"max":50,"min":1,"seed":"s"}`, "result", "15"},
		{"Uuid4", "7E4436DA-7c71-486e-a57c-830b25fff7bd", `{}`, "result", "7e4436da-7c71-486e-a57c-830b25fff7bd"},
	} {
		h := start(t, "random:Random"+c.name)
		found, err := h.find(c.id)
		must(t, err)
		got := found.Outputs.Get(c.output)
		if found.Inputs.String() != c.inputs || got.Text() != c.want || h.plan(found, c.inputs).Changed {
			t.Errorf("%s: found %v", c.id, value.List(found.Inputs, found.Outputs).Revealed())
		}
		if got.IsSecret() != (c.name == "Password" || c.name == "Bytes") {
			t.Errorf("%s: secret is %v", c.id, got.IsSecret())
		}
	}
	for name, want := range map[string]string{
		"Bytes": "base64", "Id": "B64URL", "Integer": "MIN,MAX", "Uuid": "a UUID", "Pet": "cannot be imported", "Shuffle": "cannot be imported",
	} {
		_, err := start(t, "random:Random"+name).find("canary!")
		wantError(t, err, want)
	}
}
