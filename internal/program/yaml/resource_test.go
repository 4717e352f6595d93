package yaml

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestScalarsKeepTheirText(t *testing.T) {
	m := fixture{main: `
config:
  batch: {type: integer}
variables:
  tags: {version: 1.10}
resources:
  a:
    type: test:Box
    properties: {label: "shelf-${batch}", tags: "${tags}", items: [1e3, True, 0x10, "${zip}"], top_lid: [{colour: 1.0}], any: 1.10, size: "7"}
`, config: map[string]value.Value{"shop:batch": value.String("25000000"), "shop:zip": value.String("0123")}}.succeed(t)
	expect(t, "inputs", show(m.goals["a"].Inputs),
		`{any:1.1,items:["1e3","True","0x10","0123"],label:"shelf-25000000",size:7,tags:{version:"1.10"},topLid:{colour:"1.0"}}`)
	expect(t, "position", m.goals["a"].Locate(value.KeyPath("topLid", "colour")).String(), "Main.yaml:9:107")
	expect(t, "declaration", m.goals["a"].Locate(nil).String(), "Main.yaml:7:3")
}

func TestOptions(t *testing.T) {
	m := fixture{main: `
variables: {yes: true}
resources:
  p: {type: pulumi:providers:test, properties: {region: eu}, options: {version: 1.10, envVarMappings: {MINE: THEIRS}}}
  a: {type: test:Box}
  off: {type: test:Box, when: false}
  many: {type: test:Box, forEach: [x, y]}
  b:
    type: test:Box
    name: renamed
    options:
      parent: ${a}
      provider: ${p}
      providers: ["${p}"]
      dependsOn: ["${off}", "${many}"]
      deletedWith: ${a}
      replaceWith: ${many}
      protect: ${yes}
      retainOnDelete: false
      deleteBeforeReplace: true
      ignoreChanges: ["top_lid[0].hinge_count", "tags.*"]
      replaceOnChanges: ["*"]
      hideDiffs: ["items[*]"]
      additionalSecretOutputs: [serial_number, id]
      customTimeouts: {create: 5m, read: 1h30m}
      import: ${password}
      replacementTrigger: [1]
      pluginDownloadURL: file:///plugins
      aliases: [old, "urn:pulumi:dev::shop::x:y:Z::z", {name: older, noParent: true}, {type: test:Pin, parent: "${a}"}]
`}.succeed(t)
	provider, a, many := urn.New("dev", "shop", "", "pulumi:providers:test", "p"), boxURN("a"), []urn.URN{boxURN("many-x"), boxURN("many-y")}
	want := program.Options{
		Parent: a, Provider: provider, Providers: map[string]urn.URN{"test": provider}, DependsOn: many, DeletedWith: a, ReplaceWith: many,
		Protect: new(true), RetainOnDelete: new(false), DeleteBeforeReplace: new(true), DownloadURL: "file:///plugins",
		IgnoreChanges:           []value.Path{value.KeyPath("topLid", "hingeCount"), {{Key: "tags"}, {Kind: value.StepWildcard}}},
		ReplaceOnChanges:        []value.Path{{{Kind: value.StepWildcard}}},
		HideDiffs:               []value.Path{{{Key: "items"}, {Kind: value.StepWildcard}}},
		AdditionalSecretOutputs: []string{"serialNumber", "id"},
		Timeouts:                providers.Timeouts{Create: 5 * time.Minute, Read: 90 * time.Minute},
		Import:                  value.String(password).Secret(), ReplacementTrigger: value.List(value.Int(1)),
		Aliases: []program.Alias{
			{Name: "old"}, {URN: "urn:pulumi:dev::shop::x:y:Z::z"}, {Name: "older", NoParent: true},
			{Type: "test:index/pin:Pin", Parent: a}, {Type: "test:Pin", Parent: a},
		},
	}
	if got := m.goals["renamed"].Options; !reflect.DeepEqual(got, want) {
		t.Errorf("options:\n got %+v\nwant %+v", got, want)
	}
	p := m.goals["p"]
	expect(t, "provider", fmt.Sprint(p.Custom, p.Inputs, p.Version, p.EnvVarMappings), `true {"region":"eu"}1.10map[MINE:THEIRS]`)
}

func TestDefaultProviderServesResourcesAndInvokes(t *testing.T) {
	m := fixture{main: `
resources:
  a: {type: test:Box, properties: {label: {fn::invoke: {function: test:getZone, arguments: {name: x}, return: zoneId}}}}
  b: {type: test:Box, options: {provider: "${q}"}}
  p: {type: pulumi:providers:test, defaultProvider: true, options: {version: 2.0.0}}
  q: {type: pulumi:providers:test, options: {version: 2.0.0}}
`}.succeed(t)
	expect(t, "providers", namesOf([]urn.URN{m.goals["a"].Provider, m.calls[0].Provider, m.goals["b"].Provider}), "p p q")
	expect(t, "schemas", fmt.Sprint(m.schemas), fmt.Sprint([]program.PackageRef{{Name: "test", Version: "2.0.0"}}))
}

func TestReadResources(t *testing.T) {
	m := fixture{main: `
resources:
  a: {type: test:Box}
  found: {type: test:Box, get: {id: "${a.id}", state: {serial_number: 1.0}}}
  org/net/prod: {type: pulumi:pulumi:StackReference}
  named: {type: pulumi:pulumi:StackReference, properties: {name: org/db/prod}}
`}.succeed(t)
	for name, want := range map[string]string{
		"found": `"a-id" {serialNumber:"1.0"} a`, "org/net/prod": `"org/net/prod" {name:"org/net/prod"} `, "named": `"org/db/prod" {name:"org/db/prod"} `,
	} {
		goal := m.goals[name]
		expect(t, name, show(goal.Get)+" "+show(goal.Inputs)+" "+namesOf(goal.DependsOn), want)
	}
	expect(t, "schemas", fmt.Sprint(m.schemas), fmt.Sprint([]program.PackageRef{{Name: "test"}}))
}

func TestPropertiesAsOneExpression(t *testing.T) {
	f := fixture{main: `
resources:
  a: {type: test:Box, properties: {fn::secret: {size: 1}}}
  b: {type: test:Pin, properties: {fn::expr: 'a.id == "" ? {} : {"length": 2}'}}
`}
	expect(t, "secret", show(f.succeed(t).goals["a"].Inputs), `{size:secret(1)}`)
	f.preview = true
	inputs := f.succeed(t).goals["b"].Inputs
	expect(t, "unknown", show(inputs)+namesOf(inputs.Resources()), `{length:?}a`)
}

func TestAllProblemsAreFoundAtOnce(t *testing.T) {
	fixture{main: `resorces: {}
config:
  needed: {type: string}
variables:
  x: ${y}
  y: ${x}
  needed: 1
resources:
  a:
    type: test:Box
    propertys: {}
    properties:
      size: big
      lable: x
      top_lid:
        - hinge_count: [1]
      label: ${b.items}
  b: {type: test:Box}
  c: {type: test:Bax}
  d: {type: test:Pin}
  e: {type: gone:Thing}
  f: {type: gone:Other, properties: {any: "${e.thing}"}}
  g: {type: test:Box, name: b}
  h: {type: test:Box, when: false, properties: {size: "${b.open}"}}
  i: {type: test:Box, forEach: [], properties: {label: "${b.nope}"}}
  j: {type: test:Box, forEach: [x, y], properties: {size: nope}}
components: {c: {}}
`}.refuse(t,
		`:1:1: unknown key "resorces"`, `:3:3: missing config "needed"`, `:5:3:…x -> y -> x`, `:7:3:…same name as the config value`,
		`:11:5: unknown key "propertys"`, `:13:7: a: size: expected an integer`, `:14:7:…unknown property…"label"`,
		`:16:11:…top_lid[0].hinge_count: expected an integer`, `:17:7:…expected a string, found a list of strings`,
		`:19:13: unknown type…test:Box`, `:20:3:…required property "length"`, `:21:13: no provider for gone`,
		`:23:3: g and b…both the resource`, `:24:…found a boolean`, `:25:…no output "nope"`, `:26:…expected an integer`,
		`:27:1: "components" cannot be in a program`)
}

func TestBadResources(t *testing.T) {
	for body, want := range map[string]string{
		`options: {protekt: true}`:                    `unknown key "protekt"…"protect"`,
		`options: {protect: sure}`:                    `protect: expected a boolean`,
		`options: {dependsOn: ["${a.id}"]}`:           `expected a resource, found a string`,
		`options: {parent: "${off}"}`:                 `"off" is off`,
		`options: {provider: "${off}"}`:               `"off" is off`,
		`options: {provider: {fn::expr: off}}`:        `"off" is off`,
		`options: {provider: "${a}"}`:                 `type pulumi:providers:test`,
		`options: {providers: ["${a}"]}`:              `expected providers`,
		`options: {ignoreChanges: ["tags["]}`:         `invalid property path`,
		`options: {ignoreChanges: [lable]}`:           `no property "lable"…"label"`,
		`options: {hideDiffs: ["${password}"]}`:       `cannot hold a secret`,
		`options: {additionalSecretOutputs: [cod]}`:   `no top-level output "cod"`,
		`options: {customTimeouts: {create: 5 mins}}`: `customTimeouts.create: "5 mins" is not a duration`,
		`options: {version: "${a.id}"}`:               `must be plain text`,
		`options: {aliases: [a]}`:                     `an alias of r names a`,
		`options: {aliases: ["urn:x"]}`:               `not a URN`,
		`options: {aliases: [{nome: x}]}`:             `unknown property`,
		`options: {aliases: [old]}, forEach: [x, y]`:  `both have the alias`,
		`options: {envVarMappings: {A: B}}`:           `only a provider`,
		`options: {dependsOn: ["${r}"]}`:              `r -> r`,
		`name: "${password}"`:                         `cannot be a secret`,
		`name: "${a.code}"`:                           `cannot be a secret`,
		`get: {id: x}, properties: {size: 1}`:         `cannot have properties`,
		`get: {}`:                                     `needs the id`,
		`defaultProvider: true`:                       `only a provider`,
		`when: maybe`:                                 `when: expected a boolean`,
		`when: null`:                                  `found null`,
		`forEach: null`:                               `not null`,
		`forEach: 3`:                                  `not a number`,
		`forEach: "${a.label}"`:                       `not a string`,
		`forEach: [x, x]`:                             `lists "x" twice`,
		`forEach: [{k: v}]`:                           `expected a string, found a map`,
		`forEach: ["${password}"]`:                    `cannot be secret`,
		`forEach: {"${password}": 1}`:                 `cannot be secret`,
		`forEach: [x], name: "${each.index}"`:         `no part of each "index"`,
	} {
		t.Run(body, func(t *testing.T) {
			fixture{main: "resources:\n  a: {type: test:Box}\n  off: {type: test:Box, when: false}\n  r: {type: test:Box, " + body + "}"}.refuse(t, ":4:…"+want)
		})
	}
}

func TestAnOptionCannotBeANullReference(t *testing.T) {
	with := func(option string) fixture {
		return fixture{main: "variables: {env: {prod: true}}\nresources:\n  off: {type: test:Box, when: false}\n  r: {type: test:Box, options: {" + option + "}}"}
	}
	for _, name := range resourceOptions {
		if !slices.Contains([]string{"version", "pluginDownloadURL", "envVarMappings"}, name) {
			with(name+`: "${env.prdo}"`).refuse(t, name+": ${env.prdo} is null")
		}
	}
	with(`dependsOn: ["${env.prdo}"]`).refuse(t, "is null")
	with(`customTimeouts: {create: "${env.prdo}"}`).refuse(t, "is null")
	with(`protect: "${off}"`).refuse(t, "is off")
	for _, option := range []string{`protect: null`, `protect: {fn::expr: "null"}`, `dependsOn: ["${off}"]`, `deletedWith: "${off}"`} {
		expect(t, option, with(option).succeed(t).goals["r"].Protect, nil)
	}
}

func TestAliasOfALaterResourceIsRefused(t *testing.T) {
	fixture{main: "resources:\n  carton: {type: test:Box, options: {aliases: [crate]}}\n  crate: {type: test:Box}"}.refuse(t, "an alias of carton names crate")
}

func TestAGoalSaysHowLongAChainWaitsForIt(t *testing.T) {
	goals := fixture{main: `
variables: {label: "${a.label}"}
resources:
  a: {type: test:Box, properties: {label: x}}
  b: {type: test:Box, properties: {label: "${label}"}}
  c: {type: test:Box, properties: {label: "${b.label}${a.label}"}}
`}.succeed(t).goals
	if got := []int{goals["a"].Ahead, goals["b"].Ahead, goals["c"].Ahead}; !reflect.DeepEqual(got, []int{2, 1, 0}) {
		t.Errorf("the chains are %v", got)
	}
}

func TestInsertingAnItemChangesNoOtherGoal(t *testing.T) {
	goals := func(list string) map[string]program.Goal {
		return fixture{main: `
resources:
  a: {type: test:Box, properties: {label: new}}
  r: {type: test:Box, forEach: ` + list + `, properties: {label: "${each.key}=${each.value}"}}
  s: {type: test:Box, forEach: "${r}", properties: {label: "${each.value.serial_number}"}}
`}.succeed(t).goals
	}
	before, after := goals(`[x, y]`), goals(`["${a.label}", x, y]`)
	for name, was := range before {
		now := after[name]
		was.Ahead, now.Ahead = 0, 0 // it only orders calls
		if was.Locate, now.Locate = nil, nil; !reflect.DeepEqual(was, now) {
			t.Errorf("%s changed from %+v to %+v", name, was, now)
		}
	}
	expect(t, "new instance", show(after["r-new"].Inputs)+namesOf(after["r-new"].DependsOn), `{label:"new=new"}a`)
	expect(t, "its follower", show(after["s-new"].Inputs)+namesOf(after["s-new"].DependsOn), `{label:"sn-r-new"}r-new`)
}

func TestWhen(t *testing.T) {
	m := fixture{main: `
resources:
  a: {type: test:Box, properties: {open: true}}
  off: {type: test:Box, when: false}
  alsoOff: {type: test:Box, when: false, properties: {label: "${off.id}", any: {fn::readFile: absent}}}
  on: {type: test:Box, when: "${a.open}"}
  some: {type: test:Box, forEach: {x: true, y: false}, when: "${each.value}", name: "box.${each.key}"}
outputs: {some: "${some}", y: '${some["y"]}'}
`}.succeed(t)
	expect(t, "registered", m.names(), "a box.x on")
	expect(t, "dependency", namesOf(m.goals["on"].DependsOn), "a")
	expect(t, "outputs", show(m.outputs), "{some:{x:&box.x},y:null}")
}

func TestUnknownsLeaveResourcesUndecided(t *testing.T) {
	f := fixture{preview: true, main: `
resources:
  a: {type: test:Box}
  each1: {type: test:Box, forEach: ["${a.id}"]}
  cond: {type: test:Box, when: {fn::expr: a.id != ""}}
  child: {type: test:Box, options: {parent: "${cond}"}}
  after: {type: test:Box, options: {dependsOn: "${each1}"}}
  guarded: {type: test:Box, options: {protect: {fn::expr: a.id != ""}}}
  reader: {type: test:Box, properties: {label: '${each1["a-id"].id}'}}
  valued: {type: test:Box, forEach: {k: "${a.id}"}, properties: {label: "${each.value}"}}
`}
	m := f.succeed(t)
	expect(t, "registered", m.names(), "a reader valued-k")
	expect(t, "reader", show(m.goals["reader"].Inputs), "{label:?}")
	for name, want := range map[string]bool{"each1-z": true, "cond": true, "child": true, "after": true, "guarded": true, "each1": false, "cond-z": false, "gone": false} {
		expect(t, "covered "+name, m.covered(name), want)
	}
	f.preview = false
	m = f.succeed(t)
	expect(t, "registered", m.names(), "a after child cond each1-a-id guarded reader valued-k")
	expect(t, "undecided", len(m.covers), 0)
}

func TestFailureKeepsTheOtherOutputs(t *testing.T) {
	p := fixture{main: `
resources:
  good: {type: test:Box}
  bad: {type: test:Box}
  follower: {type: test:Box, properties: {label: "${bad.id}"}}
outputs: {north: "${good.id}", south: "${follower.id}", fixed: 1}
`}.program(t)
	m := &fakeMonitor{t: t, before: func(goal program.Goal) error {
		if goal.Name == "bad" {
			return program.ErrStopped
		}
		return nil
	}}
	expect(t, "error", p.Run(t.Context(), m), program.ErrStopped)
	expect(t, "registered", m.names(), "good")
	expect(t, "outputs", show(m.outputs), `{fixed:1,north:"good-id"}`)
	expectProblems(t, m)
}

func TestPreviewGoesOnPastErrors(t *testing.T) {
	f := fixture{preview: true, main: `
variables:
  zone: {fn::test:getZone: {name: missing}}
resources:
  other: {type: pulumi:pulumi:StackReference, options: {dependsOn: ["${a}"]}}
  a: {type: test:Box, properties: {label: "${zone.zoneId}"}}
outputs: {out: "${other.outputs.vcp}"}
`}
	m, err := f.run(t)
	expect(t, "stopped", errors.Is(err, program.ErrStopped), true)
	expectProblems(t, m, ":3:…no such zone", `:7:…no stack output "vcp"…"key", "vpc"`)
	f.preview = false
	m, _ = f.run(t)
	expect(t, "registered in an update", m.names(), "")
}

func TestIndependentResourcesRegisterTogether(t *testing.T) {
	var all sync.WaitGroup
	all.Add(4)
	m := &fakeMonitor{t: t, before: func(goal program.Goal) error {
		if goal.Custom {
			all.Done()
			all.Wait()
		}
		return nil
	}}
	p := fixture{main: "resources: {a: {type: test:Box}, b: {type: test:Box}, c: {type: test:Box, forEach: [x, y]}}"}.program(t)
	expect(t, "error", p.Run(t.Context(), m), nil)
}

func TestLargePrograms(t *testing.T) {
	size := 100_000
	if testing.Short() {
		size = 2000
	}
	var chain strings.Builder
	chain.WriteString("resources:\n")
	for i := range size - 1 {
		fmt.Fprintf(&chain, "  r%d: {type: test:Box, properties: {label: '${r%d.id}'}}\n", i, i+1)
	}
	fmt.Fprintf(&chain, "  r%d: {type: test:Box}\n", size-1)
	wide := fmt.Sprintf(`
resources:
  a: {type: test:Box, forEach: {fn::expr: "lists.range(%d).map(i, string(i))"}}
  b: {type: test:Box, forEach: {fn::expr: "a.transformMap(k, v, v.id)"}, properties: {label: {fn::expr: "a[each.key].id"}}}
`, size/2)
	for name, main := range map[string]string{"chain": chain.String(), "wide": wide} {
		t.Run(name, func(t *testing.T) {
			expect(t, "goals", len(fixture{main: main}.succeed(t).goals), size+1)
		})
	}
}

func TestAStashNeedsNoSchema(t *testing.T) {
	m := fixture{main: `
resources:
  short: {type: pulumi:Stash, properties: {input: [1, a]}}
  long: {type: pulumi:index:Stash, properties: {input: "${short.output}"}}
`}.succeed(t)
	expect(t, "inputs", show(m.goals["short"].Inputs), `{input:[1,"a"]}`)
	for _, name := range []string{"short", "long"} {
		expect(t, "type", m.goals[name].Type, "pulumi:index:Stash")
	}
}
