// Package provider is for writing providers and components in Go, from plain structs.
//
// A [Package] runs in the process that embeds Corbel, through corbel.Options.Providers, or as a
// plugin for programs in any language, through [Main]. [Conform] tests it.
//
// The schema comes from the structs. A field is a property, named in camel case unless its tag says otherwise:
//
//	Zone string `corbel:"zone,replace" doc:"The zone that holds the record."`
//
// After the name, "optional" lets a program leave it out, as a pointer does; "secret" encrypts
// and hides it; and "replace" says that it cannot change for as long as the object lives.
package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/corbel-iac/corbel/internal/program/goprogram"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/goprovider"
	"github.com/corbel-iac/corbel/sdk"
)

// Package is a set of resources, functions and components.
type Package struct {
	// Name starts each member's token.
	Name string
	// Version is empty, or of the form 1.2.3.
	Version string
	Members []Member
}

// Member is a [Resource], a [Function] or a [Component], for a [Package].
type Member = goprovider.Member

// Object is a thing that a provider manages: its ID, the Args that declare it, and its State.
type Object[Args, State any] = goprovider.Object[Args, State]

// An error may wrap these.
var (
	// ErrNotFound, from Read or Delete, says that the object is gone. Be sure: a refresh forgets it.
	ErrNotFound = goprovider.ErrNotFound
	// ErrUnknownOutcome, from Create, Update or Delete, says that the change may have happened, as
	// when a request gets no answer. The resource is then in doubt, as it is after a panic or a timeout.
	ErrUnknownOutcome = providers.ErrUnknownOutcome
)

// Resource is a type of object. Args are its inputs, and Args and State together its outputs.
// Its functions run concurrently, and never with unknown values.
//
// Config is the struct of the package's settings, or struct{}. If *Config has a method
// Connect(context.Context) error, that is called before the first function that gets the config;
// Close() error is called after the last. Unexported fields can hold what they open.
type Resource[Config, Args, State any] struct {
	// Token is PACKAGE:NAME or PACKAGE:MODULE:NAME.
	Token string
	Doc   string
	// DeleteFirst says that an object and its replacement cannot exist together.
	DeleteFirst bool
	// Check, if set, refuses arguments before anything changes. It must only compute.
	Check func(args Args) error
	// Create makes an object. An error with no ID promises that nothing was made. With an ID, the
	// object is recorded, and the next update deletes it and starts again.
	Create func(ctx context.Context, config *Config, args Args) (id string, state State, err error)
	// Read returns the object as it is now, or [ErrNotFound]. It keeps from known what cannot be
	// read back. For an import, known has only its ID. Without Read there is no drift and no import.
	Read func(ctx context.Context, config *Config, known Object[Args, State]) (Object[Args, State], error)
	// Update changes an object in place. After an error the record stays as it was. Without Update,
	// every change replaces.
	Update func(ctx context.Context, config *Config, old Object[Args, State], args Args) (State, error)
	// Delete removes an object. For one that is gone, it returns nil or [ErrNotFound].
	Delete func(ctx context.Context, config *Config, old Object[Args, State]) error
}

// Member is the resource, for a [Package].
func (r Resource[Config, Args, State]) Member() Member {
	return goprovider.Resource[Config, Args, State](r).Member()
}

// Function looks something up. It runs in previews too, and must change nothing. Config is as for a [Resource].
type Function[Config, Args, Result any] struct {
	// Token is PACKAGE:NAME or PACKAGE:MODULE:NAME.
	Token string
	Doc   string
	Call  func(ctx context.Context, config *Config, args Args) (Result, error)
}

// Member is the function, for a [Package].
func (f Function[Config, Args, Result]) Member() Member {
	return goprovider.Function(f.Token, f.Doc, f.Call)
}

// Component is a component, for a [Package].
func Component[Args, Outputs any](c sdk.Component[Args, Outputs]) Member {
	if c.Build == nil {
		return goprovider.Component[Args, Outputs](c.Token, c.Doc, nil)
	}
	return goprovider.Component(c.Token, c.Doc, func(scope *goprogram.Scope, name string, args Args) (Outputs, error) {
		return c.Build((*sdk.Context)(scope), name, args)
	})
}

// Main serves a package as a plugin, and does not return.
func Main(pkg Package) {
	if err := serve(pkg); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(pkg Package) error {
	checked, err := goprovider.New(goprovider.Definition(pkg))
	if err != nil {
		return err
	} else if len(os.Args) < 2 { // an engine gives its address
		return errors.New("this is a plugin, which Corbel starts: name it under `packages` in a project file")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // as Pulumi's engine ends a plugin
	defer stop()
	return checked.Serve(ctx, os.Stdout)
}
