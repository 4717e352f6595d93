package corbel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/tfadopt"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestHalfAdoptedTerraformStackRefusesRuns(t *testing.T) {
	a := newAdopter(t, nil)
	a.must(os.Remove(filepath.Join(a.dir, "Pulumi.yaml")))
	draft, err := a.beginDraft(t.Context(), "shop", "dev", nil)
	a.must(err)
	// A key that cannot be set stops it where a crash could: with a stack, and no state.
	stopped := &tfadopt.Result{State: state.New(), Config: []value.Field{{Key: "not:a:key:", Value: value.String("x")}}}
	if draft.publish(t.Context(), "name: shop\nruntime: yaml\n", stopped, "") == nil {
		t.Fatal("the adoption did not stop")
	}
	s, err := a.Stack(t.Context(), "dev", StackOptions{})
	a.must(err)
	_, err = s.Refresh(t.Context(), RunOptions{})
	a.fails(err, "has not finished")

	a.must(draft.end(t.Context()))
	if left, err := s.store.List(t.Context(), "shop"); err != nil || len(left) > 0 || len(a.files()) > 0 {
		t.Errorf("taking it back left %v and %v (%v)", left, a.files(), err)
	}
}

func TestAdoptTerraformRefusesEmptyVersion(t *testing.T) {
	a := newAdopter(t, nil)
	recorded := `{"version": 4, "resources": [{"mode": "managed", "type": "random_pet", "name": "a",
		"provider": "provider[\"registry.terraform.io/hashicorp/random\"]", "instances": [{"schema_version": 0, "attributes": {"id": "calm-cat"}}]}]}`
	_, err := AdoptTerraform(t.Context(), a.options, strings.NewReader(recorded), TerraformOptions{Name: "shop", Versions: map[string]string{"random": ""}})
	a.fails(err, `"random" is empty`)
}
