// Package celvalue shows Corbel's values to CEL, and holds what every CEL expression in Corbel
// shares: its libraries and its limits.
package celvalue

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"

	"github.com/corbel-iac/corbel/internal/value"
)

const (
	maxCost         = 5_000_000
	interruptPeriod = 1000
)

// ErrUnknown stands for an unknown inside CEL. Some of CEL's functions swallow errors, so
// whoever hands one out must note that itself.
var ErrUnknown = errors.New("the value is not known yet")

// NewEnv returns an environment with the libraries, and the caller's own declarations.
func NewEnv(own ...cel.EnvOption) (*cel.Env, error) {
	return cel.NewEnv(append([]cel.EnvOption{
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Math(), ext.Bindings(), ext.TwoVarComprehensions(),
		ext.Encoders(ext.EncodersVersion(0)), // later versions add a JSON encoder that passes integers through floats
		cel.CrossTypeNumericComparisons(true),
	}, own...)...)
}

// Compile parses text, lets rewrite change its tree, and checks that. The error is the first
// problem: the rest tend to follow from it.
func Compile(env *cel.Env, text string, rewrite func(*ast.AST)) (cel.Program, *cel.Type, error) {
	tree, issues := env.Parse(text)
	if issues.Err() == nil {
		rewrite(tree.NativeRep())
		tree, issues = env.Check(tree)
	}
	if problems := issues.Errors(); len(problems) > 0 {
		return nil, nil, errors.New(strings.TrimSuffix(problems[0].Message, " (in container '')"))
	}
	program, err := env.Program(tree, cel.CostLimit(maxCost), cel.CostTracking(textCost{}), cel.InterruptCheckFrequency(interruptPeriod))
	return program, tree.OutputType(), err
}

// textCost charges for long results, which CEL counts as one step if it lacks their static type.
type textCost struct{}

func (textCost) CallCost(_, _ string, _ []ref.Val, result ref.Val) *uint64 {
	const longText, bytesPerStep = 4096, 8
	text, _ := result.(types.String)
	data, _ := result.(types.Bytes)
	if size := len(text) + len(data); size > longText {
		return new(uint64(size / bytesPerStep))
	}
	return nil
}

// A Rewriter makes expressions to put into one tree.
type Rewriter struct {
	ast.ExprFactory
	lastID int64
}

// NewRewriter starts after the tree's last ID.
func NewRewriter(tree *ast.AST) *Rewriter { return &Rewriter{ast.NewExprFactory(), ast.MaxID(tree)} }

// ID is one that the tree does not have yet.
func (w *Rewriter) ID() int64 {
	w.lastID++
	return w.lastID
}

// LoopOver passes a comprehension's range through a function, and keeps its cost linear.
//
// cel-go's cost tracker keeps the values of every iteration and searches them at each step. After
// an || it drops all back to the last value of each operand's ID, so making the loop's condition
// `condition || false`, with the ID of the || on the false, drops the iteration before.
func (w *Rewriter) LoopOver(function string, e ast.Expr) {
	c, id := e.AsComprehension(), w.ID()
	condition := w.NewCall(id, operators.LogicalOr, c.LoopCondition(), w.NewLiteral(id, types.False))
	e.SetKindCase(w.NewComprehensionTwoVar(0, w.NewCall(w.ID(), function, c.IterRange()),
		c.IterVar(), c.IterVar2(), c.AccuVar(), c.AccuInit(), condition, c.LoopStep(), c.Result()))
}

// Scalar converts a null, an unknown, a boolean, a number or a string. For anything else it is nil.
func Scalar(v value.Value) ref.Val {
	switch v.Kind() {
	case value.KindNull:
		return types.NullValue
	case value.KindUnknown:
		return types.WrapErr(ErrUnknown)
	case value.KindBool:
		return types.Bool(v.Bool())
	case value.KindNumber:
		return number(v)
	case value.KindString:
		if !utf8.ValidString(v.Text()) {
			return types.NewErr("a string is not UTF-8 text")
		}
		return types.String(v.Text())
	}
	return nil
}

func number(v value.Value) ref.Val {
	if n, ok := v.Int64(); ok {
		return types.Int(n)
	}
	if n, err := strconv.ParseUint(v.Text(), 10, 64); err == nil {
		return types.Uint(n)
	}
	if f, exact := v.Float64(); exact && !v.IsInteger() {
		return types.Double(f)
	}
	return types.NewErr("the number %s has more digits than CEL can hold exactly", v.Text())
}

// Opaque is a CEL value that CEL itself can do nothing with.
type Opaque struct{}

// ConvertToNative implements ref.Val.
func (Opaque) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }

// ConvertToType implements ref.Val.
func (Opaque) ConvertToType(ref.Type) ref.Val { return types.NoSuchOverloadErr() }

// Equal implements ref.Val.
func (Opaque) Equal(ref.Val) ref.Val { return types.False }

// Type implements ref.Val.
func (Opaque) Type() ref.Type { return types.DynType }

// Value implements ref.Val.
func (Opaque) Value() any { return nil }
