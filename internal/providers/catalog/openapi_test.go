package catalog

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
)

const (
	widgetPaths = `openapi: 3.0.3
info: {title: Widgets, version: "1"}
paths:
  /widgets:
    post:
      requestBody: &body
        content: {application/json: {schema: {$ref: "types.yaml#/Widget"}}}
      responses: &responses
        "200": {description: It, content: {application/json: {schema: {$ref: "types.yaml#/Widget"}}}}
  /widgets/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get: {responses: *responses}
    patch: {requestBody: *body, responses: *responses}
    delete: {responses: {"204": {description: Gone}}}
`
	widgetTypes = "Widget:\n  type: object\n  properties:\n    name: {type: string}\n    size: {type: integer}\n"
	moreTypes   = widgetTypes + "    shade: {type: string}\n"
	upgrade     = "corbel install --upgrade"
)

func (m *machine) specify(address, overlay string) {
	m.declared["widget"] = project.Package{Name: "widget", Scheme: "openapi", Address: address, Overlay: overlay, Pos: m.declared["widget"].Pos}
}

func (m *machine) saveSpecification(folder string) {
	m.write(filepath.Join(m.dir, folder, "api.yaml"), widgetPaths)
	m.write(filepath.Join(m.dir, folder, "types.yaml"), widgetTypes)
	m.specify("./"+folder+"/api.yaml", "")
}

// hasInputs loads the package in a new run, and checks its one type.
func (m *machine) hasInputs(request providers.Request, want ...string) providers.Implementation {
	m.t.Helper()
	pkg, err := m.run().Load(m.t.Context(), request)
	m.must(err)
	described, err := pkg.Schema(m.t.Context())
	m.must(err)
	resource, err := described.Resource("widget:index:Widget")
	m.must(err)
	var got []string
	for _, property := range resource.Inputs.Properties {
		got = append(got, property.Name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		m.t.Fatalf("the inputs are %q, want %q", got, want)
	}
	return pkg.Implementation()
}

func (m *machine) dropCache(folder string) {
	m.must(os.RemoveAll(filepath.Join(m.home, "cache", "openapi", "v1", folder)))
}

func TestOnlyAnUpgradeFollowsAChangedDocument(t *testing.T) {
	m := newMachine(t)
	m.saveSpecification("v1")
	first, pinned := m.hasInputs(widget, "name", "size"), m.lockText()
	types := filepath.Join(m.dir, "v1", "types.yaml")

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(widgetTypes)
	m.must(err)
	for _, resaved := range []string{"\ufeff" + widgetTypes, strings.ReplaceAll(widgetTypes, "\n", "\r\n"), wide} {
		m.write(types, resaved)
		m.hasInputs(widget, "name", "size")
		m.dropCache("models")
		if again := m.hasInputs(widget, "name", "size"); again != first || m.lockText() != pinned {
			t.Errorf("saving %q gave %v and\n%s", resaved, again, m.lockText())
		}
	}

	m.must(os.Remove(types))
	m.refuses(widget, "./v1/types.yaml: cannot read")
	m.write(types, moreTypes)
	m.refuses(widget, declaredAt, "./v1/types.yaml has changed", upgrade)
	_, err = m.run().Install(t.Context(), false)
	m.failed(err, upgrade)
	m.install(true)
	if m.hasInputs(widget, "name", "shade", "size") == first {
		t.Error("the version is as it was")
	}
	m.write(filepath.Join(m.dir, "corbel.lock"), pinned) // the cache is now ahead of the pin
	m.refuses(widget, upgrade)
}

func TestASpecificationMayMoveButNotChangeOnTheWay(t *testing.T) {
	m := newMachine(t)
	m.saveSpecification("old")
	made := providers.Request{Name: "widget", Recorded: m.hasInputs(widget, "name", "size")}
	m.must(os.RemoveAll(filepath.Join(m.dir, "old")))
	m.saveSpecification("new")
	m.write(filepath.Join(m.dir, "new", "types.yaml"), moreTypes)
	m.refuses(made, "./new/types.yaml is none of the documents", upgrade)
	m.saveSpecification("new")
	if now := m.hasInputs(made, "name", "size"); now != made.Recorded || strings.Contains(m.lockText(), "old") {
		t.Errorf("after the move it is %v, and the lock file is\n%s", now, m.lockText())
	}
	m.refuses(recorded("widget", widgetSource, "1.0.0"), "replace-provider")
	m.refuses(providers.Request{Name: "widget", Version: "1.0.0"}, "version option")

	clear(m.declared)
	m.hasInputs(made, "name", "size")
	m.declare("widget", "acme/widget", "")
	m.refuses(made, "replace-provider")
	clear(m.declared)
	m.install(true)
	m.refuses(made, "neither declared nor pinned")
}

func TestAURLIsAskedOnceAndItsSecretsStayOut(t *testing.T) {
	m := newMachine(t)
	var requests, changed atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		text := []string{widgetTypes, moreTypes}[changed.Load()]
		if r.URL.Path == "/api.yaml" && r.URL.Query().Get("key") == "hunter3" {
			text = widgetPaths
		}
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write([]byte(text))
	}))
	defer server.Close()
	discreet := func(text string) {
		t.Helper()
		if strings.Contains(text, "hunter") {
			t.Errorf("a secret is in %s", text)
		}
	}
	address := strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "/api.yaml?key=hunter3"
	m.specify(strings.Replace(address, "hunter2", "hunter1", 1), "")
	_, err := m.run().Load(t.Context(), widget)
	m.failed(err, "401")
	discreet(err.Error())

	m.specify(address, "")
	made := providers.Request{Name: "widget", Recorded: m.hasInputs(widget, "name", "size")}
	discreet(made.Recorded.Source + m.lockText())
	requests.Store(0)
	changed.Store(1)
	m.hasInputs(made, "name", "size")
	m.dropCache("models")
	m.hasInputs(made, "name", "size")
	if requests.Load() != 0 {
		t.Errorf("warm runs made %d requests", requests.Load())
	}
	m.dropCache("")
	m.refuses(made, "/types.yaml has changed", upgrade)

	m.saveSpecification("saved")
	m.hasInputs(made, "name", "size")
	m.specify(address, "")
	m.install(true)
	m.hasInputs(made, "name", "shade", "size")
	server.Close()
	m.hasInputs(made, "name", "shade", "size")
}

func TestAnOverlayCountsAtOnce(t *testing.T) {
	m := newMachine(t)
	m.saveSpecification("v1")
	m.specify("./v1/api.yaml", "./fix.yaml")
	m.refuses(widget, "the overlay ./fix.yaml")
	m.write(filepath.Join(m.dir, "fix.yaml"), "version: 1\n")
	before, pinned := m.hasInputs(widget, "name", "size"), m.lockText()
	m.write(filepath.Join(m.dir, "fix.yaml"), "version: 1 # edited\n")
	if m.hasInputs(widget, "name", "size") == before || m.lockText() != pinned {
		t.Error("an edit must change the version, and not the pin")
	}
	m.write(filepath.Join(m.dir, "fix.yaml"), "version: 1\nnonsense: 1\n")
	m.refuses(widget, "fix.yaml:2")
	clear(m.declared)
	m.refuses(providers.Request{Name: "widget", Recorded: before}, "fix.yaml:2")
}

func TestAStoredModelIsKeptOrRebuilt(t *testing.T) {
	m := newMachine(t)
	m.saveSpecification("v1")
	m.hasInputs(widget, "name", "size")
	models, err := filepath.Glob(filepath.Join(m.home, "cache", "openapi", "v1", "models", "*"))
	m.must(err)
	first, err := os.Stat(models[0])
	m.must(err)
	m.hasInputs(widget, "name", "size")
	if second, _ := os.Stat(models[0]); !os.SameFile(first, second) {
		t.Error("a warm run wrote the model again")
	}
	m.must(os.Truncate(models[0], first.Size()/2))
	m.hasInputs(widget, "name", "size")
	if mended, _ := os.Stat(models[0]); mended.Size() != first.Size() {
		t.Error("the damaged model is still there")
	}
}

func TestRunsShareOneModel(t *testing.T) {
	m := newMachine(t)
	m.saveSpecification("v1")
	var (
		common Common
		models sync.Map
		runs   sync.WaitGroup
	)
	for range 8 {
		runs.Go(func() {
			found, err := New(Options{ProjectDir: m.dir, Declared: m.declared, Home: m.home, Common: &common}).Model(t.Context(), "widget", false)
			models.Store(found, err)
		})
	}
	runs.Wait()
	count := 0
	for _, err := range models.Range {
		if count++; err != nil || count > 1 {
			t.Errorf("model %d: %v", count, err)
		}
	}
}
