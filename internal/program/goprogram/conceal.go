package goprogram

import (
	"reflect"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/value"
)

// Conceal honours the secret tags of a component's arguments, as its schema does for another
// program. args points to a copy, which it may change. A plain field counts as a secret that was read.
func (s *Scope) Conceal(args any) { s.conceal(reflect.ValueOf(args).Elem(), false) }

// plainParts leaves out what has no value yet.
var plainParts = govalue.Encoder{Special: func(v reflect.Value) (value.Value, bool, error) {
	_, isResource := handleField(v)
	return value.Null(), isResource || IsOutput(v.Type()), nil
}}

func (s *Scope) conceal(part reflect.Value, secret bool) {
	switch held := reflect.ValueOf(part.Interface()); { // an Input may hold an Output
	case held.IsValid() && IsOutput(held.Type()):
		if secret && !held.IsZero() {
			part.Set(reflect.ValueOf(Cell{Secret(held.Convert(cellType).Interface().(Cell).future)}).Convert(held.Type()))
		}
	case part.Kind() == reflect.Struct && !secret:
		fields, _ := govalue.Fields(part.Type()) // arguments that stay in the program need not be properties
		for _, field := range fields {
			s.conceal(part.FieldByIndex(field.Index), field.Secret)
		}
	default:
		if plain, err := plainParts.Encode(part.Interface()); err == nil {
			s.run.secrets.Add(plain.SecretIf(secret))
		}
	}
}
