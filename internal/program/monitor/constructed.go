package monitor

import (
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/program"
)

// ConstructGoal is the goal that a plugin is asked to construct, with the options that a component in Go has.
func ConstructGoal(request *pulumirpc.ConstructRequest) (program.Goal, error) {
	var r reader
	goal := program.Goal{Type: request.Type, Name: request.Name, Inputs: r.properties(request.Inputs)}
	goal.Inputs = withDependencies(&r, goal.Inputs, request.InputDependencies)
	goal.Options = r.options(&pulumirpc.TransformResourceOptions{
		DependsOn: request.Dependencies, Providers: request.Providers, Aliases: request.Aliases,
		Protect: request.Protect, RetainOnDelete: request.RetainOnDelete, DeletedWith: request.DeletedWith,
		ReplaceWith: request.ReplaceWith, ReplacementTrigger: request.ReplacementTrigger,
	})
	goal.Parent = r.urn("parent", request.Parent)
	return goal, r.err
}
