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
