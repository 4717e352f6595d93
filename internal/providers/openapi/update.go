package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/value"
)

// mostConflicts is how often an update starts again because someone else has changed the object.
const mostConflicts = 3

func (k *kind) update(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	m, err := k.recall(request.Prior)
	if err != nil {
		return nil, err
	}
	change, inputs := request.Plan.Handle.(*edit), request.Plan.Object.Inputs
	k.followMove(&m, inputs)
	at := progress{Address: m.Address}
	if renamed := k.renamed(m, change, inputs); !slices.Equal(renamed, m.Address) {
		at.Renamed = renamed
		at.save(request.Note)
	}
	m.Unsent, m.Adopting = nil, false
	var call transport.Request
	var before, response *transport.Response
	for range mostConflicts {
		if before, err = k.get(ctx, m.Address, inputs); isGone(err) {
			return nil, cmp.Or(k.doubtGone(m, err), fmt.Errorf("%w; if it is gone, `corbel refresh` records that", err))
		} else if err != nil {
			return nil, err
		} else if !k.needsCall(change, request.Prior.Incomplete) {
			return k.seen(m, inputs, k.withoutDrift(m, change, inputs, before.Body)), nil
		}
		call = k.updateCall(m.Address, before, change, inputs)
		if response, err = k.do(ctx, call); !hasStatus(err, http.StatusPreconditionFailed) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	outcome, err := k.finish(ctx, request, call, response, &at)
	if errors.Is(err, transport.ErrFailed) {
		unfinished := *request.Prior
		unfinished.Incomplete = true
		return &unfinished, err
	} else if err != nil {
		return nil, unknown(err)
	}
	after, err := k.readBack(ctx, &m, at, inputs, before.Body, outcome.Body)
	if err != nil {
		return nil, unknown(fmt.Errorf("it is updated, and cannot be read: %w", err))
	}
	k.warnOfSurprises(request.URN, change, inputs, before.Body, after)
	return k.seen(m, inputs, k.withoutDrift(m, change, inputs, after)), nil
}

// withoutDrift leaves the inputs that an update has not sent as they were last seen. Otherwise what
// others have done to them would pass for the server's spelling, and no refresh would report it.
func (k *kind) withoutDrift(m memory, change *edit, inputs, live value.Value) value.Value {
	seen := parsed(m.Seen)
	for _, in := range k.Inputs {
		sent := slices.Contains(change.changed, in.Name) || (in.UpdateAt != nil && k.Update != nil && k.isResent(in, change, inputs) && !change.ignores(in))
		if !sent && !seen.IsNull() && drifts(in, inputs.Get(in.Name), seen, live) {
			live = withAt(live, in.ReadAt, valueAt(seen, in.ReadAt))
		}
	}
	return live
}

// needsCall is false for a change that only the record has to take in. An empty mask would stand for every field.
func (k *kind) needsCall(change *edit, unfinished bool) bool {
	return k.Update != nil && ((unfinished && k.Mask == nil) || slices.ContainsFunc(change.changed, func(name string) bool {
		in := k.Input(name)
		return in.UpdateAt != nil || (k.Mask == nil && k.Update.Param(in.Param) != nil)
	}))
}

// renamed is the address after a change.
func (k *kind) renamed(m memory, change *edit, inputs value.Value) []string {
	address := slices.Clone(m.Address)
	for _, name := range change.changed {
		for i, key := range k.Keys {
			if source := sourceIn(k.Input(name), key); source != nil && !same(nil, change.was.Get(name), inputs.Get(name)) {
				address[i] = cmp.Or(segmentOf(inputs.Get(name).Text(), source.Segment), address[i])
			}
		}
	}
	return address
}

// readBack gives an object after an update that has succeeded with an answer, and follows a rename.
func (k *kind) readBack(ctx context.Context, m *memory, at progress, inputs, before, answer value.Value) (value.Value, error) {
	if at.Renamed != nil {
		address := k.addressOf(value.Null(), answer, at.Renamed)
		moved, err := k.get(ctx, address, inputs)
		// A server may accept a new name, and keep the old address.
		if err == nil && (!isAnother(before, moved.Body) || moved.Body.Get("id").Equal(answer.Get("id"))) {
			m.Address = address
			return moved.Body, nil
		} else if err != nil && !isGone(err) {
			return value.Null(), err
		}
	}
	current, err := k.get(ctx, m.Address, inputs)
	// A read may lag, and what it gave would then pass for the server's spelling of the new inputs.
	if whole := k.returnsObject(k.Update) && at.Pending == nil && at.Renamed == nil && answer.Kind() == value.KindMap && answer.Len() > 0; whole &&
		(err != nil || k.agreement(inputs, current.Body) < k.agreement(inputs, answer)) {
		return answer, nil
	} else if err != nil {
		return value.Null(), err
	}
	return current.Body, nil
}

// agreement counts the inputs that the API holds as they were given.
func (k *kind) agreement(inputs, live value.Value) (count int) {
	for _, in := range k.Inputs {
		if given := inputs.Get(in.Name); isReadable(in) && same(in.Shape, given, seenAs(in.Shape, given, held(in, live))) {
			count++
		}
	}
	return count
}

func wantsETag(operation *api.Operation) bool {
	return slices.ContainsFunc(operation.Params, func(p *api.Param) bool { return p.In == "header" && strings.EqualFold(p.Name, "If-Match") })
}

// ifMatch has a change apply only to the object as it has just been read. A weak tag never matches.
func ifMatch(current *transport.Response) http.Header {
	if tag := current.Header.Get("ETag"); tag != "" && !strings.HasPrefix(tag, "W/") {
		return http.Header{"If-Match": {tag}}
	}
	return nil
}
