package monitor

import (
	"slices"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestReadResource(t *testing.T) {
	s, hints := connect(t, true), object("key", value.String("k").Secret())
	request := &pulumirpc.ReadResourceRequest{
		Type: "a:b:C", Name: "ash", Id: "7", Properties: s.encode(hints), AcceptSecrets: true,
		Dependencies: []string{string(oak)}, Provider: string(explicit) + "::1", AdditionalSecretOutputs: []string{"key"},
	}
	response, err := s.ReadResource(t.Context(), request)
	s.must(response, err)
	goal := s.engine.goal
	if goal.Get.Text() != "7" || goal.Provider != explicit || !slices.Equal(goal.DependsOn, []urn.URN{oak}) || len(goal.AdditionalSecretOutputs) != 1 {
		t.Errorf("the goal is %+v", goal)
	}
	if response.Urn != string(ash) || response.Id != "1" || !s.decode(response.Properties).Identical(hints) {
		t.Errorf("the response is %v", response)
	}

	request.Id = ""
	if s.must(s.ReadResource(t.Context(), request)); !s.engine.goal.Get.IsUnknown() {
		t.Errorf("an ID that awaits a resource is %s", s.engine.goal.Get)
	}
	request.Dependencies = nil
	if _, err := s.ReadResource(t.Context(), request); err == nil || len(s.engine.reports) != 1 {
		t.Errorf("an empty ID gives %v, and the reports %v", err, s.engine.reports)
	}
}

func TestAnInvokeTransformChangesArgumentsAndKeepsTheirMarks(t *testing.T) {
	s := connect(t, true)
	var request pulumirpc.TransformInvokeRequest
	s.must(s.RegisterStackInvokeTransform(t.Context(), s.callback(&request, func() proto.Message {
		return &pulumirpc.TransformInvokeResponse{
			Args:    s.encode(s.decode(request.Args).With("token", value.String(request.Token))),
			Options: &pulumirpc.TransformInvokeOptions{Provider: string(explicit) + "::1", Version: "2.0.0"},
		}
	})))
	got, err := s.engine.onInvoke(t.Context(), program.Call{Token: "a:b:find", Args: object("key", from(oak, "k").Secret())})
	s.must(got, err)
	if shown := marks(got.Args); shown != "{key:(k|secret|oak)}{token:a:b:find}" || got.Provider != explicit || got.Version != "2.0.0" {
		t.Errorf("the call has %s, the provider %q and the version %q", shown, got.Provider, got.Version)
	}
}

func TestAProviderKeepsASettingNamedLikeAnOption(t *testing.T) {
	s, settings := connect(t, true), object("pluginDownloadURL", value.String("its own"))
	s.register(&pulumirpc.RegisterResourceRequest{Type: "pulumi:providers:a", Name: "explicit", Custom: true, Object: s.encode(settings)})
	if goal := s.engine.goal; goal.DownloadURL != "" || !goal.Inputs.Equal(settings) {
		t.Errorf("the option is %q, and the settings are %s", goal.DownloadURL, goal.Inputs)
	}
}
