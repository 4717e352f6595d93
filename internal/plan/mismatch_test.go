package plan

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestAPlanHoldsASetToItsElements(t *testing.T) {
	parse := func(text string) value.Value {
		v, err := value.ParseJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return v.Transform(func(node value.Value) value.Value {
			if node.Text() == "?" {
				return value.Unknown()
			}
			return node
		})
	}
	shape := &schema.Type{Kind: schema.Object, Properties: []*schema.Property{{Name: "set", Type: &schema.Type{Kind: schema.Set}}}}
	for _, test := range []struct {
		planned, now string
		fits         bool
	}{
		{`{"set":[1,2,3]}`, `{"set":[3,1,2]}`, true},
		{`{"list":[1,2,3]}`, `{"list":[3,1,2]}`, false},
		{`{"set":[1,2,3]}`, `{"set":[3,1,4]}`, false},
		{`{"set":[1,2]}`, `{"set":[2]}`, false},
		{`{"set":[{"to":"?","port":1},{"to":"a","port":2}]}`, `{"set":[{"to":"a","port":2},{"to":"b","port":1}]}`, true},
		{`{"set":[{"to":"?","port":1},{"to":"a","port":2}]}`, `{"set":[{"to":"a","port":2},{"to":"b","port":3}]}`, false},
		{`{"set":["?"]}`, `{"set":[1,2]}`, false},
	} {
		planned, now := parse(test.planned), parse(test.now)
		if found := shapedMismatches(planned, now, shape, true); (len(found) == 0) != test.fits {
			t.Errorf("%s against %s gives %v", test.planned, test.now, found)
		}
		if same := sortedSets(planned, shape).Equal(sortedSets(now, shape)); !planned.ContainsUnknown() && same != test.fits {
			t.Errorf("%s and %s are saved alike: %v", test.planned, test.now, same)
		}
	}
}
