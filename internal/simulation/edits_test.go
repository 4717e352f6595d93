package simulation

import (
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/value"
)

const mostWishes = 7

var linkNames = []string{"on", "about", "in", "say", "dependsOn", "replaceWith", "parent", "provider"}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func pick[T any](w *world, among []T) T { return among[w.random.IntN(len(among))] }

// uses reports whether this history has a feature. Each has about half of them, so that those
// meet often and a failing history is short.
func (w *world) uses(feature string) bool {
	if _, decided := w.features[feature]; !decided {
		w.features[feature] = w.oneIn(2)
	}
	return w.features[feature]
}

func (w *world) sometimes(feature string, n int) bool { return w.uses(feature) && w.oneIn(n) }

// edit changes the program at random, or goes back to an earlier one.
func (w *world) edit() {
	if len(w.programs) > 1 && w.oneIn(6) {
		w.wishes = cloned(w.programs[max(0, len(w.programs)-2-w.random.IntN(2))])
		return
	}
	if len(w.wishes) > 1 && w.oneIn(4) {
		at := w.random.IntN(len(w.wishes))
		w.wishes = slices.Delete(w.wishes, at, at+1)
	}
	if w.oneIn(3) {
		w.random.Shuffle(len(w.wishes), func(i, j int) { w.wishes[i], w.wishes[j] = w.wishes[j], w.wishes[i] })
	}
	for len(w.wishes) < 3 || (len(w.wishes) < mostWishes && w.oneIn(3)) {
		w.wishes = slices.Insert(w.wishes, w.random.IntN(len(w.wishes)+1), w.newWish())
	}
	for i, x := range w.wishes {
		w.editLinks(x, w.wishes[:i])
		w.editOptions(x)
		w.editValues(x)
	}
	w.programs = append(w.programs, cloned(w.wishes))
}

func cloned(wishes []*wish) (copies []*wish) {
	for _, x := range wishes {
		c := *x
		c.values, c.links, c.switches = maps.Clone(x.values), maps.Clone(x.links), maps.Clone(x.switches)
		copies = append(copies, &c)
	}
	return copies
}

func (w *world) newWish() *wish {
	w.wished++
	x := &wish{who: fmt.Sprint("r", w.wished), typ: thingType, values: map[string]string{}, links: map[string]string{}, switches: map[string]bool{}}
	switch {
	case w.sometimes("components", 5):
		x.who, x.typ = fmt.Sprint("c", w.wished), componentType
	case w.sometimes("providers", 5):
		x.who, x.typ = fmt.Sprint("p", w.wished), providerType
	default:
		x.values["who"] = x.who
	}
	return x
}

// editLinks keeps the program acyclic: a link leads to an earlier wish.
func (w *world) editLinks(x *wish, earlier []*wish) {
	for _, link := range linkNames {
		var candidates []string
		for _, other := range earlier {
			if mayLink(x, link, other) {
				candidates = append(candidates, other.who)
			}
		}
		if !slices.Contains(candidates, x.links[link]) || w.oneIn(8) {
			delete(x.links, link)
		}
		if len(candidates) > 0 && (link == "on" || w.uses(link)) && w.oneIn(4) {
			x.links[link] = pick(w, candidates)
		}
	}
}

func mayLink(from *wish, link string, to *wish) bool {
	switch link {
	case "dependsOn":
		return true
	case "parent":
		return to.typ != providerType && from.typ != providerType
	case "provider":
		return to.typ == providerType && from.typ != providerType
	case "in":
		return to.typ == thingType && from.typ != providerType
	}
	return to.typ == thingType && from.typ == thingType
}

func (w *world) editOptions(x *wish) {
	for _, option := range []string{"protect", "retain", "ignoreChanges", "replaceOnChanges", "secretOutputs"} {
		if x.switches[option] && w.oneIn(3) {
			delete(x.switches, option)
		} else if w.sometimes(option, 12) {
			x.switches[option] = true
		}
	}
	if w.sometimes("retries", 2) {
		x.switches["retry"] = true
	}
	if w.sometimes("order", 3) {
		x.order = pick(w, []*bool{nil, new(true), new(false)})
	}
	if w.sometimes("aliases", 8) {
		x.renames++
	}
}

func (w *world) editValues(x *wish) {
	digit := func() string { return fmt.Sprint(w.random.IntN(3)) }
	if x.typ == providerType && w.sometimes("accounts", 4) {
		x.values["account"] = pick(w, []string{"", "other"})
	} else if x.typ == providerType && w.oneIn(3) {
		x.values["note"] = digit()
	}
	if x.typ != thingType {
		return
	}
	for _, property := range []string{"zone", "size"} {
		if w.oneIn(4) {
			x.values[property] = digit()
		}
	}
	if w.sometimes("names", 4) {
		x.values["name"] = x.who + "-" + digit()
	} else if former := fmt.Sprint("r", 1+w.random.IntN(w.wished)); w.wishOf(former) == nil && w.sometimes("names", 12) {
		x.values["name"] = former + "-" + digit()
	}
	if w.sometimes("trigger", 6) {
		x.values["trigger"] = digit()
	}
	if w.oneIn(2) {
		delete(x.values, "import")
		delete(x.values, "get")
	}
	switch {
	case x.values["import"]+x.values["get"] != "":
	case w.sometimes("import", 12):
		x.values["import"] = w.foreignObject(x)
	case w.sometimes("get", 16):
		x.values["get"] = w.foreignObject(x)
	case w.sometimes("get", 16):
		if record := w.liveRecord(w.durable, x.who); record != nil && record.HasObject() {
			x.values["get"] = record.ID.Text()
		}
	}
}

// foreignObject makes an object for a wish behind the stack's back.
func (w *world) foreignObject(x *wish) string {
	delete(x.values, "name")
	made := &object{id: w.newID(x.who), inputs: value.Map(), foreign: true, released: true}
	for _, property := range []string{"who", "zone"} {
		if text := x.values[property]; text != "" {
			made.inputs = made.inputs.With(property, value.String(text))
		}
	}
	w.objects[made.id] = made
	return made.id
}

// drift changes or deletes an object behind the stack's back.
func (w *world) drift() {
	if len(w.objects) == 0 {
		return
	}
	target := pick(w, w.sortedObjects())
	if w.oneIn(2) {
		w.setByHand(target, "size", value.String("drifted"))
		return
	}
	gone, _ := w.erase(target) // the cloud refuses people too
	for _, o := range gone {
		w.logf("by hand: delete %s", o.id)
		w.vanished[o.id], w.drifted = true, true
	}
}

func (w *world) setByHand(target *object, property string, to value.Value) {
	w.logf("by hand: set %s of %s to %s", property, target.id, to)
	if target.inputs, w.drifted = target.inputs.With(property, to), true; to.IsNull() {
		target.inputs = target.inputs.Without(property)
	}
}
