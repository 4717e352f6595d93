package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
)

const (
	siteFile      = "Pulumi.yaml"
	siteStackFile = "Pulumi.dev.yaml"
	// siteHeader has three lines, so a program's line 1 is the file's line 4.
	siteHeader = "name: site\nruntime: yaml\npackages: {fake: 'terraform:corbel/fake@1.0.0'}\n"
)

// site is a user whose project deploys to the fake provider's world.
type site struct {
	*user
	world, temp string
	// seen counts the lines of the provider's log that the test has looked at.
	seen *int
}

func newSite(t *testing.T, program string, env ...string) site {
	// Providers' sockets go here, and a socket's path must be short.
	temp, err := os.MkdirTemp(scratch, "")
	if err != nil {
		t.Fatal(err)
	}
	s := site{world: t.TempDir(), temp: temp, seen: new(int)}
	s.user = newUser(t, "CORBEL_PLUGIN_PATH="+faketf.Build(t), "FAKETF_DIR="+s.world, "TMPDIR="+temp, "USER=ada").with(env...)
	s.program(program)
	return s
}

// deployedSite has run its program once. Whatever the test does, the state must load at the end,
// which checks its integrity.
func deployedSite(t *testing.T, program string, env ...string) site {
	t.Helper()
	s := newSite(t, program, env...)
	s.up()
	s.calls()
	t.Cleanup(func() { s.state() })
	return s
}

// elsewhere is the same project and world on a machine with an empty home.
func (s site) elsewhere(env ...string) site {
	home := s.t.TempDir()
	s.user = s.with("CORBEL_HOME=" + home).with(env...)
	s.home = home
	return s
}

func (s site) program(text string) {
	s.t.Helper()
	s.write(siteFile, siteHeader+strings.TrimPrefix(text, "\n")+"\n")
}

func (s site) change(from, to string) {
	s.t.Helper()
	s.edit(siteFile, from, to)
}

func (s site) up(flags ...string) outcome {
	s.t.Helper()
	return s.tryUp(flags...).exits(0)
}

func (s site) tryUp(flags ...string) outcome {
	s.t.Helper()
	return s.try(append([]string{"up", "--yes"}, flags...)...)
}

// refuses checks that an update fails with each text and changes nothing, previewed or not.
func (s site) refuses(texts ...string) {
	s.t.Helper()
	s.try("preview").exits(1).says(texts...)
	s.tryUp().exits(1).says(texts...)
	s.tryUp("--skip-preview").exits(1).says(texts...)
	s.did()
}

// settled checks that the program, the state and the world agree.
func (s site) settled() {
	s.t.Helper()
	s.run("preview", "--refresh", "--expect-no-changes")
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// log is the provider's whole log, as "VERB TYPE NAME".
func (s site) log() []string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.world, "calls.log"))
	if !errors.Is(err, fs.ErrNotExist) {
		s.must(err)
	}
	lines := strings.Split(string(data), "\n")
	return lines[:len(lines)-1]
}

// unseen lists the new calls with one of the verbs, as "VERB NAME".
func (s site) unseen(verbs ...string) (calls []string) {
	s.t.Helper()
	for _, line := range s.log()[*s.seen:] {
		if words := strings.SplitN(line, " ", 3); slices.Contains(verbs, words[0]) {
			calls = append(calls, words[0]+" "+words[2])
		}
	}
	return calls
}

// calls is like unseen, and makes every call so far old.
func (s site) calls(verbs ...string) []string {
	s.t.Helper()
	calls := s.unseen(verbs...)
	*s.seen = len(s.log())
	return calls
}

var changingVerbs = []string{"create", "update", "delete"}

// did checks the changing calls since the last look, in any order.
func (s site) did(want ...string) {
	s.t.Helper()
	s.sameItems("the provider's calls", s.calls(changingVerbs...), want...)
}

func (s site) didInOrder(want ...string) {
	s.t.Helper()
	if got := s.calls(changingVerbs...); !slices.Equal(got, want) {
		s.t.Errorf("the provider's calls are %q, want %q in that order", got, want)
	}
}

func (s site) sameItems(what string, got []string, want ...string) {
	s.t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.t.Errorf("%s are %q, want %q", what, got, want)
	}
}

func (s site) equal(what string, got, want any) {
	s.t.Helper()
	if got != want {
		s.t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// fakeObject holds the attributes that tests look at.
type fakeObject struct {
	Size                                      int
	ID, Name, Zone, Input, Label, Unit, Value string
	Serial                                    json.Number
	Tags, Reply, Timeouts                     map[string]string
	Route                                     []struct{ Weight int }
}

// objects is what exists, by name.
func (s site) objects() map[string]fakeObject {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.world, "*.json"))
	s.must(err)
	objects := map[string]fakeObject{}
	for _, file := range files {
		var object fakeObject
		data, err := os.ReadFile(file)
		s.must(errors.Join(err, json.Unmarshal(data, &object)))
		objects[object.Name] = object
	}
	return objects
}

func (s site) holds(want ...string) {
	s.t.Helper()
	var names []string
	for name := range s.objects() {
		names = append(names, name)
	}
	s.sameItems("the objects", names, want...)
}

func (s site) thingFile(name string) string { return filepath.Join(s.world, "thing."+name+".json") }

// plant makes or overwrites a thing behind Corbel's back.
func (s site) plant(name, input string) {
	s.t.Helper()
	data, err := json.Marshal(map[string]string{"id": thingID(name), "name": name, "input": input, "output": input})
	s.must(errors.Join(err, os.WriteFile(s.thingFile(name), data, 0o600)))
}

func thingID(name string) string { return "zones/one/things/" + name }

type exportedRecord struct {
	URN, Type, ID, Parent      string
	PendingReplacement, Delete bool
	Outputs                    json.RawMessage
}

func (r exportedRecord) name() string { return r.URN[strings.LastIndex(r.URN, "::")+2:] }

type exportedState struct {
	Resources []exportedRecord
	Pending   []exportedOperation `json:"pending_operations"`
}

type exportedOperation struct {
	Resource exportedRecord
	Type     string
}

func (s site) state() exportedState {
	s.t.Helper()
	var document struct{ Deployment exportedState }
	s.run("stack", "export").decode(&document)
	return document.Deployment
}

func (s site) record(name string) exportedRecord {
	s.t.Helper()
	records := s.state().Resources
	at := slices.IndexFunc(records, func(record exportedRecord) bool { return record.name() == name })
	if at < 0 {
		s.t.Fatalf("the state has no %s", name)
	}
	return records[at]
}

// tracks checks the recorded resources, other than the root and providers, and the operations
// in doubt, each as "ACTION NAME".
func (s site) tracks(want ...string) {
	s.t.Helper()
	var got []string
	state := s.state()
	for _, record := range state.Resources {
		if !strings.HasPrefix(record.Type, "pulumi:") {
			got = append(got, record.name())
		}
	}
	for _, operation := range state.Pending {
		got = append(got, operation.Type+" "+operation.Resource.name())
	}
	s.sameItems("the records", got, want...)
}

// exported is the whole state, as text that is equal for equal states.
func (s site) exported() string {
	s.t.Helper()
	var document struct{ Deployment map[string]any }
	s.run("stack", "export", "--show-secrets").decode(&document)
	delete(document.Deployment, "manifest")
	data, err := json.Marshal(document)
	s.must(err)
	return string(data)
}

// eachFile visits every file that Corbel may have written.
func (s site) eachFile(visit func(path string, data []byte)) {
	s.t.Helper()
	for _, root := range []string{s.home, s.dir, s.temp} {
		s.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			visit(path, data)
			return err
		}))
	}
}

// keeps checks that no output and no file gives a secret away.
func (s site) keeps(secret string, outcomes ...outcome) {
	s.t.Helper()
	spellings := spellingsOf(secret)
	search := func(where string, data []byte) {
		s.t.Helper()
		for _, spelling := range spellings {
			if at := bytes.Index(data, []byte(spelling)); at >= 0 {
				s.t.Errorf("the secret is in %s: %q", where, data[max(0, at-200):min(len(data), at+100)])
				return
			}
		}
	}
	for _, o := range outcomes {
		search("the output of corbel "+strings.Join(o.args, " "), []byte(o.stdout+o.stderr))
	}
	s.eachFile(search)
}

// spellingsOf lists a text as it is and JSON-escaped once and twice, and what each of those adds to
// the base64 of any text that holds it.
func spellingsOf(text string) []string {
	plain := []string{text}
	for _, escapeHTML := range []bool{false, true} {
		escaped := text
		for range 2 {
			var out strings.Builder
			encoder := json.NewEncoder(&out)
			encoder.SetEscapeHTML(escapeHTML)
			_ = encoder.Encode(escaped) // a string always encodes
			escaped = out.String()[1 : out.Len()-2]
			plain = append(plain, escaped)
		}
	}
	spellings := slices.Clone(plain)
	for _, form := range plain {
		for skip := range 3 {
			core := []byte(form[skip : skip+(len(form)-skip)/3*3])
			spellings = append(spellings, base64.StdEncoding.EncodeToString(core), base64.URLEncoding.EncodeToString(core))
		}
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}
