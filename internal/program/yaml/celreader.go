package yaml

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/corbel-iac/corbel/internal/celvalue"
	"github.com/corbel-iac/corbel/internal/value"
)

// maxExactDouble is 2^53, from which on a double may be a rounded integer.
const maxExactDouble = 1 << 53

// A celReader hands values to one evaluation, piece by piece, and notes which pieces it took.
// The result gets their marks and no others.
type celReader struct {
	celvalue.Opaque
	scope     *scope
	roots     map[string]*reference
	taken     []value.Value // a null or an unknown for each piece, with its marks
	sawSecret bool
	off       *shape // of the last resource taken that is off, which to CEL is a plain null
	size      budget // of the result
}

// An openedPart is the start of one element of the result.
type openedPart struct {
	celvalue.Opaque
	reader *celReader
	from   int // index into taken
}

// A closedPart is a finished element of the result.
type closedPart struct {
	celvalue.Opaque
	term term
}

func readName(reader, name ref.Val) ref.Val {
	r := reader.(*celReader)
	t, err := r.roots[string(name.(types.String))].read(r.scope)
	return r.take(t, err)
}

func openPart(reader ref.Val) ref.Val {
	r := reader.(*celReader)
	return openedPart{reader: r, from: len(r.taken)}
}

func closePart(opened, out ref.Val) ref.Val {
	part := opened.(openedPart)
	t, err := part.reader.result(out, nil, part.from)
	if err != nil {
		return types.WrapErr(err)
	}
	part.reader.taken = part.reader.taken[:part.from]
	return closedPart{term: t}
}

func (r *celReader) note(v value.Value) {
	r.sawSecret = r.sawSecret || v.IsSecret()
	if v.IsUnknown() {
		r.taken = append(r.taken, v)
	} else if v.IsSecret() || v.Origins() != nil {
		r.taken = append(r.taken, ownMarks(v))
	}
}

// take gives CEL a term, or the error of reaching it.
func (r *celReader) take(t term, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	r.note(t.Value)
	if t.IsNull() && t.known().off != "" {
		r.off = t.shape
	}
	switch t.Kind() {
	case value.KindList:
		return celvalue.List(celView{r, t})
	case value.KindMap, value.KindRef:
		return celvalue.Map(celView{r, t})
	case value.KindAsset, value.KindArchive:
		return celvalue.Blob(t.Value, celView{r, t})
	}
	return celvalue.Scalar(t.Value)
}

// result converts what an evaluation gave, with the marks of all it has taken since from.
func (r *celReader) result(out ref.Val, err error, from int) (term, error) {
	var t term
	if err == nil {
		t, err = r.convert(out, 0) // may take more
	}
	marks := value.List(r.taken[from:]...)
	if marks.ContainsUnknown() {
		return term{Value: value.Unknown().MadeFrom(marks)}, nil
	}
	t.Value = t.MadeFrom(marks)
	return t, err
}

func (r *celReader) convert(out ref.Val, depth int) (term, error) {
	text, _ := out.(types.String)
	if !r.size.spend(string(text), depth) {
		return term{}, errTooLarge
	}
	if view, ok := out.Value().(celView); ok {
		if !r.size.admits(view.term.Value, depth) {
			return term{}, errTooLarge
		}
		return view.term, nil
	}
	switch out := out.(type) {
	case *types.Err:
		return term{}, out.Unwrap()
	case closedPart:
		return out.term, nil
	case types.Null:
		return term{shape: r.off}, nil
	case types.Bool:
		return term{Value: value.Bool(bool(out))}, nil
	case types.String:
		return term{Value: value.String(string(out))}, nil
	case types.Int:
		return term{Value: value.Int(int64(out))}, nil
	case types.Uint:
		v, err := value.ParseNumber(strconv.FormatUint(uint64(out), 10))
		return term{Value: v}, err
	case types.Double:
		if math.Abs(float64(out)) >= maxExactDouble && !math.IsInf(float64(out), 0) {
			return term{}, errors.New("a double of 2^53 or more may have been rounded; compute with integers")
		}
		v, err := value.Float(float64(out))
		return term{Value: v}, err
	case traits.Lister:
		return r.convertList(out, depth)
	case traits.Mapper:
		return r.convertMap(out, depth)
	}
	return term{}, fmt.Errorf("the result cannot hold a value of type %s; convert it with string() or base64.encode()", out.Type().TypeName())
}

func (r *celReader) convertList(list traits.Lister, depth int) (term, error) {
	var known *shape
	var items []value.Value
	for each := list.Iterator(); each.HasNext() == types.True; {
		item, err := r.convert(each.Next(), depth+1)
		if err != nil {
			return term{}, err
		}
		known, items = known.withPart(indexStep(len(items)), item.shape), append(items, item.Value)
	}
	return term{value.List(items...), known}, nil
}

func (r *celReader) convertMap(m traits.Mapper, depth int) (term, error) {
	var known *shape
	var fields []value.Field
	for _, key := range celvalue.SortedKeys(m) {
		text, ok := key.(types.String)
		if !ok {
			return term{}, errors.New("the keys of a map in the result must be strings")
		}
		entry, err := r.convert(m.Get(key), depth+1)
		if err != nil {
			return term{}, err
		}
		fields = append(fields, value.Field{Key: string(text), Value: entry.Value})
		if !r.sawSecret { // a shape would put the keys in messages
			known = known.withPart(value.Step{Key: string(text)}, entry.shape)
		}
	}
	return term{value.Map(fields...), known}, nil
}
