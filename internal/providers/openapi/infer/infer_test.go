package infer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

func forge() []*api.Operation {
	repo := object("Repository", "id# name topics*", field("owner", object("User", "id# login")))
	newRepo, label, team := object("NewRepo", "name! license topics*"), object("Label", "id# name"), object("Team", "id# name")
	rule := object("Rule", "branch_name rule_name")
	rule.Fields[0].Description = "Deprecated: true"
	old := op("POST /org/{org}/repos", newRepo, repo)
	old.Deprecated = true
	repoItem := item("/repos/{owner}/{repo}", object("EditRepo", "name topics* website"), repo)
	repoItem[0].Params[1].Description = "name of the repo"
	return slices.Concat(repoItem, item("/teams/{id}", object("EditTeam", "name"), team),
		item("/orgs/{org}/labels/{id}", object("EditLabel", "name"), label), item("/repos/{owner}/{repo}/labels/{id}", object("EditLabel", "name"), label),
		item("/repos/{owner}/{repo}/rules/{name}", nil, rule), item("/teams/{id}/repos/{org}/{repo}", nil, repo),
		[]*api.Operation{
			old, op("POST /orgs/{org}/repos", newRepo, repo), op("POST /user/repos", newRepo, repo), op("POST /repos/migrate", newRepo, repo),
			op("POST /repos/{owner}/{repo}/forks", newRepo, repo), op("POST /orgs/{id}/teams", object("NewTeam", "name!"), team),
			op("POST /orgs/{org}/labels", object("NewLabel", "name"), label), op("POST /repos/{owner}/{repo}/labels", object("NewLabel", "name"), label),
			op("POST /repos/{owner}/{repo}/rules", object("NewRule", "rule_name"), rule), op("GET /orgs/{org}/labels page limit", nil, listOf(label)),
		})
}

func TestResourcesAcrossPaths(t *testing.T) {
	ops := forge()
	for range 2 {
		pkg := mustInfer(t, api.Plain, "", ops)
		expect(t, summary(pkg),
			"Label {owner} {repo} {.id} owner!/ repo!/ name",
			"OrgLabel {org} {.id} org!/ name",
			"Repository {.owner.login} {.name name} org/ name! license~? topics website~",
			"Rule {owner} {repo} {.rule_name ruleName} owner!/ repo!/ ruleName/",
			"Team {.id} orgId!/ name!")
		var omitted []string
		for _, each := range pkg.Omitted {
			omitted = append(omitted, each.Path)
		}
		expect(t, slices.Sorted(slices.Values(omitted)), "[/org/{org}/repos /repos/migrate /repos/{owner}/{repo}/forks /teams/{id}/repos/{org}/{repo}]")
		expect(t, pkg.Resources[4].Outputs[0].Name, "teamId")
		slices.Reverse(ops)
	}
}

func TestBodies(t *testing.T) {
	widget := object("", "id^ name size# client_secret")
	wrapped := object("", "", field("data", object("Gadget", "id^ size#")))
	named := object("Thing", "name parts*")
	expect(t, summary(mustInfer(t, api.Plain, "", slices.Concat(
		item("/widgets/{widgetId}", widget, widget), item("/gadgets/{id}", wrapped, wrapped), item("/boxes/{name}", nil, object("Box", "name size#")),
		item("/things/{name}", named, named), item("/notes/{id}", object("", "parts*"), object("Note", "id parts#")),
		[]*api.Operation{
			op("POST /widgets", widget, widget), op("POST /gadgets", wrapped, wrapped), op("PUT /boxes/{name}", object("", "name size#"), nil),
			op("POST /things", named, named), op("POST /notes", object("", "parts*"), nil),
		}))),
		"Box {name} name!/ size", "Gadget {.data.id} size", "Note {.id} parts~", "Thing {.name name} name/ parts", "Widget {.id} name size clientSecret$")
}

func TestUnsureIsLeftOut(t *testing.T) {
	widget := object("Widget", "id name")
	broken := op("PATCH /widgets/{id}", nil, nil)
	broken.Problem = "a reference is broken"
	create := op("POST /widgets", widget, widget)
	for reason, ops := range map[string][]*api.Operation{
		"a reference is broken": append(item("/widgets/{id}", nil, widget), create, broken),
		"give the {widget}":     append(item("/widgets/{widget}", nil, widget), create),
		"give the {userId}":     append(item("/widgets/{userId}", nil, widget), create),
		"something other than":  append(item("/widgets/{id}", nil, widget), op("POST /widgets", widget, object("Job", "id"))),
		"give the {token}":      append(item("/keys/{token}", nil, object("Key", "token")), op("POST /keys", nil, nil)),
		"is not an object":      append(item("/widgets/{id}", nil, widget), op("POST /widgets", listOf(widget), nil)),
		"no path is known":      append(item("/shops/{id}/widgets/{name}", nil, widget), create),
		"it is an action":       append(item("/widgets/{id}", nil, widget), op("POST /shelves/{shelf}/widgets", object("", "id"), widget)),
		"could be at":           slices.Concat(item("/a/widgets/{id}", nil, widget), item("/b/widgets/{id}", nil, widget), []*api.Operation{create}),
	} {
		if pkg := mustInfer(t, api.Plain, "", ops); len(pkg.Resources) > 0 || !strings.Contains(fmt.Sprint(pkg.Omitted), reason) {
			t.Errorf("%s: found %q, and left out %v", reason, summary(pkg), pkg.Omitted)
		}
	}
}

func TestGoogle(t *testing.T) {
	topic, queue := object("Topic", "name labels kms"), object("Queue", "name rate# etag")
	topic.Field("kms").Immutable = "it is immutable"
	put, post := op("PUT /v1/projects/{projectsId}/topics/{topicsId}", topic, topic), op("POST /v1/projects/{projectsId}/queues queueId", queue, nil)
	put.ID, post.LongRunning = "p.topics.create", true
	pkg := mustInfer(t, api.Google, "", slices.Concat(
		item(put.Path, object("UpdateTopicRequest", "updateMask", field("topic", topic)), topic), item(post.Path+"/{queuesId}", nil, queue),
		[]*api.Operation{put, post, op("PATCH "+post.Path+"/{queuesId} updateMask", queue, nil)}))
	expect(t, summary(pkg), "Queue {project} {queueId .name$} project!/ queueId/ rate", "Topic {project} {topicId} project!/ topicId!/ labels kms/")
	r := pkg.Resources[1]
	expect(t, fmt.Sprint(r.Update.Method, *r.Mask, r.Input("labels").UpdateAt, r.Input("kms").UpdateAt, pkg.Shared), "PATCH{ [updateMask] [topic]} [topic labels] [] [{project }]")
}

func TestGoogleTakesNoOtherObjectsKey(t *testing.T) {
	cert, disk := object("SslCert", "print^ label"), object("Disk", "id^ size#")
	slow := op("POST /disks", disk, object("Operation", "id name status"))
	slow.LongRunning = true
	expect(t, summary(mustInfer(t, api.Google, "", slices.Concat(item("/certs/{print}", nil, cert), item("/disks/{id}", nil, disk),
		[]*api.Operation{slow, op("POST /certs", cert, object("Inserted", "kind", field("serverCaCert", cert)))}))), "")
}

func TestAzure(t *testing.T) {
	properties := field("properties", object("Properties", "tier isHnsEnabled type provisioningState"))
	properties.Flatten = true
	account := object("Account", "id name^ type^ location! tags", properties)
	account.Fields = append(account.Fields, field("encryption", object("", "keyType")))
	account.Field("encryption").Shape.Fields[0].Immutable = "x-ms-mutability has no update"
	path := "/groups/{group}/providers/Microsoft.Storage/storageAccounts/{accountName}"
	pkg := mustInfer(t, api.Azure, "", append(item(path, object("Tags", "tags"), account), op("PUT "+path, account, account)))
	expect(t, summary(pkg), "Account {group} {accountName} group!/ accountName!/ location!/ tags encryption tier isHnsEnabled/ type")
	expect(t, fmt.Sprint(pkg.Resources[0].Update.Method, pkg.Resources[0].Input("location").UpdateAt, pkg.Resources[0].Input("type").ReadAt), "PUT[location] [properties type]")
	expect(t, pkg.Resources[0].Input("encryption").Shape.Fields[0].Immutable, "")
	expect(t, summary(mustInfer(t, api.Azure, "", append(item("/disks/{name}", nil, account), op("PUT /disks/{name}", account, account)))),
		"Account {name} name!/ location!? tags encryption tier isHnsEnabled type")
}

func TestPaging(t *testing.T) {
	var lines []string
	for _, f := range mustInfer(t, api.Plain, "", []*api.Operation{
		op("GET /ants page limit", nil, listOf(text)), op("GET /bees offset", nil, object("", "total# data*")),
		op("GET /cats cursor", nil, object("", "data*", field("meta", object("", "next_cursor")))), op("GET /dogs page", nil, object("", "results* next")),
		op("GET /eels/{id} page", nil, object("", "id parts*")),
	}).Functions {
		lines = append(lines, fmt.Sprint(f.Token, " ", len(f.Inputs), f.Paging))
	}
	expect(t, strings.Join(lines, "\n"), "p:index:getEel 2 <nil>", "p:index:listAnts 1 &{[] [] []  page }", "p:index:listBees 0 &{[data] [] []   offset}",
		"p:index:listCats 0 &{[data] [] [meta next_cursor] cursor  }", "p:index:listDogs 1 &{[results] [next] []   }")
}

func TestTheWaysOfWebFrameworks(t *testing.T) {
	body, widget, bare := object("", "name"), object("Widget", "id name"), object("Widget", "name")
	uuid := object("Widget", "name", field("id", &api.Shape{Kind: text.Kind, Format: "uuid"}))
	wrapped := object("", "code# message request_id", field("data", widget))
	for _, c := range []struct {
		collection, item string
		created, read    *api.Shape
		want             string
	}{
		{"/widgets/", "/widgets/{pk}/", widget, widget, "Widget {.id} name"},
		{"/widgets.json", "/widgets/{id}.json", widget, widget, "Widget {.id} name"},
		{"/widgets", "/widgets/{widget_identifier}", widget, widget, "Widget {.id} name"},
		{"/widgets", "/widgets/{identifier}", nil, object("Widget", "id# name"), ""},
		{"/widgets", "/widgets/{uuid}", uuid, uuid, "Widget {.id} name"},
		{"/widgets", "/widgets/{uuid}", widget, widget, ""},
		{"/widgets", "/widgets/{id}", nil, object("Widget", "uuid name"), "Widget {.uuid} name"},
		{"/widgets", "/widgets/{id}", wrapped, wrapped, "Widget {.data.id} name"},
		{"/widgets", "/widgets/{id}", object("", "id success message"), widget, "Widget {.id} name"},
		{"/widgets", "/widgets/{id}", object("", "id status progress"), widget, ""},
		{"/widgets", "/widgets/{id}", nil, bare, "Widget {} name"},
		{"/widgets", "/widgets/{widget_key}", nil, bare, ""},
	} {
		create := op("POST "+c.collection, body, c.created)
		create.Locates = c.read == bare
		if got := summary(mustInfer(t, api.Plain, "", append(item(c.item, body, c.read), create))); got != c.want {
			t.Errorf("%s gives %q, want %q", c.item, got, c.want)
		}
	}
}

func TestAnIDThatEveryAnswerHasIsNotRequired(t *testing.T) {
	widget := object("Widget", "id! name!")
	for body, want := range map[*api.Shape]string{widget: "widgetId/", object("NewWidget", "id! name!"): "widgetId!/"} {
		expect(t, summary(mustInfer(t, api.Plain, "", append(item("/widgets/{id}", nil, widget), op("POST /widgets", body, widget)))), "Widget {.id widgetId} "+want+" name!/")
	}
}

func TestPagingSkipsNothing(t *testing.T) {
	fromZero := op("GET /ants page", nil, listOf(text))
	fromZero.Params[0].Shape = &api.Shape{Minimum: value.Int(0)}
	if paging := pagingOf(fromZero); paging != nil {
		t.Errorf("pages from 0 are turned as %v, which skips page 1", paging)
	}
	expect(t, pagingOf(op("GET /bees page", nil, object("", "errors* messages* result*"))), "&{[result] [] []  page }")
}

func TestAnUnusualUpdateMakesAReplacementUnconfirmed(t *testing.T) {
	widget := object("Widget", "id^ name")
	for other, want := range map[string]string{
		"PUT /widgets": "name?", "POST /widgets/{id}": "name?", "PUT /widgets/{id}/update": "name?", "POST /widgets/{id}/start": "name/",
	} {
		ops := append(item("/widgets/{id}", nil, widget), op("POST /widgets", widget, widget), op(other, widget, widget))
		expect(t, summary(mustInfer(t, api.Plain, "", ops)), "Widget {.id} "+want)
		expect(t, summary(mustInfer(t, api.Plain, "resources: {Widget: {operations: {update: none}}}", ops)), "Widget {.id} name/")
	}
}
