package corbel

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
)

const (
	shopURN       = "urn:pulumi:dev::shop::"
	shopProvider  = shopURN + "pulumi:providers:random::default_4_18_0"
	shopState     = "pulumi/.pulumi/stacks/shop/dev.json"
	shopMeta      = "pulumi/.pulumi/meta.yaml"
	openPassword  = `"plaintext": "\"hunter2\""`
	shopPetFields = `"custom": true, "type": "random:index/randomPet:RandomPet", "parent": "` + shopURN + `pulumi:pulumi:Stack::shop-dev", "provider": "` + shopProvider + `::p1"`

	shopDeployment = `{"manifest": {"time": "2025-01-02T03:04:05Z", "magic": "", "version": "v3.200.0"},
"secrets_providers": {"type": "service", "state": {"url": "https://api.example.test", "owner": "acme"}},
"resources": [
{"urn": "` + shopURN + `pulumi:pulumi:Stack::shop-dev", "custom": false, "type": "pulumi:pulumi:Stack",
 "outputs": {"password": {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", ` + openPassword + `}}},
{"urn": "` + shopProvider + `", "custom": true, "id": "p1", "type": "pulumi:providers:random",
 "inputs": {"__internal": {}, "version": "4.18.0"}, "outputs": {"version": "4.18.0"}},
{"urn": "` + shopURN + `random:index/randomPet:RandomPet::pet", "id": "calm-cat", ` + shopPetFields + `,
 "outputs": {"length": 2}, "aliases": ["` + shopURN + `random:index/randomPet:RandomPet::cat"]}],
"pending_operations": [{"type": "creating", "resource": {"urn": "` + shopURN + `random:index/randomPet:RandomPet::next", ` + shopPetFields + `}}]}`
	shopExport     = `{"version": 3, "deployment": ` + shopDeployment + `}`
	shopCheckpoint = `{"version": 3, "checkpoint": {"stack": "organization/shop/dev", "latest": ` + shopDeployment + `}}`
)

// adopter is a folder with a project, Corbel's home, and whatever Pulumi left.
type adopter struct {
	*Workspace
	t   *testing.T
	dir string
}

func newAdopter(t *testing.T, files map[string]string, env ...string) adopter {
	a := adopter{t: t, dir: t.TempDir()}
	a.write("Pulumi.yaml", "name: shop\nruntime: yaml\nresources: {pet: {type: random:RandomPet}}\n")
	for name, content := range files {
		a.write(name, content)
	}
	var err error
	env = append(env, "CORBEL_PULUMI_DOWNLOADS=http://127.0.0.1:1", "HOME="+a.dir)
	a.Workspace, err = Open(Options{Dir: a.dir, Home: t.TempDir(), Env: env})
	a.must(err)
	t.Cleanup(func() { a.must(a.Close()) })
	return a
}

func (a adopter) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a adopter) write(name, content string) {
	path := filepath.Join(a.dir, name)
	a.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)))
}

func (a adopter) files() map[string]string {
	files := map[string]string{}
	a.must(fs.WalkDir(os.DirFS(a.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(a.dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

// adopts requires all of the fixture to arrive, and no file but the stack's own to change.
func (a adopter) adopts(source string) *PulumiAdoption {
	a.t.Helper()
	before := a.files()
	got, err := a.AdoptPulumi(a.t.Context(), AdoptPulumiOptions{Source: source})
	a.must(err)
	if summary := fmt.Sprint(got.Resources, got.Providers, got.Secrets, got.Plugins, got.InDoubt); summary != "1 1 1 [random 4.18.0] [next]" {
		a.t.Errorf("adopted %s", summary)
	}
	after := a.files()
	if before["Pulumi.dev.yaml"] = after["Pulumi.dev.yaml"]; !maps.Equal(before, after) {
		a.t.Errorf("the files changed: %v", slices.Collect(maps.Keys(after)))
	}
	s, err := a.Stack(a.t.Context(), "", StackOptions{})
	a.must(err)
	data, err := s.Export(a.t.Context(), true)
	a.must(err)
	for _, want := range []string{openPassword, "calm-cat", "RandomPet::cat", "RandomPet::next", `"source": "pulumi:random"`, "2025-01-02T03:04:05Z"} {
		if !strings.Contains(string(data), want) {
			a.t.Errorf("the state lacks %s", want)
		}
	}
	return got
}

func (a adopter) fails(err error, want string) {
	a.t.Helper()
	var text string
	for _, problem := range diag.From(err) {
		text += problem.Error()
	}
	if !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
		a.t.Errorf("got %q, want %q", text, want)
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text)) // memory does not fail
	_ = writer.Close()
	return packed.String()
}

func zstdPacked(text string) string {
	encoder, _ := zstd.NewWriter(nil) // only options can be wrong
	return string(encoder.EncodeAll([]byte(text), nil))
}

func TestAdoptPulumiSources(t *testing.T) {
	elsewhere := strings.NewReplacer("shop", "mall", "dev", "prod").Replace(shopCheckpoint)
	for name, test := range map[string]struct {
		source string
		files  map[string]string
	}{
		"export":         {"e.json", map[string]string{"e.json": "\ufeff" + strings.ReplaceAll(shopExport, "\n", "\r\n")}},
		"version 4":      {"e.json", map[string]string{"e.json": strings.Replace(shopExport, `3,`, `4, "features": ["taint", "refreshBeforeUpdate"],`, 1)}},
		"state file":     {shopState + ".gz", map[string]string{shopState + ".gz": gzipped(shopCheckpoint)}},
		"folder":         {"pulumi", map[string]string{shopMeta: "version: 1", shopState: shopCheckpoint, shopState + ".bak": "{", shopState + ".attrs": "{}"}},
		"its own folder": {"pulumi/.pulumi", map[string]string{shopMeta: "version: 1", shopState + ".gz": gzipped(shopCheckpoint)}},
		"URL":            {"file://~/pulumi?no_tmp_dir=true", map[string]string{shopMeta: "version: 1", shopState + ".zst": zstdPacked(shopCheckpoint)}},
		"legacy":         {"pulumi", map[string]string{"pulumi/.pulumi/stacks/dev.json": shopCheckpoint, "pulumi/.pulumi/stacks/prod.json": elsewhere}},
		"another's lock": {"pulumi", map[string]string{shopState: shopCheckpoint, "pulumi/.pulumi/locks/organization/shop/dev2/1.json": "{}"}},
	} {
		t.Run(name, func(t *testing.T) { newAdopter(t, test.files).adopts(test.source) })
	}
}

func TestAdoptPulumiTakesTheNewestFileAndTheTags(t *testing.T) {
	a := newAdopter(t, map[string]string{
		shopState: shopCheckpoint, shopState + ".gz": gzipped(strings.ReplaceAll(shopCheckpoint, "calm-cat", "old-cat")),
		"pulumi/.pulumi/stacks/shop/dev.pulumi-tags": `{"version": 1, "tags": {"team": "web"}}`,
	})
	a.must(os.Chtimes(filepath.Join(a.dir, shopState+".gz"), time.Time{}, time.Now().Add(-time.Hour)))
	if tags := a.adopts("pulumi").Stack.Tags(); tags["team"] != "web" {
		t.Errorf("the tags are %v", tags)
	}
}

func TestAdoptPulumiRefusesAndWritesNothing(t *testing.T) {
	type files = map[string]string
	edited := func(pairs ...string) files {
		return files{shopState: strings.NewReplacer(pairs...).Replace(shopCheckpoint)}
	}
	with := func(name, content string) files { return files{shopState: shopCheckpoint, name: content} }
	const lock, sealed = "pulumi/.pulumi/locks/organization/shop/dev/1.json", `"ciphertext": "AAAB"`
	for _, test := range []struct {
		want, source, stack string
		files               files
	}{
		{want: "cut short", files: files{shopState: shopCheckpoint[:700]}},
		{want: "it is empty", files: files{shopState: ""}},
		{want: "cut short or damaged", files: files{shopState + ".gz": gzipped(shopCheckpoint)[:200]}},
		{want: "cut short or damaged", files: files{shopState + ".zst": zstdPacked(shopCheckpoint)[:200]}},
		{want: "upgrade Corbel", files: edited(`"version": 3`, `"version": 5`)},
		{want: "not a stack export of version 3", files: edited(`"version": 3`, `"version": 2`)},
		{want: "upgrade Corbel", files: with(shopMeta, "version: 2")},
		{want: "damaged", files: with(shopMeta, "")},
		{want: "upgrade Corbel", files: with("pulumi/.pulumi/stacks/shop/dev.pulumi-tags", `{"version": 2}`)},
		{want: `the feature "views"`, files: edited(`"id": "calm-cat"`, `"id": "calm-cat", "viewOf": "x"`)},
		{want: "not in the state", files: edited(`"id": "p1"`, `"id": "p2"`)},
		{want: "not that in its name", files: edited(`"type": "random:index/randomPet:RandomPet"`, `"type": "random:index/randomId:RandomId"`)},
		{want: "project mall, not of shop", files: edited("shop", "mall")},
		{want: "'dev', not 'prod'", source: shopState, stack: "prod", files: edited()},
		{want: "several stacks of the project shop: dev, prod", files: with("pulumi/.pulumi/stacks/shop/prod.json", "")},
		{want: "It has dev", stack: "prod", files: edited()},
		{want: "Its projects are mall", files: files{"pulumi/.pulumi/stacks/mall/dev.json": ""}},
		{want: "not a backend", source: "."},
		{want: "ada@box, pid 7", files: with(lock, `{"pid": 7, "username": "ada", "hostname": "box"}`)},
		{want: "has locked", source: shopState, files: with(lock, "")},
		{want: "has locked", files: files{"pulumi/.pulumi/stacks/dev.json": shopCheckpoint, "pulumi/.pulumi/locks/dev/1.json": ""}},
		{want: "`pulumi stack change-secrets-provider passphrase`", files: edited(openPassword, sealed)},
		{want: "--show-secrets", files: edited(openPassword, sealed, `"service"`, `"cloud"`, "https://api", "gcpkms://ada:hunter2@api")},
		{want: "if you trust that host", files: edited(openPassword, sealed, `"service"`, `"cloud"`, "https://api.example.test", "awskms://key?endpoint=http://127.0.0.1:1")},
		{want: "each `secure:` value", files: with("Pulumi.dev.yaml", "config: {shop:token: {secure: AAAB}}")},
		{want: "need its passphrase", files: with("Pulumi.dev.yaml", "encryptionsalt: v1:AAAA:v1:AAAA:AAAA")},
		{want: "already keeps", files: with("Pulumi.dev.yaml", "config: {corbel:stack: 'v1:jsnovf6sbccbqc6yaetlhkfmcc'}")},
		{want: "backend.url tells both tools", files: with("Pulumi.yaml", "{name: shop, runtime: yaml, backend: {url: 'file://pulumi'}}")},
		{want: "not postgres:// ones", source: "postgres://ada:hunter2@127.0.0.1:1/db"},
		{want: "no user or password", source: "s3://ada:hunter2@bucket"},
		{want: "cannot read the source", source: "ada:hunter2@host/db"},
	} {
		t.Run(test.want, func(t *testing.T) {
			a := newAdopter(t, test.files)
			if test.source == "" {
				test.source = "pulumi"
			}
			before := a.files()
			_, err := a.AdoptPulumi(t.Context(), AdoptPulumiOptions{Source: test.source, Stack: test.stack})
			a.fails(err, test.want)
			if stacks, _ := a.Stacks(t.Context(), true); len(stacks) > 0 || !maps.Equal(before, a.files()) {
				t.Errorf("it wrote something: %v", stacks)
			}
		})
	}
}

func TestAdoptPulumiKeepsThePassphraseAndTheConfig(t *testing.T) {
	a := newAdopter(t, nil, "PULUMI_CONFIG_PASSPHRASE=open sesame")
	provider, err := a.keys.Create(t.Context(), secret.Passphrase)
	a.must(err)
	key, err := a.keys.Key(provider)
	a.must(err)
	sealed, err := key.Seal([]byte(`"hunter2"`))
	a.must(err)
	config := "# Ours.\nencryptionsalt: " + provider.State + "\nconfig:\n  shop:token:\n    secure: " + sealed + "\n"
	a.write("Pulumi.dev.yaml", config)
	a.write("e.json", strings.NewReplacer(openPassword, `"ciphertext": "`+sealed+`"`, `"service"`, `"passphrase"`, `"owner": "acme"`, `"salt": "`+provider.State+`"`).Replace(shopExport))
	s := a.adopts("e.json").Stack
	if got := a.files()["Pulumi.dev.yaml"]; got != config+"  corbel:stack: v1:"+s.stored.ID+"\n" || s.stored.Secrets != provider {
		t.Errorf("the provider is %v, and the config file:\n%s", s.stored.Secrets, got)
	}
}

func TestAdoptPulumiUsesOnlyAStackThatWasNeverUpdated(t *testing.T) {
	a := newAdopter(t, map[string]string{"e.json": shopExport})
	_, err := a.InitStack(t.Context(), "dev", InitOptions{})
	a.must(err)
	s := a.adopts("e.json").Stack
	_, err = a.AdoptPulumi(t.Context(), AdoptPulumiOptions{Source: "e.json"})
	a.fails(err, "never overwrites")
	// Nor do its records go to the built-in package of that name.
	_, err = s.Preview(t.Context(), RunOptions{})
	a.fails(err, "the Pulumi plugin random")
}

func TestAdoptPulumiGoesOnAfterACrash(t *testing.T) {
	for _, configWritten := range []bool{false, true} {
		a := newAdopter(t, map[string]string{"e.json": shopExport})
		backup, _, err := a.readPulumiStack(t.Context(), AdoptPulumiOptions{Source: "e.json"})
		a.must(err)
		s, err := a.locate(t.Context(), "dev", "")
		a.must(err)
		if a.must(s.prepareAdoption(t.Context(), backup, "")); !configWritten {
			a.must(os.Remove(s.configPath))
		}
		s, err = a.Stack(t.Context(), "dev", StackOptions{})
		a.must(err)
		_, err = s.Up(t.Context(), RunOptions{})
		a.fails(err, "has not finished")
		a.adopts("e.json")
	}
}
