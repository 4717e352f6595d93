package infer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
)

func TestOverlay(t *testing.T) {
	user := object("User", "login mail")
	pkg := mustInfer(t, api.Plain, `
baseUrl: https://forge.test/api
resources:
  Label: {exclude: true}
  OrgLabel: {writeOnly: name}
  Rule: {name: Protection}
  /teams/{team}: {operations: {update: none}}
  Repository: {replace: [license], sets: [topics], readOnly: [website], resend: true}
  /users/{who}:
    operations: {create: POST /admin/users, update: "PATCH /admin/users/{id}"}
    keys: {who: [response.login, inputs.user_name]}
    readAt: {userName: login}
    update: [mail]
functions:
  listOrgLabels: {paging: {offset: limit}}
`, append(forge(), op("GET /users/{who}", nil, user), op("POST /admin/users", object("", "user_name mail"), user), op("PATCH /admin/users/{id}", object("", "bio"), user)))
	expect(t, summary(pkg),
		"OrgLabel {org} {.id} org!/ name$~",
		"Protection {owner} {repo} {.rule_name ruleName} owner!/ repo!/ ruleName/",
		"Repository {.owner.login} {.name name} org/ name! license~/ topics",
		"Team {.id} orgId!/ name!/",
		"User {.login userName} userName/ mail bio~")
	list, _ := pkg.Source().Function("p:index:listOrgLabels")
	repo := pkg.Resources[2]
	expect(t, fmt.Sprintln(pkg.BaseURL, list.Paging.OffsetParam, repo.Resend, repo.Input("topics").Shape.Kind == schema.Set, pkg.Resources[4].Input("mail").UpdateAt),
		"https://forge.test/api limit true true [mail]\n")
}

func TestOverlayLeavesSharedShapesAlone(t *testing.T) {
	rule := object("Rule", "ports* word")
	rule.Fields = append(rule.Fields, field("more", listOf(rule)))
	wall := object("Wall", "id^", field("ingress", listOf(rule)), field("egress", listOf(rule)))
	r := mustInfer(t, api.Plain, "resources: {Wall: {sets: ingress.ports, secret: ingress.more.word}}", append(item("/walls/{id}", wall, wall), op("POST /walls", wall, wall))).Resources[0]
	var marks []bool
	for _, shape := range []*api.Shape{r.Input("ingress").Shape.Elem, r.Outputs[1].Shape.Elem, r.Input("egress").Shape.Elem, rule} {
		marks = append(marks, shape.Field("ports").Shape.Kind == schema.Set, shape.Field("more").Shape.Elem.Field("word").Secret, shape.Field("word").Secret)
	}
	expect(t, marks, "[true true false true true false false false false false false false]")
}

func TestOverlayErrors(t *testing.T) {
	for corrections, want := range map[string]string{
		"resources: {Repositry: {replace: license}}":                   `Did you mean "Repository"`,
		"resources: {Repository: {replace: licence}}":                  `Did you mean "license"`,
		"resources: {Repository: {sets: name}}":                        "not a list",
		"resources: {Repository: {secret: owner.logn}}":                `Did you mean "login"`,
		"resources: {Repository: {update: org}}":                       "cannot change",
		"resources: {Repository: {update: license, replace: license}}": "under both",
		"resources: {Repository: {keys: {owner: response.owner}}}":     "cannot be a key",
		"resources: {Repository: {keys: {ownr: inputs.org}}}":          `Did you mean "owner"`,
		"resources: {Repository: {readAt: {license: topics}}}":         "not of the type",
		"resources: {Team: {name: Label}}":                             "is taken",
		"resources: {Team: {readOnly: orgId}}":                         "requests need it",
		"resources: {Team: {}, '/teams/{id}': {}}":                     "same type",
		"resources: {Team: {operations: {delete: DELETE /teams}}}":     "matches no operation",
		"resources: {Team: {operations: {read: none}}}":                "must start with",
		"resources: {Rule: {resend: true}}":                            "no update",
		"resources: {'/teams/{id}/repos/{org}/{repo}': {}}":            "nothing is known to create",
		"functions: {listOrgLabels: {paging: {page: pge}}}":            `Did you mean "page"`,
		"functions: {getTeam: {paging: {items: name}}}":                "must name the list",
		"functions: {getTeem: {paging: none}}":                         `Did you mean "getTeam"`,
	} {
		_, err := inferred(api.Plain, corrections, forge())
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "fix.yaml:2:") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", corrections, got, want)
		}
	}
}
