package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/value"
)

// An address holds the values of the parameters in an object's path, in order.

func pathParams(operation *api.Operation) []*api.Param {
	return slices.DeleteFunc(slices.Clone(operation.Params), func(p *api.Param) bool { return p.In != "path" })
}

// withAddress adds to params the values of an operation's path.
func withAddress(operation *api.Operation, address []string, params map[string]value.Value) map[string]value.Value {
	for i, key := range address {
		params[operation.Params[i].Name] = value.String(key)
	}
	return params
}

// request is a call of an operation on an object.
func (k *kind) request(operation *api.Operation, address []string, inputs value.Value) transport.Request {
	return transport.Request{Operation: operation, Params: withAddress(operation, address, paramsOf(operation, k.Inputs, inputs))}
}

// idOf is the ID that the vendor's other APIs take, or else the keys with slashes between.
func (k *kind) idOf(address []string) string {
	path, err := transport.Expand(k.Get, withAddress(k.Get, address, map[string]value.Value{}))
	if id := k.service().Dialect.IDAt(path); err == nil && id != "" {
		return id
	}
	if len(address) == 0 {
		return k.Get.Path
	} else if len(address) == 1 {
		return address[0]
	}
	escaped := make([]string, len(address))
	for i, key := range address {
		escaped[i] = strings.NewReplacer("%", "%25", "/", "%2F").Replace(key)
	}
	return strings.Join(escaped, "/")
}

// parseID takes the ID, the path or the URL of an object that get reads.
func parseID(get *api.Operation, id string) (address []string, err error) {
	if address := addressAt(get, id); address != nil {
		return address, nil
	}
	if at := strings.Index(get.Path, "/projects/"); at >= 0 && strings.HasPrefix(id, "projects/") {
		if address := addressAt(get, get.Path[:at+1]+id); address != nil {
			return address, nil
		}
	}
	var names []string
	for _, param := range pathParams(get) {
		names = append(names, strings.ToUpper(param.Name))
	}
	if len(names) == 1 {
		return []string{id}, nil
	}
	for part := range strings.SplitSeq(id, "/") {
		key, failure := url.PathUnescape(part)
		address, err = append(address, key), errors.Join(err, failure)
	}
	if err != nil || len(address) != len(names) || slices.Contains(address, "") {
		return nil, fmt.Errorf("an ID of this type is %s, or a path like %s", strings.Join(names, "/"), get.Path)
	}
	return address, nil
}

// addressAt is nil unless a path or URL is that of an object that get reads.
func addressAt(get *api.Operation, location string) []string {
	params, matches := transport.Match(get, location)
	if !matches || (!strings.HasPrefix(location, "/") && !strings.Contains(location, "://")) {
		return nil
	}
	address := []string{}
	for _, param := range pathParams(get) {
		address = append(address, params[param.Name])
	}
	return address
}

// withParentKeys lets a parameter that names a parent be given the parent's whole ID: it becomes
// that ID's last key, provided that the others agree with the parameters before it.
func (k *kind) withParentKeys(inputs value.Value) value.Value {
	for _, create := range k.Creates {
		var earlier []value.Value
		for i, param := range pathParams(create) {
			name := k.spellingIn(inputs, param)
			given := inputs.Get(name)
			before, rest, _ := strings.Cut(create.Path, "{"+param.Name+"}/")
			if rest != "" && !param.Slashes && strings.Contains(given.Text(), "/") {
				parent := &api.Operation{Path: before + "{" + param.Name + "}", Params: create.Params[:i+1]}
				if address, err := parseID(parent, given.Text()); err == nil && slices.EqualFunc(earlier, address[:i], mayBe) {
					given = value.String(address[i]).MarkedLike(given)
					inputs = inputs.With(name, given)
				}
			}
			earlier = append(earlier, given)
		}
	}
	return inputs
}

// checkKeys refuses, before anything is deleted or made, a name that no path can hold.
func (k *kind) checkKeys(inputs value.Value) (problems diag.List) {
	for _, in := range k.Inputs {
		given := inputs.Get(in.Name)
		isBlank := in.Required && in.Param != "" && !given.IsUnknown() && given.Kind() == value.KindString && given.Text() == ""
		if k.isKey(in) && (isBlank || given.Text() == "." || given.Text() == "..") {
			problems = append(problems, diag.Diagnostic{
				Path: value.KeyPath(in.Name), Message: `it is part of the object's path, and so cannot be empty, "." or ".."`,
			})
		}
	}
	return problems
}

func mayBe(given value.Value, key string) bool {
	return given.IsNull() || given.IsUnknown() || strings.EqualFold(given.Text(), key)
}

// spellingIn is the name under which inputs that are not yet canonical give a parameter.
func (k *kind) spellingIn(inputs value.Value, param *api.Param) string {
	for _, in := range k.Inputs {
		if in.Param == param.Name && inputs.Get(in.Name).IsNull() {
			return in.Alias
		} else if in.Param == param.Name {
			return in.Name
		}
	}
	return ""
}

// addressOf works out the keys, each from its first source that has a value or else from fallback,
// which may be nil. It is nil if a key is missing.
func (k *kind) addressOf(inputs, live value.Value, fallback []string) []string {
	address := make([]string, len(k.Keys))
	for i, key := range k.Keys {
		for _, source := range key.Sources {
			from := inputs.Get(source.Input)
			if source.At != nil {
				from = valueAt(live, source.At)
			}
			if address[i] = segmentOf(from.Text(), source.Segment); address[i] != "" {
				break
			}
		}
		if address[i] == "" && fallback != nil {
			address[i] = fallback[i]
		} else if address[i] == "" {
			return nil
		}
	}
	return address
}

// followMove takes up the address that the API redirects to, once a program's inputs give that too.
// Until then the object may have been handed to someone else, and changes go to the old address.
func (k *kind) followMove(m *memory, inputs value.Value) bool {
	if m.Moved == nil || !slices.Equal(m.Moved, k.addressOf(inputs, value.Null(), m.Address)) {
		return false
	}
	m.Address, m.Moved = m.Moved, nil
	return true
}

func segmentOf(text string, fromEnd int) string {
	segments := strings.Split(text, "/")
	if fromEnd == 0 {
		return text
	} else if fromEnd > len(segments) {
		return ""
	}
	return segments[len(segments)-fromEnd]
}

// isKey reports whether an input may be part of the address.
func (k *kind) isKey(in *model.Input) bool {
	return slices.ContainsFunc(k.Keys, func(key *model.Key) bool { return sourceIn(in, key) != nil })
}

// sourceIn is how a key comes from an input, or nil if it does not.
func sourceIn(in *model.Input, key *model.Key) *model.KeySource {
	for i, source := range key.Sources {
		if source.Input == in.Name || (source.At != nil && slices.Equal(source.At, in.ReadAt)) {
			return &key.Sources[i]
		}
	}
	return nil
}
