// Package kit has AWS components with safe defaults, on Terraform's AWS provider.
package kit

import "github.com/corbel-iac/corbel/provider"

// Package offers the components to other languages.
var Package = provider.Package{
	Name:    "awskit",
	Version: "0.1.0",
	Members: []provider.Member{provider.Component(Network), provider.Component(PrivateBucket), provider.Component(Queue)},
}
