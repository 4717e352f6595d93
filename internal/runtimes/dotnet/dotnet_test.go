package dotnet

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

const standIn = `#!/bin/sh
echo "$*" >>calls
case $1 in
build) if [ -e broken ]; then echo 'Program.cs(3,1): error CS1002'; exit 1; fi ;;
nuget) echo "info : global-packages: $ROOT/nuget/" ;;
list) echo '   Top-level Package   Requested   Resolved
   > Pulumi          3.*   3.90.0
   > Pulumi.Random   4.*   4.18.0
   > Pulumi.Random   4.*   4.18.0
   > Acme.Old              1.0.0-RC
   > Pulumi.Library        1.0.0
   > Grpc.Core             2.0.0' ;;
esac
`

// open makes a project with a stand-in for dotnet. Files are pairs of a name and content.
func open(t *testing.T, options string, files ...string) (runtimes.Toolchain, string, error) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for dotnet is a shell script")
	}
	root := t.TempDir()
	for file := range slices.Chunk(append(files, "tools/dotnet", standIn), 2) {
		path := filepath.Join(root, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file[1]), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	parsed, err := value.ParseJSON([]byte(options))
	if err != nil {
		t.Fatal(err)
	}
	opened, err := Open(runtimes.Source{
		Root: root, Dir: root, EntryPoint: "App.csproj", Options: parsed,
		Env: []string{"PATH=" + filepath.Join(root, "tools"), "ROOT=" + root}, Log: func(diag.Diagnostic) {},
	})
	return opened, root, err
}

func TestCommands(t *testing.T) {
	for options, want := range map[string]struct{ command, calls string }{
		`null`:                          {"/tools/dotnet run --no-build --project /App.csproj --", "build -nologo /App.csproj\n"},
		`{"binary": "bin/App.dll"}`:     {"/tools/dotnet /bin/App.dll", ""},
		`{"binary": "bin/App"}`:         {"/bin/App", ""},
		`{"use-executor": "bin/other"}`: {"/bin/other run --no-build --project /App.csproj --", "build -nologo /App.csproj\n"},
	} {
		source, root, err := open(t, options, "bin/App.dll", "", "bin/App", "", "bin/other", standIn)
		if err != nil {
			t.Fatal(err)
		}
		program, err := source.Program(t.Context(), runtimes.Launch{Address: "127.0.0.1:1", Organization: "o", Project: "p", Stack: "s", Preview: true, Parallel: 4})
		if err != nil {
			t.Fatal(err)
		}
		plugin, err := source.Plugin(t.Context(), "engine")
		if err != nil {
			t.Fatal(err)
		}
		calls, _ := os.ReadFile(filepath.Join(root, "calls"))
		got := strings.ReplaceAll(program.String()+"|"+plugin.String()+"|"+string(calls), root, "")
		if got != want.command+"|"+want.command+" engine|"+want.calls {
			t.Errorf("%s: got %q", options, got)
		}
		for _, variable := range []string{
			"MONITOR=127.0.0.1:1", "ENGINE=127.0.0.1:1", "ORGANIZATION=o", "PROJECT=p", "STACK=s",
			"DRY_RUN=true", "PARALLEL=4", "QUERY_MODE=false", "PWD=" + root, "ROOT_DIRECTORY=" + root,
		} {
			if !slices.Contains(program.Env, "PULUMI_"+variable) {
				t.Errorf("%s: the environment lacks PULUMI_%s", options, variable)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	for options, want := range map[string]string{
		`null`:                                 "Program.cs(3,1): error CS1002",
		`{"binary": "App.dll"}`:                `"App.dll", which cannot be found`,
		`{"use-executor": "mono"}`:             `"mono", which cannot be found`,
		`{"binary": "a", "use-executor": "b"}`: "does not apply",
		`{"binry": "a"}`:                       `no option "binry"`,
	} {
		source, _, err := open(t, options, "broken", "")
		if err == nil {
			_, err = source.Program(t.Context(), runtimes.Launch{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", options, err, want)
		}
	}
}

func TestPlugins(t *testing.T) {
	source, _, err := open(t, "null",
		"nuget/pulumi.random/4.18.0/content/pulumi-plugin.json", `{"resource": true}`,
		"nuget/acme.old/1.0.0-rc/content/version.txt", "old\r\nv1.0.1\r\n",
		"nuget/pulumi.library/1.0.0/content/pulumi-plugin.json", `{"resource": false}`)
	if err != nil {
		t.Fatal(err)
	}
	got, err := source.Plugins(t.Context())
	if want := []runtimes.Plugin{{Name: "random", Version: "4.18.0"}, {Name: "old", Version: "1.0.1"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
