package inspect

import (
	"reflect"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
)

type sample struct{ model.Source }

func (sample) Omitted() ([]model.Omission, error) {
	return []model.Omission{{Method: "POST", Path: "/ping", Reason: "it is an action"}}, nil
}

func TestDescribe(t *testing.T) {
	part := &api.Shape{}
	part.Fields = []*api.Field{{Name: "kind", Immutable: "it is fixed"}, {Name: "made", Immutable: "too", ReadOnly: true}, {Name: "inner", Shape: part}}
	get := &api.Operation{Method: "GET", Path: "/shops/{shop}/widgets/{name}"}
	source := sample{(&model.Package{
		Header: model.Header{Name: "w"},
		Resources: []*model.Resource{{
			Token: "w:index:Widget", Get: get, Creates: []*api.Operation{{Method: "POST", Path: "/widgets"}},
			Keys: []*model.Key{{Param: &api.Param{Name: "shop"}}, {Param: &api.Param{Name: "name"}}},
			Inputs: []*model.Input{
				{Name: "license", Change: model.Unconfirmed, Why: "absent"}, {Name: "name", Change: model.Replaces, Why: "a key"},
				{Name: "parts", Shape: &api.Shape{Elem: part}},
			},
		}},
		Functions: []*model.Function{{Token: "w:index:getWidget", Operation: get}},
	}).Source()}
	want := &Report{
		Package: "w",
		Resources: []Resource{{
			Type: "w:Widget", ID: "{shop}/{name}", Creates: []string{"POST /widgets"}, Read: get.String(), InPlace: []string{"parts"},
			Replaces: []Replacement{{"license", "absent", true}, {"name", "a key", false}, {"parts[*].kind", "it is fixed", false}},
		}},
		Functions: []Function{{Name: "w:getWidget", Operation: get.String()}},
		LeftOut:   []Omission{{"POST /ping", "it is an action"}},
	}
	for _, only := range []string{"", "widget", "w:Widget", "w:index:Widget"} {
		if got, err := Describe(source, only); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v, want %+v", only, got, err, want)
		}
		want.Functions, want.LeftOut = []Function{}, []Omission{}
	}
	if _, err := Describe(source, "Widgit"); err == nil || !strings.Contains(err.Error(), `"Widget"`) {
		t.Errorf("a misspelt type gives %v", err)
	}
}
