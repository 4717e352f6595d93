package schema

import (
	"errors"
	"slices"
	"testing"
)

var errUnreadable = errors.New("unreadable schema")

// tokens is a package whose every token is both a type and a function.
type tokens []string

func (tokens) Name() string          { return "aws" }
func (tokens) Config() *Type         { return nil }
func (p tokens) Resources() []string { return p }
func (p tokens) Functions() []string { return p }

func (p tokens) Resource(token string) (*Resource, error) {
	switch {
	case token == "aws:Broken":
		return nil, errUnreadable
	case slices.Contains(p, token):
		return &Resource{Token: token}, nil
	}
	return nil, &NotFoundError{Token: token, Hint: "Declare it."}
}

func (p tokens) Function(token string) (*Function, error) {
	if _, err := p.Resource(token); err != nil {
		return nil, err
	}
	return &Function{Token: token}, nil
}

func TestResolve(t *testing.T) {
	pkg := tokens{"aws:index/vpc:Vpc", "aws:s3/bucket:Bucket", "aws:index:Plain", "aws:s3/other:Odd"}
	for token, want := range map[string]string{
		"aws:Vpc": pkg[0], "aws:index:Vpc": pkg[0], "aws:vpc": pkg[0], "aws:s3:Bucket": pkg[1], "aws:S3:bucket": pkg[1], "aws:Plain": pkg[2],
		"aws:s3:Buckte":         "unknown type \"aws:s3:Buckte\"\nDid you mean \"aws:s3:Bucket\"? Declare it.",
		"aws:nothing/like:That": "unknown type \"aws:nothing/like:That\"\nDeclare it.",
		"::":                    "unknown type \"::\"\nDeclare it.",
		"aws:Broken":            errUnreadable.Error(),
	} {
		if r, err := ResolveResource(pkg, token); err != nil && err.Error() != want || err == nil && r.Token != want {
			t.Errorf("%s: got %v, %v", token, r, err)
		}
	}
	for _, token := range pkg {
		if f, err := ResolveFunction(pkg, ShortToken(token)); err != nil || f.Token != token {
			t.Errorf("%s: got %v, %v", ShortToken(token), f, err)
		}
	}
}
