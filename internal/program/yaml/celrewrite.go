package yaml

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/corbel-iac/corbel/internal/celvalue"
	"github.com/corbel-iac/corbel/internal/value"
)

// The names that rewriting adds. CEL's syntax cannot spell them.
const (
	celReaderVariable = "@reader"
	celRead           = "@read"
	celOpen           = "@open"
	celClose          = "@close"
	celOrdered        = "@ordered"

	celMapInsert = "cel.@mapInsert" // what transformMap and transformMapEntry expand to
)

var celTypeNames = []string{"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}

type celRewriter struct {
	*celvalue.Rewriter
	env      *cel.Env
	declared func(string) bool
	paths    []value.Path
}

// rewriteCEL prepares a parsed expression, and returns the paths that it spells out:
//   - a free name is read through the celReader, so one environment serves every expression;
//   - a comprehension visits a map in key order;
//   - has(a.b) becomes "b" in a, which tells an unset output from a set one;
//   - each element of a list or map that is the result gets marks of its own.
func rewriteCEL(env *cel.Env, tree *ast.AST, declared func(string) bool) []value.Path {
	w := &celRewriter{Rewriter: celvalue.NewRewriter(tree), env: env, declared: declared}
	w.visit(tree.Expr(), nil, nil)
	w.separateParts(tree.Expr())
	return w.paths
}

func (w *celRewriter) reader() ast.Expr { return w.NewIdent(w.ID(), celReaderVariable) }

// visit rewrites e. Bound holds the comprehension variables in scope, and path the constant
// steps that the enclosing expressions take into e.
func (w *celRewriter) visit(e ast.Expr, bound []string, path value.Path) {
	switch e.Kind() {
	case ast.IdentKind:
		if name := e.AsIdent(); !slices.Contains(bound, name) && (w.declared(name) || !slices.Contains(celTypeNames, name)) {
			w.paths = append(w.paths, append(value.KeyPath(name), path...))
			e.SetKindCase(w.NewCall(0, celRead, w.reader(), w.NewLiteral(w.ID(), types.String(name))))
		}
	case ast.SelectKind:
		selection := e.AsSelect()
		w.visit(selection.Operand(), bound, append(value.KeyPath(selection.FieldName()), path...))
		if selection.IsTestOnly() {
			e.SetKindCase(w.NewCall(0, operators.In, w.NewLiteral(w.ID(), types.String(selection.FieldName())), selection.Operand()))
		}
	case ast.CallKind:
		w.visitCall(e.AsCall(), bound, path)
	case ast.ListKind:
		for _, element := range e.AsList().Elements() {
			w.visit(element, bound, nil)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			w.visit(entry.AsMapEntry().Key(), bound, nil)
			w.visit(entry.AsMapEntry().Value(), bound, nil)
		}
	case ast.ComprehensionKind:
		c := e.AsComprehension()
		w.visit(c.IterRange(), bound, nil)
		w.visit(c.AccuInit(), bound, nil)
		inLoop := slices.Concat(bound, []string{c.AccuVar(), c.IterVar(), c.IterVar2()})
		w.visit(c.LoopCondition(), inLoop, nil)
		w.visit(c.LoopStep(), inLoop, nil)
		w.visit(c.Result(), inLoop[:len(bound)+1], nil)
		w.LoopOver(celOrdered, e)
	}
}

func (w *celRewriter) visitCall(c ast.CallExpr, bound []string, path value.Path) {
	args := c.Args()
	if c.FunctionName() == operators.Index && args[1].Kind() == ast.LiteralKind {
		if key, ok := args[1].AsLiteral().(types.String); ok {
			w.visit(args[0], bound, append(value.KeyPath(string(key)), path...))
			return
		}
		if index, ok := args[1].AsLiteral().(types.Int); ok && index >= 0 {
			w.visit(args[0], bound, append(value.Path{indexStep(int(index))}, path...))
			return
		}
	}
	// In math.ceil(x), math is part of the function's name.
	if c.IsMemberFunction() && (c.Target().Kind() != ast.IdentKind || !w.env.HasFunction(c.Target().AsIdent()+"."+c.FunctionName())) {
		w.visit(c.Target(), bound, nil)
	}
	for _, arg := range args {
		w.visit(arg, bound, nil)
	}
}

// separateParts finds the elements that can only end up in the result, untouched. Each is
// evaluated between @open and @close, which gives it the marks of what it alone has read.
func (w *celRewriter) separateParts(e ast.Expr) {
	switch e.Kind() {
	case ast.ListKind:
		var elements []ast.Expr
		for _, element := range e.AsList().Elements() {
			elements = append(elements, w.part(element))
		}
		e.SetKindCase(w.NewList(0, elements, nil))
	case ast.MapKind:
		var entries []ast.EntryExpr
		for _, entry := range e.AsMap().Entries() {
			entries = append(entries, w.NewMapEntry(entry.ID(), entry.AsMapEntry().Key(), w.part(entry.AsMapEntry().Value()), false))
		}
		e.SetKindCase(w.NewMap(0, entries))
	case ast.ComprehensionKind:
		if c := e.AsComprehension(); c.Result().Kind() == ast.IdentKind && c.Result().AsIdent() == c.AccuVar() {
			w.separateParts(c.LoopStep())
		}
	case ast.CallKind:
		switch name, args := e.AsCall().FunctionName(), e.AsCall().Args(); {
		case name == operators.Conditional, name == operators.Add:
			w.separateParts(args[len(args)-2])
			w.separateParts(args[len(args)-1])
		case name == celMapInsert && len(args) == 2:
			w.separateParts(args[1])
		case name == celMapInsert:
			e.SetKindCase(w.NewCall(0, name, args[0], args[1], w.part(args[2])))
		}
	}
}

func (w *celRewriter) part(e ast.Expr) ast.Expr {
	w.separateParts(e)
	return w.NewCall(w.ID(), celClose, w.NewCall(w.ID(), celOpen, w.reader()), e)
}
