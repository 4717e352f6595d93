package project

import (
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func declare(t *testing.T, text string) ConfigDecl {
	t.Helper()
	node, problems := yamldoc.Parse("f", []byte("key: "+text))
	decls, more := ParseConfigDecls(node)
	if len(problems)+len(more) > 0 || len(decls) != 1 {
		t.Fatalf("%s: %v %v", text, problems, more)
	}
	return decls[0]
}

func TestDefaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 `null`,
		"[a, 1]":                           `["a",1]`,
		"{value: {a: true}}":               `{"a":true}`,
		"{type: String, default: 1.10}":    `"1.10"`,
		"{type: string, default: ''}":      `""`,
		"{type: integer, default: '25'}":   `25`,
		"{default: hunter2, secret: true}": `"[secret]"`,
		"{type: List<String>, value: [1.10, 0x1F, True]}":                              `["1.10","0x1F","True"]`,
		"{type: array, items: {type: array, items: {type: string}}, default: [[1.0]]}": `[["1.0"]]`,
	} {
		if got := declare(t, text).Default.String(); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
	if decl := declare(t, "{name: 'aws:config:region'}"); decl.Name != "key" || decl.FullKey("shop") != "aws:region" {
		t.Errorf("name gives %+v", decl)
	}
}

func TestCoerce(t *testing.T) {
	for _, test := range []struct{ decl, text, want string }{
		{"{type: string}", "25000000", `"25000000"`},
		{"{type: integer}", "25000000", `25000000`},
		{"{type: integer}", "123456789012345678901234567890", `123456789012345678901234567890`},
		{"{type: Number}", "0.1", `0.1`},
		{"{type: boolean}", "false", `false`},
		{"{type: object}", `{"a": 1}`, `{"a":1}`},
		{"{type: List<String>}", `[1.10, "a"]`, `["1.10","a"]`},
		{"{type: List<Int>}", `["1", 2]`, `[1,2]`},
		{"{}", "12", `"12"`},
		{"80", "12", `12`},
		{"80", "auto", `"auto"`},
		{"{type: integer}", "0123", ""},
		{"{type: integer}", "1.5", ""},
		{"{type: number}", "1,000", ""},
		{"{type: number}", ".inf", ""},
		{"{type: boolean}", "yes", ""},
		{"{type: object}", "[12]", ""},
		{"{type: List<Int>}", `[1, "x"]`, ""},
	} {
		got, err := declare(t, test.decl).Coerce(value.String(test.text).Secret())
		if test.want == "" {
			if err == nil || strings.Contains(err.Error(), test.text) {
				t.Errorf("%v: want an error that does not quote the value, got %v", test, err)
			}
		} else if err != nil || !got.IsSecret() || got.Revealed().String() != test.want {
			t.Errorf("%v gives %v, %v", test, got.Revealed(), err)
		}
	}
	got, err := declare(t, "{type: List<Int>}").Coerce(value.List(value.String("1").Secret(), value.Unknown()))
	if err != nil || !got.Identical(value.List(value.Int(1).Secret(), value.Unknown())) {
		t.Errorf("marks or unknowns moved: %v, %v", got, err)
	}
}
