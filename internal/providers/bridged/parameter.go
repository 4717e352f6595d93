package bridged

import (
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/corbel-iac/corbel/internal/project"
)

// Declaration reads the parameter, in base64, that a generated SDK has for the bridge.
func Declaration(parameter string) (project.Package, error) {
	var read struct {
		Remote             struct{ URL, Version string }
		Local              struct{ Path string }
		Includes, Excludes []string
	}
	text, err := base64.StdEncoding.DecodeString(parameter)
	if err != nil || json.Unmarshal(text, &read) != nil || (read.Remote.URL == "") == (read.Local.Path == "") {
		return project.Package{}, errors.New("the parameter of " + project.Bridge + " names neither one provider in a registry nor one path")
	}
	declaration := project.Package{Scheme: project.SchemeTerraform, Bridged: true, Includes: read.Includes, Excludes: read.Excludes}
	if read.Local.Path == "" {
		declaration.Address, declaration.Version = read.Remote.URL, read.Remote.Version
	} else if declaration.Address = read.Local.Path; !declaration.IsLocal() {
		declaration.Address = "./" + declaration.Address
	}
	return declaration, nil
}
