package pulumischema

import (
	"bytes"
	"encoding/json"
	"errors"
)

const space = " \t\r\n"

var errMalformed = errors.New("it is not a well-formed JSON object")

// index splits a JSON object into its members without decoding or copying them, which is many
// times faster than encoding/json. What is inside a member is checked when it is decoded.
// No data, or null, has no members.
func index(data []byte) (map[string][]byte, error) {
	members := map[string][]byte{}
	if data = bytes.Trim(data, space); len(data) == 0 || string(data) == "null" {
		return members, nil
	}
	if len(data) < 2 || data[0] != '{' || data[len(data)-1] != '}' {
		return nil, errMalformed
	}
	rest := bytes.TrimLeft(data[1:len(data)-1], space)
	for more := len(rest) > 0; more; {
		var key string
		colon := boundary(rest, ':')
		if colon < 0 || colon == len(rest) || json.Unmarshal(rest[:colon], &key) != nil {
			return nil, errMalformed
		}
		rest = rest[colon+1:]
		comma := boundary(rest, ',')
		if comma < 0 {
			return nil, errMalformed
		}
		if members[key] = bytes.Trim(rest[:comma], space); len(members[key]) == 0 {
			return nil, errMalformed
		}
		if more = comma < len(rest); more {
			rest = rest[comma+1:]
		}
	}
	return members, nil
}

// boundary finds the first separator outside strings and brackets. It is len(data) if there is
// none, and negative if a string or a bracket is not closed.
func boundary(data []byte, separator byte) int {
	depth := 0
	for i := 0; i < len(data) && depth >= 0; i++ {
		switch data[i] {
		case '"':
			if i = closingQuote(data, i); i < 0 {
				return -1
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case separator:
			if depth == 0 {
				return i
			}
		}
	}
	if depth != 0 {
		return -1
	}
	return len(data)
}

func closingQuote(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at+1:], '"')
		if next < 0 {
			return -1
		}
		at += 1 + next
		backslashes := 0
		for data[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}
