package corbel_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/testenv"
	"github.com/corbel-iac/corbel/sdk"
)

func TestWithConfigLiesOverTheFile(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	const project = "name: shop\nruntime: yaml\nconfig: {size: {type: integer}, zone: {default: a}, db: {type: object}}\noutputs: {size: '${size}', zone: '${zone}', db: '${db}'}\n"
	succeeds(t, os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte(project), 0o644))
	s := ensured(t, opened(t, corbel.Options{Dir: dir, Home: home}), "dev")
	succeeds(t, s.SetConfig(corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Key: "size"}, Text: "1"}, corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Key: "zone"}, Text: "b"}))

	const password = "correct-horse"
	values := map[string]any{"zone": nil, "db": map[string]any{"user": "app", "password": corbel.Secret(password)}}
	given := s.WithConfig(values).WithConfig(map[string]any{"shop:size": "3"})
	summary, err := given.Up(t.Context(), corbel.RunOptions{})
	succeeds(t, err)
	type outputs struct {
		Size int
		Zone string
		DB   struct{ User, Password string }
	}
	if got, err := corbel.Decode[outputs](summary.Outputs); err != nil || fmt.Sprint(got) != "{3 a {app correct-horse}}" {
		t.Errorf("got %v, %v", got, err)
	}
	hidden, err := given.Config(false)
	succeeds(t, err)
	if db := hidden.Get("shop:db"); !db.Get("password").IsUnknown() || db.Get("user").Text() != "app" {
		t.Errorf("without secrets, the config is %v", hidden)
	}
	if printed := fmt.Sprintf("%v %#v %v", values, values, summary.Outputs); strings.Contains(printed, password) {
		t.Errorf("the secret is printed: %s", printed)
	}
	for _, path := range append(filesUnder(t, dir), filesUnder(t, home)...) {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(password)) {
			t.Errorf("%s holds the secret", path)
		}
	}

	failsWith(t, upErr(t, s, corbel.RunOptions{}), `missing config "db"`)
	for want, bad := range map[string]map[string]any{
		"expected type integer": {"size": "many"},
		"reserved":              {"corbel:stack": "x"},
		"cannot be a property":  {"zone": func() {}},
		"also given as":         {"zone": "a", "shop:zone": "b"},
	} {
		failsWith(t, upErr(t, given.WithConfig(bad), corbel.RunOptions{}), want)
	}
}

func TestARunWithoutItsProvidersConfigIsRefused(t *testing.T) {
	project := &corbel.Project{Name: "shop", Packages: map[string]string{"tls": "terraform:hashicorp/tls"}}
	w := embedded(t, corbel.Options{Project: project, Env: []string{"CORBEL_PLUGIN_PATH=" + testenv.Mirror(t, "tls")}, Program: func(ctx *sdk.Context) error {
		sdk.New[sdk.Resource](ctx, "tls:PrivateKey", "key", map[string]any{"algorithm": "ED25519"})
		return nil
	}})
	bare, ctx := ensured(t, w, "acme"), t.Context()
	configured := bare.WithConfig(map[string]any{"tls:proxy": []any{map[string]any{"url": "http://127.0.0.1:1"}}})
	succeeds(t, upErr(t, configured, corbel.RunOptions{}))

	const refusal = "deployed with tls:proxy"
	_, err := bare.Drift(ctx, corbel.DriftOptions{})
	failsWith(t, err, refusal)
	_, err = bare.Destroy(ctx, corbel.RunOptions{SkipPreview: true})
	failsWith(t, err, refusal)
	_, err = bare.Refresh(ctx, corbel.RunOptions{})
	failsWith(t, err, refusal)
	failsWith(t, upErr(t, bare, corbel.RunOptions{}), refusal)
	if !holdsResource(t, bare, "key") {
		t.Fatal("the key is gone")
	}

	succeeds(t, upErr(t, bare.WithConfig(map[string]any{"tls:proxy": nil}), corbel.RunOptions{}))
	_, err = bare.Destroy(ctx, corbel.RunOptions{})
	succeeds(t, err)
}
