package e2e

import (
	"strings"
	"testing"
)

const guardedSite = `
rules:
  small:
    type: fake:Thing
    forbid: has(resource.inputs.size) && resource.inputs.size > 10
    message: Keep it small.
  keep:
    type: fake:fake_thing
    forbid: step.op in ["replace", "delete"] && step.prior.inputs.tags.keep == "yes"
    message: It holds data.
resources:
  db: {type: fake:Thing, properties: {name: db, size: 1, tags: {keep: "yes"}}}`

func TestARuleRefusesWithOrWithoutAPreview(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, guardedSite)
	s.change("size: 1,", "size: 11,")
	s.refuses("Pulumi.yaml:14:3", `it breaks the rule "small": Keep it small.`, "The rule is at Pulumi.yaml:5:3.")
	s.try("validate").exits(1).says(`it breaks the rule "small"`)

	s.change("name: db, size: 11,", "name: other, size: 1,")
	s.refuses(`it breaks the rule "keep": It holds data.`)
	s.run("validate")
	s.try("destroy", "--yes").exits(1).says(`"keep"`)
	s.try("destroy", "--yes", "--skip-preview").exits(1).says(`"keep"`)
	s.did()
	s.run("refresh", "--yes")

	s.change("message: It holds data.", "message: It holds data.\n    level: warn")
	s.run("destroy", "--yes").says(`"keep"`)
	s.did("delete db")
}

func TestANewRuleMeetsWhatExistsAndLetsItGo(t *testing.T) {
	t.Parallel()
	const thing = "resources:\n  big: {type: fake:Thing, properties: {name: big, zone: public}}\n"
	const shared = "rules: {company: {file: ../rules.yaml}}\n"
	s := deployedSite(t, thing)
	s.write("../rules.yaml", "rules:\n  private: {type: 'fake:*', forbid: resource.inputs.zone == 'public', message: Not in public.}\n")
	s.program(thing + shared)
	s.refuses(`"company/private"`, "../rules.yaml:2:3")
	s.program("resources: {}\n" + shared)
	s.up()
	s.did("delete big")
}

func TestARuleOnAValueKnownOnlyAtApply(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
rules:
  private: {type: fake:Thing, forbid: resource.inputs.zone == "public", message: Not in public.}
resources:
  source: {type: fake:Thing, properties: {name: source, input: public}}
  user: {type: fake:Thing, properties: {name: user, zone: "${source.output}"}}`)
	s.run("preview").says(`the rule "private" is checked at apply`)
	s.tryUp().exits(1).says(`it breaks the rule "private"`)
	s.did("create source")
	s.change("input: public", "input: inner")
	s.up()
	s.did("update source", "create user")
}

func TestABadRuleStopsEverything(t *testing.T) {
	t.Parallel()
	for rule, says := range map[string]string{
		`{type: fake:Thinq, forbid: "true", message: m}`:                    `unknown type "fake:Thinq"`,
		`{type: "fake:Z*", forbid: "true", message: m}`:                     "matches no type of the package fake",
		`{type: fake:Thing, forbid: has(resource.inputs.zoen), message: m}`: `Did you mean "zone"?`,
		`{forbid: step.op == "replaced", message: m}`:                       `step.op is never "replaced"`,
		`{forbid: "resource.inputs.size >", message: m}`:                    "Syntax error",
		`{forbid: resource.inputs.size > 1, message: m}`:                    "What is not set reads as null",
		`{file: missing.yaml}`:                                              "missing.yaml",
		`{forbid: "int(resource.inputs.input) > 1", message: m}`:            "because it read a secret",
	} {
		s := newSite(t, "rules:\n  bad: "+rule+"\nresources:\n  a: {type: fake:Thing, properties: {input: {fn::secret: hunter2x}}}")
		s.refuses("Pulumi.yaml:5:", says)
		if out := s.try("validate").exits(1).says(says); strings.Contains(out.stdout+out.stderr, "hunter2x") {
			t.Errorf("a secret is shown:\n%s", out.stderr)
		}
	}
}

func TestARuleGuardsWhatOnlyTheStateStillHas(t *testing.T) {
	t.Parallel()
	const rules = `
rules:
  keep: {type: "fake:fake_thing", forbid: step.op == "delete" && resource.inputs.wait_for == null, message: It holds data.}
`
	s := deployedSite(t, rules+`resources:
  own: {type: "pulumi:providers:fake"}
  db: {type: fake:Thing, properties: {name: db}, options: {provider: "${own}"}}`)
	s.try("destroy", "--preview-only").exits(1).says("It holds data.")
	s.program(rules + "resources: {}")
	s.refuses("It holds data.")
}
