// Package program is the one interface between the engine and sources of goals. A program
// registers a resource, waits for its result, and goes on. Implementations live in its
// subpackages.
package program

import (
	"context"
	"errors"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Program says what should exist. An update runs it twice: to preview, then to apply.
type Program interface {
	// Run registers the root resource (urn.StackType, named PROJECT-STACK), then the others,
	// and returns once every call that it made has. Only a nil error means that it declared
	// all it wants, and so lets the engine delete the rest.
	Run(ctx context.Context, monitor Monitor) error
}

// Documented is a Program that is a document. After a Run, Document gives that, with its name.
type Documented interface {
	Document() (name string, content value.Value)
}

// ErrStopped is returned by a Monitor whose run has failed or was cancelled. The user has
// been told why; the program should just wind down.
var ErrStopped = errors.New("the run has stopped")

// Monitor is the engine as a program sees it. It is safe for concurrent use, and bounds
// parallelism itself.
type Monitor interface {
	Info() Info
	// Register blocks until the resource is settled. Everything that the goal names must have
	// been registered. Its only error is ErrStopped. A preview goes on past a failed resource,
	// with unknown outputs, so that one run finds every problem; so does an update that
	// continues on errors.
	Register(ctx context.Context, goal Goal) (Result, error)
	// RegisterOutputs sets the outputs of a component or of the root. It works after the run
	// has stopped, too.
	RegisterOutputs(ctx context.Context, resource urn.URN, outputs value.Value) error
	// Invoke calls a function. The result is marked as made from the arguments and
	// dependencies, and is unknown while they are unknown or have changes to come.
	// An error other than ErrStopped is the program's to report.
	Invoke(ctx context.Context, call Call) (value.Value, error)
	// Call runs a method of a resource. The result keeps the origins that the method gave it.
	Call(ctx context.Context, call Call) (value.Value, error)
	// Lookup returns a resource that has been registered, with the outputs that it has by now.
	Lookup(resource urn.URN) (Result, bool)
	// AddTransform and AddInvokeTransform apply to every later goal and Invoke.
	AddTransform(transform Transform)
	AddInvokeTransform(transform InvokeTransform)
	AddHook(hook Hook) error
	// Finish says that the program has declared all it wants, and returns when its hooks are no
	// longer needed. Calling it is optional. If there are hooks, the deletes happen within it.
	Finish(ctx context.Context)
	// Selects reports whether the run's limits take in a resource that has all of these names.
	Selects(names ...urn.URN) bool
	// Stopped reports whether the run has failed or was cancelled.
	Stopped() bool
	// Schema loads a package's schema.
	Schema(ctx context.Context, pkg PackageRef) (schema.Package, error)
	// Undecided says that an unknown value hides declarations, so that the absence of the
	// resources that covers accepts proves nothing.
	Undecided(why diag.Diagnostic, covers func(urn.URN) bool)
	// Protect has the secrets inside v masked wherever text is shown.
	Protect(v value.Value)
	// Report shows a diagnostic. An error fails the run.
	Report(d diag.Diagnostic)
}

// Info describes a run.
type Info struct {
	Organization, Project, Stack string
	Preview                      bool
	Parallel                     int
	// Validating marks a preview that only looks for mistakes, and wants all of them.
	Validating bool
	// Verbose says that debug messages are wanted.
	Verbose bool
	// Config maps NAMESPACE:KEY to its value.
	Config value.Value
}

// PackageRef picks a package and, with Version or DownloadURL, one of its default providers.
type PackageRef struct {
	Name, Version, DownloadURL string
	Plugin                     providers.Plugin
}

// Goal declares one resource.
type Goal struct {
	Type string // canonical
	Name string
	// URN, if set, takes the place of the one that Parent, Type and Name give.
	URN urn.URN
	// Custom is true for providers and what they manage, and false for components.
	Custom bool
	// Remote marks a component that its package's provider declares: see Constructor.
	Remote bool
	// Inputs is a map. Its origins become dependencies.
	Inputs value.Value
	// Get, if not null, is the ID of an object to read instead of managing one.
	// Inputs then help to find it.
	Get value.Value
	Options
	// Ahead counts the longest chain of resources that wait for this one, if the program knows it.
	Ahead int
	// Locate finds a property, or for a nil path the declaration, in the source. It may be nil.
	Locate func(value.Path) diag.Pos
}

// Options are Pulumi's resource options. A nil *bool is unset, which differs from false.
type Options struct {
	// Parent is the root if empty. It hands down Protect, RetainOnDelete, DeletedWith and providers.
	Parent    urn.URN
	DependsOn []urn.URN
	// PropertyDependencies adds to what the origins of Inputs say.
	PropertyDependencies map[string][]urn.URN

	// Provider is an explicit provider. Providers, by package, serve this resource and its descendants.
	Provider             urn.URN
	Providers            map[string]urn.URN
	Version, DownloadURL string
	Plugin               providers.Plugin
	// EnvVarMappings, on a provider, gives it the variable named by each key under the name
	// that is its value.
	EnvVarMappings map[string]string

	Aliases []Alias
	Import  value.Value

	Protect, RetainOnDelete, DeleteBeforeReplace *bool

	DeletedWith        urn.URN
	ReplaceWith        []urn.URN
	ReplacementTrigger value.Value

	IgnoreChanges, ReplaceOnChanges, HideDiffs []value.Path
	AdditionalSecretOutputs                    []string
	Timeouts                                   providers.Timeouts
	Retry                                      callpolicy.Retry

	// Transforms apply to this resource and its descendants.
	Transforms []Transform
	// Hooks binds hooks, by name.
	Hooks map[state.HookPoint][]string
}

// Package is the package that the options pick for a type.
func (o Options) Package(token string) PackageRef {
	return PackageRef{Name: urn.Package(token), Version: o.Version, DownloadURL: o.DownloadURL, Plugin: o.Plugin}
}

// Alias is a former identity: a URN, or the parts that were different.
type Alias struct {
	URN                        urn.URN
	Name, Type, Stack, Project string
	Parent                     urn.URN
	NoParent                   bool
	// Implied marks one that the user did not write. It counts only while the resource has no
	// record and it names one that nothing has claimed, so several resources may have it.
	Implied bool
}

// Result is a settled resource. Its values carry secret marks, and origins only if it is Remote. They hold
// unknowns in a preview, and in an update if the resource was skipped. Outputs is a map, or
// wholly unknown.
type Result struct {
	URN     urn.URN
	ID      value.Value // null for a component
	Outputs value.Value
	// Provider serves it, if it is managed.
	Provider urn.ProviderRef
	// Created is when its object was made, which tells one object from the next.
	Created time.Time
	// Failed says that it, or something that it needs, failed in an update that goes on regardless.
	Failed bool
}

// Call is a request to invoke a function.
type Call struct {
	Token                string // canonical
	Args                 value.Value
	Parent, Provider     urn.URN
	Version, DownloadURL string
	Plugin               providers.Plugin
	DependsOn            []urn.URN
}

// Package is the package that serves the call.
func (c Call) Package() PackageRef {
	return Options{Version: c.Version, DownloadURL: c.DownloadURL, Plugin: c.Plugin}.Package(c.Token)
}
