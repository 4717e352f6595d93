package java

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// maven runs a program through the exec plugin, so that all of the project's settings for it apply.
type maven struct {
	source runtimes.Source
	tool   string
}

// mvn prepares Maven with prepare, which is Source.Tool or Source.Command.
func (m maven) mvn(prepare func(string, ...string) *exec.Cmd, args ...string) (*exec.Cmd, error) {
	top := m.source.Dir
	for parent := filepath.Dir(top); parent != top && holds(parent, "pom.xml"); parent = filepath.Dir(top) {
		top = parent
	}
	path, err := buildTool{"mvn", "mvnw", "`brew install maven` or `apt install maven`"}.find(m.source, m.tool, top)
	if err != nil {
		return nil, err
	}
	cmd := prepare(path, append([]string{"--batch-mode", "--no-transfer-progress"}, args...)...)
	// Some builds of Maven print a colour reset even in batch mode, where a plugin's port belongs.
	options, _ := proc.Getenv(cmd.Env, "MAVEN_OPTS")
	cmd.Env = append(cmd.Env, "MAVEN_OPTS=-Djansi.noreset=true "+options)
	return cmd, nil
}

func (m maven) build(ctx context.Context) error {
	cmd, err := m.mvn(m.source.Tool, "--quiet", "compile")
	if err != nil {
		return err
	}
	_, err = runBuild(ctx, m.source, cmd)
	return err
}

func (m maven) command(args ...string) (*exec.Cmd, error) {
	flags := []string{
		"-Dorg.slf4j.simpleLogger.logFile=System.err",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		// An exception that escapes main is logged, with its stack, as the exec plugin's warning.
		"-Dorg.slf4j.simpleLogger.log.org.codehaus.mojo.exec=warn",
		// The compile phase must run for modules to find each other, but its work is done.
		"-Dmaven.main.skip=true",
	}
	if len(args) > 0 {
		// Pulumi's templates pass the property mainArgs to the program, which then overrides exec.args.
		joined := strings.Join(args, " ")
		flags = append(flags, "-Dexec.args="+joined, "-DmainArgs="+joined)
	}
	return m.mvn(m.source.Command, append(flags, "compile", "exec:java")...)
}

func (m maven) classpath(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "corbel-maven-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "classpath")
	cmd, err := m.mvn(m.source.Tool, "--quiet", "-Dmaven.main.skip=true", "-Dmdep.outputFile="+file, "compile", "dependency:build-classpath")
	if err != nil {
		return "", err
	}
	if _, err := runBuild(ctx, m.source, cmd); err != nil {
		return "", err
	}
	dependencies, err := os.ReadFile(file)
	// An SDK that was generated into the project's own sources is among its classes.
	return m.source.Path("target/classes") + string(filepath.ListSeparator) + string(dependencies), err
}
