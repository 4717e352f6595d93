package yaml

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const pluginFile = "PulumiPlugin.yaml"

// PackageOptions place a package of components.
type PackageOptions struct {
	// Name starts the package's tokens. If empty, it is the name in the package's files.
	Name           string
	Dir            string
	Implementation providers.Implementation
	// AskedVersion is the version that the program names, if any.
	AskedVersion string
	// Env is accepted as for other component packages. YAML reads no variable and starts no process.
	Env []string
}

// A componentPackage is a folder of components, and their schema.
type componentPackage struct {
	options    PackageOptions
	components map[string]*component // by token
	warnings   diag.List
}

// A component is the source of one type.
type component struct {
	schema.Resource
	node   *yamldoc.Node
	inputs []project.ConfigDecl
	// computed holds the defaults that are expressions.
	computed map[string]*yamldoc.Node
}

// NewPackage reads the components in a folder's .yaml files. Its providers implement
// program.Constructor. A component's body is checked when it is first used.
func NewPackage(options PackageOptions) (providers.Package, error) {
	entries, err := os.ReadDir(options.Dir)
	if err != nil {
		return nil, err
	}
	p, found, name := &parser{}, map[string]yamldoc.Field{}, options.Name
	for _, entry := range entries {
		if entry.IsDir() || filepath.Ext(entry.Name()) != ".yaml" {
			continue
		}
		path := filepath.Join(options.Dir, entry.Name())
		document, problems := yamldoc.Read(path, path)
		p.report(problems...)
		p.checkPackageKeys(document)
		name = cmp.Or(name, p.literal(document.Get("name"), "name"))
		for _, field := range p.entries(document.Get("components"), "components") {
			if other, twice := found[field.Key]; twice {
				p.report(diag.Errorf(field.KeyPos, "the component %q is already declared at %s", field.Key, other.KeyPos))
			}
			found[field.Key] = field
		}
	}
	if at := (diag.Pos{File: filepath.Join(options.Dir, pluginFile)}); name == "" {
		p.report(diag.Errorf(at, "the package needs a name"))
	} else if len(found) == 0 && p.problems.Err() == nil {
		p.report(diag.Errorf(at, "the package has no components").WithHint("Declare them under components, in any .yaml file of this folder."))
	}
	options.Name = name
	pkg := &componentPackage{options: options, components: map[string]*component{}}
	for key, field := range found {
		token := name + ":index:" + key
		pkg.components[token] = p.component(token, field)
	}
	if pkg.warnings = tidy(p.problems); pkg.warnings.Err() != nil {
		return nil, pkg.warnings.Err()
	}
	return pkg, nil
}

// checkPackageKeys refuses what a package's file would hold in vain. A file that has no
// components and is not the manifest may be anything, such as data.
func (p *parser) checkPackageKeys(document *yamldoc.Node) {
	if document == nil || document.Get("components") == nil && filepath.Base(document.Pos.File) != pluginFile {
		return
	}
	known := append([]string{"components", "requiredPulumiVersion"}, descriptiveKeys...)
	for _, field := range document.Fields {
		switch {
		case field.Key == "requiredPulumiVersion":
			p.reportAt(field.Value.Pos, project.CheckPulumiVersion(p.literal(field.Value, field.Key)))
		case slices.Contains(known, field.Key), field.Value.IsNull(), strings.HasPrefix(field.Key, "x-"), strings.HasPrefix(field.Key, "."):
		case field.Key == "config", slices.Contains(programKeys, field.Key):
			p.report(diag.Errorf(field.KeyPos, "%q cannot be at the top of a package's file", field.Key).WithHint("Move it into a component."))
		case field.Key == "packages" && filepath.Base(document.Pos.File) == pluginFile: // the catalog reads them
		case field.Key == "packages":
			p.report(diag.Errorf(field.KeyPos, "packages cannot be declared in this file").WithHint("Move them to %s.", pluginFile))
		case !field.Value.Anchored:
			p.report(diag.Warningf(field.KeyPos, "unknown key %q", field.Key).WithHint("%s", diag.Suggest(field.Key, known)))
		}
	}
}

// component infers a component's schema: its inputs as declared, and outputs of any type.
func (p *parser) component(token string, field yamldoc.Field) *component {
	if field.Key == "" || strings.ContainsAny(field.Key, ":$") {
		p.report(diag.Errorf(field.KeyPos, "%q cannot be the name of a type", field.Key))
	}
	keys := p.keys(field.Value, "a component", "name", "description", "inputs", "variables", "resources", "outputs", pulumiName)
	c := &component{
		Resource: schema.Resource{
			Token: token, Component: true,
			Inputs: &schema.Type{Kind: schema.Object, Verbatim: true}, Outputs: &schema.Type{Kind: schema.Object},
		},
		node: &yamldoc.Node{Kind: yamldoc.Map, Pos: field.Value.Pos},
	}
	for key, node := range keys {
		c.node.Fields = append(c.node.Fields, yamldoc.Field{Key: key, Value: node})
	}
	if description := keys["description"]; description != nil {
		c.Description = description.Text
	}
	plain, computed := p.withoutComputedDefaults(keys["inputs"])
	inputs, problems := project.ParseConfigDecls(plain)
	p.report(problems...)
	c.inputs, c.computed = inputs, computed
	for _, input := range inputs {
		c.Inputs.Properties = append(c.Inputs.Properties, &schema.Property{
			Name: input.Name, Type: inputType(input.Type), Secret: input.Secret, Description: input.Description,
			Required: input.DefaultNode == nil && computed[input.Name] == nil,
		})
	}
	for _, output := range p.entries(keys["outputs"], "outputs") {
		c.Outputs.Properties = append(c.Outputs.Properties, &schema.Property{Name: output.Key})
	}
	return c
}

func inputType(declared *project.ConfigType) *schema.Type {
	if declared == nil {
		return nil
	}
	kind := map[value.Kind]schema.Kind{
		value.KindBool: schema.Bool, value.KindNumber: schema.Number, value.KindString: schema.String,
		value.KindList: schema.List, value.KindMap: schema.Map,
	}[declared.Kind]
	if declared.Integer {
		kind = schema.Integer
	}
	return &schema.Type{Kind: kind, Elem: inputType(declared.Items), Verbatim: true}
}

func (c *componentPackage) Implementation() providers.Implementation       { return c.options.Implementation }
func (*componentPackage) Traits() providers.Traits                         { return providers.Traits{} }
func (c *componentPackage) Schema(context.Context) (schema.Package, error) { return c, nil }
func (*componentPackage) Close() error                                     { return nil }

func (c *componentPackage) Start(_ context.Context, options providers.StartOptions) (providers.Provider, error) {
	for _, warning := range c.warnings {
		options.Log(warning)
	}
	return &componentProvider{pkg: c, dir: options.Dir, prepared: map[*component]*preparation{}}, nil
}

func (c *componentPackage) Name() string        { return c.options.Name }
func (*componentPackage) Config() *schema.Type  { return &schema.Type{Kind: schema.Object} }
func (c *componentPackage) Resources() []string { return slices.Sorted(maps.Keys(c.components)) }
func (*componentPackage) Functions() []string   { return nil }

func (c *componentPackage) Resource(token string) (*schema.Resource, error) {
	if found := c.components[token]; found != nil {
		return &found.Resource, nil
	}
	return nil, &schema.NotFoundError{Token: token}
}

func (*componentPackage) Function(token string) (*schema.Function, error) {
	return nil, &schema.NotFoundError{Token: token}
}

var errOnlyComponents = errors.New("a package written in YAML has components only: no custom resources, functions or methods")
