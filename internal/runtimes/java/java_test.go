package java

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/value"
)

// script stands in for a tool. It notes each call in the file calls.
func script(body string) string {
	return "#!/bin/sh\necho \"$0 $* config=$PULUMI_CONFIG\" >> calls\n" + body + "\n"
}

const described = `echo 'corbel-launch {"task": ":infra:run", "java": "/jdk/java", "flags": ["-cp", "a.jar", "App"], "args": ["x"], "dir": "/infra", "env": ["A=b"]}'`

// newSource makes a source in the folder infra, with only the folder bin on PATH.
func newSource(t *testing.T, options string, files map[string]string) runtimes.Source {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the tools are shell scripts")
	}
	root := t.TempDir()
	source := runtimes.Source{Root: root, Dir: filepath.Join(root, "infra"), Cache: t.TempDir(),
		Env: []string{"PATH=" + filepath.Join(root, "bin"), "PULUMI_CONFIG=hunter2"},
		Log: func(d diag.Diagnostic) { t.Errorf("it logged %q", d.Message) }}
	var err error
	if source.Options, err = value.ParseJSON([]byte(options)); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		path, mode := filepath.Join(root, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	return source
}

func TestBuildsOnceWithTheRightTool(t *testing.T) {
	type files = map[string]string
	tool := script("echo noise; " + described)
	for _, c := range []struct {
		name, options string
		files         files
		builder, last string
	}{
		{"maven", "null", files{"infra/pom.xml": "", "infra/build.gradle": "", "bin/mvn": tool}, "bin/mvn", "exec:java"},
		{"maven wrapper", "null", files{"infra/pom.xml": "", "pom.xml": "", "mvnw": tool, "bin/mvn": tool}, "mvnw", "exec:java"},
		{"stranger's wrapper", "null", files{"infra/pom.xml": "", "mvnw": tool, "bin/mvn": tool}, "bin/mvn", "exec:java"},
		{"gradle subproject", "null", files{"infra/build.gradle.kts": "", "settings.gradle": "", "gradlew": tool, "bin/gradle": tool}, "gradlew", "x"},
		{"use-executor", `{"use-executor": "gradle"}`, files{"infra/pom.xml": "", "infra/gradlew": tool, "bin/gradle": tool}, "bin/gradle", "x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := newSource(t, c.options, c.files)
			tools, err := Open(source)
			if err != nil {
				t.Fatal(err)
			}
			for _, address := range []string{"127.0.0.1:1", "127.0.0.1:2"} {
				cmd, err := tools.Program(t.Context(), runtimes.Launch{Address: address})
				if err != nil {
					t.Fatal(err)
				}
				if cmd.Args[len(cmd.Args)-1] != c.last || !slices.Contains(cmd.Env, "PULUMI_MONITOR="+address) || !slices.Contains(cmd.Env, "PULUMI_CONFIG=hunter2") {
					t.Errorf("the program is %q with %q", cmd.Args, cmd.Env)
				}
			}
			if cmd, err := tools.Plugin(t.Context(), "127.0.0.1:3"); err != nil || !strings.Contains(cmd.String(), "127.0.0.1:3") {
				t.Errorf("the plugin is %v (%v)", cmd, err)
			}
			data, _ := os.ReadFile(source.Path("calls"))
			if calls := string(data); strings.Count(calls, "\n") != 1 || !strings.HasPrefix(calls, filepath.Join(source.Root, c.builder)+" ") || strings.Contains(calls, "hunter2") {
				t.Errorf("want one call of %s, without the configuration, got:\n%s", c.builder, calls)
			}
		})
	}
}

func TestProblems(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		name, options string
		files         files
		want          string
	}{
		{"unknown option", `{"mill-module": "x"}`, nil, `no option "mill-module"`},
		{"both options", `{"binary": "a.jar", "use-executor": "mvn"}`, nil, "exclude each other"},
		{"no build file", "null", nil, "has no pom.xml"},
		{"sbt", `{"use-executor": "sbt"}`, files{"infra/pom.xml": ""}, "neither Maven nor Gradle"},
		{"not a jar", `{"binary": "Main.java"}`, nil, "not a jar"},
		{"no jar", `{"binary": "a.jar"}`, nil, "mvn package"},
		{"no java", `{"binary": "a.jar"}`, files{"infra/a.jar": ""}, "apt install default-jdk"},
		{"no maven", "null", files{"infra/pom.xml": ""}, "apt install maven"},
		{"no gradle", "null", files{"infra/build.gradle": ""}, "sdk install gradle"},
		{"no executor", `{"use-executor": "./mvnd"}`, files{"infra/pom.xml": ""}, "no such executable"},
		{"wrapper's mode", "null", files{"infra/pom.xml": "", "infra/mvnw": ""}, "chmod +x"},
		{"maven without java", "null", files{"infra/pom.xml": "", "bin/mvn": script("echo JAVA_HOME is not defined; exit 1")}, "apt install default-jdk"},
		{"failed build", "null", files{"infra/pom.xml": "", "bin/mvn": script("echo '[ERROR] Could not resolve x'; exit 1")}, "Could not resolve x"},
		{"no program", "null", files{"infra/build.gradle": "", "bin/gradle": script("")}, "application plugin"},
		{"two programs", "null", files{"infra/build.gradle": "", "bin/gradle": script(described + "\n" + described)}, "several programs"},
	} {
		t.Run(c.name, func(t *testing.T) {
			tools, err := Open(newSource(t, c.options, c.files))
			if err == nil {
				_, err = tools.Program(t.Context(), runtimes.Launch{})
			}
			if problems := diag.From(err); err == nil || !strings.Contains(problems[0].Message+problems[0].Hint, c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestCompileErrors(t *testing.T) {
	source := runtimes.Source{Dir: t.TempDir()}
	for column, output := range map[int]string{
		9: `[ERROR] COMPILATION ERROR :
[ERROR] src/App.java:[7,9] cannot find symbol
  symbol:   variable nope
[ERROR] Failed to execute goal
[ERROR] src/App.java:[7,9] cannot find symbol
[ERROR]   symbol:   variable nope`,
		0: `src/App.java:7: error: cannot find symbol
        nope();
        ^
  symbol:   variable nope
1 error
FAILURE: Build failed with an exception.
  src/App.java:7: error: cannot find symbol
    symbol:   variable nope`,
	} {
		want := diag.List{diag.Errorf(diag.Pos{File: source.Path("src/App.java"), Line: 7, Column: column}, "cannot find symbol\n  symbol:   variable nope")}
		if got := parseCompileErrors(source, strings.Split(output, "\n")); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestPluginsOfAJar(t *testing.T) {
	tools, err := Open(newSource(t, `{"binary": "a.jar"}`, map[string]string{"infra/a.jar": "", "bin/java": script(
		`echo '[warning] noise'; echo '[{"resource": true, "name": "random", "version": "4.0.0", "server": null}, {"resource": false, "name": "library"}]'`)}))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := tools.Plugins(t.Context()); err != nil || !reflect.DeepEqual(got, []runtimes.Plugin{{Name: "random", Version: "4.0.0"}}) {
		t.Errorf("got %+v (%v)", got, err)
	}
}
