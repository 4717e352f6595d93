package main

import (
	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

// The provider finds the server through PGHOST, PGPORT, PGUSER, PGPASSWORD and PGSSLMODE.
var project = corbel.Project{
	Name:     "tenants",
	Packages: map[string]string{"postgresql": "terraform:cyrilgdn/postgresql"},
}

// credentials are a tenant's stack outputs.
type credentials struct {
	Database string `json:"database"`
	User     string `json:"user"`
	Password string `json:"password"`
}

type (
	args  = map[string]any
	named struct {
		sdk.Resource
		Name sdk.Output[string]
	}
	generated struct {
		sdk.Resource
		Result sdk.Output[string]
	}
)

// program declares one tenant, whose name is the stack's.
func program(ctx *sdk.Context) error {
	name := "tenant_" + ctx.Stack()
	password := sdk.New[generated](ctx, "random:RandomPassword", "password", args{"length": 32, "special": false})
	role := sdk.New[named](ctx, "postgresql:Role", "role", args{"name": name, "login": true, "password": password.Result})
	database := sdk.New[named](ctx, "postgresql:Database", "database", args{"name": name, "owner": role.Name})
	// PostgreSQL lets every role into a new database.
	sdk.New[sdk.Resource](ctx, "postgresql:Grant", "private", args{
		"database": database.Name, "objectType": "database", "role": "public", "privileges": []string{},
	})
	ctx.Export("database", database.Name)
	ctx.Export("user", role.Name)
	ctx.Export("password", password.Result)
	return nil
}
