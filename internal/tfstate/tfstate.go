// Package tfstate reads the state and lock files of Terraform and OpenTofu. Its errors never
// quote an attribute's value.
package tfstate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// MaxSize is the size of the largest state that is read.
const MaxSize = yamldoc.MaxSize

const formatVersion = 4

// State is a state file.
type State struct {
	// Objects come after those that they depend on, and the deposed ones last.
	Objects []*Object
	// Outputs is a map, in which the sensitive ones are secret.
	Outputs value.Value
}

// Object is an instance of a resource or a data source, or one that a replacement has deposed.
type Object struct {
	Address
	Provider Provider
	// Deposed is the key of a deposed object, and otherwise empty.
	Deposed                      string
	Tainted, CreateBeforeDestroy bool
	// Dependencies are as Address.Block spells them. They include indirect ones, and some may be gone.
	Dependencies []string

	SchemaVersion, IdentityVersion int64
	// Attributes is null if only Flat, the form before Terraform 0.12, is there.
	Attributes value.Value
	Flat       map[string]string
	Sensitive  []value.Path
	Private    []byte
	Identity   value.Value
}

type storedState struct {
	Outputs map[string]struct {
		Value     json.RawMessage
		Sensitive bool
	}
	Resources []storedResource
}

type storedResource struct {
	Module, Mode, Type, Name, Provider string
	Instances                          []storedInstance
}

type storedInstance struct {
	Key                       json.RawMessage `json:"index_key"`
	Status, Deposed, Provider string
	SchemaVersion             *int64 `json:"schema_version"`
	IdentityVersion           int64  `json:"identity_schema_version"`
	Attributes, Identity      json.RawMessage
	Flat                      map[string]string `json:"attributes_flat"`
	Sensitive                 [][]struct {
		Value json.RawMessage
	} `json:"sensitive_attributes"`
	Private             []byte
	Dependencies        []string
	CreateBeforeDestroy bool `json:"create_before_destroy"`
}

// Parse reads a state file, which messages call name.
func Parse(name string, data []byte) (*State, error) {
	file := diag.Pos{File: name}
	if len(data) > MaxSize {
		return nil, diag.Errorf(file, "it is larger than %d MiB", MaxSize>>20)
	}
	data, err := yamldoc.DecodeText(data)
	if err != nil {
		return nil, diag.Errorf(file, "%v", err)
	}
	var stored storedState
	if err := checkFormat(file, data); err != nil {
		return nil, err
	} else if err := json.Unmarshal(data, &stored); err != nil {
		return nil, malformed(file, data, err)
	}
	state, err := stored.read()
	if err != nil {
		return nil, diag.Errorf(file, "the state is inconsistent: %v", err).WithHint("Take it again with `tofu state pull` or `terraform state pull`.")
	}
	return state, nil
}

func checkFormat(file diag.Pos, data []byte) error {
	var head struct {
		Version, Lineage, Resources, Deployment, Backend json.RawMessage
		Encryption                                       json.RawMessage `json:"encryption_version"`
		Shown                                            json.RawMessage `json:"format_version"`
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return diag.Errorf(file, "it is empty").WithHint("With a remote backend, run `tofu state pull | corbel adopt terraform -`.")
	} else if err := json.Unmarshal(data, &head); err != nil {
		return malformed(file, data, err)
	}
	const pull = "Run `tofu state pull | corbel adopt terraform -`."
	switch version, err := strconv.Atoi(string(head.Version)); {
	case head.Encryption != nil:
		return diag.Errorf(file, "the state is encrypted").WithHint(pull)
	case head.Shown != nil:
		return diag.Errorf(file, "this is the output of `show -json`, which is less than the state").WithHint(pull)
	case head.Deployment != nil:
		return diag.Errorf(file, "this is an export from Pulumi").WithHint("Use `corbel adopt pulumi`.")
	case head.Backend != nil && head.Resources == nil:
		return diag.Errorf(file, "this file only says which backend holds the state").WithHint(pull)
	case err != nil:
		return diag.Errorf(file, "this is not a Terraform state: it has no version number")
	case version > formatVersion:
		return diag.Errorf(file, "the state has format version %d, and this Corbel reads %d", version, formatVersion).WithHint("Use a newer Corbel.")
	case version < formatVersion:
		return diag.Errorf(file, "the state has format version %d, and Corbel reads only %d", version, formatVersion).
			WithHint("Apply it once with OpenTofu, or with Terraform 0.13 or later.")
	case head.Resources == nil:
		return diag.Errorf(file, "the state is incomplete: it has no list of resources")
	}
	return nil
}

func malformed(file diag.Pos, data []byte, err error) error {
	at := func(offset int64) diag.Pos {
		file.Line = 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
		return file
	}
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax) && syntax.Offset >= int64(len(data)):
		return diag.Errorf(at(syntax.Offset), "the state is truncated: it ends in the middle of its JSON").WithHint("Copy or pull it again.")
	case errors.As(err, &syntax):
		return diag.Errorf(at(syntax.Offset), "this is not a Terraform state: it is not valid JSON")
	case errors.As(err, &mismatch):
		return diag.Errorf(at(mismatch.Offset), "the state is inconsistent: %s has the wrong type", cmp.Or(mismatch.Field, "the document"))
	}
	return diag.Errorf(file, "the state is inconsistent: %v", err)
}

func (s storedState) read() (*State, error) {
	outputs := map[string]value.Value{}
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		v, err := value.ParseJSON(s.Outputs[name].Value)
		if err != nil {
			return nil, fmt.Errorf("the output %q has no valid value", name)
		}
		outputs[name] = v.SecretIf(s.Outputs[name].Sensitive)
	}
	var objects []*Object
	seen := map[string]bool{}
	for i, resource := range s.Resources {
		address, err := resource.address()
		if err != nil {
			return nil, fmt.Errorf("resource %d: %w", i+1, err)
		} else if resource.Instances == nil {
			return nil, fmt.Errorf("%s has no list of instances", address)
		}
		for _, instance := range resource.Instances {
			object, err := instance.read(address, resource.Provider)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", object.Address, err)
			}
			identity := object.String() + " " + object.Deposed
			if seen[identity] {
				return nil, fmt.Errorf("%s is there twice", object.Address)
			}
			seen[identity], objects = true, append(objects, object)
		}
	}
	objects, err := ordered(objects)
	return &State{Objects: objects, Outputs: value.MapOf(outputs)}, err
}

func (s storedInstance) read(address Address, provider string) (o *Object, err error) {
	o = &Object{
		Address: address, Deposed: s.Deposed, Tainted: s.Status == "tainted", CreateBeforeDestroy: s.CreateBeforeDestroy,
		Dependencies: s.Dependencies, IdentityVersion: s.IdentityVersion, Flat: s.Flat, Private: s.Private,
	}
	o.Key, err = parseOptional(s.Key)
	if index, whole := o.Key.Int64(); err != nil || (!o.Key.IsNull() && o.Key.Kind() != value.KindString && (!whole || index < 0)) {
		o.Key = value.Null()
		return o, errors.New("an index_key is neither text nor an index")
	}
	if s.Status != "" && !o.Tainted {
		return o, fmt.Errorf("its status %.20q is unknown", s.Status)
	}
	if s.SchemaVersion == nil || *s.SchemaVersion < 0 {
		return o, errors.New("it has no valid schema_version")
	}
	o.SchemaVersion = *s.SchemaVersion
	if o.Attributes, err = parseOptional(s.Attributes); err != nil || (o.Attributes.Len() == 0 && len(s.Flat) == 0) || o.Attributes.Kind() == value.KindList {
		return o, errors.New("its attributes are missing or invalid")
	}
	if o.Identity, err = parseOptional(s.Identity); err != nil {
		return o, errors.New("its identity is invalid")
	}
	for _, steps := range s.Sensitive {
		var path value.Path
		for _, stored := range steps {
			// An attribute's name stands alone, and an index comes with its type.
			step, _ := value.ParseJSON(stored.Value)
			if step.Kind() == value.KindMap {
				step = step.Get("value")
			}
			if index, isIndex := step.Int64(); isIndex {
				path = path.Index(int(index))
			} else if step.Kind() == value.KindString {
				path = path.Key(step.Text())
			} else {
				break // an element of a set, which makes the whole set sensitive
			}
		}
		if len(path) == 0 {
			return o, errors.New("one of its sensitive_attributes names no attribute")
		}
		o.Sensitive = append(o.Sensitive, path)
	}
	o.Provider, err = parseProvider(cmp.Or(s.Provider, provider))
	return o, err
}

func parseOptional(data json.RawMessage) (value.Value, error) {
	if data == nil {
		return value.Null(), nil
	}
	return value.ParseJSON(data)
}

// ordered keeps the file's order as far as dependencies allow.
func ordered(objects []*Object) ([]*Object, error) {
	var sorted, deposed []*Object
	blocks := map[string][]*Object{}
	for _, o := range objects {
		if o.Deposed != "" {
			deposed = append(deposed, o)
		} else {
			blocks[o.Block()] = append(blocks[o.Block()], o)
		}
	}
	finished := map[string]bool{}
	var visit func(block string) error
	visit = func(block string) error {
		if done, begun := finished[block]; done {
			return nil
		} else if begun {
			return fmt.Errorf("the dependencies of %s form a cycle", block)
		}
		finished[block] = false
		for _, o := range blocks[block] {
			o.Dependencies = slices.DeleteFunc(o.Dependencies, func(other string) bool { return other == block })
			for _, other := range o.Dependencies {
				if err := visit(other); err != nil {
					return err
				}
			}
		}
		finished[block], sorted = true, append(sorted, blocks[block]...)
		return nil
	}
	for _, o := range objects {
		if err := visit(o.Block()); err != nil {
			return nil, err
		}
	}
	return append(sorted, deposed...), nil
}
