package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

const (
	openAPIName, builtinName = "openapi", "corbel, built-in"
	specificationSize        = 10_000_000
)

// openAPICase sets a preview on a large specification against the same on a built-in provider.
func openAPICase(t *trial) {
	var objects sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			body, _ := io.ReadAll(r.Body)
			objects.Store(r.URL.Path, body)
		}
		w.Header().Set("Content-Type", "application/json")
		if body, exists := objects.Load(r.URL.Path); exists {
			_, _ = w.Write(body.([]byte))
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	specification := largeSpecification(server.URL)
	w := workload{graph: chains(t.size, 1), program: func(g graph, _ int) map[string]string {
		var text strings.Builder
		text.WriteString("name: bench\nruntime: yaml\npackages: {big: 'openapi:./big.json'}\nresources:\n")
		for i := range g {
			fmt.Fprintf(&text, "  r%d:\n    type: big:Kind%d\n    properties: {name: r%[1]d, field1: text, part0: {field2: text}}\n", i, i%100)
		}
		return map[string]string{"Pulumi.yaml": text.String(), "big.json": specification}
	}}
	t.race([]string{opPreview, opCold}, t.corbelOn(w),
		&contender{name: builtinName, only: opPreview, measure: t.corbelStack("builtin", builtinWorkload(t.size)).measure})
}

// largeSpecification has kinds of 4 operations and 80 described fields, in an object and its 3 parts, until it is large enough.
func largeSpecification(baseURL string) string {
	var paths, schemas []string
	for kind, size := 0, 0; size < specificationSize; kind++ {
		object := func(name, more string) {
			for field := range 20 {
				more += fmt.Sprintf(`"field%d":{"type":"string","maxLength":%d,"description":"Field %[1]d of %[3]s, which the server keeps as it is given."},`, field, 100+field, name)
			}
			schemas = append(schemas, fmt.Sprintf(`%q:{"type":"object","properties":{%s}}`, name, strings.TrimSuffix(more, ",")))
			size += len(schemas[len(schemas)-1])
		}
		name, parts := fmt.Sprint("Kind", kind), ""
		for part := range 3 {
			object(fmt.Sprint(name, "Part", part), "")
			parts += fmt.Sprintf(`"part%d":{"$ref":"#/components/schemas/%sPart%[1]d"},`, part, name)
		}
		object(name, parts)
		content := fmt.Sprintf(`{"description":"It","content":{"application/json":{"schema":{"$ref":"#/components/schemas/%s"}}}}`, name)
		paths = append(paths, fmt.Sprintf(`"/kinds%d/{name}":{"parameters":[{"name":"name","in":"path","required":true,"schema":{"type":"string"}}],`+
			`"get":{"responses":{"200":%s}},"put":{"requestBody":%[2]s,"responses":{"200":%[2]s}},"patch":{"requestBody":%[2]s,"responses":{"200":%[2]s}},`+
			`"delete":{"responses":{"204":{"description":"Gone"}}}}`, kind, content))
		size += len(paths[kind])
	}
	return fmt.Sprintf(`{"openapi":"3.0.3","info":{"title":"Big","version":"1"},"servers":[{"url":%q}],"paths":{%s},"components":{"schemas":{%s}}}`,
		baseURL, strings.Join(paths, ",\n"), strings.Join(schemas, ",\n"))
}

func (r *report) judgeOpenAPI() {
	k := key{openAPIName, 1, opPreview, corbelName}
	r.compare(k, k.of(builtinName), "under 0.1 s more than a built-in provider", func(ours, theirs float64) (string, bool) {
		return fmt.Sprintf("%.3f s more (%.3f s)", ours-theirs, ours), ours-theirs < 0.1
	})
}
