package testenv

import (
	"os"
	"path/filepath"
	"strings"
)

// NodeModules returns a node_modules folder that holds @pulumi/pulumi, @pulumi/random,
// @pulumi/command, typescript and @types/node. Tests link to it, and must not write to it.
func NodeModules(t T) string {
	t.Helper()
	return nodeModules(t, "sdk", nodeSDKs()...)
}

// NodeModulesWithTSNode is NodeModules with ts-node, which TypeScript ES modules need under Pulumi.
func NodeModulesWithTSNode(t T) string {
	t.Helper()
	return nodeModules(t, "ts-node", append(nodeSDKs(), "ts-node@10.9.2")...)
}

// NodeTools returns a folder, to put on PATH, that holds yarn and pnpm.
func NodeTools(t T) string {
	t.Helper()
	return filepath.Join(nodeModules(t, "tools", "yarn@1.22.22", "pnpm@9.15.9"), ".bin")
}

// nodeSDKs pins the last release of Pulumi's SDK that runs on Node.js 20.
func nodeSDKs() []string {
	return []string{"@pulumi/pulumi@3.248.0", "@pulumi/random@4.21.0", "@pulumi/command@1.2.1", "typescript@5.9.3", "@types/node@20.19.0"}
}

// nodeModules installs pinned packages from npm, once for each list of pins.
func nodeModules(t T, name string, pins ...string) string {
	t.Helper()
	npm, want := Tool(t, "npm"), strings.Join(pins, " ")
	dir := filepath.Join(toolsPrefix(t)+"-node", name)
	complete := filepath.Join(dir, "complete")
	provide(t, dir, want, func() bool {
		have, _ := os.ReadFile(complete)
		return string(have) == want
	}, func() error {
		args := []string{"install", "--prefix", dir, "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"}
		if err := run(npm, append(args, pins...)...); err != nil {
			return err
		}
		return os.WriteFile(complete, []byte(want), 0o600)
	})
	return filepath.Join(dir, "node_modules")
}
