package infer

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
)

// prepare copies the operations, with obvious secrets marked.
func prepare(operations []*api.Operation) []*api.Operation {
	prepared, copies := make([]*api.Operation, len(operations)), shapeCopies{nil: nil}
	for i, original := range operations {
		op := *original
		op.Body, op.Result = copies.of(op.Body), copies.of(op.Result)
		prepared[i] = &op
	}
	return prepared
}

type shapeCopies map[*api.Shape]*api.Shape

func (c shapeCopies) of(original *api.Shape) *api.Shape {
	if known, found := c[original]; found {
		return known
	}
	shape := *original
	c[original] = &shape
	shape.Elem, shape.Fields = c.of(shape.Elem), slices.Clone(shape.Fields)
	for i, shared := range shape.Fields {
		field := *shared
		field.Shape, field.Secret = c.of(field.Shape), field.Secret || looksSecret(field.Wire, field.Shape)
		shape.Fields[i] = &field
	}
	return &shape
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
