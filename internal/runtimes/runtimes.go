// Package runtimes is the one interface to the languages that programs and source plugins are
// written in. A Runtime knows a language's tools; it starts no program itself. Implementations
// live in its subpackages, and package all finds one by name.
package runtimes

import (
	"context"
	"os/exec"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// Source is a folder of code: a project's program, or a plugin.
type Source struct {
	// Root holds the project or plugin file, and Dir the code. Both are absolute.
	Root, Dir string
	// EntryPoint is a file within Dir, or "".
	EntryPoint string
	// Options are runtime.options, a map or null. Pos is where the runtime is named.
	Options value.Value
	Pos     diag.Pos
	// Env is the whole environment. Cache is a folder that the runtime may keep things in.
	Env   []string
	Cache string
	// Log takes the output of tools and remarks. It is never nil.
	Log func(diag.Diagnostic)
}

// Runtime opens sources in one language. It refuses options that it lacks by name, and starts nothing.
type Runtime func(source Source) (Toolchain, error)

// Toolchain works on one Source, for one update. Its commands have their Dir and Env set, are
// not tied to ctx, and are for the caller to start through package proc. An error for a missing
// tool, SDK or dependency names the command that installs it.
type Toolchain interface {
	// Install installs the source's dependencies.
	Install(ctx context.Context) error
	// Plugins lists the provider plugins that the installed dependencies name.
	Plugins(ctx context.Context) ([]Plugin, error)
	// Program returns the command that runs the program once. It is called for each pass,
	// and builds only the first time.
	Program(ctx context.Context, launch Launch) (*exec.Cmd, error)
	// Check waits for the static checks, such as of types, that the first Program began.
	// They must pass before the first change.
	Check(ctx context.Context) error
	// Plugin returns the command that serves the source as a provider plugin.
	Plugin(ctx context.Context, engineAddress string) (*exec.Cmd, error)
	// DynamicProvider returns the command that serves the program's dynamic providers.
	DynamicProvider(ctx context.Context, engineAddress string) (*exec.Cmd, error)
	// Close ends whatever still runs, and removes temporary files.
	Close() error
}

// Launch tells a program where it runs. PULUMI_CONFIG and PULUMI_CONFIG_SECRET_KEYS are in
// Source.Env already.
type Launch struct {
	// Address serves both the resource monitor and the engine.
	Address                      string
	Organization, Project, Stack string
	Preview                      bool
	Parallel                     int
	// Verbose says that debug messages are wanted.
	Verbose bool
}

// Plugin is a provider plugin that an SDK asks for.
type Plugin struct {
	Name, Version, DownloadURL string
	// Package, PackageVersion and Parameter are set if the SDK's package is made by
	// parameterizing that plugin.
	Package, PackageVersion string
	Parameter               []byte
}
