package java

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

//go:embed describe.gradle
var describeScript string

// launchMark starts the line that describeScript prints.
const launchMark = "corbel-launch "

// gradle has Gradle build the program and describe its run task, and starts java itself. Under
// `gradle run` the program would be the daemon's child: signals would miss it, it could outlive
// Corbel, its exit code would be lost, and the daemon would hold the stack's secrets.
type gradle struct {
	source runtimes.Source
	tool   string
	launch gradleLaunch
}

type gradleLaunch struct {
	Task, Java, Classpath, Dir string
	// Flags end with the main class. Env has only what the task sets.
	Flags, Args, Env []string
}

// root is the nearest folder with a settings file.
func (g *gradle) root() string {
	for dir := g.source.Dir; ; dir = filepath.Dir(dir) {
		if holds(dir, "settings.gradle", "settings.gradle.kts") {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return g.source.Dir
		}
	}
}

func (g *gradle) build(ctx context.Context) error {
	path, err := buildTool{"gradle", "gradlew", "`brew install gradle` or `sdk install gradle`"}.find(g.source, g.tool, g.root())
	if err != nil {
		return err
	}
	script, err := g.writeScript()
	if err != nil {
		return err
	}
	// Started in a subproject's folder, Gradle picks that project, whatever the settings call it.
	lines, err := runBuild(ctx, g.source, g.source.Tool(path, "--quiet", "--console=plain", "--init-script", script,
		"-Dorg.gradle.configuration-cache=false", "run"))
	if err != nil {
		return err
	}
	var tasks []string
	for _, line := range lines {
		if description, found := strings.CutPrefix(line, launchMark); found {
			if err := json.Unmarshal([]byte(description), &g.launch); err != nil {
				return fmt.Errorf("reading Gradle's description of the run task: %w", err)
			}
			tasks = append(tasks, g.launch.Task)
		}
	}
	switch {
	case len(tasks) == 0:
		return diag.Errorf(g.source.Pos, "Gradle's run task starts no Java program").
			WithHint("Apply the application plugin, and set its mainClass.")
	case len(tasks) > 1:
		return diag.Errorf(g.source.Pos, "the Gradle build has several programs: %s", strings.Join(tasks, ", ")).
			WithHint("Name one project's folder with `main` in the project file.")
	}
	return nil
}

// writeScript names the script after its content, so that Gradle compiles it once.
func (g *gradle) writeScript() (string, error) {
	dir := filepath.Join(g.source.Cache, "java")
	name := fmt.Sprintf("describe-%.8x.gradle", sha256.Sum256([]byte(describeScript)))
	path := filepath.Join(dir, name)
	if holds(dir, name) {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return path, atomicfile.Write(path, []byte(describeScript), 0o600)
}

func (g *gradle) command(args ...string) (*exec.Cmd, error) {
	if len(args) == 0 {
		args = g.launch.Args
	}
	cmd := g.source.Command(g.launch.Java, slices.Concat(g.launch.Flags, args)...)
	cmd.Dir, cmd.Env = g.launch.Dir, append(cmd.Env, g.launch.Env...)
	return cmd, nil
}

func (g *gradle) classpath(context.Context) (string, error) { return g.launch.Classpath, nil }
