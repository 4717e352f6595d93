package corbel

import (
	"fmt"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/goprovider"
	"github.com/corbel-iac/corbel/provider"
)

// inProcess checks the packages of Options.Providers, and gives them by name.
func inProcess(given []provider.Package) (map[string]providers.Package, error) {
	packages := make(map[string]providers.Package, len(given))
	for _, definition := range given {
		if packages[definition.Name] != nil {
			return nil, fmt.Errorf("two of the providers are named %s", definition.Name)
		}
		checked, err := goprovider.New(goprovider.Definition(definition))
		if err != nil {
			return nil, err
		}
		packages[definition.Name] = checked
	}
	return packages, nil
}
