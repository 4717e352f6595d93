package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// vet is the gate that each step of an apply passes before it takes effect: the rules allow
// it, and the preview showed it or someone confirms it now.
func (r *run) vet(steps ...*event.Step) error {
	if r.preview {
		return nil
	}
	for _, step := range steps {
		if err := r.skipIfRash(step); err != nil {
			return err
		}
	}
	err := r.permit(steps)
	if err != nil { // no run goes on past a refusal
		r.halt()
	}
	return err
}

func (r *run) permit(steps []*event.Step) error {
	var problems diag.List
	var asked []*question
	for _, step := range steps {
		problems = append(problems, r.judge(step)...)
		why, loss := r.surprise(step)
		unshown := diag.Diagnostic{URN: step.URN, Message: why + "; it is untouched", Hint: "Run again: the next preview has the values that this one lacked."}
		switch {
		case why == "":
		case !loss && r.Binding == plan.BindLosses:
			problems = append(problems, diag.Diagnostic{Severity: diag.Warning, URN: step.URN, Message: why})
		case r.Reconfirm != nil && (loss || r.Binding != plan.BindValues):
			asked = append(asked, &question{step: step, why: why, loss: loss, refusal: unshown})
		case r.Binding == plan.BindValues:
			problems = append(problems, unshown.WithHint("Make a new plan: it has the values that this one lacked."))
		default:
			problems = append(problems, unshown)
		}
	}
	if problems.Err() != nil {
		return problems
	}
	r.reportAll(problems)
	return r.ask(asked)
}

// judge asks the rules about a step that does more than keep the books.
func (r *run) judge(step *event.Step) diag.List {
	if r.Rules == nil || step.Refresh || step.Op == event.Skip || (r.passive() && step.Next != nil) {
		return nil
	}
	problems := r.Rules(step, r.preview)
	for i, problem := range problems {
		if problem.Pos == (diag.Pos{}) { // one with a place of its own is about a rule
			problem.URN = cmp.Or(problem.URN, step.URN)
			problems[i] = locked(r, func() *declaration { return r.declared[step.URN] }).place(problem)
		}
	}
	return problems
}

// loadForRules loads the package of a record that is to go, whose schema the rules may need.
// If that fails, so does the delete.
func (r *run) loadForRules(record *state.Record) {
	if r.Rules == nil {
		return
	}
	if provider := r.state.Provider(record.Provider); provider != nil {
		_, _ = r.load(askedFor(provider))
	}
}

// judgePreview leaves out the resources that lie outside the run's limits.
func (r *run) judgePreview(steps []*event.Step) (problems diag.List) {
	for _, step := range steps {
		if r.Rules != nil && (step.Op != event.Same || r.isCurrent(step.Next.Key)) {
			problems = append(problems, r.judge(step)...)
		}
	}
	return problems
}

// surprise says how a step goes beyond the preview, and whether it gives up an object.
func (r *run) surprise(step *event.Step) (why string, loss bool) {
	if r.forecast == nil {
		return "", false
	}
	lossAllowed, confirmed := r.questions.answer(step.URN)
	gives := slices.Contains([]event.Op{event.Replace, event.Delete, event.DeleteReplaced}, step.Op) && step.Prior.HasObject() && !step.Prior.External
	if step.Op == event.DeleteReplaced && !step.DeleteFirst && r.forecast.Displaces(step.Prior.Key) {
		gives = false // its delete is vetted when that comes
	}
	switch {
	case gives && !lossAllowed && !r.forecast.Loses(step.Prior, step.URN):
		return "it would now be deleted or replaced, which the preview did not show", true
	case step.Next == nil || confirmed:
		return "", false
	}
	return r.forecast.Excess(step), false
}

// unfulfilled refuses to finish a saved plan of which the program has left steps out.
func (r *run) unfulfilled() (problems diag.List) {
	if r.preview || r.Binding != plan.BindValues {
		return nil
	}
	for _, u := range r.forecast.Unfulfilled(func(u urn.URN) bool { return locked(r, func() bool { return r.declared[u] != nil }) }) {
		problems = append(problems, diag.Diagnostic{URN: u, Message: "the plan changes it, but the program has not declared it this time"})
	}
	return problems
}

// question is a step that waits for a new confirmation.
type question struct {
	step    *event.Step
	why     string
	loss    bool
	refusal diag.Diagnostic
}

// questions puts all that have come up while one was being answered together in the next.
type questions struct {
	asking sync.Mutex

	mu      sync.Mutex
	waiting []*question
	// confirmed holds the resources with a confirmed step, and whether that was a loss.
	confirmed map[urn.URN]bool
	declined  bool
}

func (q *questions) answer(u urn.URN) (loss, confirmed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	loss, confirmed = q.confirmed[u]
	return loss, confirmed
}

func (r *run) ask(own []*question) (err error) {
	if len(own) == 0 {
		return nil
	}
	q := &r.questions
	q.mu.Lock()
	q.waiting = append(q.waiting, own...)
	q.mu.Unlock()

	q.asking.Lock()
	defer q.asking.Unlock()
	q.mu.Lock()
	all := q.waiting
	q.waiting = nil
	q.mu.Unlock()
	if len(all) > 0 && !q.declined && !r.stopped() {
		err = r.reconfirm(all)
	}
	var refusals diag.List
	for _, asked := range own {
		if loss, confirmed := q.answer(asked.step.URN); !confirmed || (asked.loss && !loss) {
			refusals = append(refusals, asked.refusal)
		}
	}
	if len(refusals) > 0 && !q.declined {
		return program.ErrStopped
	}
	return errors.Join(err, refusals.Err())
}

func (r *run) reconfirm(all []*question) error {
	surprise, reasons := &event.Surprise{}, make([]string, len(all))
	for i, asked := range all {
		surprise.Steps, reasons[i] = append(surprise.Steps, asked.step), asked.step.URN.Name()+": "+asked.why
	}
	surprise.Why = r.Secrets.Mask(strings.Join(reasons, "\n"))
	confirmed, err := r.Reconfirm(r.ctx, surprise)
	q := &r.questions
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.declined = err != nil || !confirmed; q.declined {
		return err
	}
	if q.confirmed == nil {
		q.confirmed = map[urn.URN]bool{}
	}
	for _, asked := range all {
		q.confirmed[asked.step.URN] = q.confirmed[asked.step.URN] || asked.loss
	}
	return nil
}
