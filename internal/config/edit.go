package config

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// edit puts node at path or, if node is nil, removes what is there. It changes only the
// lines concerned, and proves by reading them back that nothing else changed its meaning.
func (f *File) edit(path value.Path, node *yamldoc.Node) error {
	wanted, err := put(f.root, path, 0, node)
	if err != nil || same(f.root, wanted) {
		return err
	}
	edited := *f
	if err := edited.setText(f.rewrite(wanted, path)); err != nil || !same(edited.root, wanted) {
		pos := diag.Pos{File: f.displayName}
		if old := lookup(f.root, path); old != nil {
			pos = old.Pos
		}
		return fmt.Errorf("%s cannot take this change safely: an anchor shares the value, the layout is unusual, or the value is past a limit; edit the file by hand", pos)
	}
	*f = edited
	return nil
}

// child is the entry that step names, and its index; or nil, and the index past the end.
func child(node *yamldoc.Node, step value.Step) (*yamldoc.Node, int) {
	if node == nil {
		return nil, 0
	}
	if step.Kind == value.StepIndex && step.Index < len(node.Items) {
		return node.Items[step.Index], step.Index
	}
	for i, field := range node.Fields {
		if step.Kind == value.StepKey && field.Key == step.Key {
			return field.Value, i
		}
	}
	return nil, len(node.Items) + len(node.Fields)
}

func lookup(node *yamldoc.Node, path value.Path) *yamldoc.Node {
	for depth, step := range path {
		if node == nil || depth >= entryDepth && isSecure(node) {
			return nil
		}
		node, _ = child(node, step)
	}
	return node
}

// put returns a copy of node, which lies at path[:depth], with leaf at path. A nil leaf removes.
func put(node *yamldoc.Node, path value.Path, depth int, leaf *yamldoc.Node) (*yamldoc.Node, error) {
	if depth == len(path) {
		return leaf, nil
	}
	step, result := path[depth], &yamldoc.Node{Kind: yamldoc.Map}
	if step.Kind == value.StepIndex {
		result.Kind = yamldoc.List
	}
	inValue := depth >= entryDepth
	switch {
	case node.IsNull():
		node = &yamldoc.Node{}
	case inValue && isSecure(node):
		return nil, fmt.Errorf("%s is a secret, not a %s; remove it first", path[1:depth], result.Kind)
	case node.Kind != result.Kind:
		return nil, fmt.Errorf("%s is a %s, not a %s; remove it first", path[1:depth], node.Kind, result.Kind)
	}
	if step.Index > len(node.Items) {
		return nil, fmt.Errorf("index %d would leave a gap in %s, where the next index is %d", step.Index, path[1:depth], len(node.Items))
	}
	old, at := child(node, step)
	replacement, err := put(old, path, depth+1, leaf)
	if err != nil {
		return nil, err
	}
	if result.Kind == yamldoc.List {
		result.Items = replace(node.Items, at, replacement, replacement != nil)
		return result, nil
	}
	result.Fields = replace(node.Fields, at, yamldoc.Field{Key: step.Key, Value: replacement}, replacement != nil)
	if inValue && isSecure(result) {
		return nil, errLooksSecret
	}
	return result, nil
}

// replace returns a copy of list in which the element at an index, if any, is with or is gone.
func replace[T any](list []T, at int, with T, keep bool) []T {
	after := list[min(at+1, len(list)):]
	if keep {
		return slices.Concat(list[:at], []T{with}, after)
	}
	return slices.Concat(list[:at], after)
}

// same compares content. The order of keys is left out, as overriding a merged key moves it.
func same(a, b *yamldoc.Node) bool {
	if a == b {
		return true
	}
	if a.Kind != b.Kind || textOf(a) != textOf(b) || len(a.Fields) != len(b.Fields) || !slices.EqualFunc(a.Items, b.Items, same) {
		return false
	}
	others := make(map[string]*yamldoc.Node, len(b.Fields))
	for _, field := range b.Fields {
		others[field.Key] = field.Value
	}
	return !slices.ContainsFunc(a.Fields, func(field yamldoc.Field) bool {
		return others[field.Key] == nil || !same(field.Value, others[field.Key])
	})
}
