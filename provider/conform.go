package provider

import (
	"context"

	"github.com/corbel-iac/corbel/internal/providers/goprovider"
)

// TB is what [Conform] needs of a *testing.T.
type TB interface {
	Helper()
	Context() context.Context
	Errorf(format string, args ...any)
}

// Case is the life of one object. Its values are the resource's own structs, or maps.
type Case struct {
	// Type is the resource's token.
	Type   string
	Config any
	// Args create the object, and each of Changes in turn updates or replaces it.
	Args    any
	Changes []any
	// Refused are arguments that Check or Create must turn down, in words that show no secret.
	Refused []any
}

// Conform tests that a package does what the engine relies on. It makes real objects, and deletes them.
//
// Every member and property must be documented, and every resource must have a case. After the
// create and after each change, Read must agree, and no secret may be in the ID or in plain
// state. An import must find the same object. After the delete, Read must say that it is gone,
// and a second delete must be harmless. Functions and components are not run.
func Conform(t TB, pkg Package, cases ...Case) {
	t.Helper()
	checked, err := goprovider.New(goprovider.Definition(pkg))
	if err != nil {
		t.Errorf("%v", err)
		return
	}
	converted := make([]goprovider.Case, len(cases))
	for i, c := range cases {
		converted[i] = goprovider.Case(c)
	}
	for _, problem := range checked.Conform(t.Context(), converted) {
		t.Errorf("%s", problem)
	}
}
