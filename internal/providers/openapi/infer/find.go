package infer

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/overlay"
	"github.com/corbel-iac/corbel/internal/schema"
)

// draft is a GET and the operations that seem to be about the same object.
type draft struct {
	dialect             api.Dialect
	creates             []*api.Operation
	get, update, delete *api.Operation
	// mayUpdate is an operation that is not its update, and looks as if it changes the object.
	mayUpdate *api.Operation
	// name is empty until it is known to be a resource, and problem says why it is none.
	name, problem string
	fix           *overlay.Resource
}

func (d *draft) operations() []*api.Operation {
	return slices.DeleteFunc(append(slices.Clone(d.creates), d.get, d.update, d.delete), func(op *api.Operation) bool { return op == nil })
}

// route is the operations of one outline, by method.
type route map[string]*api.Operation

// findDrafts makes one for each GET.
func (n *inference) findDrafts() {
	for _, op := range n.operations {
		at := outline(op.Path)
		if n.routes[at] == nil {
			n.routes[at] = route{}
		}
		if known := n.routes[at][op.Method]; known == nil || (known.Deprecated && !op.Deprecated) {
			n.routes[at][op.Method] = op
		}
	}
	byNoun := map[string][]*draft{}
	for _, op := range n.operations {
		item := n.routes[outline(op.Path)]
		if op != item[http.MethodGet] {
			continue
		}
		d := &draft{dialect: n.dialect, get: op, delete: item[http.MethodDelete], fix: &overlay.Resource{}}
		if n.drafts = append(n.drafts, d); isList(op.Result) {
			continue
		}
		if create := n.ownCreate(d, item); create != nil {
			d.creates = []*api.Operation{create}
		} else if _, isItem := collectionOf(op.Path); isItem && (d.delete != nil || item[http.MethodPatch] != nil) {
			noun := folded(lastLiteral(op.Path))
			byNoun[noun] = append(byNoun[noun], d)
		}
	}
	for _, op := range n.operations {
		if op.Method == http.MethodPost {
			n.placeCreate(op, byNoun[folded(lastLiteral(op.Path))])
		}
	}
	for _, d := range n.drafts {
		if d.update = d.chooseUpdate(n.routes[outline(d.get.Path)]); d.update == nil && n.dialect == api.Plain {
			d.mayUpdate = n.unusualUpdate(d)
		}
	}
}

// unusualUpdate finds one such as PUT /widgets, POST /widgets/{id} or PUT /widgets/{id}/update.
func (n *inference) unusualUpdate(d *draft) *api.Operation {
	item := outline(d.get.Path)
	found := []*api.Operation{n.routes[item][http.MethodPost]}
	if collection, isItem := collectionOf(d.get.Path); isItem {
		found = append(found, n.routes[collection][http.MethodPut], n.routes[collection][http.MethodPatch])
		for _, at := range []string{item + "/update", item + "/edit", collection + "/update", collection + "/update/{}"} {
			found = append(found, n.routes[at][http.MethodPut], n.routes[at][http.MethodPatch], n.routes[at][http.MethodPost])
		}
	}
	return first(found, func(op *api.Operation) bool { return op != nil && !slices.Contains(d.creates, op) })
}

// ownCreate is a POST to an item's collection, or else what creates at its own path.
func (n *inference) ownCreate(d *draft, item route) *api.Operation {
	var post *api.Operation
	collection, isItem := collectionOf(d.get.Path)
	if isItem {
		post = n.routes[collection][http.MethodPost]
	}
	put, own := item[http.MethodPut], item[http.MethodPost]
	switch {
	case put != nil && n.dialect == api.Azure:
		return put
	case own != nil && isItem && d.delete != nil && saysCreate(own):
		return own
	case post != nil && (n.dialect != api.Google || post.ID == "" || saysCreate(post)) && (!post.Deprecated || put == nil):
		return post
	case put == nil, n.dialect == api.Google && !saysCreate(put), put.Body == nil && put.Problem == "":
		return nil
	case !isItem && n.routes[outline(d.get.Path)+"/{}"] != nil: // it sets a whole collection
		return nil
	case put.Body == nil || d.delete == nil || !hasWord(put.ID, "update", "edit") || saysCreate(put) || !n.hasRemoteCreate(d):
		return put
	}
	return nil
}

func saysCreate(op *api.Operation) bool { return hasWord(op.ID, "create", "insert", "add") }

// hasRemoteCreate reports whether some POST elsewhere makes what a draft reads.
func (n *inference) hasRemoteCreate(d *draft) bool {
	return slices.ContainsFunc(n.operations, func(op *api.Operation) bool {
		return op.Method == http.MethodPost && d.isMadeBy(op) && folded(lastLiteral(op.Path)) == folded(lastLiteral(d.get.Path)) && n.isStrayCollection(op)
	})
}

// isStrayCollection reports whether a path is a collection whose items are somewhere else.
func (n *inference) isStrayCollection(post *api.Operation) bool {
	for _, op := range n.routes[outline(post.Path)+"/{}"] {
		if !op.Deprecated {
			return false
		}
	}
	return post.Problem == "" && !strings.HasSuffix(outline(post.Path), "{}") && !strings.Contains(post.Path, ":")
}

// isMadeBy reports whether a POST to another path returns a draft's objects, and all of their address.
func (d *draft) isMadeBy(post *api.Operation) bool {
	if !sameSchema(post.Result, d.get.Result) {
		return false
	}
	trial := *d
	trial.creates = []*api.Operation{post}
	b, err := trial.build()
	// One that takes only an address adds an existing object to a group, and does not own it.
	return err == nil && slices.ContainsFunc(b.Inputs, func(in *model.Input) bool { return in.CreateAt != nil && in.ReadAt != nil && !b.isKey(in) })
}

// placeCreate gives a POST to the one draft of its noun that it makes.
func (n *inference) placeCreate(post *api.Operation, candidates []*draft) {
	if !n.isStrayCollection(post) {
		return
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(d *draft) bool { return !d.isMadeBy(post) })
	if len(candidates) == 0 {
		return
	}
	switch d := candidates[0]; {
	case len(candidates) > 1:
		n.reasons[post] = fmt.Sprintf("what it creates could be at %s or at %s", d.get.Path, candidates[1].get.Path)
	case len(d.creates) > 0 && d.creates[0].Deprecated && !post.Deprecated:
		d.creates = []*api.Operation{post}
	case len(d.creates) > 0 && post.Deprecated:
	case len(d.creates) > 0 && !sameSchema(post.Body, d.creates[0].Body):
		n.reasons[post] = fmt.Sprintf("%s creates the same objects, from another body", d.creates[0])
	case slices.ContainsFunc(d.creates, func(other *api.Operation) bool { return slices.Equal(paramNames(other), paramNames(post)) }):
		n.reasons[post] = "another operation creates the same objects from the same parameters"
	default:
		d.creates = append(d.creates, post)
	}
}

func paramNames(op *api.Operation) (names []string) {
	for _, param := range pathParams(op) {
		names = append(names, param.Name)
	}
	return names
}

// chooseUpdate prefers a PATCH, unless the PUT takes more of what a create does.
func (d *draft) chooseUpdate(item route) *api.Operation {
	patch, put, post := item[http.MethodPatch], item[http.MethodPut], item[http.MethodPost]
	if d.dialect == api.Google && slices.Contains(d.creates, put) { // Google's create fails if the object exists
		put = nil
	}
	switch {
	case patch == nil && put == nil && post != nil && !slices.Contains(d.creates, post) && hasWord(post.ID, "update", "edit", "modify"):
		return post
	case patch == nil || put == nil || len(d.creates) == 0:
		return cmp.Or(patch, put)
	case d.dialect == api.Azure, !isObject(patch.Body), patch.Deprecated && !put.Deprecated, d.coverage(put) > d.coverage(patch) && !put.Deprecated:
		return put
	}
	return patch
}

// coverage counts the create's fields that an update takes.
func (d *draft) coverage(update *api.Operation) (count int) {
	body := d.bodyOf(update)
	for _, each := range d.bodyOf(d.creates[0]).leaves() {
		if !each.ReadOnly && body.at(each.path) != nil {
			count++
		}
	}
	return count
}

// check says why a draft's operations make no resource. One that is broken rules it out: without
// its update, say, every change would seem to need a replacement.
func (d *draft) check() error {
	if len(d.creates) == 0 {
		return fmt.Errorf("nothing is known to create what %s reads", d.get)
	}
	for _, op := range d.operations() {
		switch {
		case op.Problem != "":
			return fmt.Errorf("%s cannot be used: %s", op, op.Problem)
		case op == d.delete && op.Body != nil && slices.ContainsFunc(op.Body.Fields, func(f *api.Field) bool { return f.Required }):
			return fmt.Errorf("%s needs a body", op)
		case op != d.delete && op != d.get && op.Body != nil && op.Body.Kind != schema.Object && !isEmptyObject(op.Body):
			return fmt.Errorf("the body of %s is not an object with named fields", op)
		case (op == d.update || op == d.delete) && len(pathParams(op)) != len(pathParams(d.get)):
			return fmt.Errorf("%s does not have the parameters of %s", op, d.get)
		}
	}
	if len(d.fix.Creates) > 0 {
		return nil
	} else if !isObject(d.get.Result) {
		return fmt.Errorf("%s does not return an object with named fields", d.get)
	} else if create := d.creates[0]; !d.isAtOwnPath(create) && !d.answersAlike(create) {
		return fmt.Errorf("%s returns something other than what %s does", create, d.get)
	}
	return nil
}

func (d *draft) isAtOwnPath(create *api.Operation) bool {
	return outline(create.Path) == outline(d.get.Path)
}

// answersAlike reports whether a create's answer may be its object, and not a job or a report with an id of its own.
func (d *draft) answersAlike(create *api.Operation) bool {
	if create.Result == nil || create.LongRunning || isEmptyObject(create.Result) {
		return true
	}
	answer, object := d.viewOf(create.Result).inner(), d.viewOf(d.get.Result).inner()
	if sameSchema(answer, object) {
		return true
	} else if !isObject(answer) || hasWord(answer.Name, "job", "task", "operation") && !hasWord(object.Name, "job", "task", "operation") {
		return false
	}
	shared, foreign := 0, 0
	for _, field := range answer.Fields {
		if object.Field(field.Wire) != nil {
			shared++
		} else if !isAcknowledgement(field) || d.dialect != api.Plain {
			foreign++
		}
	}
	return shared >= foreign
}
