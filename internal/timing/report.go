package timing

import "time"

// Report says where a run's time went. In JSON, times are in nanoseconds, as in Pulumi's.
type Report struct {
	Duration time.Duration `json:"duration"`
	// Phases are in the order in which they began.
	Phases []Phase `json:"phases"`
	Passes []Pass  `json:"passes"`
}

// Phase is a stretch of wall time. Start counts from the start of the run.
type Phase struct {
	Name     string        `json:"name"`
	Start    time.Duration `json:"start"`
	Duration time.Duration `json:"duration"`
	// InPass says that it began during a preview or an apply.
	InPass bool `json:"inPass,omitempty"`
}

// Pass is a preview or an apply.
type Pass struct {
	Phase
	Parallel int `json:"parallel"`
	// Calls come longest first. They and Total add up work that ran side by side.
	Calls []Calls `json:"calls"`
	Total Spent   `json:"total"`
	// Slowest are the resources whose provider calls took longest.
	Slowest []Resource `json:"slowest"`
	// Path is the chain of resources that decided the pass's length, first to last. Of a long
	// one it has those with the largest shares.
	Path []Resource `json:"criticalPath"`
	// PathLength counts the whole chain, and OnPath divides the pass's duration along it.
	PathLength int   `json:"criticalPathLength"`
	OnPath     Spent `json:"onCriticalPath"`
	// Conclusion is a sentence, if one cause took more than half of the pass.
	Conclusion string `json:"conclusion,omitempty"`
}

// Calls sums one kind of call to one package's providers.
type Calls struct {
	Provider string        `json:"provider"`
	Kind     string        `json:"kind"`
	Count    int           `json:"count"`
	Total    time.Duration `json:"total"`
	Slowest  time.Duration `json:"slowest"`
}

// Resource is the work on one resource.
type Resource struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Stage is "read" for a refresh, "delete" for a delete at the end of the pass, or empty.
	Stage string `json:"stage,omitempty"`
	// Duration is the time in provider calls or, on a critical path, the time from the end of
	// the resource before it to its own.
	Duration time.Duration `json:"duration"`
	Spent    Spent         `json:"spent"`
}

// Spent divides time by what it went on.
type Spent struct {
	Calls   time.Duration `json:"calls"`
	Slot    time.Duration `json:"slot"`
	Limit   time.Duration `json:"limit"`
	Retry   time.Duration `json:"retry"`
	Journal time.Duration `json:"journal"`
	// Other, on a critical path, is the rest: the program, starting providers, and the engine.
	Other time.Duration `json:"other,omitempty"`
}

func (s *Spent) parts() [6]*time.Duration {
	return [...]*time.Duration{Slot: &s.Slot, Limit: &s.Limit, Retry: &s.Retry, Journal: &s.Journal, &s.Calls, &s.Other}
}

func (s *Spent) add(more Spent) {
	for i, part := range more.parts() {
		*s.parts()[i] += *part
	}
}

// within makes the parts add up to whole. They can exceed it when some of a resource's work
// came early, as its delete does when another resource is replaced.
func (s Spent) within(whole time.Duration) Spent {
	for _, part := range []*time.Duration{&s.Calls, &s.Journal, &s.Retry, &s.Limit, &s.Slot} {
		*part = min(*part, whole)
		whole -= *part
	}
	s.Other = whole
	return s
}
