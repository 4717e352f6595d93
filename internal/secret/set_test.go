package secret

import (
	"encoding/base64"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/value"
)

func setOf(texts ...string) *Set {
	s := &Set{}
	for _, text := range texts {
		s.Add(value.List(value.String("public"), value.String(text).Secret()))
	}
	return s
}

func TestMaskAndMark(t *testing.T) {
	const pem = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END KEY-----\n"
	for name, test := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"plain":                {[]string{"hunter2"}, "hunter2, public hunter2", "[secret], public [secret]"},
		"absent":               {[]string{"hunter2"}, "hunter", "hunter"},
		"no secrets":           {nil, "hunter2", "hunter2"},
		"base64":               {[]string{"hunter2"}, "Basic aHVudGVyMg==", "Basic [secret]=="},
		"URL base64":           {[]string{"???>>>"}, "t=Pz8_Pj4-", "t=[secret]"},
		"JSON":                 {[]string{"a<\"\x01b"}, `{"p":"a\u003c\"\u0001b"}`, `{"p":"[secret]"}`},
		"JSON, HTML as it is":  {[]string{"a<\"\x01b"}, `{"p":"a<\"\u0001b"}`, `{"p":"[secret]"}`},
		"quoted":               {[]string{"ü\\\x01\xff"}, `bad "ü\\\x01\xff"`, `bad "[secret]"`},
		"quoted as ASCII":      {[]string{"grüße"}, `"gr\u00fc\u00dfe"`, `"[secret]"`},
		"in a URL":             {[]string{"a b/c"}, "/a%20b%2Fc?p=a+b%2Fc", "/[secret]?p=[secret]"},
		"trimmed":              {[]string{"token\n"}, "(token)", "([secret])"},
		"one line of several":  {[]string{pem}, "> -----BEGIN KEY-----\n> MIIEvQIBADANBgkqhkiG9w0B", "> -----BEGIN KEY-----\n> [secret]"},
		"overlapping":          {[]string{"abcdef", "defghi"}, "<abcdefghi>", "<[secret]>"},
		"one starts the other": {[]string{"abcd", "abcdefgh"}, "abcdefgh abcde", "[secret] [secret]e"},
		"overlapping itself":   {[]string{"abab"}, "ababab!", "[secret]!"},
		"too short to search":  {[]string{"abc", ""}, "abcdef", "abcdef"},
	} {
		t.Run(name, func(t *testing.T) {
			s := setOf(test.secrets...)
			if got := s.Mask(test.text); got != test.want {
				t.Errorf("Mask gives %q, want %q", got, test.want)
			}
			if got := s.Mark(value.String(test.text)); got.IsSecret() != (test.text != test.want) || got.Text() != test.text {
				t.Errorf("Mark gives %s", got)
			}
		})
	}
}

func TestBase64OfALongerText(t *testing.T) {
	const password = "correct horse battery"
	for _, prefix := range []string{"u:", "us:", "usr:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(prefix + password + "@host"))
		if masked := setOf(password).Mask(encoded); len(strings.Replace(masked, value.SecretText, "", 1)) > len(encoded)-24 {
			t.Errorf("%s became %s", encoded, masked)
		}
	}
}

func TestMarkKeepsToTheNodesThatHoldASecret(t *testing.T) {
	s := setOf("ab", "long enough", "name")
	s.Add(value.List(value.Int(4711), value.Bool(true)).Secret())
	build := func(mark bool) value.Value {
		return value.MapOf(map[string]value.Value{
			"name": value.List(value.String("ab").SecretIf(mark), value.String("abc"), value.Bool(true), value.Int(4711).SecretIf(mark)),
			"keys": value.MapOf(map[string]value.Value{"is long enough": value.Null()}).SecretIf(mark),
			"file": value.Asset(value.Blob{Text: "pin=4711"}).SecretIf(mark),
		})
	}
	if got := s.Mark(build(false)); !got.Identical(build(true)) {
		t.Errorf("got %s", got)
	}
}

func TestMarkSkipsWhatProtectsNothing(t *testing.T) {
	s := setOf("closed", "false")
	s.Add(value.Int(7).Secret())
	v := value.List(value.List(value.String("closed")).Secret(), value.Int(7), value.String(`{"on":false}`))
	if got := s.Mark(v); !got.Identical(v) {
		t.Errorf("got %s", got)
	}
}

func TestRelease(t *testing.T) {
	s := setOf("now public", "still secret")
	s.Release(value.List(value.String("now public"), value.List(value.String("still secret")).Secret()))
	if got := s.Mask("now public, still secret"); got != "now public, [secret]" {
		t.Errorf("got %q", got)
	}
}

func TestSecretsArriveDuringSearches(t *testing.T) {
	var s Set
	var running sync.WaitGroup
	for i := range 50 {
		running.Go(func() {
			text := "token-" + strconv.Itoa(i)
			if s.Add(value.String(text).Secret()); s.Mask(text) != value.SecretText {
				t.Errorf("%s shows", text)
			}
		})
	}
	running.Wait()
}
