package sdk

import (
	"github.com/corbel-iac/corbel/internal/program/goprogram"
)

// Resource is a declared resource. The structs that stand for resources and components embed it.
// As an input, it is its ID.
type Resource goprogram.Handle

// Declared is a [Resource], or a struct that embeds one.
type Declared interface{ handle() goprogram.Handle }

func (r Resource) handle() goprogram.Handle { return goprogram.Handle(r) }

// ID is what the provider calls the object. A component has none.
func (r Resource) ID() Output[string] { return outputOf[string](r.handle().ID()) }

// URN is what the stack calls the resource.
func (r Resource) URN() Output[string] { return outputOf[string](r.handle().URN()) }

// OutputOf is the T at a path among a resource's outputs, for code with no generated SDK.
// Using one that the resource's type lacks fails the run.
func OutputOf[T any](resource Declared, path string) Output[T] {
	return outputOf[T](handleOf(resource).Output(path))
}

// New declares a resource, or a package's component, of a type such as "random:RandomPet". The
// type "pulumi:providers:PACKAGE" declares an explicit provider.
//
// args is a map or a struct. R is [Resource], or a struct that embeds it and has an [Output] for
// each output that it wants. A field stands for the property that its `corbel:"NAME"` tag names,
// or else for its own name in camel case.
func New[R any](ctx *Context, token, name string, args any, options ...Option) *R {
	declared := new(R)
	ctx.scope().Declare(token, name, args, gather(options), declared)
	return declared
}

// Invoke calls a provider's function, or reads a data source. It waits for its arguments, and in
// a preview for the changes that they come from. Its options are Parent, DependsOn, Provider and Version.
func Invoke[T any](ctx *Context, token string, args any, options ...Option) Output[T] {
	return outputOf[T](ctx.scope().Invoke(token, args, gather(options)))
}

// Component is a type of resource that is made of others. Package provider serves it to other languages.
//
// A is a struct of arguments. Make a field an [Output] if it may come from a resource, and plain
// if the code branches on it. R embeds [Resource], and its other exported fields are Outputs.
type Component[A, R any] struct {
	// Token is PACKAGE:NAME or PACKAGE:MODULE:NAME.
	Token string
	Doc   string
	// Build declares the children, whose names should start with name.
	Build func(ctx *Context, name string, args A) (R, error)
}

// New declares an instance, and returns once Build has. If a read in Build is unknown, so are the
// outputs, and the rest of the program goes on. Of the options, Provider, Protect, RetainOnDelete,
// DeletedWith and DependsOn reach the children; Parent, SecretOutputs and the Former ones are its own.
func (c Component[A, R]) New(ctx *Context, name string, args A, options ...Option) *R {
	declared := new(R)
	ctx.scope().Component(c.Token, name, gather(options), declared, func(scope *goprogram.Scope) (err error) {
		scope.Conceal(&args)
		*declared, err = c.Build((*Context)(scope), name, args)
		return err
	})
	return declared
}
