package render

import (
	"cmp"
	"encoding/base64"
	"iter"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// opRefresh is Pulumi's operation for a refresh whose result is not in yet.
const opRefresh event.Op = "refresh"

// Converter turns one run's events into Pulumi's engine events. It is not safe for concurrent use.
type Converter struct {
	options  Options
	digest   bool // values take the forms of a preview digest
	preview  bool
	sequence int
	started  map[callKey]bool
}

// NewConverter makes a Converter. Of the options it uses ShowSecrets, SuppressOutputs and Verbose.
func NewConverter(o Options) *Converter { return &Converter{options: o, started: map[callKey]bool{}} }

// Convert gives the engine events, if any, that e stands for. A preview's steps come with its
// end, when their order is settled, and are converted as they are taken. Take them once.
func (c *Converter) Convert(e event.Event) iter.Seq[EngineEvent] {
	return func(yield func(EngineEvent) bool) {
		give := func(events []EngineEvent) bool {
			return !slices.ContainsFunc(events, func(converted EngineEvent) bool { return !yield(converted) })
		}
		if ended, ok := e.(event.Ended); ok && ended.Summary.Preview {
			for _, step := range expand(ended.Summary.Steps) {
				if !give(c.stamp(ended.Time, c.whole(step)...)) {
					return
				}
			}
		}
		give(c.convert(e))
	}
}

func (c *Converter) convert(e event.Event) []EngineEvent {
	switch e := e.(type) {
	case event.Began:
		c.preview = e.Preview
		return c.stamp(e.Time, EngineEvent{Prelude: &preludeEvent{c.config(e.Config)}})
	case event.Message:
		if e.Diagnostic.Severity != diag.Debug || c.options.Verbose {
			return c.stamp(e.Time, EngineEvent{Diagnostic: diagnosticJSON(e.Diagnostic)})
		}
	case event.StepStarted:
		if !c.preview && !isPlumbing(e.Step) {
			c.started[keyOf(e.Step)] = true
			return c.stamp(e.Time, c.stepStarted(e.Step, c.metadata(e.Step))...)
		}
	case event.StepEnded:
		if e.Failed || (!c.preview && !isPlumbing(e.Step)) {
			return c.stamp(e.Time, c.stepEnded(e)...)
		}
	case event.Ended:
		s := e.Summary
		return c.stamp(e.Time, EngineEvent{Summary: &summaryEvent{
			DurationSeconds: int64((s.Duration + time.Second - 1) / time.Second), ResourceChanges: changeCounts(s),
			PolicyPacks: map[string]string{}, IsPreview: s.Preview, Result: s.Outcome, summaryExtras: c.summaryExtras(s),
		}})
	}
	return nil
}

// End gives the cancelEvent that closes every stream, however the run went.
func (c *Converter) End(now time.Time) EngineEvent {
	return c.stamp(now, EngineEvent{Cancel: &struct{}{}})[0]
}

func (c *Converter) stamp(at time.Time, events ...EngineEvent) []EngineEvent {
	for i := range events {
		events[i].Sequence, events[i].Timestamp = c.sequence, at.Unix()
		c.sequence++
	}
	return events
}

func as(op event.Op, s *event.Step) *event.Step {
	part := *s
	part.Op = op
	return &part
}

func (c *Converter) pre(m stepMetadata) EngineEvent {
	if m.Refresh {
		m.Op = opRefresh
	}
	return EngineEvent{ResourcePre: &stepEvent{&m, c.preview}}
}

// whole gives both events of a step that takes no time.
func (c *Converter) whole(s *event.Step) []EngineEvent {
	m := c.metadata(s)
	return []EngineEvent{c.pre(*m), {ResOutputs: &stepEvent{m, c.preview}}}
}

// Pulumi's "replace" lies between the two halves, so it goes before or after the creation.
func (c *Converter) stepStarted(s *event.Step, m *stepMetadata) (events []EngineEvent) {
	if s.Op == event.CreateReplacement && s.DeleteFirst {
		events = c.whole(as(event.Replace, s))
	}
	return append(events, c.pre(*m))
}

func (c *Converter) stepEnded(e event.StepEnded) (events []EngineEvent) {
	s, m := e.Step, c.metadata(e.Step)
	if !c.started[keyOf(s)] {
		events = c.stepStarted(s, m)
	}
	delete(c.started, keyOf(s))
	if e.Failed {
		failure := &failedEvent{Metadata: m, InDoubt: e.InDoubt}
		if e.InDoubt {
			failure.Status = statusUnknown
		} else if s.Next != nil && len(s.Next.InitErrors) > 0 {
			failure.Status = statusPartial
		}
		return append(events, EngineEvent{ResOpFailed: failure})
	}
	events = append(events, EngineEvent{ResOutputs: &stepEvent{m, c.preview}})
	if s.Op == event.CreateReplacement && !s.DeleteFirst {
		events = append(events, c.whole(as(event.Replace, s))...)
	}
	return events
}

// expand spells each Replace as Pulumi's three steps. Old objects go dependents first: before
// the first replacement that deletes first, or else after everything that is declared.
func expand(steps []*event.Step) (expanded []*event.Step) {
	var early, late []*event.Step
	declaredEnd := 0
	for i, s := range slices.Backward(steps) {
		if s.Op != event.Delete && s.Op != event.DeleteReplaced && s.Op != event.Discard {
			declaredEnd = max(declaredEnd, i)
		}
		if s.Op == event.Replace && s.DeleteFirst {
			early = append(early, as(event.DeleteReplaced, s))
		} else if s.Op == event.Replace {
			late = append(late, as(event.DeleteReplaced, s))
		}
	}
	for i, s := range steps {
		switch {
		case isPlumbing(s):
		case s.Op != event.Replace:
			expanded = append(expanded, s)
		case s.DeleteFirst:
			expanded, early = append(append(expanded, early...), s, as(event.CreateReplacement, s)), nil
		default:
			expanded = append(expanded, as(event.CreateReplacement, s), s)
		}
		if i == declaredEnd {
			expanded = append(expanded, late...)
		}
	}
	return expanded
}

func (c *Converter) metadata(s *event.Step) *stepMetadata {
	m := &stepMetadata{
		Op: s.Op, URN: s.URN, Type: s.Type, Old: c.state(s.Prior, s), New: c.state(s.Next, s),
		Logical: !s.Refresh && s.Op != event.CreateReplacement && s.Op != event.DeleteReplaced,
		stepExtras: stepExtras{
			Reason: s.Reason, Refresh: s.Refresh, DeleteFirst: s.DeleteFirst, Retained: s.Retained, Uncertain: s.Uncertain,
		},
	}
	if either := cmp.Or(m.New, m.Old); either != nil {
		m.Provider = either.Provider
	}
	switch s.Op {
	case event.Undecided:
		m.Op, m.New = event.Same, m.Old
	case event.Skip:
		m.Op, m.Skipped = event.Same, true
	case event.DeleteReplaced:
		m.New = nil
		if m.Old != nil {
			m.Provider = m.Old.Provider
		}
	case event.Update, event.Replace, event.CreateReplacement:
		c.addDiff(m, s)
	}
	return m
}

func (c *Converter) addDiff(m *stepMetadata, s *event.Step) {
	compared := compareStep(s, c.options.ShowSecrets)
	m.Changes, m.DetailedDiff = changesJSON(compared), map[string]propertyDiff{}
	if len(compared.changes)+len(s.ReplacePaths) == 0 && m.Reason == "" {
		m.Reason = whyWithoutDiff(s)
	}
	var changed []value.Path
	for _, ch := range compared.changes {
		if len(ch.property) == 0 {
			continue
		}
		changed = append(changed, ch.property)
		path, kind := ch.property.String(), kindText(ch.Op)
		// One index can lose an element and gain another.
		if _, twice := m.DetailedDiff[path]; twice || ch.inDocument {
			kind = kindText(diff.Update)
		}
		if ch.forces {
			kind += "-replace"
		}
		if c.digest {
			m.DetailedDiff[path] = propertyDiff{DigestKind: kind}
		} else {
			m.DetailedDiff[path] = propertyDiff{EventKind: kind}
		}
	}
	m.Diffs, m.Keys = topKeys(changed), topKeys(s.ReplacePaths)
}

func topKeys(paths []value.Path) (keys []string) {
	for _, path := range paths {
		if len(path) > 0 {
			keys = append(keys, cmp.Or(path[0].Key, path[:1].String()))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func kindText(op diff.Op) string {
	switch op {
	case diff.Add:
		return "add"
	case diff.Remove:
		return "delete"
	}
	return "update"
}

func changesJSON(c *comparison) (changes []changeJSON) {
	for _, ch := range c.changes {
		entry := changeJSON{
			Path: ch.name, Kind: kindText(ch.Op), Hidden: c.hidden.cover(ch.Path), ForcesReplacement: ch.forces,
			Reordered: ch.Op == diff.Reorder, Cause: ch.cause(),
		}
		// Changed elements have entries of their own, in which secrets are matched up.
		if !entry.Hidden && len(ch.Changes) == 0 {
			entry.Before, entry.After = plainJSON(ch.Before), plainJSON(ch.After)
		}
		changes = append(changes, entry)
	}
	return changes
}

// plainJSON hides secrets, and writes a string that is not UTF-8 as b"BASE64".
func plainJSON(v value.Value) any {
	for node := range v.Nodes() {
		if !utf8.ValidString(node.Text()) { // rare, and only then is the value copied
			return v.Transform(bytesAsText).Plain()
		}
	}
	return v.Plain()
}

func bytesAsText(node value.Value) value.Value {
	if utf8.ValidString(node.Text()) {
		return node
	}
	return value.String(`b"` + base64.StdEncoding.EncodeToString([]byte(node.Text())) + `"`).MarkedLike(node)
}

// properties converts a map. Unlike a digest, an event wraps a hidden secret in its signature.
func (c *Converter) properties(v value.Value) map[string]any {
	v = revealedIf(v, c.options.ShowSecrets)
	if v.IsSecret() { // its keys are secret too
		return map[string]any{}
	}
	if !c.digest && v.ContainsSecret() {
		blinded := value.MapOf(map[string]value.Value{
			value.SignatureKey: value.String(value.SecretSignature), "ciphertext": value.String(value.SecretText),
		})
		v = v.Transform(func(node value.Value) value.Value {
			if node.IsSecret() {
				return blinded
			}
			return node
		})
	}
	if entries, ok := plainJSON(v).(map[string]any); ok {
		return entries
	}
	return map[string]any{}
}

func (c *Converter) state(r *state.Record, step *event.Step) *stateJSON {
	if r == nil {
		return nil
	}
	s := &stateJSON{
		URN: r.URN, Type: r.Type, Custom: r.Custom, Delete: r.Condemned, Parent: r.Parent, Provider: r.Provider.String(),
		Inputs:  c.properties(veiled(r.Inputs, step.Before, step.After)),
		Outputs: c.properties(veiled(r.Outputs, step.Before, step.After)),
		Protect: r.Protect, Taint: r.Taint, External: r.External, RetainOnDelete: r.RetainOnDelete, InitErrors: r.InitErrors,
	}
	if r.ID.Kind() == value.KindString {
		s.ID = bareText(revealedIf(r.ID, c.options.ShowSecrets))
	}
	if r.IsRoot() && c.options.SuppressOutputs {
		clear(s.Outputs)
	}
	if c.digest {
		s.Dependencies, s.PropertyDependencies, s.Aliases = r.Dependencies, r.PropertyDependencies, r.Aliases
		s.PendingReplacement, s.AdditionalSecretOutputs = r.PendingReplacement, r.AdditionalSecretOutputs
		s.DeletedWith, s.ReplaceWith, s.Created, s.Modified = r.DeletedWith, r.ReplaceWith, r.Created, r.Modified
		s.IgnoreChanges, s.ReplaceOnChanges = pathTexts(r.IgnoreChanges), pathTexts(r.ReplaceOnChanges)
	}
	return s
}

func pathTexts(paths []value.Path) (texts []string) {
	for _, path := range paths {
		texts = append(texts, path.String())
	}
	return texts
}

func (c *Converter) config(config value.Value) map[string]string {
	texts := map[string]string{}
	for _, field := range config.Fields() {
		texts[field.Key] = bareText(revealedIf(field.Value.SecretIf(config.IsSecret()), c.options.ShowSecrets))
	}
	return texts
}

// changeCounts counts skipped and undecided resources as unchanged, since Pulumi's readers know neither.
func changeCounts(s *event.Summary) map[event.Op]int {
	counts := map[event.Op]int{}
	maps.Copy(counts, s.Changes)
	counts[event.Same] += counts[event.Skip] + counts[event.Undecided]
	maps.DeleteFunc(counts, func(op event.Op, n int) bool { return op == event.Skip || op == event.Undecided || n == 0 })
	return counts
}

func (c *Converter) summaryExtras(s *event.Summary) summaryExtras {
	extras := summaryExtras{Refreshed: s.Refreshed, Skipped: s.Changes[event.Skip], Uncertain: s.Changes[event.Undecided]}
	for _, step := range s.Steps {
		if isMaybeDeleted(step) {
			extras.Uncertain++
		}
	}
	if s.Outcome == event.Succeeded && !c.options.SuppressOutputs {
		compared := compareOutputs(s, c.options.ShowSecrets)
		extras.Outputs, extras.OutputChanges = plainJSON(withMarksOfParts(compared.root)), changesJSON(compared)
	}
	return extras
}

func diagnosticJSON(d diag.Diagnostic) *diagnosticEvent {
	e := &diagnosticEvent{URN: d.URN, Color: "never", Severity: d.Severity.String(), Path: d.Path.String(), Hint: d.Hint, Undecided: d.Undecided}
	if d.Severity != diag.Info {
		e.Prefix = e.Severity + ": "
	}
	if d.Pos.File != "" {
		e.Position = &position{d.Pos.File, d.Pos.Line, d.Pos.Column}
	}
	// The message stands alone for readers that know only Pulumi's fields.
	d.URN = ""
	e.Message = d.Error() + "\n"
	return e
}
