package openapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

const wallType = "net:index:Wall"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// wallProvider serves one type, whose rules are a set of objects that hold sets.
func wallProvider(t *testing.T, server http.HandlerFunc) providers.Provider {
	text := &api.Shape{Kind: schema.String}
	rules := &api.Shape{Kind: schema.Set, Elem: &api.Shape{Kind: schema.Object, Fields: []*api.Field{
		{Wire: "action", Name: "action", Shape: text},
		{Wire: "checked_at", Name: "checkedAt", Shape: text, ReadOnly: true},
		{Wire: "port_names", Name: "portNames", Shape: &api.Shape{Kind: schema.Set, Elem: text}},
	}}}
	wall, at := &api.Shape{Kind: schema.Object, Fields: []*api.Field{{Wire: "rules", Name: "rules", Shape: rules}}}, []string{"rules"}
	id := &api.Param{Name: "id", In: "path", Required: true, Shape: text}
	pkg := &model.Package{Header: model.Header{Name: "net"}, Resources: []*model.Resource{{
		Token: wallType, Creates: []*api.Operation{{Method: "POST", Path: "/walls", Body: wall, Result: wall, ContentType: "application/json"}},
		Get:     &api.Operation{Method: "GET", Path: "/walls/{id}", Params: []*api.Param{id}, Result: wall},
		Keys:    []*model.Key{{Param: id, Sources: []model.KeySource{{At: []string{"id"}}}}},
		Inputs:  []*model.Input{{Name: "rules", Shape: rules, CreateAt: at, ReadAt: at, Change: model.Replaces}},
		Outputs: []*model.Output{{Name: "rules", Shape: rules, At: at}},
	}}}
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	p := must(New(pkg.Source(), providers.Implementation{}).Start(t.Context(), providers.StartOptions{Log: func(diag.Diagnostic) {}}))
	t.Cleanup(func() { _ = p.Close() })
	if err := p.Configure(t.Context(), value.Map().With("baseUrl", value.String(listener.URL))); err != nil {
		t.Fatal(err)
	}
	return p
}

func shuffled(random *rand.Rand, v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		if node.Kind() != value.KindList {
			return node
		}
		items := make([]value.Value, node.Len())
		for to, from := range random.Perm(len(items)) {
			items[to] = node.Items()[from]
		}
		return value.List(items...)
	})
}

func TestTheOrderOfASetIsNeverADiff(t *testing.T) {
	random, ctx := rand.New(rand.NewPCG(8, 2)), t.Context()
	var stored value.Value
	p := wallProvider(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			var body json.RawMessage
			_ = json.NewDecoder(r.Body).Decode(&body)
			stored = must(value.ParseJSON(body)).Get("rules").WithChildren(func(rule value.Value) value.Value {
				if rule.Get("action").IsNull() {
					rule = rule.With("action", value.String("allow"))
				}
				return rule.With("checked_at", value.String(fmt.Sprint(random.IntN(100))))
			})
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id": 1, "rules": %s}`, shuffled(random, stored))
	})
	for range 100 {
		var rules []value.Value
		for range 1 + random.IntN(5) {
			rule := value.Map().With("portNames", value.Strings([]string{"ssh", "dns", "web"}[:1+random.IntN(3)]))
			if action := []string{"", "allow", "deny"}[random.IntN(3)]; action != "" {
				rule = rule.With("action", value.String(action))
			}
			rules = append(rules, rule)
		}
		inputs := value.Map().With("rules", value.List(rules...))
		changes := func(prior *providers.Object) bool {
			return must(p.Plan(ctx, providers.PlanRequest{Type: wallType, Prior: prior, Inputs: shuffled(random, inputs)})).Changed
		}
		made := must(p.Apply(ctx, providers.ApplyRequest{Plan: must(p.Plan(ctx, providers.PlanRequest{Type: wallType, Inputs: inputs}))}))
		read := must(p.Read(ctx, providers.ReadRequest{Prior: made}))
		if !read.After.Equal(read.Before) || !read.Outputs.Equal(made.Outputs) {
			t.Fatalf("%s drifts to %s, or its outputs go from %s to %s", inputs, read.After, made.Outputs, read.Outputs)
		}
		if changes(made) || changes(read) || changes(must(p.Import(ctx, providers.ImportRequest{Type: wallType, ID: made.ID}))) {
			t.Fatalf("%s is planned to change, on a server that has %s", inputs, stored)
		}
		stored = value.List(stored.Items()[1:]...)
		if !changes(must(p.Read(ctx, providers.ReadRequest{Prior: read}))) {
			t.Fatalf("%s is not planned to change, on a server that has only %s", inputs, stored)
		}
	}
}

func TestAPutHandsBackOnlyWhatCanBeSet(t *testing.T) {
	object := func(fields ...*api.Field) *api.Shape { return &api.Shape{Kind: schema.Object, Fields: fields} }
	size, key := &api.Field{Wire: "size"}, &api.Field{Wire: "key", Secret: true}
	update := object(&api.Field{Wire: "id", ReadOnly: true}, &api.Field{Wire: "spec", Shape: object(size, key)})
	read := object(&api.Field{Wire: "spec", Shape: object(size, key, &api.Field{Wire: "state"})})
	live := must(value.ParseJSON([]byte(`{"id": 1, "spec": {"size": 2, "key": "***", "state": "ready", "novel": true}}`)))
	if got, want := writable(update, read, live).String(), `{"spec":{"novel":true,"size":2}}`; got != want {
		t.Errorf("it hands back %s, want %s", got, want)
	}
}

func TestAnAddressThatLeadsToAnotherObjectIsNotRecorded(t *testing.T) {
	p := wallProvider(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id": %d}`, map[string]int{http.MethodPost: 1, http.MethodGet: 2}[r.Method])
	})
	var progress []byte
	made, err := p.Apply(t.Context(), providers.ApplyRequest{
		Plan: must(p.Plan(t.Context(), providers.PlanRequest{Type: wallType, Inputs: value.Map()})),
		Note: func(latest []byte) error { progress = latest; return nil },
	})
	if made != nil || !errors.Is(err, providers.ErrUnknownOutcome) {
		t.Errorf("the create gave %v and %v", made, err)
	}
	if found := must(providers.Investigate(t.Context(), p, providers.Inquiry{Type: wallType, Inputs: value.Map(), Progress: progress})); found != (providers.Finding{}) {
		t.Errorf("the next run finds %v", found)
	}
}

func TestASchemaThatIsWrittenTwiceIsOne(t *testing.T) {
	wrapped := func(wire string) *api.Shape {
		return &api.Shape{Fields: []*api.Field{{Wire: "data", Shape: &api.Shape{Fields: []*api.Field{{Wire: "id"}, {Wire: wire}}}}}}
	}
	k := kind{Resource: &model.Resource{Get: &api.Operation{Result: wrapped("name")}}}
	if !k.returnsObject(&api.Operation{Result: wrapped("name")}) || k.returnsObject(&api.Operation{Result: wrapped("progress")}) {
		t.Error("only the answer with the read's fields is the object")
	}
}

func TestStateThatDoesNotFitIsRefusedWithNoRequest(t *testing.T) {
	p := wallProvider(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the server got %s %s", r.Method, r.URL) })
	for want, native := range map[string]providers.Native{
		"upgrade Corbel":          {SchemaVersion: stateVersion + 1, State: []byte(`{}`)},
		"damaged":                 {State: []byte(`{"address`)},
		"recorded at /doors/{id}": {State: []byte(`{"address": ["1"], "path": "/doors/{id}"}`)},
	} {
		_, err := p.Apply(t.Context(), providers.ApplyRequest{Prior: &providers.Object{Type: wallType, Native: native}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the delete gave %v, want %q", err, want)
		}
	}
}

func TestTheOldNameOfARenamedObjectIsFree(t *testing.T) {
	p := wallProvider(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/walls/old" {
			http.Redirect(w, r, "/walls/new", http.StatusTemporaryRedirect)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id": "old"}`)
	})
	k := must(p.(*provider).kindOf(wallType))
	if _, err := k.checkFree(t.Context(), k.Creates[0], []string{"old"}, &providers.Plan{}); err != nil {
		t.Errorf("the old name gave %v", err)
	}
	if _, err := k.checkFree(t.Context(), k.Creates[0], []string{"new"}, &providers.Plan{}); err == nil {
		t.Error("the new name counts as free")
	}
}
