package corbel

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/unordered"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
)

// runConfig resolves the stack's config, and gathers every problem known before a run starts.
func (s *Stack) runConfig(runsProgram bool, keyErr error) (value.Value, diag.List) {
	cipher := secret.Locked
	if keyErr == nil {
		cipher, keyErr = s.runCipher()
	}
	settings, unresolved := s.given.Resolve(s.project, s.config, cipher)
	problems := slices.Concat(s.project.Problems, s.rules().problems, diag.From(keyErr))
	if runsProgram {
		// Without a program, only providers' config matters, and the engine checks that.
		problems = append(problems, unresolved...)
	}
	return settings, append(problems, s.unknownSettings(settings)...)
}

func (s *Stack) unknownSettings(settings value.Value) (problems diag.List) {
	for _, field := range settings.Fields() {
		if name, own := strings.CutPrefix(field.Key, "pulumi:"); own && !slices.Contains([]string{"tags", "template", "disable-default-providers", "autonaming"}, name) {
			problems = append(problems, diag.Errorf(s.config.Pos(field.Key), "Corbel does not have the setting %s", field.Key))
		}
	}
	return problems
}

// applyConfigTags gives the stack the tags in its pulumi:tags setting.
func (s *Stack) applyConfigTags(ctx context.Context, writer *journal.Writer, settings value.Value) error {
	wanted := settings.Get("pulumi:tags")
	if parsed, err := value.ParseJSON([]byte(wanted.Text())); err == nil {
		wanted = parsed.MarkedLike(wanted)
	}
	if wanted.ContainsSecret() || (!wanted.IsNull() && wanted.Kind() != value.KindMap) {
		return diag.Errorf(s.config.Pos("pulumi:tags"), "pulumi:tags must be a map, with no secrets in it")
	}
	return s.describeTags(ctx, writer, func(tags map[string]string) {
		for _, field := range wanted.Fields() {
			tags[field.Key] = field.Value.Text()
		}
	})
}

func (s *Stack) engineOptions(kind event.Kind, settings value.Value, loader providers.Loader, options RunOptions) engine.Options {
	w := s.workspace
	refresh := s.project.RefreshAlways
	if options.Refresh != nil {
		refresh = *options.Refresh
	}
	rollsBack := kind == event.KindUpdate && *cmp.Or(options.RollbackOnFailure, &s.project.RollbackOnFailure)
	opaque := kind != event.KindRollback && kind != event.KindImport && !s.runsYAML(options)
	if kind == event.KindRollback || kind == event.KindImport { // to the engine, an update with another program
		kind = event.KindUpdate
	}
	return s.guarded(engine.Options{
		Kind: kind, Organization: organization, Project: s.Project(), Stack: s.Name(), Config: settings,
		Loader: unordered.Wrap(loader, s.project.Unordered),
		Dir:    s.project.ProgramDir, Env: w.options.Env, Verbose: w.options.Verbose,
		Selection: options.selection(), Binding: options.binding(), Reconfirm: options.Reconfirm,
		Parallel: options.Parallel, Refresh: refresh, AcceptMissing: options.AcceptMissing, RunProgram: options.RunProgram,
		Calls: s.project.Calls, Opaque: opaque, RollsBack: rollsBack, ContinueOnError: options.ContinueOnError,
		Events: w.emit, Secrets: &secret.Set{}, Abort: options.Abort, Timings: options.Timings,
	})
}

// withEngine gives work an engine for provider calls that run no program, and masks the
// secrets in its error.
func (s *Stack) withEngine(code *code, loader providers.Loader, work func(*engine.Engine) error) error {
	if err := s.checkProviderConfig(code.settings, nil); err != nil {
		return err
	}
	options := s.engineOptions(event.KindRefresh, code.settings, loader, RunOptions{})
	options.Secrets = code.secrets
	running := engine.New(options)
	problems := diag.From(errors.Join(work(running), running.Close()))
	for i, problem := range problems {
		problems[i] = running.Mask(problem)
	}
	return problems.Err()
}
