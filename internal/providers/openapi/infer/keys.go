package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/overlay"
)

// findKeys says where each part of an object's address comes from.
func (b *builder) findKeys() error {
	for _, param := range pathParams(b.get) {
		key := &model.Key{Param: param}
		if b.Keys = append(b.Keys, key); slices.ContainsFunc(b.fix.Keys, func(fixed overlay.Key) bool { return fixed.Param.Text == param.Name }) {
			continue
		}
		inEveryPath := true
		for _, create := range b.creates {
			if own := b.counterpart(create, param); own == nil {
				inEveryPath = false
			} else if source := (model.KeySource{Input: b.byParam(own.Name).Name}); !slices.ContainsFunc(key.Sources, func(s model.KeySource) bool { return s.Input == source.Input }) {
				key.Sources = append(key.Sources, source)
			}
		}
		if inEveryPath {
			continue
		}
		found := b.fieldSources(param)
		if len(found) == 0 && !b.isOnlyInLocation(param) {
			return fmt.Errorf("no field is known to give the {%s} of %s; an overlay's `keys` can name one", param.Name, b.get.Path)
		}
		key.Sources = append(key.Sources, found...)
	}
	return nil
}

// isOnlyInLocation reports whether a key is an ID that no field has, and that a create's Location
// header gives. A name would not do: an update could change it unseen.
func (b *builder) isOnlyInLocation(param *api.Param) bool {
	collection, isItem := collectionOf(b.get.Path)
	return isItem && isLeaf(b.get, param) && hasWord(param.Name, "id", "uuid") && b.keyField(param, b.read) == nil &&
		len(b.creates) == 1 && b.creates[0].Locates && outline(b.creates[0].Path) == collection
}

// counterpart is the parameter of a create's path that is a key. A name alone proves nothing:
// the id of /projects/{id}/tasks is not that of /tasks/{id}.
func (d *draft) counterpart(create *api.Operation, key *api.Param) *api.Param {
	for _, param := range pathParams(create) {
		samePlace := outline(upTo(create, param)) == outline(upTo(d.get, key))
		sameName := folded(param.Name) == folded(key.Name) && (!isGeneric(key.Name) || nounOf(create, param) == nounOf(d.get, key))
		if samePlace || (sameName && (!isLeaf(d.get, key) || isLeaf(create, param))) {
			return param
		}
	}
	return nil
}

// fieldSources are the response's field for a key, and the input that it is created from.
func (b *builder) fieldSources(param *api.Param) (sources []model.KeySource) {
	create, segment := b.creates[0], 0
	answer, path := b.viewOf(create.Result), b.keyField(param, b.read)
	if b.isFlat(b.get, param) && isLeaf(b.get, param) {
		path, segment = []string{"name"}, 1
	}
	if found := b.read.at(path); path != nil && found != nil {
		if found.Secret { // an ID is shown everywhere
			return nil
		}
		if !slices.Equal(answer.root, b.read.root) && answer.at(path) != nil && !create.LongRunning {
			sources = append(sources, model.KeySource{At: answer.full(path), Segment: segment})
		}
		sources = append(sources, model.KeySource{At: b.read.full(path), Segment: segment})
	} else if path == nil {
		if path = b.keyField(param, answer); path != nil && !create.LongRunning && !answer.at(path).Secret {
			sources = append(sources, model.KeySource{At: answer.full(path)})
		} else {
			path = b.keyField(param, b.bodyOf(create))
		}
	}
	given := b.byPath(path)
	if segment > 0 && b.chosenID != nil {
		given, segment = b.chosenID, 0
	}
	if given == nil || given.Secret || (given.CreateAt == nil && given.Param == "") {
		if create.LongRunning && b.dialect == api.Google && create.Result.Field("response") == nil { // the operation never holds the object
			return nil
		}
		return sources
	} else if create.LongRunning { // its answer may be the operation, which has a name and an id too
		return slices.Insert(sources, 0, model.KeySource{Input: given.Name, Segment: segment})
	}
	return append(sources, model.KeySource{Input: given.Name, Segment: segment})
}

// keyField finds the field of an object that holds a key, or is nil.
func (d *draft) keyField(param *api.Param, object view) []string {
	if !isObject(object.inner()) {
		return nil
	} else if isLeaf(d.get, param) {
		return d.ownKeyField(param, object)
	}
	name := folded(param.Name)
	if isGeneric(name) { // the object's own id is not its parent's
		name = folded(nounOf(d.get, param)) + name
	}
	if path := scalarNamed(object, param, name); path != nil {
		return path
	}
	for _, parent := range object.leaves() {
		rest, found := strings.CutPrefix(name, folded(parent.Wire))
		if !found || !isObject(parent.Shape) {
			continue
		}
		inner := view{whole: parent.Shape}
		path := scalarNamed(inner, param, rest)
		if rest == "" {
			path = handleOf(inner, param)
		}
		if path != nil {
			return slices.Concat(parent.path, path)
		}
	}
	return nil
}

// ownKeyField finds the field that tells an object from the others of its collection.
func (d *draft) ownKeyField(param *api.Param, object view) []string {
	name, nouns := folded(param.Name), d.nouns()
	if slices.Contains(nouns, name) {
		if path := handleOf(object, param); path != nil && (hasWord(param.Description, "name", "id") || scalarNamed(object, param, name) == nil) {
			return path
		}
	}
	names := []string{name}
	for _, noun := range nouns {
		if rest, found := strings.CutPrefix(name, noun); found && rest != "" {
			names = append(names, rest)
		} else if isGeneric(name) {
			names = append(names, noun+name)
		}
	}
	if name == "index" {
		names = append(names, "number")
	}
	if path := scalarNamed(object, param, names...); path != nil {
		return path
	} else if name == "name" {
		return d.onlyName(object)
	}
	return idByAnotherName(object, param, names)
}

// idByAnotherName finds the ID for a parameter that has another word for it. A number is not
// taken for an {identifier} that is text, which may be a name.
func idByAnotherName(object view, param *api.Param, names []string) []string {
	id := scalarNamed(object, param, "id")
	switch {
	case id == nil && slices.Contains(names, "id") && object.at([]string{"id"}) == nil:
		return scalarNamed(object, param, "uuid", "guid")
	case id == nil:
		return nil
	}
	shape := object.at(id).Shape
	isUUID := shape != nil && shape.Format == "uuid"
	if slices.Contains(names, "pk") || (isUUID && (slices.Contains(names, "uuid") || slices.Contains(names, "guid"))) ||
		(slices.Contains(names, "identifier") && isNumber(shape) == isNumber(param.Shape) && !hasWord(param.Description, "name", "slug")) {
		return id
	}
	return nil
}

// nouns are what a path or a schema may call the object, folded.
func (d *draft) nouns() []string {
	noun := singular(lastLiteral(d.get.Path))
	nouns := []string{folded(noun)}
	for _, name := range []string{noun, d.schemaName()} {
		if parts := words(name); len(parts) > 0 {
			nouns = append(nouns, folded(name), parts[len(parts)-1])
		}
	}
	return nouns
}

// onlyName is a field such as rule_name, if no other can be the object's name.
func (d *draft) onlyName(object view) (path []string) {
	others := append(paramNames(d.get), "display", "full", "first", "last", "friendly", "short", "long", "owner", "parent", "author", "creator", "user", "type")
	for _, each := range object.leaves() {
		parts := words(each.Wire)
		if len(parts) != 2 || parts[1] != "name" || !isScalar(each.Shape) || each.isDeprecated() || hasWord(strings.Join(others, " "), parts[0]) {
			continue
		} else if path != nil {
			return nil
		}
		path = each.path
	}
	return path
}

// handleOf finds the field for a parameter that is named after its object, as {repo} is. That could
// be its name or its id, so something must say which.
func handleOf(object view, param *api.Param) []string {
	id := scalarNamed(object, param, "id")
	if isNumber(param.Shape) {
		if scalarNamed(object, param, "number", "index") != nil {
			return nil
		}
		return id
	}
	handle := scalarNamed(object, param, "slug", "login", "username", "name")
	saysName, saysID := hasWord(param.Description, "name", "slug", "login", "username"), hasWord(param.Description, "id", "identifier", "uuid")
	switch {
	case saysID && !saysName, handle == nil && !saysName:
		return id
	case saysName, id == nil, handle[len(handle)-1] != "name" && isNumber(object.at(id).Shape):
		return handle
	}
	return nil
}

// scalarNamed finds a field that fits a parameter, by the first of some folded names that one has.
func scalarNamed(object view, param *api.Param, names ...string) []string {
	leaves := object.leaves()
	for _, name := range names {
		for _, each := range leaves {
			if folded(each.Wire) == name && isScalar(each.Shape) && (!isNumber(param.Shape) || agree(param.Shape, each.Shape)) {
				return each.path
			}
		}
	}
	return nil
}
