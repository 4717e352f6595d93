package openapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// longest bounds an operation that has no timeout of its own.
const longest = 2 * time.Hour

func bound(ctx context.Context, operation string, timeout time.Duration) (context.Context, context.CancelFunc) {
	return providers.Bound(ctx, operation, cmp.Or(timeout, longest), 0)
}

func (p *provider) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	subject := request.Prior
	if request.Plan != nil {
		subject = &request.Plan.Object
	}
	k, err := p.reachable(subject.Type)
	if err != nil {
		return nil, err
	}
	operation, timeout := request.Timeout()
	ctx, cancel := bound(ctx, operation, timeout)
	defer cancel()
	switch {
	case request.Prior == nil:
		return k.create(ctx, request)
	case request.Plan == nil:
		return nil, k.delete(ctx, request)
	}
	return k.update(ctx, request)
}

func (k *kind) delete(ctx context.Context, request providers.ApplyRequest) error {
	m, err := k.recall(request.Prior)
	if err != nil {
		return err
	}
	if k.Delete == nil {
		k.options.Log(diag.Diagnostic{Severity: diag.Warning, URN: request.URN, Message: "the API cannot delete it, so it stays as it is, and is no longer tracked"})
		return nil
	}
	call := k.request(k.Delete, m.Address, request.Prior.Inputs)
	// Some servers answer the DELETE of what they hide with a success.
	if m.Identity != k.client.Identity() || wantsETag(k.Delete) {
		current, err := k.get(ctx, m.Address, request.Prior.Inputs)
		if isGone(err) {
			return k.doubtGone(m, err)
		} else if err != nil {
			return err
		} else if wantsETag(k.Delete) {
			call.Header = ifMatch(current)
		}
	}
	response, err := k.do(ctx, call)
	if isGone(err) {
		// A server may say so of an object that the caller can see, and may not delete.
		if _, still := k.get(ctx, m.Address, request.Prior.Inputs); !isGone(still) {
			return errors.Join(fmt.Errorf("%w, and the object is not known to be gone", err), still)
		} else if m.Seen == nil {
			return k.doubtGone(m, err)
		}
		return k.doubtHidden(ctx, request.Prior.Inputs, err)
	} else if err != nil {
		return err
	}
	if _, err = k.finish(ctx, request, call, response, &progress{Address: m.Address}); err != nil && !errors.Is(err, transport.ErrFailed) {
		return unknown(err)
	}
	return err
}

// progress is how far a change has got. The journal keeps it, for the run after a crash.
type progress struct {
	Version int      `json:"version"`
	Address []string `json:"address,omitempty"`
	// Renamed is where an update is to move the object.
	Renamed []string `json:"renamed,omitempty"`
	// Replaced is the address of the object that a create is to replace, if that was still there.
	Replaced []string `json:"replaced,omitempty"`
	// Ours says that what is at the address is a create's own: the server has accepted that, and
	// either named the address or had nothing there before. Made says that it has succeeded.
	Ours    bool               `json:"ours,omitempty"`
	Made    bool               `json:"made,omitempty"`
	Pending *transport.Pending `json:"pending,omitempty"`
}

func (at progress) save(note func([]byte) error) {
	at.Version = stateVersion
	if data, err := json.Marshal(at); err == nil && note != nil {
		_ = note(data) // the engine stops for a journal that fails; the change goes on regardless
	}
}

func progressOf(data []byte) (at progress, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &at)
	}
	if at.Version > stateVersion {
		return at, diag.NewerFormat{Found: at.Version, Known: stateVersion}
	}
	return at, err
}

// finish waits for the end of a call that the server has accepted.
func (k *kind) finish(ctx context.Context, request providers.ApplyRequest, call transport.Request, response *transport.Response, at *progress) (_ transport.Outcome, err error) {
	if at.Pending, err = k.client.Pending(call, response); at.Pending == nil && err == nil {
		return k.client.Finished(call, response), nil
	}
	if request.Prior == nil && at.Address == nil && k.returnsObject(call.Operation) { // a create's first answer may be the only one that names it
		at.Address = k.addressOf(request.Plan.Object.Inputs, response.Body, nil)
		at.Ours = at.Address != nil
	}
	if at.save(request.Note); err != nil {
		return transport.Outcome{}, err
	}
	return k.client.Await(ctx, at.Pending)
}

// returnsObject reports whether an operation answers as a read does.
func (k *kind) returnsObject(operation *api.Operation) bool {
	const depth = 2 // an envelope, and the object in it
	return operation.Result != nil && sameFields(operation.Result, k.Get.Result, depth)
}

// sameFields lets a schema that is written out twice count as one.
func sameFields(a, b *api.Shape, depth int) bool {
	return a == b || depth == 0 || (a != nil && b != nil && len(a.Fields) > 0 && slices.EqualFunc(a.Fields, b.Fields, func(x, y *api.Field) bool {
		return x.Wire == y.Wire && (x.Shape == nil || len(x.Shape.Fields) == 0 || sameFields(x.Shape, y.Shape, depth-1))
	}))
}

func (k *kind) awaitAgain(ctx context.Context, resource urn.URN, at progress) (transport.Outcome, error) {
	if at.Pending == nil {
		return transport.Outcome{}, nil
	}
	k.options.Log(diag.Diagnostic{Severity: diag.Info, URN: resource, Message: "waiting for the operation that an earlier run began"})
	return k.client.Await(ctx, at.Pending)
}

// resume lets an interrupted update or delete come to its end, and says where the object is then.
func (k *kind) resume(ctx context.Context, request providers.ReadRequest, address []string) ([]string, error) {
	at, err := progressOf(request.Progress)
	if err != nil {
		return nil, err
	}
	ctx, cancel := bound(ctx, "update", max(request.Timeouts.Update, request.Timeouts.Delete))
	defer cancel()
	if _, err := k.awaitAgain(ctx, request.URN, at); err != nil && !errors.Is(err, transport.ErrFailed) && !isGone(err) {
		return nil, err
	}
	if at.Renamed != nil {
		// A server may also lead from the old address to the new.
		old, err := k.get(ctx, address, request.Prior.Inputs)
		if isGone(err) || (err == nil && slices.Equal(k.addressOf(value.Null(), old.Body, address), at.Renamed)) {
			return at.Renamed, nil
		}
	}
	return address, nil
}
