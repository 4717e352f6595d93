// Package infer finds the resources and functions of an API. A wrong guess about an object's address
// could delete another object, so what is unsure is left out, with the reason.
package infer

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/overlay"
)

type inference struct {
	dialect    api.Dialect
	operations []*api.Operation
	routes     map[string]route
	drafts     []*draft
	// reasons say why operations are not used, where there is more to say than usual.
	reasons map[*api.Operation]string
	// unfixed is a shape with no field Immutable.
	unfixed func(*api.Shape) *api.Shape
	// problems are the overlay's.
	problems diag.List
}

// Package infers a package, and leaves its arguments unchanged. Corrections may be nil; only
// they can cause an error, which is a diag.List.
func Package(name string, from *api.API, corrections *overlay.Overlay) (*model.Package, error) {
	corrections = cmp.Or(corrections, &overlay.Overlay{})
	pkg := &model.Package{Header: model.Header{Name: name, Service: from.Service}}
	pkg.BaseURL, pkg.Dialect = cmp.Or(corrections.BaseURL, from.BaseURL), *cmp.Or(corrections.Dialect, &from.Dialect)
	n := &inference{dialect: pkg.Dialect, operations: prepare(from.Operations), routes: map[string]route{}, reasons: map[*api.Operation]string{}}
	n.unfixed = copier(func(field *api.Field) { field.Immutable = "" })
	n.findDrafts()
	n.nameDrafts()
	n.correctDrafts(corrections.Resources)
	for _, d := range n.drafts {
		if r := n.resourceOf(d); r != nil {
			r.Token = name + ":index:" + d.name
			pkg.Resources = append(pkg.Resources, r)
		}
	}
	pkg.Functions = n.findFunctions()
	n.correctFunctions(pkg.Functions, corrections.Functions)
	if len(n.problems) > 0 {
		n.problems.Sort()
		return nil, n.problems
	}
	for _, f := range pkg.Functions {
		f.Token = name + ":index:" + f.Token
		n.addArguments(f)
	}
	slices.SortFunc(pkg.Resources, func(a, b *model.Resource) int { return strings.Compare(a.Token, b.Token) })
	slices.SortFunc(pkg.Functions, func(a, b *model.Function) int { return strings.Compare(a.Token, b.Token) })
	n.account(pkg)
	return pkg, nil
}

// nameDrafts names those that are resources without an overlay, so that one changes no other type's name.
func (n *inference) nameDrafts() {
	var claimants []claimant
	for _, d := range n.drafts {
		if _, err := d.build(); err != nil {
			d.problem = err.Error()
		} else {
			claimants = append(claimants, claimant{op: d.get, noun: d.noun(), name: &d.name})
		}
	}
	assignNames(claimants, names{})
}

// resourceOf is nil for a draft that is left out.
func (n *inference) resourceOf(d *draft) *model.Resource {
	if d.problem != "" {
		return nil
	}
	b, err := d.build()
	if err != nil { // it has been built without the overlay
		n.fail(d.fix.Target, "", "%s is no resource: %v", d.fix.Target.Text, err)
		return nil
	}
	c := correction{n, b}
	c.correctReading()
	for _, in := range b.Inputs {
		in.Change, in.Why = b.changeOf(in)
		// Azure marks what is fixed in a part of an object, which can be removed and added again.
		if n.dialect == api.Azure {
			in.Shape = n.unfixed(in.Shape)
		}
	}
	c.correctProperties()
	b.withholdFixed()
	return b.Resource
}

// account lists the settings that inputs share, and the operations that nothing uses.
func (n *inference) account(pkg *model.Package) {
	used := map[*api.Operation]bool{}
	use := func(inputs []*model.Input, op *api.Operation) {
		used[op] = true
		for _, in := range inputs {
			param := op.Param(in.Param)
			if param != nil && isShared(n.dialect, in, param) && !slices.ContainsFunc(pkg.Shared, func(s model.Shared) bool { return s.Name == in.Name }) {
				pkg.Shared = append(pkg.Shared, model.Shared{Name: in.Name, Description: in.Description})
			}
		}
	}
	for _, r := range pkg.Resources {
		for _, op := range (&draft{creates: r.Creates, get: r.Get, update: r.Update, delete: r.Delete}).operations() {
			use(r.Inputs, op)
		}
	}
	for _, f := range pkg.Functions {
		use(f.Inputs, f.Operation)
	}
	for _, d := range n.drafts {
		for _, op := range d.operations() {
			if d.problem != "" && (len(d.creates) > 0 || (op != d.get && !isList(d.get.Result) && (op.Method != http.MethodPut || op.Body != nil))) {
				n.reasons[op] = d.problem
			}
		}
		for _, op := range n.routes[outline(d.get.Path)] {
			if d.problem == "" && d.update != nil && (op.Method == http.MethodPut || op.Method == http.MethodPatch) {
				n.reasons[op] = d.name + " is updated by " + d.update.Method
			}
		}
	}
	for _, op := range n.operations {
		if !used[op] {
			pkg.Omitted = append(pkg.Omitted, model.Omission{Method: op.Method, Path: op.Path, Reason: cmp.Or(op.Problem, n.reasons[op], n.usualReason(op))})
		}
	}
}

func (n *inference) usualReason(op *api.Operation) string {
	at := outline(op.Path)
	switch {
	case op.Method == http.MethodGet:
		return "it returns no JSON"
	case op.Deprecated:
		return "it is deprecated"
	case n.routes[at][op.Method] != op:
		return "it repeats " + n.routes[at][op.Method].String()
	case op.Method == http.MethodPost && n.routes[at+"/{}"][http.MethodDelete] != nil && n.routes[at+"/{}"][http.MethodGet] == nil:
		return "no GET reads one of the objects that it creates"
	case op.Method == http.MethodPost:
		return "it is an action, or no path is known to read what it creates"
	case n.routes[at][http.MethodGet] == nil:
		return "its path has no GET"
	case op.Method == http.MethodPut && op.Body == nil:
		return "it takes no body, so it is an action or a link between objects"
	}
	return "it is not part of an object's create, read, update or delete"
}
