package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/sqlite"
)

// backend is a store as someone named it.
type backend struct {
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
	for _, variable := range []string{"CORBEL_BACKEND_URL", "PULUMI_BACKEND_URL"} {
		if url := w.getenv(variable); url != "" {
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
		return backend{url: url, namedBy: "`corbel login`", base: w.options.Dir}, nil
	}
	return backend{url: "file://" + string(w.home)}, err
}

// localDir is the folder of a store that Corbel can use. Any other is refused, never swapped
// for the default: that would start a second copy of every stack.
func (w *Workspace) localDir(named backend) (string, error) {
	path, local := strings.CutPrefix(named.url, "file://")
	switch {
	case !local:
		scheme, _, _ := strings.Cut(named.url, ":") // the rest may hold a password
		return "", diag.Errorf(named.pos, "%s names a store of the kind %q, and this Corbel has only file:// stores", named.namedBy, scheme).
			WithHint("Set CORBEL_BACKEND_URL=file://FOLDER to use a local store. %s", adoptAdvice)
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
	dir := absoluteIn(named.base, filepath.FromSlash(path))
	for _, marker := range []string{"meta.yaml", "stacks"} {
		if _, err := os.Stat(filepath.Join(dir, ".pulumi", marker)); err == nil {
			return "", diag.Errorf(named.pos, "%s holds Pulumi's own state, which Corbel never writes to", dir).
				WithHint("Set CORBEL_BACKEND_URL=file://FOLDER to use another folder. %s", adoptAdvice)
		}
	}
	return dir, nil
}

const adoptAdvice = "To adopt a stack that Pulumi made, pass `pulumi stack export` to `corbel stack import`."

// BackendURL is the URL of the workspace's store.
func (w *Workspace) BackendURL() (string, error) {
	named, err := w.backend()
	if err != nil {
		return "", err
	}
	dir, err := w.localDir(named)
	return "file://" + filepath.ToSlash(dir), err
}

func (w *Workspace) openStore(ctx context.Context) (store.Store, error) {
	w.storeMu.Lock()
	defer w.storeMu.Unlock()
	if w.store != nil {
		return w.store, nil
	}
	named, err := w.backend()
	if err != nil {
		return nil, err
	}
	dir, err := w.localDir(named)
	if err != nil {
		return nil, err
	}
	opened, err := sqlite.Open(ctx, dir)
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

// Login makes a store the user's default, once it has opened. With no URL, that is the one in
// CORBEL_HOME. It returns the store's full URL.
func (w *Workspace) Login(ctx context.Context, url string) (string, error) {
	dir, err := w.localDir(backend{url: cmp.Or(url, "file://"+string(w.home)), namedBy: "the URL", base: w.options.Dir})
	if err != nil {
		return "", err
	}
	opened, err := sqlite.Open(ctx, dir)
	if err != nil {
		return "", err
	}
	full := "file://" + filepath.ToSlash(dir)
	if url != "" {
		url = full
	}
	if err := errors.Join(opened.Close(), w.Close(), w.home.Login().Set(url)); err != nil {
		return "", fmt.Errorf("logging in: %w", err)
	}
	if named, err := w.backend(); err == nil && named.namedBy != "" && named.url != full {
		w.report(diag.Warningf(named.pos, "%s names a store too, and takes precedence here", named.namedBy))
	}
	return full, nil
}

// Logout goes back to the local store in CORBEL_HOME.
func (w *Workspace) Logout() error { return errors.Join(w.Close(), w.home.Login().Set("")) }
