package tfadopt

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/declare"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Report says what became of a state. It holds no secret.
type Report struct {
	// Resources counts the declarations, apart from providers, and Secrets the config values made for secrets.
	Resources, Secrets int
	Providers          []ReportedProvider
	// Unconfigured says why each provider that could not plan could not.
	Unconfigured []string
	// Differences says what a preview would still change or refuse.
	Differences []string
	// Tainted and Deposed name resources, and Constants the outputs that refer to none.
	Tainted, Deposed, Constants []string
	// DataSources and Unsupported are addresses that were not carried over.
	DataSources, Unsupported []string
}

// ReportedProvider is one configuration of a provider.
type ReportedProvider struct {
	// Name starts its config keys. Resource is its name in the program, and empty for a default provider.
	Name, Resource  string
	Source, Version string
	Settings        value.Value
}

func (a *adoption) result(outputs value.Value) (*Result, error) {
	result := &Result{State: state.New()}
	root, now := urn.Root(a.Stack, a.Project), time.Now().UTC()
	var entry state.Entry
	put := func(record *state.Record) *state.Record {
		record.Key, record.Type, record.Created, record.Modified = result.State.NewKey(), record.URN.Type(), now, now
		record = record.Relinked(func(u urn.URN) urn.URN { return u }) // sorts its edges
		entry.Put = append(entry.Put, record)
		return record
	}
	program := declare.Program{Outputs: a.linkOutputs(outputs)}
	put(&state.Record{URN: root, Outputs: program.Outputs.WithoutOrigins()})

	refs := map[*provider]urn.ProviderRef{}
	for _, p := range a.providers {
		served := p.pkg.Implementation()
		record := &state.Record{
			URN: p.urn, Custom: true, ID: value.String(strings.ToLower(rand.Text())), Inputs: p.config, Outputs: p.config, Package: state.Package{Implementation: served},
		}
		reported := ReportedProvider{Name: p.namespace, Source: served.Source, Version: served.Version, Settings: p.config}
		if p.urn.IsDefaultProvider() {
			for _, setting := range p.config.Fields() {
				result.Config = append(result.Config, value.Field{Key: p.name + ":" + setting.Key, Value: setting.Value})
			}
		} else {
			record.Parent, reported.Resource = root, p.urn.Name()
			program.Resources = append(program.Resources, declare.Resource{Name: p.urn.Name(), Type: p.urn.Type(), Properties: p.config})
		}
		refs[p], a.report.Providers = put(record).Ref(), append(a.report.Providers, reported)
	}

	// The oldest object has the lowest generation, and the deposed ones are listed last.
	generations := map[urn.URN]int{}
	for _, r := range a.resources {
		if r.Deposed != "" {
			generations[r.urn]++
		}
	}
	for _, r := range a.resources {
		record := a.record(r)
		record.Parent, record.Provider, record.Generation = root, refs[r.via], generations[r.urn]
		if r.Deposed != "" {
			generations[r.urn]--
			record.Generation--
			a.report.Deposed = append(a.report.Deposed, r.urn.Name())
		} else {
			program.Resources = append(program.Resources, declaration(r, record))
			if a.report.Resources++; r.Tainted {
				a.report.Tainted = append(a.report.Tainted, r.urn.Name())
			}
		}
		put(record)
	}
	if err := errors.Join(result.State.Apply(entry), result.State.Check()); err != nil {
		return nil, fmt.Errorf("the state is inconsistent: %w", err)
	}
	printed, err := declare.Print(program)
	a.report.Secrets = len(printed.Secrets)
	result.Program, result.Config, result.Report = printed.YAML, append(result.Config, printed.Secrets...), a.report
	return result, err
}

func (a *adoption) linkOutputs(outputs value.Value) value.Value {
	outputs = spelled(referring(outputs.WithChildren(a.secrets.Mark), "", func(text string) []*resource { return a.holders[text] }))
	for _, output := range outputs.Fields() {
		if len(output.Value.Resources()) == 0 {
			a.report.Constants = append(a.report.Constants, output.Key)
		}
	}
	return outputs
}

func (a *adoption) record(r *resource) *state.Record {
	inputs := spelled(r.inputs)
	record := &state.Record{
		URN: r.urn, Custom: true, ID: r.found.ID, Inputs: inputs.WithoutOrigins(), Outputs: r.found.Outputs, Native: r.found.Native,
		Dependencies: slices.Concat(r.dependsOn, inputs.Resources()), PropertyDependencies: map[string][]urn.URN{},
		Condemned: r.Deposed != "", Taint: r.Tainted && r.Deposed == "", Protect: a.Protect && r.Deposed == "",
	}
	for _, input := range inputs.Fields() {
		record.PropertyDependencies[input.Key] = input.Value.Resources()
	}
	if r.CreateBeforeDestroy {
		record.DeleteBeforeReplace = new(false)
	}
	if record.Condemned {
		for _, block := range r.Dependencies {
			for _, other := range a.instances(r, block) {
				if other.Block() != r.Block() {
					record.Dependencies = append(record.Dependencies, other.urn)
				}
			}
		}
	}
	// A secret that neither the schema nor an input marks would be lost at the next change.
	for _, name := range r.hidden {
		if !inputs.Get(name).ContainsSecret() {
			record.AdditionalSecretOutputs = append(record.AdditionalSecretOutputs, name)
		}
	}
	return record
}

func declaration(r *resource, record *state.Record) declare.Resource {
	options := map[string]value.Value{}
	if record.Protect {
		options["protect"] = value.Bool(true)
	}
	if r.CreateBeforeDestroy {
		options["deleteBeforeReplace"] = value.Bool(false)
	}
	if !r.via.urn.IsDefaultProvider() {
		options["provider"] = declare.To(r.via.urn)
	}
	if len(record.AdditionalSecretOutputs) > 0 {
		options["additionalSecretOutputs"] = value.Strings(record.AdditionalSecretOutputs)
	}
	var after []value.Value
	for _, u := range r.dependsOn {
		after = append(after, declare.To(u))
	}
	if after != nil {
		options["dependsOn"] = value.List(after...)
	}
	comment := r.String()
	if len(r.left) > 0 {
		comment += "\nLeft to the provider: " + strings.Join(r.left, ", ")
	}
	return declare.Resource{
		Name: r.urn.Name(), Type: r.via.name + r.urn.Type()[strings.LastIndex(r.urn.Type(), ":"):], Comment: comment,
		Properties: r.inputs, Options: value.MapOf(options),
	}
}
