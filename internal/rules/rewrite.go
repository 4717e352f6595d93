package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/corbel-iac/corbel/internal/celvalue"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// The functions that rewriting adds. CEL's syntax cannot spell them.
const (
	celPart    = "@part"
	celHas     = "@has"
	celOrEmpty = "@orEmpty"
)

// uses is what a condition spells out.
type uses struct {
	// paths each start with resource, step or run.
	paths []value.Path
	// compared holds the texts that step.op and run.kind are compared with.
	compared map[string][]string
	// nonText holds the paths that are compared with a boolean or a number.
	nonText map[string]bool
}

type rewriter struct {
	*celvalue.Rewriter
	uses
}

// rewrite makes a part of null read as null, and null count as empty in a loop, after `in` and in size.
func rewrite(tree *ast.AST) uses {
	w := &rewriter{celvalue.NewRewriter(tree), uses{compared: map[string][]string{}, nonText: map[string]bool{}}}
	w.visit(tree.Expr(), nil)
	return w.uses
}

// visit rewrites e, and returns the path that it is, if it is one.
func (w *rewriter) visit(e ast.Expr, bound []string) value.Path {
	switch e.Kind() {
	case ast.IdentKind:
		if name := e.AsIdent(); vocabulary.Property(name) != nil && !slices.Contains(bound, name) {
			w.paths = append(w.paths, value.KeyPath(name))
			return value.KeyPath(name)
		}
	case ast.SelectKind:
		selection, function := e.AsSelect(), celPart
		if selection.IsTestOnly() {
			function = celHas
		}
		path := w.extend(w.visit(selection.Operand(), bound), value.Step{Key: selection.FieldName()})
		e.SetKindCase(w.NewCall(0, function, selection.Operand(), w.NewLiteral(w.ID(), types.String(selection.FieldName()))))
		return path
	case ast.CallKind:
		return w.visitCall(e, bound)
	case ast.ListKind:
		for _, element := range e.AsList().Elements() {
			w.visit(element, bound)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			w.visit(entry.AsMapEntry().Key(), bound)
			w.visit(entry.AsMapEntry().Value(), bound)
		}
	case ast.ComprehensionKind:
		c := e.AsComprehension()
		w.visit(c.IterRange(), bound)
		w.visit(c.AccuInit(), bound)
		inLoop := slices.Concat(bound, []string{c.AccuVar(), c.IterVar(), c.IterVar2()})
		w.visit(c.LoopCondition(), inLoop)
		w.visit(c.LoopStep(), inLoop)
		w.visit(c.Result(), inLoop[:len(bound)+1])
		w.LoopOver(celOrEmpty, e)
	}
	return nil
}

// extend lengthens the path that was noted last.
func (w *rewriter) extend(path value.Path, step value.Step) value.Path {
	if path == nil {
		return nil
	}
	path = append(slices.Clip(path), step)
	w.paths[len(w.paths)-1] = path
	return path
}

func (w *rewriter) visitCall(e ast.Expr, bound []string) (path value.Path) {
	call := e.AsCall()
	name, args := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	paths := make([]value.Path, len(args))
	for i, arg := range args {
		paths[i] = w.visit(arg, bound)
	}
	switch {
	case name == operators.Index:
		if key, ok := args[1].AsLiteral().(types.String); ok {
			path = w.extend(paths[0], value.Step{Key: string(key)})
		} else if index, ok := args[1].AsLiteral().(types.Int); ok {
			path = w.extend(paths[0], value.Step{Kind: value.StepIndex, Index: int(index)})
		}
		e.SetKindCase(w.NewCall(0, celPart, args...))
	case name == operators.Equals, name == operators.NotEquals:
		w.compare(paths[0], args[1])
		w.compare(paths[1], args[0])
	case name == operators.In:
		if args[1].Kind() == ast.ListKind {
			w.compare(paths[0], args[1].AsList().Elements()...)
		}
		if paths[1].String() == "step.changed" || paths[1].String() == "step.replacedBy" {
			w.compare(paths[1], args[0])
		}
		e.SetKindCase(w.NewCall(0, name, args[0], w.NewCall(w.ID(), celOrEmpty, args[1])))
	case name == "size" && len(args) == 1:
		e.SetKindCase(w.NewCall(0, name, w.NewCall(w.ID(), celOrEmpty, args[0])))
	}
	return path
}

func (w *rewriter) compare(path value.Path, with ...ast.Expr) {
	for _, e := range with {
		switch literal := e.AsLiteral().(type) {
		case types.String:
			w.compared[path.String()] = append(w.compared[path.String()], string(literal))
		case types.Bool, types.Int, types.Double:
			w.nonText[path.String()] = true
		}
	}
}

// reads reports whether the condition may read anything at or below the path.
func (u uses) reads(keys ...string) bool {
	path := value.KeyPath(keys...)
	return slices.ContainsFunc(u.paths, func(used value.Path) bool { return used.Covers(path) || path.Covers(used) })
}

// check finds the names and texts that could never match.
func (u uses) check() error {
	for _, path := range u.paths {
		if err := missingFrom(vocabulary, nil, path); err != nil {
			return err
		}
	}
	for _, text := range u.compared["step.changed"] {
		if path, _ := value.ParsePath(text); slices.ContainsFunc(path, func(step value.Step) bool { return step.Kind != value.StepKey }) {
			return fmt.Errorf("step.changed never holds %q: it names a list, and not its elements", text)
		}
	}
	for _, choice := range []struct {
		path  string
		texts []string
	}{{"step.op", operations}, {"run.kind", kinds}} {
		for _, text := range u.compared[choice.path] {
			if !slices.Contains(choice.texts, text) {
				return diag.Diagnostic{Message: fmt.Sprintf("%s is never %q", choice.path, text), Hint: "It is one of: " + strings.Join(choice.texts, ", ") + "."}
			}
		}
	}
	return nil
}

// checkAgainst finds a property that none of the types has.
func (u uses) checkAgainst(pkg schema.Package, tokens []string) error {
	inputs := func(r *schema.Resource) *schema.Type { return r.Inputs }
	outputs := func(r *schema.Resource) *schema.Type { return r.Outputs }
	anywhere := func(within, path value.Path, sides ...func(*schema.Resource) *schema.Type) (first error) {
		for _, token := range tokens {
			described := describe(pkg, token)
			for _, side := range sides {
				if described == nil {
					return nil
				}
				err := missingFrom(side(described), within, path)
				if err == nil {
					return nil
				} else if first == nil {
					first = err
				}
			}
		}
		return first
	}
	for _, path := range u.paths {
		for name, side := range map[string]func(*schema.Resource) *schema.Type{"inputs": inputs, "outputs": outputs} {
			for _, within := range []value.Path{value.KeyPath("resource", name), value.KeyPath("step", "prior", name)} {
				if !within.Covers(path) {
					continue
				}
				if err := anywhere(within, path[len(within):], side); err != nil {
					return err
				}
			}
		}
	}
	for _, text := range slices.Concat(u.compared["step.changed"], u.compared["step.replacedBy"]) {
		if path, err := value.ParsePath(text); err == nil {
			if err := anywhere(nil, path, inputs, outputs); err != nil {
				return err
			}
			if described := describe(pkg, tokens[0]); described != nil {
				if listed, _, _ := described.Inputs.Canonical(path); listed.String() != text {
					return fmt.Errorf("a step lists %q as %q", text, listed)
				}
			}
		}
	}
	return nil
}

// missingFrom says where a path leaves a type, which lies at within.
func missingFrom(t *schema.Type, within, path value.Path) error {
	for i, step := range path {
		_, inner, ok := t.Canonical(value.Path{step})
		if !ok {
			return diag.Diagnostic{Message: fmt.Sprintf("there is no property %s", slices.Concat(within, path[:i+1])), Hint: adviseOn(step.Key, t)}
		}
		t = inner
	}
	return nil
}

func adviseOn(key string, t *schema.Type) string {
	const mostListed = 15
	names := t.PropertyNames()
	if hint := diag.Suggest(key, names); hint != "" || len(names) == 0 || len(names) > mostListed {
		return hint
	}
	return "There are: " + strings.Join(names, ", ") + "."
}
