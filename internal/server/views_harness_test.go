package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/testenv"
	"github.com/corbel-iac/corbel/provider"
	"github.com/corbel-iac/corbel/sdk"
)

func TestViewsAndRuns(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("it runs many updates")
	}
	runAll := func(t *testing.T, start func(t *testing.T, name string) (written, viewed *servertest.Service)) {
		for name, scenario := range map[string]func(*farm){
			"secrets": noViewHasASecret, "exposed": whatBecomesSecretIsHiddenInThePast, "status": statusFollowsTheStack, "diffs": diffsFollowTheHistory,
			"drift": driftIsAnnouncedOnce, "reports": reportsComeInAnyOrder, "tidy": oldRunsGo,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := &farm{T: t, home: t.TempDir()}
				f.written, f.viewed = start(t, name)
				f.stack = f.open(f.written.Admin)
				scenario(f)
			})
		}
	}
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		runAll(t, func(t *testing.T, _ string) (_, _ *servertest.Service) {
			service := servertest.Start(t, server.Options{})
			return service, service
		})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		shared := testenv.StartPostgres(t, "fsync=off", "max_connections=300")
		runAll(t, func(t *testing.T, name string) (_, _ *servertest.Service) {
			options := server.Options{Store: shared.URL() + "&schema=" + name}
			return servertest.Start(t, options), servertest.Start(t, options)
		})
	})
}

// farm is a stack that is written through one replica and viewed through another, with its provider's world.
type farm struct {
	*testing.T
	written, viewed *servertest.Service
	home            string
	stack           *corbel.Stack
	// repainted has the colours that were changed behind Corbel's back, by ID. during runs in a create.
	repainted sync.Map
	during    func()
}

type (
	farmConfig struct {
		Token string `corbel:"token,optional,secret"`
	}
	barnArgs struct {
		Name   string `corbel:"name,replace"`
		Colour string `corbel:"colour,optional"`
		Code   string `corbel:"code,optional"`
	}
	barnState struct {
		Key string `corbel:"key,secret"`
	}
	barnObject = provider.Object[barnArgs, barnState]
	// barns has each one's properties, by its resource's name.
	barns map[string]map[string]any
)

func (f *farm) provider() provider.Package {
	return provider.Package{Name: "farm", Members: []provider.Member{provider.Resource[farmConfig, barnArgs, barnState]{
		Token: "farm:Barn",
		Create: func(_ context.Context, config *farmConfig, args barnArgs) (string, barnState, error) {
			switch args.Colour {
			case "refused":
				return "", barnState{}, fmt.Errorf("the token %s may not use the code %q", config.Token, args.Code)
			case "lost":
				return "", barnState{}, provider.ErrUnknownOutcome
			case "slow":
				f.during()
			}
			return args.Name, barnState{"hush-made"}, nil
		},
		Read: func(_ context.Context, _ *farmConfig, known barnObject) (barnObject, error) {
			if colour, changed := f.repainted.Load(known.ID); colour == "unreadable" {
				return known, errors.New("the barn is locked")
			} else if changed {
				known.Args.Colour, known.State.Key = colour.(string), "hush-drifted"
			}
			return known, nil
		},
		Update: func(_ context.Context, _ *farmConfig, old barnObject, _ barnArgs) (barnState, error) {
			return old.State, nil
		},
		Delete: func(context.Context, *farmConfig, barnObject) error { return nil },
	}.Member()}}
}

func (f *farm) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *farm) open(token string) *corbel.Stack {
	f.Helper()
	w, err := corbel.Open(corbel.Options{
		Home: f.home, Backend: f.written.Backend(token), Project: &corbel.Project{Name: "shop"}, SecretsProvider: "keyfile",
		Providers: []provider.Package{f.provider()}, Program: barns{}.program,
	})
	f.must(err)
	f.Cleanup(func() { f.must(w.Close()) })
	stack, err := w.EnsureStack(f.Context(), "dev")
	f.must(err)
	return stack
}

func (b barns) program(ctx *sdk.Context) error {
	for name, properties := range b {
		sdk.New[sdk.Resource](ctx, "farm:Barn", name, properties)
	}
	return nil
}

func (f *farm) up(program sdk.Program) error {
	_, err := f.stack.Up(f.Context(), corbel.RunOptions{Program: program})
	return err
}

func (f *farm) plan(program sdk.Program) {
	f.Helper()
	_, err := f.stack.Preview(f.Context(), corbel.RunOptions{Program: program, SavePlan: func(*corbel.Plan) error { return nil }})
	f.must(err)
}

func (f *farm) prune() {
	f.Helper()
	_, err := f.stack.PruneHistory(f.Context(), corbel.PruneOptions{Keep: 1})
	f.must(err)
}

// path lets "~" stand for the stack.
func (f *farm) path(format string, args ...any) string {
	return strings.Replace(fmt.Sprintf(format, args...), "~", "/stacks/"+f.stack.ID(), 1)
}

func viewOf[T any](f *farm, format string, args ...any) (answer T) {
	f.Helper()
	f.must(f.viewed.Call(f.viewed.Admin, "GET", f.path(format, args...), nil, &answer))
	return answer
}

// everyView gives the answers of all routes, each after its path.
func (f *farm) everyView() string {
	f.Helper()
	paths := []string{"/stacks", "~", "~/state", "~/updates", "~/runs", "/search?q=r"}
	for _, resource := range viewOf[api.State](f, "~/state").Resources {
		paths = append(paths, fmt.Sprint("~/resources/", resource.Key))
	}
	for _, update := range viewOf[[]api.Update](f, "~/updates") {
		paths = append(paths, fmt.Sprint("~/updates/", update.Number))
	}
	for _, run := range viewOf[[]api.Run](f, "~/runs") {
		paths = append(paths, "~/runs/"+run.ID)
	}
	var all strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&all, "%s %s\n", path, viewOf[json.RawMessage](f, "%s", path))
	}
	return all.String()
}

func (f *farm) database() *database.DB {
	db, err := database.Open(f.Context(), f.written.Store, nil)
	f.must(err)
	f.Cleanup(func() { f.must(db.Close()) })
	return db
}

func (f *farm) expect(what string, got any, want string) {
	f.Helper()
	if fmt.Sprint(got) != want {
		f.Errorf("%s:\n got %v\nwant %s", what, got, want)
	}
}
