package sdk_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/sdk"
)

// programs are known by name, so that this test binary can run one as a process of its own.
var programs = map[string]sdk.Program{}

func named(name string, program sdk.Program) string {
	programs[name] = program
	return name
}

func TestMain(m *testing.M) {
	if name := os.Getenv("SDK_TEST_PROGRAM"); name != "" {
		sdk.Main(programs[name])
	}
	m.Run()
}

// stack runs programs one way or the other.
type stack struct {
	*testing.T
	dir       string
	inProcess bool

	mu       sync.Mutex
	messages []string
}

func bothWays(t *testing.T, test func(*stack)) {
	t.Parallel()
	for way, inProcess := range map[string]bool{"in the process": true, "as a process": false} {
		t.Run(way, func(t *testing.T) {
			if t.Parallel(); testing.Short() && !inProcess {
				t.Skip("it starts many processes")
			}
			s := &stack{T: t, dir: t.TempDir(), inProcess: inProcess}
			self, err := os.Executable()
			s.must(err)
			s.must(os.WriteFile(filepath.Join(s.dir, "Pulumi.yaml"), fmt.Appendf(nil, "name: shop\nruntime: {name: go, options: {binary: %q}}\n", self), 0o644))
			test(s)
		})
	}
}

func (s *stack) must(err error) {
	if s.Helper(); err != nil {
		s.Fatalf("%v\n%s", err, s.said())
	}
}

func (s *stack) said() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.messages, "\n")
}

func (s *stack) open(program string) *corbel.Stack {
	env := []string{"CORBEL_HOME=" + filepath.Join(s.dir, "home"), "SDK_TEST_PROGRAM=" + program, "PATH=" + os.Getenv("PATH"), "PULUMI_IGNORE_AMBIENT_PLUGINS=true"}
	s.messages = nil
	w, err := corbel.Open(corbel.Options{Dir: s.dir, Env: env, Events: func(e corbel.Event) {
		if message, is := e.(event.Message); is {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.messages = append(s.messages, message.Diagnostic.Error())
		}
	}})
	s.must(err)
	s.Cleanup(func() { w.Close() })
	opened, err := w.Stack(s.Context(), "dev", corbel.StackOptions{CreateFirst: true})
	s.must(err)
	return opened
}

func (s *stack) try(program string, options corbel.RunOptions) (*corbel.Summary, error) {
	if s.inProcess {
		options.Program = programs[program]
	}
	return s.open(program).Up(s.Context(), options)
}

func (s *stack) run(program string, options corbel.RunOptions) *corbel.Summary {
	s.Helper()
	summary, err := s.try(program, options)
	s.must(err)
	return summary
}

func (s *stack) up(program string) *corbel.Summary {
	s.Helper()
	return s.run(program, corbel.RunOptions{})
}

func (s *stack) expectSaid(texts ...string) {
	s.Helper()
	for _, text := range texts {
		if !strings.Contains(s.said(), text) {
			s.Errorf("no message has %q:\n%s", text, s.said())
		}
	}
}

func (s *stack) record(summary *corbel.Summary, name string) *state.Record {
	s.Helper()
	for _, step := range summary.Steps {
		if step.URN.Name() == name && step.Next != nil {
			return step.Next
		}
	}
	s.Fatalf("no step is about %s", name)
	return nil
}

func (s *stack) expectOutput(summary *corbel.Summary, name, want string) {
	s.Helper()
	if got := summary.Outputs.Get(name).String(); got != want {
		s.Errorf("the output %s is %s, want %s", name, got, want)
	}
}

type integer struct {
	sdk.Resource
	Result sdk.Output[int]
}

// fixed is a number that only making a resource reveals.
func fixed(ctx *sdk.Context, name string, n sdk.Input[int], options ...sdk.Option) *integer {
	text := sdk.New[sdk.Resource](ctx, "random:RandomString", name, struct{ Length sdk.Input[int] }{n}, options...)
	return &integer{*text, sdk.Map(sdk.OutputOf[string](text, "result"), func(result string) int { return len(result) })}
}

func pet(ctx *sdk.Context, name string, prefix sdk.Input[string], options ...sdk.Option) *sdk.Resource {
	return sdk.New[sdk.Resource](ctx, "random:RandomPet", name, struct{ Prefix sdk.Input[string] }{prefix}, options...)
}
