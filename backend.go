package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/postgres"
	"github.com/corbel-iac/corbel/internal/store/remote"
	"github.com/corbel-iac/corbel/internal/store/s3"
	"github.com/corbel-iac/corbel/internal/store/sqlite"
	"github.com/corbel-iac/corbel/internal/store/storeurl"
)

// servers opens each kind of store that is not a folder.
var servers = map[string]func(ctx context.Context, url string, env []string) (store.Store, error){
	"postgres":   postgres.Open,
	"postgresql": postgres.Open,
	"s3":         s3.Open,
	"http":       remote.Open,
	"https":      remote.Open,
}

var backendVariables = []string{"CORBEL_BACKEND_URL", "PULUMI_BACKEND_URL"}

const namedByLogin, namedToLogin = "`corbel login`", "the URL"

// backend is a store as someone named it.
type backend struct {
	// url may hold a password.
	url string
	// namedBy is empty for the default store.
	namedBy string
	// base is where a relative path starts.
	base string
	pos  diag.Pos
}

func (w *Workspace) backend() (backend, error) {
	if w.options.Backend != "" {
		return backend{url: w.options.Backend, namedBy: "Options.Backend", base: w.options.Dir}, nil
	}
	for _, variable := range backendVariables {
		if url := w.backendEnv[variable]; url != "" {
			return backend{url: url, namedBy: variable, base: w.options.Dir}, nil
		}
	}
	found, err := w.optionalProject()
	if err != nil {
		return backend{}, err
	}
	if found != nil {
		if node := found.Document.Get("backend"); found.BackendURL != "" {
			return backend{url: found.BackendURL, namedBy: "backend.url", base: found.Dir, pos: node.Pos}, nil
		} else if node != nil && found.Problems.Err() != nil {
			return backend{}, found.Problems
		}
	}
	url, err := w.home.Login().Get()
	if url != "" {
		return backend{url: url, namedBy: namedByLogin, base: w.options.Dir}, nil
	}
	return backend{url: "file://" + string(w.home)}, err
}

// hideBackendPasswords takes them out of the environment that programs and providers get. The
// variables stay, or a corbel command among those would use another store.
func (w *Workspace) hideBackendPasswords() {
	w.backendEnv = map[string]string{}
	for _, variable := range backendVariables {
		w.backendEnv[variable] = w.getenv(variable)
	}
	w.hideToken()
	for i, pair := range w.options.Env {
		if name, url, _ := strings.Cut(pair, "="); url != "" && slices.Contains(backendVariables, strings.ToUpper(name)) {
			public, _ := storeurl.Public(url)
			w.options.Env[i] = name + "=" + public
		}
	}
}

// address leads to a store that Corbel can use.
type address struct {
	// url can be shown and kept. private may hold a password, and is only for a saved login.
	url, private string
	open         func(context.Context) (store.Store, error)
}

// resolve refuses a store that Corbel cannot use, and never swaps it for the default: that would
// start a second copy of every stack.
func (w *Workspace) resolve(named backend) (address, error) {
	const kinds = "Corbel has file://FOLDER, postgres://USER@HOST/DATABASE, s3://BUCKET/PREFIX and its own service, https://HOST. "
	scheme := storeurl.Scheme(named.url)
	url, wellFormed := storeurl.Public(named.url)
	switch open := servers[scheme]; {
	case scheme == "":
		return address{}, diag.Errorf(named.pos, "%s does not start with a kind of store, such as file://", named.namedBy).WithHint("%s", strings.TrimSpace(kinds))
	case open == nil && scheme != "file":
		return address{}, diag.Errorf(named.pos, "%s names a store of the kind %q, which this Corbel does not have", named.namedBy, scheme).WithHint("%s", kinds+adoptAdvice)
	case !wellFormed && isService(named.url) && strings.Contains(named.url, "/#/"):
		return address{}, diag.Errorf(named.pos, "%s is the address of a page of the console", named.namedBy).WithHint("The service's own is the part before the #.")
	case !wellFormed:
		return address{}, diag.Errorf(named.pos, "%s is not a well-formed %s:// URL", named.namedBy, scheme).
			WithHint("%sWithin a part, write @ / ? # & %% as %%40 %%2F %%3F %%23 %%26 %%25.", kinds)
	case isPulumiCloud(url):
		return address{}, diag.Errorf(named.pos, "%s names Pulumi Cloud, which Corbel cannot use", named.namedBy).WithHint("%s", kinds+adoptAdvice)
	case open != nil:
		private := w.withToken(named, url)
		return address{url, private, func(ctx context.Context) (store.Store, error) { return open(ctx, private, w.options.Env) }}, nil
	}
	dir, err := w.localDir(named)
	url = "file://" + filepath.ToSlash(dir)
	return address{url, url, func(ctx context.Context) (store.Store, error) { return sqlite.Open(ctx, dir) }}, err
}

func (w *Workspace) address() (address, error) {
	named, err := w.backend()
	if err != nil {
		return address{}, err
	}
	return w.resolve(named)
}

// filePath is where a file:// URL leads.
func (w *Workspace) filePath(named backend) (string, error) {
	path := strings.TrimPrefix(named.url, "file://")
	switch {
	case named.namedBy != "" && strings.Contains(path, "?"):
		return "", diag.Errorf(named.pos, "%s has options after `?`, and a file:// store takes none", named.namedBy)
	case path == "~" || strings.HasPrefix(path, "~/"):
		if w.userHome() == "" {
			return "", diag.Errorf(named.pos, "%s starts with ~, and there is no home folder", named.namedBy)
		}
		path = w.userHome() + path[1:]
	case filepath.VolumeName(strings.TrimPrefix(path, "/")) != "": // file:///C:/state
		path = strings.TrimPrefix(path, "/")
	}
	return absoluteIn(named.base, filepath.FromSlash(path)), nil
}

// localDir is the folder of a file:// store.
func (w *Workspace) localDir(named backend) (string, error) {
	dir, err := w.filePath(named)
	if err != nil {
		return "", err
	}
	for _, marker := range []string{"meta.yaml", "stacks"} {
		if _, err := os.Stat(filepath.Join(dir, ".pulumi", marker)); err == nil {
			return "", diag.Errorf(named.pos, "%s holds Pulumi's own state, which Corbel never writes to", dir).
				WithHint("Set CORBEL_BACKEND_URL=file://FOLDER to use another folder. %s", adoptAdvice)
		}
	}
	return dir, nil
}

const adoptAdvice = "To adopt a stack that Pulumi made, run `corbel adopt pulumi` with its export or its backend's URL."

// BackendURL is the URL of the workspace's store, without any password.
func (w *Workspace) BackendURL() (string, error) {
	found, err := w.address()
	return found.url, err
}

func (w *Workspace) openStore(ctx context.Context) (store.Store, error) {
	w.storeMu.Lock()
	defer w.storeMu.Unlock()
	if w.store != nil {
		return w.store, nil
	}
	found, err := w.address()
	if err != nil {
		return nil, err
	}
	opened, err := found.open(ctx)
	if err != nil {
		return nil, err
	}
	w.store = opened
	return opened, nil
}

// warnOfThrowawayStore guards against a pipeline that forgets its state after every run.
func (w *Workspace) warnOfThrowawayStore() {
	named, err := w.backend()
	if ci := strings.ToLower(w.getenv("CI")); err == nil && named.namedBy == "" && ci != "" && ci != "false" && ci != "0" {
		w.report(diag.Warningf(diag.Pos{}, "CI is set, and the state is in this machine's local store (%s), which a CI runner may throw away", w.home).
			WithHint("Name a store that lasts with CORBEL_BACKEND_URL."))
	}
}

// Login makes a store the user's default, once it has proved to work. With no URL, that is the
// one in CORBEL_HOME. It returns the store's full URL, without any password.
func (w *Workspace) Login(ctx context.Context, url string) (string, error) {
	found, err := w.resolve(backend{url: cmp.Or(url, "file://"+string(w.home)), namedBy: namedToLogin, base: w.options.Dir})
	if err != nil {
		return "", err
	}
	opened, err := found.open(ctx)
	if err != nil {
		return "", err
	}
	if err := errors.Join(w.try(ctx, opened), opened.Close()); err != nil {
		return "", err
	}
	if url != "" {
		url = found.private
	}
	if err := errors.Join(w.Close(), w.home.Login().Set(url)); err != nil {
		return "", fmt.Errorf("logging in: %w", err)
	}
	if named, err := w.backend(); err == nil && named.namedBy != "" && named.url != found.private && named.url != found.url {
		w.report(diag.Warningf(named.pos, "%s names a store too, and takes precedence here", named.namedBy))
	}
	return found.url, nil
}

// try refuses a store that cannot be read, or is unsafe. One that takes no writes will do for previews.
func (w *Workspace) try(ctx context.Context, opened store.Store) error {
	prober, probes := opened.(store.Prober)
	if _, err := w.listReadable(ctx, opened, ""); err != nil || !probes {
		return err
	}
	err := prober.Probe(ctx)
	if err == nil || ctx.Err() != nil || errors.As(err, new(diag.Diagnostic)) {
		return err
	}
	w.report(diag.Warningf(diag.Pos{}, "the store can be read, but a write failed, so it is not known whether updates are safe there: %v", err))
	return nil
}

// Logout goes back to the local store in CORBEL_HOME.
func (w *Workspace) Logout() error { return errors.Join(w.Close(), w.home.Login().Set("")) }
