package monitor

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

type request = pulumirpc.RegisterResourceRequest

func TestARequestBecomesAGoal(t *testing.T) {
	s := connect(t, true)
	if !strings.HasPrefix(s.server.Address(), "127.0.0.1:") {
		t.Errorf("it listens on %s", s.server.Address())
	}
	response := s.register(&request{
		Type: "a:b:C", Name: "elm", Custom: true, Object: s.encode(object("key", value.String("s").Secret(), "later", value.Unknown())),
		Dependencies: []string{string(oak)}, Provider: string(explicit) + "::1", Version: "1.2.3", PluginChecksums: map[string][]byte{"linux-amd64": {0xab}},
		DeleteBeforeReplaceDefined: true, IgnoreChanges: []string{"a.b"}, AliasURNs: []string{string(ash)}, ImportId: "id", AcceptSecrets: true,
		CustomTimeouts: &pulumirpc.RegisterResourceRequest_CustomTimeouts{Create: "5m"},
		Hooks:          &pulumirpc.RegisterResourceRequest_ResourceHooksBinding{BeforeDelete: []string{"h"}},
		SourcePosition: &pulumirpc.SourcePosition{Uri: "file:///my%20app/index.ts", Line: 7},
	})
	want := program.Options{
		DependsOn: []urn.URN{oak}, PropertyDependencies: map[string][]urn.URN{"key": {oak}, "later": {oak}}, Provider: explicit,
		Version: "1.2.3", Plugin: providers.Plugin{FromSDK: true, Checksums: "linux-amd64=ab"}, DeleteBeforeReplace: new(bool),
		IgnoreChanges: []value.Path{value.KeyPath("a", "b")}, Aliases: []program.Alias{{URN: ash}}, Import: value.String("id"),
		Timeouts: providers.Timeouts{Create: 5 * time.Minute}, Hooks: map[state.HookPoint][]string{state.BeforeDelete: {"h"}},
	}
	if got := s.engine.goal.Options; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if at := s.engine.goal.Locate(nil); !strings.Contains(at.File, "my app") || at.Line != 7 {
		t.Errorf("it is at %v", at)
	}
	if got := marks(s.decode(response.Object)); got != "{key:s|secret}" || response.Id != "1" {
		t.Errorf("the response has %s", got)
	}
}

func TestNoAnswerHasASecretInsideASecret(t *testing.T) {
	s := connect(t, true)
	inner := value.List(value.String("s").Secret())
	sent := s.encode(object("twice", inner.Secret(), "once", inner))
	want := s.encode(object("twice", inner.Revealed().Secret(), "once", inner))
	made := s.register(&request{Type: "a:b:C", Name: "elm", Custom: true, Object: sent, AcceptSecrets: true})
	read, err := s.ReadResource(t.Context(), &pulumirpc.ReadResourceRequest{Type: "a:b:C", Name: "fir", Id: "1", Properties: sent, AcceptSecrets: true})
	s.must(read, err)
	invoked, err := s.Invoke(t.Context(), &pulumirpc.ResourceInvokeRequest{Tok: "a:b:f", Args: sent})
	s.must(invoked, err)
	for name, got := range map[string]proto.Message{"register": made.Object, "read": read.Properties, "invoke": invoked.Return} {
		if !proto.Equal(got, want) {
			t.Errorf("%s: got %v\nwant %v", name, got, want)
		}
	}
}

func TestPackagesAndProviders(t *testing.T) {
	s := connect(t, true)
	pkg, err := s.RegisterPackage(t.Context(), &pulumirpc.RegisterPackageRequest{
		Name: "base", Version: "1.0.0", Parameterization: &pulumirpc.Parameterization{Name: "a", Version: "2.0.0", Value: []byte("p")},
	})
	s.must(pkg, err)
	later := connect(t, false)
	later.register(&request{Type: "a:b:C", Name: "elm", Custom: true, PackageRef: pkg.Ref, Version: "9.0.0"})
	if goal := later.engine.goal; goal.Version != "2.0.0" || goal.Plugin != (providers.Plugin{FromSDK: true, Base: "base", BaseVersion: "1.0.0", Parameter: "cA=="}) {
		t.Errorf("got %+v", goal.Options)
	}
	s.register(&request{Type: "pulumi:providers:a", Name: "p", Custom: true, Object: s.encode(object(
		"region", value.String("r"), "version", value.String("3.0.0"), "__internal", object("pluginDownloadURL", value.String("github://x"))))})
	if goal := s.engine.goal; goal.Version != "3.0.0" || goal.DownloadURL != "github://x" || marks(goal.Inputs) != "{region:r}" {
		t.Errorf("got %+v", goal)
	}
	s.register(&request{Type: urn.StackReferenceType, Name: "r", Custom: true, Object: s.encode(object("name", value.String("prod")))})
	if got := s.engine.goal.Get.Text(); got != "prod" {
		t.Errorf("it reads %q", got)
	}
	_, err = s.RegisterPackage(t.Context(), &pulumirpc.RegisterPackageRequest{Name: "base", Extension: &pulumirpc.Parameterization{Name: "more"}})
	if err == nil || !strings.Contains(s.engine.reports.Error(), "more is an extension") {
		t.Errorf("got %v, %v", err, s.engine.reports)
	}
}

func TestOldNodeAliasesAreSwappedBack(t *testing.T) {
	s := connect(t, true, grpc.WithUserAgent("grpc-node-js/1.0"))
	for _, specs := range []bool{false, true} {
		s.register(&request{Type: "a:b:C", Name: "elm", AliasSpecs: specs, Aliases: []*pulumirpc.Alias{
			encodeAlias(program.Alias{Name: "x", NoParent: true}), encodeAlias(program.Alias{Name: "y"}), encodeAlias(program.Alias{Parent: oak}),
		}})
		if got := s.engine.goal.Aliases; !slices.Equal(got, []program.Alias{{Name: "x", NoParent: specs}, {Name: "y", NoParent: !specs}, {Parent: oak}}) {
			t.Errorf("with specs %v: %+v", specs, got)
		}
	}
}

func TestBadRequestsAndPanicsFailTheRunOnce(t *testing.T) {
	s := connect(t, true)
	_, err := s.RegisterResource(t.Context(), &request{Type: "a:b:C", Name: "elm", Parent: "x", IgnoreChanges: []string{"a["}, PackageRef: "y"})
	if status.Code(err) != codes.Unavailable || len(s.engine.reports) != 3 || s.engine.reports[0].URN.Name() != "elm" || s.engine.goal.Name != "" {
		t.Errorf("got %v, %v", err, s.engine.reports)
	}
	s.must(s.Log(t.Context(), &pulumirpc.LogRequest{Severity: pulumirpc.LogSeverity_ERROR, Message: "echo"}))
	if echo := s.engine.reports[3]; echo.Severity != diag.Debug {
		t.Errorf("the echo is an %v", echo.Severity)
	}

	s = connect(t, true)
	s.engine.answer = func(*program.Result) { panic("oops") }
	if _, err := s.RegisterResource(t.Context(), &request{Type: "a:b:C", Name: "elm"}); err == nil || s.engine.reports.Err() == nil || s.server.Busy() {
		t.Errorf("got %v, %v", err, s.engine.reports)
	}
}

func TestLogs(t *testing.T) {
	s := connect(t, true)
	s.must(s.Log(t.Context(), &pulumirpc.LogRequest{Severity: pulumirpc.LogSeverity_INFO, Message: "50%", Ephemeral: true}))
	s.must(s.Log(t.Context(), &pulumirpc.LogRequest{Severity: pulumirpc.LogSeverity_ERROR, Message: "no\n", Urn: string(oak)}))
	if want := (diag.List{{Severity: diag.Debug, Message: "50%"}, {URN: oak, Message: "no"}}); !reflect.DeepEqual(s.engine.reports, want) || !s.server.LoggedError() {
		t.Errorf("got %+v", s.engine.reports)
	}
	s.must(s.RequirePulumiVersion(t.Context(), &pulumirpc.RequirePulumiVersionRequest{PulumiVersionRange: ">=3.0.0"}))
	if _, err := s.RequirePulumiVersion(t.Context(), &pulumirpc.RequirePulumiVersionRequest{PulumiVersionRange: "<3.0.0"}); err == nil {
		t.Error("an old range is met")
	}
}

func TestASkippedResourceIsSaidInEachSDKsWay(t *testing.T) {
	s := connect(t, true)
	s.engine.answer = func(result *program.Result) { result.ID, result.Outputs = value.Unknown(), value.Unknown() }
	skip := &request{Type: "a:b:C", Name: "elm", Custom: true, SupportsResultReporting: true}
	if old := s.register(skip); old.Result != skipped || old.Id != "" {
		t.Errorf("got %v", old)
	}
	s.must(s.GetDeploymentInfo(t.Context(), &emptypb.Empty{}))
	if recent := s.register(skip); recent.Result != pulumirpc.Result_SUCCESS || !recent.Unknown {
		t.Errorf("got %v", recent)
	}
}

func TestOnlyAWholeProgramCanFinish(t *testing.T) {
	for name, test := range map[string]struct{ main, exports, busy, finishes bool }{
		"whole":      {main: true, exports: true, finishes: true},
		"plugin":     {exports: true},
		"no outputs": {main: true},
		"in flight":  {main: true, exports: true, busy: true},
	} {
		s := connect(t, test.main)
		s.must(s.SupportsFeature(t.Context(), &pulumirpc.SupportsFeatureRequest{Id: "resourceHooks"}))
		root := s.register(&request{Type: urn.StackType, Name: "app-dev"})
		if test.exports {
			s.must(s.RegisterResourceOutputs(t.Context(), &pulumirpc.RegisterResourceOutputsRequest{Urn: root.Urn}))
		}
		gate := make(chan struct{})
		if test.busy {
			s.engine.answer = func(*program.Result) { gate <- struct{}{}; <-gate }
			go func() { _, _ = s.RegisterResource(t.Context(), &request{Type: "a:b:C", Name: "elm"}) }()
			<-gate
		}
		if s.server.Exited() == nil {
			t.Errorf("%s: an exit before the signal counts as clean", name)
		}
		s.must(s.SignalAndWaitForShutdown(t.Context(), &emptypb.Empty{}))
		if s.engine.finished != test.finishes || (s.server.Exited() == nil) != test.finishes || (s.engine.reports.Err() != nil) != (test.main && !test.finishes) {
			t.Errorf("%s: finished is %v, with %v", name, s.engine.finished, s.engine.reports)
		}
		close(gate)
	}
}

func TestInvokesAndMethods(t *testing.T) {
	s := connect(t, true)
	lookUp := func(u urn.URN) (*pulumirpc.ResourceInvokeResponse, error) {
		return s.Invoke(t.Context(), &pulumirpc.ResourceInvokeRequest{Tok: getResourceToken, Args: s.encode(object("urn", value.String(string(u))))})
	}
	found, err := lookUp(oak)
	if s.must(found, err); marks(s.decode(found.Return).Get("state")) != "{size:2}" {
		t.Errorf("got %v", found)
	}
	if _, err := lookUp(ash); err == nil || len(s.engine.reports) > 0 {
		t.Errorf("an invoke's failure is the program's, but got %v, %v", err, s.engine.reports)
	}
	depends := &pulumirpc.ResourceCallRequest_ArgumentDependencies{Urns: []string{string(oak)}}
	result, err := s.Call(t.Context(), &pulumirpc.ResourceCallRequest{
		Tok: "a:b:C/grow", Args: s.encode(object("__self__", value.Reference(value.Ref{URN: oak}), "by", value.Int(1))),
		ArgDependencies: map[string]*pulumirpc.ResourceCallRequest_ArgumentDependencies{"__self__": depends, "by": depends},
	})
	s.must(result, err)
	if call := s.engine.call; call.Provider != explicit || marks(call.Args) != "{__self__:}{by:(1|oak)}" || !slices.Equal(result.ReturnDependencies["by"].Urns, depends.Urns) {
		t.Errorf("got %+v, %v", call, result)
	}
}

func TestHooksSeeTheStep(t *testing.T) {
	s := connect(t, true)
	var before pulumirpc.ResourceHookRequest
	var failed pulumirpc.ErrorHookRequest
	s.must(s.RegisterResourceHook(t.Context(), &pulumirpc.RegisterResourceHookRequest{
		Name: "before", Callback: s.callback(&before, func() proto.Message { return &pulumirpc.ResourceHookResponse{Error: "no"} }),
	}))
	s.must(s.RegisterErrorHook(t.Context(), &pulumirpc.RegisterErrorHookRequest{
		Name: "failed", Callback: s.callback(&failed, func() proto.Message { return &pulumirpc.ErrorHookResponse{Retry: true} }),
	}))
	call := program.HookCall{Action: state.Deleting, Errors: []string{"busy"}, Prior: &state.Record{
		URN: oak, ID: value.String("1"), Outputs: object("key", value.String("s").Secret()), Protect: true,
	}}
	_, err := s.engine.hooks[0].Run(t.Context(), call)
	if err == nil || err.Error() != "no" || before.Id != "1" || marks(s.decode(before.OldOutputs)) != "{key:s|secret}" || before.NewInputs != nil || !before.OldOptions.GetProtect() {
		t.Errorf("got %v, %v", err, &before)
	}
	if retry, err := s.engine.hooks[1].Run(t.Context(), call); !retry || err != nil || failed.FailedOperation != "delete" || len(failed.Errors) != 1 {
		t.Errorf("got %v, %v, %v", retry, err, &failed)
	}
}
