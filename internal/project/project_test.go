package project

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
)

const head = "name: shop\nruntime: yaml\n"

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func find(t *testing.T, dir string) *Project {
	t.Helper()
	p, err := Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func read(t *testing.T, text string) *Project {
	t.Helper()
	return find(t, folder(t, map[string]string{"Pulumi.yaml": text}))
}

func TestFindWalksUpAndReadsSettings(t *testing.T) {
	dir := folder(t, map[string]string{"src/deep/file": "", "Corbel.yml": `
name: 1.10
description: A shop.
runtime: {name: yaml, options: {compiler: cue export}}
main: src
backend: {url: "file://state"}
options: {refresh: always}
requiredPulumiVersion: ">=3.0.0"
author: me
template: {quickstart: go}
resources: {}
x-mine: 1
.hidden: 1
shared: [&a 1, {b: &b 2}]
`})
	p := find(t, filepath.Join(dir, "src", "deep"))
	got := []any{p.Name, p.Description, p.Dir, p.ProgramDir, p.Runtime.Compiler, p.Runtime.CompilerPos.String(), p.BackendURL, p.RefreshAlways, p.Problems.Error()}
	want := []any{"1.10", "A shop.", dir, filepath.Join(dir, "src"), "cue export", "Corbel.yml:4:43", "file://state", true, ""}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := Find(filepath.Join(dir, "mistyped")); err == nil {
		t.Error("a missing folder selects the project above it")
	}
	p = find(t, folder(t, map[string]string{"Pulumi.json": `{"name": "a", "runtime": "nodejs", "main": "bin/app.js"}`, "bin/app.js": ""}))
	if p.ProgramDir != filepath.Join(p.Dir, "bin") || p.EntryPoint != "app.js" {
		t.Errorf("main gives %s and %s", p.ProgramDir, p.EntryPoint)
	}
}

func TestFindFails(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"corbel new":                  nil,
		"Pulumi.yaml and Corbel.json": {"Pulumi.yaml": head, "Corbel.json": "{}"},
		"must be a map":               {"Pulumi.yaml": ""},
		"Pulumi.yaml:3: invalid YAML": {"Pulumi.yaml": head + "a: b: c"},
		"has no name":                 {"Pulumi.yaml": "runtime: yaml"},
		"invalid project name":        {"Pulumi.yaml": "name: my shop\nruntime: yaml"},
		"names no runtime":            {"Pulumi.yaml": "name: a\nruntime: {options: {}}"},
		`Did you mean "runtime"`:      {"Pulumi.yaml": "name: a\nruntme: yaml"},
	} {
		if _, err := Find(folder(t, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", files, err, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for text, want := range map[string]string{
		"resource: {}":                   `Pulumi.yaml:3:1: unknown key "resource"`,
		"resource: {a: &a {}}":           `Did you mean "resources"`,
		"bucket: {type: a:B}":            `Pulumi.yaml:3:1: "bucket" looks like a resource`,
		"bucket: &b {type: a:B}":         "looks like a resource",
		"storage: {bucket: {type: a:B}}": "looks like a resource",
		"website: {type: a:B}":           "looks like a resource",
		"name: again":                    "duplicate key",
		"plugins: {languages: [{}]}":     "`plugins.languages` is not supported",
		"plugins: {providers: [{}]}":     "needs a name and a path",
		"options: {parallel: 1}":         `unknown key "parallel" in options`,
		"options: {refresh: true}":       `can only be "always"`,
		"backend: s3://bucket":           "backend must be a map",
		"main: nowhere":                  "does not exist",
		"main: Pulumi.yaml":              "needs a folder",
		"description: [a]":               "description must be a string",
		"requiredPulumiVersion: '>=4.x'": "outside the range",
		"config: a\nstackConfigDir: b":   "both name the folder",

		"config: {a: {type: strin}}":                   "unknown config type",
		"config: {a: {defaults: 1}}":                   `Did you mean "default"`,
		"config: {a: {type: integer, default: 1.5}}":   "Pulumi.yaml:3:38: the default",
		"config: {a: {default: 1, value: 2}}":          "both a default and a value",
		"config: {a: {secret: yes}}":                   "secret must be a boolean",
		"config: {a: {type: int, items: {type: int}}}": "items goes only with",
		"config: {a: 1, 'shop:a': 2}":                  "already declared",
		"config: {'a:b:c': 1}":                         "invalid config key",

		"packages: {a: 'terrafrom:a/b'}":                                        "unknown scheme",
		"packages: {a: 'terraform:a/b@'}":                                       "version after @",
		"packages: {a: 'terraform:a/../b'}":                                     "not a provider address",
		"packages: {a: 'terraform:'}":                                           "no address",
		"packages: {a: {version: 1}}":                                           "needs a source",
		"packages: {a: {source: a@1, version: 2}}":                              "keep one",
		"packages: {a: {source: ./a, checksums: {}}}":                           "`checksums` is not supported",
		"packages: {a: {source: a, checksums: {linux-amd64: abc}}}":             "not a SHA-256",
		"packages: {a: {source: terraform-provider}}":                           "needs parameters",
		"packages: {a: {source: terraform-provider, parameters: [./a, 1]}}":     "takes no version",
		"packages: {a: {source: terraform-provider, parameters: [--fullDocs]}}": `"--fullDocs" is not supported`,
	} {
		if problems := read(t, head+text).Problems; len(problems) != 1 || problems.Err() == nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q: got %q, want %q", text, problems.Error(), want)
		}
	}
	problems := read(t, "name: a\nruntime: {name: yaml, options: {compiler: '', binary: b}}\ndepartment: sales").Problems
	if len(problems) != 3 || problems[:2].Err() == nil || problems[2].Severity != diag.Warning {
		t.Errorf("want two errors and a warning, got %v", problems)
	}
}

func TestPackages(t *testing.T) {
	for spec, want := range map[string]Package{
		"terraform:hashicorp/tls@4.3.0":            {Scheme: "terraform", Address: "hashicorp/tls", Version: "4.3.0"},
		"terraform:localhost:8443/a/b":             {Scheme: "terraform", Address: "localhost:8443/a/b"},
		"terraform:./bin/p@2":                      {Scheme: "terraform", Address: "./bin/p@2"},
		"pulumi:aws@7.0.0":                         {Scheme: "pulumi", Address: "aws", Version: "7.0.0"},
		"aws@7.0.0":                                {Scheme: "pulumi", Address: "aws", Version: "7.0.0"},
		"https://git@example.com/a/b":              {Scheme: "pulumi", Address: "https://git@example.com/a/b"},
		"openapi:https://u:p@host/api@2":           {Scheme: "openapi", Address: "https://u:p@host/api@2"},
		"{source: 'openapi:./a', overlay: ./b}":    {Scheme: "openapi", Address: "./a", Overlay: "./b"},
		"openapi:./forge.json":                     {Scheme: "openapi", Address: "./forge.json"},
		"../net":                                   {Scheme: "path", Address: "../net"},
		"{source: 'terraform:a/b', version: 4.10}": {Scheme: "terraform", Address: "a/b", Version: "4.10"},

		"{source: a, parameters: [b], pluginDownloadURL: c, checksums: {x: " + strings.Repeat("A", 43) + "=, w: " + strings.Repeat("ab", 32) + "}}": {
			Scheme: "pulumi", Address: "a", Parameters: []string{"b"}, DownloadURL: "c", Checksums: "w=" + strings.Repeat("ab", 32) + ",x=" + strings.Repeat("0", 64),
		},
		"{source: terraform-provider, parameters: [a/b, '--include=c,d', --exclude, e]}": {
			Scheme: "terraform", Address: "a/b", Bridged: true, Includes: []string{"c", "d"}, Excludes: []string{"e"},
		},

		"{source: terraform-provider, version: 1.0.0, parameters: [a/b, 4.3.0]}":      {Scheme: "terraform", Address: "a/b", Version: "4.3.0", Bridged: true},
		"{source: terraform-provider@1.0.0, parameters: [./b, --provider-name, own]}": {Name: "own", Scheme: "terraform", Address: "./b", Bridged: true},
	} {
		if want.Pos = (diag.Pos{File: "Pulumi.yaml", Line: 4, Column: 3}); want.Name == "" {
			want.Name = "p"
		}
		if p := read(t, head+"packages:\n  p: "+spec); len(p.Problems) > 0 || !reflect.DeepEqual(p.Packages[want.Name], want) {
			t.Errorf("%s gives %+v, %v", spec, p.Packages, p.Problems)
		}
	}
}

func TestRefusedSpecifications(t *testing.T) {
	for spec, want := range map[string]string{
		"{source: 'terraform:a/b', overlay: ./o}":       "`overlay` is not supported",
		"{source: ./net, overlay: ./o}":                 "`overlay` is not supported",
		"{source: 'openapi:./a', parameters: [b]}":      "`parameters` is not supported",
		"{source: 'openapi:./a', overlay: 'https://o'}": "must be a file",
		"{source: 'openapi:https://a/b', version: 1}":   "no version",
		"openapi:forge.json":                            "starts with ./",
		"openapi:ftp://me:hunter2@host/a":               "https://",
		"openapi:https://me:hunter2%@host/a":            "malformed",
		"openapi:https://me:hunter/2@host/a":            "malformed",
	} {
		if err := read(t, head+"packages:\n  p: "+spec).Problems.Err(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gives %v, want %q", spec, err, want)
		}
	}
	if _, err := NewDeclaration("", "openapi:https://me:hunter2@host/!?hunter3", nil, "/", "/"); err == nil || strings.Contains(err.Error(), "hunter") {
		t.Errorf("a URL that gives no name: %v", err)
	}
}

func TestStackFiles(t *testing.T) {
	for _, setting := range []string{"stackConfigDir: env", "config: env"} {
		dir := folder(t, map[string]string{"Corbel.yml": head + setting, "env/Pulumi.eu.prod.json": "", "env/Pulumi.yaml.bak": "", "Corbel.outside.yml": ""})
		p, existing := find(t, dir), filepath.Join(dir, "env", "Pulumi.eu.prod.json")
		if files, err := p.StackFiles(); err != nil || !reflect.DeepEqual(files, map[string]string{"eu.prod": existing}) {
			t.Errorf("StackFiles gives %v, %v", files, err)
		}
		if file, err := p.StackFile("dev"); err != nil || file != filepath.Join(dir, "env", "Corbel.dev.yml") {
			t.Errorf("StackFile gives %v, %v", file, err)
		}
	}
	p := find(t, folder(t, map[string]string{"Pulumi.yaml": head, "Pulumi.two.yaml": "", "Corbel.two.yaml": ""}))
	for _, stack := range []string{"two", "", "..", "../up", "a b", strings.Repeat("a", 101)} {
		if file, err := p.StackFile(stack); err == nil {
			t.Errorf("stack %q gives %s", stack, file)
		}
	}
}

func TestCheckPulumiVersion(t *testing.T) {
	for want, ranges := range map[string][]string{
		"":        {"", PulumiVersion, ">=3.0.0 <4.0.0", ">= 3.100", "2.x || 3.x", "<=3.x", "!3.1.0", ">3.260.0-alpha.1"},
		"outside": {">3.260.0", "3.1.x", ">=3.0.0 <3.100.0", "!=3.260.0", ">3.x"},
		"not a":   {"latest", ">=", "3.x ||", "=>3.0.0", "^3.0.0"},
	} {
		for _, text := range ranges {
			if err := CheckPulumiVersion(text); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %v", text, err)
			}
		}
	}
}
