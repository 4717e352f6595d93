// Package providers is the one interface between the engine and whatever manages real
// objects. Implementations live in its subpackages.
//
// Values passed in may hold secrets, which implementations must not log, and unknowns where
// stated. Implementations mark what their schema calls secret; the engine spreads the marks
// of inputs to outputs. Errors that concern properties are diag values with a Path.
package providers

import (
	"context"
	"errors"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// ErrUnknownOutcome is wrapped by an error of Apply after which nobody knows whether the
// change happened: the provider died, or time ran out. Any other error promises that the
// returned object, or the prior one if none is returned, is all there is.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// ErrMaybeGone is wrapped by an error of Read for an object that is gone, unless it is only hidden
// from the caller. It counts as gone if the user accepts missing objects.
var ErrMaybeGone = errors.New("it may be gone")

// Implementation says what serves a package. It is recorded in state and in the lock file.
type Implementation struct {
	// Source is BuiltinSource, or SCHEME:ADDRESS such as "terraform:hashicorp/tls".
	Source  string `json:"source"`
	Version string `json:"version,omitempty"`
}

// BuiltinSource is the Source of the packages that are part of Corbel.
const BuiltinSource = "builtin"

// InProcessSource is the Source of the packages that an application which embeds Corbel gives it.
const InProcessSource = "in-process"

// NoID is the ID of objects whose type has none, in Pulumi's spelling. It identifies nothing.
const NoID = "missing ID"

// Identifies is false for the IDs that types with no identity of their own give every object.
func Identifies(id string) bool { return id != "" && id != NoID && id != "none" && id != "-" }

// Request asks a Loader for a package.
type Request struct {
	Name string
	// Version and DownloadURL are the resource options of those names, if set.
	Version     string
	DownloadURL string
	Plugin      Plugin
	// Recorded is what made the package's records in this stack, if it has any.
	// The Loader uses the same Source or fails.
	Recorded Implementation
}

// Plugin is what an SDK says of the package that it was generated for.
type Plugin struct {
	// FromSDK says that the version asked for is the SDK's own. It binds only a Pulumi plugin.
	FromSDK bool `json:"fromSDK,omitempty"`
	// Checksums holds OS-ARCH=HEX for each platform's archive, sorted and joined by commas.
	Checksums string `json:"checksums,omitempty"`
	// Base and BaseVersion name the plugin that makes the package when it is given Parameter,
	// which is in base64.
	Base        string `json:"base,omitempty"`
	BaseVersion string `json:"baseVersion,omitempty"`
	Parameter   string `json:"parameter,omitempty"`
}

// Loader finds packages, and installs them if it must. Asking twice gives the same Package.
type Loader interface {
	Load(ctx context.Context, request Request) (Package, error)
}

// Package is an implementation that is ready to start. It is safe for concurrent use.
type Package interface {
	Implementation() Implementation
	Traits() Traits
	Schema(ctx context.Context) (schema.Package, error)
	// Start returns a new, unconfigured provider, which outlives ctx.
	Start(ctx context.Context, options StartOptions) (Provider, error)
	// Close frees whatever the package holds that no Provider owns.
	Close() error
}

// Traits are the habits of a family of providers.
type Traits struct {
	// DeleteFirst makes replacements delete first, unless the resource or a replaced
	// dependent asks otherwise.
	DeleteFirst bool
	// ReadOnConfigChange says that the provider cannot tell whether new configuration
	// reaches the same objects, so that they have to be read.
	ReadOnConfigChange bool
	// UniqueIDs says that, under one configuration, two records of a type with one ID have one object.
	UniqueIDs bool
}

// StartOptions place a provider.
type StartOptions struct {
	// Dir is where relative paths start. Env is the whole environment, as KEY=VALUE.
	Dir string
	Env []string
	// Organization, Project and Stack name the stack. Config maps each NAMESPACE:KEY of it to its value.
	Organization, Project, Stack string
	Config                       value.Value
	// ID, if not nil, gives the ID of the provider's record, from the time of Configure.
	ID func() string
	// Log takes warnings and remarks. It is never nil, and masks secrets itself.
	Log func(diag.Diagnostic)
	// Verbose asks for the provider's own logs, at diag.Debug.
	Verbose bool
}

// Provider manages the objects that one configuration reaches. After Configure, it is safe
// for concurrent use. Only Apply changes anything.
type Provider interface {
	// PlanConfig validates configuration, and compares it with Prior if that is not null.
	// It works before Configure.
	PlanConfig(ctx context.Context, request ConfigRequest) (ConfigPlan, error)
	// Configure is called once, with a ConfigPlan's Config. In a preview that may hold unknowns.
	Configure(ctx context.Context, config value.Value) error
	// Validate checks inputs, which may hold unknowns. It works before Configure.
	Validate(ctx context.Context, request ValidateRequest) (Validated, error)
	// Plan proposes how to get from Prior to Inputs.
	Plan(ctx context.Context, request PlanRequest) (*Plan, error)
	// Apply creates, updates or deletes. A delete that succeeds returns no object. An object
	// returned with an error exists and must be recorded.
	Apply(ctx context.Context, request ApplyRequest) (*Object, error)
	// Read returns the object as it is now, or nil if it is gone. A read that fails is an
	// error, never nil.
	Read(ctx context.Context, request ReadRequest) (*Object, error)
	// Import finds an object by ID, or returns nil. Its Inputs are what would declare it.
	Import(ctx context.Context, request ImportRequest) (*Object, error)
	// Invoke calls a function or reads a data source. Its arguments hold no unknowns.
	Invoke(ctx context.Context, token string, args value.Value) (value.Value, error)
	// Close ends the provider and every process of it, also while calls are running.
	Close() error
}

// ConfigRequest carries a provider's configuration, as maps.
type ConfigRequest struct {
	URN    urn.URN
	Prior  value.Value
	Config value.Value
	// FromStackConfig says that a structured value may be given as JSON text.
	FromStackConfig bool
}

// ConfigPlan is validated configuration.
type ConfigPlan struct {
	Config value.Value
	// Replace lists the changes after which the old objects are out of the provider's reach.
	Replace []value.Path
}

// ValidateRequest carries a resource's inputs as the program gave them.
type ValidateRequest struct {
	URN    urn.URN
	Type   string
	Inputs value.Value
}

// Validated holds inputs in canonical form, with their marks.
type Validated struct {
	Inputs value.Value
	// Schema is nil if the provider would have to do extra work to know it.
	Schema *schema.Resource
}

// Object is what a provider knows of one real thing.
type Object struct {
	Type    string
	ID      value.Value // a string, possibly secret; never empty
	Inputs  value.Value
	Outputs value.Value
	Native  Native
	// Tainted, on an object returned with an error, asks for it to be replaced.
	// Otherwise the next Plan is told that it is Incomplete.
	Tainted    bool
	Incomplete bool
	// Before and After, from Read, are the maps to compare to show drift; if they are null, the
	// recorded outputs and Outputs are. Shape describes both, and may be nil.
	Before, After value.Value
	Shape         *schema.Type
}

// Native is a provider's own form of an object. It is stored encrypted and handed back untouched.
type Native struct {
	SchemaVersion int64
	State         []byte
	Private       []byte
}

// Timeouts bound a provider's calls. Zero leaves it to the provider.
type Timeouts struct {
	Create, Update, Delete, Read time.Duration
}

// PlanRequest asks what a change would take.
type PlanRequest struct {
	URN  urn.URN
	Type string
	// Prior is nil for a create. Its Type differs from Type if an alias changed it.
	Prior *Object
	// Inputs come from Validate. They hold unknowns only if Preview is set.
	Inputs  value.Value
	Preview bool
	// Recorded says that Inputs are those of an earlier Plan's Object, with its defaults and their
	// bookkeeping, and are to be recorded as they are.
	Recorded bool
	// IgnoreChanges have been restored from Prior's inputs already. A provider that compares
	// with outputs must ignore them there too.
	IgnoreChanges []value.Path
	Timeouts      Timeouts
	// Replaces, on a create, is the plan that found that the prior object must be replaced.
	Replaces *Plan
	// Seed is the randomness to use for generated names.
	Seed []byte
}

// Plan is a provider's proposal.
type Plan struct {
	// Changed is false if Prior can stay as it is. It is true for a create.
	Changed bool
	// Replace lists the changed properties that cannot be updated in place.
	Replace []value.Path
	// Unconfirmed lists the changes that only a replacement can make, and that are not reason enough
	// for one. Each is an error, unless the object is replaced for another cause.
	Unconfirmed diag.List
	// DeleteFirst says that the old and the new object cannot exist together.
	DeleteFirst bool
	// Object is the expected result, with unknowns for what Apply will reveal, and the inputs
	// to record. If nothing Changed, it is the prior object as it should be recorded now,
	// after any upgrade of its state.
	Object Object
	// Before and After are the maps to compare to show this change; Shape describes both.
	// Before is null for a create, except that one which Replaces an object may show that object.
	Before, After value.Value
	Shape         *schema.Type
	// Reason gives any cause of the change that those maps do not show, as a phrase.
	Reason string
	// Handle is the provider's own, for Apply.
	Handle any
}

// ApplyRequest is a create if Prior is nil, a delete if Plan is nil, and otherwise an update.
type ApplyRequest struct {
	URN      urn.URN
	Prior    *Object
	Plan     *Plan
	Timeouts Timeouts
	// Note, if not nil, makes the call's progress durable. If its outcome is then lost, the latest
	// comes back as the Progress of an Inquiry, or for an update or a delete of a ReadRequest.
	Note func(progress []byte) error
}

// ReadRequest asks for a recorded object.
type ReadRequest struct {
	URN      urn.URN
	Prior    *Object
	Timeouts Timeouts
	// Progress is what an update or a delete in doubt has noted.
	Progress []byte
}

// ImportRequest asks for an object that is not recorded.
type ImportRequest struct {
	URN  urn.URN
	Type string
	ID   value.Value
	// Hints are properties that help to find it, or null.
	Hints value.Value
	// Made says that a create with Hints as its inputs is known to have happened.
	Made     bool
	Timeouts Timeouts
}
