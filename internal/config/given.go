package config

import (
	"errors"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
)

// Given maps NAMESPACE:NAME to a value that takes the place of a file's. Null unsets the key.
type Given map[string]value.Value

// Set gives a key, as a user spells it, its value.
func (g Given) Set(projectName, key string, v value.Value) (fullKey string, err error) {
	switch fullKey, err = project.FullKey(projectName, key); {
	case err != nil:
		return "", err
	case isReserved(projectName, fullKey):
		return "", errReserved(fullKey)
	case v.ContainsUnknown():
		return "", errors.New("it is unknown, as a secret is that was read without its key")
	}
	g[fullKey] = v
	return fullKey, nil
}

// Over lays the values over a map of others.
func (g Given) Over(values value.Value) value.Value {
	for key, v := range g {
		if values = values.Without(key); !v.IsNull() {
			values = values.With(key, v)
		}
	}
	return values
}
