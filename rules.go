package corbel

import (
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/rules"
)

// compiledRules are a project's guard rails, and what is wrong with them.
type compiledRules struct {
	set      *rules.Set
	problems diag.List
}

func (s *Stack) rules() *compiledRules {
	if s.compiled == nil {
		set, problems := rules.Compile(s.project.Rules)
		s.compiled = &compiledRules{set, problems}
	}
	return s.compiled
}

// guarded has the project's rules judge a run's steps. A refresh changes nothing for them to judge.
func (s *Stack) guarded(options engine.Options) engine.Options {
	if len(s.project.Rules) > 0 && options.Kind != event.KindRefresh {
		guard := s.rules().set.Guard(rules.Run{Project: options.Project, Stack: options.Stack, Kind: options.Kind, Config: options.Config}, options.Loader)
		options.Loader, options.Rules = guard, guard.Check
	}
	return options
}
