package e2e

import (
	endian "encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

const plannedProgram = `
config:
  size: {type: integer, default: 1}
  word: {type: string, secret: true}
resources:
  base: {type: fake:Thing, properties: {name: base, size: "${size}", input: "${word}"}}
  pet: {type: random:RandomPet}
  top: {type: fake:Thing, properties: {name: top, input: "${pet.id}-a"}}
outputs: {size: "${size}"}`

func plannedSite(t *testing.T) site {
	s := newSite(t, plannedProgram)
	s.run("config", "set", "--secret", "word", "opensesame")
	s.run("preview", "--save-plan", "plan.json").says("corbel up --plan plan.json")
	return s
}

func TestAPlanAppliesOnce(t *testing.T) {
	t.Parallel()
	s := plannedSite(t)
	s.keeps("opensesame")
	s.change("resources:", "# a remark\nresources:")
	s.run("preview", "--plan", "plan.json")
	s.up("--plan", "plan.json")
	s.did("create base", "create top")
	s.tryUp("--plan", "plan.json").exits(1).says("base: its record in the state was added", "nothing was changed")
	s.did()
}

func TestAStalePlanIsRefusedBeforeAnyChange(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(site)
		says   []string
	}{
		"an input":   {func(s site) { s.change("name: top", "name: peak") }, []string{`top: name: it is now "peak", where the plan has "top"`}},
		"an unknown": {func(s site) { s.change("}-a", "}-b") }, []string{"Pulumi.yaml: error: this part of the program has changed"}},
		"an option":  {func(s site) { s.change("RandomPet}", "RandomPet, options: {protect: true}}") }, []string{"pet: its option protect is now true"}},
		"a resource": {func(s site) { s.change("outputs:", "  more: {type: random:RandomPet}\noutputs:") }, []string{`more: its step is now "create", where the plan has nothing`}},
		"config":     {func(s site) { s.run("config", "set", "size", "2") }, []string{"site:size", "is now 2, where the plan has 1", "stack output size"}},
		"a secret":   {func(s site) { s.run("config", "set", "--secret", "word", "other") }, []string{"is a secret, and not the planned one"}},
		"the state":  {func(s site) { s.up("--target", "pet") }, []string{"pet: its record in the state was added"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := plannedSite(t)
			test.change(s)
			s.keeps("opensesame", s.tryUp("--plan", "plan.json").exits(1).says(test.says...))
			s.tryUp("--plan", "plan.json", "--skip-preview").exits(1).says(test.says...)
			s.did()
		})
	}
}

func TestAPlanCarriesItsFlags(t *testing.T) {
	t.Parallel()
	s := plannedSite(t)
	s.up()
	s.calls()
	s.run("preview", "--save-plan", "plan.json", "--replace", "top")
	s.tryUp("--plan", "plan.json", "--replace", "base").exits(1).says("made with other targets")
	s.tryUp("--plan", "plan.json", "--refresh").exits(1).says("made with --refresh=false")
	s.up("--plan", "plan.json", "--skip-preview")
	s.didInOrder("delete top", "create top")
}

func TestABadPlanFileChangesNothing(t *testing.T) {
	t.Parallel()
	s := plannedSite(t)
	good := s.read("plan.json")
	for says, content := range map[string]string{
		"damaged, or has been edited": strings.Replace(good, `"top"`, `"peak"`, 1),
		"is damaged":                  good[:len(good)/2],
		"it has format 2":             strings.Replace(good, `"version": 1`, `"version": 2`, 1),
		"Pulumi's file":               `{"manifest": {}, "resourcePlans": {}}`,
		"not a plan":                  "",
		"another stack of the same":   plannedSite(t).read("plan.json"),
	} {
		s.write("bad.json", content)
		s.tryUp("--plan", "bad.json").exits(1).says("bad.json", says)
	}
	s.try("preview", "--save-plan", siteFile).exits(2).says("is not a plan")
	s.tryUp("--plan", "missing.json").exits(1).says("missing.json")
	s.did()

	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(good, "\n", "\r\n"))) {
		wide = endian.LittleEndian.AppendUint16(wide, unit)
	}
	s.write("wide.json", string(wide))
	s.up("--plan", "wide.json")
}

func TestAProtectedResourceThatMayBeDeletedDrawsAWarning(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
resources:
  pet: {type: random:RandomPet, properties: {keepers: {round: "1"}}}
  item: {type: random:RandomPet, forEach: ["${pet.id}"], options: {protect: true}}`)
	s.up()
	s.change(`round: "1"`, `round: "2"`)
	s.run("preview").says("it is protected, so the update fails partway").says("2 decided at apply")
}

func TestAnUndecidedForEachWorksUnderAPlan(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
resources:
  pet: {type: random:RandomPet, properties: {keepers: {round: "1"}}}
  item: {type: fake:Thing, forEach: ["${pet.id}"], properties: {name: "${each.key}"}}`)
	for _, says := range []string{"decided at apply", "decided at apply (it stays only if it is declared again)"} {
		s.run("preview", "--save-plan", "plan.json").says(says)
		s.up("--plan", "plan.json")
		s.equal("the objects", len(s.objects()), 1)
		s.change(`round: "`, `round: "1`)
	}
}

func TestAPreviewWithNoSecretStillChecksThePassphrase(t *testing.T) {
	t.Parallel()
	s := newSite(t, "resources: {}", "PULUMI_CONFIG_PASSPHRASE=right")
	s.run("preview")
	s.with("PULUMI_CONFIG_PASSPHRASE=wrong").try("preview").exits(1).says("passphrase", "Preview failed")
}
