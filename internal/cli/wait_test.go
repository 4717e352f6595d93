package cli

import (
	"strings"
	"testing"
)

func TestEveryLeaseTakerIsACommandThatWaits(t *testing.T) {
	root := commandTree()
	for _, path := range leaseTakers {
		if cmd, rest, _ := root.Find(strings.Fields(path)); len(rest) > 0 || cmd.Flags().Lookup("wait") == nil {
			t.Errorf("`corbel %s` has no --wait", path)
		}
	}
}

func TestTheWaitVariableIsOnlyForLeases(t *testing.T) {
	for path, want := range map[string]bool{"up": true, "job preview": false} {
		a := &app{env: []string{"PULUMI_OPTION_WAIT=10m"}}
		cmd, _, _ := a.rootCommand().Find(strings.Fields(path))
		if err := a.applyOptionVariables(cmd); err != nil || cmd.Flags().Changed("wait") != want {
			t.Errorf("`corbel %s` waits: %t, with the error %v", path, cmd.Flags().Changed("wait"), err)
		}
	}
}
