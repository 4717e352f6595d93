package cli

import (
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
)

func TestOnlyACreateCanBeAdopted(t *testing.T) {
	for action, want := range map[string]bool{"creating": true, "updating": false, "deleting": false} {
		if advice := adviseOnDoubts([]corbel.Doubt{{Action: action}}); strings.Contains(advice, "--adopt") != want {
			t.Errorf("%s: %s", action, advice)
		}
	}
}
