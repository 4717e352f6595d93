package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	v6 "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// object is a resource's attributes. Nil is no object.
type object map[string]tftypes.Value

func decode(schema *v6.Schema, wire *v6.DynamicValue) object {
	v, err := wire.Unmarshal(schema.ValueType())
	check(err)
	return objectOf(v)
}

func objectOf(v tftypes.Value) object {
	if v.IsNull() {
		return nil
	}
	var attributes map[string]tftypes.Value
	check(v.As(&attributes))
	return attributes
}

// encode makes null what o lacks.
func encode(schema *v6.Schema, o object) *v6.DynamicValue {
	t := schema.ValueType().(tftypes.Object)
	v := tftypes.NewValue(t, nil)
	if o != nil {
		attributes := map[string]tftypes.Value{}
		for name, attributeType := range t.AttributeTypes {
			if attributes[name] = o[name]; o[name].Type() == nil {
				attributes[name] = tftypes.NewValue(attributeType, nil)
			}
		}
		v = tftypes.NewValue(t, attributes)
	}
	wire, err := v6.NewDynamicValue(t, v)
	check(err)
	return &wire
}

func text(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }

// text is empty for a string that is absent, null or unknown.
func (o object) text(name string) (s string) {
	if v, found := o[name]; found && v.IsKnown() {
		check(v.As(&s))
	}
	return s
}

// world is the folder that holds the objects.
type world string

func (w world) file(k *kind, name string) string {
	return filepath.Join(string(w), k.name+"."+url.PathEscape(name)+".json")
}

func (w world) log(verb string, k *kind, name string) {
	if w == "" {
		return
	}
	file, err := os.OpenFile(filepath.Join(string(w), "calls.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	fmt.Fprintln(file, verb, k.name, name)
	check(file.Close())
}

// fault takes the first line of a call's file of faults, and suffers it.
func (w world) fault(verb, name string) error {
	path := filepath.Join(string(w), verb+"."+url.PathEscape(name)+".faults")
	faults, _ := os.ReadFile(path)
	first, rest, _ := strings.Cut(string(faults), "\n")
	if first == "" {
		return nil
	}
	check(os.WriteFile(path, []byte(rest), 0o600))
	if first == "hang" {
		select {}
	}
	return errors.New(first)
}

func (w world) save(k *kind, o object) {
	attributes := map[string]any{}
	for name, v := range o {
		// A dynamic value has no plain JSON form, and neither have raw bytes.
		if name != "anything" && (!v.Type().Is(tftypes.String) || utf8.ValidString(o.text(name))) {
			attributes[name] = plain(v)
		}
	}
	data, err := json.MarshalIndent(attributes, "", "  ")
	check(err)
	draft, err := os.CreateTemp(string(w), ".draft-")
	check(err)
	_, err = draft.Write(data)
	check(errors.Join(err, draft.Close(), os.Rename(draft.Name(), w.file(k, o.text("name")))))
}

// load gives the attributes that the file has, or nil.
func (w world) load(k *kind, name string) object {
	data, err := os.ReadFile(w.file(k, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var present map[string]json.RawMessage
	check(errors.Join(err, json.Unmarshal(data, &present)))
	v, err := v6.RawState{JSON: data}.UnmarshalWithOpts(k.schema.ValueType(),
		v6.UnmarshalOpts{ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}})
	check(err)
	o := objectOf(v)
	for attribute := range o {
		if present[attribute] == nil {
			delete(o, attribute)
		}
	}
	return o
}

func plain(v tftypes.Value) any {
	var s string
	var number big.Float
	var items []tftypes.Value
	var entries map[string]tftypes.Value
	switch {
	case v.IsNull() || !v.IsKnown():
		return nil
	case v.As(&s) == nil:
		return s
	case v.As(&number) == nil:
		return json.Number(number.Text('f', -1))
	case v.As(&items) == nil:
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = plain(item)
		}
		return list
	}
	check(v.As(&entries))
	fields := map[string]any{}
	for key, entry := range entries {
		fields[key] = plain(entry)
	}
	return fields
}
