package nodejs

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
)

func packageManagers() []string { return []string{"npm", "yarn", "pnpm", "bun"} }

// Install runs the package manager at the root of the workspace.
func (t *toolchain) Install(ctx context.Context) error {
	root := workspaceRoot(t.source.Dir)
	if !isFile(root, "package.json") && !isFile(root, "package.yaml") {
		return diag.Errorf(t.source.Pos, "%s has no package.json", t.source.Dir).
			WithHint("Run `npm init -y` and `npm install @pulumi/pulumi` there.")
	}
	if _, err := t.node(); err != nil {
		return err
	}
	manager := t.packageManager(root)
	program, err := proc.LookPath(t.source.Env, root, manager)
	if err != nil {
		hint := "Install it with `npm install --global " + manager + "`."
		if manager == "npm" {
			hint = installNode
		}
		return diag.Errorf(t.source.Pos, "this project installs its packages with %s, which is not on PATH", manager).WithHint("%s", hint)
	}
	args := []string{"install"}
	if t.options.production {
		args = append(args, "--production")
	}
	cmd := t.source.Tool(program, args...)
	cmd.Dir = root
	return t.source.Run(ctx, cmd)
}

// packageManager goes by the option, the lock file, the manifest and the environment, in that order.
func (t *toolchain) packageManager(root string) string {
	if t.options.packageManager != "" {
		return t.options.packageManager
	}
	for _, sign := range [][2]string{
		{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"},
		{"package-lock.json", "npm"}, {"pnpm-workspace.yaml", "pnpm"}, {"package.yaml", "pnpm"},
	} {
		if isFile(root, sign[0]) {
			return sign[1]
		}
	}
	found, _ := readManifest(root) // the package manager reports a broken one
	if name, _, _ := strings.Cut(found.PackageManager, "@"); slices.Contains(packageManagers(), name) {
		return name
	}
	if prefer := t.getenv("PULUMI_PREFER_YARN"); prefer == "1" || strings.EqualFold(prefer, "true") {
		return "yarn"
	}
	return "npm"
}

// workspaceRoot is the root of the workspace that dir's package belongs to, or that package's folder.
func workspaceRoot(dir string) string {
	own := packageRoot(dir)
	for root := range upward(filepath.Dir(own)) {
		relative, err := filepath.Rel(root, own)
		if err != nil {
			break
		}
		member := false
		for _, pattern := range workspacePatterns(root) {
			pattern, excluded := strings.CutPrefix(pattern, "!")
			if matches(strings.Split(path.Clean(pattern), "/"), strings.Split(filepath.ToSlash(relative), "/")) {
				member = !excluded
			}
		}
		if member {
			return root
		}
	}
	return own
}

// workspacePatterns is empty for a folder whose files are missing or unreadable.
func workspacePatterns(root string) []string {
	var pnpm struct{ Packages []string }
	if data, err := os.ReadFile(filepath.Join(root, "pnpm-workspace.yaml")); err == nil && yaml.Unmarshal(data, &pnpm) == nil {
		return pnpm.Packages
	}
	found, _ := readManifest(root)
	if nested, ok := found.Workspaces.(map[string]any); ok {
		found.Workspaces = nested["packages"]
	}
	list, _ := found.Workspaces.([]any)
	var patterns []string
	for _, item := range list {
		if pattern, ok := item.(string); ok {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// matches compares a path to a glob, both split at slashes. ** stands for any number of names.
func matches(pattern, names []string) bool {
	if len(pattern) == 0 {
		return len(names) == 0
	}
	if pattern[0] == "**" {
		return matches(pattern[1:], names) || len(names) > 0 && matches(pattern, names[1:])
	}
	if len(names) == 0 {
		return false
	}
	matched, _ := path.Match(pattern[0], names[0])
	return matched && matches(pattern[1:], names[1:])
}
