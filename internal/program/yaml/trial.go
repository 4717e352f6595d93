package yaml

import (
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// checkHidden checks the body of a resource that is off or, if undecided, may be. It declares
// nothing and calls no function.
//
// The check goes by types alone. A preview then tries an undecided body with the values that it
// has, since apply may well declare it. Only a validation has providers look at one that is off,
// and with references unknown: they need not hold.
func (s *scope) checkHidden(r *resource, key *string, undecided bool) {
	trial := &scope{run: s.run, each: s.each, trial: true, typesOnly: s.checking || !undecided}
	if s.checking || s.info.Validating || (undecided && s.info.Preview) {
		trial.declare(r, key)
		s.failed = s.failed || (trial.failed && !trial.typesOnly)
	}
}

// checkGoal has the provider validate a resource that cannot be declared.
func (s *scope) checkGoal(r *resource, goal program.Goal) {
	checker, able := s.monitor.(program.Checker)
	if !able || !s.info.Preview || !goal.Custom || !goal.Get.IsNull() || urn.IsProviderType(goal.Type) {
		return
	}
	if goal.Name == "" {
		goal.Name = r.owner.name
	}
	goal.AddImplied(r.implied)
	if s.typesOnly { // a resource that is off needs no files
		goal.Inputs = goal.Inputs.Transform(func(node value.Value) value.Value {
			if node.Kind() == value.KindAsset || node.Kind() == value.KindArchive {
				return value.Unknown()
			}
			return node
		})
	}
	s.failAt("", checker.CheckGoal(s.ctx, goal), r.locate)
}

// checkCall is checkGoal for a function.
func (s *scope) checkCall(n *invoke, call program.Call) {
	if checker, able := s.monitor.(program.Checker); able && s.info.Preview {
		s.failAt(n.written, checker.CheckCall(s.ctx, call), n.locate)
	}
}
