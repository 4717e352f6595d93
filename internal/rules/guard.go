package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/celvalue"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Run is what rules see of a run.
type Run struct {
	Project, Stack string
	Kind           event.Kind
	// Config maps NAMESPACE:KEY to its value.
	Config value.Value
}

// A Guard judges the steps of one run. It is also the run's providers.Loader, and so takes its
// schemas from the very packages that the run uses: a rule alone never installs one.
// It is safe for concurrent use.
type Guard struct {
	*Set
	loader providers.Loader
	run    value.Value

	loadedMu sync.Mutex
	loaded   map[string]func() (schema.Package, error)

	mu       sync.Mutex
	bindings map[string]*binding
	kinds    map[string]*kind
	matched  map[*rule]bool
}

// A binding is what the rules' filters mean in one package.
type binding struct {
	schema   schema.Package // nil if there is none
	tokens   map[*rule][]string
	problems diag.List
}

// A kind is what the rules need to know of one type.
type kind struct {
	rules      []*rule
	vocabulary *schema.Type
	accepts    value.Value
	problems   diag.List
}

// Guard starts a run.
func (s *Set) Guard(run Run, loader providers.Loader) *Guard {
	return &Guard{
		Set: s, loader: loader, run: runFacts(run), loaded: map[string]func() (schema.Package, error){},
		bindings: map[string]*binding{}, kinds: map[string]*kind{}, matched: map[*rule]bool{},
	}
}

// Load implements providers.Loader.
func (g *Guard) Load(ctx context.Context, request providers.Request) (providers.Package, error) {
	pkg, err := g.loader.Load(ctx, request)
	g.loadedMu.Lock()
	defer g.loadedMu.Unlock()
	if err == nil && g.loaded[request.Name] == nil {
		g.loaded[request.Name] = func() (schema.Package, error) { return pkg.Schema(ctx) }
	}
	return pkg, err
}

// schemaless holds the packages that have no schema to ask for.
var schemaless = []string{"pulumi", "pulumi-nodejs", "pulumi-python"}

// bind is nil until the run has loaded the package. The caller holds mu.
func (g *Guard) bind(name string) *binding {
	if bound := g.bindings[name]; bound != nil {
		return bound
	}
	g.loadedMu.Lock()
	load := g.loaded[name]
	g.loadedMu.Unlock()
	if load == nil {
		return nil
	}
	b := &binding{tokens: map[*rule][]string{}}
	g.bindings[name] = b
	maps.DeleteFunc(g.kinds, func(token string, _ *kind) bool { return urn.Package(token) == name })
	concerned := slices.IndexFunc(g.rules, func(r *rule) bool {
		return len(r.filters) == 0 || slices.ContainsFunc(r.filters, func(f filter) bool { return f.pkg == "" || f.pkg == name })
	})
	if concerned < 0 || slices.Contains(schemaless, name) {
		return b
	}
	described, err := load()
	if err != nil {
		r := g.rules[concerned]
		b.problems = diag.List{diag.Warningf(r.Pos, "rules cannot check their types and properties against the package %s: %v", name, err)}
		return b
	}
	b.schema = described
	for _, r := range g.rules {
		before := len(b.problems)
		for _, f := range r.filters {
			if f.pkg == name {
				tokens, err := f.tokensIn(described)
				b.tokens[r], b.problems = append(b.tokens[r], tokens...), append(b.problems, r.problems(f.written.Pos, err)...)
			}
		}
		if r.confinedTo(name) && len(b.problems) == before {
			b.problems = append(b.problems, r.problems(r.Condition.Pos, r.checkAgainst(described, b.tokens[r]))...)
		}
	}
	return b
}

// confinedTo reports whether all of the rule's types are of one package.
func (r *rule) confinedTo(pkg string) bool {
	return len(r.filters) > 0 && !slices.ContainsFunc(r.filters, func(f filter) bool { return f.pkg != pkg })
}

// kindOf also returns what is wrong with the rules for the type's package.
func (g *Guard) kindOf(token string, managed bool) (*kind, diag.List) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b := cmp.Or(g.bind(urn.Package(token)), &binding{})
	if g.kinds[token] != nil {
		return g.kinds[token], g.kinds[token].problems
	}
	described := cmp.Or(describe(b.schema, token), &schema.Resource{Token: token})
	k := &kind{vocabulary: vocabularyFor(described), accepts: value.Strings(described.Inputs.PropertyNames()), problems: slices.Clone(b.problems)}
	for _, r := range g.rules {
		if (managed && len(r.filters) == 0) || slices.Contains(b.tokens[r], described.Token) ||
			slices.ContainsFunc(r.filters, func(f filter) bool { return f.spells(token) }) {
			k.rules, g.matched[r] = append(k.rules, r), true
			k.problems = append(k.problems, r.conditionSlips(token, g.run.Get("config"))...)
		} else if slips := r.filterSlips(token); len(slips) > 0 {
			k.problems, g.matched[r] = append(k.problems, slips...), true // which spares a second warning
		}
	}
	g.kinds[token] = k
	return k, k.problems
}

// Check holds a step against every rule. An error refuses it.
func (g *Guard) Check(step *event.Step, preview bool) diag.List {
	return g.check(step, preview, false)
}

// CheckDeclared is Check for a run that only validates, whose steps say nothing of a real stack.
// It leaves out the rules that read them, and those that unknowns keep from an answer.
func (g *Guard) CheckDeclared(step *event.Step, _ bool) diag.List { return g.check(step, true, true) }

func (g *Guard) check(step *event.Step, preview, validating bool) diag.List {
	record := cmp.Or(step.Next, step.Prior)
	if step.Refresh || step.Op == event.Skip || record == nil || record.IsRoot() {
		return nil
	}
	of, problems := g.kindOf(step.Type, record.Custom && !record.IsProvider() && urn.Package(step.Type) != "pulumi")
	if problems = slices.Clone(problems); len(of.rules) == 0 || problems.Err() != nil {
		return problems
	}
	facts := value.MapOf(map[string]value.Value{
		"resource": resourceFacts(step, of), "run": g.run,
		"step": stepFacts(step, slices.ContainsFunc(of.rules, func(r *rule) bool { return r.reads("step", "changed") })),
	})
	for _, r := range of.rules {
		// A rule about what may exist must not stop anyone from deleting what breaks it.
		if (!declares(step) && !r.reads("step") && !r.reads("run", "kind")) || (validating && r.reads("step")) {
			continue
		}
		held, err := (&evaluation{lenient: r.confinedTo(urn.Package(step.Type))}).evaluate(r.program, facts, of.vocabulary)
		if (err != nil || held != r.Required) && (!validating || !errors.Is(err, celvalue.ErrUnknown)) {
			problems = append(problems, r.verdict(step, preview, err))
		}
	}
	return problems
}

// verdict describes a step that breaks the rule or, with an error, that could not be judged.
func (r *rule) verdict(step *event.Step, preview bool, err error) diag.Diagnostic {
	d := diag.Diagnostic{URN: step.URN, Message: fmt.Sprintf("it breaks the rule %q: %s", r.Name, r.Message)}
	if r.Warns {
		d.Severity = diag.Warning
	}
	switch unknown := errors.Is(err, celvalue.ErrUnknown); {
	case preview && unknown:
		d.Severity, d.Message = diag.Warning, fmt.Sprintf("the rule %q is checked at apply, because it reads a value that is not known yet", r.Name)
	case preview && step.Uncertain:
		d.Severity, d.Message = diag.Warning, fmt.Sprintf("the rule %q is checked at apply, when it is known whether this %s happens", r.Name, opOf(step))
	case unknown:
		d.Message = fmt.Sprintf("the rule %q cannot be checked: it reads a value that is known only after the change", r.Name)
		d.Hint = "Set that property in the program, or have the rule read resource.inputs."
	case err != nil:
		cause := diag.From(err)[0]
		d.Message, d.Hint = fmt.Sprintf("the rule %q cannot be checked: %s", r.Name, cause.Message), cause.Hint
	}
	d.Hint = strings.TrimSpace(fmt.Sprintf("%s The rule is at %s.", d.Hint, r.Pos))
	return d
}

// Review follows a run that only validates. It checks the filters on the given packages even if
// no step used them, and warns of those that name no package and have matched nothing.
func (g *Guard) Review(ctx context.Context, declared []string) (problems diag.List) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.rules {
		for _, f := range r.filters {
			if slices.Contains(declared, f.pkg) && g.bind(f.pkg) == nil {
				_, err := g.Load(ctx, providers.Request{Name: f.pkg})
				problems = append(problems, r.problems(f.written.Pos, err)...)
			}
			if b := g.bind(f.pkg); b != nil {
				problems = append(problems, b.problems...)
			} else if !g.matched[r] {
				known := slices.Concat(declared, slices.Sorted(maps.Keys(g.bindings)))
				problems = append(problems, diag.Warningf(f.written.Pos, "the rule %q: no resource or package of this project has the type %s", r.Name, f.written.Text).
					WithHint("%s", diag.Suggest(f.pkg, known)))
			}
		}
	}
	return problems
}
