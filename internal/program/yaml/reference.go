package yaml

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	eachName   = "each"
	pulumiName = "pulumi"
	// maxSuggestions bounds the searches for a similar name, each of which reads every name.
	maxSuggestions = 20
	maxListed      = 50
)

// A reference reads a declaration, or each, and descends into it.
type reference struct {
	site
	name   string
	path   value.Path
	target *declaration // nil for each, and for a name that is not declared
	each   bool
}

func (r *reference) String() string {
	return "${" + append(value.KeyPath(r.name), r.path...).String() + "}"
}

func (r *reference) eval(s *scope) term {
	t, err := r.read(s)
	if err != nil {
		return s.fail(r, r.String(), err)
	}
	return t
}

func (r *reference) read(s *scope) (t term, err error) {
	switch {
	case r.each:
		t = s.each
	case r.target != nil:
		t = s.outcomes[r.target.index].term
	default:
		return unknownTerm(), nil
	}
	if s.typesOnly {
		t.Value = value.Unknown()
	}
	for _, step := range r.path {
		if s.trial && t.known().off != "" { // its own condition may well rule this out
			return unknownTerm(), nil
		}
		if t, err = s.descend(t, step); err != nil {
			return unknownTerm(), err
		}
	}
	return t, nil
}

// lookup finds a declaration. Config may be named with the project's namespace.
func (p *parser) lookup(name string) *declaration {
	if d := p.names[name]; d != nil {
		return d
	}
	return p.config[strings.TrimPrefix(name, p.project.Name+":")]
}

// reference binds a name, and makes the declaration being parsed wait for it.
func (p *parser) reference(at site, name string, path value.Path) *reference {
	r := &reference{site: at, name: name, path: path}
	if name == eachName && p.inForEach {
		r.each, p.usedEach = true, true
	} else if r.target = p.lookup(name); r.target != nil {
		p.current.needs, r.target.referenced = append(p.current.needs, r.target), true
	} else {
		p.report(diag.Errorf(at.pos(), "no resource, variable or config value is named %q", name).WithHint("%s", p.adviseOn(name)))
	}
	return r
}

func (p *parser) adviseOn(name string) string {
	if name == eachName {
		return "each exists only in a resource that has forEach, and not in forEach itself."
	}
	if p.suggestions++; p.suggestions <= maxSuggestions {
		if hint := diag.Suggest(name, slices.Sorted(maps.Keys(p.names))); hint != "" {
			return hint
		}
	}
	return "Declare it, set it with `corbel config set`, or write $${ for a literal ${."
}

// descend takes one step into a term.
func (r *run) descend(t term, step value.Step) (term, error) {
	known := t.known()
	switch {
	case t.IsNull() && known.off != "":
		return t, errOff(known.off)
	case t.Kind() == value.KindRef, t.IsUnknown() && known.resource != nil:
		return r.property(t, step)
	}
	inner := known.parts[step]
	if inner == nil {
		inner = known.elem
	}
	if known.typ != nil {
		path, typ, ok := known.typ.Canonical(value.Path{step})
		if !ok {
			return t, errNoPart(t, step)
		}
		if len(path) == 0 { // the first element of an object that may be written as a list
			return t, nil
		}
		if step = path[0]; typ != nil {
			inner = &shape{typ: typ}
		}
	}
	part, found := partOf(t.Value, step)
	switch {
	case found:
		property := known.typ.Property(step.Key)
		return term{part.SecretIf(part.IsUnknown() && property != nil && property.Secret), inner}, nil
	case t.Kind() == value.KindMap && known.entry != "" && known.parts[step] == nil:
		return t, errNoEntry(t, step)
	case t.Kind() == value.KindMap && step.Kind == value.StepKey, t.IsNull() && known.typ != nil:
		return term{value.Null().MadeFrom(ownMarks(t.Value)), inner}, nil
	}
	return t, errNoPart(t, step)
}

// partOf is Value.At for one step. At sorts the origins again for each that it hands down,
// which a value computed from thousands of resources cannot afford.
func partOf(v value.Value, step value.Step) (value.Value, bool) {
	if v.IsUnknown() || v.Kind() == value.KindMap || v.Kind() == value.KindList {
		if !slices.ContainsFunc(v.Origins(), func(o value.Origin) bool { return o.Output != "" }) {
			part, found := v.Lookup(step.Key)
			switch {
			case v.IsUnknown():
				part, found = value.Unknown(), true
			case step.Kind == value.StepIndex:
				if found = step.Index < len(v.Items()); found {
					part = v.Items()[step.Index]
				}
			}
			return part.MarkedLike(v), found
		}
	}
	return v.At(value.Path{step})
}

// property reads id, urn or an output of a resource.
func (r *run) property(t term, step value.Step) (term, error) {
	if step.Kind != value.StepKey {
		return t, errNoPart(t, step)
	}
	ref, declared, outputs := t.Ref(), t.known().resource, value.Unknown()
	if t.Kind() == value.KindRef {
		if made := r.instances.find(ref.URN); made != nil {
			declared, outputs = made.resource, made.outputs
		} else if found, ok := r.lookUp(ref.URN, step.Key); ok {
			declared, outputs = &resource{}, found.Outputs
		}
	}
	origin := value.Origin{Resource: ref.URN}
	var result term
	switch {
	case t.IsUnknown() && (step.Key == "id" || step.Key == "urn"):
		result = typed(value.Unknown(), stringType)
	case step.Key == "id":
		result, origin.Output = typed(ref.ID, stringType), "id"
	case step.Key == "urn":
		result = typed(value.String(string(ref.URN)), stringType)
	case declared == nil:
		return t, fmt.Errorf("only id and urn can be read from %q, which this stack does not declare", ref.URN.Name())
	default:
		if property := declared.outputs.Property(step.Key); property != nil {
			step.Key = property.Name
		} else if declared.outputs != nil {
			return t, diag.Diagnostic{
				Message: fmt.Sprintf("%s has no output %q", schema.ShortToken(declared.token), step.Key),
				Hint:    diag.Suggest(step.Key, append(declared.outputs.PropertyNames(), "id", "urn")),
			}
		}
		var err error
		if result, err = r.descend(typed(outputs, declared.outputs), step); err != nil {
			return t, err
		}
		if declared.isStackReference() && step.Key == "outputs" {
			result.shape = &shape{entry: "stack output"}
		}
		origin.Output = value.Path{step}.String()
	}
	if t.Kind() == value.KindRef {
		result.Value = result.From(origin)
	}
	result.Value = result.MadeFrom(ownMarks(t.Value))
	return result, nil
}

// lookUp finds a resource that is declared elsewhere, such as in a component, to read an output of it.
func (r *run) lookUp(resource urn.URN, key string) (program.Result, bool) {
	if r.checking || key == "id" || key == "urn" {
		return program.Result{Outputs: value.Unknown()}, true
	}
	return r.monitor.Lookup(resource)
}

func errOff(name string) error {
	return diag.Diagnostic{
		Message: fmt.Sprintf("the resource %q is off, because its when is false", name),
		Hint:    "Give this the same condition, or test the resource against null with fn::expr.",
	}
}

func errNoEntry(t term, step value.Step) error {
	entry := t.known().entry
	var keys []string
	for _, field := range t.Fields()[:min(t.Len(), maxListed)] {
		keys = append(keys, fmt.Sprintf("%q", field.Key))
	}
	if t.Len() > maxListed {
		keys = append(keys, fmt.Sprintf("and %d more", t.Len()-maxListed))
	}
	d := diag.Diagnostic{Message: fmt.Sprintf("there is no %s %q", entry, step.Key), Hint: "There are: " + strings.Join(keys, ", ") + "."}
	if step.Kind != value.StepKey {
		d.Message = fmt.Sprintf("%s is picked by its key, not by an index", withArticle(entry))
	}
	if len(keys) == 0 {
		d.Hint = "There are none."
	}
	return d
}

func errNoPart(t term, step value.Step) error {
	typ := t.known().typ
	switch {
	case step.Kind == value.StepKey && typ != nil && typ.Kind == schema.Object:
		return diag.Diagnostic{Message: fmt.Sprintf("there is no property %q", step.Key), Hint: diag.Suggest(step.Key, typ.PropertyNames())}
	case step.Kind == value.StepKey:
		return fmt.Errorf("cannot read the property %q of %s", step.Key, t.noun())
	case t.Kind() != value.KindList:
		return fmt.Errorf("cannot index %s", t.noun())
	case t.IsSecret():
		return fmt.Errorf("index %d is past the end of the list", step.Index)
	}
	return fmt.Errorf("index %d is past the end of a list of %d", step.Index, t.Len())
}
