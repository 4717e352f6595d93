package state_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/value"
)

var codec = value.Codec{Cipher: secret.NewKey()}

func encode(t st.T, entry state.Entry) []byte {
	t.Helper()
	data, err := entry.Encode(codec)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return data
}

func throughStorage(t st.T, entry state.Entry) state.Entry {
	t.Helper()
	decoded, err := state.DecodeEntry(encode(t, entry), codec)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return decoded
}

// variants gives, for each leaf of a type, a value in which only that leaf is set.
func variants(t *testing.T, typ reflect.Type, name string) map[string]reflect.Value {
	for _, sample := range []any{value.String("x"), time.Unix(1, 2).UTC(), value.KeyPath("x"), st.Provider().Ref(), st.URN("x")} {
		if reflect.TypeOf(sample) == typ {
			return map[string]reflect.Value{name: reflect.ValueOf(sample)}
		}
	}
	all := map[string]reflect.Value{}
	wrap := func(inner reflect.Type, name string, set func(outer, inner reflect.Value)) {
		for name, variant := range variants(t, inner, name) {
			all[name] = reflect.New(typ).Elem()
			set(all[name], variant)
		}
	}
	switch leaf := reflect.New(typ).Elem(); {
	case typ.Kind() == reflect.Struct:
		for field := range typ.Fields() {
			wrap(field.Type, name+"."+field.Name, func(outer, inner reflect.Value) { outer.FieldByIndex(field.Index).Set(inner) })
		}
	case typ.Kind() == reflect.Slice:
		wrap(typ.Elem(), name, func(outer, inner reflect.Value) { outer.Set(reflect.Append(outer, inner)) })
	case typ.Kind() == reflect.Map:
		wrap(typ.Elem(), name, func(outer, inner reflect.Value) {
			outer.Set(reflect.MakeMap(typ))
			outer.SetMapIndex(reflect.ValueOf("k").Convert(typ.Key()), inner)
		})
	case typ.Kind() == reflect.Pointer:
		all[name] = reflect.New(typ.Elem())
	case typ.Kind() == reflect.Bool:
		all[name] = reflect.ValueOf(true)
	case typ.Kind() == reflect.String, leaf.CanInt(), leaf.CanUint():
		all[name] = reflect.ValueOf('x').Convert(typ)
	default:
		t.Fatalf("this test cannot fill %s, a %s", name, typ)
	}
	return all
}

func TestEveryFieldIsComparedAndStored(t *testing.T) {
	all := variants(t, reflect.TypeFor[record](), "Record")
	for name, variant := range all {
		r := variant.Addr().Interface().(*record)
		if r.SameAs(&record{}) || !r.SameAs(r.Copy()) {
			t.Errorf("SameAs ignores %s", name)
		}
		for otherName, other := range all {
			if otherName != name && r.SameAs(other.Addr().Interface().(*record)) {
				t.Errorf("SameAs confuses %s with %s", name, otherName)
			}
		}
		if back := throughStorage(t, st.Put(r)).Put[0]; !reflect.DeepEqual(back, r) {
			t.Errorf("the stored form loses %s: got %+v", name, back)
		}
	}
}

func TestSecrecyIsAChange(t *testing.T) {
	a := st.Resource(3, "a")
	if a.SameAs(st.With(a, func(r *record) { r.ID = r.ID.Secret() })) {
		t.Error("a record that became secret would stay stored in the open")
	}
}

func TestStoredEntriesHideSecrets(t *testing.T) {
	var back entries
	for _, entry := range st.Varied() {
		if data := encode(t, entry); bytes.Contains(data, []byte(st.Hidden)) || bytes.Contains(data, []byte("plaintext")) {
			t.Errorf("a secret shows in %s", data)
		}
		back = append(back, throughStorage(t, entry))
	}
	st.Same(t, st.Fold(t, back...), st.Fold(t, st.Varied()...))
}

func TestUnknownsAreNotStored(t *testing.T) {
	for _, edit := range []func(*record){
		func(r *record) { r.ID = value.Unknown() }, func(r *record) { r.Outputs = value.List(value.Unknown().Secret()) },
	} {
		if _, err := st.Put(st.With(st.Resource(3, "a"), edit)).Encode(codec); err == nil || !strings.Contains(err.Error(), "::a") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDamagedEntries(t *testing.T) {
	whole := encode(t, st.Fold(t, st.Varied()...).Snapshot())
	for length := range len(whole) - 1 {
		if length%17 == 0 || whole[length] == '\n' {
			if _, err := state.DecodeEntry(whole[:length], codec); err == nil {
				t.Fatalf("the first %d of %d bytes pass for an entry", length, len(whole))
			}
		}
	}
	if _, err := state.DecodeEntry(whole, value.Codec{Cipher: secret.NewKey()}); err == nil {
		t.Error("another key reads the entry")
	}
	const one = `{"version":1,"put":1}` + "\n"
	for _, text := range []string{`{}`, `null`, one + `{"provider":"x"}`, one + `{"corbel":{"native":{"plaintext":"CQ=="}}}`, one + "{}\n{}"} {
		if _, err := state.DecodeEntry([]byte(text), codec); err == nil {
			t.Errorf("%s passes for an entry", text)
		}
	}
	if _, err := state.DecodeEntry([]byte(`{"put":"novel","version":2}`+"\n\x00"), codec); !errors.As(err, new(diag.NewerFormat)) {
		t.Errorf("a newer entry gave %v", err)
	}
}
