package cli

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// leaseTakers are the commands that take a stack's lease.
var leaseTakers = []string{
	"up", "refresh", "destroy", "rollback", "recover", "import", "migrate", "migrate baseline", "migrate resolve",
	"stack rm", "stack rename", "stack import", "stack move", "stack change-secrets-provider", "stack tag set", "stack tag rm", "stack history prune",
	"state delete", "state rename", "state move", "state replace-provider", "state protect", "state unprotect", "state taint", "state untaint",
}

const forever = "forever"

// waitLimit is the value of --wait.
type waitLimit time.Duration

func (p *waitLimit) String() string { return "" }
func (p *waitLimit) Type() string   { return "duration" }

func (p *waitLimit) Set(text string) error {
	limit, err := time.ParseDuration(text)
	switch {
	case text == forever || text == "true":
		limit = math.MaxInt64
	case text == "false":
	case err != nil || limit < 0:
		return errors.New("it is a time such as 90s or 10m")
	}
	*p = waitLimit(limit)
	return nil
}

// addWait gives --wait to each of the leaseTakers at or below cmd.
func (a *app) addWait(cmd *cobra.Command) {
	if _, path, _ := strings.Cut(cmd.CommandPath(), " "); slices.Contains(leaseTakers, path) {
		cmd.Flags().Var((*waitLimit)(&a.wait), "wait", "if another run holds the stack, wait for it, up to this `time`")
		cmd.Flags().Lookup("wait").NoOptDefVal = forever
	}
	for _, below := range cmd.Commands() {
		a.addWait(below)
	}
}
