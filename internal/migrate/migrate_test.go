package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

type files map[string]string

func (f files) load(t *testing.T) ([]*Migration, diag.List) {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, Folder), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(dir, Folder, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Load(dir)
}

func (f files) valid(t *testing.T) []*Migration {
	t.Helper()
	migrations, problems := f.load(t)
	if problems != nil {
		t.Fatal(problems)
	}
	return migrations
}

func wantProblems(t *testing.T, problems diag.List, want ...string) {
	t.Helper()
	if len(problems) != len(want) {
		t.Fatalf("got %v, want %q", problems, want)
	}
	for i, problem := range problems {
		if !strings.Contains(problem.Error(), want[i]) {
			t.Errorf("got %q, want %q", problem.Error(), want[i])
		}
	}
}

func TestOtherToolsFilesAreLeftAlone(t *testing.T) {
	migrations := files{
		"001-init.sql": "create table t ()", "0002_auto.py": "", "README.md": "steps:", "config.yaml": "steps: [update: ]",
		"001-liquibase.yaml": "databaseChangeLog: [{changeSet: {id: 1}}]", "02_pgroll.yaml": "operations: [{create_table: {}}]",
		"003-seed.yaml": "seeds: [{name: a}]", "004-template.yaml": "{{ if }}: [", "005_other.yml": "steps: [{sql: x}]",
		"10-b.yml": "steps: []", "9-a.yaml": "steps: [update: ]",
	}.valid(t)
	if len(migrations) != 2 || migrations[0].Name != "9-a" || migrations[1].Name != "10-b" {
		t.Errorf("got %v", migrations)
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range []struct {
		files files
		want  []string
	}{
		{files{"1-a.yaml": "steps: []", "001-b.yaml": "steps: []"}, []string{"two migrations have the number 1"}},
		{files{"1_a.yaml": "steps: [update: ]", "0-a.yaml": "steps: [update: ]"}, []string{"0-a.yaml: a migration's file is named", "1_a.yaml: a migration's"}},
		{files{"1-a.yaml": "steps:\n - {"}, []string{"1-a.yaml:"}},
		{files{"1-a.yaml": "step: [update: ]"}, []string{`unknown key "step"`, "needs steps"}},
		{files{"1-a.yaml": "- update:"}, []string{"must be a map"}},
		{files{"1-a.yaml": `steps:
- updat:
- update
- {update: , mayDelete: [a]}
- update: {targets: [], mayDelet: a}
- rename: {from: a}
- config: {key: a, value: b, secret: true}
- config: {key: a, value: b, fromEnv: B}
- config: {key: a, remove: true, value: b}
- import: {resource: "a*", id: b}
- forget:
- {run: a, idempotent: maybe}
- wait:
- move: [a]
-`}, []string{
			":2:3: a step is a map with exactly one", ":3:3: a step", `unknown key "mayDelete" in a step`, "targets must name", `unknown key "mayDelet"`,
			"to is missing", "a secret cannot be written", "exactly one of value", "takes no value", "without wildcards", "forget must name",
			"true or false", "a wait must be a map", "move must be a map", "a step is a map",
		}},
	} {
		_, problems := c.files.load(t)
		wantProblems(t, problems, c.want...)
	}
}

func TestChecksum(t *testing.T) {
	const text, script = "steps:\n  - config: {key: a, value: 1.10}\n  - run: sh 'migrations/a b.sh'\n", "echo\n"
	sum := func(text, script string) string {
		return files{"1-a.yaml": text, "a b.sh": script}.valid(t)[0].Checksum
	}
	// Ledgers hold this.
	const want = "6b8068d4426ac1ae0ebe458d8b99c273de79b54cf2011579e01bdf7372083de5"
	for _, same := range []string{
		sum(text, script),
		sum("\uFEFF# why\r\n"+strings.ReplaceAll(text, "\n", "\r\n"), "echo\r\n"),
		sum(strings.Replace(text, "{key: a, value: 1.10}", "\n      value: 1.10\n      key: 'a'", 1), script),
	} {
		if same != want {
			t.Errorf("got %s", same)
		}
	}
	for i, other := range []string{sum(text, "echo 2\n"), sum(strings.Replace(text, "1.10", "1.1", 1), script), sum(text+"description: a", script)} {
		if other == want {
			t.Errorf("edit %d goes unnoticed", i)
		}
	}
}

func TestOutstanding(t *testing.T) {
	const first, second = "steps: [forget: a]", "steps: [forget: b, forget: c]"
	had, ledger := files{"10-a.yaml": first, "20-b.yaml": second}.valid(t), &Ledger{}
	ledger.Finish(had[0], Applied)
	ledger.Advance(had[1], had[1].Steps[0].Checksum)
	ledger, err := Decode(ledger.Encode())
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]Position{"10/1": {10, 1}, "20/1": {20, 1}, "20/2": {}, "30/1": {}, "": {}} {
		if got := ledger.Seen(text); got != want {
			t.Errorf("a config file at %q has seen %v", text, got)
		}
	}
	for _, c := range []struct {
		files files
		want  []string
	}{
		{files{"10-a.yaml": first, "20-b.yaml": "steps: [forget: b, forget: corrected]", "30-c.yaml": first}, nil},
		{files{"10-a.yaml": second, "20-b.yaml": second}, []string{"edited after it was applied"}},
		{files{"10-a.yaml": first, "20-b.yaml": "steps: [forget: x, forget: c]"}, []string{"step 1, or a script that it names, was edited"}},
		{files{"10-a.yaml": first, "20-b.yaml": "steps: []"}, []string{"now has fewer"}},
		{files{"10-renamed.yaml": first}, []string{"another migration with this number, 10-a", "20-b, which is not in migrations/"}},
		{files{"10-a.yaml": first, "15-late.yaml": first, "20-b.yaml": second}, []string{"the stack has had 20-b, which comes after it"}},
	} {
		outstanding, problems := ledger.Outstanding(c.files.valid(t))
		if wantProblems(t, problems, c.want...); c.want == nil && (len(outstanding) != 2 || outstanding[0].Name != "20-b") {
			t.Errorf("got %v", outstanding)
		}
	}
}

func TestAMigrationThatChangedNothingMayGo(t *testing.T) {
	ledger := &Ledger{}
	ledger.Put(Entry{Number: 2, Name: "2-a", Status: Failed})
	outstanding, problems := ledger.Outstanding(files{"1-b.yaml": "steps: []"}.valid(t))
	wantProblems(t, problems)
	if ledger.Finish(outstanding[0], Applied); len(ledger.Entries) != 1 || ledger.Entries[0].Name != "1-b" {
		t.Errorf("got %v", ledger.Entries)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for data, want := range map[string]string{
		`{"version":2,"entries":3}`: "upgrade Corbel", `{}`: "no version", `[`: "damaged",
		`{"version":1,"entries":[{"number":1,"status":"odd"}]}`:                                    "unknown status",
		`{"version":1,"entries":[{"number":1,"status":"failed"},{"number":2,"status":"applied"}]}`: "out of order",
	} {
		if _, err := Decode([]byte(data)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}

func TestGate(t *testing.T) {
	gate := Update{MayDelete: []string{"old-*"}, MayReplace: []string{"server"}}.Gate()
	for _, c := range []struct {
		op              event.Op
		name            string
		condemned, want bool
	}{
		{event.Delete, "old-1", false, true}, {event.Delete, "server", false, false}, {event.Update, "other", false, true},
		{event.Replace, "server", false, true}, {event.Replace, "old-1", false, false}, {event.CreateReplacement, "other", false, false},
		{event.DeleteReplaced, "old-1", false, false}, {event.DeleteReplaced, "old-1", true, true},
		{event.DeleteReplaced, "server", true, true}, {event.DeleteReplaced, "other", true, false},
	} {
		u := urn.New("dev", "app", "", "a:b:C", c.name)
		step := &event.Step{Op: c.op, URN: u, Prior: &state.Record{URN: u, Custom: true, Condemned: c.condemned}}
		if allowed := gate(step, true).Err() == nil; allowed != c.want {
			t.Errorf("%+v: allowed is %t", c, allowed)
		}
		if step.Uncertain = true; gate(step, true).Err() != nil || (gate(step, false).Err() == nil) != c.want {
			t.Errorf("%+v: an uncertain step must be judged when it is applied, and only then", c)
		}
	}
}
