package plugin

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestDiffs(t *testing.T) {
	const some = pulumirpc.DiffResponse_DIFF_SOME
	detailed := func(path string, kind pulumirpc.PropertyDiff_Kind, has bool) *pulumirpc.DiffResponse {
		return &pulumirpc.DiffResponse{Changes: some, HasDetailedDiff: has, DetailedDiff: map[string]*pulumirpc.PropertyDiff{path: {Kind: kind}}}
	}
	f := newFake()
	p := f.ready(t, `{}`)
	for name, test := range map[string]struct {
		reply                  *pulumirpc.DiffResponse
		was, outputs, now      string
		replace, before, after string // no sides mean no change
	}{
		"undecided and equal":  {&pulumirpc.DiffResponse{}, `{"a":"x","b":null}`, `{}`, `{"a":"!x"}`, "[]", "", ""},
		"undecided and unlike": {&pulumirpc.DiffResponse{Replaces: []string{"a"}}, `{"a":1,"__defaults":[]}`, `{}`, `{"a":2}`, "[a]", `{"a":1}`, `{"a":2}`},
		"undecided, unknown":   {&pulumirpc.DiffResponse{}, `{"a":1}`, `{}`, `{"a":"?"}`, "[]", `{"a":1}`, `{"a":"?"}`},
		"none wins":            {&pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE, Replaces: []string{"a"}}, `{"a":1}`, `{}`, `{"a":2}`, "[]", "", ""},
		"drift": {
			detailed("t.k", pulumirpc.PropertyDiff_UPDATE_REPLACE, true), `{"t":{"k":1}}`, `{"t":{"k":9},"arn":"x"}`, `{"t":{"k":1}}`,
			"[t.k]", `{"t":{"k":9}}`, `{"t":{"k":1}}`,
		},
		"details not claimed": {detailed("a", pulumirpc.PropertyDiff_UPDATE_REPLACE, false), `{"a":1}`, `{}`, `{"a":2}`, "[]", `{"a":1}`, `{"a":2}`},
		"only a key is named": {&pulumirpc.DiffResponse{Changes: some, Diffs: []string{"cert"}}, `{}`, `{"cert":"c"}`, `{}`, "[]", `{"cert":"c"}`, `{"cert":"?"}`},
		"nothing is named":    {&pulumirpc.DiffResponse{Changes: some}, `{"a":1}`, `{"a":1,"b":2}`, `{"a":1}`, "[]", `{"a":1,"b":2}`, `{"a":1,"b":"?"}`},
		"its own entry":       {&pulumirpc.DiffResponse{}, `{"__provider":"a"}`, `{}`, `{"__provider":"b"}`, "[]", `{"__provider":"a"}`, `{"__provider":"b"}`},
	} {
		t.Run(name, func(t *testing.T) {
			f.answer("Diff", test.reply)
			plan, err := p.Plan(t.Context(), planning(thing(test.was, test.outputs), test.now))
			if must(t, err); plan.Changed != (test.before != "") || fmt.Sprint(plan.Replace) != test.replace {
				t.Fatalf("changed: %v, replace: %v", plan.Changed, plan.Replace)
			}
			sent(t, last[*pulumirpc.DiffRequest](f, "Diff").GetOlds(), test.outputs)
			if is(t, plan.Object.Inputs, test.now); plan.Changed {
				is(t, plan.Before, test.before)
				is(t, plan.After, test.after)
			} else {
				is(t, plan.Object.Outputs, test.outputs)
			}
		})
	}
}

func TestCheckFailuresHavePaths(t *testing.T) {
	f := newFake()
	f.answer("Check", &pulumirpc.CheckResponse{Failures: []*pulumirpc.CheckFailure{{Property: "rules[0].port", Reason: "too high"}, {Reason: "odd"}}})
	_, err := f.ready(t, `{}`).Plan(t.Context(), planning(nil, `{}`))
	if problems := diag.From(err); len(problems) != 2 || len(problems[0].Path) != 3 || problems[1].Message != "odd" {
		t.Errorf("got %#v", problems)
	}
}

func TestPreviews(t *testing.T) {
	for _, test := range []struct {
		supported, preview, described bool
		want                          string
	}{
		{true, true, false, `{"size":1,"arn":"a"}`},
		{true, false, false, `{"size":1}`},
		{false, true, false, `{"size":1}`},
		{false, true, true, `{"size":1,"arn":"?"}`},
	} {
		f := newFake()
		f.answer("Configure", &pulumirpc.ConfigureResponse{SupportsPreview: test.supported})
		f.answer("Create", &pulumirpc.CreateResponse{Properties: wire(`{"size":1,"arn":"a"}`)})
		f.answer("GetSchema", &pulumirpc.GetSchemaResponse{Schema: thingSchema})
		p := f.ready(t, `{}`)
		if test.described {
			_, err := p.(*provider).pkg.Schema(t.Context())
			must(t, err)
		}
		request := planning(nil, `{"size":1}`)
		request.Preview = test.preview
		plan, err := p.Plan(t.Context(), request)
		must(t, err)
		is(t, plan.Object.Outputs, test.want)
		created := last[*pulumirpc.CreateRequest](f, "Create")
		if (created != nil && !created.GetPreview()) || !plan.Object.ID.IsUnknown() || (f.count("GetSchema") > 0) != test.described {
			t.Errorf("%+v: the ID is %s, after the calls %v", test, plan.Object.ID, f.calls)
		}
	}
}

func TestAnUpdateShowsTheOutputsThatItsPreviewChanges(t *testing.T) {
	f := newFake()
	f.answer("Configure", &pulumirpc.ConfigureResponse{SupportsPreview: true})
	f.answer("Update", &pulumirpc.UpdateResponse{Properties: wire(`{"size":2,"arn":"a","etag":"?","tags":{}}`)})
	request := planning(thing(`{"size":1}`, `{"size":1,"arn":"a","etag":"e"}`), `{"size":2}`)
	request.Preview = true
	plan, err := f.ready(t, `{}`).Plan(t.Context(), request)
	must(t, err)
	is(t, plan.Before, `{"size":1,"etag":"e"}`)
	is(t, plan.After, `{"size":2,"etag":"?"}`)
}

func TestAutonaming(t *testing.T) {
	const config = `{"pulumi:autonaming":{"pattern":"${stack}-${name}","enforce":true}}`
	f := newFake()
	f.answer("Handshake", &pulumirpc.ProviderHandshakeResponse{SupportsAutonamingConfiguration: true})
	plan, err := f.ready(t, config).Plan(t.Context(), planning(nil, `{}`))
	must(t, err)
	checked := last[*pulumirpc.CheckRequest](f, "Check")
	want := &pulumirpc.CheckRequest_AutonamingOptions{ProposedName: "dev-thing", Mode: pulumirpc.CheckRequest_AutonamingOptions_ENFORCE}
	if !proto.Equal(checked.GetAutonaming(), want) || string(checked.GetRandomSeed()) != "seed" || !plan.DeleteFirst {
		t.Errorf("it was asked %v; deletes first: %v", checked, plan.DeleteFirst)
	}

	old := newFake()
	_, err = old.ready(t, config).Plan(t.Context(), planning(nil, `{}`))
	if must(t, err); last[*pulumirpc.CheckRequest](old, "Check").GetAutonaming() != nil || !old.said("does not support") {
		t.Errorf("a plugin without support got %v, and the log has %q", old.calls["Check"], old.logged)
	}
}

func TestPluginThatRefusesSecretsAndReferences(t *testing.T) {
	f := newFake()
	f.answer("Configure", &pulumirpc.ConfigureResponse{})
	f.answer("Create", &pulumirpc.CreateResponse{Id: "t-1", Properties: wire(`{"login":{"user":"u","password":"P"},"arn":"a"}`)})
	f.answer("Invoke", &pulumirpc.InvokeResponse{Return: wire(`{"hash":"h"}`)})
	p, request := f.ready(t, `{}`), planning(nil, `{"login":{"user":"u","password":"!p"}}`)
	request.Inputs = request.Inputs.With("peer", value.Reference(value.Ref{URN: urn.New("dev", "app", "", thingType, "peer"), ID: value.String("t-0")}))
	plan, err := p.Plan(t.Context(), request)
	must(t, err)
	object, err := p.Apply(t.Context(), providers.ApplyRequest{URN: thingURN, Plan: plan, Timeouts: providers.Timeouts{Create: 90 * time.Second}})
	must(t, err)
	created := last[*pulumirpc.CreateRequest](f, "Create")
	if sent(t, created.GetProperties(), `{"login":{"user":"u","password":"p"},"peer":"t-0"}`); created.GetTimeout() != 90 {
		t.Errorf("its timeout is %v", created.GetTimeout())
	}
	is(t, object.Outputs, `{"login":{"user":"u","password":"!P"},"arn":"a"}`)
	result, err := p.Invoke(t.Context(), "fake:index:hash", parse(`{"of":"!p"}`))
	must(t, err)
	is(t, result, `{"hash":"!h"}`)
}

func unhealthy(t *testing.T, id, outputs string) error {
	failure, err := status.New(codes.Unknown, "failed").WithDetails(&pulumirpc.ErrorResourceInitFailed{Id: id, Properties: wire(outputs), Reasons: []string{"never ready"}})
	must(t, err)
	return failure.Err()
}

func TestPartialFailures(t *testing.T) {
	f := newFake()
	f.fail("Create", unhealthy(t, "t-1", `{"size":1}`))
	f.fail("Update", unhealthy(t, "", `{}`))
	p := f.ready(t, `{}`)
	var prior *providers.Object
	for _, inputs := range []string{`{"size":1}`, `{"size":1}`, `{"size":2}`} {
		plan, err := p.Plan(t.Context(), planning(prior, inputs))
		if must(t, err); !plan.Changed {
			t.Fatal("an incomplete object is left as it is")
		}
		prior, err = p.Apply(t.Context(), providers.ApplyRequest{URN: thingURN, Prior: prior, Plan: plan})
		if failsWith(t, err, "never ready"); prior == nil || !prior.Incomplete || errors.Is(err, providers.ErrUnknownOutcome) {
			t.Fatalf("got %+v and %v", prior, err)
		}
		is(t, prior.ID, `"t-1"`)
		is(t, prior.Inputs, `{"size":1}`)
		is(t, prior.Outputs, `{"size":1}`)
	}
}

func TestOutcomesOfFailedDeletes(t *testing.T) {
	f := newFake()
	p, request := f.ready(t, `{}`), providers.ApplyRequest{URN: thingURN, Prior: thing(`{"a":1}`, `{"a":2}`)}
	for code, unknown := range map[codes.Code]bool{codes.Unknown: false, codes.PermissionDenied: false, codes.DeadlineExceeded: true} {
		f.fail("Delete", status.Error(code, "not today"))
		_, err := p.Apply(t.Context(), request)
		if failsWith(t, err, "not today"); errors.Is(err, providers.ErrUnknownOutcome) != unknown {
			t.Errorf("%v gives %v", code, err)
		}
	}
	sent(t, last[*pulumirpc.DeleteRequest](f, "Delete").GetOldInputs(), `{"a":1}`)

	ctx, cancel := context.WithCancel(t.Context())
	f.on("Delete", func(proto.Message) (proto.Message, error) {
		cancel()
		<-t.Context().Done()
		return nil, errors.New("too late")
	})
	if _, err := p.Apply(ctx, request); !errors.Is(err, providers.ErrUnknownOutcome) {
		t.Errorf("a cancelled delete gives %v", err)
	}
}

func TestReadAndImport(t *testing.T) {
	f := newFake()
	p := f.ready(t, `{}`)
	read := func() (*providers.Object, error) {
		return p.Read(t.Context(), providers.ReadRequest{URN: thingURN, Prior: thing(`{"a":1}`, `{"a":1}`)})
	}
	importing := providers.ImportRequest{URN: thingURN, Type: thingType, ID: value.String("t-1")}

	f.answer("Read", &pulumirpc.ReadResponse{})
	if gone, err := read(); gone != nil || err != nil {
		t.Errorf("an empty ID gives %v and %v", gone, err)
	}
	f.fail("Read", unhealthy(t, "", `{}`))
	_, err := read()
	failsWith(t, err, "failed")

	f.fail("Read", unhealthy(t, "t-1", `{"a":2}`))
	object, err := read()
	must(t, err)
	is(t, object.Inputs, `{"a":1}`)
	is(t, object.Outputs, `{"a":2}`)
	_, err = p.Import(t.Context(), importing)
	failsWith(t, err, "cannot import this type")

	f.answer("Read", &pulumirpc.ReadResponse{Id: "t-1", Properties: wire(`{"a":3,"b":4}`), Inputs: wire(`{"a":3}`)})
	object, err = p.Import(t.Context(), importing)
	must(t, err)
	if is(t, object.Inputs, `{"a":3}`); last[*pulumirpc.ReadRequest](f, "Read").GetInputs() != nil {
		t.Error("an import sent inputs")
	}
}

func TestRecordedInputsKeepTheirDefaults(t *testing.T) {
	f := newFake()
	f.answer("Check", &pulumirpc.CheckResponse{})
	request := planning(nil, `{"name":"db-123","__defaults":["name"]}`)
	request.Recorded = true
	plan, err := f.ready(t, `{}`).Plan(t.Context(), request)
	if must(t, err); !plan.Object.Inputs.Equal(request.Inputs) {
		t.Errorf("the inputs to record are %v", plan.Object.Inputs)
	}
}
