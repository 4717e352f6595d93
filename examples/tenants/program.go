package main

import (
	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/examples/tenants/postgresql"
	"github.com/corbel-iac/corbel/examples/tenants/random"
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

// program declares one tenant, whose name is the stack's.
func program(ctx *sdk.Context) error {
	name := "tenant_" + ctx.Stack()
	password := random.NewRandomPassword(ctx, "password", random.RandomPasswordArgs{Length: 32, Special: false})
	role := postgresql.NewRole(ctx, "role", postgresql.RoleArgs{Name: name, Login: true, Password: password.Result})
	database := postgresql.NewDatabase(ctx, "database", postgresql.DatabaseArgs{Name: name, Owner: role.Name})
	// PostgreSQL lets every role into a new database.
	postgresql.NewGrant(ctx, "private", postgresql.GrantArgs{
		Database: database.Name, ObjectType: "database", Role: "public", Privileges: []string{},
	})
	ctx.Export("database", database.Name)
	ctx.Export("user", role.Name)
	ctx.Export("password", password.Result)
	return nil
}
