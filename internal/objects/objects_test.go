package objects

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

var keys = []string{"AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=s", "AWS_EC2_METADATA_DISABLED=true"}

// Opening sends nothing.
func TestURLs(t *testing.T) {
	for address, want := range map[string]string{
		"s3://b": "https://b.s3.us-east-1.amazonaws.com ",
		"s3://b//x/y/?region=eu-west-1&awssdk=v2":             "https://b.s3.eu-west-1.amazonaws.com x/y/",
		"s3://b.c/x?region=cn-north-1":                        "https://s3.cn-north-1.amazonaws.com.cn/b.c x/",
		"s3://b?endpoint=host:9000&disableSSL=1":              "http://host:9000/b ",
		"s3://b?endpoint=host&use_path_style=true":            "https://host/b ",
		"s3://b?endpoint=http://host/&s3ForcePathStyle=false": "http://b.host ",
		"s3://":                                 "looks like",
		"s3://ann:hunter2@b":                    "no user or password",
		"s3://ann:hunter2/x@b":                  "looks like",
		"s3://b?endpoint=http://a:hunter2@host": "no user, password",
		"s3://b?secret=hunter2":                 `"secret" is not supported`,
		"s3://b?disableSSL=hunter2":             "true or false",
		"s3://b?region=a&region=b":              "twice",
		"s3://b/x/../y":                         `cannot have ".."`,
	} {
		b, err := Open(t.Context(), address, keys)
		if err == nil && b.root.String()+" "+b.prefix != want {
			t.Errorf("%s leads to %s %s, want %s", address, &b.root, b.prefix, want)
		} else if err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
}

func served(t *testing.T, handle http.HandlerFunc) *Bucket {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	b, err := Open(t.Context(), "s3://b/p?endpoint="+server.URL, keys)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestFaultsAreExplained(t *testing.T) {
	for _, c := range []struct {
		status             int
		body, region, want string
	}{
		{301, "<Code>PermanentRedirect</Code>", "eu-west-1", `in the region "eu-west-1"`},
		{400, "<Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region>", "", `in the region "eu-west-1"`},
		{403, "<Code>SignatureDoesNotMatch</Code><CanonicalRequest>hunter2</CanonicalRequest>", "us-east-1", "check the AWS credentials"},
		{403, "<Code>RequestTimeTooSkewed</Code>", "", "clock"},
		{404, "<Code>NoSuchBucket</Code>", "", `no bucket "b"`},
		{404, "a gateway's page", "", `404 "Not Found"`},
	} {
		_, err := served(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", c.region)
			http.Error(w, "<Error>"+c.body+"</Error>", c.status)
		}).Get(t.Context(), "key")
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") || errors.Is(err, ErrNotFound) {
			t.Errorf("%d %s: got %v, want %s", c.status, c.body, err, c.want)
		}
	}
}

func TestListFollowsPages(t *testing.T) {
	pages := map[string]string{
		"":    "<Contents><Key>p/a</Key></Contents><IsTruncated>true</IsTruncated><NextContinuationToken>+ =</NextContinuationToken>",
		"+ =": "<Contents><Key>p/b</Key></Contents>",
	}
	b := served(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "<ListBucketResult>"+pages[r.FormValue("continuation-token")]+"</ListBucketResult>")
	})
	if got, err := b.List(t.Context(), "", 0); fmt.Sprint(got) != "[a b]" {
		t.Errorf("got %q, %v", got, err)
	}
	page := served(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html></html>") })
	if _, err := page.List(t.Context(), "", 0); err == nil {
		t.Error("a web page passed for an empty bucket")
	}
}
