// Command plugin serves the package awskit to programs in any language.
package main

import (
	"github.com/corbel-iac/corbel/examples/awskit/kit"
	"github.com/corbel-iac/corbel/provider"
)

func main() { provider.Main(kit.Package) }
