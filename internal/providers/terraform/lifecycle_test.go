package terraform

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestLifecycle(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		const inputs = `{"name":"a","input":"one","size":0.1,"anything":{"x":[1,"two",null]}}`
		plan := d.planWith(providers.PlanRequest{Type: "fake:thing", Inputs: parse(t, inputs)})
		wantValue(t, plan.Before, `null`)
		wantValue(t, plan.After, `{"name":"a","input":"one","size":0.1,"anything":{"x":[1,"two",null]},"output":"?"}`)
		wantValue(t, plan.Object.ID, `"?"`)

		thing := d.apply(nil, plan)
		wantValue(t, thing.ID, `"zones/one/things/a"`)
		if _, has := thing.Outputs.Lookup("id"); has || thing.Outputs.Len() != len(plan.Shape.Properties) {
			t.Errorf("the outputs are %s", thing.Outputs)
		}
		if kept := d.unchanged(thing, inputs); !bytes.Equal(kept.Native.State, thing.Native.State) || string(kept.Native.Private) != "applied\xff" {
			t.Errorf("an unchanged object's state became %+v", kept.Native)
		}
		thing = d.update(thing, `{"name":"a","input":"two","tags":{"Some_key":"v"}}`)
		wantValue(t, thing.Outputs.Get("output"), `"two"`)
		thing = d.replace(thing, `{"name":"b","input":"two"}`, "name")

		file := filepath.Join(d.dir, "thing.b.json")
		must(t, os.WriteFile(file, []byte(strings.ReplaceAll(d.file("thing.b.json"), "two", "drifted")), 0o600))
		read := d.read(thing)
		wantValue(t, read.Outputs.Get("input"), `"drifted"`)
		wantValue(t, read.Inputs, `{"name":"b","input":"two"}`)

		imported := d.adopt(thing.Type, "b")
		wantValue(t, imported.ID, `"zones/one/things/b"`)
		wantValue(t, imported.Inputs, `{"name":"b","input":"drifted"}`)
		d.unchanged(imported, imported.Inputs.String())

		d.apply(thing, nil)
		if d.read(thing) != nil || d.adopt(thing.Type, "b") != nil {
			t.Error("a deleted object is still found")
		}
		if strings.Contains(d.file("calls.log"), "upgrade") {
			t.Error("the provider's own state was upgraded")
		}
	})
}

func TestUnknownInputs(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		thing := d.create("fake:Thing", `{"name":"a","zone":"z"}`)
		plan := d.plan(thing, `{"name":"a","zone":"?","tags":{"k":"?"},"anything":["?"]}`)
		wantValue(t, plan.After, `{"name":"a","zone":"?","tags":{"k":"?"},"anything":["?"]}`)
		if len(plan.Replace) != 1 {
			t.Errorf("an unknown zone replaces for %v", plan.Replace)
		}
		_, err := d.tryApply(thing, plan)
		wantError(t, err, "unknown inputs")
		d.planWith(providers.PlanRequest{Type: "fake:Router", Inputs: parse(t, `{"routes":"?"}`), Preview: true})
	})
}

func TestValuesSurviveAnUpgrade(t *testing.T) {
	dir := t.TempDir()
	old, current := startFake(t, faketf.V1, dir), startFake(t, faketf.V2, dir)
	meter := old.unchanged(old.read(old.create("fake:Meter", `{"name":"m"}`)), `{"name":"m"}`)
	blob := old.unchanged(old.read(old.create("fake:Blob", `{"content":"text"}`)), `{"content":"text"}`)
	data := blob.Outputs.Get("data")
	if utf8.ValidString(data.Text()) {
		t.Fatal("the blob is UTF-8")
	}

	upgraded := current.unchanged(meter, `{"name":"m"}`)
	wantValue(t, upgraded.Outputs, `{"name":"m","label":null,"serial":9007199254740993,"unit":"kWh"}`)
	upgraded = current.update(upgraded, `{"name":"m","label":"x"}`)
	wantValue(t, upgraded.Outputs.Get("serial"), `9007199254740993`)
	if !current.unchanged(blob, `{"content":"text"}`).Outputs.Get("data").Equal(data) {
		t.Error("the upgrade changed the bytes")
	}
	if count := strings.Count(old.file("calls.log"), "upgrade"); count != 2 || upgraded.Native.SchemaVersion != 1 {
		t.Errorf("%d upgrades led to schema version %d", count, upgraded.Native.SchemaVersion)
	}

	calls := old.file("calls.log")
	_, err := old.tryPlan(providers.PlanRequest{Type: upgraded.Type, Prior: upgraded})
	wantError(t, err, "schema version 1", "untouched")
	_, err = old.tryApply(upgraded, nil)
	wantError(t, err, "schema version 1")
	if old.file("calls.log") != calls {
		t.Error("a newer state reached the provider")
	}
}

func TestUnreadableStateIsRefused(t *testing.T) {
	d := startFake(t, faketf.V2, t.TempDir())
	thing := d.create("fake:Thing", `{"name":"a"}`)
	for state, want := range map[string]string{
		"terraform-state 2\n{}":       "newer Corbel",
		"terraform-state 1\n{\"attri": "damaged",
		"something else":              "damaged",
	} {
		thing.Native.State = []byte(state)
		_, err := d.Read(t.Context(), providers.ReadRequest{Prior: thing})
		wantError(t, err, want)
	}
}

func TestStateFromOutputs(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		const inputs = `{"name":"r","routes":[{"weight":1}]}`
		router := d.create("fake:Router", inputs)
		router.Native, router.Type = providers.Native{}, "fake:index/fakeRouter:FakeRouter"
		plan := d.planWith(providers.PlanRequest{Type: "fake:Router", Prior: router, Inputs: parse(t, inputs)})
		if plan.Changed || !plan.Object.ID.Equal(router.ID) || len(plan.Object.Native.State) == 0 {
			t.Errorf("the rebuilt object is %+v", plan)
		}
		router.Type, router.Outputs = plan.Object.Type, router.Outputs.With("__meta", value.String(`{"schema_version":"7"}`))
		_, err := d.tryApply(router, nil)
		wantError(t, err, "schema version 7")
	})
}

func TestMove(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		widget := d.create("fake:Widget", `{"name":"w","input":"x"}`)
		plan := d.planWith(providers.PlanRequest{Type: "fake:Thing", Prior: widget, Inputs: widget.Inputs})
		if plan.Changed || plan.Object.Type != "fake:index/thing:Thing" {
			t.Errorf("the move gave %+v", plan)
		}
		wantValue(t, d.read(&plan.Object).Outputs.Get("output"), `"x"`)
		_, err := d.tryPlan(providers.PlanRequest{Type: "fake:Meter", Prior: widget})
		wantError(t, err, "cannot become")

		d.Provider.(*provider).catalog.capabilities.MoveResourceState = false
		_, err = d.tryPlan(providers.PlanRequest{Type: "fake:Thing", Prior: widget})
		wantError(t, err, "cannot turn a fake_widget into a fake_thing")
	})
}

func TestIgnoreChanges(t *testing.T) {
	d := startFake(t, faketf.V1, t.TempDir())
	router := d.create("fake:Router", `{"routes":[{"weight":10},{"weight":20}]}`)
	for inputs, want := range map[string]string{
		`{"routes":[{"weight":50},{"weight":60},{"weight":70}]}`: `[{"weight":10},{"weight":20},{"weight":70}]`,
		`{"routes":[{"weight":50}]}`:                             `[{"weight":10}]`,
	} {
		plan := d.planWith(providers.PlanRequest{Type: router.Type, Prior: router, Inputs: parse(t, inputs), IgnoreChanges: paths(t, "routes[*].weight")})
		wantValue(t, plan.After.Get("routes"), want)
	}
	thing := d.create("fake:Thing", `{"name":"a","input":"x","tags":{"outside":"1"}}`)
	for path, inputs := range map[string]string{"*": `{"name":"b"}`, "tags.outside": `{"name":"a","input":"x"}`} {
		if plan := d.planWith(providers.PlanRequest{Type: thing.Type, Prior: thing, Inputs: parse(t, inputs), IgnoreChanges: paths(t, path)}); plan.Changed {
			t.Errorf("ignoring %s leads to %s", path, plan.After)
		}
	}
}

func TestSecrets(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		token := d.read(d.create("fake:Token", `{}`))
		if !token.ID.IsSecret() || !token.Outputs.Get("value").IsSecret() || token.Outputs.Get("name").IsSecret() {
			t.Errorf("the token is %s, %s", token.ID, token.Outputs)
		}
		d.apply(token, nil)

		vault := d.create("fake:Vault", `{"name":"v","password_wo":"hunter2"}`)
		if !vault.Inputs.Get("passwordWo").IsSecret() || !vault.Outputs.Get("passwordWo").IsNull() ||
			bytes.Contains(vault.Native.State, []byte("hunter2")) || !strings.Contains(d.file("vault.v.json"), "hunter2") {
			t.Errorf("the vault is %+v", vault)
		}
		d.unchanged(vault, `{"name":"v","passwordWo":"other"}`)
		d.update(vault, `{"name":"v","passwordWo":"other","passwordVersion":2}`)
		if !strings.Contains(d.file("vault.v.json"), "other") {
			t.Error("the new password did not arrive")
		}

		inputs := value.Map().With("request", value.Map().With("key", value.String("hush").Secret()))
		relay := d.apply(nil, d.planWith(providers.PlanRequest{Type: "fake:Relay", Inputs: inputs}))
		wantValue(t, relay.Outputs.Get("reply"), `{"key":"hush"}`)
		if !relay.Inputs.Identical(inputs) {
			t.Errorf("the inputs became %s", relay.Inputs)
		}
	})
}

func TestLegacyNoise(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		sloppy := d.unchanged(d.create("fake:Sloppy", `{"name":"s","label":"LOUD"}`), `{"name":"s","label":"LOUD"}`)
		if !d.logged(diag.Debug, `label: provider "fake" gave an invalid result`) {
			t.Errorf("the log has %v", d.heard)
		}
		plan := d.plan(sloppy, `{"name":"s","label":"new"}`)
		if !plan.Before.With("label", value.String("new")).Equal(plan.After) {
			t.Errorf("the diff from %s to %s has noise", plan.Before, plan.After)
		}
	})
}

func TestFailures(t *testing.T) {
	for _, test := range []struct {
		fail, want      string
		object, inDoubt bool
	}{
		{fail: "create", want: "create failed, with the input x"},
		{fail: "partial", want: "partial failed", object: true},
		{fail: "unknown", want: `output: provider "fake" gave an invalid result: it left the value unknown`, object: true},
		{fail: "inconsistent", want: `input: provider "fake" gave an invalid result`, object: true},
		{fail: "crash", want: "panic: crash failed, with the input x", inDoubt: true},
	} {
		t.Run(test.fail, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, d *driver) {
				plan := d.planWith(providers.PlanRequest{Type: "fake:Thing", Inputs: parse(t, `{"input":"x","fail":"`+test.fail+`"}`)})
				object, err := d.tryApply(nil, plan)
				wantError(t, err, test.want)
				if (object != nil) != test.object || errors.Is(err, providers.ErrUnknownOutcome) != test.inDoubt {
					t.Fatalf("got %v and %v", object, err)
				}
				if object != nil && (!object.Tainted || object.Outputs.ContainsUnknown() || d.read(object) == nil) {
					t.Errorf("the object is %+v", object)
				}
				if test.inDoubt {
					_, err = d.tryApply(nil, plan)
					if wantError(t, err, "panic: "); errors.Is(err, providers.ErrUnknownOutcome) {
						t.Error("a call that was never sent is in doubt")
					}
				}
			})
		})
	}

	eachProtocol(t, func(t *testing.T, d *driver) {
		_, err := d.tryPlan(providers.PlanRequest{Type: "fake:Thing", Inputs: parse(t, `{"input":"x","fail":"plan"}`)})
		wantError(t, err, `input: provider "fake" gave an invalid plan`)

		thing := d.create("fake:Thing", `{"fail":"delete"}`)
		if left, err := d.tryApply(thing, nil); err == nil || left == nil || left.Tainted {
			t.Errorf("a failed delete gave %v, %v", left, err)
		}
		if left, err := d.tryApply(thing, d.plan(thing, `{"fail":"partial"}`)); err == nil || left == nil || left.Tainted {
			t.Errorf("a partial update gave %v, %v", left, err)
		}
		_, err = d.Read(t.Context(), providers.ReadRequest{Prior: d.update(thing, `{"fail":"read"}`)})
		wantError(t, err, "read failed")
	})
}

func TestTimeouts(t *testing.T) {
	d := startFake(t, faketf.V2, t.TempDir())
	request := providers.PlanRequest{
		Type: "fake:Thing", Inputs: parse(t, `{"name":"a","timeouts":{"delete":"1h"}}`),
		Timeouts: providers.Timeouts{Create: time.Minute, Delete: time.Second},
	}
	thing := d.apply(nil, d.planWith(request))
	wantValue(t, parse(t, d.file("thing.a.json")).Get("timeouts"), `{"create":"1m0s","delete":"1h"}`)
	wantValue(t, thing.Outputs.Get("timeouts"), `{"create":null,"delete":"1h"}`)
	for _, create := range []time.Duration{0, time.Hour} {
		request.Prior, request.Timeouts.Create = thing, create
		if d.planWith(request).Changed {
			t.Errorf("a create timeout of %s is a change", create)
		}
	}

	stuck := d.plan(thing, `{"name":"a","waitFor":"never"}`)
	_, err := d.Apply(t.Context(), providers.ApplyRequest{Prior: thing, Plan: stuck, Timeouts: providers.Timeouts{Update: 200 * time.Millisecond}})
	wantError(t, err, "the update timeout of 200ms ran out")
	if strings.Contains(d.file("calls.log"), "update") && !errors.Is(err, providers.ErrUnknownOutcome) {
		t.Error("a change that timed out is not in doubt")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = d.Apply(cancelled, providers.ApplyRequest{Prior: thing, Plan: stuck}); !errors.Is(err, context.Canceled) || errors.Is(err, providers.ErrUnknownOutcome) {
		t.Errorf("a call that was never sent gave %v", err)
	}

	lent := loan{durations: map[string]time.Duration{"delete": time.Second}}
	wantValue(t, parse(t, string(lent.intoPrivate([]byte(`{"`+legacyTimeoutsKey+`":{"create":5,"delete":6}}`)))).Get(legacyTimeoutsKey), `{"create":5,"delete":1000000000}`)
}

func TestValidation(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		for _, test := range [][3]string{
			{"fake:Thing", `{"size":-1}`, "r: size: Invalid value: it must not be negative"},
			{"fake:Thing", `{"output":"x"}`, "output: unknown property"},
			{"fake:Router", `{"route":[null]}`, "routes[0]: an element may not be null"},
			{"fake:Thin", `{}`, `Did you mean "fake:Thing"?`},
		} {
			_, err := d.tryPlan(providers.PlanRequest{Type: test[0], Inputs: parse(t, test[1])})
			wantError(t, err, test[2])
		}
		d.create("fake:fake_thing", `{"old":"x"}`)
		if !d.logged(diag.Warning, "r: old: deprecated: use input") {
			t.Errorf("the log has %v", d.heard)
		}

		request := providers.ConfigRequest{Config: parse(t, `{"regions":"[a"}`)}
		_, err := d.PlanConfig(t.Context(), request)
		wantError(t, err, "regions: expected a list")
		request.Config = parse(t, `{"regions":"[\"a\"]","api_key":"[1]"}`)
		plan, err := d.PlanConfig(t.Context(), request)
		must(t, err)
		if wantValue(t, plan.Config, `{"regions":["a"],"apiKey":"[1]"}`); !plan.Config.Get("apiKey").IsSecret() {
			t.Error("a sensitive setting is not secret")
		}
	})
}

func TestInvokeAndHints(t *testing.T) {
	eachProtocol(t, func(t *testing.T, d *driver) {
		thing := d.create("fake:Thing", `{"name":"a","input":"x"}`)
		for _, test := range [][3]string{
			{"fake:index/getThing:getThing", `{"name":"a"}`, `{"id":"zones/one/things/a","name":"a","input":"x","tags":null}`},
			{"fake:fake_thing", `{"name":"a"}`, `{"id":"zones/one/things/a","name":"a","input":"x","tags":null}`},
			{"fake:join", `{"separator":"-","parts":["a",1]}`, `{"result":"a-1"}`},
		} {
			result, err := d.Invoke(t.Context(), test[0], parse(t, test[1]))
			must(t, err)
			wantValue(t, result, test[2])
		}
		_, err := d.Invoke(t.Context(), "fake:getThing", parse(t, `{"name":"b"}`))
		wantError(t, err, `there is no thing "b"`)
		_, err = d.Invoke(t.Context(), "fake:join", parse(t, `{"separator":""}`))
		wantError(t, err, "separator: it must not be empty")

		hinted, err := d.Import(t.Context(), providers.ImportRequest{Type: thing.Type, ID: value.String("a"), Hints: parse(t, `{"name":"other","anything":5}`)})
		must(t, err)
		wantValue(t, hinted.Inputs, `{"name":"a","input":"x","anything":5}`)
	})
}
