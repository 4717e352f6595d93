package cache

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/value"
)

// fill sets every field that v leads to. There is one object of each type, so they are shared and recursive.
func fill(t *testing.T, v reflect.Value, made map[reflect.Type]reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == valueType:
		v.Set(reflect.ValueOf(value.Map(value.Field{Key: "a", Value: value.List(value.Int(-7), value.String("é\x00"))})))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i), made)
		}
	case kind == reflect.Pointer:
		if !made[v.Type()].IsValid() {
			made[v.Type()] = reflect.New(v.Type().Elem())
			fill(t, made[v.Type()].Elem(), made)
		}
		v.Set(made[v.Type()])
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), made)
	case kind == reflect.String:
		v.SetString("text")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(-3)
	case v.CanUint():
		v.SetUint(2)
	default:
		t.Fatalf("the model has a %s, which cannot be stored", v.Type())
	}
}

func stored(t *testing.T, pkg *model.Package) ([]byte, *Model) {
	t.Helper()
	data, err := Encode("key", pkg, []Document{{"./a.json", "sha256:1"}})
	if err != nil {
		t.Fatal(err)
	}
	m, err := Decode("key", data)
	if err != nil {
		t.Fatal(err)
	}
	return data, m
}

func TestEveryFieldComesBackAndShapesStayShared(t *testing.T) {
	var pkg model.Package
	fill(t, reflect.ValueOf(&pkg).Elem(), map[reflect.Type]reflect.Value{})
	in := pkg.Resources[0].Inputs[0]
	in.CreateAt, in.UpdateAt, in.Shape.MaxLength = nil, []string{}, new(0)
	_, m := stored(t, &pkg)
	r, rErr := m.Resource("text")
	f, fErr := m.Function("text")
	omitted, err := m.Omitted()
	if err = errors.Join(rErr, fErr, err); err != nil {
		t.Fatal(err)
	}
	if got := (model.Package{Header: *m.Header(), Resources: []*model.Resource{r}, Functions: []*model.Function{f}, Omitted: omitted}); !reflect.DeepEqual(got, pkg) {
		t.Errorf("got %+v, want %+v", got, pkg)
	}
	if shape := r.Inputs[0].Shape; shape != shape.Elem || shape != f.Operation.Result || r.Keys[0].Param != r.Get.Params[0] {
		t.Error("what was shared has been copied")
	}
	if missing, err := m.Resource("other"); missing != nil || err != nil {
		t.Errorf("an unknown token gives %v, %v", missing, err)
	}
}

func twoResources() *model.Package {
	return &model.Package{Resources: []*model.Resource{
		{Token: "a", Inputs: []*model.Input{{Shape: &api.Shape{Name: "A"}}}},
		{Token: "b", Inputs: []*model.Input{{Shape: &api.Shape{Name: "B"}}}},
	}}
}

func TestOnlyWhatIsAskedForIsDecoded(t *testing.T) {
	_, m := stored(t, twoResources())
	if _, err := m.Resource("b"); err != nil {
		t.Fatal(err)
	}
	var shapes []string
	for _, pointer := range m.decoder.decoded {
		if shape, ok := pointer.Interface().(*api.Shape); ok {
			shapes = append(shapes, shape.Name)
		}
	}
	if !slices.Equal(shapes, []string{"B"}) {
		t.Errorf("decoded the shapes %q", shapes)
	}
}

func TestDamageAndOtherKeysAreNoticed(t *testing.T) {
	data, _ := stored(t, twoResources())
	if _, err := Decode("another", data); !errors.Is(err, ErrUnusable) {
		t.Errorf("another key: %v", err)
	}
	for at := range data {
		damaged := slices.Clone(data)
		damaged[at] ^= 0x10
		for _, bad := range [][]byte{damaged, data[:at]} {
			if _, err := Decode("key", bad); !errors.Is(err, ErrUnusable) {
				t.Fatalf("damage at byte %d: %v", at, err)
			}
		}
	}
}
