package infer

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/overlay"
	"github.com/corbel-iac/corbel/internal/schema"
)

var text = &api.Shape{Kind: schema.String}

// object takes fields that are text, or else numbers (#) or lists (*), and may be required (!) or read-only (^).
func object(name, fields string, more ...*api.Field) *api.Shape {
	shape := &api.Shape{Kind: schema.Object, Name: name}
	for _, spec := range strings.Fields(fields) {
		f := field(strings.TrimRight(spec, "#*!^"), text)
		if f.Required, f.ReadOnly = strings.Contains(spec, "!"), strings.Contains(spec, "^"); strings.Contains(spec, "#") {
			f.Shape = &api.Shape{Kind: schema.Integer}
		} else if strings.Contains(spec, "*") {
			f.Shape = listOf(text)
		}
		shape.Fields = append(shape.Fields, f)
	}
	shape.Fields = append(shape.Fields, more...)
	return shape
}

func field(wire string, shape *api.Shape) *api.Field {
	return &api.Field{Wire: wire, Name: api.CamelCase(wire), Shape: shape}
}

func listOf(elem *api.Shape) *api.Shape { return &api.Shape{Kind: schema.List, Elem: elem} }

// op takes "METHOD PATH", and then query parameters.
func op(line string, body, result *api.Shape) *api.Operation {
	parts := strings.Fields(line)
	o := &api.Operation{Method: parts[0], Path: parts[1], Body: body, Result: result}
	for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(o.Path, -1) {
		o.Params = append(o.Params, &api.Param{Name: match[1], In: "path", Required: true, Shape: text})
	}
	for _, name := range parts[2:] {
		o.Params = append(o.Params, &api.Param{Name: name, In: "query", Shape: text})
	}
	return o
}

func item(path string, patch, result *api.Shape) []*api.Operation {
	ops := []*api.Operation{op("GET "+path, nil, result), op("DELETE "+path, nil, nil)}
	if patch != nil {
		ops = append(ops, op("PATCH "+path, patch, result))
	}
	return ops
}

func inferred(dialect api.Dialect, corrections string, ops []*api.Operation) (*model.Package, error) {
	parsed, err := overlay.Parse("fix.yaml", []byte("version: 1\n"+corrections))
	if err != nil {
		return nil, err
	}
	return Package("p", &api.API{Service: api.Service{Dialect: dialect}, Operations: ops}, parsed)
}

func mustInfer(t *testing.T, dialect api.Dialect, corrections string, ops []*api.Operation) *model.Package {
	t.Helper()
	pkg, err := inferred(dialect, corrections, ops)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// summary has a line for each resource: its keys, and its inputs. These may be required (!), secret ($)
// or not read back (~), and may replace (/) or be suspected to (?).
func summary(pkg *model.Package) string {
	var lines []string
	for _, r := range pkg.Resources {
		line := strings.TrimPrefix(r.Token, "p:index:")
		for _, key := range r.Keys {
			var sources []string
			for _, source := range key.Sources {
				sources = append(sources, source.Input+strings.Join(append([]string{""}, source.At...), ".")+strings.Repeat("$", source.Segment))
			}
			line += fmt.Sprintf(" {%s}", strings.Join(sources, " "))
		}
		for _, in := range r.Inputs {
			line += " " + in.Name + mark(in.Required, "!") + mark(in.Secret, "$") + mark(in.Param == "" && in.ReadAt == nil, "~") + []string{"", "/", "?"}[in.Change]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func mark(when bool, sign string) string {
	if when {
		return sign
	}
	return ""
}

func expect(t *testing.T, got any, want ...string) {
	t.Helper()
	if fmt.Sprint(got) != strings.Join(want, "\n") {
		t.Errorf("got:\n%v\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}
