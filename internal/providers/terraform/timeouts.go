package terraform

import (
	"context"
	"time"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	timeoutsBlock = "timeouts"
	// legacyTimeoutsKey is where, in its private JSON, the older SDK keeps timeouts.
	legacyTimeoutsKey = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0"
)

// loan is the custom timeouts that go into a resource's timeouts block for the length of a
// call. They go into both sides of a plan and into no record, so they never show as a change.
type loan struct {
	durations map[string]time.Duration
	// own is the block as the program wrote it.
	own value.Value
}

// offersTimeout reports whether the resource's timeouts block has the operation.
func (r resource) offersTimeout(operation string) bool {
	block := r.shape.field(timeoutsBlock)
	if block == nil || !block.configurable() || block.typ.field(operation) == nil {
		return false
	}
	return block.typ.field(operation).typ.kind == kindString
}

// lend picks the timeouts that the block has and that attributes leave unset.
func (r resource) lend(timeouts providers.Timeouts, attributes value.Value) loan {
	l := loan{own: attributes.Get(timeoutsBlock)}
	if timeouts == (providers.Timeouts{}) || l.own.IsUnknown() {
		return l
	}
	l.durations = map[string]time.Duration{"create": timeouts.Create, "update": timeouts.Update, "delete": timeouts.Delete, "read": timeouts.Read}
	for operation, duration := range l.durations {
		if duration <= 0 || !r.offersTimeout(operation) || !l.own.Get(operation).IsNull() {
			delete(l.durations, operation)
		}
	}
	return l
}

func (l loan) into(t *typ, attributes value.Value) value.Value {
	if len(l.durations) == 0 || absent(attributes) {
		return attributes
	}
	block := attributes.Get(timeoutsBlock)
	for operation, duration := range l.durations {
		block = block.With(operation, value.String(duration.String()))
	}
	block, _ = t.field(timeoutsBlock).typ.fit(block)
	return attributes.With(timeoutsBlock, block)
}

func (l loan) outOf(attributes value.Value) value.Value {
	if len(l.durations) == 0 || absent(attributes) {
		return attributes
	}
	return attributes.With(timeoutsBlock, l.own)
}

// intoPrivate reaches the older SDK, which reads the block only when it plans a change.
func (l loan) intoPrivate(private []byte) []byte {
	if len(l.durations) == 0 {
		return private
	}
	meta, err := value.ParseJSON(private)
	kept := meta.Get(legacyTimeoutsKey)
	if err != nil || kept.Kind() != value.KindMap {
		return private
	}
	for operation, duration := range l.durations {
		kept = kept.With(operation, value.Int(int64(duration)))
	}
	return []byte(meta.With(legacyTimeoutsKey, kept).String())
}

// bound enforces a custom timeout: at once if the provider has no way to learn of it, and
// otherwise after a grace. One that the inputs' own block sets takes its place.
func (r resource) bound(ctx context.Context, operation string, timeout time.Duration, inputs value.Value) (context.Context, context.CancelFunc) {
	if timeout <= 0 || !r.offersTimeout(operation) {
		return providers.Bound(ctx, operation, timeout, 0)
	}
	if own, err := time.ParseDuration(inputs.Get(timeoutsBlock).Get(operation).Text()); err == nil {
		timeout = own
	}
	return providers.Bound(ctx, operation, timeout, providers.Grace(timeout))
}
