package golang

import (
	"bytes"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/providers"
)

func TestHostileSchemaPassesVet(t *testing.T) {
	pkg, err := codegen.Describe(codegentest.Hostile(), providers.Implementation{Source: codegentest.Text}, nil)
	if err != nil {
		t.Fatal(err)
	}
	files, err := Generate(pkg)
	if err != nil {
		t.Fatal(err)
	}
	dir, args := t.TempDir(), []string{"vet"}
	for name, source := range files {
		if formatted, _ := format.Source(source); !bytes.Equal(formatted, source) {
			t.Errorf("gofmt changes %s", name)
		}
		if bytes.Contains(source, []byte("\n//go:")) || bytes.Contains(source, []byte("// +build")) {
			t.Errorf("%s has a directive", name)
		}
		if args = append(args, filepath.Join(dir, name)); os.WriteFile(args[len(args)-1], source, 0o644) != nil {
			t.Fatalf("cannot write %s", name)
		}
	}
	if testing.Short() {
		t.Skip("runs go vet")
	}
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTagsKeepEveryName(t *testing.T) {
	for _, name := range codegentest.OddNames {
		for _, flags := range []string{"", ",optional"} {
			text, _ := strconv.Unquote(tag(name, flags))
			fields, err := govalue.Fields(reflect.StructOf([]reflect.StructField{{Name: "Field", Type: reflect.TypeFor[string](), Tag: reflect.StructTag(text)}}))
			if err != nil || len(fields) != 1 || fields[0].Name != name || fields[0].Optional != (flags != "") {
				t.Errorf("%q%s reads back as %v, %v", name, flags, fields, err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{"subnetIds": "SubnetIDs", "role_arn": "RoleARN", "httpsUrl": "HTTPSURL", "identity": "Identity", "1st": "X1st", "": "X", "dns": "DNS"} {
		if got := exported(name); got != want {
			t.Errorf("%q is %s, want %s", name, got, want)
		}
	}
	for name, want := range map[string]string{"aws-native": "awsnative", "go": "gopkg", "main": "mainpkg", "1password": "x1password"} {
		if got := PackageName(name); got != want {
			t.Errorf("the package %q is %s, want %s", name, got, want)
		}
	}
}
