package corbel

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/home"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/catalog"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/runs/report"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/provider"
	"github.com/corbel-iac/corbel/sdk"
)

// Options place a Workspace.
type Options struct {
	// Dir is the project's folder or one below it, and is where relative paths start. With a
	// Project it only has that use and holds corbel.lock; "" is then a folder under Home.
	Dir string
	// Project, if set, takes the place of a project file.
	Project *Project
	// Program, if set, is the project's program, and runs in this process.
	Program sdk.Program
	// Providers run in this process, whatever the project declares under their names.
	Providers []provider.Package
	// Home and Backend, if set, take the place of CORBEL_HOME and CORBEL_BACKEND_URL.
	Home, Backend string
	// Wait is how long a change waits for a stack that another run holds, before it fails with a
	// LockedError. One that has waited reads the stack's config file and key again.
	Wait time.Duration
	// Env is the whole environment, as KEY=VALUE, for Corbel and for what it starts.
	Env []string
	// Events, if set, receives events one at a time, from all stacks but those of WithEvents.
	Events func(Event)
	// Migrations are written in Go, and come beside the project's migration files.
	Migrations []MigrationFunc
	// Verbose adds providers' own logs to the events.
	Verbose bool
	// NoSharing gives each run its own provider processes. Otherwise runs whose Terraform provider
	// is configured alike share one, with whatever it has cached, and it stays for a few seconds.
	NoSharing bool
	// SecretsProvider is that of new stacks for which InitOptions name none, as EnsureStack's.
	SecretsProvider string
	// AskPassphrase, if set, is called when a passphrase is needed and Env has none.
	// A new one, which nothing can check, should be asked for twice.
	AskPassphrase func(isNew bool) (string, error)
}

// Project describes a project that has no files. Its stacks have no config files, and none is selected.
type Project struct {
	Name string
	// Packages declares packages as a project file does: "tls": "terraform:hashicorp/tls@4.3.0".
	Packages map[string]string
	// Settings is more of a project file, as YAML: config declarations, rules, retries and so on.
	Settings string
}

// Workspace is a folder, with its project if it has one, and the store that holds its stacks.
// It is safe for concurrent use.
type Workspace struct {
	*workspaceCore
	// Each stack has a Workspace of its own, which differs from the others in these.
	sink    *sink
	subject string
	stopRun func(error)
	// reporter is set during a run that the service is told of.
	reporter *report.Reporter
}

// workspaceCore is what a workspace's stacks share.
type workspaceCore struct {
	options Options
	home    home.Dir
	keys    *secret.Keyring
	project func() (*project.Project, error)
	common  catalog.Common
	given   map[string]providers.Package

	passphraseMu    sync.Mutex
	knownPassphrase func() (string, error)

	sharedKey keySharing

	// backendEnv has the variables that name a store, as they were given.
	backendEnv map[string]string
	// token is the environment's, for the service.
	token string

	storeMu sync.Mutex
	store   store.Store
}

var errNoHome = errors.New("there is no home folder to keep state in: set CORBEL_HOME")

// Open prepares a workspace. The project and the store are opened when first needed.
func Open(options Options) (*Workspace, error) {
	var err error
	homeless := options.Project != nil && options.Dir == ""
	options.Env = slices.Clone(options.Env)
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(options.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", options.Dir)
	}
	w := &Workspace{workspaceCore: &workspaceCore{options: options}, sink: &sink{receive: options.Events}}
	w.hideBackendPasswords()
	if w.given, err = inProcess(options.Providers); err != nil {
		return nil, err
	}
	w.project = sync.OnceValues(func() (*project.Project, error) { return project.Find(options.Dir) })
	switch {
	case options.Home != "":
		w.home = home.Dir(w.absolute(options.Home))
	case w.getenv("CORBEL_HOME") != "":
		w.home = home.Dir(w.absolute(w.getenv("CORBEL_HOME")))
	case w.userHome() != "":
		w.home = home.Dir(filepath.Join(w.userHome(), ".corbel"))
	default:
		return nil, errNoHome
	}
	if options.Project != nil {
		if err := w.useProject(*options.Project, homeless); err != nil {
			return nil, err
		}
	}
	w.keys = &secret.Keyring{Dir: filepath.Join(string(w.home), "keys"), Passphrase: func() (string, bool, error) { return w.passphrase(false) }}
	w.keys.Keeper = w.openKeeper
	if file := w.getenv("CORBEL_KEY_FILE"); file != "" {
		w.keys.File = w.absolute(file)
	}
	return w, nil
}

// useProject gives the workspace a project that has no files, and if it has no folder, one under its home.
func (w *Workspace) useProject(given Project, homeless bool) error {
	if homeless {
		w.options.Dir = filepath.Join(string(w.home), "projects", given.Name)
	}
	inline, err := project.Inline(w.options.Dir, given.Name, given.Packages, given.Settings)
	if err != nil {
		return err
	}
	w.project = func() (*project.Project, error) { return inline, nil }
	return os.MkdirAll(w.options.Dir, 0o700)
}

func (w *Workspace) inline() bool { return w.options.Project != nil }

// Close ends the providers that runs have left waiting, and closes the store.
func (w *Workspace) Close() error { return errors.Join(w.common.Close(), w.closeStore()) }

func (w *Workspace) closeStore() error {
	w.storeMu.Lock()
	defer w.storeMu.Unlock()
	opened := w.store
	if w.store = nil; opened == nil {
		return nil
	}
	return opened.Close()
}

// ProjectName is the name of the workspace's project.
func (w *Workspace) ProjectName() (string, error) {
	found, err := w.project()
	if err != nil {
		return "", err
	}
	return found.Name, nil
}

// Home is the folder that CORBEL_HOME or the options name, or else .corbel in the user's own.
func (w *Workspace) Home() string { return string(w.home) }

// optionalProject is nil outside a project.
func (w *Workspace) optionalProject() (*project.Project, error) {
	found, err := w.project()
	if errors.Is(err, project.ErrNotFound) {
		return nil, nil
	}
	return found, err
}

func (w *Workspace) getenv(key string) string {
	found, _ := proc.Getenv(w.options.Env, key)
	return found
}

func (w *Workspace) userHome() string {
	if runtime.GOOS == "windows" {
		return w.getenv("USERPROFILE")
	}
	return w.getenv("HOME")
}

func (w *Workspace) absolute(path string) string { return absoluteIn(w.options.Dir, path) }

func absoluteIn(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// hasPassphrase reports whether the environment gives a passphrase; an empty one is valid.
func (w *Workspace) hasPassphrase() bool {
	_, set := proc.Getenv(w.options.Env, "PULUMI_CONFIG_PASSPHRASE")
	return set || w.getenv("PULUMI_CONFIG_PASSPHRASE_FILE") != ""
}

// passphrase is the environment's, or else is asked for: once, and again for a new key.
func (w *Workspace) passphrase(isNew bool) (passphrase string, given bool, err error) {
	w.passphraseMu.Lock()
	defer w.passphraseMu.Unlock()
	fromEnv := w.hasPassphrase()
	if !fromEnv && w.options.AskPassphrase == nil {
		return "", false, nil
	}
	if w.knownPassphrase == nil || (isNew && !fromEnv) {
		w.knownPassphrase = sync.OnceValues(func() (string, error) {
			passphrase, _ := proc.Getenv(w.options.Env, "PULUMI_CONFIG_PASSPHRASE")
			switch file := w.getenv("PULUMI_CONFIG_PASSPHRASE_FILE"); {
			case passphrase == "" && file != "":
				return secret.ReadPassphraseFile(w.absolute(file))
			case fromEnv:
				return passphrase, nil
			}
			err := guard("AskPassphrase", func() (err error) {
				passphrase, err = w.options.AskPassphrase(isNew)
				return err
			})
			return passphrase, err
		})
	}
	passphrase, err = w.knownPassphrase()
	return passphrase, true, err
}

// User is the name under which leases and updates are recorded.
func (w *Workspace) User() string {
	return cmp.Or(w.getenv("USER"), w.getenv("USERNAME"), w.getenv("LOGNAME"), "someone")
}
