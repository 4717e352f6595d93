package pulumiregistry

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const asset = "pulumi-resource-toy-v1.2.3-" + Platform + ".tar.gz"

// serve answers some paths, and adds to each archive the Authorization that it was asked for with.
func serve(t *testing.T, answers map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch answer, found := answers[r.URL.Path]; {
		case !found:
			http.NotFound(w, r)
		case answer == "archive":
			fmt.Fprint(w, answer, r.Header.Get("Authorization"))
		default:
			fmt.Fprint(w, strings.ReplaceAll(answer, "SELF", "http://"+r.Host))
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestDownload(t *testing.T) {
	elsewhere := serve(t, map[string]string{"/7": "archive"})
	listing := func(at string) string { return fmt.Sprintf(`{"assets": [{"name": %q, "url": "%s/7"}]}`, asset, at) }
	for name, test := range map[string]struct {
		server, overrides, path, answer, want string
	}{
		"GitHub":           {path: "/github.com/pulumi/pulumi-toy/releases/download/v1.2.3/" + asset, want: "archive"},
		"the fallback":     {path: "/get.pulumi.com/releases/plugins/" + asset, want: "archive"},
		"nowhere":          {want: "not found"},
		"a directory":      {server: "http://HERE/${NAME}/v${VERSION}/${OS}/", path: "/toy/v1.2.3/" + runtime.GOOS + "/" + asset, want: "archive"},
		"a private GitHub": {server: "github://HERE/acme", path: "/repos/acme/pulumi-toy/releases/tags/v1.2.3", answer: listing("SELF"), want: "archiveBearer hub"},
		"a foreign asset":  {server: "github://HERE/acme/x", path: "/repos/acme/x/releases/tags/v1.2.3", answer: listing("http://" + elsewhere), want: "archive"},
		"no asset":         {server: "github://HERE/acme/x", path: "/repos/acme/x/releases/tags/v1.2.3", answer: "{}", want: "has no " + asset},
		"GitLab":           {server: "gitlab://HERE/42", path: "/api/v4/projects/42/releases/v1.2.3/downloads/" + asset, want: "archiveBearer lab"},
		"an override":      {overrides: `^github://api.github.com/(?P<org>\w+)/(.*)=http://HERE/${org}/$2/${VERSION}`, path: "/pulumi/pulumi-toy/1.2.3/" + asset, want: "archive"},
		"a bad override":   {overrides: "(", want: "REGEXP=URL"},
		"Git":              {server: "git://me:hunter2@HERE/a", want: "cannot start with git://"},
	} {
		t.Run(name, func(t *testing.T) {
			answers := map[string]string{"/7": "archive", test.path: "archive"}
			if test.answer != "" {
				answers[test.path] = test.answer
			}
			here := strings.NewReplacer("HERE", serve(t, answers)).Replace
			file, err := os.Create(filepath.Join(t.TempDir(), "archive"))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			digest, err := Plugin{"toy", here(test.server), []string{
				here(MirrorVariable + "=http://HERE"), here(overridesVariable + "=" + test.overrides), "GITHUB_TOKEN=hub", "GITLAB_TOKEN=lab",
			}}.Download(t.Context(), "1.2.3", file)
			got, _ := os.ReadFile(file.Name())
			if err != nil && (!strings.Contains(err.Error(), test.want) || test.want == "archive" || strings.Contains(err.Error(), "hunter2")) ||
				err == nil && (string(got) != test.want || digest != fmt.Sprintf("%x", sha256.Sum256(got))) {
				t.Errorf("got %q, %v; want %q", got, err, test.want)
			}
		})
	}
}

func TestLatest(t *testing.T) {
	here := serve(t, map[string]string{"/api/v4/projects/42/releases/permalink/latest": `{"tag_name": "v2.0.0", "assets": {}}`})
	if version, err := (Plugin{Name: "toy", Server: "gitlab://" + here + "/42"}).Latest(t.Context()); version != "2.0.0" {
		t.Errorf("got %q, %v", version, err)
	}
	if _, err := (Plugin{Name: "toy", Server: "http://" + here}).Latest(t.Context()); err == nil || !strings.Contains(err.Error(), "needs a version") {
		t.Errorf("got %v", err)
	}
}
