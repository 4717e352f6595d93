package terraform

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/flaky"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// terraformVersion is the first version of Terraform with all that Corbel offers providers.
const terraformVersion = "1.11.0"

// provider implements providers.Provider.
type provider struct {
	process        *process
	catalog        *catalog
	implementation providers.Implementation
	log            func(diag.Diagnostic)
	// flawless holds a hash of each resource's configuration that drew no remark. Validation
	// depends on nothing else, so an apply need not repeat its preview's.
	flawless sync.Map
}

type checkedConfig struct {
	urn  urn.URN
	kind *resourceType
	hash [sha256.Size]byte
}

func clientCapabilities() *tfplugin.ClientCapabilities {
	return &tfplugin.ClientCapabilities{WriteOnlyAttributesAllowed: true}
}

// subject is what a series of calls is about: a resource, a function or the configuration.
type subject struct {
	*provider
	urn   urn.URN
	shape *typ
}

type reply interface {
	proto.Message
	GetDiagnostics() []*tfplugin.Diagnostic
}

// call makes a call, logs its warnings and returns its errors.
func (s subject) call(ctx context.Context, method string, request proto.Message, reply reply) error {
	if err := s.process.call(ctx, method, request, reply); err != nil {
		return err
	}
	errs := s.report(reply.GetDiagnostics())
	if deferrable, ok := reply.(interface{ GetDeferred() *tfplugin.Deferred }); ok && deferrable.GetDeferred() != nil {
		errs = append(errs, s.fault(problems{{text: "it put off the change, which Corbel does not allow"}}, "reply")...)
	}
	return flaky.Classify(errs.Err())
}

func (s subject) report(diagnostics []*tfplugin.Diagnostic) (errs diag.List) {
	for _, d := range diagnostics {
		converted := diag.Diagnostic{URN: s.urn, Path: s.shape.corbelPath(rawPath(d.GetAttribute())), Message: messageOf(d)}
		if d.GetSeverity() == tfplugin.Diagnostic_WARNING {
			converted.Severity = diag.Warning
			s.log(converted)
		} else {
			errs = append(errs, converted)
		}
	}
	return errs
}

func messageOf(d *tfplugin.Diagnostic) string {
	summary, detail := strings.TrimSpace(d.GetSummary()), strings.TrimSpace(d.GetDetail())
	if summary == "" || detail == "" {
		return summary + detail
	}
	return summary + ": " + detail
}

func rawPath(path *tfplugin.AttributePath) (steps value.Path) {
	for _, step := range path.GetSteps() {
		if index, isIndex := step.GetSelector().(*tfplugin.AttributePath_Step_ElementKeyInt); isIndex {
			steps = append(steps, indexStep(int(index.ElementKeyInt)))
		} else {
			steps = append(steps, keyStep(step.GetAttributeName()+step.GetElementKeyString()))
		}
	}
	return steps
}

// explain turns problems into errors.
func (s subject) explain(found problems) diag.List {
	var errs diag.List
	for _, p := range found {
		errs = append(errs, diag.Diagnostic{URN: s.urn, Path: s.shape.corbelPath(p.at), Message: p.text})
	}
	return errs
}

// fault explains problems that are the provider's doing.
func (s subject) fault(found problems, what string) diag.List {
	errs := s.explain(found)
	for i := range errs {
		errs[i].Message = fmt.Sprintf("%s gave an invalid %s: %s", s.process.label, what, errs[i].Message)
		errs[i].Hint = "This is a bug in the provider; report it to its maintainers."
	}
	return errs
}

// tolerate is fault for what the older SDK cannot help, which for it is only logged.
func (s subject) tolerate(found problems, what string, legacy bool) diag.List {
	errs := s.fault(found, what)
	if !legacy {
		return errs
	}
	for _, d := range errs {
		d.Severity, d.Hint = diag.Debug, ""
		s.log(d)
	}
	return nil
}

// decode reads a value from a reply, and fails on any flaw.
func (s subject) decode(wire *tfplugin.DynamicValue, what string) (value.Value, error) {
	v, err := decodeUntyped(wire)
	if err != nil {
		return v, s.fault(problems{{text: err.Error()}}, what)
	}
	v, found := s.shape.fit(v)
	return v, s.fault(found, what).Err()
}

// decodeFinal is decode for a value that may hold no unknowns.
func (s subject) decodeFinal(wire *tfplugin.DynamicValue, what string) (value.Value, error) {
	v, err := s.decode(wire, what)
	if err != nil {
		return v, err
	}
	var found problems
	v = found.settle(s.shape, v, nil)
	return v, s.fault(found, what).Err()
}

// config makes the raw configuration of inputs that have been validated.
func (s subject) config(inputs value.Value) (value.Value, error) {
	if inputs.IsNull() {
		inputs = value.Map()
	}
	raw, found := s.shape.toRaw(inputs)
	return raw, s.explain(found).Err()
}

// validation says how to validate one kind of configuration.
type validation struct {
	inputs     *schema.Type
	deprecated string
	// ask has the provider check the raw configuration.
	ask func(config *tfplugin.DynamicValue) (reply, error)
}

// validate returns the canonical and the raw form of inputs.
func (s subject) validate(inputs value.Value, how validation) (canonical, raw value.Value, err error) {
	canonical, errs := schema.Conform(how.inputs, inputs)
	for i := range errs {
		errs[i].URN = s.urn
	}
	if len(errs) > 0 {
		return canonical, raw, errs
	}
	raw, found := s.shape.toRaw(canonical)
	var deprecations problems
	if how.deprecated != "" {
		deprecations.add(nil, "%s", how.deprecated)
	}
	found.checkConfig(s.shape, raw, nil, &deprecations)
	if len(found) > 0 {
		return canonical, raw, s.explain(found)
	}

	var remarks []*tfplugin.Diagnostic
	if how.ask != nil && !raw.IsUnknown() {
		reply, err := how.ask(s.shape.encode(raw))
		if err != nil {
			return canonical, raw, err
		}
		remarks = reply.GetDiagnostics()
	}
	for _, warning := range s.explain(deprecations) {
		// Most providers warn by themselves, and say more.
		if !slices.ContainsFunc(remarks, func(d *tfplugin.Diagnostic) bool {
			return slices.Equal(s.shape.corbelPath(rawPath(d.GetAttribute())), warning.Path)
		}) {
			warning.Severity, warning.Message = diag.Warning, "deprecated: "+warning.Message
			s.log(warning)
		}
	}
	return canonical, raw, s.report(remarks).Err()
}

// checkConfig checks what Terraform's language would, beyond types.
func (p *problems) checkConfig(t *typ, v value.Value, at value.Path, deprecations *problems) {
	if t.blocks && t.elem != nil && !v.IsUnknown() {
		// Unknown elements of a set may yet merge.
		if count := v.Len(); count < t.minItems {
			p.add(at, "expected at least %s, found %d", diag.Count(t.minItems, "element"), count)
		} else if t.maxItems > 0 && count > t.maxItems && (t.kind != kindSet || !v.ContainsUnknown()) {
			p.add(at, "expected at most %s, found %d", diag.Count(t.maxItems, "element"), count)
		}
	}
	t.each(v, func(c part) {
		here := append(at, c.step)
		switch f := c.field; {
		case f == nil && t.blocks && c.value.IsNull():
			p.add(here, "an element may not be null")
		case f != nil && f.deprecated != "" && !unset(f, c.value):
			deprecations.add(here, "%s", f.deprecated)
		}
		if c.field == nil || c.field.nested {
			p.checkConfig(c.typ, c.value, here, deprecations)
		}
	})
}

func (p *provider) PlanConfig(ctx context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	config := parseStructured(p.catalog.configSchema, request.Config, request.FromStackConfig)
	config, _, err := subject{p, request.URN, p.catalog.config}.validate(markCredentials(config), validation{
		inputs: p.catalog.configSchema,
		ask: func(config *tfplugin.DynamicValue) (reply, error) {
			var reply tfplugin.ValidateProviderConfig_Response
			return &reply, p.process.call(ctx, "ValidateProviderConfig", &tfplugin.ValidateProviderConfig_Request{Config: config}, &reply)
		},
	})
	return providers.ConfigPlan{Config: config}, err
}

// parseStructured reads the JSON text that stands for a structured setting, in stack config and
// from SDKs. Other text is left for validation to refuse. A setting of any type may mean the text
// itself, unless it comes from stack config.
func parseStructured(t *schema.Type, config value.Value, fromStackConfig bool) value.Value {
	structured := []schema.Kind{schema.Object, schema.List}
	if fromStackConfig {
		structured = append(structured, schema.Any)
	}
	for _, setting := range config.Fields() {
		property := t.Property(setting.Key)
		if property == nil || setting.Value.Kind() != value.KindString || (property.Type.Elem == nil && !slices.Contains(structured, property.Type.Kind)) {
			continue
		}
		if parsed, err := value.ParseJSON([]byte(setting.Value.Text())); err == nil && (parsed.Kind() == value.KindList || parsed.Kind() == value.KindMap) {
			config = config.With(setting.Key, parsed.MarkedLike(setting.Value))
		}
	}
	return config
}

func (p *provider) Configure(ctx context.Context, config value.Value) error {
	s := subject{p, "", p.catalog.config}
	raw, err := s.config(config)
	if err != nil {
		return err
	}
	return s.call(ctx, "ConfigureProvider", &tfplugin.ConfigureProvider_Request{
		TerraformVersion: terraformVersion, Config: s.shape.encode(raw), ClientCapabilities: clientCapabilities(),
	}, &tfplugin.ConfigureProvider_Response{})
}

func (p *provider) Validate(ctx context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	r, err := p.catalog.resolveResource(request.Type)
	if err != nil {
		return providers.Validated{}, err
	}
	inputs, _, err := subject{p, request.URN, r.typ}.validate(request.Inputs, validation{
		inputs: r.schema.Inputs, deprecated: r.deprecated,
		ask: func(config *tfplugin.DynamicValue) (reply, error) {
			var reply tfplugin.ValidateResourceConfig_Response
			asked := checkedConfig{request.URN, r, sha256.Sum256(config.GetMsgpack())}
			if _, known := p.flawless.Load(asked); known {
				return &reply, nil
			}
			err := p.process.call(ctx, "ValidateResourceConfig", &tfplugin.ValidateResourceConfig_Request{
				TypeName: r.tfName, Config: config, ClientCapabilities: clientCapabilities(),
			}, &reply)
			if err == nil && len(reply.GetDiagnostics()) == 0 {
				p.flawless.Store(asked, true)
			}
			return &reply, err
		},
	})
	return providers.Validated{Inputs: inputs, Schema: &r.schema}, err
}

func (p *provider) Close() error {
	p.process.close()
	return nil
}
