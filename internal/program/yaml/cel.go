package yaml

import (
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"

	"github.com/corbel-iac/corbel/internal/celvalue"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// A celExpr is one fn::expr.
type celExpr struct {
	site
	program cel.Program
	// references are the paths that the expression spells out, in any branch.
	references []*reference
	roots      map[string]*reference
}

// A celCompiler compiles each distinct text once.
type celCompiler struct {
	env      *cel.Env
	compiled map[string]*celProgram
}

type celProgram struct {
	program cel.Program
	paths   []value.Path // each starts with a free name
	err     error
}

func newCELCompiler() (*celCompiler, error) {
	anything := cel.TypeParamType("T")
	env, err := celvalue.NewEnv(
		cel.Variable(celReaderVariable, cel.DynType),
		cel.Function(celRead, cel.Overload(celRead, []*cel.Type{cel.DynType, cel.StringType}, cel.DynType, cel.BinaryBinding(readName))),
		cel.Function(celOpen, cel.Overload(celOpen, []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(openPart))),
		cel.Function(celClose, cel.Overload(celClose, []*cel.Type{cel.DynType, anything}, anything, cel.OverloadIsNonStrict(), cel.BinaryBinding(closePart))),
		cel.Function(celOrdered, cel.Overload(celOrdered, []*cel.Type{anything}, anything, cel.UnaryBinding(celvalue.Ordered))),
	)
	return &celCompiler{env: env, compiled: map[string]*celProgram{}}, err
}

func (c *celCompiler) compile(text string, declared func(string) bool) *celProgram {
	if done := c.compiled[text]; done != nil {
		return done
	}
	result := &celProgram{}
	c.compiled[text] = result
	result.program, _, result.err = celvalue.Compile(c.env, text, func(tree *ast.AST) { result.paths = rewriteCEL(c.env, tree, declared) })
	return result
}

func (p *parser) celExpr(node *yamldoc.Node) expr {
	if !node.IsScalar() {
		return p.broken(node, diag.Errorf(node.Pos, "%s takes a CEL expression, written as one string", celFunction).
			WithHint("Quote an expression that starts with [ or {."))
	}
	if p.cel == nil {
		compiler, err := newCELCompiler()
		if err != nil {
			return p.broken(node, diag.Errorf(node.Pos, "%s: %v", celFunction, err))
		}
		p.cel = compiler
	}
	compiled := p.cel.compile(node.Text, func(name string) bool { return p.lookup(name) != nil })
	if compiled.err != nil {
		d := diag.Errorf(node.Pos, "%s: %v", celFunction, compiled.err)
		if strings.Contains(node.Text, "${") {
			d.Hint = "Inside fn::expr, write a name with no ${ } around it."
		}
		return p.broken(node, d)
	}
	e := &celExpr{site: siteOf(node), program: compiled.program, roots: map[string]*reference{}}
	for _, path := range compiled.paths {
		name := path[0].Key
		if e.roots[name] == nil {
			e.roots[name] = p.reference(e.site, name, nil)
		}
		spelled := *e.roots[name]
		spelled.path = path[1:]
		e.references = append(e.references, &spelled)
	}
	return e
}

func (e *celExpr) eval(s *scope) term {
	if s.checking && !e.checkReferences(s) {
		return unknownTerm()
	}
	reader := &celReader{scope: s, roots: e.roots}
	out, _, err := e.program.ContextEval(s.ctx, map[string]any{celReaderVariable: reader})
	if s.ctx.Err() != nil {
		s.failed = true
		return unknownTerm()
	}
	result, err := reader.result(out, err, 0)
	switch {
	case err != nil && reader.sawSecret:
		return s.errorf(e, "%s failed; the cause is not shown, because the expression read a secret", celFunction)
	case err != nil && reader.off != nil && strings.HasPrefix(err.Error(), "no such key"):
		return s.errorf(e, "%s: %v; %v", celFunction, err, errOff(reader.off.off))
	case err != nil:
		return s.fail(e, celFunction, err)
	case result.IsUnknown():
		// Evaluation may have stopped short of values that will count once all is known.
		for _, spelled := range e.references {
			if t, err := spelled.read(s); err == nil && t.Kind() != value.KindRef {
				result.Value = result.MadeFrom(ownMarks(t.Value))
			}
		}
	}
	result.Value = s.computed(result.Value)
	return result
}

// checkReferences checks every spelled-out path against the schemas, even in a branch that
// is not taken.
func (e *celExpr) checkReferences(s *scope) bool {
	types, ok := &scope{run: s.run, each: s.each, typesOnly: true}, true
	for _, spelled := range e.references {
		if _, err := spelled.read(types); err != nil {
			s.fail(e, celFunction, err)
			ok = false
		}
	}
	return ok
}
