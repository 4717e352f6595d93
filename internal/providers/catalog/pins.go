package catalog

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"sync"

	"github.com/corbel-iac/corbel/internal/lockfile"
)

// pins is the lock file as last seen. A File that it has handed out is never changed.
type pins struct {
	dir      string
	readOnly bool
	common   *Common

	mu   sync.Mutex
	file lockfile.File
}

func (p *pins) read() (file lockfile.File, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil && p.dir != "" {
		p.file, err = p.common.lockFile(p.dir)
	}
	return p.file, err
}

// update applies change, which may replace or delete a Pin but not edit its maps. It tries the
// change in memory first, so that a project whose pins stand can be read-only.
func (p *pins) update(ctx context.Context, change func(lockfile.File) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := lockfile.File{}
	maps.Copy(file, p.file)
	err := change(file)
	if err == nil && p.dir != "" && !p.readOnly && !reflect.DeepEqual(file, p.file) {
		file, err = lockfile.Update(ctx, p.dir, change)
	}
	if err == nil {
		p.file = file
	}
	return err
}

// pin records a resolution, unless someone has pinned something else since it was made.
func (c *Catalog) pin(ctx context.Context, found *resolution) error {
	if found.unpinnable {
		return nil
	}
	return c.pins.update(ctx, func(file lockfile.File) error {
		pin, ok := found.mergeInto(file[found.name])
		if !ok {
			return found.errorf("another run has just pinned something else in %s", lockfile.Name).WithHint("Run the command again.")
		}
		file[found.name] = pin
		return nil
	})
}

func (r *resolution) mergeInto(pin lockfile.Pin) (merged lockfile.Pin, ok bool) {
	if r.documents != nil {
		undisturbed := pin.Documents == nil || maps.Equal(pin.Documents, r.pinned.Documents) || maps.Equal(pin.Documents, r.documents)
		return lockfile.Pin{Source: r.implementation.Source, Documents: r.documents, Overlay: r.overlay}, undisturbed
	}
	if pin.Source != r.implementation.Source {
		pin = lockfile.Pin{Source: r.implementation.Source}
	}
	if r.hashes == nil {
		return pin, true
	}
	releases := map[string]lockfile.Release{}
	maps.Copy(releases, pin.Releases)
	version := r.implementation.Version
	if r.asked == "" && pin.Version != version {
		if pin.Version != "" && pin.Version != r.pinned.Version {
			return pin, false
		}
		delete(releases, pin.Version)
		pin.Version = version
	}
	if compare(releases[version], r.hashes) == differs {
		return pin, false
	}
	release := lockfile.Release{}
	maps.Copy(release, releases[version])
	for platform, hashes := range r.hashes {
		known := release[platform]
		release[platform] = lockfile.Hashes{Contents: cmp.Or(known.Contents, hashes.Contents), Archive: cmp.Or(known.Archive, hashes.Archive)}
	}
	releases[version], pin.Releases = release, releases
	return pin, true
}

// verdict is how a build compares with its pin.
type verdict int

const (
	incomparable verdict = iota // they have no kind of hash for any platform in common
	agrees
	differs
)

// compare takes in other platforms too, since archive hashes come from one signed list.
func compare(pinned, actual lockfile.Release) verdict {
	result := incomparable
	for platform, have := range actual {
		want := pinned[platform]
		for _, pair := range [][2]string{{have.Contents, want.Contents}, {have.Archive, want.Archive}} {
			switch {
			case pair[0] == "" || pair[1] == "":
			case pair[0] != pair[1]:
				return differs
			default:
				result = agrees
			}
		}
	}
	return result
}
