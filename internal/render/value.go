package render

import (
	"slices"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/value"
)

const (
	unknownText = "(known after apply)"
	hiddenText  = "[hidden]"

	// inlineColumns is the widest that a value gets before it is shortened or spread over lines.
	inlineColumns = 80
)

// Value gives v as one clean line: a string as it is, anything else as JSON.
func Value(v value.Value, showSecrets bool) string {
	if v = revealedIf(v, showSecrets); v.IsUnknown() && !v.IsSecret() {
		return unknownText
	}
	return Clean(bareText(v))
}

func bareText(v value.Value) string {
	switch {
	case v.IsSecret():
		return value.SecretText
	case v.Kind() == value.KindString:
		return v.Text()
	}
	return v.String()
}

// revealedIf leaves secret unknowns marked: they may be secrets whose key is missing.
func revealedIf(v value.Value, reveal bool) value.Value {
	if !reveal || v.IsUnknown() {
		return v
	}
	return v.Revealed()
}

// veiled hides each property that holds no secret in v but does in another view of the same
// resource. It is for values that are shown whole, without the care that a diff takes.
func veiled(v value.Value, others ...value.Value) value.Value {
	for _, other := range others {
		if !other.ContainsSecret() {
			continue
		}
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			if !field.Value.ContainsSecret() {
				fields[i].Value = field.Value.SecretIf(other.IsSecret() || other.Get(field.Key).ContainsSecret())
			}
		}
		v = value.Map(fields...).MarkedLike(v)
	}
	return v
}

// hiddenPaths are a resource's hideDiffs. Their values travel as secrets, which a diff
// already knows how to keep out of sight, and only read differently.
type hiddenPaths []value.Path

func (h hiddenPaths) cover(path value.Path) bool {
	return slices.ContainsFunc(h, func(hidden value.Path) bool { return hidden.Covers(path) })
}

func (h hiddenPaths) mark(v value.Value, path value.Path) value.Value {
	switch {
	case len(h) == 0:
	case h.cover(path):
		return v.Secret()
	case v.Kind() == value.KindList:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = h.mark(item, path.Index(i))
		}
		return value.List(items...).MarkedLike(v)
	case v.Kind() == value.KindMap:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			fields[i].Value = h.mark(field.Value, path.Key(field.Key))
		}
		return value.Map(fields...).MarkedLike(v)
	}
	return v
}

// inline writes the value at path on one line.
func (h hiddenPaths) inline(v value.Value, path value.Path) string {
	switch {
	case h.cover(path):
		return hiddenText
	case v.IsUnknown():
		return unknownText
	case v.IsSecret():
		return value.SecretText
	}
	parts := make([]string, 0, v.Len())
	switch v.Kind() {
	case value.KindNull:
		return "null"
	case value.KindString:
		return quote(v.Text())
	case value.KindList:
		for i, item := range v.Items() {
			parts = append(parts, h.inline(item, path.Index(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.KindMap:
		for _, field := range v.Fields() {
			parts = append(parts, keyText(field.Key)+": "+h.inline(field.Value, path.Key(field.Key)))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case value.KindAsset, value.KindArchive:
		return v.Kind().String() + "(" + h.blobText(v.Blob(), path) + ")"
	case value.KindRef:
		if id := v.Ref().ID; !id.IsNull() {
			return "resource(" + Clean(v.Ref().URN.Name()) + ", " + h.inline(id, path) + ")"
		}
		return "resource(" + Clean(v.Ref().URN.Name()) + ")"
	}
	return v.Text()
}

func (h hiddenPaths) blobText(blob value.Blob, path value.Path) string {
	text := quote(blob.Path + blob.URI + blob.Text)
	if !blob.Members.IsNull() {
		text = h.inline(blob.Members, path)
	}
	if blob.Hash != "" {
		text += ", " + Clean(blob.Hash[:min(8, len(blob.Hash))])
	}
	return text
}

// block writes the value at path in full: on one line if it fits, and otherwise with its
// parts indented on the lines after the first.
func (h hiddenPaths) block(v value.Value, path value.Path) []string {
	line := h.inline(v, path)
	if v.IsSecret() {
		return []string{line}
	}
	if text, _ := strings.CutSuffix(v.Text(), "\n"); strings.Contains(text, "\n") {
		lines := []string{"|"}
		for line := range strings.SplitSeq(text, "\n") {
			lines = append(lines, "  "+Clean(line))
		}
		return lines
	}
	if v.Len() == 0 || columns(line) <= inlineColumns {
		return []string{line}
	}
	var lines []string
	nest := func(name string, part []string) {
		part[0] = name + part[0]
		for _, line := range part {
			lines = append(lines, "  "+line)
		}
	}
	for i, item := range v.Items() {
		nest("", h.block(item, path.Index(i)))
	}
	for _, field := range v.Fields() {
		nest(keyText(field.Key)+": ", h.block(field.Value, path.Key(field.Key)))
	}
	return slices.Concat([]string{line[:1]}, lines, []string{line[len(line)-1:]})
}

func quote(text string) string {
	return `"` + Clean(strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`)) + `"`
}

func isWord(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}

func keyText(key string) string {
	if isWord(key) {
		return key
	}
	return quote(key)
}
