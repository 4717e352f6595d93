package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/bench/tape"
	"github.com/corbel-iac/corbel/internal/testenv"
)

type benchCase struct {
	name string
	// sizes is nil for a case whose resources are fixed.
	sizes []int
	run   func(*trial)
}

func allCases() []benchCase {
	return []benchCase{
		{"terraform", []int{1, 1000, 10_000}, func(t *trial) { raceOnTerraform(t, chainLength) }},
		{"plugin", []int{1, 1000, 10_000}, pluginCase},
		{"aws", nil, awsCase},
		{"builtin", []int{100_000}, builtinCase},
		{"slow", nil, slowCase},
		{"deep", []int{1000}, func(t *trial) { raceOnTerraform(t, t.size) }},
		{"history", []int{100}, historyCase},
		{"node", nil, nodeCase},
		{"typescript", []int{1, 1000}, func(t *trial) { raceSDK(t, typescriptWorkload(t, t.size)) }},
		{"python", []int{1, 1000}, func(t *trial) {
			raceSDK(t, workload{graph: chains(t.size, chainLength), program: pythonProgram(testenv.PythonEnv(t))})
		}},
		{"go", []int{1, 1000}, goCase},
		{openAPIName, []int{1}, openAPICase},
		{tenantsName, []int{1000}, tenantsCase},
		{storesName, []int{1000}, storesCase},
		{serviceName, []int{1, 1000}, serviceCase},
		{crowdName, []int{200}, crowdCase},
		{workersName, []int{16}, workersCase},
	}
}

const (
	passphrase  = "PULUMI_CONFIG_PASSPHRASE=bench"
	builtinOnly = "PULUMI_IGNORE_AMBIENT_PLUGINS=true"
	pluginName  = "pulumi-resource-random"
)

func raceOnTerraform(t *trial, length int) {
	mirror, g := testenv.Mirror(t, "random"), chains(t.size, length)
	provider, place := t.randomProvider(mirror)
	w := workload{graph: g, program: terraformYAML(), env: []string{"CORBEL_PLUGIN_PATH=" + mirror}}
	hcl := func() workload { return workload{graph: g, program: hclProgram} }
	t.race(lifecycle(), t.corbelOn(w), t.floorOn(w, length, provider, place),
		t.tofuOn(tofuName, mirror, "random", hcl), t.tofuOn(tunedName, mirror, "random", hcl))
}

// keyFileName has Corbel's default key, which takes no derivation. Pulumi's file backend has no such choice.
const keyFileName = "corbel, key file"

func pluginCase(t *trial) {
	plugin, err := exec.LookPath(pluginName)
	if err != nil {
		t.Skipf("%s is not on PATH.", pluginName)
	}
	// Declared, the plugin cannot give way to the built-in package.
	g := chains(t.size, chainLength)
	w := workload{graph: g, program: yamlProgram("packages: {random: pulumi:random}\n", "random:RandomString"), env: []string{passphrase}}
	keyed := w
	keyed.env = nil
	withKeyFile := &contender{name: keyFileName, measure: t.corbelStack("keyed", keyed).measure}
	t.race(lifecycle(), t.corbelOn(w), withKeyFile, t.floorOn(w, chainLength, plugin, filepath.Base(plugin)),
		t.pulumiOn(workload{graph: g, program: pulumiYAML(), env: w.env}))
}

var (
	//go:embed testdata/aws/Pulumi.yaml
	awsYAML string
	//go:embed testdata/aws/main.tf
	awsHCL string
)

func awsCase(t *trial) {
	const resources = 6
	mirror := testenv.Mirror(t, "aws")
	// Each engine has a moto of its own, since the names would clash.
	on := func(file, content string) workload {
		return workload{
			graph: make(graph, resources), env: append(testenv.Moto(t), "CORBEL_PLUGIN_PATH="+mirror),
			program: func(graph, int) map[string]string { return map[string]string{file: content} },
		}
	}
	hcl := func() workload { return on("main.tf", awsHCL) }
	t.race([]string{opPreview}, t.corbelOn(on("Pulumi.yaml", awsYAML)), t.tofuOn(tofuName, mirror, "aws", hcl), t.tofuOn(tunedName, mirror, "aws", hcl))
}

func builtinWorkload(size int) workload {
	return workload{graph: chains(size, chainLength), program: pulumiYAML(), env: []string{builtinOnly}}
}

func builtinCase(t *trial) {
	c := t.corbelOn(builtinWorkload(t.size))
	c.limited = true
	t.race(lifecycle(), c)
}

const boundName = "best schedule"

func slowCase(t *trial) {
	provider, place := t.randomProvider(testenv.Mirror(t, "random"))
	for i, shape := range []struct {
		name     string
		graph    graph
		parallel int
	}{
		{"40 unrelated", chains(40, 1), 4},
		{"160 unrelated", chains(160, 1), 16},
		{"32 chains of 10", chains(320, 10), 16},
		{"32 chains of 10", chains(320, 10), 64},
		{"10 layers of 16", layers(10, 16), 16},
		{"100 unrelated, then a chain of 10", lateChain(100, 10), 16},
	} {
		w := workload{graph: shape.graph, program: terraformYAML(), env: []string{tape.DelayVariable + "=" + t.callTime.String()}}
		s := t.recordedStack(fmt.Sprint("shape-", i+1), w, provider, place)
		s.flags = []string{fmt.Sprint("--parallel=", shape.parallel)}
		op := fmt.Sprintf("create %s, parallel %d", shape.name, shape.parallel)
		for round := range t.rounds {
			t.record(op, corbelName, s.measure(opCreate))
			if round == 0 {
				calls := t.recordedCalls()
				t.listCalls(op, calls)
				t.record(op, boundName, sample{wall: bestSchedule(shape.graph, calls, shape.parallel, t.callTime)})
			}
		}
	}
}

const earlyName = "corbel, 2nd update"

// historyCase ages one stack, and then updates it in turn with a new one.
func historyCase(t *trial) {
	old, young := t.corbelStack("old", builtinWorkload(t.size)), t.corbelStack("young", builtinWorkload(t.size))
	old.measure(opCreate)
	before := storeSize(old)
	for update := 2; update < t.updates-t.rounds/2; update++ {
		old.measure(opChange)
	}
	t.race([]string{opChange}, &contender{name: corbelName, measure: old.measure}, &contender{name: earlyName, measure: young.measure})

	var export struct {
		Deployment struct{ Resources []json.RawMessage }
	}
	old.run("stack export --file", old.path("export.json"))
	exported, err := os.ReadFile(old.path("export.json"))
	t.check(err)
	t.check(json.Unmarshal(exported, &export))
	changed := slices.IndexFunc(export.Deployment.Resources, func(resource json.RawMessage) bool {
		return bytes.Contains(resource, []byte(tape.Mark(t.size-1)))
	})
	if changed < 0 {
		t.Fatal("the export lacks the changed resource")
	}
	var record bytes.Buffer
	t.check(json.Compact(&record, export.Deployment.Resources[changed]))
	t.report.Growth = append(t.report.Growth, growth{t.size, float64(storeSize(old)-before) / float64(old.revision), record.Len()})
}

func storeSize(s *stack) (size int64) {
	files, _ := filepath.Glob(s.path("home", "corbel.db*"))
	for _, file := range files {
		info, err := os.Stat(file)
		s.t.check(err)
		size += info.Size()
	}
	if size == 0 {
		s.t.Fatal("the store is not where the benchmark looks for it")
	}
	return size
}

func typescriptWorkload(t *trial, size int) workload {
	return workload{
		graph: chains(size, chainLength), program: typescriptProgram, modules: testenv.NodeModules(t),
		env: []string{"PATH=" + filepath.Dir(testenv.Tool(t, "node")) + string(os.PathListSeparator) + os.Getenv("PATH")},
	}
}

// nodeCase sets a preview of one resource against Node loading the same packages.
func nodeCase(t *trial) {
	w := typescriptWorkload(t, 1)
	w.env = append(w.env, builtinOnly)
	var bare *contender
	if slices.Contains(t.with, nodeName) {
		bare = &contender{name: nodeName, measure: func(string) sample {
			return t.execute(filepath.Dir(w.modules), w.env, testenv.Tool(t, "node"), "-e", `require("@pulumi/pulumi"); require("@pulumi/random").RandomString`)
		}}
	}
	t.race([]string{opPreview, opEdited, opCold}, t.corbelOn(w), bare)
}

func raceSDK(t *trial, w workload) {
	w.env = append(w.env, passphrase)
	if _, err := exec.LookPath(pluginName); err != nil {
		t.note("%s is not on PATH, so SDK programs run on the built-in provider, and Pulumi runs none.", pluginName)
		t.race(lifecycle(), t.corbelOn(w))
		return
	}
	t.race(lifecycle(), t.corbelOn(w), t.pulumiOn(w))
}

func goCase(t *trial) {
	w := workload{graph: chains(t.size, chainLength), inherit: true}
	// The template has the SDKs' versions.
	template := t.newStack("template", t.corbel, dialect{}, w)
	t.check(os.MkdirAll(template.path("project"), 0o755))
	template.run("new go --yes --generate-only")
	t.execute(template.path("project"), template.environment(), "go", "mod", "tidy")
	read := func(name string) string {
		content, err := os.ReadFile(template.path("project", name))
		t.check(err)
		return string(content)
	}
	w.program = func(g graph, revision int) map[string]string {
		return map[string]string{
			"Pulumi.yaml": "name: bench\nruntime: go\n", "go.mod": read("go.mod"), "go.sum": read("go.sum"),
			"main.go": fmt.Sprintf(goSource, len(g), revision),
		}
	}
	raceSDK(t, w)
	if t.report.GoToolRuns == nil {
		w.graph, w.env = chains(1, 1), []string{builtinOnly}
		t.report.GoToolRuns = new(countGoToolRuns(t.corbelStack("relink", w)))
	}
}

// countGoToolRuns counts the compiles and links in a preview of an unchanged program.
func countGoToolRuns(s *stack) int {
	s.measure(opCreate)
	log := s.path("tools.log")
	flags := strings.TrimSpace(s.t.execute("", nil, "go", "env", "GOFLAGS").output)
	s.env = append(s.env, fmt.Sprintf("GOFLAGS=%s '-toolexec=%q toolexec %q'", flags, s.t.build(floorName), log))
	runs := func(op string) int {
		s.t.write(log, "")
		s.measure(op)
		lines, err := os.ReadFile(log)
		s.t.check(err)
		return bytes.Count(lines, []byte("\n"))
	}
	unchanged := runs(opPreview)
	if runs(opChange) == 0 {
		s.t.Fatal("no link was seen after an edit, so the count for no change means nothing")
	}
	return unchanged
}
