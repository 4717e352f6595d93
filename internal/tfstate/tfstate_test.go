package tfstate

import (
	"maps"
	"strings"
	"testing"
)

const sample = `{"version": 4, "outputs": {"pin": {"value": "hunter2", "sensitive": true}}, "resources": [
{"module": "module.a[\"x.y\"].module.b[0]", "mode": "managed", "type": "x_user", "name": "u", "instances": [
  {"index_key": "k", "deposed": "00aa", "schema_version": 1, "attributes": {"id": "0"}, "provider": "provider[\"example.com/acme/x\"].by_region[\"eu\"]"},
  {"index_key": "k", "status": "tainted", "schema_version": 1, "attributes": {"id": "1", "tags": {"pin": "hunter2"}}, "private": "aGk=",
   "provider": "provider[\"example.com/acme/x\"].by_region[\"eu\"]", "dependencies": ["x_team.t", "x_team.gone"],
   "sensitive_attributes": [[{"type": "get_attr", "value": "tags"}, {"type": "index", "value": {"value": "pin", "type": "string"}}]]}]},
{"mode": "managed", "type": "x_team", "name": "t", "provider": "provider[\"registry.opentofu.org/acme/x\"]", "instances": [
  {"schema_version": 0, "attributes": {"id": "2"}, "dependencies": []}]}]}`

func TestParse(t *testing.T) {
	state, err := Parse("s", []byte("\ufeff"+strings.ReplaceAll(sample, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	team, user, deposed := state.Objects[0], state.Objects[1], state.Objects[2]
	got := strings.Join([]string{
		team.String(), team.Provider.Source, user.String(), user.Block(), user.Provider.Source, user.Provider.Alias.String(),
		user.Sensitive[0].String(), string(user.Private), deposed.Deposed, state.Outputs.String(),
	}, " ")
	const want = `x_team.t acme/x module.a["x.y"].module.b[0].x_user.u["k"] module.a.module.b.x_user.u example.com/acme/x by_region["eu"] tags.pin hi 00aa {"pin":"[secret]"}`
	if got != want || !user.Tainted {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{`"version": 4`, `"version": 5`, "format version 5"},
		{`"version": 4`, `"version": 3`, "format version 3"},
		{`"version": 4`, `"encryption_version": "v0"`, "encrypted"},
		{`"resources"`, `"resource"`, "no list of resources"},
		{`"deposed": "00aa",`, ``, "is there twice"},
		{`"dependencies": []`, `"dependencies": ["module.a.module.b.x_user.u"]`, "cycle"},
		{`"tainted"`, `"hurt"`, "status"},
		{`"attributes": {"id": "2"}`, `"attributes": "hunter2"`, "attributes are missing"},
		{`"index_key": "k"`, `"index_key": -1`, "index_key"},
		{`"schema_version": 0`, `"schema_version": "hunter2"`, "s:8: the state is inconsistent"},
		{`provider[\"registry.opentofu.org/acme/x\"]`, `provider.x`, "no namespace"},
		{`module.b[0]`, `module.b[`, "not the address of a module"},
	} {
		_, err := Parse("s", []byte(strings.Replace(sample, c[0], c[1], 1)))
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
	for size := 1; size < len(sample); size++ {
		if _, err := Parse("s", []byte(sample[:size])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("cut after %d bytes: %v", size, err)
		}
	}
}

func TestParseLock(t *testing.T) {
	const lock = "# provider \"a/b/c\" {\r\nprovider \"registry.terraform.io/hashicorp/tls\" {\r\n  version     = \"4.3.0\"\r\n  constraints = \"~> 4.0\"\r\n}\r\n"
	if got, err := ParseLock("l", []byte(lock)); err != nil || !maps.Equal(got, map[string]string{"hashicorp/tls": "4.3.0"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ParseLock("l", []byte(strings.Replace(lock, "version ", "v", 1))); err == nil {
		t.Error("a provider with no version was accepted")
	}
}
