package corbel

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/event"
)

func TestLoginTriesAServersConditionalWrites(t *testing.T) {
	for _, test := range []struct {
		// status answers every write.
		status int
		says   string
		saved  bool
	}{
		{http.StatusOK, "does not honour If-None-Match", false},
		{http.StatusForbidden, "a write failed", true},
		{http.StatusPreconditionFailed, "<nil>", true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch w.Header().Set("ETag", `"1"`); {
			case r.Method == http.MethodPut:
				w.WriteHeader(test.status)
			case r.URL.Query().Has("list-type"):
				fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
			default:
				http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
			}
		}))
		t.Cleanup(server.Close)
		e, said := estate{t, t.TempDir()}, ""
		w, err := Open(Options{
			Dir: e.dir, Home: e.dir, Env: []string{"AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true"},
			Events: func(happened Event) { said += happened.(event.Message).Diagnostic.Message },
		})
		e.must(err)
		url := "s3://bucket?s3ForcePathStyle=true&endpoint=" + server.URL
		_, err = w.Login(t.Context(), url)
		said += fmt.Sprint(err)
		if inUse, _ := w.BackendURL(); !strings.Contains(said, test.says) || (inUse == url) != test.saved {
			t.Errorf("with writes that give %d, login said %q, and the store is %s", test.status, said, inUse)
		}
	}
}
