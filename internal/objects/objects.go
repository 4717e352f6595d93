// Package objects is a small client of S3, and of the servers that imitate it.
package objects

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/corbel-iac/corbel/internal/awsapi"
)

// Errors that callers act on. They come wrapped.
var (
	ErrNotFound  = errors.New("no such object")
	ErrCondition = errors.New("the object is not as the write expected")
)

// Bucket is the part of a bucket under one prefix. Keys are relative to that.
type Bucket struct {
	location
	api *awsapi.Client
	// root is the bucket's URL, without a final slash.
	root     url.URL
	patience time.Duration
}

// Open takes s3://BUCKET/PREFIX?endpoint=&region=&profile=&s3ForcePathStyle=&disableSSL=, and
// an environment as a list of KEY=VALUE. It sends no request.
func Open(ctx context.Context, address string, env []string) (*Bucket, error) {
	l, err := parse(address)
	if err != nil {
		return nil, err
	}
	api, err := awsapi.New(ctx, awsapi.Options{Env: env, Region: l.region, Profile: l.profile, Endpoint: l.endpoint})
	if err != nil {
		return nil, err
	}
	root, custom, err := api.Endpoint("s3")
	if err != nil {
		return nil, err
	}
	if l.plainHTTP && !custom {
		root.Scheme = "http"
	}
	// Other servers seldom have a host for each bucket, and no certificate fits a name with dots.
	pathStyle := custom || strings.ContainsAny(l.bucket, "._")
	if l.pathStyle != nil {
		pathStyle = *l.pathStyle
	}
	if pathStyle {
		root.Path += "/" + l.bucket
	} else {
		root.Host = l.bucket + "." + root.Host
	}
	return &Bucket{location: l, api: api, root: *root}, nil
}

// String names the bucket and the prefix.
func (b *Bucket) String() string { return strings.TrimSuffix("s3://"+b.bucket+"/"+b.prefix, "/") }

// Close drops idle connections.
func (b *Bucket) Close() { b.api.Close() }

// Patient is the same bucket, with requests that are tried again for as long as given.
func (b *Bucket) Patient(patience time.Duration) *Bucket {
	patient := *b
	patient.patience = patience
	return &patient
}

// Object is an object as it was read.
type Object struct {
	Data []byte
	ETag string
	// Modified and Now are both by the server's clock, in whole seconds. They are zero if it did not say.
	Modified, Now time.Time
	// Versioned says that the bucket keeps what is overwritten or deleted.
	Versioned bool
}

// Get reads an object, or fails with ErrNotFound.
func (b *Bucket) Get(ctx context.Context, key string) (Object, error) {
	response, err := b.do(ctx, http.MethodGet, key, nil, nil, nil)
	if err != nil {
		return Object{}, err
	}
	version := response.Header.Get("X-Amz-Version-Id")
	object := Object{Data: response.Body, ETag: response.Header.Get("ETag"), Versioned: version != "" && version != "null"}
	object.Modified, _ = http.ParseTime(response.Header.Get("Last-Modified"))
	object.Now, _ = http.ParseTime(response.Header.Get("Date"))
	return object, nil
}

// Condition is what a write expects to replace. The zero value is anything.
type Condition struct {
	Absent bool
	ETag   string
}

// Put writes an object and returns its ETag, or fails with ErrCondition. That can also be the
// work of an earlier attempt of this very call, whose answer was lost.
func (b *Bucket) Put(ctx context.Context, key string, data []byte, when Condition) (etag string, err error) {
	header := http.Header{"Content-Type": {"application/octet-stream"}}
	if when.Absent {
		header.Set("If-None-Match", "*")
	} else if when.ETag != "" {
		header.Set("If-Match", when.ETag)
	}
	response, err := b.do(ctx, http.MethodPut, key, nil, header, data)
	if when.ETag != "" && errors.Is(err, ErrNotFound) {
		return "", fmt.Errorf("%s/%s is gone: %w", b, key, ErrCondition)
	} else if err != nil {
		return "", err
	}
	return response.Header.Get("ETag"), nil
}

// Delete removes an object, if there is one.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	if _, err := b.do(ctx, http.MethodDelete, key, nil, nil, nil); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// List gives the keys that start with prefix, in the server's order: all, or at most limit if that is not 0.
func (b *Bucket) List(ctx context.Context, prefix string, limit int) ([]string, error) {
	return b.list(ctx, url.Values{"prefix": {b.prefix + prefix}}, limit)
}

// ListAfter gives all the keys that start with prefix, and sort after a key.
func (b *Bucket) ListAfter(ctx context.Context, prefix, after string) ([]string, error) {
	return b.list(ctx, url.Values{"prefix": {b.prefix + prefix}, "start-after": {b.prefix + after}}, 0)
}

func (b *Bucket) list(ctx context.Context, query url.Values, limit int) (keys []string, err error) {
	query.Set("list-type", "2")
	if limit > 0 {
		query.Set("max-keys", strconv.Itoa(limit))
	}
	for {
		response, err := b.do(ctx, http.MethodGet, "", query, nil, nil)
		if err != nil {
			return nil, err
		}
		var page struct {
			XMLName               xml.Name `xml:"ListBucketResult"`
			Keys                  []string `xml:"Contents>Key"`
			IsTruncated           bool
			NextContinuationToken string
		}
		if err := xml.Unmarshal(response.Body, &page); err != nil {
			return nil, fmt.Errorf("%s does not answer like an S3 server: %w", b.root.Host, err)
		}
		for _, key := range page.Keys {
			keys = append(keys, strings.TrimPrefix(key, b.prefix))
		}
		if limit > 0 && len(keys) >= limit {
			return keys[:limit], nil
		} else if !page.IsTruncated {
			return keys, nil
		} else if page.NextContinuationToken == query.Get("continuation-token") {
			return nil, fmt.Errorf("%s cut a listing short, and did not say where it goes on", b.root.Host)
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
}

// do addresses the bucket itself if key is empty.
func (b *Bucket) do(ctx context.Context, method, key string, query url.Values, header http.Header, body []byte) (*awsapi.Response, error) {
	address := b.root
	if address.Path += "/"; key != "" {
		address.Path += b.prefix + key
	}
	address.RawPath = httpbinding.EscapePath(address.Path, false)
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	response, err := b.api.Do(ctx, awsapi.Request{Service: "s3", Method: method, URL: &address, Header: header, Body: body, Patience: b.patience})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	if response.Status/100 != 2 {
		return nil, b.explain(method, key, response)
	}
	return response, nil
}
