package rust

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/codegen"
)

var keywords = strings.Fields(`abstract as async await become box break const continue crate do dyn else enum extern false
	final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super
	trait true try type typeof unsafe unsized use virtual where while yield`)

// A scope hands out names in snake case. A keyword or a reserved name gets an underscore.
type scope struct {
	reserved []string
	names    codegen.Namer
}

func snakeNames(reserved ...string) *scope { return &scope{reserved: reserved} }

func (s *scope) take(name string) string {
	if name = codegen.Snake(name); slices.Contains(keywords, name) || slices.Contains(s.reserved, name) {
		name += "_"
	}
	return s.names.Take(name)
}

// quote makes a string literal.
func quote(text string) string {
	var literal strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			literal.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			literal.WriteRune(r)
		default:
			fmt.Fprintf(&literal, `\u{%x}`, r)
		}
	}
	return `"` + literal.String() + `"`
}
