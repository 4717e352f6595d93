// Package statetest builds and compares the states of a stack shop/dev, for tests.
package statetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// T is what this package needs of a test, or of a property's run.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

const thing = "pkg:index:Thing"

// URN names a resource.
func URN(name string) urn.URN { return urn.New("dev", "shop", "", thing, name) }

// Root is the stack's record, with the key 1.
func Root() *state.Record {
	return &state.Record{Key: 1, URN: urn.Root("dev", "shop"), Type: urn.StackType}
}

// Provider serves every Resource, and has the key 2.
func Provider() *state.Record {
	typ := urn.ProviderType("pkg")
	return &state.Record{
		Key: 2, URN: urn.New("dev", "shop", "", typ, "default"), Type: typ, Custom: true, ID: value.String("p1"),
		Package: state.Package{Implementation: providers.Implementation{Source: "terraform:acme/pkg", Version: "1.2.3"}},
	}
}

// Base puts Root and Provider, then more.
func Base(more ...*state.Record) state.Entry {
	return Put(append([]*state.Record{Root(), Provider()}, more...)...)
}

// Resource is a record with the ID NAME-id that depends on the named others.
func Resource(key state.Key, name string, needs ...string) *state.Record {
	record := &state.Record{Key: key, URN: URN(name), Type: thing, Custom: true, ID: value.String(name + "-id"), Parent: Root().URN, Provider: Provider().Ref()}
	for _, needed := range needs {
		record.Dependencies = append(record.Dependencies, URN(needed))
	}
	return record
}

// With returns an edited copy.
func With(record *state.Record, edit func(*state.Record)) *state.Record {
	record = record.Copy()
	edit(record)
	return record
}

// Condemned is the old object of a replacement, under a key of its own.
func Condemned(key state.Key, record *state.Record) *state.Record {
	return With(record, func(r *state.Record) { r.Key, r.Condemned = key, true })
}

// Put is the entry that stores records.
func Put(records ...*state.Record) state.Entry { return state.Entry{Put: records} }

// Remove is the entry that drops records.
func Remove(keys ...state.Key) state.Entry { return state.Entry{Remove: keys} }

// Begin is the intent to act on a record.
func Begin(id string, action state.Action, record *state.Record) state.Entry {
	subject := &state.Record{Key: record.Key, URN: record.URN, Type: record.Type}
	if action == state.Creating {
		subject = With(record, func(r *state.Record) { r.ID, r.Outputs, r.Native = value.Null(), value.Null(), providers.Native{} })
	}
	return state.Entry{Begin: []*state.Operation{{ID: id, Action: action, Since: time.Unix(1767323045, 0).UTC(), Record: subject}}}
}

// End makes an entry the result of an operation.
func End(id string, entry state.Entry) state.Entry {
	entry.End = id
	return entry
}

// Hidden is in every secret of Varied.
const Hidden = "hunter2"

// Varied is a history that uses every part of the stored form. The fixtures of stored formats
// hold it, so it must not change.
func Varied() []state.Entry {
	field := func(key string, v value.Value) value.Field { return value.Field{Key: key, Value: v} }
	exact, _ := value.ParseNumber("12345678901234567890.5")
	a, b, when := Resource(3, "a"), Resource(5, "b", "a"), time.Unix(1767323045, 6).UTC()
	a.Inputs = value.Map(field("password", value.String(Hidden).Secret()), field("exact", exact), field("text", value.String("007 <ü>\n")))
	a.Outputs = value.Map(
		field("bytes", value.String("\xff\x00")), field("file", value.Asset(value.Blob{Hash: "ab", Path: "f.txt"})),
		field("nested", value.List(value.Null(), value.Bool(true), value.String(Hidden+"\xfe").Secret()).Secret()),
	)
	a.Native = providers.Native{SchemaVersion: 2, State: []byte(Hidden + " state"), Private: []byte{0, 255}}
	b.ID, b.ImportID = value.String(Hidden+"-id").Secret(), value.String("imported")
	b.Inputs = value.Map(field("of", value.Reference(value.Ref{URN: a.URN, ID: a.ID})))
	b.Sources, b.PropertyDependencies = map[string]value.Origin{"of": {Resource: a.URN, Output: "id"}}, map[string][]urn.URN{"of": {a.URN}}
	b.DeletedWith, b.ReplaceWith, b.Follows, b.Generation = a.URN, []urn.URN{a.URN}, map[urn.URN]int{a.URN: 1}, 4
	b.Taint, b.InitErrors, b.Protect, b.RetainOnDelete, b.DeleteBeforeReplace = true, []string{"half made"}, true, true, new(false)
	b.IgnoreChanges, b.ReplaceOnChanges, b.HideDiffs = []value.Path{value.KeyPath("a.b").Index(0)}, []value.Path{value.KeyPath("c")}, []value.Path{value.KeyPath("d", "e")}
	b.ReplacementTrigger, b.AdditionalSecretOutputs, b.Aliases = value.Int(1), []string{"id"}, []urn.URN{URN("was")}
	b.Timeouts, b.Created, b.Modified = providers.Timeouts{Create: time.Hour, Update: 1500 * time.Millisecond, Delete: 3, Read: time.Second}, when, when.Add(time.Hour)
	replacement := With(a, func(r *state.Record) { r.ID, r.Generation = value.String("a2-id"), 1 })
	provider := With(Provider(), func(r *state.Record) {
		r.Package.AskedVersion, r.Package.DownloadURL, r.Package.EnvVarMappings = "1.2", "https://example.com/p", map[string]string{"A": "B"}
	})
	read := With(Resource(8, "read"), func(r *state.Record) { r.External = true })
	early := With(Resource(9, "early"), func(r *state.Record) { r.PendingReplacement = true })
	return []state.Entry{
		{Reset: true, Put: []*state.Record{Root(), provider, Resource(4, "gone")}},
		Begin("1", state.Creating, a), End("1", Put(a)),
		Begin("2", state.Creating, replacement), End("2", Put(replacement, Condemned(7, a))),
		Put(b, read, early), Remove(4),
		Begin("3", state.Updating, b), Begin("4", state.Deleting, Condemned(7, a)), Begin("5", state.Creating, early),
		Begin("6", state.Creating, With(Resource(12, "new", "b"), func(r *state.Record) { r.Inputs = a.Inputs })),
	}
}

// Fold applies entries to a new state, which must be sound after each.
func Fold(t T, entries ...state.Entry) *state.State {
	t.Helper()
	folded := state.New()
	for i, entry := range entries {
		err := folded.Apply(entry)
		if err == nil {
			err = folded.Check()
		}
		if err != nil {
			t.Fatalf("entry %d: %v", i+1, err)
		}
	}
	return folded
}

// Same ends the test unless two states have the same records, operations and root.
func Same(t T, got, want *state.State) {
	t.Helper()
	sameOperation := func(a, b *state.Operation) bool {
		return a.ID == b.ID && a.Action == b.Action && a.Since.Equal(b.Since) && a.Record.SameAs(b.Record)
	}
	if !slices.EqualFunc(got.Records(), want.Records(), (*state.Record).SameAs) ||
		!slices.EqualFunc(got.Pending(), want.Pending(), sameOperation) || (got.Root() == nil) != (want.Root() == nil) {
		t.Fatalf("got the state\n%swant\n%s", describe(got), describe(want))
	}
}

func describe(s *state.State) (text string) {
	for _, record := range s.Records() {
		text += fmt.Sprintf("%v\n", *record)
	}
	for _, operation := range s.Pending() {
		text += fmt.Sprintf("%s %s %v\n", operation.ID, operation.Action, *operation.Record)
	}
	return text
}
