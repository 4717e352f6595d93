// Package yaml runs programs written in Pulumi YAML, with Corbel's forEach, when and fn::expr.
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
	"github.com/corbel-iac/corbel/internal/value"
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
}

// New returns the project's program. It is compiled, parsed and checked by its first Run, so
// that later runs deploy what was previewed; all of them must be for the same stack.
func New(options Options) program.Program { return &yamlProgram{options: options} }

type yamlProgram struct {
	options Options

	mu       sync.Mutex
	prepared bool
	template *template // nil if there is no text to parse
	problems diag.List
}

func (y *yamlProgram) Run(ctx context.Context, monitor program.Monitor) error {
	monitor.Protect(y.options.Config)
	if err := y.prepare(ctx, monitor); err != nil {
		return err
	}
	for _, d := range y.problems {
		monitor.Report(d)
	}
	if y.problems.Err() != nil {
		return program.ErrStopped
	}
	return y.template.deploy(ctx, monitor)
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
		if err := p.bind(ctx, monitor); err != nil {
			return err
		}
		t = p.template
		problems = slices.Concat(problems, p.problems, link(t.declarations))
		problems = append(problems, t.check(ctx, monitor)...)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	problems = slices.Concat(y.options.Problems, problems)
	problems.Sort()
	// An anchor's mistake is met at each use.
	problems = slices.CompactFunc(problems, func(a, b diag.Diagnostic) bool { return a.Error() == b.Error() })
	y.prepared, y.template, y.problems = true, t, problems
	return nil
}
