// Command corbel previews and deploys infrastructure. docs/cli.md is its manual.
package main

import (
	"os"

	"github.com/corbel-iac/corbel/internal/cli"
)

func main() {
	paceCollector()
	env := os.Environ()
	if self, err := os.Executable(); err == nil {
		// For a program's build step, which should generate its types with this very Corbel.
		env = append(env, "CORBEL_EXECUTABLE="+self)
	}
	os.Exit(cli.Main(os.Args, env, ".", os.Stdin, os.Stdout, os.Stderr))
}
