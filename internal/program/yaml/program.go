// Package yaml runs programs and components written in Pulumi YAML, with Corbel's forEach, when and fn::expr.
//
// A program is parsed into a template: declarations, and what each needs. The template is then
// evaluated once with no provider, as the check, and once for each Run. docs/yaml.md describes
// the language.
package yaml

import (
	"context"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Options say which program to run, and with what.
type Options struct {
	Project *project.Project
	// Config maps NAMESPACE:KEY to a value, with the project file's declarations applied.
	Config value.Value
	// Problems were found in the project and config files. They are reported with the program's own.
	Problems diag.List
	// Env is the compiler's environment.
	Env []string
	// Cwd is the value of ${pulumi.cwd}; if empty, that is the program's folder.
	Cwd string
	// A validation needs these, to warn of unused config. ConfigPos is where the stack sets a
	// key, and ConfigIsRead says whether something other than the program reads it.
	ConfigPos    func(key string) diag.Pos
	ConfigIsRead func(key string) bool
}

// New returns the project's program. It is compiled, parsed and checked by its first Run, so
// that later runs deploy what was previewed; all of them must be for the same stack.
func New(options Options) program.Program { return &yamlProgram{options: options} }

type yamlProgram struct {
	options Options

	mu       sync.Mutex
	prepared bool
	document *yamldoc.Node
	template *template // nil if there is no text to parse
	problems diag.List
}

func (y *yamlProgram) Run(ctx context.Context, monitor program.Monitor) error {
	monitor.Protect(y.options.Config)
	if err := y.prepare(ctx, monitor); err != nil {
		return err
	}
	info := monitor.Info()
	root, err := program.Result{}, program.ErrStopped
	register := func() {
		root, err = monitor.Register(ctx, program.Goal{Type: urn.StackType, Name: urn.Root(info.Stack, info.Project).Name(), Inputs: value.Map()})
	}
	// An error before the first goal ends a run, and a validation is to go on.
	if info.Validating && y.template != nil {
		register()
	}
	for _, d := range y.problems {
		monitor.Report(d)
	}
	if !info.Validating && y.problems.Err() == nil {
		register()
	}
	if err == nil {
		_, err = y.template.deploy(ctx, monitor, root.URN, enclosure{})
	}
	return err
}

func (y *yamlProgram) Document() (string, value.Value) {
	y.mu.Lock()
	defer y.mu.Unlock()
	return y.document.Pos.File, y.document.Value()
}

// prepare fails only if it is interrupted, and then keeps nothing.
func (y *yamlProgram) prepare(ctx context.Context, monitor program.Monitor) error {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.prepared {
		return nil
	}
	document, problems := load(ctx, y.options, monitor.Info())
	var t *template
	if document != nil {
		p := parse(document, y.options, monitor.Info())
		if err := p.complete(ctx, monitor, enclosure{}); err != nil {
			return err
		}
		t, problems = p.template, append(problems, p.problems...)
		if monitor.Info().Validating {
			problems = append(problems, p.unused(y.options)...)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	y.document = document
	y.prepared, y.template, y.problems = true, t, tidy(slices.Concat(y.options.Problems, problems))
	return nil
}

// complete binds, links and checks what has been parsed. It fails only if the run has stopped.
func (p *parser) complete(ctx context.Context, monitor program.Monitor, within enclosure) error {
	if err := p.bind(ctx, monitor); err != nil {
		return err
	}
	p.report(link(p.declarations)...)
	p.report(p.check(ctx, monitor, within)...)
	p.flawed = p.problems.Err() != nil
	return nil
}

// tidy sorts problems and drops repeats: an anchor's mistake is met at each use.
func tidy(problems diag.List) diag.List {
	problems.Sort()
	return slices.CompactFunc(problems, func(a, b diag.Diagnostic) bool { return a.Error() == b.Error() })
}
