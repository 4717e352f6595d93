package export

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/value"
)

// asPulumiSees is an export without Corbel's own fields on resources.
func asPulumiSees(t *testing.T, data []byte) []byte {
	var doc struct {
		Version    int `json:"version"`
		Deployment struct {
			Resources []map[string]any `json:"resources"`
		} `json:"deployment"`
	}
	must(t, json.Unmarshal(data, &doc))
	for _, resource := range doc.Deployment.Resources {
		delete(resource, "corbel")
	}
	data, err := json.Marshal(doc)
	must(t, err)
	return data
}

func TestPulumiFindsMappingsAndSecretIDs(t *testing.T) {
	thing := st.With(st.Resource(50, "token"), func(r *state.Record) { r.ID = value.String("t0ken").Secret() })
	original := st.Fold(t, st.Base(thing))
	at := slices.IndexFunc(original.Records(), (*state.Record).IsProvider)
	provider, want := original.Records()[at].Copy(), map[string]string{"MINE": "THEIRS"}
	provider.Package.EnvVarMappings = want
	must(t, original.Apply(st.Put(provider)))

	got, _ := restore(t, asPulumiSees(t, encode(t, original, true)), nil)
	restored := got.Live(provider.URN)
	if !maps.Equal(restored.Package.EnvVarMappings, want) || !restored.Inputs.Get(internalKey).Get(mappingsKey).IsNull() {
		t.Errorf("the mappings are %v, and the inputs %s", restored.Package.EnvVarMappings, restored.Inputs)
	}
	if id := got.Live(thing.URN).ID.Text(); id != "t0ken" {
		t.Errorf("the ID is %q", id)
	}
}
