package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
	"github.com/corbel-iac/corbel/internal/providers/openapi/cache"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	hashPrefix  = "sha256:"
	upgradeHint = "If the change is intended, run `corbel install --upgrade` to move the pin, and preview before you apply."
)

// documents reads the files and URLs of one specification, and holds them to their pins.
type documents struct {
	catalog *Catalog
	// root is the first document's absolute path, or its URL less what may be secret. remote is all of that URL.
	root   string
	remote *url.URL
	// pinned has the hashes by name. It is nil if any will do.
	pinned map[string]string

	mu   sync.Mutex
	seen map[string]string
	// failure ends the whole load, where an unreadable reference would only leave out what uses it.
	failure error
}

func (c *Catalog) documentsAt(address string) (*documents, error) {
	d := &documents{catalog: c, root: filepath.Clean(c.inProject(address)), seen: map[string]string{}}
	if project.IsURL(address) {
		var err error
		if d.remote, err = url.Parse(address); err != nil {
			return nil, errors.New("its URL is malformed") // err quotes it
		}
		d.root = fetch.Shown(d.remote)
	}
	return d, nil
}

// locate gives a document's name in the lock file, and its URL if it has one.
func (d *documents) locate(location string) (name string, target *url.URL, err error) {
	switch {
	case d.remote != nil && location == d.root:
		target = d.remote
	case project.IsURL(location):
		if target, err = url.Parse(location); err != nil {
			return "", nil, errors.New("its URL is malformed")
		}
	case d.remote != nil:
		return "", nil, errors.New("a specification from a URL cannot refer to a file")
	default:
		return project.Relative(location, d.catalog.options.ProjectDir), nil, nil
	}
	if name = fetch.Shown(target); target.RawQuery != "" {
		// A query may hold a key. This shows that it has changed, and is too short to show what it was.
		name += fmt.Sprintf("?%.2x", sha256.Sum256([]byte(target.RawQuery)))
	}
	return name, target, nil
}

// read is how the specification's reader gets every document.
func (d *documents) read(ctx context.Context, location string) ([]byte, error) {
	name, target, err := d.locate(location)
	if err != nil {
		return nil, err
	}
	var text []byte
	if target == nil {
		text, err = readText(location)
	} else {
		text, err = d.download(ctx, name, target)
	}
	var hash string
	var failure error
	if err == nil {
		hash = hashOf(text)
		failure = d.check(name, hash)
	} else if location == d.root || d.pinned[name] != "" || errors.Is(err, fetch.ErrUnreachable) || ctx.Err() != nil {
		failure = unreadableDocument(name, target != nil, err)
	}
	if target != nil && err == nil && failure == nil {
		d.keep(hash, text)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seen[name], d.failure = hash, cmp.Or(d.failure, failure)
	return text, cmp.Or(failure, err)
}

func unreadableDocument(name string, remote bool, err error) error {
	if !remote {
		return fmt.Errorf("%s: %w", name, err)
	}
	return problemf("cannot download %s", strings.TrimPrefix(err.Error(), fetch.ErrUnreachable.Error()+": ")).
		WithHint("Check the URL and the network, or save the specification in the project and declare it by its path.")
}

// check lets a pinned document have a new name, since the specification may have moved.
func (d *documents) check(name, hash string) error {
	switch want := d.pinned[name]; {
	case d.pinned == nil, want == hash, want == "" && slices.Contains(slices.Collect(maps.Values(d.pinned)), hash):
		return nil
	case want == "":
		return problemf("%s is none of the documents that %s pins", name, lockfile.Name).WithHint(upgradeHint)
	}
	return problemf("%s has changed since it was pinned in %s", name, lockfile.Name).WithHint(upgradeHint)
}

// stillAre says whether reading would give the same documents again, and within their pins. It uses no network.
func (d *documents) stillAre(ctx context.Context, earlier []cache.Document) bool {
	return !slices.ContainsFunc(earlier, func(document cache.Document) bool {
		if project.IsURL(document.Name) {
			return d.pinned == nil || d.pinned[document.Name] != document.Hash
		}
		return !d.fileHas(ctx, document) || document.Hash != "" && d.check(document.Name, document.Hash) != nil ||
			document.Hash == "" && d.pinned[document.Name] != ""
	})
}

func (d *documents) fileHas(ctx context.Context, document cache.Document) bool {
	path := d.catalog.inProject(filepath.FromSlash(document.Name))
	// The hash of a large file's bytes is remembered, and is that of its text if it was saved plainly.
	if raw, err := d.catalog.hasher.file(ctx, path); err == nil && hashPrefix+raw == document.Hash {
		return true
	}
	text, err := readText(path)
	return err == nil && hashOf(text) == document.Hash || err != nil && document.Hash == ""
}

// list gives the documents that were asked for, by name.
func (d *documents) list() (list []cache.Document) {
	for _, name := range slices.Sorted(maps.Keys(d.seen)) {
		list = append(list, cache.Document{Name: name, Hash: d.seen[name]})
	}
	return list
}

// download asks the server only if the pinned document is not in the cache.
func (d *documents) download(ctx context.Context, name string, target *url.URL) ([]byte, error) {
	if hash := d.pinned[name]; hash != "" {
		if text, err := os.ReadFile(d.keptAt(hash)); err == nil && hashOf(text) == hash {
			return text, nil
		}
	}
	options := fetch.Options{Origin: cmp.Or(d.remote, target), Env: d.catalog.options.Env}
	if user := options.Origin.User; user != nil {
		password, _ := user.Password()
		options.Authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	client := fetch.New(options)
	defer client.Close()
	data, _, err := client.Document(ctx, target)
	if err != nil {
		return nil, err
	}
	if data, err = plainText(data); err != nil {
		return nil, fmt.Errorf("%s: %w", fetch.Shown(target), err)
	}
	return data, nil
}

func (d *documents) keptAt(hash string) string {
	return filepath.Join(d.catalog.openAPICache(), "documents", strings.TrimPrefix(hash, hashPrefix))
}

func (d *documents) keep(hash string, text []byte) { writeCache(d.keptAt(hash), text) }

// writeCache ignores failure, which only costs the next run time.
func writeCache(path string, data []byte) {
	if makeDirs(filepath.Dir(path)) == nil {
		_ = atomicfile.Write(path, data, 0o600)
	}
}

func readText(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	data, err := yamldoc.ReadBytes(path)
	if err != nil {
		return nil, err
	}
	return plainText(data)
}

// plainText is the same however an editor or a checkout has saved the text.
func plainText(data []byte) ([]byte, error) {
	text, err := yamldoc.DecodeText(data)
	return yamldoc.UnixLines(text), err
}

func hashOf(text []byte) string { return fmt.Sprintf("%s%x", hashPrefix, sha256.Sum256(text)) }
