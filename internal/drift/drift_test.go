package drift

import (
	"fmt"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestWhatCounts(t *testing.T) {
	ignoring := state.Record{IgnoreChanges: []value.Path{value.KeyPath("tags", "seen"), value.KeyPath("size")}}
	shape := &schema.Type{Kind: schema.Object, Properties: []*schema.Property{
		{Name: "set", Type: &schema.Type{Kind: schema.Set}}, {Name: "labels", Type: &schema.Type{Kind: schema.Map}},
	}}
	for _, c := range []struct {
		name, recorded, actual string
		record                 state.Record
		// shown is the actual value in the report, or "" if there is no drift.
		shown, ignored string
	}{
		{name: "a value", recorded: `{"a":1}`, actual: `{"a":2}`, shown: `{"a":2}`},
		{name: "emptied", recorded: `{"a":"x"}`, actual: `{"a":""}`, shown: `{"a":""}`},
		{name: "newly false", recorded: `{}`, actual: `{"a":false}`, shown: `{"a":false}`},
		{name: "unset as empty", recorded: `{"a":null,"d":[]}`, actual: `{"a":[],"b":"","c":{"e":{}}}`},
		{name: "empty in a reordered set", recorded: `{"set":[{"n":1},{"n":2}]}`, actual: `{"set":[{"n":2,"x":[]},{"n":1}]}`},
		{name: "empty beside a change", recorded: `{"a":1,"c":[]}`, actual: `{"a":2,"b":""}`, shown: `{"a":2,"b":null,"c":[]}`},
		{name: "a label with no value", recorded: `{}`, actual: `{"labels":{"keep":""}}`, shown: `{"labels":{"keep":""}}`},
		{name: "such a label removed", recorded: `{"labels":{"keep":""}}`, actual: `{"labels":{}}`, shown: `{"labels":{}}`},
		{name: "no labels", recorded: `{}`, actual: `{"labels":{}}`},
		{name: "bookkeeping", recorded: `{"__meta":"1"}`, actual: `{"__meta":"2"}`},
		{name: "ignored", record: ignoring, recorded: `{"size":1}`, actual: `{"size":2,"tags":{"seen":"now"}}`, ignored: "ignoreChanges covers tags.seen, size"},
		{
			name: "partly ignored", record: ignoring, recorded: `{"size":1,"a":1}`, actual: `{"size":2,"a":2}`,
			shown: `{"size":1,"a":2}`, ignored: "ignoreChanges covers size",
		},
		{name: "looked up", record: state.Record{External: true}, recorded: `{"a":1}`, actual: `{"a":2}`, ignored: "the stack only reads it"},
		{name: "condemned", record: state.Record{Condemned: true}, recorded: `{"a":1}`, actual: `{"a":2}`, ignored: "it is an old object that awaits deletion"},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := &Report{}
			report.judge(&event.Step{Op: event.Update, Refresh: true, Prior: &c.record, Before: parse(t, c.recorded), After: parse(t, c.actual), Shape: shape})
			if c.shown == "" && (len(report.Drifted) > 0 || report.Unchanged != 1) {
				t.Errorf("false drift: %+v", report)
			} else if c.shown != "" && (len(report.Drifted) != 1 || !report.Drifted[0].After.Equal(parse(t, c.shown))) {
				t.Errorf("want drift to %s, got %+v", c.shown, report.Drifted)
			}
			ignored := ""
			for _, note := range report.Ignored {
				ignored += note.Reason
			}
			if ignored != c.ignored {
				t.Errorf("ignored: got %q, want %q", ignored, c.ignored)
			}
		})
	}
}

func TestWhatWasNotReadIsNeverGone(t *testing.T) {
	current := state.New()
	record := func(token, name string, via urn.ProviderRef) *state.Record {
		return &state.Record{Key: current.NewKey(), URN: urn.New("dev", "shop", "", token, name), Type: token, Custom: true, ID: value.String(name), Provider: via}
	}
	provider := record(urn.ProviderType("app"), "main", urn.ProviderRef{})
	provider.Package.Source = "builtin"
	thing := func(name string) *state.Record { return record("app:index:Thing", name, provider.Ref()) }
	gone, failed, unsure, left := thing("gone"), thing("failed"), thing("unsure"), thing("left")
	if err := current.Apply(state.Entry{
		Put: []*state.Record{provider, gone, failed, left}, Begin: []*state.Operation{{ID: "1", Action: state.Creating, Record: unsure}},
	}); err != nil {
		t.Fatal(err)
	}
	preview := &event.Summary{Outcome: event.Failed}
	for _, r := range []*state.Record{gone, left} {
		preview.Steps = append(preview.Steps, &event.Step{Op: event.Delete, Refresh: true, URN: r.URN, Prior: r})
	}
	report := Judge(current, plan.Selection{Excludes: []string{"left"}}, preview, diag.List{{URN: failed.URN, Message: "denied"}})
	want := []Note{{failed.URN, failed.Type, "its read failed"}, {unsure.URN, unsure.Type, "its create is in doubt, so it may exist"}}
	if report.Complete() || len(report.Drifted) != 1 || report.Drifted[0].URN != gone.URN || fmt.Sprint(report.Unchecked) != fmt.Sprint(want) {
		t.Errorf("got %+v", report)
	}
}
