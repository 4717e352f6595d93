package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	tenantsName     = "tenants"
	tenantResources = 5
	// Times under these operations are per stack.
	opInTurn, opAtOnce = "stack", "stack-16-at-once"
)

func tenantYAML(g graph, _ int) map[string]string {
	resources, outputs := "", ""
	for i := range g {
		resources += fmt.Sprintf("  r%d: {type: random:RandomString, properties: {length: 16}}\n", i)
		outputs += fmt.Sprintf("  r%d: ${r%[1]d.result}\n", i)
	}
	return map[string]string{"Pulumi.yaml": "name: bench\nruntime: yaml\nresources:\n" + resources + "outputs:\n" + outputs}
}

// tenantsCase deploys t.size stacks from one process. Pulumi deploys one stack in each round.
func tenantsCase(t *trial) {
	w := workload{graph: make(graph, tenantResources), program: tenantYAML, env: []string{passphrase}}
	embedded := &contender{name: corbelName, measure: func(op string) sample {
		s := t.newStack(corbelName, t.build("tenants"), dialect{}, w)
		t.check(os.RemoveAll(s.root))
		t.check(os.MkdirAll(s.path("project"), 0o755))
		s.env = append(s.env, builtinOnly)
		atOnce := map[string]int{opInTurn: 1, opAtOnce: 16}[op]
		result := s.run(fmt.Sprintf("-stacks=%d -at-once=%d", t.size, atOnce))
		var left map[string]int
		if err := json.Unmarshal([]byte(result.output), &left); err != nil {
			t.reject(result, err)
		}
		if t.report.Left == nil {
			t.report.Left = map[string]int{}
		}
		for what, count := range left {
			t.report.Left[what] = max(t.report.Left[what], count)
		}
		result.wall /= time.Duration(t.size)
		return result
	}}
	t.race([]string{opInTurn, opAtOnce}, embedded, t.pulumiPerStack(w))
}

func (t *trial) pulumiPerStack(w workload) *contender {
	binary := t.peer(pulumiName, "pulumi")
	if binary == "" {
		return nil
	} else if _, err := exec.LookPath(pluginName); err != nil {
		t.note("%s is not on PATH, so Pulumi deploys no tenant.", pluginName)
		return nil
	}
	var initializing time.Duration
	d := pulumiDialect()
	d.initialize = func(s *stack) { initializing = s.run("stack init dev").wall }
	s := t.newStack(pulumiName, binary, d, w)
	s.env = append(s.env, "PULUMI_BACKEND_URL=file://"+filepath.ToSlash(s.root))
	return &contender{name: pulumiName, limited: true, only: opInTurn, measure: func(string) sample {
		result := s.measure(opCreate)
		result.wall += initializing
		return result
	}}
}

func (r *report) judgeTenants() {
	inTurn := key{tenantsName, 1000, opInTurn, corbelName}
	r.faster(inTurn, pulumiName, 20)
	r.under(inTurn, 300)
	r.under(key{tenantsName, 1000, opAtOnce, corbelName}, 300)
	for _, what := range []string{"goroutines", "processes"} {
		goal := "no " + what + " left"
		switch count, counted := r.Left[what]; {
		case r.Left == nil:
			r.leave(tenantsName, goal, notRun)
		case !counted:
			r.leave(tenantsName, goal, unmeasured)
		default:
			r.decide(tenantsName, goal, fmt.Sprint(count), count == 0)
		}
	}
}
