package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/home"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/store"
)

const (
	// organization is the only one in a store, as in Pulumi's self-managed backends.
	organization = project.Organization
	firstStack   = "dev"
)

// ErrNoStack is wrapped by the error for a stack that the store does not have.
var ErrNoStack = store.ErrNotFound

// StackOptions say how to open a stack.
type StackOptions struct {
	// ConfigFile takes the place of the stack's own config file.
	ConfigFile string
	// CreateFirst creates the stack "dev" if the project has no stack and no stack file.
	CreateFirst bool
	// SecretsProvider is that of a stack that is created. Any other must have it already.
	SecretsProvider string

	// evenIfAway opens the note of a stack that has moved to another store, or a copy that is not in use.
	evenIfAway bool
}

// stackName is a stack's name within its project.
type stackName struct{ project, name string }

// parseStackName reads STACK, organization/STACK or ORGANIZATION/PROJECT/STACK.
func (w *Workspace) parseStackName(text string) (parsed stackName, err error) {
	parsed.project, parsed.name, err = project.ParseStackName(text, w.ProjectName)
	return parsed, err
}

var errNoSelection = errors.New("a project that has no files selects no stack: name the stack")

func (w *Workspace) selection() (home.Choice, error) {
	if w.inline() {
		return home.Choice{}, errNoSelection
	}
	found, err := w.project()
	if err != nil {
		return home.Choice{}, err
	}
	url, err := w.BackendURL()
	return w.home.Selection(found.Dir, url), err
}

// Selected is the name of the stack that PULUMI_STACK or Select picked, or "".
func (w *Workspace) Selected() (string, error) {
	if w.inline() {
		return "", nil
	}
	if name := w.getenv("PULUMI_STACK"); name != "" {
		return name, nil
	}
	choice, err := w.selection()
	if err != nil {
		return "", err
	}
	return choice.Get()
}

// Select makes a stack the one that commands in this project use. With "", none is.
func (w *Workspace) Select(ctx context.Context, name string) error {
	choice, err := w.selection()
	if err == nil && name != "" {
		var stack *Stack
		if stack, err = w.Stack(ctx, name, StackOptions{}); err == nil {
			name, err = stack.Name(), stack.requireProject()
		}
	}
	if err != nil {
		return err
	}
	return choice.Set(name)
}

// Stack opens a stack; with no name, the selected one. It refuses one whose config file and
// store disagree about which stack that is.
func (w *Workspace) Stack(ctx context.Context, name string, options StackOptions) (*Stack, error) {
	var err error
	if name == "" && w.inline() {
		return nil, errNoSelection
	} else if name == "" {
		if name, err = w.Selected(); err != nil {
			return nil, err
		}
	}
	if name == "" || (name == firstStack && options.CreateFirst) {
		files, stored, err := w.knownStacks(ctx)
		switch {
		case err != nil:
			return nil, err
		case len(files)+len(stored) == 0 && options.CreateFirst:
			return w.InitStack(ctx, firstStack, InitOptions{ConfigFile: options.ConfigFile, SecretsProvider: options.SecretsProvider})
		case name == "" && slices.Equal(files, []string{firstStack}) && (len(stored) == 0 || slices.Equal(stored, files)):
			name = firstStack
		case name == "":
			return nil, noSelection(files, stored)
		}
	}
	s, err := w.locate(ctx, name, options.ConfigFile)
	if err != nil {
		return nil, err
	}
	if err := s.find(ctx); err != nil && (!options.evenIfAway || s.stored.CheckPresent() == nil) {
		return nil, err
	}
	return s, cmp.Or(s.checkIdentity(ctx, options.ConfigFile == ""), s.checkProviderAsked(options.SecretsProvider))
}

func (w *Workspace) knownStacks(ctx context.Context) (files, stored []string, err error) {
	found, err := w.project()
	if err != nil {
		return nil, nil, err
	}
	paths, err := found.StackFiles()
	if err != nil {
		return nil, nil, err
	}
	opened, err := w.openStore(ctx)
	if err != nil {
		return nil, nil, err
	}
	stacks, unreadable, err := store.SplitUnreadable(opened.List(ctx, found.Name))
	for _, stack := range stacks {
		stored = append(stored, stack.Name)
	}
	for _, stack := range unreadable {
		stored = append(stored, stack.Name)
	}
	return slices.Sorted(maps.Keys(paths)), stored, err
}

func noSelection(files, stored []string) error {
	problem := diag.Diagnostic{Message: "no stack is selected"}
	switch {
	case len(stored) > 0:
		return problem.WithHint("The store has %s for a project of this name. Pick one with `corbel stack select NAME` or --stack, "+
			"or make one with `corbel stack init NAME`.", strings.Join(stored, ", "))
	case len(files) > 0:
		return problem.WithHint("This folder has config for %s, and the store has none of them. %s", strings.Join(files, ", "), lostStackAdvice("NAME"))
	}
	return problem.WithHint("Make one with `corbel stack init NAME`.")
}

func lostStackAdvice(initArguments string) string {
	return "If its state is in another store, run `corbel login URL`; from there, `corbel stack move --to URL` can bring it here. " + adoptAdvice +
		" To start afresh, with nothing deployed, run `corbel stack init " + initArguments + "`."
}

// locate gathers what a stack's name leads to, without asking the store whether it exists.
func (w *Workspace) locate(ctx context.Context, name, configFile string) (*Stack, error) {
	parsed, err := w.parseStackName(name)
	if err != nil {
		return nil, err
	}
	s := &Stack{workspace: w.about(parsed.name), stored: store.Stack{Project: parsed.project, Name: parsed.name}}
	if s.store, err = w.openStore(ctx); err != nil {
		return nil, err
	}
	found, err := w.optionalProject()
	if err != nil || found == nil || found.Name != parsed.project {
		return s, err
	}
	if s.project = found; found.Inline && configFile != "" {
		return nil, errNoConfigFiles
	}
	if s.configPath = w.absolute(configFile); configFile == "" {
		if s.configPath, err = found.StackFile(parsed.name); err != nil {
			return nil, err
		}
	}
	s.config, err = config.Load(s.configPath, cmp.Or(configFile, filepath.Base(s.configPath)), found.Name)
	s.namedConfig = configFile != ""
	return s, err
}

// missingStack keeps the words by which Pulumi's Automation API libraries recognise it.
type missingStack struct{ diag.Diagnostic }

func (m missingStack) Unwrap() []error { return []error{m.Diagnostic, ErrNoStack} }

func (s *Stack) find(ctx context.Context) error {
	stored, err := s.store.Find(ctx, s.stored.Project, s.stored.Name)
	if !errors.Is(err, store.ErrNotFound) {
		s.stored = stored
		return cmp.Or(err, stored.CheckPresent())
	}
	url, _ := s.workspace.BackendURL() // it opened, so it has one
	problem := diag.Errorf(diag.Pos{}, "no stack named '%s' found in the store %s", s.Name(), url)
	if s.workspace.inline() {
		return missingStack{problem}
	} else if own, _ := s.workspace.ProjectName(); own != s.Project() {
		return missingStack{problem.WithHint("It was looked for in the project %s. `corbel stack ls --all` lists the stacks of every project.", s.Project())}
	} else if s.config == nil || !s.config.Exists() {
		return missingStack{problem.WithHint("`corbel stack ls` lists the stacks, and `corbel stack init %s` makes this one.", s.Name())}
	}
	arguments := s.Name()
	if s.config.Settings().StackID != "" {
		arguments += " --force"
	}
	problem.Pos, problem.Message = s.config.Pos(""), problem.Message+", although it has this config file"
	return missingStack{problem.WithHint("%s", cmp.Or(s.adviseOnOwner(ctx), lostStackAdvice(arguments)))}
}

// checkIdentity stops a config file from being applied to another stack of the same name.
func (s *Stack) checkIdentity(ctx context.Context, ownFile bool) error {
	if s.config == nil {
		return nil
	} else if s.project.Inline {
		return s.checkMadeInline()
	}
	settings := s.config.Settings()
	if s.stored.Inline && settings.StackID == "" {
		return diag.Errorf(diag.Pos{}, "stack '%s' was made by an application that embeds Corbel, and this folder has only its project's name in common with it", s.Name()).
			WithHint("An update from here would delete its resources. Give this project another name, or take the stack over with `corbel stack init %s --force`.", s.Name())
	}
	// Pulumi's files have no id, but their salt or encrypted key is as good as one.
	salt := cmp.Or(settings.EncryptedKey, settings.EncryptionSalt)
	foreignSalt := ownFile && settings.StackID == "" && salt != "" && salt != s.stored.Secrets.State && !s.fileIsOld()
	if !foreignSalt && (settings.StackID == "" || settings.StackID == s.stored.ID) {
		return nil
	}
	url, _ := s.workspace.BackendURL()
	return diag.Errorf(s.config.Pos(""), "this file belongs to another stack (id %s) than the '%s' in the store %s (id %s)",
		cmp.Or(settings.StackID, "unknown"), s.Name(), url, s.stored.ID).
		WithHint("%s", cmp.Or(s.adviseOnOwner(ctx), fmt.Sprintf(
			"If its state is in another store, run `corbel login URL`. %s To tie the file to this store's stack, run `corbel stack init %s --force`.",
			adoptAdvice, s.Name())))
}

// listReadable lists the stacks that can be read, and warns of each other.
func (w *Workspace) listReadable(ctx context.Context, in store.Store, project string) ([]store.Stack, error) {
	stacks, unreadable, err := store.SplitUnreadable(in.List(ctx, project))
	for _, stack := range unreadable {
		w.report(diag.Warningf(diag.Pos{}, "%v", stack))
	}
	return stacks, err
}

// StackSummary is a stack in a list.
type StackSummary struct {
	Project, Name string
	Current       bool
	// LastUpdate is zero for a stack that has had none.
	LastUpdate       time.Time
	UpdateInProgress bool
	Resources        int
	Tags             map[string]string
}

// Stacks lists the project's stacks, or those of every project.
func (w *Workspace) Stacks(ctx context.Context, allProjects bool) ([]StackSummary, error) {
	own, err := w.ProjectName()
	if err != nil && (!allProjects || !errors.Is(err, project.ErrNotFound)) {
		return nil, err
	}
	opened, err := w.openStore(ctx)
	if err != nil {
		return nil, err
	}
	filter, selected := own, ""
	if allProjects {
		filter = ""
	}
	if own != "" {
		if selected, err = w.Selected(); err != nil {
			return nil, err
		}
	}
	stacks, err := w.listReadable(ctx, opened, filter)
	stacks = slices.DeleteFunc(stacks, func(stack store.Stack) bool {
		away := stack.CheckPresent()
		if away != nil {
			w.report(diag.Warningf(diag.Pos{}, "%s: %s", stack.Project, diag.From(away)[0].Message))
		}
		return away != nil
	})
	summaries := make([]StackSummary, len(stacks))
	for i, stack := range stacks {
		latest, historyErr := journal.History(ctx, opened, stack.ID, 1)
		holder, holderErr := opened.Holder(ctx, stack.ID)
		summaries[i] = StackSummary{
			Project: stack.Project, Name: stack.Name, Current: stack.Project == own && stack.Name == selected,
			UpdateInProgress: holder != nil, Tags: stack.Tags,
		}
		if err = errors.Join(err, historyErr, holderErr); len(latest) > 0 {
			summaries[i].LastUpdate, summaries[i].Resources = latest[0].Start, latest[0].Resources
		}
	}
	return summaries, err
}
