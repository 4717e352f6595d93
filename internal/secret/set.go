package secret

import (
	"encoding/base64"
	"encoding/json"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/value"
)

// shortestFound is the least length at which a secret is searched for inside other text.
// Anything shorter turns up by chance, and masking it there would give it away.
const shortestFound = 4

// Set holds the texts of secrets, to find them again where they have lost their marks.
// The zero Set is empty and safe for concurrent use.
type Set struct {
	mu    sync.Mutex
	texts map[string]struct{}
	// unspelt texts are not in spellings yet: most runs never search for anything.
	unspelt   []string
	spellings map[string]struct{}
	// lengths holds those of the spellings that start with each key.
	lengths map[string][]int
}

// Add takes in the strings and numbers that are, or lie inside, a secret in the values.
func (s *Set) Add(values ...value.Value) {
	for _, v := range values {
		for node := range v.Nodes() {
			if node.IsSecret() {
				s.addLeaves(node)
			}
		}
	}
}

func (s *Set) addLeaves(v value.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.texts == nil {
		s.texts, s.spellings, s.lengths = map[string]struct{}{}, map[string]struct{}{}, map[string][]int{}
	}
	for node := range v.Nodes() {
		text := textOf(node)
		if _, known := s.texts[text]; text != "" && !known {
			s.texts[text] = struct{}{}
			s.unspelt = append(s.unspelt, text)
		}
	}
}

// textOf is empty for truth values and small numbers, which are equal to others by chance.
func textOf(node value.Value) string {
	text := node.Text() + node.Blob().Text
	if text == "true" || text == "false" || (node.Kind() == value.KindNumber && len(text) < shortestFound) {
		return ""
	}
	return text
}

// Release takes out the texts that v holds in the open. It must come before any search
// that follows their Add.
func (s *Set) Release(v value.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(v)
}

func (s *Set) release(v value.Value) {
	if v.IsSecret() || len(s.texts) == 0 {
		return
	}
	delete(s.texts, textOf(v))
	for _, item := range v.Items() {
		s.release(item)
	}
	for _, field := range v.Fields() {
		s.release(field.Value)
	}
}

// spell works out how the texts look once a provider has quoted or encoded them.
func (s *Set) spell() {
	for _, text := range s.unspelt {
		if _, held := s.texts[text]; !held || len(text) < shortestFound {
			continue
		}
		spellings := []string{strings.TrimSpace(text), url.QueryEscape(text), url.PathEscape(text)}
		// Twice: a JSON document often travels as a string in another, or in a quoted message.
		for _, form := range escaped(escaped([]string{text})) {
			spellings = append(spellings, form, base64.RawStdEncoding.EncodeToString([]byte(form)), base64.RawURLEncoding.EncodeToString([]byte(form)))
			spellings = append(spellings, embeddedBase64(form)...)
		}
		spellings = append(spellings, longLines(text)...)
		for _, spelling := range spellings {
			if len(spelling) < shortestFound {
				continue
			}
			s.spellings[spelling] = struct{}{}
			if start := spelling[:shortestFound]; !slices.Contains(s.lengths[start], len(spelling)) {
				s.lengths[start] = append(s.lengths[start], len(spelling))
			}
		}
	}
	s.unspelt = nil
}

// escaped adds to texts the ways in which they appear between quotes.
func escaped(texts []string) []string {
	forms := slices.Clone(texts)
	for _, text := range texts {
		inJSON, _ := json.Marshal(text) // a string always marshals
		for _, quoted := range []string{strconv.Quote(text), strconv.QuoteToASCII(text), string(inJSON), value.String(text).String()} {
			if form := quoted[1 : len(quoted)-1]; !slices.Contains(forms, form) {
				forms = append(forms, form)
			}
		}
	}
	return forms
}

// embeddedBase64 is what a text contributes to the encoding of a longer one, at each of the
// three alignments.
func embeddedBase64(text string) []string {
	const shortestTelling = 9
	var cores []string
	for skip := range 3 {
		if whole := (len(text) - skip) / 3 * 3; whole >= shortestTelling {
			cores = append(cores, base64.StdEncoding.EncodeToString([]byte(text[skip:skip+whole])))
		}
	}
	return cores
}

// longLines covers output that is logged or indented line by line. PEM armour is no secret.
func longLines(text string) []string {
	const shortestTelling = 16
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= shortestTelling && !strings.HasPrefix(line, "-----") {
			lines = append(lines, line)
		}
	}
	return lines
}

// Mask replaces every known secret in text, however it is spelt.
func (s *Set) Mask(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Ranges, not replacements: secrets that overlap must all vanish.
	var hidden []bool
	for from, to := range s.search(text) {
		if hidden == nil {
			hidden = make([]bool, len(text))
		}
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(value.SecretText)
		}
	}
	return out.String()
}

// Mark returns v with every node secret that holds a known secret. It adds no mark inside another.
func (s *Set) Mark(v value.Value) value.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.texts) == 0 {
		return v
	}
	return s.mark(v)
}

func (s *Set) mark(v value.Value) value.Value {
	// Short keys are property names far more often than they are secrets.
	telling := func(field value.Field) bool { return len(field.Key) >= 2*shortestFound && s.holds(field.Key) }
	if v.IsSecret() || s.holds(textOf(v)) || slices.ContainsFunc(v.Fields(), telling) {
		return v.Secret()
	}
	return v.WithChildren(s.mark)
}

func (s *Set) holds(text string) bool {
	if _, exact := s.texts[text]; exact || len(text) < shortestFound {
		return exact
	}
	for range s.search(text) {
		return true
	}
	return false
}

// search yields the range of every spelling in text, at a cost that does not grow with their number.
func (s *Set) search(text string) iter.Seq2[int, int] {
	s.spell()
	return func(yield func(from, to int) bool) {
		for from := 0; len(s.lengths) > 0 && from+shortestFound <= len(text); from++ {
			for _, length := range s.lengths[text[from:from+shortestFound]] {
				if to := from + length; to <= len(text) {
					if _, found := s.spellings[text[from:to]]; found && !yield(from, to) {
						return
					}
				}
			}
		}
	}
}
