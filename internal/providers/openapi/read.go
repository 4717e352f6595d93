package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

func hasStatus(err error, statuses ...int) bool {
	failure, is := errors.AsType[*transport.StatusError](err)
	return is && slices.Contains(statuses, failure.Status)
}

func isGone(err error) bool { return hasStatus(err, http.StatusNotFound, http.StatusGone) }

// do makes a request about an object. Some servers refuse one with a 200 and {"success": false}.
func (k *kind) do(ctx context.Context, request transport.Request) (*transport.Response, error) {
	response, err := k.client.Do(ctx, request)
	if err != nil || response.Status != http.StatusOK || !response.Body.Get("id").IsNull() {
		return response, err
	}
	for _, flag := range []string{"success", "ok"} {
		isOwnField := slices.ContainsFunc(k.Outputs, func(out *model.Output) bool { return slices.Equal(out.At, []string{flag}) })
		if said := response.Body.Get(flag); said.Kind() == value.KindBool && !said.Bool() && !isOwnField {
			return nil, k.client.Refusal(request, response)
		}
	}
	return response, nil
}

// get reads an object. Its error is isGone if there is none.
func (k *kind) get(ctx context.Context, address []string, inputs value.Value) (*transport.Response, error) {
	response, err := k.do(ctx, k.request(k.Get, address, inputs))
	if err == nil && response.Body.Kind() != value.KindMap {
		return nil, fmt.Errorf("%s returned no object", k.Get)
	}
	return response, err
}

// lag is how long a read may take to show that an object has been made or deleted.
const lag = time.Minute

// getLagging is get, repeated for a while as long as its result is stale.
func (k *kind) getLagging(ctx context.Context, address []string, inputs value.Value, stale func(error) bool) (*transport.Response, error) {
	for pause, end := 50*time.Millisecond, time.Now().Add(lag); ; pause = min(2*pause, 5*time.Second) {
		response, err := k.get(ctx, address, inputs)
		if !stale(err) || time.Now().After(end) {
			return response, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

const checkAccess = "Check that the credentials reach it. If it is really gone, run `corbel refresh --accept-missing`."

// doubtGone is the error, if any, for believing a 404: many servers also give that to hide what
// a caller may not see.
func (k *kind) doubtGone(m memory, answer error) error {
	why := "it was last seen with other credentials or at another baseUrl"
	if m.Seen == nil {
		why = "no read has found it yet"
	} else if m.Identity == k.client.Identity() {
		return nil
	}
	return maybeGone{diag.Diagnostic{
		Message: fmt.Sprintf("%v; %s, so it may be hidden and not gone", answer, why),
		Hint:    checkAccess,
	}}
}

// doubtHidden is the error, if any, for a delete to believe a 404. Credentials that have lost their
// access stay the same, but they no longer reach the list that the object was created in.
func (k *kind) doubtHidden(ctx context.Context, inputs value.Value, answer error) error {
	create, err := k.creatorFor(inputs)
	if err != nil || k.service().Dialect != api.Plain || create.Method != http.MethodPost || len(pathParams(create)) == 0 {
		return nil //nolint:nilerr // there is no list to ask
	}
	for _, token := range k.source.FunctionTokens() {
		f, err := k.source.Function(token)
		if err != nil {
			return err
		} else if f.Operation.Path != create.Path {
			continue
		}
		_, err = k.client.Do(ctx, transport.Request{Operation: f.Operation, Params: paramsOf(f.Operation, k.Inputs, inputs)})
		if isGone(err) || hasStatus(err, http.StatusForbidden) {
			return diag.Diagnostic{
				Message: fmt.Sprintf("%v; what it is within is out of reach too, so it may be hidden and not gone", answer),
				Hint:    checkAccess,
			}
		}
		break
	}
	return nil
}

// maybeGone is providers.ErrMaybeGone in other words.
type maybeGone struct{ diag.Diagnostic }

func (maybeGone) Is(target error) bool { return target == providers.ErrMaybeGone }
func (e maybeGone) Unwrap() error      { return e.Diagnostic }

func (p *provider) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	k, err := p.reachable(request.Prior.Type)
	if err != nil {
		return nil, err
	}
	m, err := k.recall(request.Prior)
	if err != nil {
		return nil, err
	}
	if m.Address, err = k.resume(ctx, request, m.Address); err != nil {
		return nil, err
	}
	ctx, cancel := providers.Bound(ctx, "read", request.Timeouts.Read, 0)
	defer cancel()
	recorded := request.Prior.Inputs
	response, err := k.get(ctx, m.Address, recorded)
	if isGone(err) {
		return nil, k.doubtGone(m, err)
	} else if err != nil {
		return nil, err
	}
	inputs, seen := recorded, parsed(m.Seen)
	if m.Moved = addressAt(k.Get, response.URL.EscapedPath()); slices.Equal(m.Moved, m.Address) || isAnother(seen, response.Body) {
		m.Moved = nil
	}
	for _, in := range k.Inputs {
		was := recorded.Get(in.Name)
		if m.Seen == nil || slices.Contains(m.Unsent, in.Name) || !drifts(in, was, seen, response.Body) {
			continue
		}
		if now := seenAs(in.Shape, was, held(in, response.Body)); now.IsNull() {
			inputs = inputs.Without(in.Name)
		} else {
			inputs = inputs.With(in.Name, now)
		}
	}
	object := k.seen(m, inputs, response.Body)
	object.Before, object.After, object.Shape = recorded, inputs, k.described.Inputs
	return object, nil
}

// drifts reports whether two of the API's answers differ in what a program has declared of an input.
func drifts(in *model.Input, declared, seen, live value.Value) bool {
	return !declared.IsNull() && isReadable(in) && !same(in.Shape, seenAs(in.Shape, declared, held(in, seen)), seenAs(in.Shape, declared, held(in, live)))
}

func (p *provider) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	k, err := p.reachable(request.Type)
	if err != nil {
		return nil, err
	}
	address, err := parseID(k.Get, request.ID.Text())
	if err != nil {
		return nil, err
	}
	ctx, cancel := providers.Bound(ctx, "read", request.Timeouts.Read, 0)
	defer cancel()
	response, err := k.get(ctx, address, request.Hints)
	if isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	inputs := k.inputsOf(address, response.Body)
	// The server's own spelling, so that one object has one ID.
	if respelt := k.addressOf(value.Null(), response.Body, address); slices.EqualFunc(respelt, address, strings.EqualFold) {
		address = respelt
	}
	m := memory{Address: address, Imported: !request.Made, Adopting: !request.Made}
	if request.Made {
		inputs, m.Unsent = request.Hints, k.followUp(request.Hints)
	}
	return k.seen(m, inputs, response.Body), nil
}

// inputsOf are the inputs that would declare an object.
func (k *kind) inputsOf(address []string, live value.Value) value.Value {
	inputs := value.Map()
	for _, in := range k.Inputs {
		if found := asInput(in.Shape, held(in, live)); isReadable(in) && in.Deprecated == "" && !found.IsNull() && (in.Required || !isEmpty(found)) {
			inputs = inputs.With(in.Name, found)
		}
	}
	for i, key := range k.Keys {
		at := slices.IndexFunc(key.Sources, func(source model.KeySource) bool { return source.Input != "" && source.Segment == 0 })
		if at < 0 {
			continue
		}
		if in := k.Input(key.Sources[at].Input); in.Param != "" && (in.Required || len(k.Creates) == 1) {
			typed, _ := schema.Conform(k.described.Inputs.Property(in.Name).Type, value.String(address[i]))
			inputs = inputs.With(in.Name, typed)
		}
	}
	return inputs
}
