package export

import (
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Pulumi keeps a provider's options among its inputs.
const internalKey, mappingsKey = "__internal", "envVarMappings"

// forPulumi puts a provider's options where Pulumi looks for them: among its inputs alone.
// Among its outputs Pulumi would take them for a change.
func forPulumi(record *state.Record) *state.Record {
	if !record.IsProvider() {
		return record
	}
	record = record.Copy()
	if _, found := record.Outputs.Lookup(internalKey); found {
		record.Outputs = record.Outputs.Without(internalKey)
	}
	if len(record.Package.EnvVarMappings) == 0 {
		return record
	}
	mappings := map[string]value.Value{}
	for from, to := range record.Package.EnvVarMappings {
		mappings[from] = value.String(to)
	}
	record.Inputs = record.Inputs.With(internalKey, record.Inputs.Get(internalKey).With(mappingsKey, value.MapOf(mappings)))
	return record
}

// fromPulumi undoes forPulumi.
func fromPulumi(provider *state.Record) {
	liftMappings(provider)
	if internal, found := provider.Inputs.Lookup(internalKey); found && !provider.Outputs.IsNull() {
		provider.Outputs = provider.Outputs.With(internalKey, internal)
	}
}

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
	// A plugin of a stated version has the entry even if that is empty.
	if internal.Len() > 1 || !provider.Inputs.Get("version").IsNull() {
		provider.Inputs = provider.Inputs.With(internalKey, internal.Without(mappingsKey))
	} else if provider.Inputs = provider.Inputs.Without(internalKey); provider.Inputs.Len() == 0 && provider.Outputs.IsNull() {
		provider.Inputs = value.Null()
	}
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
