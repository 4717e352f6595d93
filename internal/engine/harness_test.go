package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const thingType = "cloud:index:Thing"

var yes, no = new(true), new(false)

// stack is a stack on a model cloud. Its journal stores each entry, reads it back, and checks
// that prefix, so every test is also a test of a crash at each point.
type stack struct {
	t      testing.TB
	cloud  *cloud
	codec  value.Codec
	config value.Value

	mu      sync.Mutex
	durable *state.State
	stored  [][]byte
	deleted plan.Deleted
	// refuse makes the journal fail from some entry on.
	refuse  func(state.Entry) error
	failure error
	// untracked holds the IDs of objects that the stack is not meant to know.
	untracked map[string]bool
}

func newStack(t testing.TB) *stack {
	return &stack{
		t: t, cloud: &cloud{objects: map[string]*thing{}}, codec: value.Codec{Cipher: secret.NewKey()},
		durable: state.New(), deleted: plan.Deleted{}, untracked: map[string]bool{},
	}
}

// likeTerraform gives the provider the habits of a Terraform provider.
func (s *stack) likeTerraform() *stack {
	s.cloud.traits = providers.Traits{DeleteFirst: true, ReadOnConfigChange: true}
	return s
}

func (s *stack) Append(entry state.Entry) func() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil && s.refuse != nil {
		s.failure = s.refuse(entry)
	}
	if failure := s.failure; failure != nil {
		return func() error { return failure }
	}
	data, err := entry.Encode(s.codec)
	if err == nil {
		entry, err = state.DecodeEntry(data, s.codec)
	}
	if err == nil {
		s.deleted.Note(entry, s.durable)
		err = s.durable.Apply(entry)
	}
	if err == nil {
		err = s.durable.Check()
	}
	if s.stored = append(s.stored, data); err != nil {
		s.t.Errorf("journal entry %d: %v\n%s", len(s.stored), err, data)
	}
	s.checkTracked()
	return func() error { return nil }
}

func (s *stack) Flush() error { return s.Check() }

func (s *stack) Check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// checkTracked fails if a crash now would lose an object.
func (s *stack) checkTracked() {
	s.cloud.mu.Lock()
	defer s.cloud.mu.Unlock()
	for id, object := range s.cloud.objects {
		recorded := slices.ContainsFunc(s.durable.Records(), func(r *state.Record) bool { return r.ID.Text() == id && !r.PendingReplacement })
		inDoubt := slices.ContainsFunc(s.durable.Pending(), func(o *state.Operation) bool {
			return o.Action == state.Creating && o.Record.URN == object.owner
		})
		if !recorded && !inDoubt && !s.untracked[id] {
			s.t.Errorf("after entry %d, %s of %s is neither recorded nor in doubt", len(s.stored), id, object.owner.Name())
			s.untracked[id] = true
		}
	}
}

// existing puts an object into the cloud behind the stack's back.
func (s *stack) existing(id string, inputs ...any) {
	s.cloud.objects["things/"+id], s.untracked["things/"+id] = &thing{inputs: props(inputs...)}, true
}

func (s *stack) record(name string) *state.Record {
	for _, record := range s.durable.Records() {
		if record.URN.Name() == name && !record.Condemned {
			return record
		}
	}
	return nil
}

func (s *stack) wantRecords(names ...string) {
	s.t.Helper()
	var got []string
	for _, record := range s.durable.Records() {
		if !record.IsRoot() && !record.URN.IsDefaultProvider() {
			got = append(got, record.URN.Name())
		}
	}
	slices.Sort(got)
	if slices.Sort(names); !slices.Equal(got, names) {
		s.t.Errorf("the state has %q, want %q", got, names)
	}
}

func (s *stack) wantNotStored(text string) {
	s.t.Helper()
	if bytes.Contains(bytes.Join(s.stored, nil), []byte(text)) {
		s.t.Errorf("the journal holds %q in clear", text)
	}
}

// flags are what a user would give on the command line.
type flags struct {
	plan.Selection
	skipPreview, previewOnly, refresh, acceptMissing, runProgram, opaque bool
	parallel                                                             int
	ctx                                                                  context.Context
	// tune changes the engine's options.
	tune func(*engine.Options)
}

// result is what a run did.
type result struct {
	t                testing.TB
	preview, applied engine.Outcome
	calls            []string
	messages         string
	failed           bool
}

func (s *stack) run(kind event.Kind, declare func(*script), options ...flags) result {
	given := append(options, flags{})[0]
	if given.ctx == nil {
		given.ctx = context.Background()
	}
	s.cloud.calls, s.failure = nil, nil
	got := result{t: s.t}
	settings := engine.Options{
		Kind: kind, Project: "shop", Stack: "dev", Program: scripted(declare), Config: s.config, Loader: s.cloud,
		Selection: given.Selection, Refresh: given.refresh, AcceptMissing: given.acceptMissing, Parallel: given.parallel, RunProgram: given.runProgram, Opaque: given.opaque,
		Secrets: &secret.Set{}, Events: func(happened event.Event) {
			if message, ok := happened.(event.Message); ok {
				got.messages += fmt.Sprintf("%s: %v\n", message.Diagnostic.Severity, message.Diagnostic)
			}
		},
	}
	if given.tune != nil {
		given.tune(&settings)
	}
	running := engine.New(settings)
	defer running.Close()
	current := s.durable.Clone()
	if !given.skipPreview {
		got.preview = running.Preview(given.ctx, current)
		got.failed = got.preview.Summary.Outcome != event.Succeeded
		if changes := changesAmong(s.cloud.calls); len(changes) > 0 {
			s.t.Errorf("the preview made changes: %q", changes)
		}
	}
	if !got.failed && !given.previewOnly {
		s.cloud.calls = nil
		got.applied = running.Apply(given.ctx, current, s, got.preview.Forecast)
		got.failed = got.applied.Summary.Outcome != event.Succeeded
		if s.failure == nil && !slices.EqualFunc(current.Records(), s.durable.Records(), (*state.Record).SameAs) {
			s.t.Errorf("the state in memory differs from the fold of the journal")
		}
	}
	got.calls = s.cloud.calls
	return got
}

func (s *stack) up(declare func(*script), options ...flags) result {
	return s.run(event.KindUpdate, declare, options...)
}
func (s *stack) destroy(options ...flags) result { return s.run(event.KindDestroy, nil, options...) }
func (s *stack) refresh(options ...flags) result { return s.run(event.KindRefresh, nil, options...) }

func changesAmong(calls []string) []string {
	return slices.DeleteFunc(slices.Clone(calls), func(call string) bool {
		return strings.HasPrefix(call, "read ") || strings.HasPrefix(call, "import ")
	})
}

func (r result) ok() result {
	r.t.Helper()
	if r.failed {
		r.t.Fatalf("the run failed:\n%s", r.messages)
	}
	return r
}

// fails checks that the run failed, and said each of the given things.
func (r result) fails(saying ...string) result {
	r.t.Helper()
	if !r.failed {
		r.t.Fatalf("the run succeeded, with the calls %q", r.calls)
	}
	return r.says(saying...)
}

func (r result) says(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.messages, text) {
			r.t.Errorf("the run did not say %q:\n%s", text, r.messages)
		}
	}
	return r
}

// changes checks the changing calls, in order.
func (r result) changes(want ...string) result {
	r.t.Helper()
	if got := changesAmong(r.calls); !slices.Equal(got, want) {
		r.t.Errorf("the calls were %q, want %q\n%s", got, want, r.messages)
	}
	return r
}

// previews checks the preview's steps that change a resource.
func (r result) previews(want ...string) result {
	r.t.Helper()
	if got := describeSteps(r.preview.Summary); !slices.Equal(got, want) {
		r.t.Errorf("the preview has %q, want %q", got, want)
	}
	return r
}

func describeSteps(summary *event.Summary) (described []string) {
	for _, step := range summary.Steps {
		if step.Op == event.Same || step.Refresh || step.Type == urn.StackType || step.URN.IsDefaultProvider() {
			continue
		}
		text := fmt.Sprintf("%s %s", step.Op, step.URN.Name())
		if step.Op == event.Replace && step.DeleteFirst {
			text += " (delete first)"
		} else if step.Uncertain && step.Op == event.Delete {
			text += " (uncertain)"
		}
		described = append(described, text)
	}
	return described
}

// script is a program that declares one resource after another.
type script struct {
	program.Monitor
	ctx     context.Context
	root    urn.URN
	outputs value.Value
	err     error
}

type scripted func(*script)

func (declare scripted) Run(ctx context.Context, monitor program.Monitor) error {
	p := &script{Monitor: monitor, ctx: ctx, outputs: value.Map()}
	p.root = p.declare(program.Goal{Type: urn.StackType, Name: "shop-dev"}).URN
	if declare(p); p.root != "" {
		if err := monitor.RegisterOutputs(ctx, p.root, p.outputs); err != nil {
			return err
		}
	}
	return p.err
}

type declared struct{ program.Result }

func (d declared) id() value.Value { return d.ID.From(value.Origin{Resource: d.URN, Output: "id"}) }

func (d declared) out(name string) value.Value {
	output, _ := d.Outputs.At(value.KeyPath(name))
	return output.From(value.Origin{Resource: d.URN, Output: name})
}

func (p *script) declare(goal program.Goal) declared {
	if p.err != nil {
		return declared{}
	}
	var got program.Result
	got, p.err = p.Register(p.ctx, goal)
	return declared{got}
}

// thing declares an object from names and values in turn, and options if those come first.
func (p *script) thing(name string, arguments ...any) declared {
	return p.custom(thingType, name, arguments...)
}

func (p *script) provider(name string, arguments ...any) declared {
	return p.custom(urn.ProviderType("cloud"), name, arguments...)
}

func (p *script) custom(typ, name string, arguments ...any) declared {
	goal := program.Goal{Type: typ, Name: name, Custom: true}
	if len(arguments)%2 == 1 {
		goal.Options, arguments = arguments[0].(program.Options), arguments[1:]
	}
	goal.Inputs = props(arguments...)
	return p.declare(goal)
}

func props(pairs ...any) value.Value {
	var fields []value.Field
	for pair := range slices.Chunk(pairs, 2) {
		v, isValue := pair[1].(value.Value)
		if !isValue {
			v, _ = value.FromPlain(pair[1])
		}
		fields = append(fields, value.Field{Key: pair[0].(string), Value: v})
	}
	return value.Map(fields...)
}

type opts = program.Options

func urns(resources ...declared) (all []urn.URN) {
	for _, resource := range resources {
		all = append(all, resource.URN)
	}
	return all
}

func paths(texts ...string) (all []value.Path) {
	for _, text := range texts {
		path, _ := value.ParsePath(text)
		all = append(all, path)
	}
	return all
}

func targets(names ...string) flags { return flags{Selection: plan.Selection{Targets: names}} }

// failing makes one call fail.
func failing(call string, err error) func(string) error {
	return func(made string) error {
		if made == call {
			return err
		}
		return nil
	}
}

// bothWays runs a test with a forecast and without.
func bothWays(t *testing.T, test func(*testing.T, flags)) {
	t.Run("with a preview", func(t *testing.T) { test(t, flags{}) })
	t.Run("streaming", func(t *testing.T) { test(t, flags{skipPreview: true}) })
}
