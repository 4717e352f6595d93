package value

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

// describe lists every node of v with all of its marks.
func describe(v Value) (nodes []any) {
	for node := range v.Nodes() {
		nodes = append(nodes, node.kind, node.Text(), node.Len(), node.secret, node.output, node.Origins(), node.Ref().URN, node.Blob().Text)
		for _, field := range node.Fields() {
			nodes = append(nodes, field.Key)
		}
	}
	return nodes
}

func TestSharingChangesNeitherValue(t *testing.T) {
	edits := []func(Value) Value{
		Value.Secret, Value.Revealed, Value.AsOutput,
		func(v Value) Value { return v.From(Origin{Resource: "a"}) },
		func(v Value) Value { return v.With("a", Int(1)) },
		func(v Value) Value { return Bool(!v.Bool()) },
		func(v Value) Value { return List(v.Items()[:v.Len()*min(len(v.Items()), 1)/2]...) },
	}
	rapid.Check(t, func(t *rapid.T) {
		one := anyValue(3).Draw(t, "value")
		other := one.Transform(func(node Value) Value {
			if at := rapid.IntRange(0, 3*len(edits)).Draw(t, "edit"); at < len(edits) {
				return edits[at](node)
			}
			return node
		})
		for _, pair := range [][2]Value{{one, other}, {other, one}} {
			want, lender := describe(pair[0]), describe(pair[1])
			shared := pair[0].Sharing(pair[1])
			if !reflect.DeepEqual(describe(shared), want) || !reflect.DeepEqual(describe(pair[0]), want) || !reflect.DeepEqual(describe(pair[1]), lender) {
				t.Fatalf("%v sharing %v gave %v", pair[0], pair[1], shared)
			}
		}
	})
}

func TestSharingReusesEqualParts(t *testing.T) {
	inputs := parse(`{"tags": {"a": ["b"]}, "token": ["!c"]}`)
	outputs := parse(`{"id": "d", "tags": {"a": ["b"]}, "token": ["c"]}`).Sharing(inputs)
	if !sameParts(outputs.Get("tags"), inputs.Get("tags")) || outputs.ContainsSecret() {
		t.Errorf("got %v, with tags of its own or a mark that it did not have", outputs)
	}
}

func TestTransformCopiesOnlyWhatChanges(t *testing.T) {
	v := parse(`{"kept": {"a": ["b"]}, "marked": ["c", "!d"]}`)
	revealed := v.Revealed()
	if !sameParts(revealed.Get("kept"), v.Get("kept")) {
		t.Error("an unchanged map was copied")
	}
	if !revealed.Equal(v) || revealed.ContainsSecret() || !v.ContainsSecret() {
		t.Errorf("revealing %v gave %v", v, revealed)
	}
	for name, mark := range map[string]func(Value) Value{
		"secret": Value.Secret, "output": Value.AsOutput, "origin": func(v Value) Value { return v.From(Origin{Resource: "a"}) },
	} {
		if marked := List(Int(1)).WithChildren(mark).Items()[0]; !marked.IsSecret() && !marked.IsOutput() {
			t.Errorf("the %s mark was lost", name)
		}
	}
}
