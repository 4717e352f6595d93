package goprogram

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Config is a setting of the stack, which must fit T. Without a fallback it must be there.
func Config[T any](s *Scope, key string, fallback *Future) *Future {
	place, full := caller(), key
	if !strings.Contains(key, ":") {
		full = s.run.info.Project + ":" + key
	}
	setting := s.run.info.Config.Get(full)
	if setting.IsNull() && fallback != nil {
		return fallback
	} else if setting.IsNull() {
		return Failed(placed(diag.Diagnostic{Message: "the config value " + key + " is missing"}.WithHint("Set it with `corbel config set %s VALUE`.", key), place))
	}
	_, err := Decode[T](setting)
	// A config file holds a secret list or map, and any that was set as one word, as JSON text.
	if parsed, notJSON := value.ParseJSON([]byte(setting.Text())); err != nil && notJSON == nil {
		setting = parsed.MarkedLike(setting)
		_, err = Decode[T](setting)
	}
	if err != nil && !setting.ContainsUnknown() {
		return Failed(placed(fmt.Errorf("the config value %s is no %s: %v", key, reflect.TypeFor[T](), err), place)) //nolint:errorlint // its path is part of the text
	}
	return Constant(setting)
}

// StackOutput is an output of another stack.
func (s *Scope) StackOutput(stack, name string) *Future {
	r, place := s.run, caller()
	if err := s.admit(place); err != nil {
		return Failed(err)
	}
	defer s.work.leave()
	r.mu.Lock()
	reference := r.stacks[stack]
	if reference == nil {
		outermost := s.work
		for outermost.outer != nil {
			outermost = outermost.outer
		}
		// One reference serves all the scopes, so it belongs to none.
		top := &Scope{Context: s.Context, run: r, work: outermost}
		outermost.enter()
		reference = top.declare(link.Declaration{Type: urn.StackReferenceType, Name: stack, Place: place}, Snapshot(map[string]string{"name": stack}), Options{Existing: Snapshot(stack)})
		r.stacks[stack] = reference
	}
	r.mu.Unlock()
	return Change(reference.output("outputs", place), func(outputs value.Value) (value.Value, error) {
		output, found := outputs.At(value.KeyPath(name))
		if !found {
			return output, placed(fmt.Errorf("the stack %s has no output %q", stack, name), place)
		}
		return output, nil
	})
}
