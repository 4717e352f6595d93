package tfadopt

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/declare"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// Shorter texts may be equal by chance.
const shortestDistinctive, shortestID = 8, 5

// idName matches a name whose last word is ID or IDs.
var idName = regexp.MustCompile(`(^id|[^a-zA-Z]id|Id|ID)s?$`)

func textsOf(v value.Value) map[string]bool {
	texts := map[string]bool{}
	for node := range v.Nodes() {
		if text := node.Text(); text != "" && text != "false" && text != "0" {
			texts[text] = true
		}
	}
	return texts
}

// offered lists what others may have copied from a resource: its ID, and the distinctive
// outputs that only its provider sets.
func (r *resource) offered() (outputs []value.Field) {
	isNot := func(class func(rune) bool, text string) bool {
		return strings.ContainsFunc(text, func(c rune) bool { return !class(c) })
	}
	if id := r.found.ID.Text(); providers.Identifies(id) && (len(id) >= shortestDistinctive || (len(id) >= shortestID && isNot(unicode.IsDigit, id))) {
		outputs = append(outputs, value.Field{Key: "id", Value: r.found.ID})
	}
	for _, output := range r.found.Outputs.Fields() {
		text := output.Value.Text()
		if output.Value.Kind() == value.KindString && len(text) >= shortestDistinctive && r.schema.Inputs.Property(output.Key) == nil &&
			(output.Value.IsSecret() || (isNot(unicode.IsDigit, text) && isNot(unicode.IsLetter, text))) {
			outputs = append(outputs, output)
		}
	}
	return outputs
}

// index spreads the marks of secrets, now that all are known, and notes who holds what.
func (a *adoption) index() {
	for _, r := range a.resources {
		if a.secretTexts[r.found.ID.Text()] && !r.found.ID.IsSecret() {
			r.hidden = append(r.hidden, "id")
		}
		for _, output := range r.found.Outputs.Fields() {
			if described := r.schema.Outputs.Property(output.Key); described != nil && !described.Secret && (output.Value.IsSecret() || a.secretTexts[output.Value.Text()]) {
				r.hidden = append(r.hidden, output.Key)
			}
		}
		r.found.ID, r.found.Outputs = a.secrets.Mark(r.found.ID), r.found.Outputs.WithChildren(a.secrets.Mark)
		if r.Deposed != "" {
			continue
		}
		r.holds = textsOf(r.found.Outputs)
		for text := range r.holds {
			if len(a.sources(r, text)) > 0 {
				a.mentions[text] = append(a.mentions[text], r)
			}
		}
		a.blocks[r.Block()] = append(a.blocks[r.Block()], r)
		for _, output := range r.offered() {
			if text := output.Value.Text(); !slices.Contains(a.holders[text], r) {
				a.holders[text], r.offers = append(a.holders[text], r), append(r.offers, text)
			}
		}
	}
}

// sources lists the recorded dependencies of r that offer a text.
func (a *adoption) sources(r *resource, text string) (sources []*resource) {
	for _, holder := range a.holders[text] {
		if slices.Contains(r.Dependencies, holder.Block()) {
			sources = append(sources, holder)
		}
	}
	return sources
}

// managedElsewhere reports whether a resource that names r holds all of one of r's elements, as
// a rule does that is declared apart from its security group.
func (a *adoption) managedElsewhere(r *resource, element value.Value) bool {
	texts := textsOf(element)
	return element.Kind() == value.KindMap && len(texts) > 0 && slices.ContainsFunc(a.mentions[r.found.ID.Text()], func(other *resource) bool {
		for text := range texts {
			if !other.holds[text] {
				return false
			}
		}
		return true
	})
}

// referring marks each text in v that has one evident source.
func referring(v value.Value, name string, sources func(text string) []*resource) value.Value {
	for _, field := range v.Fields() {
		v = v.With(field.Key, referring(field.Value, field.Key, sources))
	}
	if v.Kind() == value.KindList {
		items := slices.Clone(v.Items())
		for i, item := range items {
			items[i] = referring(item, name, sources)
		}
		return value.List(items...).MarkedLike(v)
	}
	if v.Kind() != value.KindString {
		return v
	}
	asksForID := idName.MatchString(name)
	name = strings.ToLower(name)
	source := evident(sources(v.Text()), name, v.Text())
	if source == nil {
		return v
	}
	// A number may as well be a date, a size or a serial, unless the input's name says otherwise.
	isNumber := strings.Trim(v.Text(), "0123456789") == ""
	if isNumber && !v.IsSecret() && !asksForID && !strings.HasSuffix(strings.TrimSuffix(name, "s"), source.noun()) {
		return v
	}
	var copied value.Field
	for _, output := range source.offered() {
		if output.Value.Equal(v) && (copied.Key == "" || strings.HasSuffix(name, strings.ToLower(output.Key))) {
			copied = output
		}
	}
	if v.IsSecret() && !copied.Value.IsSecret() { // the reference would lose the mark
		return v
	}
	return declare.CopyOf(v, source.urn, value.KeyPath(copied.Key))
}

// noun is the last word of r's type.
func (r *resource) noun() string { return r.Type[strings.LastIndex(r.Type, "_")+1:] }

// evident picks the only candidate; or the only one of the type that the input is named after;
// or the only one that was not given the text itself.
func evident(candidates []*resource, input, text string) *resource {
	for _, unlikely := range []func(*resource) bool{
		func(*resource) bool { return false },
		func(r *resource) bool { return !strings.HasPrefix(input, r.noun()) },
		func(r *resource) bool { return r.texts[text] },
	} {
		if left := slices.DeleteFunc(slices.Clone(candidates), unlikely); len(left) == 1 {
			return left[0]
		}
	}
	return nil
}

// link gives r its references, and dependsOn for the dependencies that those do not cover.
func (a *adoption) link(r *resource) {
	r.inputs = referring(r.inputs, "", func(text string) []*resource { return a.sources(r, text) })
	referred := spelled(r.inputs).Resources()
	indirect := map[string]bool{}
	for _, block := range r.Dependencies {
		for _, other := range a.instances(r, block) {
			for _, further := range other.Dependencies {
				indirect[further] = true
			}
		}
	}
	isReferred := func(other *resource) bool { return slices.Contains(referred, other.urn) }
	given := strings.Join(slices.Collect(maps.Keys(r.texts)), "\x00")
	for _, block := range r.Dependencies {
		instances := a.instances(r, block)
		// A state names only the block. What lies between may lead to other instances than r uses.
		needed := quotedIn(given, instances)
		if len(needed) == 0 && !indirect[block] && !slices.ContainsFunc(instances, isReferred) {
			needed = instances
		}
		for _, other := range needed {
			if !isReferred(other) {
				r.dependsOn = append(r.dependsOn, other.urn)
			}
		}
	}
}

// quotedIn picks, among several instances, those that offer a part of a text.
func quotedIn(text string, instances []*resource) (quoted []*resource) {
	for _, instance := range instances {
		if len(instances) > 1 && slices.ContainsFunc(instance.offers, func(offer string) bool { return strings.Contains(text, offer) }) {
			quoted = append(quoted, instance)
		}
	}
	return quoted
}

// spelled drops the references inside a secret list or map, which goes into config whole.
func spelled(v value.Value) value.Value {
	if v.IsSecret() && v.Len() > 0 {
		return v.WithoutOrigins()
	}
	return v.WithChildren(spelled)
}

// instances are those of a block, within r's own instance of any module that the two share.
func (a *adoption) instances(r *resource, block string) []*resource {
	own := slices.DeleteFunc(slices.Clone(a.blocks[block]), func(other *resource) bool {
		for i := 0; i < min(len(r.Modules), len(other.Modules)) && r.Modules[i].Name == other.Modules[i].Name; i++ {
			if !r.Modules[i].Key.Equal(other.Modules[i].Key) {
				return true
			}
		}
		return false
	})
	if len(own) == 0 {
		return a.blocks[block]
	}
	return own
}
