package openapi

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/value"
)

const stateVersion = 1

// memory is an object's native state.
type memory struct {
	// Address has the values of the keys, and Path the path that they were for.
	Address []string `json:"address"`
	Path    string   `json:"path"`
	// Moved is where the last read was redirected to, as after a rename.
	Moved []string `json:"moved,omitempty"`
	// Seen is the API's form of the object as of the recorded inputs. A server may respell what it
	// is given, so drift is a difference from this.
	Seen json.RawMessage `json:"seen,omitempty"`
	// Once holds the secrets that only the create's answer had, such as a new token.
	Once json.RawMessage `json:"once,omitempty"`
	// Identity is that of the client which last saw the object.
	Identity string `json:"identity"`
	// Unsent lists the recorded inputs that have not reached the API.
	Unsent []string `json:"unsent,omitempty"`
	// Imported says that nobody knows what it was created with, and Adopting that its recorded
	// inputs are not a program's yet.
	Imported bool `json:"imported,omitempty"`
	Adopting bool `json:"adopting,omitempty"`
}

func parsed(data json.RawMessage) value.Value {
	v, _ := value.ParseJSON(data) // none is null
	return v
}

// recall reads an object's native state. One from Pulumi or another provider has none, and counts as imported.
func (k *kind) recall(object *providers.Object) (m memory, err error) {
	if object.Native.SchemaVersion > stateVersion {
		return m, diag.NewerFormat{Found: int(object.Native.SchemaVersion), Known: stateVersion}
	} else if len(object.Native.State) == 0 {
		m.Address, err = parseID(k.Get, object.ID.Text())
		m.Path, m.Imported = k.Get.Path, true
		return m, err
	} else if err := json.Unmarshal(object.Native.State, &m); err != nil {
		return m, fmt.Errorf("its recorded state is damaged: %w", err)
	}
	// With a new specification or overlay, a type's name may stand for other objects.
	if outline(m.Path) != outline(k.Get.Path) || len(m.Address) != len(k.Keys) {
		return m, diag.Diagnostic{Message: fmt.Sprintf("it was recorded at %s, and its type is now at %s", m.Path, k.Get.Path)}.
			WithHint("Give the type its former path in the overlay. Or forget the resource with `corbel state delete`, and import it.")
	}
	return m, nil
}

// outline is a path without the names of its parameters, and without the segments that give a version.
func outline(path string) string {
	var segments []string
	for segment := range strings.SplitSeq(strings.ToLower(path), "/") {
		if strings.Contains(segment, "{") {
			segment = "*"
		}
		if len(segment) < 2 || segment[0] != 'v' || segment[1] < '0' || segment[1] > '9' {
			segments = append(segments, segment)
		}
	}
	return strings.Trim(strings.Join(segments, "/"), "/")
}

// object is what the API holds at an address, for a program's inputs.
func (k *kind) object(m memory, inputs, live value.Value) *providers.Object {
	if m.Path = k.Get.Path; m.Once != nil {
		live = merged(live, value.Null(), parsed(m.Once))
	}
	state, _ := json.Marshal(m) // Seen has been written as JSON
	return &providers.Object{
		Type: k.Token, ID: value.String(k.idOf(m.Address)), Inputs: inputs, Outputs: k.outputs(inputs, live),
		Native: providers.Native{SchemaVersion: stateVersion, State: state},
	}
}

// seen is object for what a read has just returned.
func (k *kind) seen(m memory, inputs, live value.Value) *providers.Object {
	m.Seen, m.Identity = json.RawMessage(live.String()), k.client.Identity()
	return k.object(m, inputs, live)
}

func (k *kind) outputs(inputs, live value.Value) value.Value {
	outputs := inputs.Without("id").Without("urn")
	for _, out := range k.Outputs {
		found := fromWire(out.Shape, valueAt(live, out.At))
		if in := k.Input(out.Name); in != nil && in.Secret && !inputs.Get(in.Name).IsNull() {
			continue // what a server returns for a secret is seldom the secret
		} else if in != nil {
			found = canonical(in.Shape, found)
		}
		if !found.IsNull() {
			outputs = outputs.With(out.Name, found.SecretIf(out.Secret))
		}
	}
	return outputs
}

// held is what the API has for an input, with a program's names.
func held(in *model.Input, live value.Value) value.Value {
	if in.ReadAt == nil {
		return value.Null()
	}
	return fromWire(in.Shape, valueAt(live, in.ReadAt))
}

// isReadable reports whether a read tells an input's value. A parameter's is what the object was asked for with.
func isReadable(in *model.Input) bool { return in.ReadAt != nil && !in.Secret && in.Param == "" }

// isAnother reports whether two of the API's answers show, by their own IDs, that they are of different objects.
func isAnother(a, b value.Value) bool {
	first, second := a.Get("id").Text(), b.Get("id").Text()
	return first != "" && second != "" && !strings.EqualFold(first, second)
}
