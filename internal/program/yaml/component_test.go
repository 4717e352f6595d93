package yaml

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/schema/pulumischema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func kitPackage(t *testing.T, components string) (providers.Package, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{pluginFile: "name: kit\nruntime: yaml\ncomponents: {Empty: {}}", "kit.yaml": components, "data.yaml": "[1]"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return NewPackage(PackageOptions{Dir: dir})
}

// runWithKit runs a program that may use the package kit.
func (f fixture) runWithKit(t *testing.T, components string) (*fakeMonitor, error) {
	t.Helper()
	pkg, err := kitPackage(t, components)
	if err != nil {
		t.Fatal(err)
	}
	types, _ := pkg.Schema(t.Context())
	provider, _ := pkg.Start(t.Context(), providers.StartOptions{})
	m := &fakeMonitor{t: t, preview: f.preview, others: map[string]schema.Package{"kit": types}, constructor: provider.(program.Constructor)}
	return m, f.program(t).Run(t.Context(), m)
}

const shelf = `
components:
  Shelf:
    inputs:
      labels: {type: array, items: {type: string}}
      pin: {type: string, secret: true}
      size: {type: integer, default: 2}
      title: {type: string, default: "${pulumi.stack}-${size}"}
    variables:
      zone: {fn::test:getZone: {name: "${title}"}}
    resources:
      base: {type: test:Box, name: plinth, properties: {label: "${pin}", any: "${labels}"}}
      box:
        type: test:Box
        forEach: [a, b]
        when: {fn::expr: "each.key == 'a' || size > 2"}
        properties: {size: {fn::expr: size + 1}}
        options: {parent: "${base}"}
    outputs:
      serial: ${base.serialNumber}
      pin: ${pin}
      zone: ${zone.zoneId}
`

func TestComponent(t *testing.T) {
	m, err := fixture{main: `
resources:
  seed: {type: test:Box}
  one: {type: kit:Shelf, properties: {labels: [x, "${seed.serialNumber}"], pin: "1"}, options: {protect: true}}
  two: {type: kit:Shelf, properties: {labels: [], pin: "2", size: 3}}
  user: {type: test:Box, properties: {label: "${one.serial}"}}
outputs: {all: ["${one.serial}", "${one.pin}", "${two.zone}"]}
`}.runWithKit(t, shelf)
	if err != nil || len(m.problems) > 0 {
		t.Fatal(err, m.problems)
	}
	expect(t, "names", m.names(), "one one-box-a one-plinth seed two two-box-a two-box-b two-plinth user")
	expect(t, "outputs", show(m.outputs), `{all:["sn-one-plinth",secret("1"),"z-dev-3"]}`)
	one, plinth := m.goals["one"], m.goals["one-plinth"]
	expect(t, "the component", fmt.Sprintln(one.Type, one.Custom, one.Remote, *one.Protect), "kit:index:Shelf false false true\n")
	expect(t, "parents", plinth.Parent.Name()+" "+m.goals["one-box-a"].Parent.Name()+" "+m.calls[0].Parent.Type(), "one one-plinth kit:index:Shelf")
	expect(t, "inputs", show(plinth.Inputs)+show(m.goals["two-box-b"].Inputs), `{any:["x","sn-seed"],label:secret("1")}{size:4}`)
	labels := plinth.Inputs.Get("any").Items()
	expect(t, "origins", namesOf(labels[0].Resources())+"|"+namesOf(labels[1].Resources()), "|seed")
	expect(t, "the output's origins", namesOf(m.goals["user"].Inputs.Resources()), "one-plinth one")
	expect(t, "alias", plinth.Aliases[0], program.Alias{Name: "plinth", Parent: plinth.Parent, Implied: true})
}

func TestUndecidedComponentCoversItsChildren(t *testing.T) {
	m, err := fixture{preview: true, main: `
resources:
  seed: {type: test:Box}
  one: {type: kit:Empty, when: {fn::expr: "seed.serialNumber == 'x'"}}
`}.runWithKit(t, shelf)
	if err != nil {
		t.Fatal(err, m.problems)
	}
	child := urn.New("dev", "shop", urn.New("dev", "shop", "", "kit:index:Empty", "one"), boxToken, "child")
	expect(t, "child", m.covers[0](child), true)
	expect(t, "stranger", m.covered("child"), false)
}

func TestProblemsInAComponentAreShownOnceWithTheirPlace(t *testing.T) {
	m, err := fixture{main: "resources: {one: {type: kit:Bad, forEach: [a, b]}}"}.runWithKit(t, `components:
  Bad:
    inputs: {list: {type: array, items: {type: string}, default: []}}
    resources:
      box: {type: test:Box, properties: {lable: x}}
    outputs: {x: "${nothing}"}
`)
	expect(t, "error", err, program.ErrStopped)
	expect(t, "registered", m.names(), "")
	expectProblems(t, m, "kit.yaml:5:…label", `kit.yaml:6:…"nothing"`)
}

func TestEndlessComponentIsStopped(t *testing.T) {
	m, _ := fixture{main: "resources: {one: {type: kit:Loop}}"}.runWithKit(t, "components: {Loop: {resources: {again: {type: kit:Loop}}}}")
	expectProblems(t, m, "nested inside itself")
}

func TestBadPackagesAreRefused(t *testing.T) {
	for components, want := range map[string]string{
		"components: {Empty: {}}":                     "already declared",
		"components: {A: {input: {}}}":                `kit.yaml:1:18: unknown key "input"`,
		"components: {A: {inputs: {x: {type: odd}}}}": "odd",
		"components: {'a:b': {}}":                     "cannot be the name of a type",
		"components: {A: {}}\nresources: {a: {}}":     "kit.yaml:2:1",
		"components: [":                               "kit.yaml",
	} {
		if _, err := kitPackage(t, components); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", components, err, want)
		}
	}
}

func TestPluginSchemaAppliesAsUnderPulumi(t *testing.T) {
	types, err := pulumischema.Parse([]byte(`{"name": "sub",
	"resources": {"sub:index:Thing": {"aliases": [{"type": "sub:old:Thing"}], "inputProperties": {"port": {"type": "string"}},
	  "properties": {"kind": {"type": "string", "const": "Thing"}, "key": {"type": "string", "secret": true, "replaceOnChanges": true}}}},
	"functions": {"sub:index:zone": {"inputs": {"properties": {"name": {"type": "string"}}}, "outputs": {"type": "string"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	m := &fakeMonitor{t: t, others: map[string]schema.Package{"sub": types}}
	err = fixture{main: `
resources: {a: {type: sub:Thing, properties: {port: 80}, options: {ignoreChanges: [nothing]}}}
outputs: {zone: {fn::sub:zone: {name: n}}}
`, files: map[string]string{
		"sdks/sub.yaml": "{packageDeclarationVersion: 1, name: base, version: 1.0.0, downloadUrl: 'http://127.0.0.1/${VERSION}', parameterization: {name: sub, version: 2.0.0, value: SGk=}}",
	}}.program(t).Run(t.Context(), m)
	if err != nil {
		t.Fatal(err, m.problems)
	}
	expectProblems(t, m, `no property "nothing"`)
	a := m.goals["a"]
	expect(t, "inputs", show(a.Inputs), `{kind:"Thing",port:80}`)
	expect(t, "options", fmt.Sprintln(a.AdditionalSecretOutputs, a.ReplaceOnChanges, a.Aliases[0].Type), "[key] [key] sub:old:Thing\n")
	want := program.PackageRef{Name: "sub", Version: "2.0.0", DownloadURL: "http://127.0.0.1/${VERSION}", Plugin: providers.Plugin{FromSDK: true, Base: "base", BaseVersion: "1.0.0", Parameter: "SGk="}}
	expect(t, "the resource's package", a.Package(a.Type), want)
	expect(t, "the function's package", m.calls[0].Package(), want)
	expect(t, "the only result", m.outputs.Get("zone").Equal(value.String("z-n")), true)
}

func TestAPackageRecordsTheVersionAskedFor(t *testing.T) {
	for asked, want := range map[string]string{"": `{}`, "v2.1.0": `{version:"2.1.0"}`} {
		provider := &componentProvider{pkg: &componentPackage{options: PackageOptions{AskedVersion: asked}}}
		planned, err := provider.PlanConfig(t.Context(), providers.ConfigRequest{Config: value.Map()})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "config", show(planned.Config), want)
	}
}
