// Package nodejs runs programs and plugins written in TypeScript and JavaScript.
package nodejs

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

const (
	sdkName     = "@pulumi/pulumi"
	installNode = "Install Node.js and npm: `brew install node`, `apt install nodejs npm`, `winget install OpenJS.NodeJS`, or from https://nodejs.org."
)

type toolchain struct {
	source  runtimes.Source
	options options

	mu sync.Mutex
	// built is set by the first Program, and check by one that has TypeScript to check.
	built *build
	check *check
}

// Open is the nodejs runtime.
func Open(source runtimes.Source) (runtimes.Toolchain, error) {
	parsed, err := parseOptions(source)
	if err != nil {
		return nil, err
	}
	return &toolchain{source: source, options: parsed}, nil
}

func (t *toolchain) Program(ctx context.Context, launch runtimes.Launch) (*exec.Cmd, error) {
	node, sdk, err := t.tools()
	if err != nil {
		return nil, err
	}
	scriptDir, err := installScripts(t.source.Cache)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.built == nil {
		if t.built, err = t.build(ctx, node, sdk, scriptDir); err != nil {
			return nil, err
		}
	}
	args := slices.Concat(t.options.nodeArgs, []string{
		filepath.Join(scriptDir, "launch.js"), t.built.job.String(),
		filepath.Join(sdk, "cmd", "run"), "--monitor=" + launch.Address, "--engine=" + launch.Address,
		"--organization=" + launch.Organization, "--project=" + launch.Project, "--stack=" + launch.Stack,
		"--root-directory=" + t.source.Root, "--pwd=" + t.source.Dir, "--parallel=" + strconv.Itoa(launch.Parallel),
	})
	if launch.Preview {
		args = append(args, "--dry-run")
	}
	cmd := t.source.Command(node, append(args, cmp.Or(t.source.EntryPoint, "."))...)
	// The SDK takes an inherited dry run over the lack of the flag.
	cmd.Env = append(cmd.Env, "PULUMI_NODEJS_DRY_RUN="+strconv.FormatBool(launch.Preview),
		"PULUMI_NODEJS_TYPESCRIPT="+strconv.FormatBool(t.built.tsNode))
	if t.options.tsconfig != "" {
		cmd.Env = append(cmd.Env, "PULUMI_NODEJS_TSCONFIG_PATH="+t.options.tsconfig)
	}
	return cmd, nil
}

func (t *toolchain) Check(ctx context.Context) error {
	t.mu.Lock()
	running := t.check
	t.mu.Unlock()
	if running == nil {
		return nil
	}
	_, err := running.wait(ctx)
	return err
}

// Plugin leaves TypeScript to the SDK, which needs the compiler anyway to infer a schema.
func (t *toolchain) Plugin(_ context.Context, engineAddress string) (*exec.Cmd, error) {
	return t.sdkCommand("run-plugin", t.source.Dir, engineAddress)
}

func (t *toolchain) DynamicProvider(_ context.Context, engineAddress string) (*exec.Cmd, error) {
	return t.sdkCommand("dynamic-provider", engineAddress)
}

func (t *toolchain) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.check != nil {
		t.check.stop()
	}
	return nil
}

func (t *toolchain) sdkCommand(name string, args ...string) (*exec.Cmd, error) {
	node, sdk, err := t.tools()
	if err != nil {
		return nil, err
	}
	script := filepath.Join(sdk, "cmd", name)
	if !isDir(script) {
		return nil, diag.Errorf(t.source.Pos, "the %s in %s is too old: it has no cmd/%s", sdkName, sdk, name).
			WithHint("Run `npm install %s@latest` in %s.", sdkName, t.source.Dir)
	}
	scriptDir, err := installScripts(t.source.Cache)
	if err != nil {
		return nil, err
	}
	launcher := []string{filepath.Join(scriptDir, "launch.js"), t.plainJob(sdk).String(), script}
	return t.source.Command(node, slices.Concat(t.options.nodeArgs, launcher, args)...), nil
}

func (t *toolchain) node() (string, error) {
	node, err := proc.LookPath(t.source.Env, t.source.Dir, "node")
	if err != nil {
		return "", diag.Errorf(t.source.Pos, "the nodejs runtime needs node, which is not on PATH").WithHint(installNode)
	}
	return node, nil
}

// tools finds node and the folder of Pulumi's SDK.
func (t *toolchain) tools() (node, sdk string, err error) {
	if node, err = t.node(); err != nil {
		return "", "", err
	}
	if sdk = findPackage(realPath(t.source.Dir), sdkName); sdk != "" {
		return node, sdk, nil
	}
	for _, dir := range filepath.SplitList(t.getenv("NODE_PATH")) {
		if filepath.IsAbs(dir) && isFile(dir, sdkName, "package.json") {
			return node, realPath(filepath.Join(dir, sdkName)), nil
		}
	}
	root := workspaceRoot(t.source.Dir)
	return "", "", diag.Errorf(t.source.Pos, "%s is not installed for %s", sdkName, t.source.Dir).
		WithHint("Run `corbel install`, or `%s install` in %s. Its package.json must depend on %s.", t.packageManager(root), root, sdkName)
}

func (t *toolchain) getenv(key string) string {
	found, _ := proc.Getenv(t.source.Env, key)
	return found
}
