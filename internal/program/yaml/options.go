package yaml

import (
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var (
	invokeOptions   = []string{"dependsOn", "parent", "provider", "version", "pluginDownloadURL"}
	resourceOptions = slices.Concat(invokeOptions, []string{
		"additionalSecretOutputs", "aliases", "customTimeouts", "deleteBeforeReplace", "deletedWith", "envVarMappings",
		"hideDiffs", "ignoreChanges", "import", "protect", "providers", "replaceOnChanges", "replacementTrigger",
		"replaceWith", "retainOnDelete", "retry",
	})

	timeoutsType = objectOf(stringType, "create", "update", "delete", "read")
	retryType    = objectOf(nil, callpolicy.RetryKeys()...)
	aliasType    = &schema.Type{Kind: schema.Object, Properties: append(
		objectOf(stringType, "urn", "name", "type", "stack", "project").Properties,
		&schema.Property{Name: "parent"}, &schema.Property{Name: "noParent", Type: boolType})}
)

func objectOf(typ *schema.Type, names ...string) *schema.Type {
	object := &schema.Type{Kind: schema.Object}
	for _, name := range names {
		object.Properties = append(object.Properties, &schema.Property{Name: name, Type: typ})
	}
	return object
}

// An option is one entry of options, other than those that pick the package.
type option struct {
	name string
	expr
}

// options are the evaluated options of a resource or an invoke.
type options struct {
	program.Options
	sources []value.Value // what plain options were computed from
	// unknown is the first option that is not known. Guessing one could lose a protection or
	// pick the wrong account, so nothing is declared until all are.
	unknown       *undecided
	parentUnknown bool
}

// An optionReader evaluates the options of one binding.
type optionReader struct {
	*scope
	binding *binding
	out     options
	option  // the one being read
}

func (s *scope) options(b *binding) options {
	o := optionReader{scope: s, binding: b}
	o.out.Version, o.out.DownloadURL, o.out.Plugin = b.pkg.Version, b.pkg.DownloadURL, b.pkg.Plugin
	for _, o.option = range b.options {
		o.read()
	}
	if b.defaultedTo != nil && o.out.Provider == "" && o.out.Providers[b.pkg.Name] == "" {
		o.option = option{"provider", b.defaultedTo}
		o.read()
	}
	if o.out.Parent == "" {
		o.out.Parent = s.within.urn
	}
	return o.out
}

// refuseNulls reports the plain references in e that give null. A mistyped key does, and must
// not pass for an option that was left out.
func (o *optionReader) refuseNulls(e expr) (refused bool) {
	switch e := e.(type) {
	case *listExpr:
		for _, item := range e.items {
			refused = o.refuseNulls(item) || refused
		}
	case *mapExpr:
		for _, entry := range e.entries {
			refused = o.refuseNulls(entry.value) || refused
		}
	case *reference:
		t, err := e.read(o.scope)
		switch off := t.known().off; {
		case err != nil, !t.IsNull(), off != "" && slices.Contains([]string{"dependsOn", "replaceWith", "deletedWith"}, o.name):
			return false
		case off != "":
			o.fail(e, o.name, errOff(off))
		default:
			o.report(diag.Errorf(e.pos(), "%s: %s is null", o.name, e).
				WithHint("Check its spelling: a key that a map lacks is null. To leave the option unset on purpose, use fn::expr."))
		}
		return true
	}
	return refused
}

func (o *optionReader) read() {
	if o.refuseNulls(o.expr) {
		return
	}
	switch out := &o.out; o.name {
	case "dependsOn":
		out.DependsOn = o.resources(true)
	case "replaceWith":
		out.ReplaceWith = o.resources(true)
	case "deletedWith":
		out.DeletedWith = o.resourceIn(o.bounded(o.expr), true)
	case "parent":
		parent := o.bounded(o.expr)
		out.Parent = o.resourceIn(parent, false)
		out.parentUnknown = out.Parent == "" && !parent.IsNull()
	case "provider":
		if out.Provider = o.resourceIn(o.bounded(o.expr), false); out.Provider != "" {
			o.checkProvider(out.Provider)
		}
	case "providers":
		out.Providers = o.providers()
	case "protect":
		out.Protect = o.flag()
	case "retainOnDelete":
		out.RetainOnDelete = o.flag()
	case "deleteBeforeReplace":
		out.DeleteBeforeReplace = o.flag()
	case "ignoreChanges":
		out.IgnoreChanges = o.paths()
	case "replaceOnChanges":
		out.ReplaceOnChanges = o.paths()
	case "hideDiffs":
		out.HideDiffs = o.paths()
	case "additionalSecretOutputs":
		out.AdditionalSecretOutputs = o.outputNames()
	case "aliases":
		out.Aliases = o.aliases()
	case "customTimeouts":
		timeouts := o.plain(timeoutsType)
		out.Timeouts.Create, out.Timeouts.Update = o.duration(timeouts, "create"), o.duration(timeouts, "update")
		out.Timeouts.Delete, out.Timeouts.Read = o.duration(timeouts, "delete"), o.duration(timeouts, "read")
	case "retry":
		out.Retry = o.retry()
	case "envVarMappings":
		out.EnvVarMappings = map[string]string{}
		for _, field := range o.plain(stringMapType).Fields() {
			if out.EnvVarMappings[field.Key] = field.Value.Text(); field.Value.Text() == "" {
				o.refuse(value.KeyPath(field.Key), "", "the variable's name is empty")
			}
		}
	case "import":
		// As under Pulumi, an empty ID imports nothing.
		if id := o.settled(o.as(o.expr, stringType, o.name)); id.Text() != "" {
			out.Import = id
		}
	case "replacementTrigger":
		out.ReplacementTrigger = o.bounded(o.expr).Value
		out.sources = append(out.sources, out.ReplacementTrigger)
	}
}

// refuse reports a problem at a path inside the option.
func (o *optionReader) refuse(path value.Path, hint, message string) {
	o.report(about(o.name, diag.Diagnostic{Pos: locate(o.source(), nil, path, o.pos()), Path: path, Message: message, Hint: hint}))
}

// unmatched reports a property that the schema lacks. Pulumi lets that pass, so for a plugin it only warns.
func (o *optionReader) unmatched(path value.Path, hint, message string) {
	if !o.binding.fromPlugin() {
		o.refuse(path, hint, message)
	} else if o.checking {
		o.run.report(about(o.name, diag.Warningf(locate(o.source(), nil, path, o.pos()), "%s", message).WithHint("%s", hint)))
	}
}

func (o *optionReader) markUnknown() {
	if o.out.unknown == nil {
		o.out.unknown = &undecided{o.name + " option", o.pos()}
	}
}

// settled notes where v came from. It gives null in place of a v that is not wholly known.
func (o *optionReader) settled(v value.Value) value.Value {
	o.out.sources = append(o.out.sources, v)
	if v.ContainsUnknown() {
		o.markUnknown()
		return value.Null()
	}
	return v
}

// plain evaluates an option that is stored in clear.
func (o *optionReader) plain(want *schema.Type) value.Value {
	v := o.as(o.expr, want, o.name)
	if v.ContainsSecret() {
		o.refuse(nil, "", "this option cannot hold a secret")
		return value.Null()
	}
	return o.settled(v)
}

func (o *optionReader) flag() *bool {
	if v := o.settled(o.as(o.expr, boolType, o.name)); !v.IsNull() {
		return new(v.Bool())
	}
	return nil
}

func (o *optionReader) duration(timeouts value.Value, operation string) time.Duration {
	text := timeouts.Get(operation)
	if text.IsNull() {
		return 0
	}
	d, err := time.ParseDuration(text.Text())
	if err != nil || d < 0 {
		o.refuse(value.KeyPath(operation), "Write it like 90s, 5m or 1h30m.", text.String()+" is not a duration")
	}
	return d
}

func (o *optionReader) retry() callpolicy.Retry {
	if o.binding.component || urn.IsProviderType(o.binding.token) {
		o.refuse(nil, "Select the resources under `retries` in the project file.", "a component or a provider cannot have this option")
	}
	declared := o.plain(retryType)
	if declared.IsNull() {
		return callpolicy.Retry{}
	}
	retry, problems := callpolicy.ParseRetry(declared)
	for _, problem := range problems {
		o.refuse(problem.Path, "", problem.Message)
	}
	return retry
}

func (o *optionReader) paths() (paths []value.Path) {
	for i, text := range o.plain(stringListType).Items() {
		at := value.Path{indexStep(i)}
		written, err := value.ParsePath(text.Text())
		if err != nil {
			o.refuse(at, "", err.Error())
			continue
		}
		path, _, ok := o.binding.inputs.Canonical(written)
		if !ok {
			path, _, ok = o.binding.outputs.Canonical(written)
		}
		if !ok {
			var hint string
			if o.binding.inputs.Property(written[0].Key) == nil {
				hint = diag.Suggest(written[0].Key, o.binding.inputs.PropertyNames())
			}
			o.unmatched(at, hint, o.binding.written+" has no property "+text.String())
		}
		paths = append(paths, path)
	}
	return paths
}

func (o *optionReader) outputNames() (names []string) {
	outputs := o.binding.outputs
	for i, text := range o.plain(stringListType).Items() {
		name := text.Text()
		if property := outputs.Property(name); property != nil {
			name = property.Name
		} else if outputs != nil && name != "id" {
			o.unmatched(value.Path{indexStep(i)}, diag.Suggest(name, outputs.PropertyNames()), o.binding.written+" has no top-level output "+text.String())
		}
		names = append(names, name)
	}
	return names
}

// resourceIn is the URN of the resource that t is, or empty. A resource that is off is an
// error unless optional: dropping a provider or a parent would change what the rest means.
func (o *optionReader) resourceIn(t term, optional bool) urn.URN {
	switch known := t.known(); {
	case t.Kind() == value.KindRef:
		return t.Ref().URN
	case t.IsNull():
		if known.off != "" && !optional {
			o.fail(o.expr, o.name, errOff(known.off))
		}
	case t.IsUnknown() && known.typ == nil && known.entry == "":
		o.markUnknown()
	default:
		o.refuse(nil, "Write ${NAME}, with no property.", "expected a resource, found "+t.noun())
	}
	return ""
}

// resources reads a resource, or lists and maps of them.
func (o *optionReader) resources(optional bool) (urns []urn.URN) {
	var collect func(t term)
	collect = func(t term) {
		known := t.known()
		for i, item := range t.Items() {
			collect(term{item, known.parts[indexStep(i)]})
		}
		for _, field := range t.Fields() {
			collect(term{field.Value, known.parts[value.Step{Key: field.Key}]})
		}
		switch {
		case t.Kind() == value.KindList, t.Kind() == value.KindMap:
		case t.IsUnknown() && known.entry != "":
			o.markUnknown()
		default:
			if u := o.resourceIn(t, optional); u != "" {
				urns = append(urns, u)
			}
		}
	}
	collect(o.bounded(o.expr))
	return urns
}

func (o *optionReader) checkProvider(provider urn.URN) {
	want := urn.ProviderType(o.binding.pkg.Name)
	handsDown := o.binding.component && urn.IsProviderType(provider.Type())
	if provider.Type() != want && o.binding.token != "" && !handsDown {
		o.refuse(nil, "", "expected a resource of type "+want+", found one of type "+provider.Type())
	}
}

func (o *optionReader) providers() map[string]urn.URN {
	byPackage := map[string]urn.URN{}
	for _, provider := range o.resources(false) {
		pkg := urn.Package(provider.Type())
		if !urn.IsProviderType(provider.Type()) {
			o.refuse(nil, "", "expected providers, found a resource of type "+provider.Type())
		} else if other := byPackage[pkg]; other != "" && other != provider {
			o.refuse(nil, "", "two of the providers are for the package "+pkg)
		}
		byPackage[pkg] = provider
	}
	return byPackage
}

func (o *optionReader) aliases() (aliases []program.Alias) {
	list := o.bounded(o.expr)
	if list.Kind() != value.KindList {
		o.settled(o.conform(list, o.expr, listType, o.name))
		return nil
	}
	for i := range list.Items() {
		at := value.Path{indexStep(i)}
		entry, _ := o.descend(list, at[0])
		written := o.expr
		if literal, ok := written.(*listExpr); ok {
			written = literal.items[i]
		}
		var parts value.Value
		switch entry.Kind() {
		case value.KindNull:
			continue
		case value.KindUnknown:
			o.markUnknown()
			continue
		case value.KindMap:
			parts = o.conform(entry, written, aliasType, o.name)
		case value.KindRef:
			o.refuse(at, "Write the former name as text.", "an alias cannot be a resource that is still declared: "+entry.Ref().URN.Name())
			continue
		default:
			text, key := o.conform(entry, written, stringType, o.name), "name"
			if strings.HasPrefix(text.Text(), "urn:") {
				key = "urn"
			}
			parts = value.Map(value.Field{Key: key, Value: text})
		}
		aliases = append(aliases, o.alias(parts, at)...)
	}
	return aliases
}

// alias reads one conformed alias. A type in a short spelling gives a second alias, since
// state holds the schema's spelling.
func (o *optionReader) alias(parts value.Value, at value.Path) []program.Alias {
	if parent := parts.Get("parent"); parent.Kind() == value.KindRef {
		parts = parts.With("parent", value.String(string(parent.Ref().URN)))
	}
	if parts.ContainsSecret() {
		o.refuse(at, "", "an alias cannot hold a secret")
		return nil
	}
	if parts = o.settled(parts.WithoutOrigins()); parts.IsNull() {
		return nil
	}
	parseURN := func(key string) urn.URN {
		if parts.Get(key).IsNull() {
			return ""
		}
		u, err := urn.Parse(parts.Get(key).Text())
		if err != nil {
			o.refuse(at, "", err.Error())
		}
		return u
	}
	alias := program.Alias{
		URN: parseURN("urn"), Parent: parseURN("parent"), NoParent: parts.Get("noParent").Bool(),
		Name: parts.Get("name").Text(), Type: parts.Get("type").Text(),
		Stack: parts.Get("stack").Text(), Project: parts.Get("project").Text(),
	}
	switch {
	case alias.URN != "" && alias != program.Alias{URN: alias.URN}:
		o.refuse(at, "", "an alias with urn cannot have other keys")
	case alias.NoParent && alias.Parent != "":
		o.refuse(at, "", "an alias cannot have both parent and noParent")
	case alias.Type != "" && urn.Package(alias.Type) == o.binding.pkg.Name && !urn.IsProviderType(alias.Type):
		if former, _ := o.catalog.signature(o.binding.schemaOf, alias.Type, false); former.token != "" && former.token != alias.Type {
			canonical := alias
			canonical.Type = former.token
			return []program.Alias{canonical, alias}
		}
	}
	return []program.Alias{alias}
}
