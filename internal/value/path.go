package value

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// StepKind says how a Step descends.
type StepKind uint8

// The kinds of step.
const (
	StepKey StepKind = iota
	StepIndex
	StepWildcard
)

// Step is one level of a Path.
type Step struct {
	Kind  StepKind
	Key   string
	Index int
}

// Path leads to a node inside a value, in Pulumi's spelling: a.b[0]["c.d"][*].
type Path []Step

// KeyPath is the path through the given map keys.
func KeyPath(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i].Key = key
	}
	return path
}

// Key returns a new path, one map key deeper.
func (p Path) Key(key string) Path { return append(slices.Clip(p), Step{Key: key}) }

// Index returns a new path, one list element deeper.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Step{Kind: StepIndex, Index: i}) }

// ParsePath reads a property path. `*`, `[*]` and `["*"]` are wildcards.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; rest != "" || path == nil; {
		var step Step
		var problem string
		switch {
		case strings.HasPrefix(rest, "["):
			step, rest, problem = parseSubscript(rest[1:])
		case path != nil && !strings.HasPrefix(rest, "."):
			problem = `expected "." or "[" after "]"`
		default:
			if path != nil {
				rest = rest[1:]
			}
			end := strings.IndexAny(rest+".", ".[")
			if step.Key, rest = rest[:end], rest[end:]; end == 0 {
				problem = "a property name is missing"
			}
		}
		if problem != "" {
			return nil, fmt.Errorf("invalid property path %q: %s", text, problem)
		}
		if step.Key == "*" {
			step = Step{Kind: StepWildcard}
		}
		path = append(path, step)
	}
	return path, nil
}

func parseSubscript(text string) (step Step, rest, problem string) {
	if !strings.HasPrefix(text, `"`) {
		inside, rest, closed := strings.Cut(text, "]")
		if closed && inside == "*" {
			return Step{Kind: StepWildcard}, rest, ""
		}
		index, err := strconv.Atoi(inside)
		if !closed || err != nil || index < 0 {
			return step, "", `expected [INDEX], [*] or ["KEY"]`
		}
		return Step{Kind: StepIndex, Index: index}, rest, ""
	}
	var key strings.Builder
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\'):
			i++
		case strings.HasPrefix(text[i:], `"]`):
			return Step{Key: key.String()}, text[i+2:], ""
		}
		key.WriteByte(text[i])
	}
	return step, "", `the closing "] is missing`
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (p Path) String() string {
	var out strings.Builder
	for i, step := range p {
		switch {
		case step.Kind == StepWildcard:
			out.WriteString("[*]")
		case step.Kind == StepIndex:
			out.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Key == "" || strings.ContainsAny(step.Key, ".[]\"\\ "):
			out.WriteString(`["` + keyEscaper.Replace(step.Key) + `"]`)
		case i > 0:
			out.WriteString("." + step.Key)
		default:
			out.WriteString(step.Key)
		}
	}
	return out.String()
}

// MarshalText stores a path as its spelling.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (p *Path) UnmarshalText(text []byte) (err error) {
	if *p = nil; len(text) > 0 {
		*p, err = ParsePath(string(text))
	}
	return err
}

// Covers reports whether other is at or below p, taking p's wildcards into account.
func (p Path) Covers(other Path) bool {
	return len(p) <= len(other) && slices.EqualFunc(p, other[:len(p)], func(mine, theirs Step) bool {
		return mine.Kind == StepWildcard || mine == theirs
	})
}

func (v Value) child(step Step) (Value, bool) {
	switch {
	case step.Kind == StepKey:
		return v.Lookup(step.Key)
	case step.Kind == StepIndex && step.Index >= 0 && step.Index < len(v.Items()):
		return v.Items()[step.Index], true
	}
	return Value{}, false
}

func (v Value) withChild(step Step, child Value) Value {
	if step.Kind == StepKey {
		return v.With(step.Key, child)
	}
	items := slices.Clone(v.Items())
	items[step.Index] = child
	v.more = items
	return v
}

// At takes the node at path out of v. The result is secret if it lay inside a secret, keeps
// the origins of what it lay inside, and is unknown if it lies inside an unknown.
func (v Value) At(path Path) (Value, bool) {
	for i, step := range path {
		child, found := v.child(step)
		if v.IsUnknown() {
			child = Unknown()
		} else if !found {
			return Value{}, false
		}
		child = child.SecretIf(v.secret)
		for _, origin := range v.Origins() {
			if origin.Output != "" {
				origin.Output += strings.TrimPrefix(append(KeyPath("_"), path[i]).String(), "_")
			}
			child = child.From(origin)
		}
		v = child
	}
	return v, true
}

// expand lists the concrete steps that step stands for in either value.
func expand(step Step, a, b Value) []Step {
	if step.Kind != StepWildcard {
		return []Step{step}
	}
	var steps []Step
	for i := range max(len(a.Items()), len(b.Items())) {
		steps = append(steps, Step{Kind: StepIndex, Index: i})
	}
	for _, field := range a.Fields() {
		steps = append(steps, Step{Key: field.Key})
	}
	for _, field := range b.Fields() {
		if _, both := a.Lookup(field.Key); !both {
			steps = append(steps, Step{Key: field.Key})
		}
	}
	return steps
}

// Restore returns desired with prior's values put back at path, which is what ignoring a
// change means. A map entry that prior lacked is dropped. Lists keep desired's length, and
// elements that prior lacked stay as they are.
func Restore(prior, desired Value, path Path) Value {
	if len(path) == 0 {
		return prior
	}
	if desired.IsUnknown() {
		return desired
	}
	last := len(path) == 1
	for _, step := range expand(path[0], prior, desired) {
		was, had := prior.child(step)
		now, has := desired.child(step)
		was = was.SecretIf(prior.secret)
		// Only a key that the path names brings back a container that the program dropped.
		named := step.Kind == StepKey && (last || path[0].Kind == StepKey)
		switch {
		case had && has:
			desired = desired.withChild(step, Restore(was, now, path[1:]))
		case had && named && (desired.IsNull() || desired.kind == KindMap):
			if restored := Restore(was, now, path[1:]); !restored.IsNull() {
				desired = desired.With(step.Key, restored)
			}
		case has && named && last:
			desired = desired.Without(step.Key)
		case has && named:
			// A map that held nothing but ignored entries was not there before either.
			if restored := Restore(was, now, path[1:]); restored.Len() == 0 && now.Len() > 0 {
				desired = desired.Without(step.Key)
			} else {
				desired = desired.With(step.Key, restored)
			}
		}
	}
	return desired
}

// ChangedAt lists the concrete paths matching pattern at which two values differ.
// An unknown may differ, and so counts.
func ChangedAt(prior, desired Value, pattern Path) []Path {
	return changedAt(prior, desired, pattern, nil)
}

func changedAt(prior, desired Value, pattern, at Path) []Path {
	if len(pattern) == 0 || desired.IsUnknown() {
		if prior.Equal(desired) && !desired.ContainsUnknown() {
			return nil
		}
		return []Path{at}
	}
	var changed []Path
	for _, step := range expand(pattern[0], prior, desired) {
		was, _ := prior.child(step)
		now, _ := desired.child(step)
		changed = append(changed, changedAt(was, now, pattern[1:], append(slices.Clip(at), step))...)
	}
	return changed
}
