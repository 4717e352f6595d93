package console

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/service/api"
)

func fetch(method, target string, header ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	Handler().ServeHTTP(response, request)
	return response
}

func eachFile(t *testing.T, visit func(name, content string)) {
	t.Helper()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(name)
		visit(name, string(content))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryFileIsServedUnderThePolicyAndRevalidated(t *testing.T) {
	eachFile(t, func(name, content string) {
		target := "/" + strings.TrimPrefix(name, "index.html")
		response := fetch(http.MethodGet, target)
		if response.Code != http.StatusOK || response.Body.String() != content {
			t.Errorf("%s: status %d, with %d of %d bytes", target, response.Code, response.Body.Len(), len(content))
		}
		given := response.Header().Get("Content-Security-Policy")
		if !strings.Contains(given, "default-src 'none'") || !strings.Contains(given, "frame-ancestors 'none'") || strings.Contains(given, "unsafe") {
			t.Errorf("%s: the policy is %q", target, given)
		}
		if response.Header().Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s may be sniffed", target)
		}
		if code := fetch(http.MethodGet, target, "If-None-Match", response.Header().Get("ETag")).Code; code != http.StatusNotModified {
			t.Errorf("%s with its ETag: status %d", target, code)
		}
	})
}

func TestNothingElseIsServed(t *testing.T) {
	for _, target := range []string{"/assets", "/assets/", "/assets/lib/", "/assets/none.js", "/assets/../index.html", "/console.go", "/api.d.ts"} {
		if code := fetch(http.MethodGet, target).Code; code != http.StatusNotFound {
			t.Errorf("%s: status %d", target, code)
		}
	}
	if code := fetch(http.MethodPost, "/").Code; code != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", code)
	}
}

func TestFilesNeedNothingFromOutsideAndParseNoMarkup(t *testing.T) {
	forbidden := regexp.MustCompile(`https?://\S+|innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(`)
	reference := regexp.MustCompile(`(?:from |href=|src=)"([^"]+)"`)
	eachFile(t, func(name, content string) {
		if found := forbidden.FindString(strings.ReplaceAll(content, "http://www.w3.org/2000/svg", "")); found != "" {
			t.Errorf("%s has %s", name, found)
		}
		for _, match := range reference.FindAllStringSubmatch(content, -1) {
			if _, err := files.ReadFile(path.Join(path.Dir(name), match[1])); err != nil || path.IsAbs(match[1]) {
				t.Errorf("%s refers to %s, which is no relative path of a file", name, match[1])
			}
		}
	})
}

// A field that the server may leave out must be optional, or the type checker would trust it.
func TestDeclaredTypesMatchTheAPI(t *testing.T) {
	fields := map[string]bool{}
	for _, value := range []any{
		api.Grant{}, api.Token{}, api.AuditEntry{}, api.Stack{}, api.Update{}, api.Drift{}, api.State{}, api.Resource{}, api.ResourceDetail{}, api.Doubt{},
		api.Found{}, api.Match{}, api.Step{}, api.Difference{}, api.Run{}, api.RunEvent{}, api.RunReport{}, api.Source{}, api.Job{}, api.Approval{},
	} {
		typ := reflect.TypeOf(value)
		for field := range typ.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if options != "" {
				name += "?"
			}
			fields[typ.Name()+"."+name] = true
		}
	}
	declared, err := os.ReadFile("api.d.ts")
	interfaces := regexp.MustCompile(`interface (\w+) \{([^}]*)\}`).FindAllStringSubmatch(string(declared), -1)
	if err != nil || len(interfaces) == 0 {
		t.Fatalf("api.d.ts declares nothing: %v", err)
	}
	for _, declaration := range interfaces {
		for _, field := range regexp.MustCompile(`(\w+\??):`).FindAllStringSubmatch(declaration[2], -1) {
			if name := declaration[1] + "." + field[1]; !fields[name] {
				t.Errorf("api.d.ts has %s, and the API does not", name)
			}
		}
	}
}
