package config

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/value"
)

const handWritten = `---
# Production.
config:

    # How many.
    size: 3   # not more
    note: 'it''s # text' # why
    script: |
        # content
        run

    aws:config:tags:
        team: a # owner
    hosts:
    - name: one # first
      port: 1
    # the second
    - two
    flow: [1, 2] # short
    # The end of config.

encryptionsalt: 'salt'
`

// apply runs "KEY=TEXT" as a set, and "KEY" as a removal.
func apply(f *File, command string) error {
	key, text, set := strings.Cut(command, "=")
	if set {
		return f.Set(key, true, Guess(text), nil)
	}
	_, err := f.Remove(key, true)
	return err
}

func TestEditsTouchOnlyTheirLines(t *testing.T) {
	for _, test := range []struct{ command, before, after string }{
		{"size=4", "size: 3 ", `size: "4" `},
		{"size", "    size: 3   # not more\n", ""},
		{"note=x", "'it''s # text'", "x"},
		{"script=x", "|\n        # content\n        run", "x"},
		{"new.a[0]=no", "# short\n", "# short\n    shop:new:\n      a:\n        - \"no\"\n"},
		{"aws:tags.cost=12", "# owner\n", "# owner\n        cost: 12\n"},
		{"aws:tags.team", "tags:\n        team: a # owner", "tags: {}"},
		{"hosts[0].name=uno", "name: one", "name: uno"},
		{"hosts[0].port", "      port: 1\n", ""},
		{"hosts[0].name", "name: one # first\n      port: 1", "port: 1 # first"},
		{"hosts[2]=three", "- two\n", "- two\n    - three\n"},
		{"hosts[1]", "    - two\n", ""},
		{"flow[0]=9", " [1, 2] # short", " # short\n      - 9\n      - 2"},
		{"absent.a", "", ""},
	} {
		f := file(t, handWritten)
		must(t, apply(f, test.command))
		if got := saved(t, f); got != strings.Replace(handWritten, test.before, test.after, 1) {
			t.Errorf("%s gives\n%s", test.command, got)
		}
	}
}

func TestEditsOfOtherLayouts(t *testing.T) {
	for _, test := range []struct{ text, command, want string }{
		{"# top", "a=b", "# top\nconfig:\n  shop:a: b\n"},
		{"config:\n  # none yet\n", "a=b", "config:\n  shop:a: b\n  # none yet\n"},
		{"config: {}\n", "a=b", "config:\n  shop:a: b\n"},
		{"config:\n  # kept\n  a: 1\n", "a", "config: {}\n  # kept\n"},
		{"config: {\n  a: 1\n}\n", "b=c", "config:\n  a: 1\n  shop:b: c\n"},
		{`{"config": {"a": "1"}}`, "b=c", "config:\n  a: \"1\"\n  shop:b: c\n"},
		{"config:\n  a: |\n    x", "b=c", "config:\n  a: |-\n    x\n  shop:b: c\n"},
		{"config:\n  a: |+\n    x\n\n", "b=c", "config:\n  a: |+\n    x\n\n  shop:b: c\n"},
		{"config:\n  a: &a\n    p: 1\n  b: *a\n", "b.p=2", "config:\n  a: &a\n    p: 1\n  b:\n    p: 2\n"},
		{"config:\n  a: &a {p: 1}\n  b:\n    <<: *a\n    q: 1\n", "b.p=2", "config:\n  a: &a {p: 1}\n  b:\n    <<: *a\n    q: 1\n    p: 2\n"},
	} {
		f := file(t, test.text)
		must(t, apply(f, test.command))
		if got := saved(t, f); got != test.want {
			t.Errorf("%s on %q gives %q", test.command, test.text, got)
		}
	}
	f, err := loadText(t, filepath.Join(t.TempDir(), "dev.json"), "{\n\t\"config\": {\"z\": 1.10}\n}")
	must(t, err)
	must(t, apply(f, "a=b"))
	if got := saved(t, f); got != "{\n\t\"config\": {\n\t\t\"z\": 1.10,\n\t\t\"shop:a\": \"b\"\n\t}\n}\n" {
		t.Errorf("JSON becomes %q", got)
	}
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	const text = "config:\n  corbel:stack: v1:id\n  a: &a\n    p: 1\n  b: *a\n  s: {secure: x}\n  m: {secure: x, n: 1}\n  t: text\n"
	for command, want := range map[string]string{
		"corbel:stack": "reserved", "corbel:config:key=a": "reserved", "corbel:new=a": "reserved",
		"a.p=2": "by hand", "a": "by hand",
		"s.secure=y": "is a secret", "n.secure=y": "encrypted secret", "m.n": "encrypted secret",
		"t.a=1": "is a string, not a map", "b[0]=1": "is a map, not a list", "list[1]=a": "leave a gap",
		"t=\xff": "not valid UTF-8", "d" + strings.Repeat(".d", 1000) + "=1": "deeper than the limit",
	} {
		f := file(t, text)
		if err := apply(f, command); err == nil || !strings.Contains(err.Error(), want) || saved(t, f) != text {
			t.Errorf("%.40q gives %v, want %q", command, err, want)
		}
	}
}

func TestSavingKeepsTheEncoding(t *testing.T) {
	for _, to := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		windows := func(text string) string {
			encoded, err := to.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			must(t, err)
			return encoded
		}
		f := file(t, windows(handWritten))
		must(t, apply(f, "aws:tags.team=é😀"))
		if got := saved(t, f); got != windows(strings.Replace(handWritten, "team: a", `team: "é😀"`, 1)) {
			t.Errorf("%v gives %q", to, got)
		}
	}
}

func TestTextOnlyPlaces(t *testing.T) {
	f := file(t, "")
	must(t, f.Set("number", false, value.Int(12), nil))
	must(t, f.Set("whole", false, value.Map(value.Field{Key: "hidden", Value: value.Int(1)}).Secret(), hexCipher{}))
	got, err := f.Values(hexCipher{})
	must(t, err)
	if got.Revealed().String() != `{"shop:number":"12","shop:whole":"{\"hidden\":1}"}` || strings.Contains(saved(t, f), "hidden") {
		t.Errorf("got %v from %s", got.Revealed(), saved(t, f))
	}
	if f.Set("a", false, value.Unknown(), nil) == nil || f.Set("a", false, value.String("b").Secret(), nil) == nil {
		t.Error("stored an unknown, or a secret with no cipher")
	}
}

func anyText() *rapid.Generator[string] {
	awkward := rapid.SampledFrom([]string{
		"", " ", "\n", "\r\n", "\t", "#", ": ", ":", "-", "- ", "---", "<<", "~", "null", "No", "0123", "1.10", "1e3", ".inf", "*a", "&a", "!", "|", ">+",
		"'", `"`, `\`, "{", "]", "a", "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "\ufffd", "\uffff", "\U0010ffff", "😀",
	})
	return rapid.OneOf(rapid.StringN(0, 20, -1), rapid.Map(rapid.SliceOfN(awkward, 1, 3), func(parts []string) string { return strings.Join(parts, "") }))
}

func anyValue(depth int, top bool) *rapid.Generator[value.Value] {
	choices := []*rapid.Generator[value.Value]{
		rapid.Map(anyText(), value.String),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(raw []byte) value.Value { return value.String(string(raw)).Secret() }),
	}
	if !top {
		choices = append(choices, rapid.Just(value.Null()), rapid.Map(rapid.Bool(), value.Bool),
			rapid.Map(rapid.StringMatching(`-?[0-9]{1,30}\.[0-9]{0,30}`), func(text string) value.Value {
				number, _ := value.ParseNumber(text)
				return number
			}))
	}
	if depth > 0 {
		inner := anyValue(depth-1, false)
		choices = append(choices,
			rapid.Map(rapid.SliceOfN(inner, 0, 3), func(items []value.Value) value.Value { return value.List(items...) }),
			rapid.Map(rapid.MapOfN(anyText(), inner, 0, 3), value.MapOf))
	}
	return rapid.OneOf(choices...)
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"dev.yaml", "dev.json"}).Draw(t, "name")
		f, err := loadText(t, filepath.Join(dir, name), map[string]string{"dev.yaml": handWritten}[name])
		must(t, err)
		want, err := f.Values(nil)
		must(t, err)
		for range 6 {
			key := rapid.SampledFrom([]string{"shop:size", "shop:script", "shop:hosts", "shop:flow", "aws:tags", "a b:#é"}).Draw(t, "key")
			switch old := want.Get(key); rapid.IntRange(0, 3).Draw(t, "action") {
			case 0:
				_, err = f.Remove(key, false)
				want = want.Without(key)
			case 1:
				if v := anyValue(2, false).Draw(t, "inner"); old.Kind() == value.KindList {
					at := rapid.IntRange(0, old.Len()).Draw(t, "index")
					err = f.Set(value.KeyPath(key).Index(at).String(), true, v, hexCipher{})
					want = want.With(key, value.List(replace(old.Items(), at, v, true)...))
				} else if old.Kind() == value.KindMap {
					err = f.Set(value.KeyPath(key, "team").String(), true, v, hexCipher{})
					want = want.With(key, old.With("team", v))
				}
			default:
				v := anyValue(3, true).Draw(t, "value")
				err = f.Set(key, false, v, hexCipher{})
				want = want.With(key, v)
			}
			must(t, err)
		}
		text := saved(t, f)
		f, err = Load(f.path, name, "shop")
		must(t, err)
		if got, err := f.Values(hexCipher{}); err != nil || !got.Identical(want) {
			t.Fatalf("wrote %v, read %v (%v) from\n%s", want.Revealed(), got.Revealed(), err, text)
		}
	})
}
