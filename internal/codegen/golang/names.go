package golang

import (
	"go/token"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/naming"
)

var initialisms = strings.Fields("ACL API ARN CPU DNS HTML HTTP HTTPS ID IP JSON SQL SSH TCP TLS TTL UDP URI URL URN UUID XML")

// exported spells a name as Go does: subnetIds is SubnetIDs.
func exported(name string) string {
	words := naming.Words(codegen.Pascal(name))
	for i, word := range words {
		if upper := strings.ToUpper(word); slices.Contains(initialisms, upper) {
			words[i] = upper
		} else if singular, plural := strings.CutSuffix(word, "s"); plural && slices.Contains(initialisms, strings.ToUpper(singular)) {
			words[i] = strings.ToUpper(singular) + "s"
		}
	}
	return strings.Join(words, "")
}

// lowerCase has no underscores, which in a file's name may mean a test or a platform.
func lowerCase(name string) string { return strings.ToLower(codegen.Pascal(name)) }

// PackageName is the name in the package clause of a package's SDK.
func PackageName(of string) string {
	name := lowerCase(of)
	if token.IsKeyword(name) || slices.Contains([]string{"main", "init", "sdk", "documentation"}, name) {
		return name + "pkg"
	}
	return name
}
