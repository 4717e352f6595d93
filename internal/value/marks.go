package value

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/urn"
)

// Origin says that a value came from a resource.
type Origin struct {
	Resource urn.URN
	// Output is the path of the output that the value is an exact copy of.
	// It is empty for a value that was computed from the resource's outputs.
	Output string
}

// IsSecret reports whether this node is marked secret; see also ContainsSecret.
func (v Value) IsSecret() bool { return v.secret }

// Secret marks this node, and so everything inside it, secret.
func (v Value) Secret() Value { return v.SecretIf(true) }

// SecretIf marks this node secret if secret is true. It never removes a mark.
func (v Value) SecretIf(secret bool) Value {
	v.secret = v.secret || secret
	return v
}

// ContainsSecret reports whether v or anything inside it is secret.
func (v Value) ContainsSecret() bool {
	return !v.visit(func(node Value) bool { return !node.secret })
}

// Revealed returns v with no secret mark anywhere.
func (v Value) Revealed() Value {
	if !v.ContainsSecret() {
		return v
	}
	return v.Transform(func(node Value) Value {
		node.secret = false
		return node
	})
}

// AsOutput marks this node as one that an SDK holds as a future, whatever its origins.
func (v Value) AsOutput() Value {
	v.output = true
	return v
}

// IsOutput reports whether an SDK should get this node as a future: it was one, is unknown,
// or came from a resource.
func (v Value) IsOutput() bool { return v.output || v.origins != nil || v.kind == KindUnknown }

// Origins are this node's own origins. The caller must not change them.
func (v Value) Origins() []Origin {
	if v.origins == nil {
		return nil
	}
	return *v.origins
}

// From adds origins to this node.
func (v Value) From(origins ...Origin) Value {
	if len(origins) == 0 {
		return v
	}
	all := slices.Concat(v.Origins(), origins)
	slices.SortFunc(all, compareOrigins)
	all = slices.Compact(all)
	v.origins = &all
	return v
}

func compareOrigins(a, b Origin) int {
	return slices.Compare([]string{string(a.Resource), a.Output}, []string{string(b.Resource), b.Output})
}

// Resources lists, sorted, every resource that v or anything inside it came from or refers to.
func (v Value) Resources() []urn.URN {
	var found []urn.URN
	for node := range v.Nodes() {
		for _, origin := range node.Origins() {
			found = append(found, origin.Resource)
		}
		if node.kind == KindRef {
			found = append(found, node.Ref().URN)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// WithoutOrigins returns v with no origin, and no AsOutput mark, anywhere.
func (v Value) WithoutOrigins() Value {
	if v.visit(func(node Value) bool { return node.origins == nil && !node.output }) {
		return v
	}
	return v.Transform(func(node Value) Value {
		node.origins, node.output = nil, false
		return node
	})
}

// MarkedLike adds the marks of the node other to this node. Use it for a value that takes
// other's place.
func (v Value) MarkedLike(other Value) Value {
	if v.output = v.output || other.output; v.origins == nil {
		v.origins = other.origins
		return v.SecretIf(other.secret)
	}
	return v.SecretIf(other.secret).From(other.Origins()...)
}

// MadeFrom marks a computed value: it is secret if any part of any source is, and it
// depends on every resource that they do.
func (v Value) MadeFrom(sources ...Value) Value {
	var origins []Origin
	for _, source := range sources {
		v = v.SecretIf(source.ContainsSecret())
		for _, resource := range source.Resources() {
			origins = append(origins, Origin{Resource: resource})
		}
	}
	return v.From(origins...)
}
