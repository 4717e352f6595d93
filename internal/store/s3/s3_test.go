//go:build unix

package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/awsapi"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/storetest"
	"github.com/corbel-iac/corbel/internal/testenv"
)

// keys are those of testenv.SeaweedFS, for the processes that the suite starts too.
var keys = []string{"AWS_ACCESS_KEY_ID=writer", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true"}

var backend = storetest.Backend{Open: func(ctx context.Context, address string) (store.Store, error) { return Open(ctx, address, keys) }}

func TestMain(m *testing.M) { backend.Main(m) }

func TestOnSeaweedFS(t *testing.T) {
	t.Parallel()
	server := testenv.SeaweedFS(t)
	t.Run("conformance", func(t *testing.T) {
		t.Parallel()
		suite := backend
		suite.New = func(t *testing.T) string { return newSite(t, server).url(server.Endpoint) }
		suite.Run(t)
	})
	for name, test := range map[string]func(*site){
		"ignored conditions": testIgnoredConditions, "read-only user": testReadOnly, "refusals": testRefusals, "newer formats": testNewerFormats,
		"damage": testDamage, "old head": testOldHead, "scrub": testScrub, "versioning": testVersioning, "costs": testCosts, "clocks": testClocks,
		"passing faults": testPassingFaults, "crashes": testCrashes, "frozen commit": testFrozenCommit, "frozen rename": testFrozenRename,
		"answer lost before a takeover": testAnswerLostBeforeTakeover, "force on a busy writer": testForceOnBusyWriter, "fencing": testFencing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, server))
		})
	}
}

func TestOnMoto(t *testing.T) {
	t.Parallel()
	env := testenv.Moto(t)
	server := testenv.S3Server{Endpoint: strings.TrimPrefix(env[0], "AWS_ENDPOINT_URL="), Bucket: "state", Env: env}
	newSite(t, server).request(http.MethodPut, "/state", "", "")
	// An imitation proves nothing about races, but shows that another server understands the requests.
	for name, test := range map[string]func(*site){"scrub": testScrub, "frozen commit": testFrozenCommit, "clocks": testClocks} {
		t.Run(name, func(t *testing.T) { test(newSite(t, server)) })
	}
}

// site is one test's prefix.
type site struct {
	*testing.T
	server testenv.S3Server
	prefix string
}

func newSite(t *testing.T, server testenv.S3Server) *site {
	return &site{t, server, "odd +=&ü/" + newToken()}
}

func (s *site) url(endpoint string) string {
	return (&url.URL{Scheme: "s3", Host: s.server.Bucket, Path: "/" + s.prefix, RawQuery: "endpoint=" + endpoint}).String()
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) refused(err error, want string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func (s *site) openAt(endpoint string) *s3Store {
	s.Helper()
	opened, err := Open(s.Context(), s.url(endpoint), keys)
	s.must(err)
	s.Cleanup(func() { opened.Close() })
	return opened.(*s3Store)
}

func (s *site) open() *s3Store { s.Helper(); return s.openAt(s.server.Endpoint) }

func (s *site) request(method, path, query, body string) {
	s.Helper()
	client, err := awsapi.New(s.Context(), awsapi.Options{Env: keys})
	s.must(err)
	address, err := url.Parse(s.server.Endpoint + path + query)
	s.must(err)
	response, err := client.Do(s.Context(), awsapi.Request{Service: "s3", Method: method, URL: address, Body: []byte(body)})
	if s.must(err); response.Status != http.StatusOK {
		s.Fatalf("%s %s: %s", method, path, response.Body)
	}
}

// exchange is a request at a proxy. pass sends it on to the server, signed anew.
type exchange func(w http.ResponseWriter, r *http.Request, pass func() *awsapi.Response)

func answer(w http.ResponseWriter, response *awsapi.Response) {
	for name, values := range response.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body)
}

func (s *site) proxy(handle exchange) (endpoint string) {
	client, err := awsapi.New(s.Context(), awsapi.Options{Env: keys})
	s.must(err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handle(w, r, func() *awsapi.Response {
			address, _ := url.Parse(s.server.Endpoint + r.RequestURI)
			header := http.Header{}
			for _, name := range []string{"If-Match", "If-None-Match", "Content-Type"} {
				if text := r.Header.Get(name); text != "" {
					header.Set(name, text)
				}
			}
			response, err := client.Do(context.Background(), awsapi.Request{Service: "s3", Method: r.Method, URL: address, Header: header, Body: body})
			if err != nil {
				panic(http.ErrAbortHandler)
			}
			return response
		})
	}))
	s.Cleanup(proxy.Close)
	return proxy.URL
}

const id = "id-1"

func named(id, name string) store.Stack { return store.Stack{ID: id, Project: "shop", Name: name} }

func (s *site) acquire(at store.Store, term time.Duration) store.Lease {
	s.Helper()
	lease, err := at.Acquire(s.Context(), id, store.Holder{User: "ann"}, term)
	s.must(err)
	return lease
}

func (s *site) created() *s3Store {
	s.Helper()
	opened := s.open()
	s.must(opened.Create(s.Context(), named(id, "dev")))
	return opened
}

// archivedEntry is large enough to get a segment.
func archivedEntry(text string) [][]byte {
	return [][]byte{[]byte(text + strings.Repeat(" ", archiveFrom))}
}

// fill commits entries, each in a segment, and updates of the same text.
func (s *site) fill(at store.Store, texts ...string) {
	s.Helper()
	for i, text := range texts {
		lease := s.acquire(at, time.Hour)
		s.must(lease.Commit(s.Context(), store.Batch{After: store.Seq(i), Entries: archivedEntry(text), Update: []byte(text), UpdateNumber: i + 1}))
		s.must(lease.Release(s.Context()))
	}
}

func (s *site) seen(read func(context.Context, string, visitor) error) string {
	s.Helper()
	var all []string
	s.must(read(s.Context(), id, func(seq store.Seq, data []byte, _ bool) error {
		all = append(all, fmt.Sprintf("%d=%s", seq, strings.TrimSpace(string(data))))
		return nil
	}))
	return strings.Join(all, " ")
}

func (s *site) sees(read func(context.Context, string, visitor) error, want string) {
	s.Helper()
	if got := s.seen(read); got != want {
		s.Fatalf("read %q, want %q", got, want)
	}
}

// contents gives every object by its key.
func (s *site) contents(at *s3Store) map[string]string {
	s.Helper()
	all := map[string]string{}
	found, err := at.Bucket.List(s.Context(), "", 0)
	s.must(err)
	for _, key := range found {
		object, err := at.Get(s.Context(), key)
		s.must(err)
		all[key] = string(object.Data)
	}
	return all
}

func (s *site) put(at *s3Store, key, data string) {
	s.Helper()
	_, err := at.Put(s.Context(), key, []byte(data), objects.Condition{})
	s.must(err)
}

func (s *site) key(at *s3Store, name string) string {
	s.Helper()
	h, err := at.headOf(s.Context(), id)
	s.must(err)
	return h.key(name)
}

func testIgnoredConditions(s *site) {
	for _, header := range []string{"If-None-Match", "If-Match"} {
		s := newSite(s.T, s.server)
		careless := s.proxy(func(w http.ResponseWriter, r *http.Request, pass func() *awsapi.Response) {
			r.Header.Del(header)
			answer(w, pass())
		})
		s.refused(s.openAt(careless).Create(s.Context(), named(id, "dev")), "does not honour "+header)
		s.created()
		_, err := s.openAt(careless).Acquire(s.Context(), id, store.Holder{}, time.Hour)
		s.refused(err, "does not honour "+header)
	}
}

func testReadOnly(s *site) {
	s.fill(s.created(), "a", "b")
	reader, err := Open(s.Context(), s.url(s.server.Endpoint), s.server.ReadOnlyEnv)
	s.must(err)
	s.sees(reader.Read, "1=a 2=b")
	_, listed := reader.List(s.Context(), "")
	_, described := reader.Updates(s.Context(), id, 0)
	_, held := reader.Holder(s.Context(), id)
	_, posted := reader.Inbox(s.Context(), id)
	s.must(errors.Join(listed, described, held, posted))
	_, err = reader.Acquire(s.Context(), id, store.Holder{}, time.Hour)
	s.refused(err, "permissions")
}

func testRefusals(s *site) {
	_, err := Open(s.Context(), "s3://absent?endpoint="+s.server.Endpoint, keys)
	s.refused(err, `no bucket "absent"`)
	_, err = Open(s.Context(), s.url(s.server.Endpoint), append(slices.Clip(keys), "AWS_SECRET_ACCESS_KEY=wrong"))
	s.refused(err, "check the AWS credentials")
	s.put(s.open(), ".pulumi/meta.yaml", "version: 1")
	_, err = Open(s.Context(), s.url(s.server.Endpoint), keys)
	s.refused(err, "Pulumi's own state")
}

func testNewerFormats(s *site) {
	at := s.created()
	s.fill(at, "a")
	const newer = "{\"version\":2,\"sizes\":\"changed\"}\n"
	isRefused := func(key string, err error) {
		s.Helper()
		if !errors.As(err, new(diag.NewerFormat)) || s.contents(at)[key] != newer {
			s.Fatalf("%s was changed, or gave the error %v", key, err)
		}
	}
	segment, head := s.key(at, segmentName(1, 1)), s.key(at, "head")
	s.put(at, segment, newer)
	isRefused(segment, at.Read(s.Context(), id, nil))
	lease := s.acquire(at, time.Hour)
	s.put(at, head, newer)
	isRefused(head, lease.Commit(s.Context(), store.Batch{}))
	isRefused(head, at.Scrub(s.Context()))
	s.put(at, catalogKey, newer)
	isRefused(catalogKey, at.Create(s.Context(), named("other", "prod")))
	_, err := Open(s.Context(), s.url(s.server.Endpoint), keys)
	isRefused(catalogKey, err)
}

func testDamage(s *site) {
	at := s.created()
	s.fill(at, "a", "b", "c")
	s.must(at.Delete(s.Context(), s.key(at, segmentName(2, 2))))
	s.sees(at.Read, "1=a 3=c")
	last := s.key(at, segmentName(3, 3))
	s.put(at, last, strings.Replace(s.contents(at)[last], "c ", "x ", 1))
	s.sees(at.Read, "1=a 3=")

	// A head that is lost must never pass for a stack that is not there.
	head := s.key(at, "head")
	s.put(at, head, s.contents(at)[head][:60])
	_, err := at.Find(s.Context(), "shop", "dev")
	s.refused(err, "damaged")
	s.must(at.Create(s.Context(), named("sound", "prod")))
	sparesTheOthers := func() {
		s.Helper()
		listed, err := at.List(s.Context(), "")
		if s.refused(err, "stack 'shop/dev'"); len(listed) != 1 || listed[0].ID != "sound" {
			s.Errorf("the list is %v", listed)
		}
		_, err = store.FindByID(s.Context(), s.open(), "sound")
		s.must(err)
		_, err = store.FindByID(s.Context(), s.open(), id)
		s.refused(err, "damaged")
	}
	sparesTheOthers()
	if err := at.Scrub(s.Context()); !errors.Is(err, store.ErrCopiesStay) || !strings.Contains(err.Error(), "stack 'shop/dev'") {
		s.Errorf("a scrub gave %v", err)
	}
	s.must(at.Delete(s.Context(), head))
	s.refused(at.Create(s.Context(), named("other", "dev")), "damaged")
	sparesTheOthers()
}

func testOldHead(s *site) {
	at := s.created()
	key := s.key(at, "head")
	old := s.contents(at)[key]
	s.fill(at, "a")
	s.put(at, key, old)
	_, err := at.Acquire(s.Context(), id, store.Holder{}, time.Hour)
	s.refused(err, "an old version of the head")
}

func testScrub(s *site) {
	ctx, at := s.Context(), s.created()
	s.fill(at, "exposed", "exposed")
	s.must(at.Post(ctx, id, []byte("exposed")))
	letters, err := at.Inbox(ctx, id)
	s.must(err)
	lease := s.acquire(at, time.Hour)
	s.must(lease.Commit(ctx, store.Batch{After: 2, Checkpoint: []byte("exposed"), Entries: slices.Concat(archivedEntry("exposed"), archivedEntry("kept"))}))
	s.must(lease.Release(ctx))
	lease = s.acquire(at, time.Hour)
	s.must(lease.Commit(ctx, store.Batch{
		After: 4, Checkpoint: []byte("all"), Prune: &store.Prune{Through: 3, Base: []byte("base"), FirstUpdate: 2},
		Update: []byte("rewritten"), UpdateNumber: 2, Handled: []int64{letters[0].ID},
	}))
	s.must(at.Scrub(ctx))
	for key, data := range s.contents(at) {
		if strings.Contains(data, "exposed") {
			s.Errorf("%s still has what was removed", key)
		}
	}
	s.sees(at.Replay, "3=base 4=kept")
	s.sees(at.Read, "4=all")
	if updates, err := at.Updates(ctx, id, 0); fmt.Sprintf("%s", updates) != "[rewritten]" {
		s.Fatalf("the updates are %s: %v", updates, err)
	}
	s.must(lease.Remove(ctx))
	if left := s.contents(at); len(left) != 3 || strings.Contains(fmt.Sprint(left), "shop") {
		s.Errorf("a removed stack left more than an empty head: %v", left)
	}
}

func testVersioning(s *site) {
	s.server.Bucket = "versioned"
	s.request(http.MethodPut, "/versioned", "", "")
	s.request(http.MethodPut, "/versioned", "?versioning=", "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>")
	at := s.created()
	s.fill(at, "a", "b")
	s.sees(at.Read, "1=a 2=b")
	if err := at.Scrub(s.Context()); !errors.Is(err, store.ErrCopiesStay) {
		s.Fatalf("a scrub gave %v", err)
	}
}

func testCosts(s *site) {
	var mu sync.Mutex
	var requests, written int
	at := s.openAt(s.proxy(func(w http.ResponseWriter, r *http.Request, pass func() *awsapi.Response) {
		mu.Lock()
		requests, written = requests+1, written+int(r.ContentLength)
		mu.Unlock()
		answer(w, pass())
	}))
	spent := func() (r, w int) {
		mu.Lock()
		defer mu.Unlock()
		r, w, requests, written = requests, written, 0, 0
		return r, w
	}
	s.must(at.Create(s.Context(), named(id, "dev")))
	const commits = 100
	var bytes [3]int
	for round := range bytes {
		lease := s.acquire(at, time.Hour)
		spent()
		for i := range commits {
			s.must(lease.Commit(s.Context(), store.Batch{After: store.Seq(round*commits + i), Entries: [][]byte{make([]byte, 1000)}}))
		}
		s.must(lease.Release(s.Context()))
		var count int
		if count, bytes[round] = spent(); count > commits*11/10 {
			s.Errorf("%d commits took %d requests", commits, count)
		}
	}
	if bytes[2] > bytes[0]*3/2 {
		s.Errorf("equal commits wrote ever more bytes: %v", bytes)
	}
	s.seen(at.Read)
	if count, _ := spent(); count > len(bytes)*commits/10 {
		s.Errorf("reading took %d requests", count)
	}
	s.must(s.acquire(at, time.Hour).Commit(s.Context(), store.Batch{After: 300, Checkpoint: []byte("all")}))
	spent()
	s.sees(at.Read, "300=all")
	_, err := at.Find(s.Context(), "shop", "dev")
	if count, _ := spent(); err != nil || count != 4 {
		s.Errorf("finding a stack and reading its checkpoint took %d requests: %v", count, err)
	}
}

// A writer whose clock is far off neither loses a fresh lease nor keeps an old one.
func testClocks(s *site) {
	at := s.created()
	s.acquire(at, time.Minute)
	later := s.openAt(s.proxy(func(w http.ResponseWriter, _ *http.Request, pass func() *awsapi.Response) {
		response := pass()
		response.Header.Set("Date", time.Now().Add(2*time.Minute).UTC().Format(http.TimeFormat))
		answer(w, response)
	}))
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		h, err := at.headOf(s.Context(), id)
		s.must(err)
		h.Lease.Renewed = time.Now().Add(skew)
		s.must(at.putHead(s.Context(), &h))
		now, nowErr := at.Holder(s.Context(), id)
		then, thenErr := later.Holder(s.Context(), id)
		if s.must(errors.Join(nowErr, thenErr)); now == nil || then != nil {
			s.Errorf("with a clock off by %v the holder is %v, and after the term %v", skew, now, then)
		}
	}
}
