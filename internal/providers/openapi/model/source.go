package model

import (
	"slices"
	"strings"
)

// Source serves a package from memory.
func (p *Package) Source() Source { return inMemory{p} }

type inMemory struct{ pkg *Package }

func (m inMemory) Header() *Header { return &m.pkg.Header }

func (m inMemory) ResourceTokens() (tokens []string) {
	for _, r := range m.pkg.Resources {
		tokens = append(tokens, r.Token)
	}
	return tokens
}

func (m inMemory) FunctionTokens() (tokens []string) {
	for _, f := range m.pkg.Functions {
		tokens = append(tokens, f.Token)
	}
	return tokens
}

func (m inMemory) Resource(token string) (*Resource, error) {
	if at, found := slices.BinarySearchFunc(m.pkg.Resources, token, func(r *Resource, token string) int { return strings.Compare(r.Token, token) }); found {
		return m.pkg.Resources[at], nil
	}
	return nil, nil
}

func (m inMemory) Function(token string) (*Function, error) {
	if at, found := slices.BinarySearchFunc(m.pkg.Functions, token, func(f *Function, token string) int { return strings.Compare(f.Token, token) }); found {
		return m.pkg.Functions[at], nil
	}
	return nil, nil
}
