// Package model is an API as resources and functions: what inference and an overlay make of a
// specification, and all that the provider goes by.
package model

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

// Package is everything that was found.
type Package struct {
	Header
	// Resources and Functions are in the order of their tokens, which read PACKAGE:index:NAME.
	Resources []*Resource
	Functions []*Function
	Omitted   []Omission
}

// Header is what holds for a whole package.
type Header struct {
	Name string
	api.Service
	// Shared are the parameters that the provider's config gives where a resource does not.
	Shared []Shared
}

// Shared is a setting of the provider, such as subscriptionId, and the default of the inputs of that name.
type Shared struct{ Name, Description string }

// Omission is an operation that no resource or function uses.
type Omission struct{ Method, Path, Reason string }

// Source gives a package's parts as they are needed. It is safe for concurrent use.
type Source interface {
	Header() *Header
	ResourceTokens() []string
	FunctionTokens() []string
	// Resource and Function give nil, and no error, for a token that is not among those.
	Resource(token string) (*Resource, error)
	Function(token string) (*Function, error)
}

// Resource is a type of object.
type Resource struct {
	Token, Description string
	// Creates are the ways to make one. A program picks one by the parameters that it gives: of
	// those whose required parameters are all there, the one that has the most.
	Creates []*api.Operation
	// Get reads one. Update and Delete are nil if the API has none; their paths' parameters are the
	// Keys too, in order, whatever they are called there.
	Get, Update, Delete *api.Operation
	// Mask names the fields that an update changes, if the API asks for that.
	Mask *Mask
	// Resend says that a PATCH clears what it leaves out, so that it starts from a fresh GET, as a PUT does.
	Resend bool
	// Keys are the parameters of Get's path, in order.
	Keys    []*Key
	Inputs  []*Input
	Outputs []*Output
}

// Mask is a query parameter, or else a field of the update's body.
type Mask struct {
	Param string
	At    []string
	// Within leads to the object in the body that the mask's names are relative to.
	Within []string
}

// Key is part of an object's address.
type Key struct {
	Param *api.Param
	// Sources are tried in order, until one has a value.
	Sources []KeySource
}

// KeySource has Input or At set.
type KeySource struct {
	// Input is an input's name.
	Input string
	// At leads to a field of the object as the API returns it.
	At []string
	// Segment, if it is not 0, takes one segment of a path such as projects/p/topics/t, counting from 1 at its end.
	Segment int
}

// Change is what a change to an input takes.
type Change uint8

// The kinds of change.
const (
	InPlace Change = iota
	Replaces
	// Unconfirmed is a replacement that only a field's absence from the update suggests.
	Unconfirmed
)

// Input is a property that a program sets. Paths are names in JSON.
type Input struct {
	// Name is unique among the inputs, and Alias, if set, is the API's own spelling.
	Name, Alias             string
	Shape                   *api.Shape
	Description, Deprecated string
	// Required says that every one of the Creates needs it.
	Required, Secret bool
	// Param, if set, is the parameter that it fills in each operation that has one of that name, but for Keys.
	Param string
	// CreateAt and UpdateAt lead to it in those bodies, and ReadAt in what Get returns. Each is nil
	// if it is not there; ReadAt also if it is write-only. An input with only UpdateAt is set by an
	// update that follows the create.
	CreateAt, UpdateAt, ReadAt []string
	// Change is for the input as a whole. Within one that changes InPlace, a change to a field that
	// is Immutable replaces too. Why is the reason for any other Change, as a phrase.
	Change Change
	Why    string
}

// Output is a part of what Get returns. None is named id or urn.
type Output struct {
	Name        string
	Shape       *api.Shape
	Description string
	Secret      bool
	At          []string
}

// Function is a GET. Its inputs all have a Param.
type Function struct {
	Token, Description string
	Operation          *api.Operation
	Inputs             []*Input
	// Paging, if set, has the result be {items: [...]}, with those of all pages. A result that is no
	// object is {items: ...} too if it is a list, and otherwise {value: ...}.
	Paging *api.Paging
}

// Input finds an input by name.
func (r *Resource) Input(name string) *Input {
	if at := slices.IndexFunc(r.Inputs, func(in *Input) bool { return in.Name == name }); at >= 0 {
		return r.Inputs[at]
	}
	return nil
}
