package infer

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
)

// prepare copies the operations, with obvious secrets marked.
func prepare(operations []*api.Operation) []*api.Operation {
	prepared, marked := make([]*api.Operation, len(operations)), copier(func(field *api.Field) {
		field.Secret = field.Secret || looksSecret(field.Wire, field.Shape)
	})
	for i, original := range operations {
		op := *original
		op.Body, op.Result = marked(op.Body), marked(op.Result)
		prepared[i] = &op
	}
	return prepared
}

// copier gives a function that copies a shape, with a change to each field at any depth. Copies share what their originals do.
func copier(change func(*api.Field)) (copyOf func(*api.Shape) *api.Shape) {
	copies := map[*api.Shape]*api.Shape{nil: nil}
	return func(original *api.Shape) *api.Shape {
		if known, found := copies[original]; found {
			return known
		}
		shape := *original
		copies[original] = &shape
		shape.Elem, shape.Fields = copyOf(shape.Elem), slices.Clone(shape.Fields)
		for i, shared := range shape.Fields {
			field := *shared
			change(&field)
			field.Shape, shape.Fields[i] = copyOf(field.Shape), &field
		}
		return &shape
	}
}

func looksSecret(name string, shape *api.Shape) bool {
	if shape == nil || shape.Kind != schema.String || len(shape.Enum) > 0 {
		return false
	}
	name = folded(name)
	return name == "token" || shape.Format == "password" || endsWith(name,
		"password", "passwd", "passphrase", "secret", "apikey", "privatekey", "secretkey", "secretaccesskey", "authorizationheader",
		"accesstoken", "refreshtoken", "authtoken", "apitoken", "bearertoken", "secrettoken", "sessiontoken", "privatetoken")
}
