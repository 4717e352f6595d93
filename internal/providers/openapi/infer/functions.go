package infer

import (
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/naming"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
)

// findFunctions makes one of each GET that returns JSON. Their tokens are bare names, and they have no inputs yet.
func (n *inference) findFunctions() (functions []*model.Function) {
	reads, lists := map[*api.Operation]string{}, map[string]string{}
	for _, d := range n.drafts {
		if d.problem != "" {
			continue
		}
		if collection, isItem := collectionOf(d.get.Path); isItem {
			lists[collection] = d.name
		}
		reads[d.get] = d.name
	}
	var ofResources, others []claimant
	for _, op := range n.operations {
		if op.Method != http.MethodGet || op.Problem != "" || op.Result == nil {
			continue
		}
		f := &model.Function{Operation: op, Description: op.Description}
		if functions = append(functions, f); reads[op] != "" {
			ofResources = append(ofResources, claimant{op, "get", reads[op], &f.Token})
			continue
		}
		f.Paging = pagingOf(op)
		c := claimant{op, "get", naming.Pascal(lastLiteral(op.Path)), &f.Token}
		switch listed := lists[outline(op.Path)]; {
		case listed != "":
			ofResources = append(ofResources, claimant{op, "list", plural(listed), &f.Token})
			continue
		case f.Paging != nil || isList(op.Result):
			c.verb = "list"
		case strings.HasSuffix(outline(op.Path), "}"):
			c.noun = singular(c.noun)
		}
		others = append(others, c)
	}
	taken := names{}
	assignNames(ofResources, taken)
	assignNames(others, taken)
	return functions
}

func (n *inference) addArguments(f *model.Function) {
	d, taken := &draft{dialect: n.dialect}, names{}
	for _, param := range f.Operation.Params {
		turnsPages := f.Paging != nil && param.In == "query" && slices.Contains([]string{f.Paging.PageParam, f.Paging.OffsetParam, f.Paging.TokenParam}, param.Name)
		if !isAutomatic(param) && !turnsPages {
			f.Inputs = append(f.Inputs, d.paramInput(f.Operation, param, taken))
		}
	}
	setAliases(f.Inputs)
}

// pagingOf goes by the usual names, where the specification says nothing.
func pagingOf(op *api.Operation) *api.Paging {
	if op.Paging != nil {
		return op.Paging
	}
	paging := &api.Paging{}
	if !isList(op.Result) {
		lists := slices.DeleteFunc(slices.Clone(op.Result.Fields), func(f *api.Field) bool { return !isList(f.Shape) })
		if len(lists) > 1 {
			lists = slices.DeleteFunc(lists, func(f *api.Field) bool {
				return slices.Contains([]string{"errors", "messages", "warnings", "included", "links"}, f.Wire)
			})
		}
		if len(lists) != 1 || op.Result.Field("id") != nil || op.Result.Field("name") != nil {
			return nil
		}
		paging.Items = []string{lists[0].Wire}
	}
	query := func(names ...string) *api.Param {
		return first(op.Params, func(p *api.Param) bool { return p.In == "query" && slices.Contains(names, folded(p.Name)) })
	}
	token := query("pagetoken", "cursor", "after", "nexttoken", "continuationtoken", "marker")
	nextToken := pageField(op.Result, "nextpagetoken", "nextcursor", "nexttoken", "continuationtoken", "nextmarker", "endcursor", "cursor", "after", "next")
	nextLink := pageField(op.Result, "nextlink", "odatanextlink", "nexturl", "nextpageurl", "next")
	page, offset := query("page", "pagenumber"), query("offset", "skip")
	switch {
	case token != nil && nextToken != nil && (!slices.Equal(nextToken, nextLink) || !isLink(op.Result, nextLink)):
		paging.TokenParam, paging.NextToken = token.Name, nextToken
	case nextLink != nil:
		paging.NextLink = nextLink
	case page != nil && !startsAtZero(page.Shape):
		paging.PageParam = page.Name
	case offset != nil:
		paging.OffsetParam = offset.Name
	case page != nil, paging.Items != nil:
		return nil
	}
	return paging
}

func startsAtZero(page *api.Shape) bool {
	if page == nil || !page.Default.IsNull() {
		return page != nil && page.Default.Text() == "0"
	}
	return page.Minimum.Text() == "0" && !page.ExclusiveMinimum
}

func isLink(page *api.Shape, path []string) bool {
	shape := page.At(path)
	return path[0] == "links" || (shape != nil && (strings.HasPrefix(shape.Format, "ur") || hasWord(shape.Description, "url", "link")))
}

// pageField finds text in a page, or in one of its objects, by the first of some folded names.
func pageField(page *api.Shape, names ...string) []string {
	for _, name := range names {
		matches := func(f *api.Field) bool { return folded(f.Wire) == name && isScalar(f.Shape) && !isNumber(f.Shape) }
		for _, field := range page.Fields {
			if matches(field) {
				return []string{field.Wire}
			} else if isObject(field.Shape) && slices.ContainsFunc(field.Shape.Fields, matches) {
				return []string{field.Wire, first(field.Shape.Fields, matches).Wire}
			}
		}
	}
	return nil
}
