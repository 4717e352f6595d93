package project

import (
	"cmp"
	"fmt"
	"strings"
)

// Organization is the one that all stacks are in.
const Organization = "organization"

// ParseStackName reads STACK or ORGANIZATION/PROJECT/STACK. own gives the project of a name that has none.
func ParseStackName(text string, own func() (string, error)) (project, name string, err error) {
	parts := strings.Split(text, "/")
	switch name = parts[len(parts)-1]; {
	case len(parts) == 3:
		project, err = parts[1], ValidName(parts[1])
	case len(parts) == 1 || (len(parts) == 2 && parts[0] == Organization):
		project, err = own()
	default:
		err = fmt.Errorf("%q is not a stack's name: write STACK, or %s/PROJECT/STACK", text, Organization)
	}
	return project, name, cmp.Or(err, ValidStackName(name))
}
