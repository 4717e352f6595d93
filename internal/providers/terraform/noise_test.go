package terraform

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestNoiseInSets(t *testing.T) {
	rule := nestedBlock("rule", tfplugin.Schema_NestedBlock_SET, 0,
		&attr{Name: "port", Type: []byte(`"number"`), Required: true}, optional("note", `"string"`), optional("open", `"bool"`), optional("nets", `["set","string"]`))
	shape, err := blockType(&tfplugin.Schema_Block{Attributes: []*attr{optional("tags", `["map","string"]`)}, BlockTypes: []*tfplugin.Schema_NestedBlock{rule}})
	must(t, err)
	const recorded = `{"tags":{},"rule":[{"port":1,"note":"","open":false,"nets":["a","b"]},{"port":2,"note":"n","open":true,"nets":[]}]}`
	for name, test := range map[string]struct{ config, planned, before, after string }{
		"null against empty": {planned: `{"rule":[{"port":2,"note":"n","open":true},{"port":1,"nets":["b","a"]}]}`},
		"an added element has no defaults": {
			planned: `{"rule":[{"port":2,"note":"n","open":true},{"port":1,"nets":["b","a"]},{"port":0,"note":"","open":false,"nets":[]}]}`,
			before:  `null`, after: `{"port":0}`,
		},
		"what the program spells out shows": {
			config: `{"rule":[{"port":2,"open":false}]}`, planned: `{"rule":[{"port":2,"note":"n","open":false},{"port":1,"nets":["b","a"]}]}`,
			before: `true`, after: `false`,
		},
		"a set in a set": {planned: `{"rule":[{"port":2,"note":"n","open":true},{"port":1,"nets":["c","b","a"]}]}`, before: `null`, after: `"c"`},
	} {
		t.Run(name, func(t *testing.T) {
			config := value.Null()
			if test.config != "" {
				config = rawOf(t, shape, test.config)
			}
			before, after := shape.withoutNoise(rawOf(t, shape, recorded), rawOf(t, shape, test.planned), config)
			c := diff.Compute(shape.fromRaw(before, unset), shape.fromRaw(after, unset), shape.describe(false))
			for len(c.Changes) == 1 {
				c = c.Changes[0]
			}
			if test.after != "" {
				wantValue(t, c.Before, test.before)
				wantValue(t, c.After, test.after)
			} else if c.Op != diff.Same {
				t.Errorf("%s differs from %s", c.Before, c.After)
			}
		})
	}
}

func TestAWriteOnlyValueShowsAsASecret(t *testing.T) {
	shape, err := blockType(&tfplugin.Schema_Block{Attributes: []*attr{{Name: "pin", Type: []byte(`"string"`), Optional: true, WriteOnly: true}}})
	must(t, err)
	shown := shape.fromRaw(shape.withWriteOnly(rawOf(t, shape, `{}`), rawOf(t, shape, `{"pin":"1234"}`)), unset).Get("pin")
	if !shown.IsSecret() || shown.Text() != "1234" {
		t.Errorf("got %s", shown)
	}
}
