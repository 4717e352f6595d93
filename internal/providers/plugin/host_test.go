package plugin

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

const thingSchema = `{"name":"fake","resources":{"fake:index:Thing":{"inputProperties":{"size":{"type":"integer"}},
	"properties":{"size":{"type":"integer"},"arn":{"type":"string"}}}}}`

func TestPluginThatDoesNotStart(t *testing.T) {
	options := providers.StartOptions{Log: func(diag.Diagnostic) {}}
	_, err := playing("quit", Options{}).Start(t.Context(), options)
	failsWith(t, err, "cannot start the fake plugin", "exit status 3", "no credentials")

	silent := playing("silent", Options{})
	silent.patience = 50 * time.Millisecond
	_, err = silent.Start(t.Context(), options)
	failsWith(t, err, "did not print the port", "50ms passed")
}

func TestOutputAndCancel(t *testing.T) {
	f := newFake()
	must(t, f.ready(t, `{}`).Close())
	if !f.said("starting for app") || f.count("Cancel") != 1 {
		t.Errorf("it logged %q, and was cancelled %d times", f.logged, f.count("Cancel"))
	}
}

func TestCrash(t *testing.T) {
	p := newFake().start(t, playing("crash", Options{}), `{}`)
	must(t, p.Configure(t.Context(), value.Map()))
	plan, err := p.Plan(t.Context(), planning(nil, `{}`))
	must(t, err)
	for _, unknown := range []bool{true, false} { // the second call reaches nobody
		_, err = p.Apply(t.Context(), providers.ApplyRequest{URN: thingURN, Plan: plan})
		if failsWith(t, err, "did not finish Create", "panic: out of luck"); errors.Is(err, providers.ErrUnknownOutcome) != unknown {
			t.Errorf("want an unknown outcome: %v; got %v", unknown, err)
		}
	}
}

func TestConfigIsRecordedAsByPulumi(t *testing.T) {
	asked := providers.Request{Version: "1.2.3", DownloadURL: "github://host/org", Plugin: providers.Plugin{
		Checksums: "linux-amd64=ab", Base: "base", BaseVersion: "0.9.0", Parameter: "aGk=",
	}}
	const want = `{"region":"eu","retries":"3","tags":"!{\"a\":\"b\"}","version":"1.2.3","__internal":{"name":"base","version":"0.9.0",
		"parameterization":"aGk=","pluginDownloadURL":"github://host/org","pluginChecksums":{"linux-amd64":"ab"}}}`
	f := newFake()
	f.answer("Parameterize", &pulumirpc.ParameterizeResponse{Name: "fake", Version: "1.2.3"})
	f.on("CheckConfig", func(request proto.Message) (proto.Message, error) {
		inputs := proto.CloneOf(request.(*pulumirpc.CheckRequest).GetNews())
		delete(inputs.GetFields(), "version")
		return &pulumirpc.CheckResponse{Inputs: inputs}, nil
	})
	pkg := f.pkg(t, Options{Request: asked})
	p := f.start(t, pkg, `{}`)
	if got := last[*pulumirpc.ParameterizeRequest](f, "Parameterize").GetValue(); string(got.GetValue()) != "hi" || got.GetVersion() != "1.2.3" {
		t.Errorf("it was parameterized with %v", got)
	}
	planned, err := p.PlanConfig(t.Context(), providers.ConfigRequest{
		URN: providerURN, Config: parse(`{"region":"eu","retries":3,"tags":{"a":"!b"}}`), FromStackConfig: true,
	})
	must(t, err)
	is(t, planned.Config, want)
	sent(t, last[*pulumirpc.CheckRequest](f, "CheckConfig").GetNews(), `{"region":"eu","retries":"3","tags":"{\"a\":\"b\"}","version":"1.2.3"}`)

	again, err := f.start(t, pkg, `{}`).PlanConfig(t.Context(), providers.ConfigRequest{URN: providerURN, Config: planned.Config})
	must(t, err)
	is(t, again.Config, want)

	must(t, p.Configure(t.Context(), planned.Config))
	configured := last[*pulumirpc.ConfigureRequest](f, "Configure")
	sent(t, configured.GetArgs(), `{"region":"eu","retries":"3","tags":"!{\"a\":\"b\"}","version":"1.2.3"}`)
	if configured.GetId() != "p-1" || configured.GetUrn() != string(providerURN) {
		t.Errorf("it was configured as %s::%s", configured.GetUrn(), configured.GetId())
	}
	explicit, err := f.start(t, pkg, `{}`).PlanConfig(t.Context(), providers.ConfigRequest{URN: "urn:pulumi:dev::app::pulumi:providers:fake::own", Config: value.Map()})
	must(t, err)
	// A parameterized plugin expects its package's version, not its own.
	sent(t, last[*pulumirpc.CheckRequest](f, "CheckConfig").GetNews(), `{"version":"1.2.3"}`)
	is(t, explicit.Config.Get("version"), `"1.2.3"`)
	variables := configured.GetVariables() //nolint:staticcheck // many plugins read only these
	if !maps.Equal(variables, map[string]string{"fake:config:region": "eu", "fake:config:retries": "3", "fake:config:tags": `{"a":"b"}`}) {
		t.Errorf("its variables are %v", variables)
	}
}

func TestDynamicProviderGetsTheWholeConfig(t *testing.T) {
	f := newFake()
	p := f.start(t, f.pkg(t, Options{Dynamic: true}), `{"app:size":2,"aws:key":"!k"}`)
	planned, err := p.PlanConfig(t.Context(), providers.ConfigRequest{URN: providerURN, Config: value.Map(), FromStackConfig: true})
	must(t, err)
	is(t, planned.Config, `{"app:size":"2","aws:key":"!k"}`)
}

func TestConfigChanges(t *testing.T) {
	f := newFake()
	f.answer("DiffConfig", &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_SOME, Replaces: []string{"region"}})
	p := f.start(t, f.pkg(t, Options{Request: providers.Request{Version: "2.0.0"}}), `{}`)
	for region, want := range map[string]string{"eu": "[]", "us": "[region]"} {
		planned, err := p.PlanConfig(t.Context(), providers.ConfigRequest{
			URN: providerURN, Prior: parse(`{"region":"` + region + `","version":"1.0.0","__internal":{}}`), Config: parse(`{"region":"eu"}`),
		})
		if must(t, err); fmt.Sprint(planned.Replace) != want {
			t.Errorf("from %s it replaces %v, want %s", region, planned.Replace, want)
		}
	}
}

func TestMissingConfig(t *testing.T) {
	f := newFake()
	missing, err := status.New(codes.InvalidArgument, "missing").WithDetails(&pulumirpc.ConfigureErrorMissingKeys{
		MissingKeys: []*pulumirpc.ConfigureErrorMissingKeys_MissingKey{{Name: "fake:region", Description: "where things are"}},
	})
	must(t, err)
	f.fail("Configure", missing.Err())
	failsWith(t, f.start(t, f.pkg(t, Options{}), `{}`).Configure(t.Context(), value.Map()), "fake:region is missing: where things are")
}

func TestUnknownConfigCallsNothing(t *testing.T) {
	f := newFake()
	p := f.start(t, f.pkg(t, Options{}), `{}`)
	must(t, p.Configure(t.Context(), parse(`{"region":"?"}`)))
	plan, err := p.Plan(t.Context(), planning(thing(`{"size":1}`, `{"size":1}`), `{"size":1}`))
	must(t, err)
	if !plan.Changed || !plan.Object.Outputs.IsUnknown() || f.count("Configure")+f.count("Check")+f.count("Diff") > 0 {
		t.Errorf("the plan is %+v, after the calls %v", plan, f.calls)
	}
}

func TestSchemaIsCached(t *testing.T) {
	f, cache := newFake(), filepath.Join(t.TempDir(), "schemas", "fake")
	f.answer("Parameterize", &pulumirpc.ParameterizeResponse{Name: "fake", Version: "3.0.0"})
	f.answer("GetSchema", &pulumirpc.GetSchemaResponse{Schema: thingSchema})
	options := f.pkg(t, Options{SchemaCache: cache, Parameters: []string{"a"}}).options
	for _, test := range []struct {
		stored  string
		fetches int
	}{{"", 1}, {"", 1}, {cacheHeader + "{", 2}, {cacheFormat + "2\n", 3}, {"", 4}} {
		if test.stored != "" {
			must(t, os.WriteFile(cache, []byte(test.stored), 0o600))
		}
		described, err := New(options).Schema(t.Context())
		if must(t, err); len(described.Resources()) != 1 || f.count("GetSchema") != test.fetches {
			t.Errorf("with %q stored, got %v after %d fetches", test.stored, described.Resources(), f.count("GetSchema"))
		}
	}
	if asked := last[*pulumirpc.GetSchemaRequest](f, "GetSchema"); asked.GetSubpackageVersion() != "3.0.0" {
		t.Errorf("it asked for %v", asked)
	}
	f.answer("Parameterize", &pulumirpc.ParameterizeResponse{Name: "other"})
	_, err := New(options).Schema(t.Context())
	failsWith(t, err, `make a package named "other"`)
}
