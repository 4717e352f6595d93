package rules

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const bucket, queue = "cloud:store/bucket:Bucket", "cloud:index/queue:Queue"

// cloud is a loader, its one package, and that package's schema.
type cloud struct{ providers.Package }

func (c cloud) Load(context.Context, providers.Request) (providers.Package, error) { return c, nil }
func (c cloud) Schema(context.Context) (schema.Package, error)                     { return c, nil }
func (cloud) Name() string                                                         { return "cloud" }
func (cloud) Config() *schema.Type                                                 { return nil }
func (cloud) Resources() []string                                                  { return []string{queue, bucket} }
func (cloud) Functions() []string                                                  { return nil }
func (cloud) Function(string) (*schema.Function, error)                            { return nil, &schema.NotFoundError{} }

func (cloud) Resource(token string) (*schema.Resource, error) {
	object := func(properties ...*schema.Property) *schema.Type {
		return &schema.Type{Kind: schema.Object, Properties: properties}
	}
	switch token {
	case queue:
		return &schema.Resource{Token: queue, Outputs: object(), Inputs: object(&schema.Property{Name: "depth"})}, nil
	case bucket, "cloud:cloud_bucket":
		return &schema.Resource{Token: bucket, Outputs: object(), Inputs: object(
			&schema.Property{Name: "acl"}, &schema.Property{Name: "maxSize", Alias: "max_size"}, &schema.Property{Name: "zones"},
			&schema.Property{Name: "tags", Type: &schema.Type{Kind: schema.Map}},
			&schema.Property{Name: "grants", Type: &schema.Type{Kind: schema.Set, Elem: object(&schema.Property{Name: "to"})}},
		)}, nil
	}
	return nil, &schema.NotFoundError{Token: token}
}

// guardFor reads one rule, given as the inside of a YAML map.
func guardFor(t *testing.T, rule string) (*Guard, diag.List) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("name: p\nruntime: yaml\nrules:\n  r: {"+rule+"}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	found, err := project.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	set, problems := Compile(found.Rules)
	guard := set.Guard(Run{Project: "p", Stack: "prod", Kind: event.KindUpdate, Config: parse(t, `{"p:tier": "gold"}`)}, cloud{})
	if _, err := guard.Load(t.Context(), providers.Request{Name: "cloud"}); err != nil {
		t.Fatal(err)
	}
	return guard, append(found.Problems, problems...)
}

// parse reads JSON in which "?" is unknown and "hush" is secret.
func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.Transform(func(node value.Value) value.Value {
		if node.Text() == "?" {
			return value.Unknown()
		}
		return node.SecretIf(node.Text() == "hush")
	})
}

func stepOf(t *testing.T, op event.Op, inputs string) *event.Step {
	record := func(inputs string) *state.Record {
		return &state.Record{Type: bucket, Custom: true, Inputs: parse(t, inputs), Protect: true}
	}
	step := &event.Step{Op: op, URN: urn.New("prod", "p", "", bucket, "logs"), Type: bucket, Next: record(inputs), After: parse(t, inputs)}
	switch op {
	case event.Delete, event.DeleteReplaced:
		step.Prior, step.Next, step.After = step.Next, nil, value.Null()
	case event.Update, event.Replace:
		step.Prior = record(`{"maxSize": 5}`)
		step.Before, step.ReplacePaths = step.Prior.Inputs, []value.Path{value.KeyPath("tags", "team")}
	}
	return step
}

func TestConditions(t *testing.T) {
	const passes, breaks, waits = "", "it breaks", "checked at apply"
	for _, c := range []struct {
		forbid       string
		op           event.Op
		inputs, want string
	}{
		{`resource.inputs.acl == "public"`, event.Create, `{"acl": "public"}`, breaks},
		{`resource.inputs.acl == "public"`, event.Same, `{"acl": "public"}`, breaks},
		{`resource.inputs.acl == "public"`, event.Delete, `{"acl": "public"}`, passes},
		{`resource.inputs.acl == "public"`, event.Read, `{"acl": "public"}`, passes},
		{`resource.inputs.acl == "public"`, event.Create, `{}`, passes},
		{`resource.inputs.acl == "public"`, event.Create, `{"acl": "?"}`, waits},
		{`has(resource.inputs.acl)`, event.Create, `{"acl": "?"}`, waits},
		{`resource.inputs.acl == "public" || resource.inputs.max_size > 9`, event.Create, `{"acl": "?", "maxSize": 10}`, breaks},
		{`resource.inputs.acl == "public" && run.stack == "dev"`, event.Create, `{"acl": "?"}`, passes},
		{`!("a" in resource.inputs.zones)`, event.Create, `{"zones": ["?"]}`, waits},
		{`{"a": "b"} != resource.inputs.tags`, event.Create, `{"tags": {"a": "?"}}`, waits},
		{`resource.inputs.tags.team == null && !("a" in resource.inputs.zones) && size(resource.inputs.grants) == 0`, event.Create, `{}`, breaks},
		{`resource.inputs.grants.exists(g, g.to == "all")`, event.Create, `{}`, passes},
		{`resource.inputs.grants.exists(g, g.to == "all")`, event.Create, `{"grants": [{"to": "?"}, {"to": "all"}]}`, breaks},
		{`resource.inputs.grants.exists(g, g.too == "all")`, event.Create, `{"grants": [{"to": "all"}]}`, `Did you mean "to"?`},
		{`resource.inputs.depth == 1`, event.Create, `{}`, "give the rule a type"},
		{`has(resource.inputs.depth) || "depth" in resource.accepts`, event.Create, `{}`, passes},
		{`resource.inputs.maxSize > 9`, event.Create, `{}`, "reads as null"},
		{`resource.inputs.acl`, event.Create, `{}`, "null instead of true or false"},
		{`{"a": true}[resource.inputs.acl]`, event.Create, `{"acl": "hush"}`, "read a secret"},
		{`step.op == "replace"`, event.Replace, `{}`, breaks},
		{`step.op == "replace"`, event.DeleteReplaced, `{}`, breaks},
		{`step.op == "delete" && !step.retained`, event.Delete, `{}`, breaks},
		{`resource.inputs.maxSize < step.prior.inputs.maxSize`, event.Update, `{"maxSize": 4}`, breaks},
		{`step.changed == ["tags", "tags.team"] && "tags" in step.replacedBy`, event.Replace, `{"maxSize": 5, "tags": {"team": "a"}}`, breaks},
		{`resource.options.protect && resource.name == "logs" && run.config.tier == "gold" && run.config["p:tier"] == "gold"`, event.Same, `{}`, breaks},
	} {
		guard, problems := guardFor(t, "message: m, forbid: '"+c.forbid+"'")
		problems = append(problems, guard.Check(stepOf(t, c.op, c.inputs), true)...)
		got := problems.Error()
		if !strings.Contains(got, c.want) || (got == "") != (c.want == passes) || strings.Contains(got, "hush") ||
			(problems.Err() == nil) != (c.want == passes || c.want == waits) {
			t.Errorf("%s, for a %s of %s: got %q, want %q", c.forbid, c.op, c.inputs, got, c.want)
		}
	}
}

func TestDoubtWaitsInAPreviewAndRefusesInAnApply(t *testing.T) {
	uncertain := stepOf(t, event.Delete, `{}`)
	uncertain.Uncertain = true
	guard, _ := guardFor(t, `message: m, require: step.op != "delete" && resource.inputs.acl == "private"`)
	for _, step := range []*event.Step{uncertain, stepOf(t, event.Create, `{"acl": "?"}`)} {
		if got := guard.Check(step, true); len(got) != 1 || got.Err() != nil || guard.Check(step, false).Err() == nil {
			t.Errorf("a %s: the preview got %v, and the apply %v", step.Op, got, guard.Check(step, false))
		}
	}
}

func TestFiltersAndMistakes(t *testing.T) {
	const always, breaks = `message: m, forbid: "true", `, "it breaks"
	for rule, want := range map[string]string{
		always + `type: "` + bucket + `"`:                                         breaks,
		always + `type: "cloud:store:Bucket"`:                                     breaks,
		always + `type: "cloud:cloud_bucket"`:                                     breaks,
		always + `type: ["cloud:Queue", "cloud:store:*"]`:                         breaks,
		always + `type: "*:Bucket"`:                                               breaks,
		always + `type: "cloud:index:Queue"`:                                      "",
		always + `type: "other:*"`:                                                "",
		always + `type: "cloud:store:Buckit"`:                                     `Did you mean "cloud:store:Bucket"?`,
		always + `type: "cloud:stor:*"`:                                           "matches no type",
		always + `type: Bucket`:                                                   "is not a type",
		always + `type: []`:                                                       "a list of types",
		always + `level: fatal`:                                                   "refuse or warn",
		always + `require: "true"`:                                                "either forbid or require",
		always + `when: x`:                                                        `unknown key "when"`,
		always + `type: "clowd:store:Bucket"`:                                     "does not see cloud:store:Bucket",
		`message: m, forbid: resource.type == "cloud:store:Bucket"`:               "Write it in full",
		`message: m, forbid: resource.type == "` + bucket + `"`:                   breaks,
		`message: m, forbid: run.config.teir == "gold"`:                           `Did you mean "tier"?`,
		`message: m, forbid: run.config.optional == true`:                         "",
		`message: m, forbid: run.config.tier == true`:                             "is a string",
		`forbid: "true"`:                                                          "needs a message",
		`message: m, forbid: "1 + 1"`:                                             "true or false",
		`message: m, forbid: inputs.acl`:                                          "resource, step and run",
		`message: m, type: "cloud:*", forbid: resource.inputs.depth == 1`:         "",
		`message: m, type: "cloud:*", forbid: has(resource.inputs.nothing)`:       "no property resource.inputs.nothing",
		`message: m, type: "cloud:*", forbid: '"acls" in step.changed'`:           "no property acls",
		`message: m, type: "*:*", forbid: '"zones[0]" in step.changed'`:           "not its elements",
		`message: m, type: "cloud:store:*", forbid: '"max_size" in step.changed'`: `as "maxSize"`,
	} {
		guard, problems := guardFor(t, rule)
		got := append(problems, guard.Check(stepOf(t, event.Create, `{}`), true)...).Error()
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}
