package yaml

import (
	"cmp"
	"strings"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// mostLookups bounds the references in one stack's name: variables may refer to each other in a ring.
const mostLookups = 32

// StackReferences names the stacks that a program is sure to read, as far as its text and
// info.Config tell. It runs nothing, so it knows none of a compiler's, a component's or a condition's.
func StackReferences(proj *project.Project, info program.Info) (names []string) {
	if proj.Runtime.Name != "yaml" || proj.Runtime.Compiler != "" {
		return nil
	}
	document := proj.Document
	if files := programFiles(proj); len(files) > 0 {
		document, _ = yamldoc.Read(files[0], files[0]) // the run reports its problems
	}
	resources := document.Get("resources")
	if resources == nil {
		return nil
	}
	for _, field := range resources.Fields {
		r := field.Value
		if kind := r.Get("type"); kind == nil || kind.Text != urn.StackReferenceType || r.Get("when") != nil || r.Get("forEach") != nil {
			continue
		}
		properties := r.Get("properties")
		named := properties.Get("name")
		if named == nil && !properties.IsNull() && (properties.Kind != yamldoc.Map || len(properties.Fields) > 0) {
			continue // an expression
		}
		text := &staticText{document: document, info: info}
		if name, known := text.of(cmp.Or(named, r.Get("name"), &yamldoc.Node{Kind: yamldoc.String, Text: field.Key})); known {
			names = append(names, name)
		}
	}
	return names
}

// staticText works out a string that is made of config, the stack's own names, and variables like that.
type staticText struct {
	document *yamldoc.Node
	info     program.Info
	lookups  int
}

func (t *staticText) of(node *yamldoc.Node) (text string, known bool) {
	if !node.IsScalar() || strings.Contains(node.Text, "$$") {
		return "", false
	}
	for rest := node.Text; ; {
		before, reference, found := strings.Cut(rest, "${")
		if text += before; !found {
			return text, true
		}
		path, after, err := parseAccess(reference)
		if t.lookups++; err != nil || t.lookups > mostLookups {
			return "", false
		}
		part, known := t.lookUp(path)
		if !known {
			return "", false
		}
		text, rest = text+part, after
	}
}

func (t *staticText) lookUp(path value.Path) (text string, known bool) {
	name := path[0].Key
	if name == "pulumi" && len(path) == 2 {
		text, known = map[string]string{"stack": t.info.Stack, "project": t.info.Project, "organization": t.info.Organization}[path[1].Key]
		return text, known
	}
	if variable := t.document.Get("variables").Get(name); variable != nil && len(path) == 1 {
		return t.of(variable)
	} else if variable != nil || t.document.Get("resources").Get(name) != nil {
		return "", false
	}
	setting, _ := t.info.Config.Get(t.info.Project + ":" + name).At(path[1:])
	return setting.Text(), setting.Kind() == value.KindString && !setting.IsSecret()
}
