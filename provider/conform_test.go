package provider_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/provider"
	"github.com/corbel-iac/corbel/sdk"
)

type none = struct{}

type userArgs struct {
	Name     string        `corbel:"name,replace" doc:"Its name."`
	Password string        `corbel:"password,secret" doc:"Its password."`
	Groups   []string      `corbel:"groups,optional" doc:"Its groups."`
	Idle     time.Duration `corbel:"idle,optional" doc:"How long it may idle."`
}

type userState struct {
	Home string `corbel:"home,replace" doc:"Its folder."`
}

type (
	user         = provider.Object[userArgs, userState]
	userResource = provider.Resource[none, userArgs, userState]
)

func soundUsers(users map[string]user) userResource {
	return userResource{
		Token: "dir:User", Doc: "A user.",
		Check: func(args userArgs) error {
			if args.Name == "root" {
				return errors.New("root is taken")
			}
			return nil
		},
		Create: func(_ context.Context, _ *none, args userArgs) (string, userState, error) {
			users[args.Name] = user{ID: args.Name, Args: args, State: userState{"/home/" + args.Name}}
			return args.Name, users[args.Name].State, nil
		},
		Read: func(_ context.Context, _ *none, known user) (user, error) {
			found, exists := users[known.ID]
			if found.Args.Password = known.Args.Password; !exists {
				return found, provider.ErrNotFound
			}
			return found, nil
		},
		Update: func(_ context.Context, _ *none, old user, args userArgs) (userState, error) {
			users[old.ID] = user{ID: old.ID, Args: args, State: old.State}
			return old.State, nil
		},
		Delete: func(_ context.Context, _ *none, old user) error { delete(users, old.ID); return nil },
	}
}

// heard collects what Conform reports.
type heard struct {
	*testing.T
	text string
}

func (h *heard) Errorf(format string, args ...any) { h.text += fmt.Sprintf(format, args...) + "\n" }

func TestConformCatchesBrokenProviders(t *testing.T) {
	const password = "hunter2-hunter2"
	for want, spoil := range map[string]func(r *userResource, sound userResource){
		"":                            func(*userResource, userResource) {},
		"dir:index:User has no Doc":   func(r *userResource, _ userResource) { r.Doc = "" },
		"Refused[0]: it was accepted": func(r *userResource, _ userResource) { r.Check = nil },
		"the error shows a secret": func(r *userResource, sound userResource) {
			r.Check = func(args userArgs) error {
				if sound.Check(args) != nil {
					return fmt.Errorf("bad: %+v", args)
				}
				return nil
			}
		},
		"Changes[0]: Read gives groups as []": func(r *userResource, _ userResource) {
			r.Update = func(_ context.Context, _ *none, old user, _ userArgs) (userState, error) { return old.State, nil }
		},
		"Update changed home": func(r *userResource, _ userResource) {
			r.Update = func(context.Context, *none, user, userArgs) (userState, error) { return userState{"/else"}, nil }
		},
		"panic: boom": func(r *userResource, _ userResource) {
			r.Update = func(context.Context, *none, user, userArgs) (userState, error) { panic("boom") }
		},
		"Read still finds it": func(r *userResource, _ userResource) {
			r.Delete = func(context.Context, *none, user) error { return nil }
		},
		"a second delete": func(r *userResource, sound userResource) {
			r.Delete = func(ctx context.Context, c *none, old user) error {
				if _, err := sound.Read(ctx, c, old); err != nil {
					return errors.New("404")
				}
				return sound.Delete(ctx, c, old)
			}
		},
		"must give provider.ErrNotFound": func(r *userResource, sound userResource) {
			r.Read = func(ctx context.Context, c *none, known user) (user, error) {
				found, _ := sound.Read(ctx, c, known)
				return found, nil
			}
		},
		"import: Read gives name": func(r *userResource, sound userResource) {
			r.Read = func(ctx context.Context, c *none, known user) (user, error) {
				found, err := sound.Read(ctx, c, known)
				found.Args.Name = known.Args.Name
				return found, err
			}
		},
		"home holds a secret": func(r *userResource, sound userResource) {
			r.Create = func(ctx context.Context, c *none, args userArgs) (string, userState, error) {
				id, _, err := sound.Create(ctx, c, args)
				return id, userState{"/home/" + args.Password}, err
			}
		},
		"the old object's ID": func(r *userResource, _ userResource) { r.Update = nil },
	} {
		t.Run(want, func(t *testing.T) {
			users, h := map[string]user{}, &heard{T: t}
			resource := soundUsers(users)
			spoil(&resource, soundUsers(users))
			provider.Conform(h, provider.Package{Name: "dir", Members: []provider.Member{resource.Member()}}, provider.Case{
				Type: "dir:User",
				Args: map[string]any{"name": "ada", "password": password, "groups": []string{}, "idle": "60s"},
				Changes: []any{
					userArgs{Name: "ada", Password: password, Groups: []string{"staff"}},
					userArgs{Name: "grace", Password: password},
				},
				Refused: []any{userArgs{Name: "root", Password: password}},
			})
			if !strings.Contains(h.text, want) || (want == "") != (h.text == "") || strings.Contains(h.text, password) {
				t.Errorf("want %q and no password in:\n%s", want, h.text)
			}
			if len(users) > 0 && want != "Read still finds it" {
				t.Errorf("it left %d objects", len(users))
			}
		})
	}
}

func taking[Config, Args, State any](token string) provider.Member {
	return provider.Resource[Config, Args, State]{
		Token:  token,
		Create: func(context.Context, *Config, Args) (id string, state State, err error) { return "x", state, nil },
		Delete: func(context.Context, *Config, provider.Object[Args, State]) error { return nil },
	}.Member()
}

func TestBadDefinitionsAreRefused(t *testing.T) {
	type tree struct{ Children []tree }
	type loop []loop
	type inner struct {
		A string `corbel:",replace"`
	}
	type outputs struct {
		sdk.Resource
		Plain string
	}
	build := func(*sdk.Context, string, none) (outputs, error) { return outputs{}, nil }
	for want, members := range map[string][]provider.Member{
		"tree holds itself":                                 {taking[none, tree, none]("p:R")},
		"loop holds itself":                                 {taking[none, struct{ L loop }, none]("p:R")},
		".C: a chan int cannot be":                          {taking[none, struct{ C chan int }, none]("p:R")},
		"map[int]string cannot be":                          {taking[none, none, struct{ M map[int]string }]("p:R")},
		"string must be a struct":                           {taking[none, string, none]("p:R")},
		"only a component can have":                         {taking[none, struct{ O sdk.Output[string] }, none]("p:R")},
		"content would be lost":                             {taking[none, struct{ R sdk.Resource }, none]("p:R")},
		"replace is for the outermost":                      {taking[none, struct{ I inner }, none]("p:R")},
		`"id" is the engine's own`:                          {taking[none, none, struct{ ID string }]("p:R")},
		`"version" is the engine's`:                         {taking[struct{ Version string }, none, none]("p:R")},
		`both have "a"`:                                     {taking[none, inner, inner]("p:R")},
		"a token is p:NAME":                                 {taking[none, none, none]("q:R"), {}},
		"two members have":                                  {taking[none, none, none]("p:R"), taking[none, none, none]("p:index:R")},
		"a package has one":                                 {taking[inner, none, none]("p:R"), taking[userState, none, none]("p:S")},
		"needs Create and Delete":                           {userResource{Token: "p:R"}.Member()},
		"needs Build":                                       {provider.Component(sdk.Component[none, outputs]{Token: "p:C"})},
		"must be an sdk.Output":                             {provider.Component(sdk.Component[none, outputs]{Token: "p:C", Build: build})},
		"p:index:R.a has no doc tag\np:index:R has no case": {taking[none, inner, none]("p:R")},
	} {
		h := &heard{T: t}
		if provider.Conform(h, provider.Package{Name: "p", Members: members}); !strings.Contains(h.text, want) {
			t.Errorf("want %q in:\n%s", want, h.text)
		}
	}
}
