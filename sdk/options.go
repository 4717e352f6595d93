package sdk

import (
	"reflect"
	"time"

	"github.com/corbel-iac/corbel/internal/program/goprogram"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Option is a resource option. The zero Option says nothing.
type Option struct {
	name string
	set  func(*goprogram.Options)
}

func gather(options []Option) (all goprogram.Options) {
	for _, option := range options {
		if option.set != nil {
			option.set(&all)
			all.Given = append(all.Given, option.name)
		}
	}
	return all
}

// handleOf is zero for nil, which the run then reports.
func handleOf(resource Declared) goprogram.Handle {
	if v := reflect.ValueOf(resource); !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil()) {
		return goprogram.Handle{}
	}
	return resource.handle()
}

func handlesOf(resources []Declared) []goprogram.Handle {
	handles := make([]goprogram.Handle, len(resources))
	for i, resource := range resources {
		handles[i] = handleOf(resource)
	}
	return handles
}

// Parent makes the resource a child of another, in place of the stack or the component that declares it.
func Parent(parent Declared) Option {
	return Option{"Parent", func(o *goprogram.Options) { o.Parent = new(handleOf(parent)) }}
}

// DependsOn waits for resources, or for all of a component, whose outputs are not among the inputs.
func DependsOn(resources ...Declared) Option {
	return Option{"DependsOn", func(o *goprogram.Options) { o.DependsOn = append(o.DependsOn, handlesOf(resources)...) }}
}

// Provider uses an explicit provider. A component may have one for each package.
func Provider(provider Declared) Option {
	return Option{"Provider", func(o *goprogram.Options) { o.Providers = append(o.Providers, handleOf(provider)) }}
}

// Version picks the version of the package's default provider.
func Version(version string) Option {
	return Option{"Version", func(o *goprogram.Options) { o.Plain.Version = version }}
}

// Protect refuses every step that would delete the object.
func Protect(on bool) Option {
	return Option{"Protect", func(o *goprogram.Options) { o.Plain.Protect = &on }}
}

// RetainOnDelete leaves the object alone when the resource goes.
func RetainOnDelete(on bool) Option {
	return Option{"RetainOnDelete", func(o *goprogram.Options) { o.Plain.RetainOnDelete = &on }}
}

// DeleteBeforeReplace says which half of a replacement comes first.
func DeleteBeforeReplace(on bool) Option {
	return Option{"DeleteBeforeReplace", func(o *goprogram.Options) { o.Plain.DeleteBeforeReplace = &on }}
}

// DeletedWith spares the provider's delete when another resource is being deleted too.
func DeletedWith(container Declared) Option {
	return Option{"DeletedWith", func(o *goprogram.Options) { o.DeletedWith = new(handleOf(container)) }}
}

// ReplaceWith replaces the resource whenever one of the others is replaced.
func ReplaceWith(resources ...Declared) Option {
	return Option{"ReplaceWith", func(o *goprogram.Options) { o.ReplaceWith = append(o.ReplaceWith, handlesOf(resources)...) }}
}

// ReplacementTrigger replaces the resource whenever a value changes.
func ReplacementTrigger(trigger Input[any]) Option {
	return Option{"ReplacementTrigger", func(o *goprogram.Options) { o.ReplacementTrigger = goprogram.Snapshot(trigger) }}
}

// ReplaceOnChanges replaces the resource when the inputs at these paths change.
func ReplaceOnChanges(paths ...string) Option {
	return Option{"ReplaceOnChanges", func(o *goprogram.Options) { o.Plain.ReplaceOnChanges = append(o.Plain.ReplaceOnChanges, paths...) }}
}

// IgnoreChanges keeps the recorded inputs at these paths.
func IgnoreChanges(paths ...string) Option {
	return Option{"IgnoreChanges", func(o *goprogram.Options) { o.Plain.IgnoreChanges = append(o.Plain.IgnoreChanges, paths...) }}
}

// SecretOutputs makes these outputs secret.
func SecretOutputs(names ...string) Option {
	return Option{"SecretOutputs", func(o *goprogram.Options) { o.Plain.SecretOutputs = append(o.Plain.SecretOutputs, names...) }}
}

// Import adopts the object with this ID instead of creating one.
func Import(id Input[string]) Option {
	return Option{"Import", func(o *goprogram.Options) { o.Import = goprogram.Snapshot(id) }}
}

// Existing only reads the object with this ID, which the stack then never changes or deletes.
func Existing(id Input[string]) Option {
	return Option{"Existing", func(o *goprogram.Options) { o.Existing = goprogram.Snapshot(id) }}
}

// Timeouts bound the provider's calls. Zero leaves one to the provider.
func Timeouts(create, update, remove time.Duration) Option {
	return Option{"Timeouts", func(o *goprogram.Options) {
		o.Plain.CreateTimeout, o.Plain.UpdateTimeout, o.Plain.DeleteTimeout = create, update, remove
	}}
}

func former(name string, alias link.Alias) Option {
	return Option{name, func(o *goprogram.Options) { o.Plain.Aliases = append(o.Plain.Aliases, alias) }}
}

// FormerName keeps the object of a resource that has been renamed. It combines with FormerType and FormerParent.
func FormerName(name string) Option { return former("FormerName", link.Alias{Name: name}) }

// FormerType keeps the object of a resource whose type has changed.
func FormerType(token string) Option { return former("FormerType", link.Alias{Type: token}) }

// FormerURN keeps the object of a resource that had this URN.
func FormerURN(was string) Option { return former("FormerURN", link.Alias{URN: urn.URN(was)}) }

// FormerParent keeps the object of a resource that has moved from a parent, or for nil from the stack itself.
func FormerParent(parent Declared) Option {
	if parent == nil {
		return former("FormerParent", link.Alias{NoParent: true})
	}
	return Option{"FormerParent", func(o *goprogram.Options) { o.FormerParents = append(o.FormerParents, handleOf(parent)) }}
}
