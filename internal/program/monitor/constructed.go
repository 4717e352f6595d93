package monitor

import (
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/program"
)

// ConstructGoal is the goal that a plugin is asked to construct, with the options that a component in Go has or refuses.
func ConstructGoal(request *pulumirpc.ConstructRequest) (program.Goal, error) {
	var r reader
	goal := program.Goal{Type: request.Type, Name: request.Name, Inputs: r.properties(request.Inputs)}
	goal.Inputs = withDependencies(&r, goal.Inputs, request.InputDependencies)
	timeouts, hooks := request.CustomTimeouts, request.ResourceHooks
	goal.Options = r.options(&pulumirpc.TransformResourceOptions{
		DependsOn: request.Dependencies, Providers: request.Providers, Aliases: request.Aliases,
		Protect: request.Protect, RetainOnDelete: request.RetainOnDelete, DeletedWith: request.DeletedWith,
		ReplaceWith: request.ReplaceWith, ReplacementTrigger: request.ReplacementTrigger,
		IgnoreChanges: request.IgnoreChanges, ReplaceOnChanges: request.ReplaceOnChanges,
		DeleteBeforeReplace: request.DeleteBeforeReplace, AdditionalSecretOutputs: request.AdditionalSecretOutputs,
		CustomTimeouts: &pulumirpc.RegisterResourceRequest_CustomTimeouts{
			Create: timeouts.GetCreate(), Update: timeouts.GetUpdate(), Delete: timeouts.GetDelete(), Read: timeouts.GetRead(),
		},
		Hooks: &pulumirpc.RegisterResourceRequest_ResourceHooksBinding{
			BeforeCreate: hooks.GetBeforeCreate(), AfterCreate: hooks.GetAfterCreate(), BeforeUpdate: hooks.GetBeforeUpdate(), AfterUpdate: hooks.GetAfterUpdate(),
			BeforeDelete: hooks.GetBeforeDelete(), AfterDelete: hooks.GetAfterDelete(), OnError: hooks.GetOnError(),
		},
	})
	goal.Parent = r.urn("parent", request.Parent)
	return goal, r.err
}
