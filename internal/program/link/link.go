// Package link is how a program that uses package sdk talks to the engine. In the engine's own
// process a Request is a call; from another it is the same Request as JSON, over the gRPC server
// that Pulumi's SDKs use. Their protocol has no word for "decided at apply", and rounds numbers.
//
// Programs are built against one release and run under others: fields may be added, never changed.
package link

import (
	"context"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Engine answers requests. It is safe for concurrent use. Its errors are program.ErrStopped, or
// mean that the link is broken; all else is in Response.Problems.
type Engine interface {
	Ask(ctx context.Context, request Request) (Response, error)
}

// Request has one field set.
type Request struct {
	// Hello asks for the Info.
	Hello   bool         `json:"hello,omitempty"`
	Declare *Declaration `json:"declare,omitempty"`
	Invoke  *Invocation  `json:"invoke,omitempty"`
	Outputs *Outputs     `json:"outputs,omitempty"`
	Report  *Remark      `json:"report,omitempty"`
	// Undecided says that an unknown value hides declarations below its URN, or anywhere if it has none.
	Undecided *Remark `json:"undecided,omitempty"`
}

// Response has the fields that its request calls for.
type Response struct {
	Info *Info   `json:"info,omitempty"`
	URN  urn.URN `json:"urn,omitempty"`
	ID   Value   `json:"id,omitzero"`
	// Value is a resource's outputs, or a function's result.
	Value Value `json:"value,omitzero"`
	// Outputs names those of a resource's type, if its schema has any.
	Outputs  []string `json:"outputs,omitempty"`
	Problems []Remark `json:"problems,omitempty"`
}

// Info describes a run.
type Info struct {
	Project string `json:"project"`
	Stack   string `json:"stack"`
	Preview bool   `json:"preview"`
	// Config maps NAMESPACE:KEY to its value.
	Config Value `json:"config"`
}

// Declaration declares a resource. Its Type has any spelling that YAML accepts, unless it is Local.
type Declaration struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Local marks the root, and a component that the program builds itself.
	Local  bool  `json:"local,omitempty"`
	Inputs Value `json:"inputs,omitzero"`
	Place  Place `json:"place,omitzero"`
	Options
}

// Options are those of program.Options that package sdk offers.
type Options struct {
	Parent    urn.URN   `json:"parent,omitempty"`
	DependsOn []urn.URN `json:"dependsOn,omitempty"`
	// Providers are explicit providers, of any packages.
	Providers   []urn.URN `json:"providers,omitempty"`
	DeletedWith urn.URN   `json:"deletedWith,omitempty"`
	ReplaceWith []urn.URN `json:"replaceWith,omitempty"`
	Version     string    `json:"version,omitempty"`
	Aliases     []Alias   `json:"aliases,omitempty"`

	Existing           Value `json:"existing,omitzero"`
	Import             Value `json:"import,omitzero"`
	ReplacementTrigger Value `json:"replacementTrigger,omitzero"`

	Protect             *bool `json:"protect,omitempty"`
	RetainOnDelete      *bool `json:"retainOnDelete,omitempty"`
	DeleteBeforeReplace *bool `json:"deleteBeforeReplace,omitempty"`

	IgnoreChanges    []string `json:"ignoreChanges,omitempty"`
	ReplaceOnChanges []string `json:"replaceOnChanges,omitempty"`
	SecretOutputs    []string `json:"secretOutputs,omitempty"`

	CreateTimeout time.Duration `json:"createTimeout,omitempty"`
	UpdateTimeout time.Duration `json:"updateTimeout,omitempty"`
	DeleteTimeout time.Duration `json:"deleteTimeout,omitempty"`
}

// Alias is a former identity: a URN, or the parts that were different.
type Alias struct {
	URN      urn.URN `json:"urn,omitempty"`
	Name     string  `json:"name,omitempty"`
	Type     string  `json:"type,omitempty"`
	Parent   urn.URN `json:"parent,omitempty"`
	NoParent bool    `json:"noParent,omitempty"`
}

// Invocation calls a function. Of its Options, Parent, DependsOn, Providers and Version count.
type Invocation struct {
	Token string `json:"token"`
	Args  Value  `json:"args,omitzero"`
	Options
}

// Outputs are those of a component or of the root.
type Outputs struct {
	URN    urn.URN `json:"urn"`
	Values Value   `json:"values"`
}

// Place is a line of the program. Its File is as the compiler recorded it.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Remark is a diag.Diagnostic.
type Remark struct {
	Severity diag.Severity `json:"severity,omitempty"`
	Place    Place         `json:"place,omitzero"`
	URN      urn.URN       `json:"urn,omitempty"`
	Path     string        `json:"path,omitempty"`
	Message  string        `json:"message"`
	Hint     string        `json:"hint,omitempty"`
}
