// Package registrytest runs a Terraform provider registry on loopback, for tests.
package registrytest

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

// OtherPlatform is a platform that tests do not run on.
const OtherPlatform = "plan9_arm"

// Fault is something wrong with a release.
type Fault int

// The faults that a release can have.
const (
	NoFault      Fault = iota
	TamperedZip        // the archive is not the one in the checksums
	TamperedSums       // archive and checksums were both changed after signing
	WrongKey           // the checksums are signed by a key that the registry does not list
	MissingKeys        // the registry lists no key
	ExpiredKey         // the key has expired since it signed
)

// Release is a version of a provider to publish.
type Release struct {
	Address string // NAMESPACE/TYPE
	Version string
	// Binary is the executable's content.
	Binary []byte
	// Platforms default to this one and OtherPlatform, and Protocols to 5.0.
	Platforms []string
	Protocols []string
	Fault     Fault
}

// Registry serves what has been published, until its test ends. It is safe for concurrent use.
type Registry struct {
	// URL is the value for CORBEL_TERRAFORM_REGISTRY.
	URL string

	t      testing.TB
	server *httptest.Server

	mu       sync.Mutex
	files    map[string][]byte
	versions map[string][]map[string]any
	requests []string
}

// New starts an empty registry.
func New(t testing.TB) *Registry {
	r := &Registry{t: t, versions: map[string][]map[string]any{}, files: map[string][]byte{
		"/.well-known/terraform.json": []byte(`{"providers.v1": "/v1/providers/"}`),
	}}
	r.server = httptest.NewServer(r)
	r.URL = r.server.URL
	t.Cleanup(r.Stop)
	return r
}

// Env is the environment entry that sends addresses without a host here.
func (r *Registry) Env() string { return tfregistry.OverrideVariable + "=" + r.URL }

// Stop makes the registry unreachable.
func (r *Registry) Stop() { r.server.Close() }

// Requests lists the paths asked for so far.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// ServeHTTP answers as the registry. Its links are relative, so another server can wrap it.
func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.URL.Path)
	body, ok := r.files[request.URL.Path]
	r.mu.Unlock()
	if !ok {
		http.NotFound(w, request)
		return
	}
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(body))
}

// PublishFile publishes the executable at binary as a faultless release.
func (r *Registry) PublishFile(address, version, binary string) {
	r.t.Helper()
	content, err := os.ReadFile(binary)
	check(r.t, err)
	r.Publish(Release{Address: address, Version: version, Binary: content})
}

// Publish adds a release, or replaces its files. Each is signed by a key made for it.
func (r *Registry) Publish(release Release) {
	r.t.Helper()
	if release.Platforms == nil {
		release.Platforms = []string{tfregistry.Platform, OtherPlatform}
	}
	if release.Protocols == nil {
		release.Protocols = []string{"5.0"}
	}
	r.mu.Lock()
	defer r.mu.Unlock()

	prefix := "terraform-provider-" + path.Base(release.Address) + "_"
	folder := "/files/" + release.Address + "/" + release.Version + "/"
	api := "/v1/providers/" + release.Address + "/"
	var signed, served bytes.Buffer
	documents := map[string]map[string]any{}
	for _, platform := range release.Platforms {
		name := prefix + release.Version + "_" + platform + ".zip"
		executable, content := prefix+"v"+release.Version, []byte("built for "+platform)
		if platform == tfregistry.Platform {
			content = release.Binary
		}
		if strings.HasPrefix(platform, "windows_") {
			executable += ".exe"
		}
		archive := Zip(r.t, executable, content)
		sum := sha256.Sum256(archive)
		fmt.Fprintf(&signed, "%x  %s\n", sum, name)
		if release.Fault == TamperedZip || release.Fault == TamperedSums {
			archive = Zip(r.t, executable, []byte("tampered"))
		}
		if release.Fault == TamperedSums {
			sum = sha256.Sum256(archive)
		}
		fmt.Fprintf(&served, "%x  %s\n", sum, name)
		r.files[folder+name] = archive
		documents[api+release.Version+"/download/"+strings.Replace(platform, "_", "/", 1)] = map[string]any{
			"protocols": release.Protocols, "filename": name, "shasum": fmt.Sprintf("%x", sum), "download_url": folder + name,
			"shasums_url": folder + "SHA256SUMS", "shasums_signature_url": folder + "SHA256SUMS.sig",
		}
	}
	signature, key := r.sign(signed.Bytes(), release.Fault == ExpiredKey)
	r.files[folder+"SHA256SUMS"], r.files[folder+"SHA256SUMS.sig"] = served.Bytes(), signature
	if release.Fault == WrongKey {
		_, key = r.sign(nil, false)
	}
	for at, document := range documents {
		if release.Fault != MissingKeys {
			document["signing_keys"] = map[string]any{"gpg_public_keys": []any{map[string]any{"ascii_armor": key}}}
		}
		r.setJSON(at, document)
	}
	r.versions[api] = append(r.versions[api], map[string]any{"version": release.Version, "protocols": release.Protocols})
	r.setJSON(api+"versions", map[string]any{"versions": r.versions[api]})
}

func (r *Registry) setJSON(at string, document any) {
	body, err := json.Marshal(document)
	check(r.t, err)
	r.files[at] = body
}

func (r *Registry) sign(document []byte, expired bool) (signature []byte, publicKey string) {
	yesterday := time.Now().Add(-24 * time.Hour)
	config := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return yesterday }}
	if expired {
		config.KeyLifetimeSecs = 60
	}
	entity, err := openpgp.NewEntity("Test Publisher", "", "publisher@example.com", config)
	check(r.t, err)
	var detached, armored bytes.Buffer
	check(r.t, openpgp.DetachSign(&detached, entity, bytes.NewReader(document), config))
	encoder, err := armor.Encode(&armored, openpgp.PublicKeyType, nil)
	check(r.t, err)
	check(r.t, entity.Serialize(encoder))
	check(r.t, encoder.Close())
	return detached.Bytes(), armored.String()
}

// Zip makes an archive of one file. The same arguments give the same bytes.
func Zip(t testing.TB, name string, content []byte) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	entry, err := writer.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	check(t, err)
	_, err = entry.Write(content)
	check(t, err)
	check(t, writer.Close())
	return archive.Bytes()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
