package infer

import (
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/overlay"
)

// This file applies what an overlay says about types, operations and functions.

func (n *inference) fail(at overlay.Word, hint, format string, args ...any) {
	n.problems = append(n.problems, diag.Errorf(at.Pos, format, args...).WithHint("%s", hint))
}

// unknown reports a word that is none of some choices.
func (n *inference) unknown(word overlay.Word, what string, choices []string) {
	n.fail(word, diag.Suggest(word.Text, choices), "%q matches no %s", word.Text, what)
}

func (n *inference) correctDrafts(fixes []*overlay.Resource) {
	for _, fix := range fixes {
		switch d := n.target(fix); {
		case d == nil:
		case d.fix.Target.Text != "":
			n.fail(fix.Target, "Join the two entries.", "%s is the same type as %s", fix.Target.Text, d.fix.Target.Text)
		case fix.Exclude:
			d.fix, d.problem = fix, "the overlay excludes it"
		default:
			d.fix, d.problem = fix, ""
			n.correctOperations(d)
		}
	}
	taken := names{"provider": true}
	for _, d := range n.drafts {
		if d.name != "" && d.fix.Name.Text == "" && !d.fix.Exclude {
			taken[strings.ToLower(d.name)] = true
		}
	}
	var unnamed []claimant
	for _, d := range n.drafts {
		if name := d.fix.Name; taken[strings.ToLower(name.Text)] {
			n.fail(name, "", "the name %s is taken", name.Text)
		} else if name.Text != "" {
			d.name, taken[strings.ToLower(name.Text)] = name.Text, true
		} else if d.name == "" && d.problem == "" {
			unnamed = append(unnamed, claimant{op: d.get, noun: d.noun(), name: &d.name})
		}
	}
	assignNames(unnamed, taken)
}

func (n *inference) target(fix *overlay.Resource) *draft {
	var choices []string
	for _, d := range n.drafts {
		if d.name != "" {
			choices = append(choices, d.name)
		}
		if choices = append(choices, d.get.Path); (d.name != "" && d.name == fix.Target.Text) || outline(d.get.Path) == outline(fix.Target.Text) {
			return d
		}
	}
	n.unknown(fix.Target, "type, and no path that has a GET", choices)
	return nil
}

func (n *inference) correctOperations(d *draft) {
	if d.fix.Read.Text != "" {
		n.setOperation(&d.get, d.fix.Read, http.MethodGet)
		// What is left of the old path must not be given the new one's keys.
		if item := n.routes[outline(d.get.Path)]; d.delete == nil || outline(d.delete.Path) != outline(d.get.Path) {
			d.delete = item[http.MethodDelete]
		}
	}
	if len(d.fix.Creates) > 0 {
		d.creates = nil
	}
	for _, word := range d.fix.Creates {
		var create *api.Operation
		if n.setOperation(&create, word, http.MethodPost, http.MethodPut); create == nil {
			continue
		} else if len(d.creates) > 0 && !sameSchema(create.Body, d.creates[0].Body) {
			n.fail(word, "", "%s does not take the same body as %s", create, d.creates[0])
		}
		d.creates = append(d.creates, create)
	}
	d.update = d.chooseUpdate(n.routes[outline(d.get.Path)])
	n.setOperation(&d.update, d.fix.Update, http.MethodPatch, http.MethodPut, http.MethodPost, overlay.None)
	n.setOperation(&d.delete, d.fix.Delete, http.MethodDelete, http.MethodPost, overlay.None)
	if d.fix.Resend && d.update == nil {
		n.fail(d.fix.Target, "", "%s has no update for `resend` to apply to", d.fix.Target.Text)
	}
}

// setOperation sets the one that a word names, if it names one.
func (n *inference) setOperation(to **api.Operation, word overlay.Word, methods ...string) {
	method, path, _ := strings.Cut(word.Text, " ")
	switch op := n.routes[outline(strings.TrimSpace(path))][method]; {
	case word.Text == "":
	case !slices.Contains(methods, method):
		n.fail(word, "", "%q must start with one of %s", word.Text, strings.Join(methods, ", "))
	case op != nil || word.Text == overlay.None:
		*to = op
	default:
		var choices []string
		for _, op := range n.operations {
			choices = append(choices, op.String())
		}
		n.unknown(word, "operation", choices)
	}
}

func (n *inference) correctFunctions(functions []*model.Function, fixes []*overlay.Function) {
	var choices []string
	for _, f := range functions {
		choices = append(choices, f.Token, f.Operation.Path)
	}
	for _, fix := range fixes {
		f := first(functions, func(f *model.Function) bool {
			return f.Token == fix.Target.Text || outline(f.Operation.Path) == outline(fix.Target.Text)
		})
		if f == nil {
			n.unknown(fix.Target, "function", choices)
		} else if f.Paging = nil; fix.Paging != nil {
			f.Paging = n.paging(f.Operation, fix)
		}
	}
}

func (n *inference) paging(op *api.Operation, fix *overlay.Function) *api.Paging {
	var queries []string
	for _, param := range op.Params {
		if param.In == "query" {
			queries = append(queries, param.Name)
		}
	}
	query := func(word overlay.Word) string {
		if word.Text != "" && !slices.Contains(queries, word.Text) {
			n.unknown(word, "query parameter of "+op.String(), queries)
		}
		return word.Text
	}
	given := fix.Paging
	paging := &api.Paging{
		Items: n.responseField(op, given.Items), NextLink: n.responseField(op, given.NextLink), NextToken: n.responseField(op, given.NextToken),
		TokenParam: query(given.TokenParam), PageParam: query(given.Page), OffsetParam: query(given.Offset),
	}
	if (given.Items.Text == "" || paging.Items != nil) && !isList(op.Result.At(paging.Items)) {
		n.fail(fix.Target, "", "`items` must name the list in what %s returns", op)
	}
	return paging
}

// responseField is the path that a word with dots stands for in an operation's result, or nil.
func (n *inference) responseField(op *api.Operation, word overlay.Word) (path []string) {
	if word.Text == "" {
		return nil
	} else if op.Result.Field(word.Text) != nil {
		return []string{word.Text}
	}
	shape := op.Result
	for part := range strings.SplitSeq(word.Text, ".") {
		field, choices := fieldNamed(shape, part)
		if field == nil {
			n.unknown(overlay.Word{Text: part, Pos: word.Pos}, "field of what "+op.String()+" returns", choices)
			return nil
		}
		path, shape = append(path, field.Wire), field.Shape
	}
	return path
}

// fieldNamed finds a field by either spelling, or else lists the names that there are.
func fieldNamed(shape *api.Shape, name string) (found *api.Field, choices []string) {
	if shape == nil {
		return nil, nil
	}
	for _, field := range shape.Fields {
		if choices = append(choices, field.Name); field.Wire == name || field.Name == name {
			return field, nil
		}
	}
	return nil, choices
}
