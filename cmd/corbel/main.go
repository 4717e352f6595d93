// Command corbel previews and deploys infrastructure. docs/cli.md is its manual.
package main

import (
	"os"

	"github.com/corbel-iac/corbel/internal/cli"
)

func main() {
	paceCollector()
	os.Exit(cli.Main(os.Args, os.Environ(), ".", os.Stdin, os.Stdout, os.Stderr))
}
