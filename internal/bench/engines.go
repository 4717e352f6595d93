package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	corbelName, floorName, nodeName = "corbel", "floor", "node"
	tofuName, tunedName, pulumiName = "tofu", "tofu-tuned", "pulumi"

	opCreate, opPreview, opChange, opDestroy = "create", "preview", "change", "destroy"
	// opUp is a create that follows its own preview. opEdited and opCold are previews.
	opUp, opEdited, opCold = "up", "edited", "cold"
)

func lifecycle() []string { return []string{opCreate, opPreview, opChange, opDestroy, opUp} }

// workload is what an engine is given.
type workload struct {
	graph   graph
	program program
	// env is added to a bare environment, or with inherit to the user's own, where Go has its caches.
	env     []string
	inherit bool
	// modules is a node_modules folder to link to.
	modules string
}

// stack is one engine's copy of a workload, with a home and a state of its own.
type stack struct {
	workload
	t             *trial
	root, binary  string
	dialect       dialect
	flags         []string
	deployed      bool
	revision      int
	beforeMeasure func() // runs once an operation's starting state stands
}

// dialect is how an engine is driven.
type dialect struct {
	initialize func(*stack)
	commands   map[string]string
	// summary precedes the counts of what a run did, and counts are those that an operation must give.
	summary *regexp.Regexp
	counts  func(op string, size int) map[string]int
	// listing prints the state, with the text resource for each that it holds.
	listing, resource string
}

func pulumiDialect() dialect {
	return dialect{
		initialize: func(s *stack) { s.run("stack init dev") },
		commands: map[string]string{
			opCreate: "up --yes --skip-preview", opChange: "up --yes --skip-preview", opUp: "up --yes",
			opPreview: "preview --expect-no-changes", opDestroy: "destroy --yes --skip-preview",
		},
		summary: regexp.MustCompile(`(?m)^(Resources|Preview|Update complete|Destroy complete):`),
		counts: func(op string, size int) map[string]int { // the stack is a resource too
			return map[string]map[string]int{
				opCreate: {"created": size + 1}, opUp: {"created": size + 1}, opPreview: {"unchanged": size + 1},
				opChange: {"replaced": 1, "unchanged": size}, opDestroy: {"deleted": size + 1},
			}[op]
		},
		listing: "stack export", resource: `"urn"`,
	}
}

func tofuDialect(mirror string) dialect {
	const apply = "apply -auto-approve -refresh=false -no-color"
	return dialect{
		initialize: func(s *stack) {
			s.t.write(s.path("tofurc"), "")
			s.run("init", "-plugin-dir="+mirror)
		},
		commands: map[string]string{
			opCreate: apply, opChange: apply, opUp: apply,
			opPreview: "plan -refresh=false -detailed-exitcode -no-color", opDestroy: "destroy -auto-approve -refresh=false -no-color",
		},
		summary: regexp.MustCompile(`(?m)^(Apply complete!|Destroy complete!|No changes\.)`),
		counts: func(op string, size int) map[string]int {
			return map[string]map[string]int{
				opCreate: {"added": size}, opUp: {"added": size}, opChange: {"added": 1, "destroyed": 1}, opDestroy: {"destroyed": size},
			}[op]
		},
		listing: "state pull", resource: `"instances"`,
	}
}

// verify compares the last summary in an engine's output with what the operation should have done.
func (d dialect) verify(op string, size int, output string) error {
	summaries := d.summary.FindAllStringIndex(output, -1)
	if summaries == nil {
		return fmt.Errorf("the %s printed no summary", op)
	}
	got, counts := map[string]int{}, regexp.MustCompile(`(\d+) (to \w+|[a-z]+ed)\b`)
	for _, match := range counts.FindAllStringSubmatch(output[summaries[len(summaries)-1][0]:], -1) {
		if count, _ := strconv.Atoi(match[1]); count > 0 {
			got[match[2]] = count
		}
	}
	if want := d.counts(op, size); !maps.Equal(got, want) {
		return fmt.Errorf("the %s counted %v, and should have counted %v", op, got, want)
	}
	return nil
}

func (t *trial) newStack(folder, binary string, d dialect, w workload) *stack {
	s := &stack{workload: w, t: t, root: filepath.Join(t.dir, folder), binary: binary, dialect: d}
	s.env = slices.Concat([]string{
		"PATH=" + os.Getenv("PATH"), "USER=bench", "CORBEL_HOME=" + s.path("home"), "PULUMI_HOME=" + s.path("pulumi"),
		"TF_CLI_CONFIG_FILE=" + s.path("tofurc"), "PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		// Nothing listens there, so nothing is downloaded by mistake.
		"CORBEL_TERRAFORM_REGISTRY=http://127.0.0.1:1", "CORBEL_PULUMI_DOWNLOADS=http://127.0.0.1:1",
	}, w.env)
	if !w.inherit {
		s.env = append(s.env, "HOME="+s.root)
	}
	return s
}

func initializeCorbel(flags ...string) func(*stack) {
	return func(s *stack) {
		s.run("stack init dev", flags...)
		// A preview of one resource pins the provider and caches its schema, as `tofu init` is untimed too.
		s.writeFiles(s.program(chains(1, 1), 0))
		s.run("preview")
	}
}

func (t *trial) corbelStack(folder string, w workload) *stack {
	d := pulumiDialect()
	d.initialize = initializeCorbel()
	return t.newStack(folder, t.corbel, d, w)
}

func (t *trial) corbelOn(w workload) *contender {
	return &contender{name: corbelName, measure: t.corbelStack(corbelName, w).measure}
}

func (t *trial) pulumiOn(w workload) *contender {
	binary := t.peer(pulumiName, "pulumi")
	if binary == "" {
		return nil
	}
	s := t.newStack(pulumiName, binary, pulumiDialect(), w)
	s.env = append(s.env, "PULUMI_BACKEND_URL=file://"+filepath.ToSlash(s.root))
	return &contender{name: pulumiName, limited: true, measure: s.measure}
}

// tuning is what Corbel adds to the environment of a Terraform provider.
func tuning(provider string) []string {
	env := []string{"GOGC=400"}
	for _, logger := range []string{"SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", "PROVIDER_" + strings.ToUpper(provider)} {
		env = append(env, "TF_LOG_"+logger+"=off")
	}
	return env
}

// tofuOn asks for the workload only if OpenTofu takes part.
func (t *trial) tofuOn(name, mirror, provider string, prepare func() workload) *contender {
	binary := t.peer(name, "tofu")
	if binary == "" {
		return nil
	}
	s := t.newStack(name, binary, tofuDialect(mirror), prepare())
	if name == tunedName {
		s.env = append(s.env, tuning(provider)...)
	}
	return &contender{name: name, limited: true, measure: s.measure}
}

func (s *stack) path(names ...string) string { return filepath.Join(s.root, filepath.Join(names...)) }

func (s *stack) environment() []string {
	if !s.inherit {
		return s.env
	}
	return append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "CORBEL_") || strings.HasPrefix(variable, "PULUMI_")
	}), s.env...)
}

func (s *stack) run(words string, args ...string) sample {
	return s.t.execute(s.path("project"), s.environment(), s.binary, append(strings.Fields(words), args...)...)
}

// writeFiles leaves alone the files that have not changed.
func (s *stack) writeFiles(files map[string]string) {
	for name, content := range files {
		if old, _ := os.ReadFile(s.path("project", name)); string(old) != content {
			s.t.write(s.path("project", name), content)
		}
	}
}

// reset starts over, with no state and no history.
func (s *stack) reset() {
	s.t.check(os.RemoveAll(s.root))
	s.deployed, s.revision = false, 0
	files := s.program(s.graph, 0)
	s.writeFiles(files)
	if s.modules != "" {
		s.t.check(os.Symlink(s.modules, s.path("project", "node_modules")))
	}
	var script strings.Builder
	for _, variable := range s.env {
		fmt.Fprintf(&script, "export '%s'\n", strings.ReplaceAll(variable, "'", `'\''`))
	}
	s.t.write(s.path("env.sh"), script.String())
	s.dialect.initialize(s)
	s.writeFiles(files)
}

func (s *stack) measure(op string) sample {
	if op == opCreate || op == opUp {
		s.reset()
	} else if !s.deployed {
		s.measure(opCreate)
	}
	switch op {
	case opChange:
		s.revision++
		s.writeFiles(s.program(s.graph, s.revision))
	case opEdited:
		source, err := os.ReadFile(s.path("project", typescriptSettings))
		s.t.check(err)
		s.writeFiles(map[string]string{typescriptSettings: string(source) + "// edited\n"})
		op = opPreview
	case opCold:
		s.t.check(os.RemoveAll(s.path("home", "cache")))
		op = opPreview
	}
	if s.beforeMeasure != nil {
		s.beforeMeasure()
	}
	result := s.run(s.dialect.commands[op], s.flags...)
	if err := s.dialect.verify(op, len(s.graph), result.output); err != nil {
		s.t.reject(result, err)
	}
	if s.deployed = op != opDestroy; !s.deployed {
		if left := strings.Count(s.run(s.dialect.listing).output, s.dialect.resource); left > 0 {
			s.t.reject(result, fmt.Errorf("it left %d resources", left))
		}
	}
	return result
}
