package simulated

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Mocks give values in place of invented ones. Of several that match, the later wins where they overlap.
type Mocks struct {
	Resources []*ResourceMock
	Functions []*FunctionMock
	Stacks    []*StackMock
}

// Source says where a mock was written, and notes whether it has matched.
type Source struct {
	// Locate finds the mock, or for a path that starts with a key of it, that part. It may be nil.
	Locate  func(value.Path) diag.Pos
	matched atomic.Bool
}

// ResourceMock matches the resources that have its Name and its Type, either of which may be empty.
type ResourceMock struct {
	Source
	Name, Type string
	// Outputs is a map, which may hold "id", or null.
	Outputs value.Value
	// ReplaceOn, unless nil, lists the inputs whose change takes a new object.
	ReplaceOn []value.Path
}

// FunctionMock matches the calls of a function that have at least its Arguments.
type FunctionMock struct {
	Source
	Token             string
	Arguments, Result value.Value
}

// StackMock gives the outputs of the stack that a stack reference names.
type StackMock struct {
	Source
	Name    string
	Outputs value.Value
}

func (s *Source) errorAt(path value.Path, message, hint string) diag.Diagnostic {
	problem := diag.Diagnostic{Message: message, Hint: hint}
	if s.Locate != nil {
		problem.Pos = s.Locate(path)
	}
	return problem
}

// conform checks the part of the mock that is under key.
func (s *Source) conform(key string, t *schema.Type, v value.Value) (value.Value, diag.List) {
	v, problems := schema.ConformPart(t, v)
	for i, problem := range problems {
		path := append(value.KeyPath(key), problem.Path...)
		problems[i] = s.errorAt(path, "the mock's "+path.String()+": "+problem.Message, problem.Hint)
	}
	return v, problems
}

// Unmatched reports the mocks that nothing has asked for.
func (m *Mocks) Unmatched() (problems diag.List) {
	check := func(s *Source, what, hint string) {
		if !s.matched.Load() {
			problems = append(problems, s.errorAt(nil, "this mock matches no "+what, hint))
		}
	}
	for _, mock := range m.Resources {
		check(&mock.Source, "resource", "Check its name and type. A component or a provider takes no mock.")
	}
	for _, mock := range m.Functions {
		check(&mock.Source, "call of a function", "Check its function and arguments.")
	}
	for _, mock := range m.Stacks {
		check(&mock.Source, "stack reference", "Spell the stack's name as the program does.")
	}
	return problems
}

// SameToken reports whether two spellings name one type or function.
func SameToken(a, b string) bool {
	return strings.EqualFold(schema.ShortToken(a), schema.ShortToken(b))
}

// mocked is what all of a resource's mocks say.
type mocked struct {
	id, outputs      value.Value
	replaceOn        []value.Path
	saysWhatReplaces bool
}

func (m *Mocks) forResource(u urn.URN, described *schema.Resource) (all mocked, err error) {
	var problems diag.List
	for _, mock := range m.Resources {
		if mock.Name != "" && mock.Name != u.Name() || mock.Type != "" && !SameToken(mock.Type, described.Token) {
			continue
		}
		mock.matched.Store(true)
		id := mock.Outputs.Get("id")
		if !id.IsNull() && (id.Kind() != value.KindString || id.Text() == "") {
			problems = append(problems, mock.errorAt(value.KeyPath("outputs", "id"), "the mock's id must be a string that is not empty", ""))
		}
		if !mock.Outputs.IsNull() {
			outputs, found := mock.conform("outputs", described.Outputs, mock.Outputs.Without("id"))
			all.id, all.outputs, problems = overlay(all.id, id), overlay(all.outputs, outputs), append(problems, found...)
		}
		all.saysWhatReplaces = all.saysWhatReplaces || mock.ReplaceOn != nil
		for i, path := range mock.ReplaceOn {
			canonical, _, found := described.Inputs.Canonical(path)
			if all.replaceOn = append(all.replaceOn, canonical); !found {
				problems = append(problems, mock.errorAt(value.KeyPath("replaceOn").Index(i),
					"the mock's replaceOn names "+path.String()+", which is no input of this type", diag.Suggest(path[0].Key, described.Inputs.PropertyNames())))
			}
		}
	}
	return all, problems.Err()
}

// forFunction is null if no mock matches.
func (m *Mocks) forFunction(described *schema.Function, args value.Value) (result value.Value, err error) {
	var problems diag.List
	for _, mock := range m.Functions {
		if !SameToken(mock.Token, described.Token) {
			continue
		}
		wanted, found := mock.conform("arguments", described.Inputs, mock.Arguments)
		problems = append(problems, found...)
		if slices.ContainsFunc(wanted.Fields(), func(f value.Field) bool { return !f.Value.Equal(args.Get(f.Key)) }) {
			continue
		}
		mock.matched.Store(true)
		given, found := mock.conform("result", described.Outputs, mock.Result)
		result, problems = overlay(result, given), append(problems, found...)
	}
	return result, problems.Err()
}

func (m *Mocks) forStack(name string) (outputs value.Value, found bool) {
	for _, mock := range m.Stacks {
		if mock.Name == name {
			mock.matched.Store(true)
			outputs, found = overlay(outputs, mock.Outputs), true
		}
	}
	return outputs, found
}
