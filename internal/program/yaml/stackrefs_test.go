package yaml

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestStackReferencesAreThoseThatAreCertain(t *testing.T) {
	dir := t.TempDir()
	err := os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte(`name: app
runtime: yaml
x-reference: &reference {type: "pulumi:pulumi:StackReference"}
variables: {base: "${pulumi.organization}/${team}", ring: "${ring}${ring}"}
resources:
  organization/key/dev: *reference
  renamed: {<<: *reference, name: organization/name/dev}
  built: {<<: *reference, properties: {name: "${base}/${pulumi.stack}"}}
  nested: {<<: *reference, properties: {name: "${stacks.first}"}}
  secret: {<<: *reference, properties: {name: "${hidden}"}}
  unset: {<<: *reference, properties: {name: "${missing}"}}
  endless: {<<: *reference, properties: {name: "${ring}"}}
  computed: {<<: *reference, properties: {name: "${built.outputs.next}"}}
  joined: {<<: *reference, properties: {name: {fn::join: [/, [a, b, c]]}}}
  whole: {<<: *reference, properties: "${stacks}"}
  maybe: {<<: *reference, when: false}
`), 0o644)
	proj, findErr := project.Find(dir)
	if err != nil || findErr != nil {
		t.Fatal(err, findErr)
	}
	config := value.MapOf(map[string]value.Value{
		"app:team": value.String("net"), "app:hidden": value.String("a/b/c").Secret(),
		"app:stacks": value.MapOf(map[string]value.Value{"first": value.String("blue")}),
	})
	got := StackReferences(proj, program.Info{Organization: "organization", Project: "app", Stack: "prod", Config: config})
	if want := []string{"organization/key/dev", "organization/name/dev", "organization/net/prod", "blue"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
