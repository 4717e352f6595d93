package corbel

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/simulated"
	"github.com/corbel-iac/corbel/internal/testrun"
	"github.com/corbel-iac/corbel/internal/value"
)

// ResourceMock matches the resources that have its Name and its Type, either of which may be empty.
type ResourceMock struct {
	Name, Type string
	// Outputs may hold "id".
	Outputs map[string]any
	// ReplaceOn, unless nil, lists the inputs whose change takes a new object.
	ReplaceOn []string
}

// FunctionMock matches the calls of a function that have at least its Arguments.
type FunctionMock struct {
	Function          string
	Arguments, Result map[string]any
}

// Failure is a change that a simulation fails. All that does not depend on it goes on.
type Failure struct {
	// Resource is a name or a URN.
	Resource string
	// Op is OpCreate, OpUpdate or OpDelete. If it is empty, any of them fails.
	Op Op
	// InDoubt leaves it unknown whether the change happened.
	InDoubt bool
}

func (o SimulateOptions) mocks() (mocks *simulated.Mocks, err error) {
	mocks = &simulated.Mocks{}
	var place string
	note := func(problem error) {
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", place, problem))
		}
	}
	encoded := func(v map[string]any) Value {
		result, problem := encode(v)
		note(problem)
		return result
	}
	locate := func(source *simulated.Source, format string, key any) {
		place = fmt.Sprintf(format, key)
		pos := Pos{File: place}
		source.Locate = func(Path) Pos { return pos }
	}
	for i, given := range o.Resources {
		mock := &simulated.ResourceMock{Name: given.Name, Type: given.Type}
		locate(&mock.Source, "Resources[%d]", i)
		if mock.Outputs = encoded(given.Outputs); given.ReplaceOn != nil {
			mock.ReplaceOn = []Path{}
		}
		for _, text := range given.ReplaceOn {
			path, problem := value.ParsePath(text)
			note(problem)
			mock.ReplaceOn = append(mock.ReplaceOn, path)
		}
		mocks.Resources = append(mocks.Resources, mock)
	}
	for i, given := range o.Functions {
		mock := &simulated.FunctionMock{Token: given.Function}
		locate(&mock.Source, "Functions[%d]", i)
		mock.Arguments, mock.Result = value.Map(encoded(given.Arguments).Fields()...), value.Map(encoded(given.Result).Fields()...)
		mocks.Functions = append(mocks.Functions, mock)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Stacks)) {
		mock := &simulated.StackMock{Name: name}
		locate(&mock.Source, "Stacks[%q]", name)
		mock.Outputs = value.Map(encoded(o.Stacks[name]).Fields()...)
		mocks.Stacks = append(mocks.Stacks, mock)
	}
	return mocks, err
}

// injection carries out a Failure, which may be nil.
type injection struct {
	wanted *Failure
	hit    atomic.Bool
}

func inject(wanted *Failure) (*injection, error) {
	if wanted != nil && (wanted.Resource == "" || wanted.Op != "" && !slices.Contains(testrun.Operations, string(wanted.Op))) {
		return nil, errors.New("a failure needs a resource, and its operation is a create, an update or a delete")
	}
	return &injection{wanted: wanted}, nil
}

func (i *injection) fail(request providers.ApplyRequest) error {
	if i.wanted == nil || !isNamed(request.URN, i.wanted.Resource) || i.wanted.Op != "" && string(i.wanted.Op) != testrun.OperationOf(request) {
		return nil
	}
	if i.hit.Store(true); i.wanted.InDoubt {
		return providers.ErrUnknownOutcome
	}
	return errors.New("the simulation fails this change, as it was told to")
}

func (i *injection) missed() error {
	if i.wanted == nil || i.hit.Load() {
		return nil
	}
	return fmt.Errorf("the update asked no provider to %s %s, so that did not fail", cmp.Or(string(i.wanted.Op), "change"), i.wanted.Resource)
}
