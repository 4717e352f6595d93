package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
)

func isObject(s *api.Shape) bool { return s != nil && s.Kind == schema.Object }

func isList(s *api.Shape) bool { return s != nil && (s.Kind == schema.List || s.Kind == schema.Set) }

func isEmptyObject(s *api.Shape) bool {
	return s.Kind == schema.Map && s.Elem == nil && s.Name != "" && endsWith(s.Name, "empty", "request")
}

func isScalar(s *api.Shape) bool {
	return s == nil || s.Kind == schema.Any || s.Kind == schema.String || isNumber(s)
}

func isNumber(s *api.Shape) bool {
	return s != nil && (s.Kind == schema.Integer || s.Kind == schema.Number)
}

func sameSchema(a, b *api.Shape) bool {
	return a == b || (a != nil && b != nil && a.Name != "" && a.Name == b.Name)
}

// agree reports whether what is sent as one shape can be compared with what comes back as another.
func agree(sent, read *api.Shape) bool {
	const deepest = 8 // lists may be of themselves
	for range deepest {
		switch {
		case sameSchema(sent, read), sent == nil, read == nil, sent.Kind == schema.Any, read.Kind == schema.Any, isNumber(sent) && isNumber(read):
			return true
		case sent.Kind != read.Kind && (!isList(sent) || !isList(read)):
			return false
		case isObject(sent):
			return len(sent.Fields) == 0 || slices.ContainsFunc(sent.Fields, func(f *api.Field) bool { return read.Field(f.Wire) != nil })
		}
		sent, read = sent.Elem, read.Elem
	}
	return true
}

// view is a body or a response, and the place of the object in it.
type view struct {
	whole *api.Shape
	root  []string
}

// viewOf looks inside an envelope, as in {data: ...} and {topic: ..., updateMask: ...}.
func (d *draft) viewOf(shape *api.Shape) view {
	if !isObject(shape) {
		return view{whole: shape}
	}
	isRead, noun := sameSchema(shape, d.get.Result), folded(singular(lastLiteral(d.get.Path)))
	for _, field := range shape.Fields {
		holdsRead := !isRead && sameSchema(field.Shape, d.get.Result)
		isNamedSo := slices.Contains([]string{"data", "result", noun}, folded(field.Wire))
		isAlone := !slices.ContainsFunc(shape.Fields, func(other *api.Field) bool {
			// An object may have a code or a status of its own, but then its ID is not further in.
			isAboutCall := field.Shape.Field("id") != nil && (isAcknowledgement(other) || slices.Contains([]string{"status", "timestamp"}, other.Wire))
			return other != field && !isAboutCall && !slices.Contains([]string{"meta", "links", "success", "errors", "messages", "included"}, other.Wire)
		})
		if isObject(field.Shape) && ((holdsRead && (isNamedSo || (d.dialect == api.Google && endsWith(field.Shape.Name, folded(field.Wire))))) || (isNamedSo && isAlone && d.dialect == api.Plain)) {
			return view{shape, []string{field.Wire}}
		}
	}
	return view{whole: shape}
}

// isAcknowledgement reports whether a field of an answer, by its name, tells how the call went.
func isAcknowledgement(field *api.Field) bool {
	return slices.Contains([]string{"success", "ok", "code", "statuscode", "message", "msg", "error", "requestid", "traceid"}, folded(field.Wire))
}

func (d *draft) bodyOf(op *api.Operation) view {
	if op == nil {
		return view{}
	}
	return d.viewOf(op.Body)
}

func (v view) inner() *api.Shape { return v.whole.At(v.root) }

// full turns a path in the object into one in the whole.
func (v view) full(path []string) []string { return slices.Concat(v.root, path) }

// leaf is a field that programs see at the top level. Its path starts at the object.
type leaf struct {
	api.Field
	path []string
}

func (l leaf) isDeprecated() bool {
	return l.Deprecated != "" || strings.HasPrefix(strings.ToLower(l.Description), "deprecated")
}

// child is a field of a leaf, with what it inherits.
func (l leaf) child(field *api.Field) leaf {
	inner := leaf{*field, append(slices.Clip(l.path), field.Wire)}
	inner.Required, inner.Immutable = field.Required && l.Required, cmp.Or(field.Immutable, l.Immutable)
	inner.ReadOnly, inner.WriteOnly, inner.Secret = field.ReadOnly || l.ReadOnly, field.WriteOnly || l.WriteOnly, field.Secret || l.Secret
	return inner
}

func (v view) top() leaf { return leaf{Field: api.Field{Shape: v.inner(), Required: true}} }

// leaves are the object's fields, with those of a flattened one in its place, outermost first.
func (v view) leaves() (found []leaf) {
	const deepest = 3 // a flattened field may be of its own type
	for queue := []leaf{v.top()}; len(queue) > 0 && isObject(queue[0].Shape); queue = queue[1:] {
		for _, field := range queue[0].Shape.Fields {
			if each := queue[0].child(field); field.Flatten && isObject(field.Shape) && len(each.path) < deepest {
				queue = append(queue, each)
			} else {
				found = append(found, each)
			}
		}
	}
	return found
}

// at is nil if the object has no such field.
func (v view) at(path []string) *leaf {
	found := v.top()
	for _, wire := range path {
		field := found.Shape.Field(wire)
		if field == nil {
			return nil
		}
		found = found.child(field)
	}
	return &found
}
