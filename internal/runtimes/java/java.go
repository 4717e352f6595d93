// Package java runs programs and source plugins that are written for the JVM: Maven and Gradle
// projects, and jars.
package java

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// An executor is one way to build and start a program.
type executor interface {
	// build fetches dependencies and compiles. It comes before the other methods.
	build(ctx context.Context) error
	// command starts the main class. Any args replace those that the project gives it.
	command(args ...string) (*exec.Cmd, error)
	// classpath holds the program and its dependencies.
	classpath(ctx context.Context) (string, error)
}

type toolchain struct {
	source   runtimes.Source
	executor executor

	mu    sync.Mutex
	built bool
}

// Open is the runtime named java.
func Open(source runtimes.Source) (runtimes.Toolchain, error) {
	var binary, tool string
	if err := source.ReadOptions("java", map[string]any{"binary": &binary, "use-executor": &tool}).Err(); err != nil {
		return nil, err
	}
	chosen, err := chooseExecutor(source, binary, tool)
	if err != nil {
		return nil, err
	}
	return &toolchain{source: source, executor: chosen}, nil
}

func chooseExecutor(source runtimes.Source, binary, tool string) (executor, error) {
	const supported = "Corbel runs Maven and Gradle projects. With another tool, build a jar and name it in the option binary."
	switch name := filepath.Base(tool); {
	case binary != "" && tool != "":
		return nil, diag.Errorf(source.Pos, "the options binary and use-executor exclude each other").
			WithHint("Keep binary to run a jar, or use-executor to build from source.")
	case strings.EqualFold(filepath.Ext(binary), ".jar"):
		return jar{source, source.Path(binary)}, nil
	case binary != "":
		return nil, diag.Errorf(source.Pos, "the option binary names %s, which is not a jar", binary).WithHint(supported)
	case strings.Contains(name, "mvn"):
		return maven{source, tool}, nil
	case strings.Contains(name, "gradle"):
		return &gradle{source: source, tool: tool}, nil
	case holds(source.Dir, "pom.xml") && !isOtherTool(name):
		return maven{source, tool}, nil
	case holds(source.Dir, "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts") && !isOtherTool(name):
		return &gradle{source: source, tool: tool}, nil
	case tool != "":
		return nil, diag.Errorf(source.Pos, "the option use-executor names %s, which is neither Maven nor Gradle", tool).WithHint(supported)
	}
	return nil, diag.Errorf(source.Pos, "%s has no pom.xml, build.gradle or settings.gradle", source.Dir).WithHint(supported)
}

// isOtherTool recognizes the build tools that Pulumi runs and Corbel does not.
func isOtherTool(name string) bool {
	return strings.Contains(name, "sbt") || strings.Contains(name, "jbang") || strings.Contains(name, "mill")
}

func holds(dir string, names ...string) bool {
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// Install compiles the source, which is how both build tools fetch its dependencies.
func (t *toolchain) Install(ctx context.Context) error { return t.buildOnce(ctx) }

func (t *toolchain) buildOnce(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.built {
		if err := t.executor.build(ctx); err != nil {
			return err
		}
		t.built = true
	}
	return nil
}

// Plugins asks the SDK, which searches the class path.
func (t *toolchain) Plugins(ctx context.Context) ([]runtimes.Plugin, error) {
	const lister = "com.pulumi.bootstrap.internal.Main"
	if err := t.buildOnce(ctx); err != nil {
		return nil, err
	}
	classpath, err := t.executor.classpath(ctx)
	if err != nil {
		return nil, err
	}
	java, err := findJava(t.source)
	if built, ok := t.executor.(*gradle); ok {
		java, err = built.launch.Java, nil // Gradle may have fetched a JDK of its own
	}
	if err != nil {
		return nil, err
	}
	listing, err := runtimes.Output(ctx, t.source.Tool(java, "-cp", classpath, lister, "packages"))
	if err != nil && strings.Contains(err.Error(), "ClassNotFoundException: "+lister) {
		return nil, diag.Errorf(t.source.Pos, "Pulumi's Java SDK is not among the dependencies").WithHint(addSDK)
	} else if err != nil {
		return nil, err
	}
	return parsePlugins(listing)
}

func parsePlugins(listing []byte) ([]runtimes.Plugin, error) {
	// The JVM and its agents may print before the list.
	for len(listing) > 0 && !json.Valid(listing) {
		_, listing, _ = bytes.Cut(listing, []byte("\n"))
	}
	var records []json.RawMessage
	if err := json.Unmarshal(listing, &records); err != nil {
		return nil, fmt.Errorf("reading the Java SDK's list of plugins: %w", err)
	}
	var plugins []runtimes.Plugin
	for _, record := range records {
		plugin, needed, err := runtimes.ParsePlugin(record, runtimes.Plugin{})
		if err != nil {
			return nil, fmt.Errorf("reading the Java SDK's list of plugins: %w", err)
		}
		if needed {
			plugins = append(plugins, plugin)
		}
	}
	return plugins, nil
}

func (t *toolchain) Program(ctx context.Context, launch runtimes.Launch) (*exec.Cmd, error) {
	if err := t.buildOnce(ctx); err != nil {
		return nil, err
	}
	cmd, err := t.executor.command()
	if err == nil {
		cmd.Env = append(cmd.Env, launch.Environ(t.source)...)
	}
	return cmd, err
}

// Check has nothing to wait for: the compiler has checked all there is.
func (t *toolchain) Check(context.Context) error { return nil }

func (t *toolchain) Plugin(ctx context.Context, engineAddress string) (*exec.Cmd, error) {
	if err := t.buildOnce(ctx); err != nil {
		return nil, err
	}
	return t.executor.command(engineAddress)
}

func (t *toolchain) DynamicProvider(context.Context, string) (*exec.Cmd, error) {
	return nil, errors.New("programs in Java have no dynamic providers")
}

func (t *toolchain) Close() error { return nil }

// findJava looks where Maven and Gradle do.
func findJava(source runtimes.Source) (string, error) {
	if home, _ := proc.Getenv(source.Env, "JAVA_HOME"); home != "" {
		if path, err := proc.LookPath(source.Env, source.Dir, filepath.Join(home, "bin", "java")); err == nil {
			return path, nil
		}
	}
	path, err := proc.LookPath(source.Env, source.Dir, "java")
	if err != nil {
		return "", diag.Errorf(source.Pos, "the java runtime needs java, which is neither in JAVA_HOME nor on PATH").
			WithHint("Install a JDK with `brew install openjdk`, `apt install default-jdk` or `winget install Microsoft.OpenJDK.21`.")
	}
	return path, nil
}

// buildTool describes how to find Maven or Gradle.
type buildTool struct{ program, wrapper, install string }

// find prefers what use-executor chose, then the nearest wrapper from the source's folder up to top.
func (b buildTool) find(source runtimes.Source, chosen, top string) (string, error) {
	if chosen != "" {
		for _, dir := range []string{source.Dir, top} {
			if path, err := proc.LookPath(source.Env, dir, chosen); err == nil {
				return path, nil
			}
		}
		return "", diag.Errorf(source.Pos, "the option use-executor names %s, and there is no such executable", chosen).
			WithHint("Correct the option, or install it with %s.", b.install)
	}
	for dir := source.Dir; ; dir = filepath.Dir(dir) {
		wrapper := filepath.Join(dir, b.wrapper)
		if path, err := proc.LookPath(source.Env, dir, wrapper); err == nil {
			return path, nil
		} else if holds(dir, b.wrapper) {
			return "", diag.Errorf(source.Pos, "%s is not executable", wrapper).WithHint("Run `chmod +x` on it.")
		}
		if dir == top || dir == filepath.Dir(dir) {
			break
		}
	}
	path, err := proc.LookPath(source.Env, source.Dir, b.program)
	if err != nil {
		return "", diag.Errorf(source.Pos, "this project needs %s, which is not on PATH, and it has no %s", b.program, b.wrapper).
			WithHint("Install it with %s.", b.install)
	}
	return path, nil
}
