package value

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// Texts lets the values that are read with it share their equal strings. A nil one shares none.
type Texts map[string]string

// Share returns the string that equals text, which is text itself the first time.
func (t Texts) Share(text string) string {
	if known, found := t[text]; found {
		return known
	}
	if t != nil {
		t[text] = text
	}
	return text
}

// shared is Share, and allocates nothing for a known text.
func (t Texts) shared(text []byte) string {
	if known, found := t[string(text)]; found {
		return known
	}
	return t.Share(string(text))
}

// scanner reads JSON straight into values. Loading a state is mostly this, and encoding/json
// takes several times as long. It only accepts or rejects: explaining is left to that package.
type scanner struct {
	rest  []byte
	texts Texts
	// items and fields hold the parts of every open list and map, so that each is allocated once.
	items  []Value
	fields []Field
}

// deepestScan is encoding/json's limit too.
const deepestScan = 10_000

func scanJSON(data []byte, texts Texts) (Value, bool) {
	var room [24]Field
	s := scanner{rest: data, texts: texts, fields: room[:0]}
	v, ok := s.value(0)
	return v, ok && s.peek() == 0 && len(s.rest) == 0
}

// peek skips white space, and returns the next byte or 0.
func (s *scanner) peek() byte {
	for ; len(s.rest) > 0; s.rest = s.rest[1:] {
		if next := s.rest[0]; next != ' ' && next != '\n' && next != '\t' && next != '\r' {
			return next
		}
	}
	return 0
}

func (s *scanner) take(word string) bool {
	if s.peek(); len(s.rest) < len(word) || string(s.rest[:len(word)]) != word {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

func (s *scanner) value(depth int) (Value, bool) {
	switch s.peek() {
	case '"':
		text, ok := s.text()
		return String(text), ok
	case '{':
		return s.object(depth + 1)
	case '[':
		return s.array(depth + 1)
	case 't':
		return Bool(true), s.take("true")
	case 'f':
		return Bool(false), s.take("false")
	case 'n':
		return Null(), s.take("null")
	}
	length := 0
	for length < len(s.rest) && bytes.IndexByte([]byte("0123456789+-.eE"), s.rest[length]) >= 0 {
		length++
	}
	digits := s.rest[:length]
	s.rest = s.rest[length:]
	number, err := ParseNumber(s.texts.shared(digits))
	return number, err == nil && (number.text == string(digits) || json.Valid(digits))
}

func (s *scanner) text() (string, bool) {
	if s.peek() != '"' {
		return "", false
	}
	plain := true
	for end := 1; end < len(s.rest); end++ {
		switch next := s.rest[end]; {
		case next > '"' && next != '\\':
		case next == '\\':
			plain, end = false, end+1
		case next < ' ':
			return "", false
		case next == '"':
			quoted := s.rest[:end+1]
			if s.rest = s.rest[end+1:]; plain && utf8.Valid(quoted) {
				return s.texts.shared(quoted[1:end]), true
			}
			var text string
			return text, json.Unmarshal(quoted, &text) == nil
		}
	}
	return "", false
}

func (s *scanner) array(depth int) (Value, bool) {
	start := len(s.items)
	for s.rest = s.rest[1:]; !s.take("]"); {
		if depth > deepestScan || (len(s.items) > start && !s.take(",")) {
			return Value{}, false
		}
		item, ok := s.value(depth)
		if !ok {
			return Value{}, false
		}
		s.items = append(s.items, item)
	}
	items := append(make([]Value, 0, len(s.items)-start), s.items[start:]...)
	s.items = s.items[:start]
	return List(items...), true
}

func (s *scanner) object(depth int) (Value, bool) {
	start := len(s.fields)
	for s.rest = s.rest[1:]; !s.take("}"); {
		if depth > deepestScan || (len(s.fields) > start && !s.take(",")) {
			return Value{}, false
		}
		key, ok := s.text()
		if !ok || !s.take(":") {
			return Value{}, false
		}
		entry, ok := s.value(depth)
		if !ok {
			return Value{}, false
		}
		s.fields = append(s.fields, Field{key, entry})
	}
	fields := append(make([]Field, 0, len(s.fields)-start), s.fields[start:]...)
	s.fields = s.fields[:start]
	return Map(fields...), true
}
