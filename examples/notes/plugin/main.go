// Command plugin serves the package notes to programs in any language.
package main

import (
	"github.com/corbel-iac/corbel/examples/notes/notes"
	"github.com/corbel-iac/corbel/provider"
)

func main() { provider.Main(notes.Package) }
