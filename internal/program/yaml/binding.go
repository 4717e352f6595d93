package yaml

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// A binding ties a resource or an invoke to its package.
type binding struct {
	owner    *declaration
	written  string // the token in the source
	tokenPos diag.Pos
	pkg      program.PackageRef
	options  []option

	// The parser's bind completes these. Types stay nil if the schema cannot be had.
	signature
	schemaOf    program.PackageRef
	defaultedTo expr // the program's default provider for the package
}

func (b *binding) option(name string) expr {
	if at := slices.IndexFunc(b.options, func(o option) bool { return o.name == name }); at >= 0 {
		return b.options[at].expr
	}
	return nil
}

func isToken(text string) bool {
	parts := strings.Split(text, ":")
	return (len(parts) == 2 || len(parts) == 3) && parts[0] != "" && parts[len(parts)-1] != ""
}

func (p *parser) binding(token, options *yamldoc.Node, allowed []string) binding {
	b := binding{owner: p.current}
	if token != nil {
		before := len(p.problems)
		if text := p.literal(token, "a type or function"); isToken(text) && urn.Package(text) != "" {
			b.written, b.token, b.tokenPos, b.pkg.Name = text, text, token.Pos, urn.Package(text)
		} else if len(p.problems) == before {
			p.report(diag.Errorf(token.Pos, "%q is not a type or function", text).WithHint("Write PACKAGE:NAME or PACKAGE:MODULE:NAME."))
		}
	}
	given := p.keys(options, "options", allowed...)
	for _, name := range allowed {
		switch node := given[name]; {
		case node.IsNull():
		case name == "version":
			b.pkg.Version = p.literal(node, name)
		case name == "pluginDownloadURL":
			b.pkg.DownloadURL = p.literal(node, name)
		default:
			b.options = append(b.options, option{name, p.expr(node)})
		}
	}
	return b
}

// bind gives every resource and invoke its provider and its schema. It fails only if the run
// has stopped.
func (p *parser) bind(ctx context.Context, monitor program.Monitor) error {
	var resources []*resource
	var bindings []*binding
	for _, d := range p.declarations {
		if d.resource != nil {
			resources, bindings = append(resources, d.resource), append(bindings, &d.resource.binding)
		}
	}
	for _, n := range p.invokes {
		bindings = append(bindings, &n.binding)
	}
	slices.SortStableFunc(bindings, func(a, b *binding) int { return cmp.Compare(a.owner.index, b.owner.index) })
	defaults := p.defaultProviders(resources)
	for _, b := range bindings {
		p.chooseProvider(b, defaults[b.pkg.Name])
	}
	p.applyPackageFiles(bindings)
	if err := p.loadSchemas(ctx, monitor, bindings); err != nil {
		return err
	}
	for _, r := range resources {
		p.resolve(&r.binding, false)
		if r.getID != nil {
			r.inputs = lookupType(r.outputs)
			if r.component {
				p.report(diag.Errorf(r.getID.pos(), "a component cannot have get"))
			}
		}
	}
	for _, n := range p.invokes {
		p.resolve(&n.binding, true)
	}
	return nil
}

func (p *parser) defaultProviders(resources []*resource) map[string]*resource {
	defaults := map[string]*resource{}
	for _, r := range resources {
		if other := defaults[r.pkg.Name]; r.defaultProvider && other != nil {
			p.report(diag.Errorf(r.owner.pos, "%q and %q are both the default provider for %s", other.owner.name, r.owner.name, r.pkg.Name))
		} else if r.defaultProvider {
			defaults[r.pkg.Name] = r
		}
	}
	return defaults
}

// chooseProvider applies the program's default provider, which may be nil, and takes the
// schema from the provider's version where the provider is plain to see.
func (p *parser) chooseProvider(b *binding, standard *resource) {
	b.schemaOf = b.pkg
	var provider *resource
	if named, ok := b.option("provider").(*reference); ok && named.target != nil {
		provider = named.target.resource
	}
	if standard != nil && standard.owner != b.owner && !urn.IsProviderType(b.token) {
		if b.option("provider") == nil {
			provider = standard
			if cmp.Or(b.pkg.Version, provider.pkg.Version) != provider.pkg.Version || cmp.Or(b.pkg.DownloadURL, provider.pkg.DownloadURL) != provider.pkg.DownloadURL {
				p.report(diag.Errorf(b.tokenPos, "version or pluginDownloadURL differs from that of the default provider %q", provider.owner.name).
					WithHint("Remove the option, or name another provider."))
			}
		}
		// A provider option that is not a provider's name may turn out null.
		if provider == nil || provider == standard {
			b.defaultedTo = &reference{site: site{at: b.tokenPos}, name: standard.owner.name, target: standard.owner}
			b.owner.needs = append(b.owner.needs, standard.owner)
		}
	}
	if provider != nil && provider.pkg.Name == b.pkg.Name {
		b.schemaOf = provider.pkg
	}
}

// loadSchemas asks for all packages at once, and reports a failure at the package's first use.
func (p *parser) loadSchemas(ctx context.Context, monitor program.Monitor, bindings []*binding) error {
	var firsts []*binding
	p.catalog.packages = map[program.PackageRef]schema.Package{}
	for _, b := range bindings {
		if _, seen := p.catalog.packages[b.schemaOf]; !seen && b.token != "" && b.pkg.Name != pulumiName {
			p.catalog.packages[b.schemaOf], firsts = nil, append(firsts, b)
		}
	}
	packages, errs := make([]schema.Package, len(firsts)), make([]error, len(firsts))
	var loading sync.WaitGroup
	for i, b := range firsts {
		loading.Go(func() { packages[i], errs[i] = monitor.Schema(ctx, b.schemaOf) })
	}
	loading.Wait()
	for i, b := range firsts {
		if errors.Is(errs[i], program.ErrStopped) {
			return errs[i]
		} else if errs[i] == nil {
			p.catalog.packages[b.schemaOf] = packages[i]
		}
		p.reportAt(b.tokenPos, errs[i])
	}
	return nil
}

func (p *parser) reportAt(pos diag.Pos, err error) {
	for _, d := range diag.From(err) {
		if d.Pos.File == "" {
			d.Pos = pos
		}
		p.report(d)
	}
}

var (
	stashInput   = &schema.Property{Name: "input", Type: &schema.Type{Kind: schema.Any}}
	stashInputs  = &schema.Type{Kind: schema.Object, Properties: []*schema.Property{stashInput}}
	stashOutputs = &schema.Type{Kind: schema.Object, Properties: []*schema.Property{stashInput, {Name: "output", Type: stashInput.Type}}}
)

func (p *parser) resolve(b *binding, function bool) {
	switch {
	case b.token == urn.StackReferenceType && !function:
		b.inputs, b.outputs = stackReferenceInputs, stackReferenceOutputs
	case (b.token == urn.StashType || b.token == "pulumi:Stash") && !function:
		b.token, b.inputs, b.outputs = urn.StashType, stashInputs, stashOutputs
	case b.pkg.Name == pulumiName:
		p.report(diag.Errorf(b.tokenPos, "unknown type or function %q", b.written).
			WithHint("The package pulumi offers the types %s, %s and %s.", urn.StackReferenceType, urn.StashType, urn.ProviderType("PACKAGE")))
	default:
		found, err := p.catalog.signature(b.schemaOf, b.written, function)
		found.token = cmp.Or(found.token, b.token)
		b.signature = found
		p.reportAt(b.tokenPos, err)
	}
}

// lookupType is the type of get.state: any of the outputs.
func lookupType(outputs *schema.Type) *schema.Type {
	if outputs == nil {
		return nil
	}
	state := &schema.Type{Kind: schema.Object, Verbatim: outputs.Verbatim}
	for _, property := range outputs.Properties {
		optional := *property
		optional.Required = false
		state.Properties = append(state.Properties, &optional)
	}
	return state
}

// A signature is what a type and a function have in common.
type signature struct {
	token           string
	inputs, outputs *schema.Type
	component       bool
	implied         schema.Implied
	wrapped         bool // see schema.Function
}

// fromPlugin reports whether the schema is one that Pulumi's rules apply to.
func (s *signature) fromPlugin() bool { return s.inputs != nil && s.inputs.Verbatim }

// A catalog resolves each token once, since a miss searches the whole package.
type catalog struct {
	packages map[program.PackageRef]schema.Package // nil for one that failed to load
	resolved sync.Map
}

// signature is zero for a package that failed to load.
func (c *catalog) signature(ref program.PackageRef, token string, function bool) (signature, error) {
	type key struct {
		ref      program.PackageRef
		token    string
		function bool
	}
	resolve, _ := c.resolved.LoadOrStore(key{ref, token, function}, sync.OnceValues(func() (signature, error) {
		return findSignature(c.packages[ref], token, function)
	}))
	return resolve.(func() (signature, error))()
}

func findSignature(pkg schema.Package, token string, function bool) (signature, error) {
	switch {
	case pkg == nil:
		return signature{}, nil
	case function:
		found, err := schema.ResolveFunction(pkg, token)
		if err != nil {
			return signature{}, err
		}
		return signature{token: found.Token, inputs: found.Inputs, outputs: found.Outputs, wrapped: found.Wrapped}, nil
	case urn.IsProviderType(token):
		provider := signature{token: token, inputs: pkg.Config(), outputs: pkg.Config()}
		for _, name := range provider.outputs.PropertyNames() {
			if provider.fromPlugin() && provider.outputs.Property(name).Secret {
				provider.implied.SecretOutputs = append(provider.implied.SecretOutputs, name)
			}
		}
		return provider, nil
	}
	found, err := schema.ResolveResource(pkg, token)
	if err != nil {
		return signature{}, err
	}
	return signature{token: found.Token, inputs: found.Inputs, outputs: found.Outputs, component: found.Component, implied: found.Implied}, nil
}
