package monitor

import (
	"context"
	"math"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
)

// features maps what the monitor can do to the name that older SDKs ask by, if there is one.
// Without INVOKE_DEPENDS_ON, SDKs hold an invoke back themselves, also for a component's children.
var features = map[pulumirpc.ResourceMonitorFeature]string{
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_SECRETS:                "secrets",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_RESOURCE_REFERENCES:    "resourceReferences",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_OUTPUT_VALUES:          "outputValues",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_ALIAS_SPECS:            "aliasSpecs",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_REPLACEMENT_TRIGGER:    "replacementTrigger",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_DELETED_WITH:           "deletedWith",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_REPLACE_WITH:           "replaceWith",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_TRANSFORMS:             "transforms",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_INVOKE_TRANSFORMS:      "invokeTransforms",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_PARAMETERIZATION:       "parameterization",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_RESOURCE_HOOKS:         "resourceHooks",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_ERROR_HOOKS:            "errorHooks",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_SENDS_OPTIONS_TO_HOOKS: "sendsOptionsToHooks",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_BYTE_STRING:            "",
	pulumirpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_INVOKE_PARENT:          "",
}

func (s *service) GetDeploymentInfo(ctx context.Context, _ *emptypb.Empty) (*pulumirpc.DeploymentInfo, error) {
	s.progress.recentSDK.Store(true)
	s.progress.expectSignal(ctx)
	info := s.monitor.Info()
	response := &pulumirpc.DeploymentInfo{
		Project: info.Project, Stack: info.Stack, Organization: info.Organization, DryRun: info.Preview, Parallel: Parallel(info),
	}
	response.Config, response.ConfigSecretKeys = pulumiwire.Config(info.Config)
	for feature := range features {
		response.SupportedFeatures = append(response.SupportedFeatures, feature)
	}
	slices.Sort(response.SupportedFeatures)
	return response, nil
}

func (s *service) SupportsFeature(ctx context.Context, request *pulumirpc.SupportsFeatureRequest) (*pulumirpc.SupportsFeatureResponse, error) {
	if request.Id == "resourceHooks" {
		s.progress.expectSignal(ctx)
	}
	for _, name := range features {
		if name != "" && name == request.Id {
			return &pulumirpc.SupportsFeatureResponse{HasSupport: true}, nil
		}
	}
	return &pulumirpc.SupportsFeatureResponse{}, nil
}

// Parallel is a run's parallelism as the protocol carries it.
func Parallel(info program.Info) int32 { return int32(min(info.Parallel, math.MaxInt32)) }
