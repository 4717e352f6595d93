package corbel

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/catalog"
	"github.com/corbel-iac/corbel/internal/providers/simulated"
	"github.com/corbel-iac/corbel/internal/providers/unordered"
	"github.com/corbel-iac/corbel/internal/rules"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Problem is an error or a warning, with its place.
type Problem = diag.Diagnostic

// ValidateOptions say which config a program is validated with.
type ValidateOptions struct {
	// Stack need not exist. Without one, it is the selected stack, or else each that has a config file.
	Stack string
	// ConfigFile takes the place of the stack's own config file.
	ConfigFile string
}

// Validate finds what is wrong with the project, in the order of the source. It needs no
// credentials, key or state, and changes nothing. Its error says that it could not look.
func (w *Workspace) Validate(ctx context.Context, options ValidateOptions) ([]Problem, error) {
	found, err := w.project()
	if errors.Is(err, project.ErrNotFound) {
		return nil, err
	} else if err != nil {
		return diag.From(err), nil
	}
	names, err := w.stacksToValidate(found, options)
	if err != nil {
		return nil, err
	}
	_, problems := w.loadMigrations(found, &migrate.Ledger{})
	for _, name := range names {
		more, err := w.validate(ctx, found, name, options.ConfigFile)
		problems = slices.Concat(problems, more, diag.From(err))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Stacks, and the passes over a program, meet the same problem.
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Error(), b.Error()), cmp.Compare(a.Severity, b.Severity))
	})
	problems = slices.CompactFunc(problems, func(a, b Problem) bool { return a.Error() == b.Error() })
	problems.Sort()
	return problems, nil
}

// stacksToValidate gives the empty name if the project has no stack yet.
func (w *Workspace) stacksToValidate(of *project.Project, options ValidateOptions) (names []string, err error) {
	name := options.Stack
	if name == "" {
		if name, err = w.Selected(); err != nil {
			return nil, err
		}
	}
	if name != "" || options.ConfigFile != "" {
		parsed, err := w.parseStackName(cmp.Or(name, firstStack))
		if err == nil && parsed.project != of.Name {
			err = (&Stack{stored: store.Stack{Project: parsed.project}}).requireProject()
		}
		return []string{parsed.name}, err
	}
	files, err := of.StackFiles()
	if len(files) == 0 {
		return []string{""}, err
	}
	return slices.Sorted(maps.Keys(files)), err
}

// validate keeps the errors and warnings of one stack's validation, and passes on the other
// messages, such as what the program prints.
func (w *Workspace) validate(ctx context.Context, of *project.Project, name, configFile string) (problems diag.List, err error) {
	collecting := w.withEvents(func(e Event) {
		switch message, ok := e.(event.Message); {
		case !ok || message.Diagnostic.Undecided:
		case message.Diagnostic.Severity <= diag.Warning:
			problems = append(problems, message.Diagnostic)
		default:
			w.emit(e)
		}
	})
	s := &Stack{workspace: collecting, project: of, stored: store.Stack{Project: of.Name, Name: cmp.Or(name, firstStack)}}
	settings, found, err := s.configWithoutKey(configFile, name != "")
	if err == nil {
		err = s.previewAlone(ctx, settings)
	}
	return slices.Concat(problems, found, of.Problems, s.rules().problems), err
}

// previewAlone previews from an empty state, against simulated providers. The stack needs no store.
func (s *Stack) previewAlone(ctx context.Context, settings value.Value) (err error) {
	standIns := settings.ContainsUnknown() && (!s.runsYAML(RunOptions{}) || s.project.Runtime.Compiler != "")
	if standIns {
		settings = withStandIns(s.project, settings)
	}
	code := s.code(settings)
	sources := s.workspace.catalogOptions(s.project, code)
	sources.KeepLock = true
	packages := catalog.New(sources)
	defer func() { err = errors.Join(err, packages.Close(), code.Close()) }()

	options := s.engineOptions(event.KindUpdate, settings, simulated.New(packages, simulated.Options{Unknown: true}), RunOptions{})
	options.Validating, options.Refresh, options.Secrets = true, false, code.secrets
	guard, guarded := options.Loader.(*rules.Guard)
	if guarded {
		options.Rules = guard.CheckDeclared
	}
	if options.Program, err = code.program(RunOptions{}, nil); err != nil {
		return err
	}
	if standIns {
		options.Program = hidingStandIns{options.Program}
	}
	running := engine.New(options)
	if preview := running.Preview(ctx, state.New()).Summary; preview.Outcome == event.Succeeded {
		used := map[string]bool{}
		for _, step := range preview.Steps {
			used[urn.Package(step.Type)] = true
		}
		for _, problem := range unordered.Strays(s.project.Unordered, slices.AppendSeq(slices.Sorted(maps.Keys(used)), maps.Keys(s.project.Packages))) {
			code.report(problem)
		}
	}
	if guarded {
		for _, problem := range guard.Review(ctx, slices.Sorted(maps.Keys(s.project.Packages))) {
			code.report(problem)
		}
	}
	return running.Close()
}

// configWithoutKey leaves secrets unknown, and unless the stack is named, also what it has yet to set.
func (s *Stack) configWithoutKey(configFile string, named bool) (settings value.Value, problems diag.List, err error) {
	if s.project.Inline && configFile != "" {
		return settings, nil, errNoConfigFiles
	}
	if s.configPath, s.namedConfig = s.workspace.absolute(configFile), configFile != ""; !s.namedConfig {
		s.configPath, err = s.project.StackFile(s.Name())
	}
	if err == nil {
		s.config, err = config.Load(s.configPath, cmp.Or(configFile, filepath.Base(s.configPath)), s.Project())
	}
	if err == nil {
		err = s.requireConfig()
	}
	if err != nil {
		return settings, nil, err
	}
	if settings, problems = config.Resolve(s.project, s.config, secret.Locked); !named || s.project.Inline {
		problems = nil
	} else if !s.config.Exists() {
		problems = append(problems, diag.Warningf(diag.Pos{}, "the stack '%s' has no config file, so only the project's defaults are checked", s.Name()))
	}
	return settings, append(problems, s.unknownSettings(settings)...), nil
}

// standIn takes the place of unknown config in a program that cannot be given unknowns. It
// reads as a string, a number and JSON.
const standIn = "740213596821"

func withStandIns(of *project.Project, settings value.Value) value.Value {
	for _, decl := range of.Config {
		key := decl.FullKey(of.Name)
		if unknown := settings.Get(key); unknown.IsUnknown() && decl.Type != nil {
			typed := map[value.Kind]value.Value{value.KindBool: value.Bool(false), value.KindList: value.List(), value.KindMap: value.Map()}
			if empty, found := typed[decl.Type.Kind]; found {
				settings = settings.With(key, empty.MarkedLike(unknown))
			}
		}
	}
	return settings.Transform(func(node value.Value) value.Value {
		if node.IsUnknown() {
			return value.String(standIn).MarkedLike(node)
		}
		return node
	})
}

// hidingStandIns keeps providers and rules from judging what a program made of a stand-in.
type hidingStandIns struct{ program.Program }

func (h hidingStandIns) Run(ctx context.Context, monitor program.Monitor) error {
	hide := func(all value.Value) value.Value {
		return all.WithChildren(func(property value.Value) value.Value {
			return property.Transform(func(node value.Value) value.Value {
				if node.IsSecret() || strings.Contains(node.Text(), standIn) {
					return value.Unknown().MarkedLike(node)
				}
				return node
			})
		})
	}
	monitor.AddTransform(func(_ context.Context, goal program.Goal) (program.Goal, error) {
		goal.Inputs = hide(goal.Inputs)
		return goal, nil
	})
	monitor.AddInvokeTransform(func(_ context.Context, call program.Call) (program.Call, error) {
		call.Args = hide(call.Args)
		return call, nil
	})
	return h.Program.Run(ctx, monitor)
}
