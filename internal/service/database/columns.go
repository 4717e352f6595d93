package database

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/service/api"
)

// JSON is an argument, or a place to scan into, for a TEXT column that holds Of as JSON.
type JSON struct{ Of any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.Of)
	return string(data), err
}

// Scan implements sql.Scanner. NULL and the empty text leave Of as it is.
func (j JSON) Scan(column any) error {
	text, _ := column.(string)
	if data, ok := column.([]byte); ok {
		text = string(data)
	}
	if text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.Of)
}

// Permitted is the condition that a column names a project in which grants give a role.
// It appends its arguments to args.
func Permitted(column string, grants api.Grants, role api.Role, args []any) (string, []any) {
	projects, all := grants.Projects(role)
	if all || len(projects) == 0 {
		return fmt.Sprint(all), args
	}
	places := make([]string, len(projects))
	for i, project := range projects {
		args = append(args, project)
		places[i] = fmt.Sprintf("$%d", len(args))
	}
	return column + " IN (" + strings.Join(places, ", ") + ")", args
}
