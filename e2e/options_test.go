package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// twoThings is a program in which a has the given options.
func twoThings(options string) string {
	return `
resources:
  a: {type: fake:Thing, properties: {name: a, input: one}, options: {` + options + `}}
  b: {type: fake:Thing, properties: {name: b, zone: east, delay: 20ms}}`
}

func TestEveryResourceOptionHasAnEffect(t *testing.T) {
	t.Parallel()
	for options, check := range map[string]func(s site){
		`dependsOn: ["${b}"]`: func(s site) {
			s.change("zone: east", "zone: east, fail: update")
			s.change("input: one", "input: two")
			s.tryUp().exits(1)
			s.did("update b")
			s.run("destroy", "--yes")
			s.didInOrder("delete a", "delete b")
		},
		`protect: true`: func(s site) {
			s.try("destroy", "--yes", "--skip-preview").exits(1).says("protected")
			s.try("state", "delete", "a", "--yes").exits(1).says("protected")
			s.change("name: a", "name: c")
			s.refuses("protected")
		},
		`aliases: []`: func(s site) {
			s.change("  a: ", "  c: ")
			s.change("aliases: []", "aliases: [a]")
			s.up()
			s.did()
			s.tracks("b", "c")
		},
		`ignoreChanges: [input]`: func(s site) {
			s.change("input: one", "input: two")
			s.up("--expect-no-changes")
		},
		`replaceOnChanges: [input]`: func(s site) {
			s.change("input: one", "input: two")
			s.up()
			s.didInOrder("delete a", "create a")
		},
		`deleteBeforeReplace: false`: func(s site) {
			s.change("name: a", "name: c")
			s.up()
			s.didInOrder("create c", "delete a")
			s.change("name: c", "name: d")
			s.change("Replace: false", "Replace: true")
			s.up()
			s.didInOrder("delete c", "create d")
		},
		`retainOnDelete: true`: func(s site) {
			s.run("destroy", "--yes")
			s.holds("a")
			s.tracks()
		},
		`deletedWith: "${b}"`: func(s site) {
			s.run("destroy", "--yes")
			s.did("delete b")
			s.tracks()
		},
		`replaceWith: ["${b}"]`: func(s site) {
			s.change("east", "west")
			s.up()
			s.didInOrder("delete a", "delete b", "create b", "create a")
		},
		`replacementTrigger: 1`: func(s site) {
			s.change("Trigger: 1", "Trigger: 2")
			s.up()
			s.didInOrder("delete a", "create a")
		},
		`hideDiffs: [input]`: func(s site) {
			s.change("input: one", "input: lengthy")
			if shown := s.up("--diff").says("[hidden]"); strings.Contains(shown.stdout, "lengthy") {
				s.t.Errorf("the diff shows:\n%s", shown.stdout)
			}
			s.did("update a")
		},
		`import: ""`: func(s site) {
			s.plant("c", "one")
			s.change("  a: {type: fake:Thing, properties: {name: a", "  c: {type: fake:Thing, properties: {name: c")
			s.change(`import: ""`, "import: c")
			s.up()
			s.did("delete a")
			s.tracks("b", "c")
		},
		`additionalSecretOutputs: [output]`: func(s site) {
			var outputs struct{ Output struct{ Ciphertext string } }
			if s.must(json.Unmarshal(s.record("a").Outputs, &outputs)); outputs.Output.Ciphertext == "" {
				s.t.Error("the output is not encrypted")
			}
		},
		`customTimeouts: {create: 90s}`: func(s site) {
			s.equal("the provider's timeout", s.objects()["a"].Timeouts["create"], "1m30s")
			s.settled()
		},
		`parent: "${b}"`: func(s site) {
			s.equal("the parent", s.record("a").Parent, s.record("b").URN)
			s.run("destroy", "--yes")
			s.didInOrder("delete a", "delete b")
		},
		`provider: null`: func(s site) {
			other := s.withSecondAccount()
			s.change("provider: null", `provider: "${second}"`)
			s.up()
			s.holds("b")
			other.holds("a")
		},
		`providers: []`: func(s site) {
			other := s.withSecondAccount()
			s.change("providers: []", `providers: ["${second}"]`)
			s.change("resources:", "resources:\n  child: {type: fake:Thing, properties: {name: child}, options: {parent: '${a}'}}")
			s.up()
			s.holds("b")
			other.holds("a", "child")
		},
		`version: 1.0.0`: func(s site) {
			s.change("resources:", "resources:\n  older: {type: fake:Meter, properties: {name: older}}"+
				"\n  newer: {type: fake:Meter, properties: {name: newer}, options: {version: 2.0.0}}")
			s.up()
			s.equal("the unit under 1.0.0", s.objects()["older"].Unit, "")
			s.equal("the unit under 2.0.0", s.objects()["newer"].Unit, "kWh")
		},
	} {
		name, _, _ := strings.Cut(options, ":")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(deployedSite(t, twoThings(options)))
		})
	}
}

// withSecondAccount declares the provider "second", and returns a view of its world.
func (s site) withSecondAccount() site {
	s.world, s.seen = s.t.TempDir(), new(int)
	s.change("resources:", fmt.Sprintf("resources:\n  second: {type: pulumi:providers:fake, properties: {dir: %q}}", s.world))
	return s
}

func TestEveryRunFlagHasAnEffect(t *testing.T) {
	t.Parallel()
	// Each case starts with every resource awaiting an update.
	const program = `
config: {word: {type: string, default: one}}
resources:
  a: {type: fake:Thing, properties: {name: a, input: "${word}"}}
  child: {type: fake:Thing, properties: {name: child, input: "${word}"}, options: {dependsOn: ["${a}"]}}
  safe: {type: fake:Thing, properties: {name: safe, input: "${word}"}, options: {protect: true}}`
	for flag, check := range map[string]func(s site){
		"target": func(s site) {
			s.tryUp("--target", "nonesuch").exits(1).says("nonesuch")
			s.up("--target", s.record("a").URN)
			s.did("update a")
		},
		"target-dependents": func(s site) {
			s.up("--target", "a", "--target-dependents")
			s.didInOrder("update a", "update child")
		},
		"exclude": func(s site) {
			s.up("--exclude", "child")
			s.did("update a", "update safe")
		},
		"exclude-protected": func(s site) {
			s.run("destroy", "--yes", "--exclude-protected", "--exclude", "a")
			s.did("delete child")
		},
		"replace": func(s site) {
			s.up("--replace", "child")
			s.did("update a", "update safe", "delete child", "create child")
		},
		"refresh": func(s site) {
			s.plant("a", "two")
			s.up("--refresh")
			s.did("update child", "update safe")
		},
		"parallel": func(s site) {
			// The first failure stops the run, so a second call can only have begun beside it.
			s.change(`input: "${word}"`, "fail: update, delay: 50ms")
			s.tryUp("--parallel", "1").exits(1)
			s.equal("the number of calls", len(s.calls("update")), 1)
		},
		"expect-no-changes": func(s site) {
			s.try("preview", "--expect-no-changes").exits(7)
			s.tryUp("--expect-no-changes").exits(7)
			s.did()
		},
		"skip-preview": func(s site) {
			s.up("--skip-preview")
			s.sameItems("the calls", s.calls("plan", "update"), "plan a", "plan child", "plan safe", "update a", "update child", "update safe")
		},
		"diff": func(s site) {
			plain := s.up("--skip-preview", "--target", "a").stdout
			s.equal("whether a plain apply shows values", strings.Contains(plain, `"two"`), false)
			s.up("--skip-preview", "--diff").says(`input: "one" => "two"`)
		},
		"json": func(s site) {
			done := 0
			for line := range strings.Lines(s.up("--json", "--skip-preview").stdout) {
				var event struct {
					ResOutputsEvent struct{ Metadata struct{ Op string } }
				}
				if s.must(json.Unmarshal([]byte(line), &event)); event.ResOutputsEvent.Metadata.Op == "update" {
					done++
				}
			}
			s.equal("the number of finished updates", done, 3)
		},
		"config-file": func(s site) {
			s.write("other.yaml", "config: {site:word: three}\n")
			s.tryUp("--config-file", "nonesuch.yaml").exits(1).says("nonesuch.yaml")
			s.up("--config-file", "other.yaml")
			s.equal("the input", s.objects()["a"].Input, "three")
		},
		"verbose": func(s site) {
			const providerLog = "PlanResourceChange"
			s.equal("whether a plain run shows the provider's log", strings.Contains(s.run("preview").stderr, providerLog), false)
			s.run("preview", "-v").says(providerLog)
		},
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			s := deployedSite(t, program)
			s.change("default: one", "default: two")
			check(s)
		})
	}
}
