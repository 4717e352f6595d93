package monitor

import (
	"errors"
	"fmt"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// reader decodes the parts of a message, and gathers all that is wrong with them.
type reader struct{ err error }

func (r *reader) note(what string, err error) {
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("%s: %w", what, err))
	}
}

func (r *reader) properties(encoded *structpb.Struct) value.Value {
	decoded, err := pulumiwire.Decode(encoded)
	r.err = errors.Join(r.err, err)
	return decoded
}

func (r *reader) urn(what, text string) urn.URN {
	if text == "" {
		return ""
	}
	parsed, err := urn.Parse(text)
	r.note(what, err)
	return parsed
}

func (r *reader) urns(what string, texts []string) (parsed []urn.URN) {
	for _, text := range texts {
		if u := r.urn(what, text); u != "" {
			parsed = append(parsed, u)
		}
	}
	return parsed
}

func (r *reader) provider(text string) urn.URN {
	ref, err := urn.ParseProviderRef(text)
	r.note("provider", err)
	return ref.URN
}

func (r *reader) paths(what string, texts []string) (paths []value.Path) {
	for _, text := range texts {
		path, err := value.ParsePath(text)
		r.note(what, err)
		paths = append(paths, path)
	}
	return paths
}

func (r *reader) timeout(text string) time.Duration {
	if text == "" {
		return 0
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		r.note("customTimeouts", fmt.Errorf("%q is not a duration such as 30s, 5m or 1h", text))
	}
	return timeout
}

func (r *reader) alias(alias *pulumirpc.Alias) program.Alias {
	if spec := alias.GetSpec(); spec != nil {
		return program.Alias{
			Name: spec.Name, Type: spec.Type, Stack: spec.Stack, Project: spec.Project,
			Parent: r.urn("aliases", spec.GetParentUrn()), NoParent: spec.GetNoParent(),
		}
	}
	parsed, err := urn.Parse(alias.GetUrn())
	r.note("aliases", err)
	return program.Alias{URN: parsed}
}

// options decodes the options that a transform may change, but for those that pick the package.
func (r *reader) options(o *pulumirpc.TransformResourceOptions) program.Options {
	timeouts := o.CustomTimeouts
	options := program.Options{
		DependsOn: r.urns("dependsOn", o.DependsOn), Provider: r.provider(o.Provider),
		Protect: o.Protect, RetainOnDelete: o.RetainOnDelete, DeleteBeforeReplace: o.DeleteBeforeReplace,
		DeletedWith: r.urn("deletedWith", o.DeletedWith), ReplaceWith: r.urns("replaceWith", o.ReplaceWith),
		IgnoreChanges: r.paths("ignoreChanges", o.IgnoreChanges), ReplaceOnChanges: r.paths("replaceOnChanges", o.ReplaceOnChanges),
		HideDiffs: r.paths("hideDiffs", o.HideDiff), AdditionalSecretOutputs: o.AdditionalSecretOutputs,
		Timeouts: providers.Timeouts{
			Create: r.timeout(timeouts.GetCreate()), Update: r.timeout(timeouts.GetUpdate()),
			Delete: r.timeout(timeouts.GetDelete()), Read: r.timeout(timeouts.GetRead()),
		},
	}
	if o.Import != "" {
		options.Import = pulumiwire.DecodeText(o.Import)
	}
	var err error
	options.ReplacementTrigger, err = pulumiwire.DecodeValue(o.ReplacementTrigger)
	r.note("replacementTrigger", err)
	for _, alias := range o.Aliases {
		options.Aliases = append(options.Aliases, r.alias(alias))
	}
	for pkg, ref := range o.Providers {
		if options.Providers == nil {
			options.Providers = map[string]urn.URN{}
		}
		options.Providers[pkg] = r.provider(ref)
	}
	if o.Hooks != nil {
		for point, names := range hookLists(o.Hooks) {
			if len(*names) == 0 {
				continue
			} else if options.Hooks == nil {
				options.Hooks = map[state.HookPoint][]string{}
			}
			options.Hooks[point] = *names
		}
	}
	return options
}

func hookLists(h *pulumirpc.RegisterResourceRequest_ResourceHooksBinding) map[state.HookPoint]*[]string {
	return map[state.HookPoint]*[]string{
		state.BeforeCreate: &h.BeforeCreate, state.AfterCreate: &h.AfterCreate, state.BeforeUpdate: &h.BeforeUpdate,
		state.AfterUpdate: &h.AfterUpdate, state.BeforeDelete: &h.BeforeDelete, state.AfterDelete: &h.AfterDelete, state.OnError: &h.OnError,
	}
}

// encodeOptions is the reverse of reader.options.
func (s *Server) encodeOptions(o program.Options, accepts pulumiwire.Accepts) (encoded *pulumirpc.TransformResourceOptions, err error) {
	encoded = &pulumirpc.TransformResourceOptions{
		DependsOn: urnTexts(o.DependsOn), Provider: s.providerRef(o.Provider), Providers: map[string]string{},
		Version: o.Version, PluginDownloadUrl: o.DownloadURL, PluginChecksums: encodeChecksums(o.Plugin),
		Protect: o.Protect, RetainOnDelete: o.RetainOnDelete, DeleteBeforeReplace: o.DeleteBeforeReplace,
		DeletedWith: string(o.DeletedWith), ReplaceWith: urnTexts(o.ReplaceWith), Import: idText(o.Import),
		IgnoreChanges: pathTexts(o.IgnoreChanges), ReplaceOnChanges: pathTexts(o.ReplaceOnChanges), HideDiff: pathTexts(o.HideDiffs),
		AdditionalSecretOutputs: o.AdditionalSecretOutputs,
	}
	for pkg, provider := range o.Providers {
		encoded.Providers[pkg] = s.providerRef(provider)
	}
	for _, alias := range o.Aliases {
		encoded.Aliases = append(encoded.Aliases, encodeAlias(alias))
	}
	if t := o.Timeouts; t != (providers.Timeouts{}) {
		encoded.CustomTimeouts = &pulumirpc.RegisterResourceRequest_CustomTimeouts{
			Create: timeoutText(t.Create), Update: timeoutText(t.Update), Delete: timeoutText(t.Delete), Read: timeoutText(t.Read),
		}
	}
	if len(o.Hooks) > 0 {
		encoded.Hooks = &pulumirpc.RegisterResourceRequest_ResourceHooksBinding{}
		for point, names := range hookLists(encoded.Hooks) {
			*names = o.Hooks[point]
		}
	}
	if !o.ReplacementTrigger.IsNull() {
		accepts.Outputs = false // SDKs hand it back as they get it
		encoded.ReplacementTrigger, err = pulumiwire.EncodeValue(o.ReplacementTrigger, accepts)
	}
	return encoded, err
}

func encodeAlias(alias program.Alias) *pulumirpc.Alias {
	if alias.URN != "" {
		return &pulumirpc.Alias{Alias: &pulumirpc.Alias_Urn{Urn: string(alias.URN)}}
	}
	spec := &pulumirpc.Alias_Spec{Name: alias.Name, Type: alias.Type, Stack: alias.Stack, Project: alias.Project}
	if alias.NoParent {
		spec.Parent = &pulumirpc.Alias_Spec_NoParent{NoParent: true}
	} else if alias.Parent != "" {
		spec.Parent = &pulumirpc.Alias_Spec_ParentUrn{ParentUrn: string(alias.Parent)}
	}
	return &pulumirpc.Alias{Alias: &pulumirpc.Alias_Spec_{Spec: spec}}
}

// providerRef spells a declared provider as URN::ID.
func (s *Server) providerRef(provider urn.URN) string {
	if provider == "" {
		return ""
	}
	id := value.UnknownText
	if found, _ := s.monitor.Lookup(provider); found.ID.Text() != "" {
		id = found.ID.Text()
	}
	return urn.ProviderRef{URN: provider, ID: id}.String()
}

func idText(id value.Value) string {
	if id.IsUnknown() {
		return value.UnknownText
	}
	return id.Text()
}

func timeoutText(timeout time.Duration) string {
	if timeout == 0 {
		return ""
	}
	return timeout.String()
}

func urnTexts(urns []urn.URN) (texts []string) {
	for _, u := range urns {
		texts = append(texts, string(u))
	}
	return texts
}

func pathTexts(paths []value.Path) (texts []string) {
	for _, path := range paths {
		texts = append(texts, path.String())
	}
	return texts
}
