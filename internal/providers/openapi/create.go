package openapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/value"
)

func (k *kind) create(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	inputs := request.Plan.Object.Inputs
	operation, err := k.creatorFor(inputs)
	if err != nil {
		return nil, err
	}
	call := transport.Request{Operation: operation, Params: paramsOf(operation, k.Inputs, inputs), Header: http.Header{}}
	if operation.Body != nil {
		call.Body = value.Map()
	}
	for _, in := range k.Inputs {
		if given := inputs.Get(in.Name); in.CreateAt != nil && !given.IsNull() {
			call.Body = withAt(call.Body, in.CreateAt, toWire(in.Shape, given))
		}
	}
	at := progress{Address: k.addressOf(inputs, value.Null(), nil)}
	if at.Ours, err = k.checkFree(ctx, operation, at.Address, request.Plan); err != nil {
		return nil, err
	}
	if at.Address == nil {
		at.Replaced = k.stillThere(ctx, request.Plan)
	}
	if operation.Method == http.MethodPut {
		call.Header.Set("If-None-Match", "*")
	}
	response, err := k.do(ctx, call)
	if hasStatus(err, http.StatusPreconditionFailed) && at.Address != nil {
		return nil, k.taken(at.Address)
	} else if err != nil {
		return nil, err
	}
	outcome, err := k.finish(ctx, request, call, response, &at)
	object, err := k.made(ctx, at, inputs, outcome, err, request.Note)
	if err != nil || len(k.followUp(inputs)) == 0 {
		return object, err
	}
	updated, err := k.update(ctx, providers.ApplyRequest{URN: request.URN, Prior: object, Plan: &providers.Plan{
		Object: *object, Handle: &edit{changed: k.followUp(inputs), was: value.Map()},
	}})
	if err != nil { // it exists, whatever became of the update
		object.Incomplete = true
		return object, fmt.Errorf("it is created, and the update that sets the rest failed: %v", err) //nolint:errorlint // the create's outcome is known
	}
	return updated, nil
}

// checkFree refuses to create an object where there is one: a PUT would overwrite it.
func (k *kind) checkFree(ctx context.Context, create *api.Operation, address []string, plan *providers.Plan) (free bool, err error) {
	mayOverwrite := create.Method != http.MethodPost
	if address == nil && mayOverwrite {
		return false, fmt.Errorf("its properties do not give all of %s, so Corbel cannot check that %s overwrites nothing", k.Get.Path, create)
	} else if address == nil {
		return false, nil
	}
	showsDeleted := func(err error) bool { return err == nil && plan.DeleteFirst && k.Delete != nil }
	switch found, err := k.getLagging(ctx, address, plan.Object.Inputs, showsDeleted); {
	case err == nil && !mayOverwrite && k.isElsewhere(found, address): // the name of an object that has been renamed
	case err == nil:
		return false, k.taken(address)
	case isGone(err):
		return true, nil
	case mayOverwrite:
		return false, fmt.Errorf("checking that it does not exist yet: %w", err)
	}
	return false, nil
}

// isElsewhere reports whether the read of an address was redirected to another object's.
func (k *kind) isElsewhere(found *transport.Response, address []string) bool {
	actual := addressAt(k.Get, found.URL.EscapedPath())
	return actual != nil && !slices.EqualFunc(actual, address, strings.EqualFold)
}

func (k *kind) taken(address []string) error {
	return diag.Diagnostic{Message: "an object with its ID exists already, and is left as it is"}.
		WithHint("To manage that one, give the resource the option `import: %s`. Otherwise give it another name.", k.idOf(address))
}

// followUp names the inputs that only an update can set.
func (k *kind) followUp(inputs value.Value) (names []string) {
	for _, in := range k.Inputs {
		if k.Update != nil && in.UpdateAt != nil && in.CreateAt == nil && in.Param == "" && !inputs.Get(in.Name).IsNull() {
			names = append(names, in.Name)
		}
	}
	return names
}

// made finds the object of a create that the server has accepted, and that ended with an outcome or a failure.
func (k *kind) made(ctx context.Context, at progress, inputs value.Value, outcome transport.Outcome, failure error, note func([]byte) error) (*providers.Object, error) {
	m := memory{Identity: k.client.Identity(), Unsent: k.followUp(inputs)}
	if errors.Is(failure, transport.ErrFailed) {
		return k.leftover(ctx, at, m, inputs, failure)
	} else if failure != nil {
		return nil, unknown(failure)
	}
	if at.Address == nil && outcome.Location != nil {
		m.Address = addressAt(k.Get, outcome.Location.EscapedPath())
	}
	if m.Address == nil {
		m.Address = k.addressOf(inputs, outcome.Body, at.Address)
	}
	const correct = "name the fields that hold its keys in the overlay"
	if m.Address == nil {
		return nil, unknown(fmt.Errorf("the server has created it, and its answer does not give all of %s: %s", k.Get.Path, correct))
	}
	if at.Replaced != nil && slices.Equal(m.Address, at.Replaced) {
		return nil, errSameObject
	}
	progress{Address: m.Address, Made: true}.save(note)
	response, err := k.getLagging(ctx, m.Address, inputs, isGone)
	if err != nil {
		object := k.object(m, inputs, outcome.Body)
		object.Incomplete = true
		return object, fmt.Errorf("it is created, and cannot be read: %w", err)
	}
	// To record a wrongly inferred address would get someone else's object deleted.
	if create, _ := k.creatorFor(inputs); !at.Ours && create != nil && k.returnsObject(create) && isAnother(outcome.Body, response.Body) {
		progress{}.save(note)
		return nil, unknown(fmt.Errorf("the server has created it, and %s is the ID of another object: %s", k.idOf(m.Address), correct))
	}
	for _, out := range k.Outputs {
		if first := valueAt(outcome.Body, out.At); out.Secret && k.Input(out.Name) == nil && !first.IsNull() && !first.Equal(valueAt(response.Body, out.At)) {
			m.Once = json.RawMessage(withAt(parsed(m.Once), out.At, first).String())
		}
	}
	return k.seen(m, inputs, response.Body), nil
}

// leftover is what an operation that failed has left, where there was nothing before.
func (k *kind) leftover(ctx context.Context, at progress, m memory, inputs value.Value, failure error) (*providers.Object, error) {
	if !at.Ours {
		return nil, failure
	}
	response, err := k.get(ctx, at.Address, inputs)
	if isGone(err) {
		return nil, failure
	} else if err != nil {
		return nil, unknown(errors.Join(failure, err))
	}
	m.Address, m.Unsent = at.Address, k.updatable(inputs, nil)
	object := k.seen(m, inputs, response.Body)
	object.Incomplete, object.Tainted = true, k.Update == nil
	return object, failure
}

func unknown(err error) error {
	if errors.Is(err, providers.ErrUnknownOutcome) {
		return err
	}
	return fmt.Errorf("%w: %w", providers.ErrUnknownOutcome, err)
}

// Investigate goes on waiting for a create that the server had accepted, or looks where it would have put its object.
func (p *provider) Investigate(ctx context.Context, inquiry providers.Inquiry) (providers.Finding, error) {
	k, err := p.reachable(inquiry.Type)
	if err != nil {
		return providers.Finding{}, err
	}
	at, err := progressOf(inquiry.Progress)
	if err != nil {
		return providers.Finding{}, err
	}
	ctx, cancel := bound(ctx, "create", inquiry.Timeouts.Create)
	defer cancel()
	if at.Made || at.Pending != nil {
		outcome, failure := k.awaitAgain(ctx, inquiry.URN, at)
		switch object, err := k.made(ctx, at, inquiry.Inputs, outcome, failure, nil); {
		case object != nil:
			return providers.Finding{Object: object, Made: true}, nil
		case !errors.Is(err, providers.ErrUnknownOutcome):
			return providers.Finding{Absent: true}, nil
		case !isGone(err): // a server forgets an operation after a while
			return providers.Finding{}, err
		}
	}
	m := memory{Address: k.addressOf(inquiry.Inputs, value.Null(), at.Address), Unsent: k.followUp(inquiry.Inputs)}
	if m.Address == nil {
		return providers.Finding{}, nil
	}
	response, err := k.get(ctx, m.Address, inquiry.Inputs)
	if isGone(err) { // another PUT goes to the same place; another POST may not
		return providers.Finding{Absent: !slices.ContainsFunc(k.Creates, func(create *api.Operation) bool { return create.Method == http.MethodPost })}, nil
	} else if err != nil {
		return providers.Finding{}, err
	}
	return providers.Finding{Object: k.seen(m, inquiry.Inputs, response.Body), Made: at.Ours}, nil
}
