package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/value"
)

func jsonOf(t *testing.T, o Options, whole bool, events ...event.Event) string {
	t.Helper()
	var out strings.Builder
	o.Out = &out
	j := NewJSON(o, whole)
	for _, e := range events {
		j.Handle(e)
	}
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func at(t *testing.T, v value.Value, paths ...string) string {
	t.Helper()
	var found []string
	for _, text := range paths {
		path, err := value.ParsePath(text)
		if err != nil {
			t.Fatal(err)
		}
		part, _ := v.At(path)
		found = append(found, part.String())
	}
	return strings.Join(found, "\n")
}

func TestPreviewDigest(t *testing.T) {
	begin := began(true)
	begin.Config = parse(`{"shop:n": 3, "shop:token": {"!": "hunter2"}}`)
	s := summary(true, rootStep,
		step(event.Create, "default", `null`, `{}`, defaultProvider),
		step(event.Same, "idle", `{}`, `{}`),
		step(event.Replace, "key", `{"bits": 1, "pw": {"!": "hunter2"}}`, `{"bits": 12345678901234567890, "tag": "\u202e"}`,
			forcedBy("bits"), func(s *event.Step) { s.Prior.ID = value.String("hunter2").Secret() }),
		step(event.Replace, "db", `{"pw": "hunter2"}`, `{"pw": {"!": "hunter2"}}`, deleteFirst),
		step(event.Replace, "user", `{}`, `{}`, deleteFirst),
		step(event.Skip, "doubt", `{}`, `{}`),
		step(event.Delete, "old", `{}`, `null`, func(s *event.Step) { s.Uncertain = true }),
	)
	s.Outputs = parse(`{"pw": {"!": "hunter2"}}`)
	out := jsonOf(t, Options{}, true, begin, event.Ended{Summary: s})
	if strings.Contains(out, "hunter2") || strings.Contains(out, "\u202e") {
		t.Errorf("a secret or a bidi override shows in:\n%s", out)
	}
	digest := parse(out)
	var order []string
	for _, step := range digest.Get("steps").Items() {
		order = append(order, step.Get("op").Text()+" "+step.Get("urn").Text()[strings.LastIndex(step.Get("urn").Text(), ":")+1:])
	}
	expect(t, strings.Join(order, ", "), "same shop-dev, create-replacement key, replace key, delete-replaced user, delete-replaced db, "+
		"replace db, create-replacement db, replace user, create-replacement user, same doubt, delete-replaced key, delete old")
	expect(t, at(t, digest, "config", "duration", "changeSummary", "outputs", "steps[2].replaceReasons", "steps[2].diffReasons",
		"steps[2].detailedDiff", "steps[2].changes[0]", "steps[2].oldState.id", "steps[2].oldState.inputs", "steps[11].uncertain"), `
{"shop:n":"3","shop:token":"[secret]"}
1200000000
{"delete":1,"replace":3,"same":3}
{"pw":"[secret]"}
["bits"]
["bits","pw","tag"]
{"bits":{"inputDiff":false,"kind":"update-replace"},"pw":{"inputDiff":false,"kind":"delete"},"tag":{"inputDiff":false,"kind":"add"}}
{"after":12345678901234567890,"before":1,"forcesReplacement":true,"kind":"update","path":"bits"}
"[secret]"
{"bits":1,"pw":"[secret]"}
true`)
	shown := parse(jsonOf(t, Options{ShowSecrets: true, SuppressOutputs: true}, true, begin, event.Ended{Summary: s}))
	expect(t, at(t, shown, "steps[2].oldState.id", "outputs"), "\"hunter2\"\nnull")
}

func TestDigestOfARunThatNeverBegan(t *testing.T) {
	problem := diag.Errorf(diag.Pos{File: "Pulumi.yaml", Line: 3, Column: 1}, "no such type").WithHint("Try another.")
	expect(t, jsonOf(t, Options{}, true, event.Message{Diagnostic: problem}), `
{
    "diagnostics": [
        {
            "message": "error: Pulumi.yaml:3:1: no such type\nTry another.\n",
            "severity": "error",
            "position": {
                "file": "Pulumi.yaml",
                "line": 3,
                "column": 1
            },
            "hint": "Try another."
        }
    ],
    "result": "failed",
    "refreshed": false
}
`)
}

func TestEventStream(t *testing.T) {
	events := []event.Event{began(false), event.StepEnded{Step: step(event.Update, "r", `{"a": {"!": 1}}`, `{"a": 2}`, refreshed)}}
	for _, s := range []*event.Step{
		step(event.DeleteReplaced, "db", `{}`, `{}`, deleteFirst), step(event.CreateReplacement, "db", `{}`, `{}`, deleteFirst),
		step(event.CreateReplacement, "key", `{}`, `{}`), step(event.DeleteReplaced, "key", `{}`, `{}`),
	} {
		events = append(events, event.StepStarted{Step: s}, event.StepEnded{Step: s})
	}
	events = append(events,
		event.Message{Diagnostic: diag.Diagnostic{Severity: diag.Debug}}, event.Message{Diagnostic: diag.Diagnostic{Message: "timed out"}},
		event.StepEnded{Step: step(event.Create, "x", `null`, `{}`), Failed: true, InDoubt: true}, event.Ended{Summary: summary(false)})

	var outline strings.Builder
	var lines []value.Value
	for line := range strings.Lines(jsonOf(t, Options{}, false, events...)) {
		e := parse(line)
		body := e.Without("sequence").Without("timestamp").Fields()[0]
		fmt.Fprintln(&outline, strings.TrimSpace(e.Get("sequence").Text()+" "+body.Key+" "+body.Value.Get("metadata").Get("op").Text()))
		lines = append(lines, body.Value)
	}
	expect(t, outline.String(), `
0 preludeEvent
1 resourcePreEvent refresh
2 resOutputsEvent update
3 resourcePreEvent delete-replaced
4 resOutputsEvent delete-replaced
5 resourcePreEvent replace
6 resOutputsEvent replace
7 resourcePreEvent create-replacement
8 resOutputsEvent create-replacement
9 resourcePreEvent create-replacement
10 resOutputsEvent create-replacement
11 resourcePreEvent replace
12 resOutputsEvent replace
13 resourcePreEvent delete-replaced
14 resOutputsEvent delete-replaced
15 diagnosticEvent
16 resourcePreEvent create
17 resOpFailedEvent create
18 summaryEvent
19 cancelEvent
`)
	expect(t, at(t, value.List(lines...), "[2].metadata.old.inputs", "[2].metadata.detailedDiff", "[15]", "[17].status", "[18].durationSeconds"), `
{"a":{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"[secret]"}}
{"a":{"diffKind":"update","inputDiff":false}}
{"color":"never","message":"timed out\n","prefix":"error: ","severity":"error"}
2
2`)
}

func TestAStreamedPreviewFollowsItsSummary(t *testing.T) {
	c := NewConverter(Options{})
	events := slices.Collect(c.Convert(began(true)))
	events = slices.AppendSeq(events, c.Convert(event.StepEnded{Step: step(event.CreateReplacement, "db", `{}`, `{}`)}))
	events = slices.AppendSeq(events, c.Convert(event.Ended{Summary: summary(true, step(event.Replace, "db", `{}`, `{}`, deleteFirst))}))
	var order []event.Op
	for _, e := range events {
		if e.ResourcePre != nil && e.ResourcePre.Planning {
			order = append(order, e.ResourcePre.Metadata.Op)
		}
	}
	expect(t, fmt.Sprint(order), "[delete-replaced replace create-replacement]")
}
