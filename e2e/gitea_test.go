//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestGiteaExample(t *testing.T) {
	server, token := testenv.Gitea(t)
	t.Parallel()
	admin := giteaAccount{t: t, server: server, token: token}
	for name, check := range map[string]func(*giteaUser){
		"edit": giteaEdits, "replace": giteaReplacements, "drift": giteaDrift, "import": giteaImport, "paging": giteaPaging,
		"no-overlay": giteaWithoutOverlay, "rename": giteaRename,
		"access": func(u *giteaUser) { giteaWithoutAccess(u, admin.signUp(u.gitea.t, "stranger")) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newGiteaUser(t, admin, name+"-user")
			check(u)
			u.run("destroy", "--yes")
			u.gitea.hasNothing()
		})
	}
}

// giteaDeclared is the example in Gitea's own spelling.
var giteaDeclared = map[string]fields{
	"org":        {"full_name": "Acme Works", "visibility": "private"},
	"team":       {"name": "reviewers", "description": "They read every change", "units_map": fields{"repo.code": "read", "repo.pulls": "write", "repo.issues": "write"}},
	"repo":       {"name": "website", "description": "Our pages", "private": true, "has_wiki": false, "empty": false},
	"label":      {"name": "bug", "color": "ee0701"},
	"milestone":  {"title": "Launch", "due_on": "2030-06-01T23:59:59Z"},
	"webhook":    {"type": "gitea", "events": []any{"create", "delete", "push", "release"}, "config": fields{"url": "http://127.0.0.1:1/builds", "content_type": "json"}},
	"protection": {"rule_name": "release/*", "required_approvals": 1},
}

// giteaUnmanaged are fields that the example leaves to others.
var giteaUnmanaged = map[string]fields{
	"org":        {"description": "Since 1949", "website": "http://127.0.0.1/acme", "location": "Leeds"},
	"team":       {"can_create_org_repo": true},
	"repo":       {"website": "http://127.0.0.1/pages", "has_projects": false},
	"label":      {"description": "It is broken", "is_archived": true},
	"milestone":  {"description": "The first"},
	"webhook":    {"branch_filter": "main", "authorization_header": "Bearer set-by-hand"},
	"protection": {"block_on_outdated_branch": true, "protected_file_patterns": "*.lock"},
}

func (u *giteaUser) creates() map[string]giteaObject {
	u.t.Helper()
	u.run("up", "--yes")
	return u.gitea.has(giteaDeclared)
}

// editsAll changes every resource in place.
func (u *giteaUser) editsAll() {
	before := u.gitea.has(nil)
	u.edits("Acme Works", "Acme Ltd", "repo.issues: write", "repo.wiki: read", "Our pages", "All our pages", "#EE0701", "#00AABB",
		"title: Launch", "title: Relaunch", "/builds", "/deploys", "requiredApprovals: 1", "requiredApprovals: 2")
	u.previews(each("update", giteaKinds...)...)
	u.run("up", "--yes")
	renewed(u.gitea.t, before, u.gitea.has(map[string]fields{
		"org":        {"full_name": "Acme Ltd", "visibility": "private"},
		"team":       {"units_map": fields{"repo.code": "read", "repo.pulls": "write", "repo.wiki": "read"}},
		"repo":       {"description": "All our pages", "private": true},
		"label":      {"color": "00aabb"},
		"milestone":  {"title": "Relaunch"},
		"webhook":    {"events": before["webhook"].fields["events"], "config": fields{"url": "http://127.0.0.1:1/deploys", "content_type": "json"}},
		"protection": {"required_approvals": 2},
	}))
}

func giteaEdits(u *giteaUser) {
	u.secrets = append(u.secrets, "set-by-hand")
	u.previews(each("create", giteaKinds...)...)
	u.gitea.hasNothing()
	made := u.creates()
	if got, want := u.output("cloneUrl"), made["repo"].fields["clone_url"]; got != want {
		u.t.Errorf("the output is %q, want %q", got, want)
	}
	u.settled()
	for kind, others := range giteaUnmanaged {
		body := maps.Clone(others)
		for _, name := range []string{"name", "full_name", "due_on", "events"} { // Gitea clears some of what a PATCH leaves out
			body[name] = made[kind].fields[name]
		}
		u.gitea.call("PATCH", made[kind].path, body, nil)
	}
	u.run("preview", "--refresh", "--expect-no-changes")
	u.editsAll()
	u.gitea.has(giteaUnmanaged)
	u.settled()
	u.run("up", "--yes", "--refresh", "--expect-no-changes", "--verbose")
}

func giteaWithoutOverlay(u *giteaUser) {
	// Only the overlay can say that the order of several events means nothing.
	u.edits("    overlay: ./gitea.overlay.yaml\n", "", "[push, release, create, delete]", "[release]")
	u.run("up", "--yes")
	u.settled()
	u.editsAll()
	u.settled()

	u.patches(map[string]fields{"org": {"full_name": "Acme Ltd", "location": "Leeds"}})
	u.edits("Acme Ltd", "Acme plc", "hasWiki: false", "hasWiki: false\n      allowSquashMerge: false")
	u.run("up", "--yes").says("has also emptied location", "resend: true", "does not have allowSquashMerge")
}

func giteaReplacements(u *giteaUser) {
	before := u.creates()
	replaces := func(want map[string]fields, args []string, kinds ...string) {
		u.t.Helper()
		u.run(append([]string{"up", "--yes"}, args...)...)
		after := u.gitea.has(want)
		renewed(u.gitea.t, before, after, kinds...)
		before = after
		u.run("preview", "--refresh", "--expect-no-changes")
	}
	u.edits("license: MIT", "license: Apache-2.0")
	u.try("up", "--yes").exits(1).says("license", "--replace repo")
	u.try("up", "--yes", "--skip-preview").exits(1).says("license", "--replace repo")
	renewed(u.gitea.t, before, u.gitea.has(giteaDeclared))

	// What was in the repository goes with it, and must come back.
	replaces(giteaDeclared, []string{"--replace", "repo"}, "repo", "label", "milestone", "webhook", "protection")
	var license struct{ Content []byte }
	if u.gitea.call("GET", before["repo"].path+"/contents/LICENSE", nil, &license); !strings.Contains(string(license.Content), "Apache License") {
		u.t.Errorf("the new repository has the licence %.80q", license.Content)
	}

	u.edits("release/*", "stable/*", "type: gitea\n", "type: gogs\n")
	changed := map[string]fields{"protection": {"rule_name": "stable/*"}, "webhook": {"type": "gogs"}}
	replaces(changed, []string{"--replace", "team", "--replace", "label", "--replace", "milestone", "--replace", "webhook"},
		"team", "label", "milestone", "webhook", "protection")

	u.run("config", "set", "organisation", "successor")
	changed["org"] = fields{"username": "successor"}
	replaces(changed, nil, giteaKinds...)
}

func giteaDrift(u *giteaUser) {
	before := u.creates()
	u.patches(map[string]fields{
		"org": {"full_name": "Intruders"}, "team": {"name": "reviewers", "description": "Nobody reads"}, "repo": {"private": false},
		"label": {"color": "123456"}, "milestone": {"title": "Never"}, "webhook": {"events": []any{"fork"}}, "protection": {"required_approvals": 7},
	})
	u.previews()
	u.repairs("Intruders", "Nobody reads", "private", "123456", "Never", "fork", "requiredApprovals")
	renewed(u.gitea.t, before, u.gitea.has(giteaDeclared))

	for _, gone := range [][]string{{"team", "label"}, {"milestone", "webhook", "protection"}} {
		var reports []string
		for _, kind := range gone {
			u.gitea.call("DELETE", before[kind].path, nil, nil)
			reports = append(reports, kind+" (gitea:")
		}
		u.repairs(append(reports, "gone")...)
		u.gitea.has(giteaDeclared)
	}

	// No read has seen this one go, so its delete goes by the 404.
	u.gitea.call("DELETE", u.gitea.has(nil)["label"].path, nil, nil)
	u.run("destroy", "--yes", "--target", "label")
	u.creates()

	// So many at once look like the wrong account.
	u.gitea.call("DELETE", before["repo"].path, nil, nil)
	u.gitea.call("DELETE", before["org"].path, nil, nil)
	u.try("up", "--yes", "--refresh").exits(1).says("--accept-missing")
	u.gitea.hasNothing()
	u.run("refresh", "--yes", "--accept-missing")
	renewed(u.gitea.t, before, u.creates(), giteaKinds...)
	u.settled()
}

func giteaImport(u *giteaUser) {
	org := u.gitea.name + "-org"
	repo := "/repos/" + org + "/website"
	for _, object := range []struct {
		path string
		body fields
	}{
		{"/orgs", fields{"username": org, "full_name": "Acme Works", "visibility": "private", "location": "Leeds"}},
		{"/orgs/" + org + "/teams", fields{"name": "reviewers", "description": "They read every change",
			"includes_all_repositories": true, "units_map": giteaDeclared["team"]["units_map"]}},
		{"/orgs/" + org + "/repos", fields{"name": "website", "description": "Our pages", "private": true, "auto_init": true, "readme": "Default"}},
		{repo + "/contents/index.html", fields{"content": []byte("years of work"), "message": "Write the front page"}},
		{repo + "/labels", giteaDeclared["label"]},
		{repo + "/milestones", giteaDeclared["milestone"]},
		{repo + "/hooks", giteaDeclared["webhook"]},
		{repo + "/branch_protections", giteaDeclared["protection"]},
	} {
		u.gitea.call("POST", object.path, object.body, nil)
	}
	u.patches(map[string]fields{"repo": {"has_wiki": false}})
	before, head := u.gitea.has(giteaDeclared), u.gitea.list(repo + "/commits")[0]["sha"]
	u.try("up", "--yes").exits(1).says("exists already", "import: "+org)

	program := u.read("Pulumi.yaml")
	u.edits("    options:\n      deleteBeforeReplace: true", "   ")
	for kind, object := range before {
		id := strings.NewReplacer("/orgs/", "", "/teams/", "", "/repos/", "", "/labels/", "/", "/milestones/", "/", "/hooks/", "/", "/branch_protections/", "/").Replace(object.path)
		u.edits("\n  "+kind+":\n", fmt.Sprintf("\n  %s:\n    options: {import: %q}\n", kind, id))
	}
	// The program's licence is not the repository's, and is no change. The label's colour is spelt otherwise.
	u.previews(append(each("import", giteaKinds...), "update label")...)
	u.run("up", "--yes")
	u.settled()
	u.write("Pulumi.yaml", program)
	u.settled()
	u.editsAll()
	u.edits("license: MIT", "license: Apache-2.0")
	u.try("up", "--yes").exits(1).says("license", "--replace repo")
	renewed(u.gitea.t, before, u.gitea.has(nil))
	if commits := u.gitea.list(repo + "/commits"); len(commits) != 2 || commits[0]["sha"] != head {
		u.t.Errorf("the repository had two commits up to %s, and has %v", head, commits)
	}
}

func giteaRename(u *giteaUser) {
	before := u.creates()
	u.edits("name: website", "name: pages")
	u.run("up", "--yes", "--target", "repo")
	u.edits("#EE0701", "#00AABB")
	u.run("up", "--yes", "--refresh")
	renewed(u.gitea.t, before, u.gitea.has(map[string]fields{"repo": {"name": "pages"}, "label": {"color": "00aabb"}}))
	u.settled()

	// Someone else renames it. Nothing follows it there until the program does.
	u.patches(map[string]fields{"repo": {"name": "theirs"}})
	u.try("drift").exits(7).says("theirs")
	u.run("refresh", "--yes")
	u.try("destroy", "--yes", "--target", "repo", "--target-dependents").exits(1).says("redirect", "theirs")
	u.edits("name: pages", "name: theirs")
	u.run("up", "--yes")
	renewed(u.gitea.t, before, u.gitea.has(map[string]fields{"repo": {"name": "theirs"}}))
}

func giteaPaging(u *giteaUser) {
	repo, want := u.creates()["repo"].path, []string{"bug"}
	for i := range 64 { // a page has 30, and at most 50
		want = append(want, fmt.Sprint("area-", i))
		u.gitea.call("POST", repo+"/labels", fields{"name": want[i+1], "color": "ffffff"}, nil)
	}
	u.edits("outputs:\n", `variables:
  labels:
    fn::invoke:
      function: gitea:listLabels
      arguments: {owner: "${org.username}", repo: "${repo.name}"}
      return: items
outputs:
  labels: {fn::expr: "labels.map(label, label.name)"}
`)
	u.run("up", "--yes")
	var outputs struct{ Labels []string }
	u.run("stack", "output", "--json").decode(&outputs)
	slices.Sort(outputs.Labels)
	if slices.Sort(want); !slices.Equal(outputs.Labels, want) {
		u.t.Errorf("the function gave %q, want %q", outputs.Labels, want)
	}
}

func giteaWithoutAccess(u *giteaUser, stranger giteaAccount) {
	before := u.creates()
	records := u.records()
	if len(records) != len(giteaKinds) {
		u.t.Fatalf("the state has %q", records)
	}
	// From here on, a run has something to update and something to delete.
	program := u.read("Pulumi.yaml")
	u.edits("Our pages", "All our pages", program[strings.Index(program, "  milestone:"):strings.Index(program, "  webhook:")], "")
	pending := u.read("Pulumi.yaml")
	changesNothing := func(says string) {
		u.t.Helper()
		for _, args := range [][]string{{"up"}, {"up", "--refresh"}, {"refresh"}, {"destroy"}, {"destroy", "--continue-on-error"}, {"destroy", "--refresh"}} {
			u.try(append(args, "--yes")...).exits(1).says(says)
			if now := u.records(); !slices.Equal(now, records) {
				u.t.Fatalf("after %q, the state has %q, want %q", args, now, records)
			}
		}
		u.write("Pulumi.yaml", strings.Replace(pending, "All our pages", "Our pages", 1)) // only the delete
		u.try("up", "--yes").exits(1).says(says)
		if u.write("Pulumi.yaml", pending); !slices.Equal(u.records(), records) {
			u.t.Fatalf("after a delete, the state has %q, want %q", u.records(), records)
		}
		renewed(u.gitea.t, before, u.gitea.has(giteaDeclared))
		stranger.hasNothing()
	}
	u.uses(stranger.token)
	changesNothing("404")
	u.uses(u.gitea.withToken("narrow", "read:user").token)
	changesNothing("403")

	u.uses(u.gitea.withToken("doomed", "write:organization", "write:repository", "write:issue").token)
	u.write("Pulumi.yaml", program)
	u.run("up", "--yes", "--refresh")
	u.write("Pulumi.yaml", pending)
	u.gitea.call("DELETE", "/users/"+u.gitea.name+"/tokens/doomed", nil, nil)
	changesNothing("401")

	// A token that worked, until its user left the organisation.
	owners := fmt.Sprint("/teams/", u.gitea.list(before["org"].path + "/teams")[0]["id"])
	u.gitea.call("PUT", owners+"/members/"+stranger.name, nil, nil)
	u.uses(stranger.token)
	u.write("Pulumi.yaml", program)
	u.run("up", "--yes", "--refresh")
	u.write("Pulumi.yaml", pending)
	u.gitea.call("DELETE", before["org"].path+"/members/"+stranger.name, nil, nil)
	changesNothing("gone")

	u.uses(u.gitea.token)
	u.write("Pulumi.yaml", program)
	u.run("up", "--yes", "--refresh")
	renewed(u.gitea.t, before, u.gitea.has(giteaDeclared))
}
