package render

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/value"
)

// display runs a text display on a simulated clock.
func display(t *testing.T, o Options, run func(*Text)) (out, errs string) {
	t.Helper()
	var stdout, stderr strings.Builder
	o.Out, o.Err = &stdout, &stderr
	synctest.Test(t, func(t *testing.T) {
		text := NewText(o)
		run(text)
		if err := text.Close(); err != nil {
			t.Error(err)
		}
	})
	return stdout.String(), stderr.String()
}

func pass(t *testing.T, o Options, s *event.Summary) string {
	t.Helper()
	out, _ := display(t, o, func(text *Text) {
		text.Handle(began(s.Preview))
		text.Handle(event.Ended{Summary: s})
	})
	return out
}

func TestPreview(t *testing.T) {
	s := summary(true,
		step(event.Update, "queue", `{"size": 1}`, `{"size": 2}`, refreshed),
		step(event.Delete, "cache", `{}`, `null`, refreshed),
		rootStep,
		step(event.Create, "default", `null`, `{}`, defaultProvider),
		step(event.Create, "site", `null`, `{"arn": "?", "owner": "?", "token": {"!": "hunter2"}, "__defaults": []}`),
		step(event.Same, "idle", `{}`, `{}`),
		step(event.Read, "zone", `null`, `{}`),
		step(event.Same, "new", `{}`, `{}`, func(s *event.Step) { s.Prior.URN, s.Next.Protect = s.URN.WithName("old"), true }),
		step(event.Replace, "db", `{"arn": "a", "id": "b", "size": 1, "zone": "x"}`, `{"arn": "?", "id": "?", "size": 2, "zone": "y"}`,
			forcedBy("zone"), deleteFirst),
		step(event.Replace, "key", `{}`, `{}`, func(s *event.Step) { s.Reason, s.Retained = "it is tainted", true }),
		step(event.Delete, "maybe", `{}`, `null`, func(s *event.Step) { s.Uncertain, s.Prior.ID = true, s.Prior.ID.Secret() }),
		step(event.Delete, "logs", `{"a": 1}`, `null`, func(s *event.Step) { s.Retained = true }),
	)
	s.PriorOutputs, s.Outputs = parse(`{"same": 1, "url": "a", "gone": 2}`), parse(`{"same": 1, "url": "?"}`)
	expect(t, pass(t, Options{}, s), `
Previewing update of shop/dev

~  queue (app:Thing): drifted
     ~ size: 1 => 2
-  cache (app:Thing): gone
       id: "cache-1"
+  site (app:Thing): create
     + owner: (known after apply)
     + token: [secret]
~  new (app:Thing): rename
     # renamed from old
     # becomes protected
-+ db (app:Thing): replace, deleting first
     ~ zone: "x" => "y"  # forces replacement
     ~ size: 1 => 2
     ~ arn, id: (known after apply)
+- key (app:Thing): replace, creating first
     # because it is tainted
     # the old object is retained: it leaves the state and is not deleted
-  maybe (app:Thing): delete? (decided at apply)
       id: [secret]
-  logs (app:Thing): forget (retained)
     # it leaves the state and is not deleted
       id: "logs-1"

Outputs:
   - gone: 2
   ~ url: "a" => (known after apply)

Preview: 1 to create, 2 to replace, 1 possibly to delete, 1 to forget, 1 read, 1 drifted, 1 gone, 1 to rename, 2 unchanged (1.2s)
Nothing was refreshed; add --refresh to see changes made outside Corbel.
`)
	all := pass(t, Options{ShowSames: true, ShowReads: true, ShowSecrets: true, SuppressOutputs: true}, s)
	for text, want := range map[string]bool{"idle": true, "zone (": true, "hunter2": true, "maybe-1": true, "url": false, "default": false} {
		if strings.Contains(all, text) != want {
			t.Errorf("%q shown: %t, want %t", text, !want, want)
		}
	}
}

func TestWhatIsDecidedAtApplyIsShownAndCountedApart(t *testing.T) {
	why := diag.Warningf(diag.Pos{File: "Pulumi.yaml", Line: 7, Column: 5}, `"item" is decided at apply`)
	why.Undecided = true
	s := summary(true, step(event.Delete, "item-a", `{}`, `null`, func(s *event.Step) { s.Uncertain = true }))
	events := []event.Event{began(true), event.Message{Diagnostic: why}, event.Message{Diagnostic: why}, event.Ended{Summary: s}}
	var page, document strings.Builder
	markdown, digest := NewMarkdown(Options{Out: &page, Err: &strings.Builder{}}), NewJSON(Options{Out: &document}, true)
	out, warnings := display(t, Options{}, func(text *Text) {
		for _, e := range events {
			text.Handle(e)
			markdown.Handle(e)
			digest.Handle(e)
		}
	})
	if markdown.Close() != nil || digest.Close() != nil || warnings != "" {
		t.Errorf("a display failed, or warned %q", warnings)
	}
	const counts = ": 1 possibly to delete, 1 decided at apply"
	for _, c := range [][2]string{
		{out, "\n?  \"item\" is decided at apply (Pulumi.yaml:7:5)\n\n"}, {out, counts}, {page.String(), counts},
		{document.String(), `"undecided": true`}, {document.String(), `"uncertain": 1`},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("no %q in:\n%s", c[1], c[0])
		}
	}
}

func TestDetails(t *testing.T) {
	long := strings.Repeat("x", 90)
	hide := func(s *event.Step) { s.HideDiffs = []value.Path{value.KeyPath("m", "big"), value.KeyPath("n", "big")} }
	tests := []struct {
		name string
		step *event.Step
		diff bool
		want string
	}{
		{"set", step(event.Update, "r",
			`{"grants": [{"path": "/a", "write": true}, {"path": "/b", "write": true}, {"path": "/c", "write": false}]}`,
			`{"grants": [{"path": "/b", "write": false}, {"path": "/a", "write": true, "__defaults": []}]}`), false, `
~ grants[path="/b"].write: true => false
- grants[]: {path: "/c", write: false}`},
		{"documents", step(event.Update, "r",
			`{"policy": "{\"Action\": [\"get\"]}", "same": "[ 1 ]", "script": "1\n2\n3\n4\n5\n6\n7\n"}`,
			`{"policy": "{\"Action\": [\"get\", \"put\"]}", "same": "[1]", "script": "1\n2\n3\n4\n5\nsix\n7\n"}`), false, `
+ policy(json).Action[1]: "put"
~ same: (the same JSON, written differently)
~ script: |
    (3 unchanged lines)
    4
    5
  - 6
  + six
    7`},
		{"YAML", step(event.Update, "r", `{"m": "spec:\n  replicas: 2\n"}`, `{"m": "spec:\n  replicas: 3\n"}`), false, `
~ m(yaml).spec.replicas: 2 => 3`},
		{"long line", step(event.Update, "r", `{"c": "`+long+` --size 1 `+long+` a"}`, `{"c": "`+long+` --size 20 `+long+` b"}`), false, `
~ c: …"xxxxxxxx --size 1 xxxxxxxxxxxxxxx"…"xxxxxxxxxxxxxxx a" => …"xxxxxxxx --size 20 xxxxxxxxxxxxxxx"…"xxxxxxxxxxxxxxx b"`},
		{"causes", step(event.Replace, "r", `{"grants": ["a", "b"], "net": "n"}`, `{"grants": ["a", "b", "c", "?"], "net": "?"}`, forcedBy("net"), func(s *event.Step) {
			s.Causes = []event.Cause{
				{Path: value.KeyPath("net"), Value: value.Unknown(), Reason: "network is replaced"},
				{Path: value.KeyPath("grants"), Value: value.Unknown(), Reason: "role is created"},
			}
		}), false, `
~ net: "n" => (known after apply)  # forces replacement; network is replaced
+ grants[]: "c"
+ grants[]: (known after apply)  # role is created`},
		{"hidden", step(event.Update, "r", `{"m": {"big": {"k": 1}}}`, `{"m": {"big": {"k": 2}}, "n": {"a": 1, "big": 3}}`, hide), true, `
~ m.big: [hidden]
+ n: {a: 1, big: [hidden]}`},
		{"empty update", step(event.Update, "r", `{"a": 1}`, `{"a": 1}`), false, `
# no property differs, but the provider asks for this change`},
		{"secrecy", step(event.Update, "r", `{"a": 1}`, `{"a": {"!": 1}}`), false, `
# no value differs, only which of them are secret`},
		{"forced by what does not show", step(event.Replace, "r", `{}`, `{}`, forcedBy("key")), false, `
~ key  # forces replacement`},
		{"brief create", step(event.Create, "r", `null`, `{"arn": "?", "m": {"k": "`+long+`"}}`), false, `
+ m: {k: "` + long[:74] + `…`},
		{"full create", step(event.Create, "r", `null`, `{"arn": "?", "m": {"k": "`+long+`", "t": "a\nb"}}`), true, `
+ arn: (known after apply)
+ m: {
    k: "` + long + `"
    t: |
      a
      b
  }`},
		{"input that only the provider calls secret", step(event.Create, "r", `null`, `{"a": 1, "pw": {"!": "x"}}`,
			func(s *event.Step) { s.Next.Inputs = s.Next.Inputs.Revealed() }), false, `
+ a: 1
+ pw: [secret]`},
		{"full delete", step(event.Delete, "r", `{"id": "r-1", "a": 1}`, `null`), true, `
  id: "r-1"
- a: 1`},
		{"hostile text", step(event.Update, "r", `{}`, `{"a\u001b[2J": "\u202e\"\u0007"}`), false, `
+ ["a\x1b[2J"]: "\u202e\"\x07"`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			expect(t, strings.Join(details(test.step, Options{Diff: test.diff}), "\n"), test.want)
		})
	}
}

func call(text *Text, s *event.Step, took time.Duration, end event.StepEnded) {
	text.Handle(event.StepStarted{Time: time.Now(), Step: s})
	time.Sleep(took)
	end.Time, end.Step = time.Now(), s
	text.Handle(end)
}

func TestApplyInAPipe(t *testing.T) {
	create, update := step(event.Create, "site", `null`, `{"a": 1}`), step(event.Update, "db", `{"a": 1}`, `{"a": 2}`)
	s := summary(false, rootStep, create, update)
	s.PriorOutputs = parse(`{"same": 1, "m": {"k": {"!": "old"}}}`)
	s.Outputs = parse(`{"same": 1, "m": {"k": "new"}, "__url": "u"}`)
	out, _ := display(t, Options{Diff: true}, func(text *Text) {
		text.Handle(began(false))
		text.Handle(event.StepEnded{Step: rootStep})
		call(text, create, 35500*time.Millisecond, event.StepEnded{})
		text.Handle(event.Message{Diagnostic: diag.Diagnostic{Severity: diag.Info, URN: update.URN, Message: "one\ntwo\n"}})
		call(text, update, 20*time.Millisecond, event.StepEnded{})
		text.Handle(event.Ended{Summary: s})
	})
	expect(t, out, `
Updating shop/dev
+  site (app:Thing): creating
     + a: 1
+  site (app:Thing): still creating (10s)
+  site (app:Thing): still creating (30s)
+  site (app:Thing): created (35s)
db: one
db: two
~  db (app:Thing): updating
     ~ a: 1 => 2
~  db (app:Thing): updated (20ms)

Outputs:
   + __url: "u"
   ~ m: {k: [secret]}
     same: 1

Update complete: 1 created, 1 updated, 1 unchanged (1.2s)
`)
}

func TestARunThatStopsSaysWhatChanged(t *testing.T) {
	create := step(event.Create, "a", `null`, `{}`)
	tests := []struct {
		outcome event.Outcome
		first   *event.Step
		failure event.StepEnded
		want    string
	}{
		{event.Cancelled, nil, event.StepEnded{}, "Update cancelled (1.2s). Nothing was changed."},
		{event.Failed, nil, event.StepEnded{Failed: true}, "Update failed: 1 failed (1.2s). No change was completed."},
		{event.Failed, nil, event.StepEnded{Failed: true, InDoubt: true},
			"Update failed: 1 in doubt (1.2s). Some changes may have happened: their outcome is unknown."},
		{event.Failed, step(event.DeleteReplaced, "a", `{}`, `{}`, deleteFirst), event.StepEnded{Failed: true},
			"Update failed: 1 failed (1.2s). The changes made so far are recorded."},
	}
	for _, test := range tests {
		s := summary(false)
		s.Outcome = test.outcome
		out, _ := display(t, Options{}, func(text *Text) {
			text.Handle(began(false))
			if test.first != nil {
				call(text, test.first, 0, event.StepEnded{})
			}
			if test.failure.Failed {
				call(text, create, 0, test.failure)
			}
			text.Handle(event.Ended{Summary: s})
		})
		if !strings.HasSuffix(out, "\n"+test.want+"\n") {
			t.Errorf("got:\n%swant the last line %q", out, test.want)
		}
	}
}

func TestUnsavedChangesAreNotCalledRecorded(t *testing.T) {
	gone := step(event.Delete, "logs", `{}`, `null`, func(s *event.Step) { s.Retained = true })
	ended := summary(false, gone)
	ended.Outcome, ended.Unsaved = event.Failed, true
	out, _ := display(t, Options{}, func(text *Text) {
		text.Handle(began(false))
		text.Handle(event.StepEnded{Step: gone})
		text.Handle(event.Ended{Summary: ended})
	})
	if want := "Update failed: 1 forgotten (1.2s). The state could not be saved"; !strings.Contains(out, want) {
		t.Errorf("want %q in:\n%s", want, out)
	}
}

func TestMessages(t *testing.T) {
	run := func(text *Text) {
		for _, preview := range []bool{true, false} {
			text.Handle(began(preview))
			text.Handle(event.Message{Diagnostic: diag.Warningf(diag.Pos{}, "it is old")})
			text.Handle(event.Ended{Summary: summary(preview)})
		}
		text.Handle(event.Message{Diagnostic: diag.Diagnostic{Severity: diag.Debug, Message: "noise"}})
		text.Handle(event.Message{Diagnostic: diag.Diagnostic{
			Pos: diag.Pos{File: "Pulumi.yaml", Line: 12, Column: 7}, URN: rootURN.WithName("db"), Path: value.KeyPath("size"),
			Message: "too \x1b[31mbig\r\nerror: forged", Hint: "Use at most 9.",
		}})
	}
	_, errs := display(t, Options{}, run)
	expect(t, errs, `
warning: it is old
Pulumi.yaml:12:7: error: db: size: too \x1b[31mbig
  error: forged
  Use at most 9.
`)
	if _, errs = display(t, Options{Verbose: true}, run); !strings.Contains(errs, "debug: noise\n") {
		t.Errorf("no debug message in:\n%s", errs)
	}
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestCloseReportsAFailedWrite(t *testing.T) {
	text, stream := NewText(Options{Out: fullDisk{}}), NewJSON(Options{Out: fullDisk{}}, false)
	text.Handle(began(true))
	if !errors.Is(text.Close(), errFull) || !errors.Is(stream.Close(), errFull) {
		t.Error("the failure was lost")
	}
}

func TestCleanValueAndTable(t *testing.T) {
	expect(t, Clean("a\tb\n\x00\x7f\u0085\xff\u2066\U000e0041 é日本\ufffd"), `a\tb\n\x00\x7f\u0085\xff\u2066\U000e0041 é日本`+"\ufffd")
	v := parse(`{"a": [1, {"!": "x"}]}`)
	expect(t, Value(v, false)+Value(v, true)+Value(parse(`"a\nb"`), false), `{"a":[1,"[secret]"]}{"a":[1,"x"]}a\nb`)
	var out strings.Builder
	Table(&out, []string{"NAME", "VALUE"}, [][]string{{"日本語", "a\x1b"}, {"e\u0301", "b"}, {"short"}})
	expect(t, out.String(), "NAME    VALUE\n日本語  a\\x1b\ne\u0301       b\nshort\n")
}
