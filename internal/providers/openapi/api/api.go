// Package api is what a specification says, in one form for Swagger, OpenAPI and Google's Discovery.
package api

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Dialect is a vendor's set of conventions.
type Dialect string

// The dialects.
const (
	Plain  Dialect = ""
	Azure  Dialect = "azure"
	Google Dialect = "google"
)

// IDAt is the ID that the vendor's other APIs take for the object at a path, or "" if they take none.
func (d Dialect) IDAt(path string) string {
	if at := strings.Index(path, "/projects/"); d == Google && at >= 0 {
		return path[at+1:]
	} else if d == Azure {
		return path
	}
	return ""
}

// Service is what holds for a whole API.
type Service struct {
	Title, Version string
	Dialect        Dialect
	// BaseURL is the first server. It is only a path, or empty, if the specification names no host.
	BaseURL string
	Schemes []Scheme
}

// SchemeKind is a way to authenticate.
type SchemeKind string

// The kinds of scheme.
const (
	APIKey SchemeKind = "apiKey"
	Basic  SchemeKind = "basic"
	Bearer SchemeKind = "bearer"
	OAuth2 SchemeKind = "oauth2"
)

// Scheme is a security scheme.
type Scheme struct {
	Name string
	Kind SchemeKind
	// In ("header", "query" or "cookie") and Parameter place an API key.
	In, Parameter string
	// TokenURL is that of OAuth2's client-credentials flow, if there is one.
	TokenURL string
}

// API is a whole specification.
type API struct {
	Service
	// Operations are in the order of their paths, and then of their methods.
	Operations []*Operation
}

// Operation is one method of one path.
type Operation struct {
	// Method is in capitals. Path starts with a slash, follows the base URL, and has {NAME} for each parameter.
	Method, Path    string
	ID, Description string
	Deprecated      bool
	// Params are those of the path, in its order, and then those of the query and the headers.
	Params []*Param
	// Body is nil if it takes none. ContentType is a JSON type, such as application/merge-patch+json.
	Body        *Shape
	ContentType string
	// Result is the body of a success, or nil. For an operation that runs long, it is that of the
	// first response, unless the specification says what the final one is.
	Result *Shape
	// Locates says that the specification gives its 201 a Location header.
	Locates bool
	// LongRunning says that the specification calls it so. FinalStateVia is Azure's option of that name.
	LongRunning   bool
	FinalStateVia string
	// PollPath is where a Google operation's name goes, as {+name} or {operation}, after the base
	// URL. Its other parameters are this operation's.
	PollPath string
	// Paging is nil unless the specification says how the results are paged.
	Paging *Paging
	// Problem says why it cannot be used, such as a broken reference. Then only Method and Path count.
	Problem string
}

// Param is a parameter outside the body.
type Param struct {
	// In is "path", "query" or "header".
	Name, In    string
	Description string
	Shape       *Shape
	Required    bool
	// Slashes says that the value is several segments of the path, as for {+name} and x-ms-skip-url-encoding.
	Slashes bool
	// Constant, unless it is empty, is always sent, as Azure's api-version is.
	Constant string
	// Shared marks one that belongs to the client, as Azure's subscriptionId does.
	Shared bool
	// Joiner goes between the items of a list in a query. If it is empty, the parameter is repeated.
	Joiner string
}

// Paging says how to get from one page of results to the next. A Link header is followed in any case.
type Paging struct {
	// Items leads to the list in a page. It is empty if the page is the list.
	Items []string
	// NextLink leads to the next page's URL. NextToken leads to a value for the query parameter TokenParam.
	NextLink, NextToken []string
	TokenParam          string
	// PageParam counts pages, from 1, and OffsetParam counts items. Either goes on until a page is empty.
	PageParam, OffsetParam string
}

// Shape is a JSON schema, with its references followed and its allOf merged. Shapes may be
// recursive, and are shared: never change one. A nil *Shape accepts anything.
type Shape struct {
	// Kind is Set for a list with uniqueItems, and Map for an object that takes any keys.
	Kind schema.Kind
	// Name is that of its definition, if it has one.
	Name, Description string
	// Fields are an Object's. For a union or a type with subtypes, they include those of all its
	// variants. A Map may have some too, for validation only.
	Fields []*Field
	// Elem is a List's, a Set's or a Map's.
	Elem *Shape
	// OneOf and AnyOf are alternatives, for validation.
	OneOf, AnyOf []*Shape

	Nullable bool
	Format   string
	Default  value.Value
	// Enum holds all the values that are allowed, unless OpenEnum says that there may be more.
	Enum     []value.Value
	OpenEnum bool
	// Minimum and Maximum are numbers, or null.
	Minimum, Maximum, MultipleOf       value.Value
	ExclusiveMinimum, ExclusiveMaximum bool
	// MinLength and MaxLength count characters, items or entries.
	MinLength int
	MaxLength *int
	Pattern   string
}

// Field is a property of an object.
type Field struct {
	// Wire is its name in JSON, and Name the one in programs: camel case, and unique in its object.
	Wire, Name              string
	Shape                   *Shape
	Description, Deprecated string
	Required                bool
	// ReadOnly is never sent, and WriteOnly never comes back. Secret covers passwords and x-ms-secret.
	ReadOnly, WriteOnly, Secret bool
	// Immutable, unless it is empty, says what shows that it is fixed once created, as a phrase:
	// "x-ms-mutability has no update".
	Immutable string
	// UpdateOnly says that a create cannot set it.
	UpdateOnly bool
	// Flatten is x-ms-client-flatten.
	Flatten bool
}

// Field finds a field by its name in JSON.
func (s *Shape) Field(wire string) *Field {
	if s == nil {
		return nil
	}
	if at := slices.IndexFunc(s.Fields, func(f *Field) bool { return f.Wire == wire }); at >= 0 {
		return s.Fields[at]
	}
	return nil
}

// At is the shape that a path of names in JSON leads to, or nil.
func (s *Shape) At(path []string) *Shape {
	for _, wire := range path {
		field := s.Field(wire)
		if field == nil {
			return nil
		}
		s = field.Shape
	}
	return s
}

// Param finds a parameter by its name.
func (o *Operation) Param(name string) *Param {
	if at := slices.IndexFunc(o.Params, func(p *Param) bool { return p.Name == name }); at >= 0 {
		return o.Params[at]
	}
	return nil
}

func (o *Operation) String() string { return o.Method + " " + o.Path }
