package nodejs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/corbel-iac/corbel/internal/runtimes"
)

// Plugins reads the packages that the program can import, and those that they can.
func (t *toolchain) Plugins(ctx context.Context) ([]runtimes.Plugin, error) {
	scan := pluginScan{visited: map[string]bool{}}
	for dir := range upward(realPath(t.source.Dir)) {
		scan.folder(ctx, filepath.Join(dir, "node_modules"))
	}
	order := func(a, b runtimes.Plugin) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version),
			cmp.Compare(a.Package, b.Package), cmp.Compare(a.PackageVersion, b.PackageVersion))
	}
	slices.SortStableFunc(scan.plugins, order)
	plugins := slices.CompactFunc(scan.plugins, func(a, b runtimes.Plugin) bool { return order(a, b) == 0 })
	return plugins, errors.Join(scan.err, ctx.Err())
}

type pluginScan struct {
	visited map[string]bool
	plugins []runtimes.Plugin
	err     error
}

// folder scans a node_modules folder, or a scope within one.
func (s *pluginScan) folder(ctx context.Context, dir string) {
	if dir = realPath(dir); s.visited[dir] || ctx.Err() != nil {
		return
	}
	s.visited[dir] = true
	entries, _ := os.ReadDir(dir) // most packages have no folder of their own
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch entry.Name()[0] {
		case '.':
		case '@':
			s.folder(ctx, path)
		default:
			path = realPath(path)
			s.add(path)
			s.folder(ctx, filepath.Join(path, "node_modules"))
			// pnpm links to a package, and keeps its dependencies beside it.
			for above := range upward(path) {
				if filepath.Base(above) == "node_modules" {
					s.folder(ctx, above)
					break
				}
			}
		}
	}
}

func (s *pluginScan) add(dir string) {
	if s.visited[dir] {
		return
	}
	s.visited[dir] = true
	// Other packages' manifests need not be well formed.
	if data, _ := os.ReadFile(filepath.Join(dir, "package.json")); !bytes.Contains(data, []byte(`"pulumi"`)) {
		return
	}
	found, err := readManifest(dir)
	if err != nil {
		s.err = errors.Join(s.err, err)
		return
	}
	if plugin, named, err := found.plugin(); err != nil {
		s.err = errors.Join(s.err, fmt.Errorf("%s: %w", filepath.Join(dir, "package.json"), err))
	} else if named {
		s.plugins = append(s.plugins, plugin)
	}
}
