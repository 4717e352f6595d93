package terraform

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/schema"
)

type attr = tfplugin.Schema_Attribute

func optional(name, notation string) *attr {
	return &attr{Name: name, Type: []byte(notation), Optional: true}
}

func computed(name, notation string) *attr {
	return &attr{Name: name, Type: []byte(notation), Computed: true}
}

func nestedBlock(name string, nesting tfplugin.Schema_NestedBlock_NestingMode, maxItems int64, attributes ...*attr) *tfplugin.Schema_NestedBlock {
	return &tfplugin.Schema_NestedBlock{TypeName: name, Nesting: nesting, MaxItems: maxItems, Block: &tfplugin.Schema_Block{Attributes: attributes}}
}

func TestTokens(t *testing.T) {
	named := func(names string) map[string][]byte {
		schemas := map[string][]byte{}
		for name := range strings.FieldsSeq(names) {
			schemas[name] = nil
		}
		return schemas
	}
	encoded, err := proto.Marshal(&tfplugin.GetProviderSchema_Response{
		ResourceSchemas:   named("x_pet x_3d_model x_ab x_a_b x_provider x_s3_bucket x"),
		DataSourceSchemas: named("x_foo"), Functions: named("parse_arn"),
	})
	must(t, err)
	c, err := newCatalog(Options{Name: "my"}, schemaReplies{schema: encoded})
	must(t, err)
	want := strings.Fields(`my:index/x:X my:index/threeDModel:ThreeDModel my:index/aB:AB my:index/abV2:AbV2 my:index/pet:Pet
		my:index/myProvider:MyProvider my:index/s3Bucket:S3Bucket my:index/getFoo:getFoo my:index/parseArn:parseArn`)
	if got := append(c.Resources(), c.Functions()...); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	for _, spelling := range []string{"my:S3Bucket", "my:x_s3_bucket", "my:s3_bucket", "my:index:s3_bucket"} {
		if r, err := schema.ResolveResource(c, spelling); err != nil || r.Token != "my:index/s3Bucket:S3Bucket" {
			t.Errorf("%s is %v, %v", spelling, r, err)
		}
	}
	if _, err := c.Resource("other:x_pet"); err == nil {
		t.Error("another package's token is found")
	}
}

func TestPropertyNames(t *testing.T) {
	const list = `["list","string"]`
	object, err := blockType(&tfplugin.Schema_Block{
		Attributes: []*attr{
			optional("_lead_ing_", `"string"`), optional("ingress", list), optional("policy", `["set","string"]`), optional("tag", list),
			optional("tags", `["map","string"]`), optional("v_1", `"bool"`), optional("v1", `"bool"`), optional("urn", `"string"`), optional("pulumi", `"string"`),
		},
		BlockTypes: []*tfplugin.Schema_NestedBlock{
			nestedBlock("rule", tfplugin.Schema_NestedBlock_LIST, 0), nestedBlock("root_disk", tfplugin.Schema_NestedBlock_SET, 1),
		},
	})
	must(t, err)
	renameReserved(object, "x", "pet")
	described := object.describe(true)
	if got, want := described.PropertyNames(), strings.Fields("_leadIng_ ingresses policies pulumiInfo rootDisk rules tag tags xUrn v1 v_1"); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if !described.Property("root_disk").Type.Single {
		t.Error("a block of at most one is not flattened")
	}
}

func TestIDAttribute(t *testing.T) {
	const text = `"string"`
	for _, test := range []struct {
		attributes []*attr
		name       string
		supplies   bool
	}{
		{[]*attr{computed("id", text)}, "id", true},
		{[]*attr{computed("id", `"number"`)}, "petId", false},
		{[]*attr{optional("id", text)}, "petId", false},
		{[]*attr{{Name: "id", Type: []byte(text), Optional: true, Computed: true}}, "petId", true},
		{[]*attr{{Name: "id", Type: []byte(text), Required: true}, optional("pet_id", text)}, "myXPetId", true},
		{[]*attr{optional("id", text), optional("pet_id", text), optional("my_x_pet_id", text)}, "resourceId", false},
	} {
		object, err := blockType(&tfplugin.Schema_Block{Attributes: test.attributes})
		must(t, err)
		if id := renameReserved(object, "my-x", "pet"); (id != nil) != test.supplies || object.field("id").name != test.name {
			t.Errorf("%v: id is %q, and the ID comes from %v", test.attributes, object.field("id").name, id)
		}
	}
}
