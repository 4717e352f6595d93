package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/sdk"
)

func (f *farm) lacks(what, text string, unwanted ...string) {
	f.Helper()
	for line := range strings.Lines(text) {
		if at := slices.IndexFunc(unwanted, func(part string) bool { return strings.Contains(line, part) }); at >= 0 {
			f.Errorf("%s holds %q: %.3000q", what, unwanted[at], line)
		}
	}
}

func (f *farm) shows(text string, wanted ...string) {
	f.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			f.Errorf("no view has %s:\n%s", part, text)
		}
	}
}

// storesNo looks at the reports, and on SQLite at every byte of the service's folder.
func (f *farm) storesNo(text string) {
	f.Helper()
	rows, err := database.All(f.Context(), f.database(), database.Column[string],
		"SELECT events FROM service.run_chunks UNION ALL SELECT body FROM service.runs UNION ALL SELECT body FROM service.drift UNION ALL SELECT body FROM service.notices")
	f.must(err)
	f.lacks("a row", strings.Join(rows, "\n"), text)
	if dir, local := strings.CutPrefix(f.written.Store, "file://"); local {
		files, _ := filepath.Glob(filepath.Join(dir, "*.db*"))
		for _, file := range files {
			if data, _ := os.ReadFile(file); strings.Contains(string(data), text) {
				f.Errorf("%s holds %q", filepath.Base(file), text)
			}
		}
	}
}

// Each secret starts with "hush".
func noViewHasASecret(f *farm) {
	program := func(colour, name string) sdk.Program {
		return func(ctx *sdk.Context) error {
			code := sdk.Config[string](ctx, "code")
			plain, err := code.Get(ctx)
			ctx.Warnf("the program logs %s", plain)
			barn := sdk.New[sdk.Resource](ctx, "farm:Barn", "barn", map[string]any{"name": sdk.Known(name).Secret(), "colour": colour, "code": code})
			ctx.Export("nested", map[string]any{"open": "daylight", "keys": []any{sdk.OutputOf[string](barn, "key"), barn.ID()}})
			return err
		}
	}
	f.stack = f.stack.WithConfig(map[string]any{"code": corbel.Secret("hush-code"), "farm:token": corbel.Secret("hush-token")})
	f.plan(program("red", "hush-id"))
	_, err := f.stack.Up(f.Context(), corbel.RunOptions{Program: program("red", "hush-id"), Message: "the code is hush-code"})
	f.must(err)
	f.repainted.Store("hush-id", "green")
	_, err = f.stack.Drift(f.Context(), corbel.DriftOptions{})
	f.must(err)
	f.stack = f.stack.WithConfig(map[string]any{"code": corbel.Secret("hush-next"), "farm:token": corbel.Secret("hush-token")})
	f.plan(program("blue", "hush-other"))
	f.must(f.up(program("blue", "hush-other")))
	f.plan(barns{}.program)
	for _, failing := range []sdk.Program{
		program("refused", "hush-third"), program("lost", "hush-fourth"),
		func(*sdk.Context) error { return fmt.Errorf("the program fails with %s", "hush-next") },
	} {
		if f.up(failing) == nil {
			f.Fatal("an update that must fail succeeded")
		}
	}

	stored := send(f.T, f.viewed, "GET /api/v1/store"+f.path("~/history"), nil, bearer(f.viewed.Admin)).body
	unwanted := []string{"hush", "ciphertext", "4dabf18193072939515e22adb298388d"}
	for _, match := range regexp.MustCompile(`"ciphertext":"([^"]{20})`).FindAllStringSubmatch(stored, -1) {
		unwanted = append(unwanted, match[1])
	}
	views := f.everyView()
	f.lacks("a view", views, unwanted...)
	f.shows(views, `"id":"[secret]"`, `"token":"[secret]"`, `"keys":["[secret]","[secret]"],"open":"daylight"`, "the code is [secret]", "the program logs [secret]",
		`the token [secret] may not use the code \"[secret]\"`, "the program fails with [secret]", `"status":"drifted"`, `"action":"creating"`)
	f.storesNo("hush")
	for query, want := range map[string]int{"hush": 0, "secret": 0, "BARN+farm": 1} {
		f.expect("matches of "+query, len(viewOf[api.Found](f, "/search?q=%s", query).Matches), fmt.Sprint(want))
	}
	f.expect("ciphertexts were found", len(unwanted) > 10, "true")
}

// Each value that becomes secret starts with "oops".
func whatBecomesSecretIsHiddenInThePast(f *farm) {
	program := func(colour string, hidden bool) sdk.Program {
		return func(ctx *sdk.Context) error {
			mark := func(text string) sdk.Output[string] {
				if hidden {
					return sdk.Known(text).Secret()
				}
				return sdk.Known(text)
			}
			var options []sdk.Option
			if hidden {
				options = append(options, sdk.SecretOutputs("code"))
			}
			setting, err := sdk.Config[string](ctx, "setting").Get(ctx)
			ctx.Warnf("the setting is %s", setting)
			sdk.New[sdk.Resource](ctx, "farm:Barn", "barn", map[string]any{"name": mark("oops-id"), "colour": colour, "code": mark("oops-" + strings.Repeat("long ", 30))})
			sdk.New[sdk.Resource](ctx, "farm:Barn", "shed", map[string]any{"name": "shed", "code": "oops-output-only"}, options...)
			ctx.Export("list", []any{"daylight", mark("oops-export")})
			return err
		}
	}
	f.stack = f.stack.WithConfig(map[string]any{"setting": "oops-config"})
	f.plan(program("red", false))
	f.must(f.up(program("red", false)))
	f.must(f.up(program("blue", false)))
	f.shows(f.everyView(), "oops-id", "oops-long", "oops-output-only", "oops-export", "the setting is oops-config")

	f.stack = f.stack.WithConfig(map[string]any{"setting": corbel.Secret("oops-config")})
	f.must(f.up(program("blue", true)))
	views := f.everyView()
	f.lacks("a view before the prune", views, "oops")
	f.shows(views, `~ colour: \"red\" =\u003e \"blue\"`, "daylight", `~ code: [secret] =\u003e [secret]`)
	f.expect("matches", len(viewOf[api.Found](f, "/search?q=oops").Matches), "0")
	f.must(f.stack.ChangeSecretsProvider(f.Context(), corbel.ChangeSecretsOptions{Provider: "keyfile"}))
	f.lacks("a view under a new key", f.everyView(), "oops")

	f.prune()
	f.lacks("a view after the prune", f.everyView(), "oops")
	f.expect("runs after the prune", viewOf[[]api.Run](f, "~/runs"), "[]")
	for _, text := range []string{"oops-id", "oops-long", "oops-export", "oops-config"} {
		f.storesNo(text)
	}
}

func statusFollowsTheStack(f *farm) {
	is := func(want string) {
		f.Helper()
		for _, stack := range append(viewOf[[]api.Stack](f, "/stacks"), viewOf[api.Stack](f, "~")) {
			got := stack.Status
			if stack.Latest != nil {
				got += fmt.Sprint(" ", stack.Latest.Number, " ", stack.Latest.Result)
			}
			f.expect("the status", got+stack.Problem, want)
		}
	}
	is("empty")
	f.during = func() { is("running 1 running") }
	f.must(f.up(barns{"a": {"name": "a", "colour": "slow"}}.program))
	is("succeeded 1 succeeded")
	_ = f.up(barns{"b": {"name": "b", "colour": "refused"}}.program)
	is("failed 2 failed")
	_ = f.up(barns{"b": {"name": "b", "colour": "lost"}}.program)
	is("needs-recovery 3 failed")
	_, err := f.stack.SetMark(f.Context(), corbel.Protected, true, "a")
	f.must(err)
	is("needs-recovery 4 succeeded")
	_, err = f.stack.Recover(f.Context(), corbel.RecoverOptions{Drop: []string{"b"}})
	f.must(err)
	is("succeeded 5 succeeded")

	f.during = func() {
		_ = f.viewed.Call(f.viewed.Admin, "POST", "/store"+f.path("~/cancellation"), api.Cancellation{Force: true}, nil)
	}
	_ = f.up(barns{"a": {"name": "a", "colour": "slow"}, "c": {"name": "c", "colour": "slow"}}.program)
	is("interrupted 6 interrupted")
	f.expect("open operations", len(viewOf[api.State](f, "~/state").Pending), "1")

	stranger := f.written.Token("other=admin")
	for _, path := range []string{"/stacks", "/search?q=barn"} {
		f.lacks("another project's view", send(f.T, f.viewed, "GET /api/v1"+path, nil, bearer(stranger)).body, "shop")
	}
}

func diffsFollowTheHistory(f *farm) {
	changed := func(number int, want string) {
		f.Helper()
		d := viewOf[api.Difference](f, "~/updates/%d", number)
		var steps []string
		for _, step := range d.Steps {
			steps = append(steps, fmt.Sprint(step.Name, " ", step.Op, step.Lines))
		}
		slices.Sort(steps)
		f.expect(fmt.Sprint("update ", number), fmt.Sprint(d.Update.Kind, steps, d.Unchanged, d.Update.Run != "", d.Problem != ""), want)
	}
	found := func(want string) {
		f.Helper()
		var urns []string
		for _, match := range viewOf[api.Found](f, "/search?q=barn").Matches {
			urns = append(urns, match.Resource.URN[:strings.Index(match.Resource.URN, "::")]+" "+match.Resource.ID)
		}
		slices.Sort(urns)
		f.expect("the search", urns, want)
	}
	hidden := map[string]any{"name": sdk.Known("hush").Secret()}
	f.must(f.up(barns{"a": {"name": "a1"}, "b": {"name": "b1"}, "c": {"name": "c1"}, "d": hidden}.program))
	const first = `update[a create[+ name: "a1"] b create[+ name: "b1"] c create[+ name: "c1"] d create[+ name: [secret]]] 0 true false`
	changed(1, first)
	f.must(f.up(barns{"a": {"name": "a1", "colour": "red"}, "b": {"name": "b2"}, "d": hidden}.program))
	const second = `update[a update[+ colour: "red"] b replace[~ id: "b1" => "b2" ~ name: "b1" => "b2"] c delete[  id: "c1"]] 1 true false`
	changed(2, second)
	_, err := f.stack.Rollback(f.Context(), corbel.RunOptions{})
	f.must(err)
	changed(3, `rollback[a update[- colour: "red"] b replace[~ id: "b2" => "b1" ~ name: "b2" => "b1"] c create[+ name: "c1"]] 1 true false`)
	found("[urn:pulumi:dev [secret] urn:pulumi:dev a1 urn:pulumi:dev b1 urn:pulumi:dev c1]")

	f.must(f.stack.Rename(f.Context(), "live"))
	found("[urn:pulumi:live [secret] urn:pulumi:live a1 urn:pulumi:live b1 urn:pulumi:live c1]")
	changed(1, first)
	changed(2, second)
	page := viewOf[[]api.Update](f, "~/updates?before=3&limit=1")
	f.expect("a page", fmt.Sprint(len(page), page[0].Number), "1 2")
	f.expect("a limited search", viewOf[api.Found](f, "/search?q=barn&limit=3").More, "true")

	f.must(f.up(barns{"a": {"name": "a1"}}.program))
	f.prune()
	changed(5, "update[] 0 false true")
	for path, want := range map[string]int{"~/updates/2": 404, "~/updates/0": 404, "~/updates/6": 404, "~/updates/x": 400, "~/resources/99": 404, "/search?q=+": 400} {
		f.expect(path, send(f.T, f.viewed, "GET /api/v1"+f.path("%s", path), nil, bearer(f.viewed.Admin)).status, fmt.Sprint(want))
	}
	f.must(f.up(barns{"a": {"name": "a1", "code": "x"}}.program))
	changed(6, `update[a update[+ code: "x"]] 0 true false`)

	gone := f.path("~/state")
	f.must(f.stack.Remove(f.Context(), corbel.RemoveOptions{Force: true}))
	f.expect("a removed stack", send(f.T, f.viewed, "GET /api/v1"+gone, nil, bearer(f.viewed.Admin)).code(), string(api.NoStack))
	left, _, err := database.One(f.Context(), f.database(), database.Column[int], "SELECT count(*) FROM service.run_chunks")
	f.expect("the removed stack's reports", fmt.Sprint(left, err), "0 <nil>")
	f.stack = f.open(f.written.Admin)
	found("[]")
	f.must(f.up(barns{"z": {"name": "z1"}}.program))
	changed(1, `update[z create[+ name: "z1"]] 0 true false`)
}
