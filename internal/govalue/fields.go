// Package govalue converts between Go's values and Corbel's, by reflection. Its errors have a
// path, and never quote a value, which may be secret.
package govalue

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Field is a struct's exported field, with what its tags say: `corbel:"NAME,FLAG,…" doc:"TEXT"`.
// A name that cannot stand there, such as one with a comma, goes in `corbelname:"NAME"`.
type Field struct {
	Name, Doc string
	Index     []int
	Type      reflect.Type
	// Optional leaves out the zero value. A pointer is optional by itself.
	Optional bool
	Secret   bool
	// Replace says that a change takes a new object.
	Replace bool
}

var knownFields sync.Map

// Fields lists a struct's fields, with those of the structs that it embeds.
func Fields(t reflect.Type) ([]Field, error) {
	if known, found := knownFields.Load(t); found {
		return known.([]Field), nil
	}
	fields, err := appendFields(nil, t, nil)
	if err == nil {
		knownFields.Store(t, fields)
	}
	return fields, err
}

func appendFields(fields []Field, t reflect.Type, within []int) (_ []Field, err error) {
	for declared := range t.Fields() {
		tag, index := declared.Tag.Get("corbel"), slices.Concat(within, declared.Index)
		if declared.Anonymous && tag == "" && declared.Type.Kind() == reflect.Struct {
			if fields, err = appendFields(fields, declared.Type, index); err != nil {
				return nil, err
			}
			continue
		}
		if tag == "-" || (tag == "" && !declared.IsExported()) {
			continue
		} else if !declared.IsExported() {
			return nil, fmt.Errorf("%s.%s has a corbel tag, and is not exported", t, declared.Name)
		}
		parts := strings.Split(tag, ",")
		field := Field{Name: parts[0], Doc: declared.Tag.Get("doc"), Index: index, Type: declared.Type, Optional: declared.Type.Kind() == reflect.Pointer}
		if exact, given := declared.Tag.Lookup("corbelname"); given {
			field.Name = exact
		} else if field.Name == "" {
			field.Name = PropertyName(declared.Name)
		}
		flags := map[string]*bool{"optional": &field.Optional, "secret": &field.Secret, "replace": &field.Replace}
		if name := parts[0]; flags[name] != nil && name != strings.TrimRight(PropertyName(declared.Name), "0123456789") {
			return nil, fmt.Errorf(`%s.%s has the flag %s where its corbel tag has the name: write ",%s", or for a property of that name corbelname:%[3]q`, t, declared.Name, name, tag)
		}
		for _, flag := range parts[1:] {
			target := flags[flag]
			if target == nil {
				return nil, fmt.Errorf("%s.%s has the flag %q in its corbel tag; the flags are optional, secret and replace", t, declared.Name, flag)
			}
			*target = true
		}
		if slices.ContainsFunc(fields, func(other Field) bool { return other.Name == field.Name }) {
			return nil, fmt.Errorf("%s has two fields for the property %q", t, field.Name)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// PropertyName spells a field's name in camel case: URL is url, and SubnetIDs is subnetIds.
func PropertyName(field string) string {
	letters := []rune(field)
	lowerAt := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	spelt := slices.Clone(letters)
	for i, letter := range letters {
		plural := lowerAt(i+1) && letters[i+1] == 's' && !lowerAt(i+2)
		if i == 0 || (unicode.IsUpper(letters[i-1]) && (!lowerAt(i+1) || plural)) {
			spelt[i] = unicode.ToLower(letter)
		}
	}
	return string(spelt)
}
