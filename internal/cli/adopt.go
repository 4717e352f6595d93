package cli

import "github.com/spf13/cobra"

func (a *app) adoptCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use: "adopt", Short: "Take over a stack from another tool, without touching a resource",
		Example: "  corbel adopt pulumi file://~ --stack dev",
	}, a.adoptPulumiCommand(), a.adoptTerraformCommand())
}
