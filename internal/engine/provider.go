package engine

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func (r *run) load(asked program.PackageRef) (providers.Package, error) {
	defer r.Timings.First("finding", asked.Name).End()
	return contained(func() (providers.Package, error) {
		return r.Loader.Load(r.ctx, providers.Request{
			Name: asked.Name, Version: asked.Version, DownloadURL: asked.DownloadURL, Plugin: asked.Plugin, Recorded: r.recorded[asked.Name],
		})
	})
}

func askedFor(provider *state.Record) program.PackageRef {
	asked := provider.Package
	return program.PackageRef{Name: urn.Package(provider.Type), Version: asked.AskedVersion, DownloadURL: asked.DownloadURL, Plugin: asked.Plugin}
}

// providerFor returns the explicit provider, or without one the package's default provider.
func (r *run) providerFor(asked program.PackageRef, explicit urn.URN) (*instance, urn.ProviderRef, error) {
	var d *declaration
	if explicit == "" {
		if r.defaultDisabled(asked.Name) {
			return nil, urn.ProviderRef{}, fmt.Errorf("pulumi:disable-default-providers rules out the default %s provider: give it a `provider`", asked.Name)
		}
		d = r.defaultProvider(asked)
	} else if found := r.await([]urn.URN{explicit}); len(found) == 1 && explicit.Type() == urn.ProviderType(asked.Name) {
		d = found[0]
	} else {
		return nil, urn.ProviderRef{}, fmt.Errorf("its provider %s is not a declared provider of the package %s", explicit.Name(), asked.Name)
	}
	record := locked(r, func() *state.Record { return r.state.Get(d.key) })
	switch {
	case d.standing == doubtful:
		return nil, urn.ProviderRef{}, errInDoubt
	case d.standing == failed || record == nil:
		return nil, urn.ProviderRef{}, errReported
	case asked.Version != "" && !asked.Plugin.FromSDK && explicit != "" && record.Package.Source != providers.BuiltinSource && asked.Version != record.Package.Version:
		r.Report(diag.Diagnostic{Severity: diag.Warning, URN: d.urn, Message: fmt.Sprintf(
			"it has version %s, which overrides the version %s that a resource of its asks for", record.Package.Version, asked.Version)})
	}
	if d.provider != nil {
		return d.provider, record.Ref(), nil
	}
	via, err := r.recordedInstance(record)
	return via, record.Ref(), err
}

func (r *run) defaultDisabled(pkg string) bool {
	disabled := r.Config.Get("pulumi:disable-default-providers")
	if parsed, err := value.ParseJSON([]byte(disabled.Text())); err == nil {
		disabled = parsed
	}
	return pkg != "pulumi" && slices.ContainsFunc(disabled.Items(), func(v value.Value) bool { return v.Text() == pkg || v.Text() == "*" })
}

// defaultProviderName is Pulumi's: "default", then the version and URL that were asked for.
func defaultProviderName(asked program.PackageRef) string {
	name := "default"
	if asked.Version != "" {
		release, build, _ := strings.Cut(strings.TrimPrefix(asked.Version, "v"), "+")
		parts := strings.Replace(release, "-", ".", 1) + "." + build
		name += "_" + strings.ReplaceAll(strings.TrimSuffix(parts, "."), ".", "_")
	}
	if asked.DownloadURL != "" {
		name += "_" + strings.Join(strings.FieldsFunc(asked.DownloadURL, func(c rune) bool { return c == '/' }), "/")
	}
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune("_/.-", c) || ('0' <= c && c <= '9') || ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') {
			return c
		}
		return '_'
	}, name)
}

// defaultProvider declares a package's default provider when it is first needed.
func (r *run) defaultProvider(asked program.PackageRef) *declaration {
	goal := &program.Goal{
		Type: urn.ProviderType(asked.Name), Name: defaultProviderName(asked), Custom: true,
		Options: program.Options{Version: asked.Version, DownloadURL: asked.DownloadURL, Plugin: asked.Plugin},
	}
	u := urn.New(r.Stack, r.Project, "", goal.Type, goal.Name)
	return locked(r, func() func() *declaration {
		if r.defaults[u] == nil {
			r.defaults[u] = sync.OnceValue(func() *declaration { return r.register(goal) })
		}
		return r.defaults[u]
	})()
}

// stackConfigFor is a default provider's configuration: the stack's, in its package's namespace.
func (r *run) stackConfigFor(name string, pkg providers.Package) (value.Value, error) {
	var fields []value.Field
	for _, field := range r.Config.Fields() {
		key, mine := strings.CutPrefix(field.Key, name+":")
		if mine && name == r.Project {
			// A project named after a package shares its namespace.
			described, err := schemaOf(r.ctx, pkg)
			if err != nil {
				return value.Value{}, err
			}
			mine = described.Config().Property(key) != nil
		}
		if mine && field.Value.ContainsUnknown() && !r.Validating {
			return value.Value{}, fmt.Errorf("the config value %s is missing or invalid", field.Key)
		} else if mine {
			fields = append(fields, value.Field{Key: key, Value: field.Value})
		}
	}
	return value.Map(fields...), nil
}

// startProvider runs the provider that a record or a draft asks for. A default provider
// takes today's stack config in place of config.
func (r *run) startProvider(record *state.Record, config value.Value, fromStackConfig bool) (*instance, error) {
	asked := askedFor(record)
	pkg, err := r.load(asked)
	if err == nil && fromStackConfig {
		config, err = r.stackConfigFor(asked.Name, pkg)
	}
	if err != nil {
		return nil, err
	}
	request := providers.ConfigRequest{URN: record.URN, Config: config, FromStackConfig: fromStackConfig}
	via, err := r.instanceFor(r.ctx, pkg, request, record.Package.EnvVarMappings)
	if id := record.ID.Text(); id != "" {
		via.id.Store(id)
	}
	return via, about(record.URN, err)
}

func (r *run) recordedInstance(provider *state.Record) (*instance, error) {
	if provider.Inputs.IsNull() {
		return r.startProvider(provider, value.Map(), false)
	}
	return r.startProvider(provider, provider.Inputs, false)
}

// providerOf finds the provider of a record, also if that has been renamed since the record was read.
func (r *run) providerOf(record *state.Record) *state.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	if provider := r.state.Provider(record.Provider); provider != nil {
		return provider
	}
	return r.state.Provider(r.state.Get(record.Key).Provider)
}

// servingProvider is the configured provider that a record names.
func (r *run) servingProvider(record *state.Record) (*instance, error) {
	via, err := r.recordedInstance(r.providerOf(record))
	if err != nil {
		r.fail(nil, err)
		return nil, errReported
	}
	if err := via.ready(r.ctx); err != nil {
		return nil, r.providerFailed(via, err)
	}
	return via, nil
}

// providerFailed reports a provider's problem as its own, once, not as each resource's.
func (r *run) providerFailed(via *instance, err error) error {
	if r.ctx.Err() != nil {
		return program.ErrStopped
	}
	problems := diag.From(about(via.urn, err))
	for i := range problems {
		problems[i].Message = fmt.Sprintf("configuring the %s provider: %s", urn.Package(via.urn.Type()), problems[i].Message)
	}
	r.failStep(locked(r, func() *declaration { return r.find(via.urn) }), problems)
	return errReported
}

// configChange compares a provider's recorded configuration with an instance's.
func (r *run) configChange(prior *state.Record, via *instance) (changed bool, replace []value.Path, err error) {
	// Where a Pulumi plugin comes from is no setting of it.
	was, now := prior.Inputs.Without("__internal"), via.config.Without("__internal")
	if was.Len()+now.Len() == 0 || (was.Equal(now) && !now.ContainsUnknown()) {
		return false, nil, nil
	}
	compared, err := via.PlanConfig(r.ctx, providers.ConfigRequest{URN: prior.URN, Prior: prior.Inputs, Config: via.config})
	return true, compared.Replace, err
}

// refuseNewerState stops a version of a provider that cannot read all that its record serves.
// Each call would refuse too, but only after the record and other objects had changed.
func (r *run) refuseNewerState(prior *state.Record, pkg providers.Package) error {
	now := pkg.Implementation()
	if prior.Package.Implementation == now {
		return nil
	}
	versioned := slices.DeleteFunc(locked(r, func() []*state.Record { return r.readable(prior) }),
		func(record *state.Record) bool { return record.Native.SchemaVersion == 0 })
	if len(versioned) == 0 {
		return nil
	}
	described, err := schemaOf(r.ctx, pkg)
	if err != nil {
		return err
	}
	var problems diag.List
	for _, record := range versioned {
		// A type that is gone may yet be moved to another, which is for its plan to say.
		if known, err := schema.ResolveResource(described, record.Type); err == nil && record.Native.SchemaVersion > known.Version {
			problems = append(problems, diag.Diagnostic{
				URN: record.URN, Hint: fmt.Sprintf("Use version %s of the provider again.", prior.Package.Version),
				Message: fmt.Sprintf("its state has schema version %d, and %s %s knows only version %d; the state is untouched",
					record.Native.SchemaVersion, now.Source, now.Version, known.Version),
			})
		}
	}
	return problems.Err()
}

// configured is a provider's record with an instance's configuration.
func configured(record *state.Record, via *instance) *state.Record {
	record = record.Copy()
	record.Inputs, record.Outputs, record.Package.Implementation = via.config, via.config, via.pkg.Implementation()
	return record
}

func (t *task) settleProvider() (err error) {
	if t.goal.Inputs.IsUnknown() {
		return diag.Diagnostic{Message: "a provider's properties cannot be unknown as a whole", Hint: "Give each of them by name."}
	}
	withInputs(t.next, t.goal.Inputs)
	t.next.Package = state.Package{AskedVersion: t.goal.Version, DownloadURL: t.goal.DownloadURL, Plugin: t.goal.Plugin, EnvVarMappings: t.goal.EnvVarMappings}
	config := t.next.Inputs
	if t.prior != nil {
		for _, path := range t.next.IgnoreChanges {
			config = value.Restore(t.prior.Inputs, config, path)
		}
	}
	if t.provider, err = t.startProvider(t.next, config, t.urn.IsDefaultProvider()); err != nil {
		return err
	}
	next := configured(t.next, t.provider)
	step := t.step(event.Create, newObject(t.prior, next))
	step.Next.ID, step.After = value.String(hex.EncodeToString(t.seed()[:16])), next.Inputs
	if t.prior == nil {
		t.provider.id.Store(step.Next.ID.Text())
		return t.store(step, t.put)
	}
	t.provider.id.Store(t.prior.ID.Text())
	if err := t.refuseNewerState(t.prior, t.provider.pkg); err != nil {
		return err
	}
	changed, replace, err := t.configChange(t.prior, t.provider)
	if err != nil {
		return err
	}
	proposal := &providers.Plan{Changed: changed, Replace: replace, Object: providers.Object{Inputs: next.Inputs}}
	cause := plan.Cause{Paths: plan.ReplacePaths(t.prior, proposal, next.ReplaceOnChanges), Reason: t.forced()}
	if step.Before = t.prior.Inputs; cause.Exists() && t.Return != nil && t.urn.IsDefaultProvider() {
		// Today's config would not reach the objects that are wanted back.
		t.provider = nil
		return t.store(t.step(event.Same, t.prior), t.put)
	} else if cause.Exists() && t.passive() { // the objects are where the record reaches
		t.leave(kept, "", "")
		return nil
	} else if cause.Exists() {
		if err := t.mayReplace(cause); err != nil {
			return err
		}
		t.provider.id.Store(step.Next.ID.Text())
		t.replaced, step.Op, step.ReplacePaths, step.Reason = true, event.Replace, cause.Paths, cause.Reason
		t.findCauses(step)
		return t.store(step, t.supersede)
	}
	step.Op, step.Next = event.Same, succeeding(t.prior, next)
	if step.Next.ID = t.prior.ID; !changed {
		return t.store(step, t.put)
	}
	step.Op, step.Next.Modified = event.Update, now()
	t.findCauses(step)
	if err := t.readAfterConfigChange(t.prior, t.provider); err != nil {
		return err
	}
	return t.store(step, t.put)
}
