//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// giteaAccount asks Gitea directly, as one of its users.
type giteaAccount struct {
	t                   *testing.T
	server, name, token string
}

const giteaPassword = "only-on-loopback"

type fields = map[string]any

// call makes a request that must succeed, and decodes the answer into result, unless that is nil.
func (a giteaAccount) call(method, path string, body, result any) {
	a.t.Helper()
	sent, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.server+"/api/v1"+path, bytes.NewReader(sent))
	if err != nil {
		a.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if request.Header.Set("Authorization", "Bearer "+a.token); strings.Contains(path, "/tokens") { // no token manages tokens
		request.SetBasicAuth(a.name, giteaPassword)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		a.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && result != nil {
		err = json.Unmarshal(answer, result)
	}
	if err != nil || response.StatusCode >= 300 {
		a.t.Fatalf("Gitea answered %s %s with %s: %v\n%s", method, path, response.Status, err, answer)
	}
}

func (a giteaAccount) list(path string) (items []fields) {
	a.t.Helper()
	a.call("GET", path, nil, &items)
	return items
}

// signUp has an administrator make an ordinary user.
func (a giteaAccount) signUp(t *testing.T, name string) giteaAccount {
	a.t = t
	a.call("POST", "/admin/users", fields{"username": name, "email": name + "@example.test", "password": giteaPassword, "must_change_password": false}, nil)
	a.name = name
	return a.withToken("first", "write:organization", "write:repository", "write:issue", "write:user")
}

func (a giteaAccount) withToken(name string, scopes ...string) giteaAccount {
	var made struct{ Sha1 string }
	a.call("POST", "/users/"+a.name+"/tokens", fields{"name": name, "scopes": scopes}, &made)
	a.token = made.Sha1
	return a
}

// giteaObject is an object as Gitea's API lists it.
type giteaObject struct {
	path   string
	fields fields
}

// giteaWorld has objects by the name of their kind's resource in the example.
type giteaWorld map[string][]giteaObject

// giteaKinds are the example's resources, each after those that it is within.
var giteaKinds = []string{"org", "team", "repo", "label", "milestone", "webhook", "protection"}

// world is all that the account has, so it shows an object that was created twice.
func (a giteaAccount) world() giteaWorld {
	a.t.Helper()
	world := giteaWorld{}
	collect := func(kind, from, under, key string) {
		for _, item := range a.list(from) {
			if kind != "team" || item["name"] != "Owners" {
				world[kind] = append(world[kind], giteaObject{under + "/" + url.PathEscape(fmt.Sprint(item[key])), item})
			}
		}
	}
	collect("org", "/user/orgs", "/orgs", "username")
	collect("repo", "/users/"+a.name+"/repos", "/repos/"+a.name, "name")
	for _, org := range world["org"] {
		collect("team", org.path+"/teams", "/teams", "id")
		collect("repo", org.path+"/repos", "/repos"+strings.TrimPrefix(org.path, "/orgs"), "name")
	}
	for _, repo := range world["repo"] {
		collect("label", repo.path+"/labels", repo.path+"/labels", "id")
		collect("milestone", repo.path+"/milestones?state=all", repo.path+"/milestones", "id")
		collect("webhook", repo.path+"/hooks", repo.path+"/hooks", "id")
		collect("protection", repo.path+"/branch_protections", repo.path+"/branch_protections", "rule_name")
	}
	return world
}

// has wants exactly one object of each kind, with the given fields.
func (a giteaAccount) has(want map[string]fields) map[string]giteaObject {
	a.t.Helper()
	world, found := a.world(), map[string]giteaObject{}
	for _, kind := range giteaKinds {
		if len(world[kind]) != 1 {
			a.t.Fatalf("Gitea has %d objects for %s: %v", len(world[kind]), kind, world[kind])
		}
		found[kind] = world[kind][0]
		for name, value := range want[kind] {
			if got := found[kind].fields[name]; unordered(got) != unordered(value) {
				a.t.Errorf("in Gitea, %s has the %s %v, want %v", kind, name, got, value)
			}
		}
	}
	return found
}

func (a giteaAccount) hasNothing() {
	a.t.Helper()
	if world := a.world(); len(world) > 0 {
		a.t.Errorf("%s has %v in Gitea", a.name, world)
	}
}

// unordered is a value's text, which for a list does not depend on its order.
func unordered(value any) string {
	items, isList := value.([]any)
	if !isList {
		return fmt.Sprint(value)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	slices.Sort(texts)
	return fmt.Sprint(texts)
}

// renewed wants just the named kinds to be other objects than before.
func renewed(t *testing.T, before, after map[string]giteaObject, want ...string) {
	t.Helper()
	for _, kind := range giteaKinds {
		was, now := before[kind], after[kind]
		isNew := was.fields["id"] != now.fields["id"]
		if kind == "protection" { // it has no ID
			isNew = was.fields["rule_name"] != now.fields["rule_name"] || before["repo"].fields["id"] != after["repo"].fields["id"]
		}
		if isNew != slices.Contains(want, kind) {
			t.Errorf("%s is a new object: %t; it was at %s, and is at %s", kind, isNew, was.path, now.path)
		}
	}
}

// giteaUser has the example, and an account of their own on the server.
type giteaUser struct {
	*user
	gitea giteaAccount
	// secrets are what no output and no file may hold.
	secrets []string
}

func newGiteaUser(t *testing.T, admin giteaAccount, name string) *giteaUser {
	u := &giteaUser{user: example(t, "gitea"), gitea: admin.signUp(t, name)}
	u.edit("Pulumi.yaml", "http://127.0.0.1:3000", admin.server)
	u.edit("Pulumi.yaml", "default: acme", "default: "+name+"-org")
	u.run("stack", "init", "dev")
	u.run("config", "set", "gitea:baseUrl", admin.server)
	u.uses(u.gitea.token)
	t.Cleanup(func() {
		err := filepath.WalkDir(filepath.Dir(u.dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			u.keepsSecrets(path, string(data))
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
	return u
}

func (u *giteaUser) uses(token string) {
	u.secrets = append(u.secrets, token)
	u.run("config", "set", "--secret", "gitea:token", token)
}

func (u *giteaUser) keepsSecrets(where, text string) {
	u.t.Helper()
	for _, secret := range u.secrets {
		if strings.Contains(text, secret) {
			u.t.Errorf("%s holds the secret %s", where, secret)
		}
	}
}

func (u *giteaUser) try(args ...string) outcome {
	u.t.Helper()
	result := u.user.try(args...)
	u.keepsSecrets("the output of "+args[0], result.stdout+result.stderr)
	return result
}

func (u *giteaUser) run(args ...string) outcome {
	u.t.Helper()
	return u.try(args...).exits(0)
}

// edits takes pairs of a text in the program and its replacement.
func (u *giteaUser) edits(pairs ...string) {
	u.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		u.edit("Pulumi.yaml", pair[0], pair[1])
	}
}

// settled wants no changes, both before and after a read of everything.
func (u *giteaUser) settled() {
	u.t.Helper()
	u.run("preview", "--expect-no-changes")
	u.run("preview", "--refresh", "--expect-no-changes")
	u.run("drift").says("no drift")
}

// records lists the Gitea objects in the state, each by its resource's name and its ID.
func (u *giteaUser) records() []string {
	u.t.Helper()
	var exported struct {
		Deployment struct {
			Resources []struct{ URN, Type, ID string }
		}
	}
	u.run("stack", "export").decode(&exported)
	var records []string
	for _, r := range exported.Deployment.Resources {
		if strings.HasPrefix(r.Type, "gitea:") {
			records = append(records, r.URN[strings.LastIndex(r.URN, "::")+2:]+" "+r.ID)
		}
	}
	slices.Sort(records)
	return records
}

// patches changes objects behind Corbel's back.
func (u *giteaUser) patches(changes map[string]fields) {
	u.t.Helper()
	objects := u.gitea.has(nil)
	for _, kind := range slices.Sorted(maps.Keys(changes)) {
		u.gitea.call("PATCH", objects[kind].path, changes[kind], nil)
	}
}

func each(op string, kinds ...string) (steps []string) {
	for _, kind := range kinds {
		steps = append(steps, op+" "+kind)
	}
	return steps
}
