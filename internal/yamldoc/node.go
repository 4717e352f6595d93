// Package yamldoc reads YAML and JSON into a tree that knows where each value was written.
package yamldoc

import (
	"math/big"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// Kind is the shape of a node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "list", "map"}[k]
}

// Node is one value of a document. An alias shares its anchor's position and children,
// so a tree must not be changed.
type Node struct {
	Kind Kind
	// Anchored is true where the source defines an anchor.
	Anchored bool
	Pos      diag.Pos
	Text     string  // a scalar as written, unquoted
	Items    []*Node // a list's elements
	Fields   []Field // a map's entries, in source order, each key once
}

// Field is one entry of a map.
type Field struct {
	Key    string
	KeyPos diag.Pos
	Value  *Node
}

// Get finds a map's entry by a linear search. It is nil if n is nil or lacks the key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for i := range n.Fields {
		if n.Fields[i].Key == key {
			return n.Fields[i].Value
		}
	}
	return nil
}

// IsNull reports whether n is nil or null.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// IsScalar reports whether n is a string, a number or a boolean.
func (n *Node) IsScalar() bool { return !n.IsNull() && n.Kind != List && n.Kind != Map }

// Value converts the tree. A nil node is null.
func (n *Node) Value() value.Value {
	if n == nil {
		return value.Null()
	}
	switch n.Kind {
	case Bool:
		return value.Bool(strings.EqualFold(n.Text, "true"))
	case Number:
		// The parser has reported any number that does not convert.
		number, _ := parseNumber(n.Text)
		return number
	case String:
		return value.String(n.Text)
	case List:
		items := make([]value.Value, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return value.List(items...)
	case Map:
		fields := make([]value.Field, len(n.Fields))
		for i, field := range n.Fields {
			fields[i] = value.Field{Key: field.Key, Value: field.Value.Value()}
		}
		return value.Map(fields...)
	default:
		return value.Null()
	}
}

// PlainKind is the kind of a scalar that is written as text, with no quotes and no tag.
func PlainKind(text string) Kind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool
	}
	if hasRadix(text) || isDecimal(text) || isNonFinite(text) {
		return Number
	}
	return String
}

const decimalDigits = "0123456789"

func consistsOf(text, alphabet string) bool { return strings.TrimLeft(text, alphabet) == "" }

func unsigned(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func hasRadix(text string) bool {
	text = unsigned(text)
	return len(text) > 2 && (text[:2] == "0x" && consistsOf(text[2:], decimalDigits+"abcdefABCDEF") ||
		text[:2] == "0o" && consistsOf(text[2:], "01234567"))
}

// isDecimal leaves out leading zeros: 0123 is an account number more often than it is 83 or 123.
func isDecimal(text string) bool {
	text = unsigned(text)
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		if exponent := unsigned(text[at+1:]); exponent == "" || !consistsOf(exponent, decimalDigits) {
			return false
		}
		text = text[:at]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	return len(whole)+len(fraction) > 0 && consistsOf(whole, decimalDigits) && consistsOf(fraction, decimalDigits) &&
		(len(whole) < 2 || whole[0] != '0')
}

func isNonFinite(text string) bool {
	switch unsigned(text) {
	case ".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN":
		return true
	}
	return false
}

func parseNumber(text string) (value.Value, error) {
	switch {
	case isNonFinite(text):
		return value.Value{}, errNonFinite
	case !hasRadix(text):
		return value.ParseNumber(text)
	case len(text) > value.MaxDigits:
		return value.Value{}, errLongNumber
	}
	number, _ := new(big.Int).SetString(text, 0)
	return value.ParseNumber(number.String())
}
