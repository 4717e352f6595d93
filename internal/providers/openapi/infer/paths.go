package infer

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/naming"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// outline is a path without its case and its parameters' names, which operations on one object may differ in.
func outline(path string) string {
	var plain strings.Builder
	for rest := strings.ToLower(strings.TrimRight(path, "/")); rest != ""; {
		before, after, found := strings.Cut(rest, "{")
		if plain.WriteString(before); found {
			plain.WriteString("{}")
		}
		_, rest, _ = strings.Cut(after, "}")
	}
	return plain.String()
}

// collectionOf is the outline of the path that an item's is in. Only a path that ends in a parameter has one.
func collectionOf(path string) (collection string, isItem bool) {
	if collection, isItem = strings.CutSuffix(outline(path), "/{}.json"); isItem {
		return collection + ".json", true
	}
	return strings.CutSuffix(outline(path), "/{}")
}

// literals are the segments that say what a path is about.
func literals(path string) (found []string) {
	for _, segment := range segments(path) {
		if _, verb, has := strings.Cut(segment, "}:"); has {
			segment = verb
		}
		isVersion := len(segment) > 1 && segment[0] == 'v' && segment[1] >= '0' && segment[1] <= '9'
		if !strings.Contains(segment, "{") && !isVersion && naming.Pascal(segment) != "" && segment != "api" && !strings.EqualFold(segment, "default") {
			found = append(found, strings.TrimSuffix(segment, ".json"))
		}
	}
	return found
}

// lastLiteral is "widgets" for /widgets/{id}.
func lastLiteral(path string) string {
	if all := literals(path); len(all) > 0 {
		return all[len(all)-1]
	}
	return "item"
}

// upTo is the part of an operation's path that ends with a parameter.
func upTo(op *api.Operation, param *api.Param) string {
	before, _, _ := strings.Cut(op.Path, "{"+param.Name+"}")
	return before + "{}"
}

// nounOf is what a path parameter picks: "widget" for the id of /widgets/{id}/parts.
func nounOf(op *api.Operation, param *api.Param) string {
	return singular(lastLiteral(upTo(op, param)))
}

func pathParams(op *api.Operation) []*api.Param {
	return slices.DeleteFunc(slices.Clone(op.Params), func(p *api.Param) bool { return p.In != "path" })
}

// isLeaf reports whether a path ends with a parameter.
func isLeaf(op *api.Operation, param *api.Param) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.TrimRight(op.Path, "/"), ".json"), "{"+param.Name+"}")
}

// isGeneric reports whether a name says nothing about whose it is.
func isGeneric(name string) bool {
	return slices.Contains([]string{"id", "name", "key", "slug", "uuid", "uid", "index", "number", "urn"}, folded(name))
}
