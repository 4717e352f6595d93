package export

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var (
	key  = secret.NewKey()
	shop = Stack{ID: "id", Project: "shop", Name: "dev", Tags: map[string]string{"team": "web"}, Secrets: secret.Provider{Type: secret.KeyFile, State: "k"}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(t *testing.T, s *state.State, plaintext bool) []byte {
	t.Helper()
	data, err := Encode(s, shop, value.Codec{Cipher: key, Plaintext: plaintext}, "v3.0.0")
	must(t, err)
	return data
}

func restore(t *testing.T, data []byte, cipher value.Cipher) (*state.State, Stack) {
	t.Helper()
	backup, err := Parse("backup.json", data)
	must(t, err)
	entry, err := backup.Entry(cipher)
	must(t, err)
	return st.Fold(t, st.Base(st.Resource(99, "forgotten")), entry), backup.Stack
}

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return data
}

func TestEveryPrefixMakesTheRoundTrip(t *testing.T) {
	aliased := st.With(st.Resource(3, "new name"), func(r *state.Record) { r.Aliases = []urn.URN{st.URN("a")} })
	twin := st.Condemned(13, st.Resource(0, "a"))
	history := append(st.Varied(), st.Begin("7", state.Creating, aliased), st.Put(twin))
	for length := range len(history) + 1 {
		want := st.Fold(t, history[:length]...)
		for plaintext, cipher := range map[bool]value.Cipher{false: key, true: nil} {
			data := encode(t, want, plaintext)
			got, stack := restore(t, data, cipher)
			if st.Same(t, got, want); !reflect.DeepEqual(stack, shop) {
				t.Errorf("got the stack %+v", stack)
			}
			if !plaintext && (bytes.Contains(data, []byte(st.Hidden)) || bytes.Contains(data, []byte("plaintext"))) {
				t.Errorf("a secret shows in %s", data)
			}
		}
	}
}

func TestVersion4OnlyForItsFeatures(t *testing.T) {
	for version, test := range map[int]struct {
		history  []state.Entry
		features []string
	}{3: {[]state.Entry{st.Base(st.Resource(3, "a"))}, nil}, 4: {st.Varied(), []string{"byteString", "replaceWith", "taint"}}} {
		var doc document
		must(t, json.Unmarshal(encode(t, st.Fold(t, test.history...), false), &doc))
		if doc.Version != version || !slices.Equal(doc.Features, test.features) {
			t.Errorf("got version %d with %q", doc.Version, doc.Features)
		}
	}
}

// testdata/v1.json is what format 1 wrote. It is never edited or made anew.
func TestFormat1StaysReadable(t *testing.T) {
	data := fixture(t, "v1.json")
	backup, err := Parse("v1.json", data)
	must(t, err)
	ring := &secret.Keyring{Passphrase: func() (string, bool, error) { return "corrèct horse", true, nil }}
	cipher, err := ring.Key(backup.Stack.Secrets)
	must(t, err)
	got, stack := restore(t, data, cipher)
	if st.Same(t, got, st.Fold(t, st.Varied()...)); stack.ID != "id" || stack.Tags["team"] != "web" {
		t.Errorf("got the stack %+v", stack)
	}
}

func TestPulumisOwnShape(t *testing.T) {
	for _, as := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		data, err := as.NewEncoder().Bytes(fixture(t, "pulumi.json"))
		must(t, err)
		s, stack := restore(t, data, nil)
		if stack.ID != "" || stack.Project != "shop" || stack.Name != "dev" || !s.Outputs().Get("token").Identical(value.String("hunter2").Secret()) {
			t.Errorf("got the stack %+v with the outputs %s", stack, s.Outputs())
		}
		if pkg := s.Get(2).Package; pkg.Source != "pulumi:random" || pkg.Version != "4.16.0" {
			t.Errorf("got the package %+v", pkg)
		}
		if pet := s.Get(3); !pet.Protect || pet.Timeouts.Create != 90500*time.Millisecond || !slices.Equal(pet.IgnoreChanges[0], value.KeyPath("keepers", "a.b")) {
			t.Errorf("got the record %+v", pet)
		}
		open := s.Pending()
		if len(open) != 2 || s.Get(open[0].Record.Key).ID.Text() != "old-pet" || s.Get(open[1].Record.Key) != nil || open[0].ID == open[1].ID {
			t.Errorf("got the operations %+v", open)
		}
	}
}

func TestARecordCopiedByHandGetsAKeyOfItsOwn(t *testing.T) {
	data := encode(t, st.Fold(t, st.Base(st.Resource(3, "a"), st.Resource(4, "b"), st.Resource(7, "c"))), false)
	got, _ := restore(t, bytes.Replace(data, []byte(`"key": 4`), []byte(`"key": 3`), 1), key)
	st.Same(t, got, st.Fold(t, st.Base(st.Resource(3, "a"), st.Resource(8, "b"), st.Resource(7, "c"))))
}

func TestRefusals(t *testing.T) {
	good := string(fixture(t, "pulumi.json"))
	edited := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for _, test := range []struct{ want, text string }{
		{"it is empty", ""},
		{":5: the export is damaged: it is cut short", good[:strings.Index(good, `"service"`)]},
		{"after top-level value", good + good},
		{"an export cannot be a JSON array", "[]"},
		{"resources.protect cannot be a JSON string", edited(`"protect": true`, `"protect": "yes"`)},
		{"line 11 is not valid UTF-8", edited("new-pet", "\xff")},
		{"not a stack export", `{"version": 3, "checkpoint": {}}`},
		{"not a stack export", edited(`"version": 3`, `"version": 2`)},
		{"format 5", `{"deployment": [], "version": 5}`},
		{"format 2", edited(`"metadata": {}`, `"corbel": {"tags": 1, "version": 2}`)},
		{`the feature "views"`, edited(`"version": 3`, `"version": 4, "features": ["views"]`)},
		{"recorded twice", edited(`"delete": true`, `"delete": false`)},
		{"has no ID", edited(`"id": "new-pet",`, "")},
		{"refers to the provider", edited(`"id": "p1"`, `"id": "p2"`)},
		{"which is not in the state", edited(`"length": null`, `"length": ["urn:pulumi:dev::shop::a:b:C::gone"]`)},
		{"depend on each other", edited(`"custom": false,`, `"dependencies": ["urn:pulumi:dev::shop::random:index/randomPet:RandomPet::pet"],`)},
		{"is not a URN", edited("urn:pulumi:dev::shop::random:index/randomPet:RandomPet::next", "next")},
		{"not a resource of the stack shop/dev", edited("dev::shop::random", "prod::shop::random")},
		{`unknown type "melting"`, edited(`"deleting"`, `"melting"`)},
		{"has no record", edited(`"creating"`, `"updating"`)},
		{"another key", string(encode(t, st.Fold(t, st.Varied()...), false))},
	} {
		backup, err := Parse("backup.json", []byte(test.text))
		if err == nil {
			_, err = backup.Entry(secret.NewKey())
		}
		if err == nil || !strings.Contains(err.Error(), test.want) || !strings.HasPrefix(err.Error(), "backup.json") {
			t.Errorf("got %v, want the file's name and %q", err, test.want)
		}
	}
}
