package export

import (
	"strings"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Pulumi keeps a provider's options among its inputs.
const internalKey, mappingsKey = "__internal", "envVarMappings"

// withMappings puts a provider's envVarMappings where Pulumi looks for them.
func withMappings(record *state.Record) *state.Record {
	if len(record.Package.EnvVarMappings) == 0 {
		return record
	}
	mappings := map[string]value.Value{}
	for from, to := range record.Package.EnvVarMappings {
		mappings[from] = value.String(to)
	}
	record = record.Copy()
	record.Inputs = record.Inputs.With(internalKey, record.Inputs.Get(internalKey).With(mappingsKey, value.MapOf(mappings)))
	return record
}

// liftMappings undoes withMappings.
func liftMappings(provider *state.Record) {
	internal := provider.Inputs.Get(internalKey)
	mappings, found := internal.Lookup(mappingsKey)
	if !found {
		return
	}
	provider.Package.EnvVarMappings = map[string]string{}
	for _, mapping := range mappings.Fields() {
		provider.Package.EnvVarMappings[mapping.Key] = mapping.Value.Text()
	}
	// Outputs repeat the inputs in Corbel's records, so they show whether it had the entry.
	if _, had := provider.Outputs.Lookup(internalKey); had || internal.Len() > 1 || isPlugin(provider) {
		provider.Inputs = provider.Inputs.With(internalKey, internal.Without(mappingsKey))
	} else if provider.Inputs = provider.Inputs.Without(internalKey); provider.Inputs.Len() == 0 && provider.Outputs.IsNull() {
		provider.Inputs = value.Null()
	}
}

// isPlugin reports whether a provider is a Pulumi plugin of a stated version.
func isPlugin(provider *state.Record) bool {
	return strings.HasPrefix(provider.Package.Source, "pulumi:") && !provider.Inputs.Get("version").IsNull()
}

// identify works out which plugin serves a provider that Pulumi recorded.
func identify(provider *state.Record) {
	pkg, internal, version := &provider.Package, provider.Inputs.Get(internalKey), provider.Inputs.Get("version").Text()
	pkg.Source, pkg.Version, pkg.AskedVersion = "pulumi:"+urn.Package(provider.Type), version, version
	pkg.DownloadURL = internal.Get("pluginDownloadURL").Text()
	if parameter := internal.Get("parameterization").Text(); parameter != "" {
		pkg.Plugin.Base, pkg.Plugin.BaseVersion, pkg.Plugin.Parameter = internal.Get("name").Text(), internal.Get("version").Text(), parameter
	}
}
