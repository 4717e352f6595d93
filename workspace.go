package corbel

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/home"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/store"
)

// Options place a Workspace.
type Options struct {
	// Dir is the project's folder or one below it, and is where relative paths start.
	Dir string
	// Env is the whole environment, as KEY=VALUE, for Corbel and for what it starts.
	Env []string
	// Events, if set, receives events one at a time.
	Events func(Event)
	// Verbose adds providers' own logs to the events.
	Verbose bool
	// AskPassphrase, if set, is called when a passphrase is needed and Env has none.
	// A new one, which nothing can check, should be asked for twice.
	AskPassphrase func(isNew bool) (string, error)
}

// Workspace is a folder, with its project if it has one, and the store that holds its stacks.
type Workspace struct {
	options Options
	home    home.Dir
	keys    *secret.Keyring
	project func() (*project.Project, error)

	passphraseMu    sync.Mutex
	knownPassphrase func() (string, error)

	emitMu  sync.Mutex
	storeMu sync.Mutex
	store   store.Store
}

// Open prepares a workspace. The project and the store are opened when first needed.
func Open(options Options) (*Workspace, error) {
	var err error
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(options.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", options.Dir)
	}
	w := &Workspace{options: options}
	w.project = sync.OnceValues(func() (*project.Project, error) { return project.Find(options.Dir) })
	switch {
	case w.getenv("CORBEL_HOME") != "":
		w.home = home.Dir(w.absolute(w.getenv("CORBEL_HOME")))
	case w.userHome() != "":
		w.home = home.Dir(filepath.Join(w.userHome(), ".corbel"))
	default:
		return nil, errors.New("there is no home folder to keep state in: set CORBEL_HOME")
	}
	w.keys = &secret.Keyring{Dir: filepath.Join(string(w.home), "keys"), Passphrase: func() (string, bool, error) { return w.passphrase(false) }}
	if file := w.getenv("CORBEL_KEY_FILE"); file != "" {
		w.keys.File = w.absolute(file)
	}
	return w, nil
}

// Close closes the store.
func (w *Workspace) Close() error {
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

func (w *Workspace) emit(happened event.Event) {
	w.emitMu.Lock()
	defer w.emitMu.Unlock()
	if w.options.Events != nil {
		w.options.Events(happened)
	}
}

func (w *Workspace) report(d diag.Diagnostic) { w.emit(event.Message{Time: time.Now(), Diagnostic: d}) }

func (w *Workspace) inform(format string, args ...any) {
	w.report(diag.Diagnostic{Severity: diag.Info, Message: fmt.Sprintf(format, args...)})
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
			return w.options.AskPassphrase(isNew)
		})
	}
	passphrase, err = w.knownPassphrase()
	return passphrase, true, err
}

// User is the name under which leases and updates are recorded.
func (w *Workspace) User() string {
	return cmp.Or(w.getenv("USER"), w.getenv("USERNAME"), w.getenv("LOGNAME"), "someone")
}
