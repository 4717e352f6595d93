package project

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// callPolicy reads `retries`, `limits` and `timeouts`.
func (r *reader) callPolicy(document *yamldoc.Node) callpolicy.Policy {
	return callpolicy.Policy{
		Retries:  callEntries(r, document, "retries", callpolicy.RetryKeys(), callpolicy.ParseRetry),
		Limits:   callEntries(r, document, "limits", callpolicy.LimitKeys(), callpolicy.ParseLimit),
		Timeouts: callEntries(r, document, "timeouts", callpolicy.TimeoutKeys(), callpolicy.ParseTimeouts),
	}
}

func callEntries[T any](r *reader, document *yamldoc.Node, section string, keys []string, parse func(value.Value) (T, diag.List)) (entries []callpolicy.Entry[T]) {
	list := document.Get(section)
	if !r.Is(list, yamldoc.List, section) {
		return nil
	}
	for _, node := range list.Items {
		before := len(r.Found)
		r.IsMapOf(node, "an entry of "+section, slices.Concat(callpolicy.SelectorKeys(), keys)...)
		for _, field := range node.Fields {
			if field.Value.IsNull() { // left out, a selector would select everything
				r.Report(diag.Errorf(field.KeyPos, "%s: %s has no value", section, field.Key))
			}
		}
		if len(r.Found) == before && !slices.ContainsFunc(keys, func(key string) bool { return node.Get(key) != nil }) {
			r.Report(diag.Errorf(node.Pos, "an entry of %s sets nothing", section).WithHint("It takes: %s.", strings.Join(keys, ", ")))
		}
		selector, unselecting := callpolicy.ParseSelector(node.Value())
		setting, unsetting := parse(node.Value())
		for _, problem := range slices.Concat(unselecting, unsetting) {
			key := problem.Path[0].Key
			r.Report(diag.Errorf(node.Get(key).Pos, "%s: %s: %s", section, key, problem.Message))
		}
		if selector.Pos = node.Pos; len(r.Found) == before {
			entries = append(entries, callpolicy.Entry[T]{Selector: selector, Setting: setting})
		}
	}
	return entries
}
