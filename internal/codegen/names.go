package codegen

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/naming"
)

// Pascal joins a name's words with capitals. The result starts with a letter.
func Pascal(name string) string { return startWithLetter(naming.Pascal(name), "X") }

// Snake joins a name's words in lower case, with underscores. The result starts with a letter.
func Snake(name string) string {
	return startWithLetter(strings.ToLower(strings.Join(naming.Words(name), "_")), "x")
}

func startWithLetter(name, letter string) string {
	if name == "" || unicode.IsDigit(rune(name[0])) {
		return letter + name
	}
	return name
}

// Namer hands out the names of one scope. The zero Namer has none taken.
type Namer struct {
	// Fold has names clash that differ only in case.
	Fold bool
	// next holds, for each name that is taken, the number to try after it.
	next map[string]int
}

func (n *Namer) key(name string) string {
	if n.Fold {
		return strings.ToLower(name)
	}
	return name
}

// Taken reports whether a name is in use.
func (n *Namer) Taken(name string) bool { return n.next[n.key(name)] != 0 }

// Reserve takes names out of use.
func (n *Namer) Reserve(names ...string) {
	for _, name := range names {
		if !n.Taken(name) {
			n.Take(name)
		}
	}
}

// Take returns wanted if it is free, and otherwise wanted with a number.
func (n *Namer) Take(wanted string) string {
	if n.next == nil {
		n.next = map[string]int{}
	}
	name := wanted
	for n.Taken(name) {
		name = wanted + strconv.Itoa(n.next[n.key(wanted)])
		n.next[n.key(wanted)]++
	}
	n.next[n.key(name)] = 2
	return name
}
