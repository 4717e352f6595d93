package config

import (
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
)

type hexCipher struct{ err error }

func (c hexCipher) Seal(plaintext []byte) (string, error) {
	return "v1:" + hex.EncodeToString(plaintext) + "=", c.err
}

func (c hexCipher) Open(ciphertext string) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return hex.DecodeString(strings.TrimSuffix(strings.TrimPrefix(ciphertext, "v1:"), "="))
}

type failer interface {
	Helper()
	Fatal(args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadText(t failer, path, text string) (*File, error) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return Load(path, filepath.Base(path), "shop")
}

func file(t *testing.T, text string) *File {
	t.Helper()
	f, err := loadText(t, filepath.Join(t.TempDir(), "dev.yaml"), text)
	must(t, err)
	return f
}

func saved(t failer, f *File) string {
	t.Helper()
	must(t, f.Save())
	data, err := os.ReadFile(f.path)
	must(t, err)
	return string(data)
}

func TestValues(t *testing.T) {
	f := file(t, `config:
  corbel:stack: v1:abc
  version: 1.10
  aws:config:skip: True
  empty:
  shop:db: {port: 5432, users: [{secure: "v1:3132="}], secure: other}
`)
	got, err := f.Values(hexCipher{})
	must(t, err)
	want := `{"aws:skip":"True","shop:db":{"port":5432,"secure":"other","users":["[secret]"]},"shop:empty":"","shop:version":"1.10"}`
	user := value.KeyPath("shop:db", "users").Index(0)
	if secret, _ := got.At(user); got.String() != want || !secret.Identical(value.String("12").Secret()) || !f.HasSecrets() {
		t.Errorf("got %v", got)
	}
	if pos := f.Pos("aws:skip").String(); pos != "dev.yaml:4:3" {
		t.Errorf("the position is %s", pos)
	}
	got, err = f.Values(hexCipher{value.ErrLocked})
	if secret, _ := got.At(user); err != nil || !secret.Identical(value.Unknown().Secret()) {
		t.Errorf("a locked cipher gives %v, %v", secret, err)
	}
	wrongKey := errors.New("wrong key")
	if _, err := f.Values(hexCipher{wrongKey}); !errors.Is(err, wrongKey) {
		t.Errorf("a wrong key gives %v", err)
	}
	plain := file(t, "config: {a: b}")
	if _, err := plain.Values(hexCipher{wrongKey}); err != nil || plain.HasSecrets() {
		t.Errorf("with no secret, the cipher gives %v", err)
	}
}

func TestLoadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"environment: [a]":                       "dev.yaml:1:1: `environment`",
		"confg: {}":                              `Did you mean "config"`,
		"shop:size: 1":                           `unknown key "shop:size"`,
		"- a":                                    "must be a map",
		"config: [a]":                            "config must be a map",
		"encryptionsalt: {}":                     "must be a string",
		"config:\n  a: 1\n  shop:config:a: 2":    "dev.yaml:3:3: duplicate config key",
		"config:\n  a:b:c: 1":                    "invalid config key",
		"config:\n  corbel:other: 1":             "reserved",
		"config:\n  corbel:stack: abc":           "must have the form",
		"new: 1\nconfig:\n  corbel:stack: v10:a": "a newer Corbel",
	} {
		_, err := loadText(t, filepath.Join(t.TempDir(), "dev.yaml"), text)
		if len(diag.From(err)) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSettingsAndSaving(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "dev.yaml")
	f, err := Load(path, "dev.yaml", "shop")
	must(t, err)
	f.SetSettings(Settings{})
	if must(t, f.Save()); f.Exists() {
		t.Error("saving no change made a file")
	}
	settings := Settings{StackID: "id", KeyID: "0123", EncryptionSalt: "v1:a=:b", SecretsProvider: "passphrase", EncryptedKey: "k"}
	f.SetSettings(settings)
	want := "secretsprovider: passphrase\nencryptedkey: k\nencryptionsalt: v1:a=:b\nconfig:\n  corbel:stack: v1:id\n  corbel:key: \"0123\"\n"
	if got := saved(t, f); got != want || !f.Exists() {
		t.Errorf("saved %q", got)
	}
	other, err := Load(path, "dev.yaml", "shop")
	if must(t, err); other.Settings() != settings {
		t.Errorf("read back %+v", other.Settings())
	}
	f.SetSettings(Settings{StackID: "id"})
	want = "config:\n  corbel:stack: v1:id\n"
	must(t, f.Save())
	must(t, other.Set("a", false, value.String("b"), nil))
	if err := other.Save(); err == nil || saved(t, f) != want {
		t.Errorf("saving over another's change gives %v and %q", err, saved(t, f))
	}
}

func TestParseKeyAndGuess(t *testing.T) {
	for key, want := range map[string]string{
		"a": "shop:a ", "aws:config:tags.team": "aws:tags team", "a[0].b": "shop:a [0].b", `["a.b"].c`: "shop:a.b c", `aws:["a.b"]`: "aws:a.b ",
		"": "", "[0]": "", "a.*": "", "a:": "", ":a": "", "a..b": "",
	} {
		if full, rest, err := ParseKey("shop", key, true); (err != nil) != (want == "") || err == nil && full+" "+rest.String() != want {
			t.Errorf("%q gives %q, %v, %v", key, full, rest, err)
		}
	}
	for text, want := range map[string]string{
		"true": `true`, "True": `"True"`, "-12": `-12`, "0": `0`, "0123": `"0123"`, "+1": `"+1"`, "1.10": `"1.10"`, "99999999999999999999": `"99999999999999999999"`,
	} {
		if got := Guess(text).String(); got != want {
			t.Errorf("%s is guessed as %s", text, got)
		}
	}
}

func TestResolve(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte(`name: shop
runtime: yaml
config:
  batch: {type: string}
  count: {type: integer, default: 1}
  versions: {type: List<String>}
  pin: {type: integer, secret: true}
  token: {type: string, secret: true}
  size: {type: integer}
  clear: {secret: true}
  aws:region: eu-west-1
`), 0o644))
	p, err := project.Find(dir)
	must(t, err)
	f := file(t, "config:\n  batch: 25000000\n  count: '25000000'\n  versions: [1.10]\n  pin: {secure: 'v1:3132='}\n  size: big\n  clear: a\n  other:key: 1\n")
	got, problems := Resolve(p, f, hexCipher{})
	want := value.MapOf(map[string]value.Value{
		"shop:batch": value.String("25000000"), "shop:count": value.Int(25000000), "shop:versions": value.Strings([]string{"1.10"}),
		"shop:pin": value.Int(12).Secret(), "shop:token": value.Unknown().Secret(), "shop:size": value.Unknown(),
		"shop:clear": value.String("a").Secret(), "aws:region": value.String("eu-west-1"), "other:key": value.String("1"),
	})
	if !got.Identical(want) || len(problems) != 3 || problems[2].Severity != diag.Warning {
		t.Fatalf("got %v and %v", got, problems)
	}
	for _, part := range []string{
		`Pulumi.yaml:8:3: missing config "token"`, "corbel config set --secret token VALUE",
		`dev.yaml:6:3: config "size": expected type integer`, "corbel config set size VALUE", "holds it in clear",
	} {
		if !strings.Contains(problems.Error(), part) {
			t.Errorf("%q is not in %v", part, problems)
		}
	}
	f = file(t, "config: {a: {secure: x}, b: {secure: y}}")
	if got, problems := Resolve(&project.Project{}, f, hexCipher{errors.New("wrong key")}); len(problems) != 1 || !got.Get("shop:b").IsUnknown() {
		t.Errorf("a wrong key gives %v and %v", got, problems)
	}
}
