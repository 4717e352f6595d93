// Package sdk is for writing infrastructure in Go.
//
//	func main() {
//		sdk.Main(func(ctx *sdk.Context) error {
//			key := tls.NewPrivateKey(ctx, "key", tls.PrivateKeyArgs{Algorithm: "ED25519"})
//			ctx.Export("public", key.PublicKeyPem)
//			return nil
//		})
//	}
//
// `corbel package add` generates packages such as tls. A declaration returns at once, with an
// [Output] for each value to come, and its problems fail the run. The same [Program] runs under the
// corbel command, through [Main], and in any process, through package corbel.
package sdk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/goprogram"
	"github.com/corbel-iac/corbel/internal/program/link"
)

// Program declares what should exist. An update runs it twice, to preview and to apply. If it
// fails or panics, so does the update, and nothing is deleted for not having been declared.
type Program func(ctx *Context) error

// Main runs a program under the corbel command, and does not return.
func Main(run Program) {
	const loggedFailure = 32 // tells the engine that it has heard why
	switch err := serve(run); {
	case errors.Is(err, program.ErrStopped):
		os.Exit(loggedFailure)
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(run Program) error {
	address := os.Getenv("PULUMI_MONITOR")
	if address == "" {
		return errors.New("this program declares infrastructure: run `corbel preview` or `corbel up` in its project's folder")
	}
	engine, err := link.Dial(address)
	if err != nil {
		return err
	}
	defer engine.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return goprogram.Run(ctx, engine, func(scope *goprogram.Scope) error { return run((*Context)(scope)) })
}

// Context is where declarations go. It is also the run's [context.Context], and is safe for concurrent use.
type Context goprogram.Scope

func (c *Context) scope() *goprogram.Scope { return (*goprogram.Scope)(c) }

// Project is the project's name.
func (c *Context) Project() string { return c.scope().Info().Project }

// Stack is the stack's name.
func (c *Context) Stack() string { return c.scope().Info().Stack }

// Preview reports whether this pass only shows what would change. Declare the same either way.
func (c *Context) Preview() bool { return c.scope().Info().Preview }

// Export sets a stack output to a plain value, an [Output], or anything that holds them.
func (c *Context) Export(name string, value any) { c.scope().Export(name, value) }

// Go runs a branch of the program beside the rest, and has the run wait for it. A read in the
// branch holds up, and if it is unknown puts off, only the branch.
func (c *Context) Go(branch func(ctx *Context) error) {
	c.scope().Go(func(scope *goprogram.Scope) error { return branch((*Context)(scope)) })
}

// Infof shows a message, with known secrets masked.
func (c *Context) Infof(format string, args ...any) {
	c.scope().Say(diag.Info, fmt.Sprintf(format, args...))
}

// Warnf shows a warning, with known secrets masked.
func (c *Context) Warnf(format string, args ...any) {
	c.scope().Say(diag.Warning, fmt.Sprintf(format, args...))
}

// Config is a setting of the stack, secret if it is stored so. A key with no namespace is the
// project's. Using one that is missing, or is no T, fails the run.
func Config[T any](ctx *Context, key string) Output[T] {
	return outputOf[T](goprogram.Config[T](ctx.scope(), key, nil))
}

// ConfigOr is [Config] for a setting that may be missing.
func ConfigOr[T any](ctx *Context, key string, fallback T) Output[T] {
	return outputOf[T](goprogram.Config[T](ctx.scope(), key, goprogram.Snapshot(fallback)))
}

// StackOutput is an output of another stack of the store, named STACK or organization/PROJECT/STACK.
func StackOutput[T any](ctx *Context, stack, name string) Output[T] {
	return outputOf[T](ctx.scope().StackOutput(stack, name))
}
