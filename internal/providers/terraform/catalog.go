package terraform

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/schema"
)

// catalog is a provider's schema. It implements schema.Package.
type catalog struct {
	name, prefix string
	capabilities *tfplugin.ServerCapabilities
	meta         *tfplugin.DynamicValue // what to send as provider_meta
	config       *typ
	configSchema *schema.Type
	resources    index[resourceType]
	functions    index[function]
}

// index finds things that are decoded when first asked for.
type index[T any] struct {
	tokens   []string
	byToken  map[string]func() (*T, error)
	byTFName map[string]func() (*T, error)
}

func newIndex[T any](size int) index[T] {
	return index[T]{byToken: make(map[string]func() (*T, error), size), byTFName: make(map[string]func() (*T, error), size)}
}

func (x *index[T]) add(token, tfName string, decode func() (*T, error)) {
	once := sync.OnceValues(func() (*T, error) {
		decoded, err := decode()
		if err != nil {
			return nil, fmt.Errorf("the provider's schema of %s is invalid: %w", tfName, err)
		}
		return decoded, nil
	})
	x.tokens, x.byToken[token] = append(x.tokens, token), once
	if x.byTFName[tfName] == nil {
		x.byTFName[tfName] = once
	}
}

// find takes a canonical token, or PACKAGE:NAME with Terraform's name, whole or without prefix.
func (x *index[T]) find(c *catalog, token string) (*T, error) {
	found := x.byToken[token]
	if name, ours := strings.CutPrefix(token, c.name+":"); found == nil && ours {
		name = strings.TrimPrefix(name, "index:")
		if found = x.byTFName[name]; found == nil {
			found = x.byTFName[c.prefix+"_"+name]
		}
	}
	if found == nil {
		return nil, &schema.NotFoundError{Token: token}
	}
	return found()
}

// resourceType is one managed resource type.
type resourceType struct {
	*typ
	tfName      string
	version     int64
	fingerprint string // changes with the schema
	identity    *tfplugin.ResourceIdentitySchema
	deprecated  string
	id          *field // supplies the ID; may be nil
	// hasWriteOnly and hasBoxed spare most types a pass over their values.
	hasWriteOnly, hasBoxed bool
	schema                 schema.Resource
}

// function is a data source, or a function that the provider defines.
type function struct {
	tfName     string
	arguments  *typ
	deprecated string
	schema     schema.Function
	// The rest is set only for a provider's function.
	parameters []*field
	variadic   bool
	result     *typ
}

func newCatalog(options Options, replies schemaReplies) (*catalog, error) {
	name := options.Name
	var reply tfplugin.GetProviderSchema_Response
	var identities tfplugin.GetResourceIdentitySchemas_Response
	if err := errors.Join(proto.Unmarshal(replies.schema, &reply), proto.Unmarshal(replies.identities, &identities)); err != nil {
		return nil, err
	}
	for _, d := range reply.GetDiagnostics() {
		if d.GetSeverity() != tfplugin.Diagnostic_WARNING {
			return nil, errors.New(messageOf(d))
		}
	}
	config, err := blockType(reply.GetProvider().GetBlock())
	if err != nil {
		return nil, err
	}
	resources, dataSources := reply.GetResourceSchemas(), reply.GetDataSourceSchemas()
	c := &catalog{
		name: name, prefix: commonPrefix(name, resources), capabilities: reply.GetServerCapabilities(),
		config: config, configSchema: config.describe(true),
		resources: newIndex[resourceType](len(resources)), functions: newIndex[function](len(dataSources)),
	}
	if reply.GetProviderMeta() != nil {
		c.meta = null()
	}

	unwanted := func(tfName string, _ []byte) bool {
		return slices.Contains(options.Excludes, tfName) || len(options.Includes) > 0 && !slices.Contains(options.Includes, tfName)
	}
	maps.DeleteFunc(resources, unwanted)
	maps.DeleteFunc(dataSources, unwanted)

	names := tokens{name, make(map[string]bool, len(resources))}
	for _, tfName := range sortedKeys(resources) {
		token := names.claim(resourceName(name, c.prefix, tfName, resources))
		c.resources.add(token, tfName, func() (*resourceType, error) {
			return c.decodeResource(token, tfName, resources[tfName], identities.GetIdentitySchemas()[tfName])
		})
	}
	clear(names.taken)
	for _, tfName := range sortedKeys(dataSources) {
		token := names.claim("get" + pascalCase(withoutPrefix(tfName, c.prefix)))
		c.functions.add(token, tfName, func() (*function, error) { return decodeDataSource(token, tfName, dataSources[tfName]) })
	}
	for _, tfName := range sortedKeys(reply.GetFunctions()) {
		token := names.claim(lowerFirst(pascalCase(tfName)))
		c.functions.add(token, tfName, func() (*function, error) { return decodeFunction(token, tfName, reply.GetFunctions()[tfName]) })
	}
	return c, nil
}

func decodeBlock(encoded []byte) (*tfplugin.Schema, *typ, error) {
	var decoded tfplugin.Schema
	if err := proto.Unmarshal(encoded, &decoded); err != nil {
		return nil, nil, err
	}
	t, err := blockType(decoded.GetBlock())
	return &decoded, t, err
}

func (c *catalog) decodeResource(token, tfName string, encoded []byte, identity *tfplugin.ResourceIdentitySchema) (*resourceType, error) {
	decoded, t, err := decodeBlock(encoded)
	if err != nil {
		return nil, err
	}
	block, sum := decoded.GetBlock(), sha256.Sum256(encoded)
	r := &resourceType{
		typ: t, tfName: tfName, version: decoded.GetVersion(), fingerprint: hex.EncodeToString(sum[:8]), identity: identity,
		deprecated:   deprecation(block.GetDeprecated(), block.GetDeprecationMessage()),
		id:           renameReserved(t, c.name, withoutPrefix(tfName, c.prefix)),
		hasWriteOnly: t.has(func(_ *typ, f *field) bool { return f != nil && f.writeOnly }),
		hasBoxed:     t.has(func(t *typ, _ *field) bool { return t.boxed }),
	}
	// Among the outputs, id always means the resource's ID.
	outputs := t.describe(false)
	outputs.Properties = slices.DeleteFunc(outputs.Properties, func(p *schema.Property) bool { return p.Name == "id" })
	if renamed := outputs.Property("id"); renamed != nil {
		renamed.Alias = ""
	}
	r.schema = schema.Resource{Token: token, Description: block.GetDescription(), Inputs: t.describe(true), Outputs: outputs, Version: r.version}
	return r, nil
}

func decodeDataSource(token, tfName string, encoded []byte) (*function, error) {
	decoded, t, err := decodeBlock(encoded)
	if err != nil {
		return nil, err
	}
	block := decoded.GetBlock()
	return &function{
		tfName: tfName, arguments: t, deprecated: deprecation(block.GetDeprecated(), block.GetDeprecationMessage()),
		schema: schema.Function{Token: token, Description: block.GetDescription(), Inputs: t.describe(true), Outputs: t.describe(false)},
	}, nil
}

// resultProperty holds a function's result, unless that is an object.
const resultProperty = "result"

func decodeFunction(token, tfName string, encoded []byte) (*function, error) {
	var decoded tfplugin.Function
	if err := proto.Unmarshal(encoded, &decoded); err != nil {
		return nil, err
	}
	result, err := parseType(decoded.GetReturn().GetType())
	if err != nil {
		return nil, err
	}
	f := &function{tfName: tfName, result: result, deprecated: decoded.GetDeprecationMessage(), variadic: decoded.GetVariadicParameter() != nil}
	parameters := decoded.GetParameters()
	if f.variadic {
		parameters = append(parameters, decoded.GetVariadicParameter())
	}
	for i, parameter := range parameters {
		t, err := parseType(parameter.GetType())
		if err != nil {
			return nil, err
		}
		required := !parameter.GetAllowNullValue()
		if parameter == decoded.GetVariadicParameter() {
			t, required = &typ{kind: kindList, elem: t}, false
		}
		// Terraform passes arguments by position, so their names may be missing or repeated.
		base := cmp.Or(parameter.GetName(), "arg"+strconv.Itoa(i+1))
		name := base
		for n := 2; slices.ContainsFunc(f.parameters, func(other *field) bool { return other.name == camelCase(name) }); n++ {
			name = base + strconv.Itoa(n)
		}
		f.parameters = append(f.parameters, &field{
			tfName: name, name: camelCase(name), typ: t, required: required, optional: !required, description: parameter.GetDescription(),
		})
	}
	f.arguments = &typ{kind: kindObject, fields: slices.SortedFunc(slices.Values(f.parameters), byTFName)}
	outputs := result.describe(false)
	if result.kind != kindObject {
		outputs = &schema.Type{Kind: schema.Object, Properties: []*schema.Property{{Name: resultProperty, Type: outputs}}}
	}
	f.schema = schema.Function{
		Token: token, Description: cmp.Or(decoded.GetDescription(), decoded.GetSummary()), Inputs: f.arguments.describe(true), Outputs: outputs,
	}
	return f, nil
}

func (c *catalog) Name() string         { return c.name }
func (c *catalog) Config() *schema.Type { return c.configSchema }
func (c *catalog) Resources() []string  { return slices.Clone(c.resources.tokens) }
func (c *catalog) Functions() []string  { return slices.Clone(c.functions.tokens) }

func (c *catalog) Resource(token string) (*schema.Resource, error) {
	r, err := c.resources.find(c, token)
	if err != nil {
		return nil, err
	}
	return &r.schema, nil
}

func (c *catalog) Function(token string) (*schema.Function, error) {
	f, err := c.functions.find(c, token)
	if err != nil {
		return nil, err
	}
	return &f.schema, nil
}

// resolveResource takes any spelling of a type.
func (c *catalog) resolveResource(token string) (*resourceType, error) {
	if found := c.resources.byToken[token]; found != nil {
		return found()
	}
	// Some of Pulumi's published SDKs keep the prefix: random:index/randomPet:RandomPet is random_pet.
	if rest, ours := strings.CutPrefix(token, c.name+":index/"); ours {
		name, _, _ := strings.Cut(rest, ":")
		if found := c.resources.byTFName[snakeCase(name)]; found != nil {
			return found()
		}
	}
	resolved, err := schema.ResolveResource(c, token)
	if err != nil {
		return nil, err
	}
	return c.resources.byToken[resolved.Token]()
}

func (c *catalog) resolveFunction(token string) (*function, error) {
	resolved, err := schema.ResolveFunction(c, token)
	if err != nil {
		return nil, err
	}
	return c.functions.byToken[resolved.Token]()
}
