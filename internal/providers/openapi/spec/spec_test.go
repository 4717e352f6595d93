package spec

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func TestOpenAPI(t *testing.T) {
	loaded := mustLoad(t, sample(t, "shop"))
	same(t, describe(loaded), `
{Shop 1.10  https://eu.shop.test/v2 [{key apiKey query k } {login basic   } {token bearer   } {machine oauth2   https://eu.shop.test/token}]}
POST /shelves/{shelf}/items
  path shelf!: string
  application/json: Item=object{id: integer readOnly, price!: number >0 <=100, parent: ^Item readOnly, payment: Payment=object{by: string anyOf 2, pin: string writeOnly, change: boolean} oneOf 2}
  result: ^Item
GET /shelves/{shelf}/items/{item}
  path shelf!: string
  path item!: integer
  query view!: string["full"] always full
  query tag: list<string>
  query ids: list<integer> joined by ,
  header X-Trace: string
  result: ^Item
PATCH /shelves/{shelf}/items/{item}
  path shelf!: string
  path item!: integer
  query view: string
  application/merge-patch+json: ^Item`)
	if get := loaded.Operations[1]; get.ID != "getItem" || get.Description != "Reads one." || !get.Deprecated {
		t.Errorf("got %#v", get)
	}
}

func TestAzure(t *testing.T) {
	same(t, describe(mustLoad(t, sample(t, "azure"))), `
{Vaults 2024-01-01 azure https://management.azure.com [{machine oauth2   https://login.test/token}]}
PUT /subscriptions/{subscriptionId}/vaults/{name}
  path subscriptionId!: string shared
  path name!: string
  query api-version!: string always 2024-01-01
  application/json: Vault=object{location: string immutable, state: string readOnly, seed: string writeOnly secret, locked: boolean? updateOnly, tier: string["Basic"]+, properties: Store=object{kind!: string, size: integer, iops: integer} anyOf 3 flatten}
  result: ^Vault
  runs long: location
DELETE /subscriptions/{subscriptionId}/vaults/{name}?purge
  problem: another path differs from it only after the ? or # (api.yaml:27, at #/x-ms-paths/~1subscriptions~1{subscriptionId}~1vaults~1{name}?purge)
GET /{scope}/vaults
  path scope!: string slashes
  query only: list<string> joined by ,
  query op!: string always all
  result: object{value: list<^Vault>}
  pages: [value] [nextLink] ?`)
}

func TestDiscovery(t *testing.T) {
	got := describe(mustLoad(t, sample(t, "google")))
	for _, want := range []string{
		"{Queues v1 google https://queues.test [{oauth2 oauth2   }]}\n",
		"GET /broken\n  problem: the reference \"Missing\" is broken",
		"POST /p/{project}/images\n  path project!: string\n  result: ^ZoneOperation\n  runs long: /p/{project}/global/operations/{operation}\n",
		"  runs long: /p/{project}/zones/{zone}/operations/{operation}\n",
		`GET /v1/projects/{projectsId}/queues
  path projectsId!: string
  query pageToken: string
  query states: list<string>
  result: Page=object{unreachable: list<string>, nextPageToken: string, queues: list<Queue=object{name: string immutable, region!: string immutable, created: string readOnly, key: string writeOnly, size!: string/int64, note: string, retries: integer default 3 >=1, zones: set<string>}>}
  pages: [queues] [nextPageToken] ?pageToken
POST /v1/projects/{projectsId}/queues
  path projectsId!: string
  query queueId!: string
  application/json: ^Queue
  result: Operation=object{name: string, done: boolean, error: any}
  runs long: /v1/{+name}
GET /v1/{name}
  path name!: string slashes
  result: ^Queue`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("missing:\n%s\nin:\n%s", want, got)
		}
	}
}

// returning is a specification whose one operation returns the schema A.
func returning(definitions string) string {
	return "swagger: '2.0'\npaths: {/a: {get: {responses: {200: {schema: {$ref: '#/definitions/A'}}}}}}\ndefinitions: {" +
		strings.ReplaceAll(definitions, "@", "$ref: '#/definitions/") + "}"
}

func TestSchemas(t *testing.T) {
	for definitions, want := range map[string]string{
		`A: {type: [string, "null"], minLength: 1, maxLength: 3}`:                  `A=string? min 1 max 3`,
		`A: {type: [integer, number], maximum: 5, exclusiveMaximum: true}`:         `A=number <5`,
		`A: {type: [string, integer]}`:                                             `A=any`,
		`A: {const: 7}`:                                                            `A=number[7]`,
		`A: {type: string, enum: [1, true, null]}`:                                 `A=string?["1" "true"]`,
		`A: {allOf: [{enum: [a, b]}, {enum: [b, c]}]}`:                             `A=string["b"]`,
		`A: {items: {type: string, allOf: [{minLength: 2}]}, uniqueItems: true}`:   `A=set<string min 2>`,
		`A: {type: object}`:                                                        `A=map`,
		`A: {additionalProperties: false}`:                                         `A=object`,
		`A: {additionalProperties: {type: integer}, required: [n]}`:                `A=map<integer>{n!: -}`,
		`A: {properties: {n: {}}, additionalProperties: true}`:                     `A=object{n: any}`,
		`A: {properties: {n: {}}, additionalProperties: {type: string}}`:           `A=map{n: any}`,
		`A: {properties: {a_b: true, aB: true, a-b: true}}`:                        `A=object{aB2: any, aB: any, aB3: any}`,
		`A: {properties: {k: {items: {type: string, format: password}}}}`:          `A=object{k: list<string/password> secret}`,
		`A: {@B'}, B: {type: string}`:                                              `B=string`,
		`A: {properties: {b: {@B', maxLength: 1}, c: {@B'}}}, B: {type: string}`:   `A=object{b: B=string max 1, c: B=string}`,
		`A: {items: {anyOf: [{@B'}, {type: "null"}]}}, B: {properties: {n: {}}}`:   `A=list<B=object?{n: any}>`,
		`A: {items: {allOf: [{@B'}, {properties: {m: {}}}]}}, B: {type: object}`:   `A=list<object{m: any}>`,
		`A: {oneOf: [{type: string}, {type: array}]}`:                              `A=any oneOf 2`,
		`A: {anyOf: [{enum: [a]}, {type: string}]}`:                                `A=string["a"]+ anyOf 2`,
		`A: {properties: {a: {}, b: {}}, oneOf: [required: [a], required: [b]]}`:   `A=object{a: any, b: any} oneOf 2`,
		`A: {allOf: [{@B'}], properties: {a: {}}}, B: {allOf: [{@A'}]}`:            `A=object{a: any}`,
		`A: {oneOf: [{@A'}, {type: string}]}`:                                      `A=string oneOf 1`,
		`A: {items: {@A'}}`:                                                        `A=list<^A>`,
		`A: {type: number, maximum: 1e999999, description: a, description: again}`: `A=number`,

		`A: {properties: {u: {oneOf: [{type: string}, properties: {a: {properties: {b: {writeOnly: true}}}}]}}}`:                        `A=object{u: any oneOf 2 secret}`,
		`A: {properties: {l: {items: {properties: {b: {writeOnly: true}}}}}}`:                                                           `A=object{l: list<object{b: any writeOnly}>}`,
		`A: {oneOf: [properties: {p: {properties: {x: {}}, required: [x]}}, properties: {p: {properties: {y: {}}}}]}`:                   `A=object{p: object{x: any, y: any} anyOf 2} oneOf 2`,
		`A: {oneOf: [{@B'}, {@C'}]}, B: {allOf: [{@A'}], properties: {b: {}}, required: [b]}, C: {allOf: [{@A'}], properties: {c: {}}}`: `A=object{b: any, c: any} oneOf 2`,
	} {
		op := mustLoad(t, returning(definitions)).Operations[0]
		if got := describeShape(op.Result, map[*api.Shape]bool{}); got != want {
			t.Errorf("%s\n got: %s %s\nwant: %s", definitions, got, op.Problem, want)
		}
	}
}

func TestAFaultTouchesOnlyItsOperation(t *testing.T) {
	returns := func(schema string) string {
		return "get: {responses: {200: {content: {application/json: {schema: " + schema + "}}}}}"
	}
	for item, want := range map[string]string{
		returns("{$ref: '#/defs/Outer'}"):           `the reference "#/defs/Gone" is broken: api.yaml has nothing there (api.yaml:6, at #/defs/Inner/items)`,
		returns("{$ref: '#/defs/Loop'}"):            "go round in a circle",
		returns("{$ref: '#/defs/Twice'}"):           `duplicate key "Twice"`,
		returns("{$ref: 'gone.yaml#/A'}"):           "gone.yaml: file does not exist",
		returns("{$ref: '#anchor'}"):                "no anchors",
		returns("{$ref: 'ftp://host.test/a'}"):      "only paths, and http and https URLs",
		returns("{$ref: null}"):                     "quote one that starts with #",
		returns("{type: text}"):                     `the type "text"`,
		returns("{type: string, type: integer}"):    `duplicate key "type"`,
		returns("!include a.yaml"):                  "expected a schema, found a string",
		"$ref: '#/paths/~1bad'":                     "go round in a circle",
		"get: {parameters: [$ref: '#/defs/Loop']}":  "go round in a circle",
		"get: {parameters: {name: a}}":              "expected a list",
		"get: {servers: [url: 'https://far.test']}": "a server of its own",

		"get: {parameters: [{name: s, in: cookie, required: true}]}":                        `"s" is in "cookie"`,
		"get: {parameters: [{name: s, in: query, required: true, schema: {type: object}}]}": `"s" is an object`,
		"get: {responses: {200: {content: {text/plain: {}}}}}":                              "its result is text/plain",
		"post: {requestBody: {content: {multipart/form-data: {}}}}":                         "its body is multipart/form-data",
		"patch: {requestBody: {content: {application/json-patch+json: {}}}}":                "only plain JSON",
	} {
		loaded := mustLoad(t, fmt.Sprintf(`openapi: 3.0.3
paths: {/bad: {%s}, /good: {%s}}
defs:
  Good: {type: string}
  Outer: {properties: {self: {$ref: '#/defs/Outer'}, inner: {$ref: '#/defs/Inner'}}}
  Inner: {items: {$ref: '#/defs/Gone'}}
  Loop: {$ref: '#/defs/Back'}
  Back: {$ref: '#/defs/Loop'}
  Twice: {}
  Twice: {}`, item, returns("{$ref: '#/defs/Good'}")))
		if bad, good := loaded.Operations[0], loaded.Operations[1]; !strings.Contains(bad.Problem, want) || good.Problem != "" || good.Result == nil {
			t.Errorf("%s: want only a problem with %q, got\n%s", item, want, describe(loaded))
		}
	}
}

func TestReferencesAcrossDocuments(t *testing.T) {
	for _, base := range []string{"/specs", "https://specs.test/v1"} {
		loaded, err := files{
			base + "/main/api.yaml":     returning(`A: {properties: {b: {$ref: '../types/b.json#/a~1b~0c'}, c: {$ref: 'https://other.test/c.yaml'}}}`),
			base + "/types/b.json":      `{"a/b~c": {"properties": {"back": {"$ref": "../main/./api.yaml#/definitions/A"}}}}`,
			"https://other.test/c.yaml": "type: boolean",
		}.load(base + "/main/api.yaml")
		if err != nil {
			t.Fatal(err)
		}
		op := loaded.Operations[0]
		same(t, op.Problem+describeShape(op.Result, map[*api.Shape]bool{}), "A=object{b: a/b~c=object{back: ^A}, c: c=boolean}")
	}
}

func TestADocumentFromAURLReachesNoFile(t *testing.T) {
	const location = "https://user:hunter2@specs.test/api.yaml?key=hunter2"
	for _, reference := range []string{"/local.yaml", "file:///local.yaml", "../../local.yaml", "file:/local.yaml", "FILE://host/local.yaml"} {
		loaded, err := files{location: returning("A: {$ref: '" + reference + "'}"), "/local.yaml": "type: string", "file:///local.yaml": "type: string"}.load(location)
		if err != nil {
			t.Fatal(err)
		}
		if problem := loaded.Operations[0].Problem; !strings.Contains(problem, "is broken") || strings.Contains(problem, "hunter2") {
			t.Errorf("%s: got %q", reference, problem)
		}
	}
}

func TestEveryEncodingGivesTheSame(t *testing.T) {
	clean := sample(t, "shop")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		same(t, describe(mustLoad(t, text)), describe(mustLoad(t, clean)))
	}
}

func TestBaseURL(t *testing.T) {
	for text, want := range map[string]string{
		"{swagger: '2.0', basePath: /api/v1/}":                 "/api/v1",
		"{swagger: '2.0', host: 'h.test:81', schemes: [http]}": "http://h.test:81",
		"{openapi: 3.0.0}":                                                "",
		"{openapi: 3.0.0, servers: [url: /]}":                             "",
		"{openapi: 3.0.0, servers: [url: //h.test/v1]}":                   "https://h.test/v1",
		"{openapi: 3.0.0, servers: [url: 'https://{tenant}.h.test/v1/']}": "/v1",
	} {
		same(t, mustLoad(t, text).BaseURL, want)
	}
}

func TestWhatIsNoSpecificationIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "no API specification",
		"<html>Sign in</html>":                 "no API specification",
		"{\"openapi\": \"3.0.0\",\n\"paths\":": "api.yaml:2",
		"info: {}\nopenapi: 3.10.0":            `api.yaml:2:10: openapi version "3.10.0" is not supported`,
		"swagger: '1.2'":                       "not supported",
		"swagger: '2.0'\npaths: [a]":           "paths must be a map",
		"swagger: '2.0'\npaths: {}\npaths: {}": `duplicate key "paths"`,
		"swagger: '2.0'\n---\npaths: {}":       "a second YAML document",
		strings.Repeat("[", yamldoc.MaxDepth+1) + strings.Repeat("]", yamldoc.MaxDepth+1): "nested deeper",
	} {
		if _, err := (files{"/api.yaml": text}).load("/api.yaml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}
