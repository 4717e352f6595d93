package tfregistry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
)

// OverrideVariable holds the URL of the registry that serves addresses without a host.
const OverrideVariable = "CORBEL_TERRAFORM_REGISTRY"

// Client asks a registry about one provider. It is not safe for concurrent use.
type Client struct {
	address Address
	origin  *url.URL
	http    *fetch.Client
	// service is where discovery said that the providers are.
	service *url.URL
}

// NewClient makes a client for the registry of the address. It sends nothing yet.
// The override, tokens and proxies come from env.
func NewClient(address Address, env []string) (*Client, error) {
	override, _ := proc.Getenv(env, OverrideVariable)
	origin, err := originOf(address, override)
	if err != nil {
		return nil, err
	}
	options := fetch.Options{Origin: origin, TokenVariable: tokenVariable(origin.Hostname()), Env: env}
	if token := tokenFor(origin, env); token != "" {
		options.Authorization = "Bearer " + token
	}
	return &Client{address: address, origin: origin, http: fetch.New(options)}, nil
}

// tokenVariable spells a host as Terraform does: "_" for a dot and "__" for a hyphen.
func tokenVariable(host string) string {
	return "TF_TOKEN_" + strings.NewReplacer(".", "_", "-", "__").Replace(host)
}

func tokenFor(origin *url.URL, env []string) string {
	token := ""
	for _, entry := range env {
		name, text, _ := strings.Cut(entry, "=")
		host, ok := strings.CutPrefix(name, "TF_TOKEN_")
		if ok && strings.EqualFold(tokenVariable(host), tokenVariable(origin.Hostname())) {
			token = strings.TrimSpace(text)
		}
	}
	return token
}

func originOf(address Address, override string) (*url.URL, error) {
	own := &url.URL{Scheme: "https", Host: cmp.Or(address.Host, OpenTofuHost), Path: "/"}
	if override == "" {
		return own, nil
	}
	origin, err := url.Parse(override)
	if err != nil || origin.Host == "" || origin.User != nil || origin.RawQuery != "" || !fetch.Allowed(origin, origin) {
		return nil, fmt.Errorf("%s must be an https URL, or an http URL on loopback, with no credentials or query", OverrideVariable)
	}
	if address.Host != "" && !strings.EqualFold(address.Host, origin.Host) {
		return own, nil
	}
	return origin, nil
}

// Host names the registry.
func (c *Client) Host() string { return c.origin.Host }

// Close drops the client's connections.
func (c *Client) Close() { c.http.Close() }

func (c *Client) decode(ctx context.Context, target *url.URL, into any) (*url.URL, error) {
	body, final, err := c.http.Document(ctx, target)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return nil, fmt.Errorf("%s does not answer as a provider registry does: %w", fetch.Shown(target), err)
	}
	return final, nil
}

// ask decodes a document under the provider's own URL.
func (c *Client) ask(ctx context.Context, into any, path ...string) (*url.URL, error) {
	if c.service == nil {
		var services struct {
			Providers string `json:"providers.v1"`
		}
		final, err := c.decode(ctx, c.origin.JoinPath(".well-known", "terraform.json"), &services)
		if errors.Is(err, fetch.ErrNotFound) || err == nil && services.Providers == "" {
			return nil, fmt.Errorf("%s is not a provider registry: it announces no providers.v1 service", c.Host())
		} else if err != nil {
			return nil, err
		}
		if c.service, err = link(final, services.Providers); err != nil {
			return nil, err
		}
	}
	return c.decode(ctx, c.service.JoinPath(c.address.Namespace, c.address.Type).JoinPath(path...), into)
}

func link(base *url.URL, reference string) (*url.URL, error) {
	target, err := base.Parse(reference)
	if err != nil || reference == "" {
		return nil, fmt.Errorf("%s has a missing or malformed link", fetch.Shown(base))
	}
	return target, nil
}

// Newest returns the newest published version that the constraint allows and that speaks a
// protocol which Corbel does.
func (c *Client) Newest(ctx context.Context, constraint Constraint) (string, error) {
	var listing struct {
		Versions []struct {
			Version   string
			Protocols []string
		}
	}
	if _, err := c.ask(ctx, &listing, "versions"); errors.Is(err, fetch.ErrNotFound) {
		return "", fmt.Errorf("%s has no provider %s", c.Host(), c.address)
	} else if err != nil {
		return "", err
	}
	var all, usable []string
	for _, entry := range listing.Versions {
		if !IsVersion(entry.Version) {
			continue
		}
		all = append(all, entry.Version)
		if speaksKnownProtocol(entry.Protocols) {
			usable = append(usable, entry.Version)
		}
	}
	if newest := constraint.Newest(usable); newest != "" {
		return newest, nil
	}
	if newest := constraint.Newest(all); newest != "" {
		return "", c.protocolError(newest)
	}
	if len(all) == 0 {
		return "", fmt.Errorf("%s has no versions of %s", c.Host(), c.address)
	}
	return "", fmt.Errorf("%s has no version of %s that fits %q; its newest is %s",
		c.Host(), c.address, cmp.Or(constraint.String(), "any release"), slices.MaxFunc(all, CompareVersions))
}

// speaksKnownProtocol gives a registry that lists no protocols the benefit of the doubt.
func speaksKnownProtocol(protocols []string) bool {
	return len(protocols) == 0 || slices.ContainsFunc(protocols, func(protocol string) bool {
		major, _, _ := strings.Cut(protocol, ".")
		return major == "5" || major == "6"
	})
}

func (c *Client) protocolError(version string) error {
	return fmt.Errorf("%s %s speaks neither plugin protocol 5 nor 6", c.address, version)
}

// Release is a version of a provider whose checksums have been authenticated.
type Release struct {
	// Archives has the "zh:" hash of the archive of each published platform, Platform among them.
	Archives map[string]string
	// Caveat says how the authentication falls short of a valid signature, if it does.
	Caveat string

	archive *url.URL
}

type downloadDocument struct {
	Protocols    []string
	Filename     string
	Shasum       string
	DownloadURL  string `json:"download_url"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
	SigningKeys  struct {
		Keys []signingKey `json:"gpg_public_keys"`
	} `json:"signing_keys"`
}

// Release looks a version up for this platform, and checks the signature of its checksums.
func (c *Client) Release(ctx context.Context, version string) (*Release, error) {
	var document downloadDocument
	base, err := c.ask(ctx, &document, version, "download", runtime.GOOS, runtime.GOARCH)
	if errors.Is(err, fetch.ErrNotFound) {
		return nil, c.explainAbsence(ctx, version)
	} else if err != nil {
		return nil, err
	}
	if !speaksKnownProtocol(document.Protocols) {
		return nil, c.protocolError(version)
	}
	release := &Release{}
	if release.archive, err = link(base, document.DownloadURL); err != nil {
		return nil, err
	}
	sums, err := c.follow(ctx, base, document.SumsURL)
	if err != nil {
		return nil, err
	}
	if release.Caveat, err = c.authenticate(ctx, base, document, sums); err != nil {
		return nil, err
	}
	// The version in the signed names keeps a registry from passing one release off as another.
	release.Archives = parseSums(sums, version)
	if release.Archives[Platform] != "zh:"+strings.ToLower(document.Shasum) {
		return nil, fmt.Errorf("the checksums of %s %s do not list the archive %q that %s offers", c.address, version, document.Filename, c.Host())
	}
	return release, nil
}

// explainAbsence tells apart the three things that a registry answers with "not found".
func (c *Client) explainAbsence(ctx context.Context, version string) error {
	if _, err := c.Newest(ctx, Constraint{terms: []term{{operator: "=", version: version}}}); err != nil {
		return err
	}
	return fmt.Errorf("%s has no build of %s %s for %s", c.Host(), c.address, version, Platform)
}

func (c *Client) follow(ctx context.Context, base *url.URL, reference string) ([]byte, error) {
	target, err := link(base, reference)
	if err != nil {
		return nil, err
	}
	body, _, err := c.http.Document(ctx, target)
	return body, err
}

// Download writes the release's archive over file. After an error, file must not be used.
func (c *Client) Download(ctx context.Context, release *Release, file *os.File) error {
	digest, err := c.http.Archive(ctx, release.archive, file)
	if err != nil {
		return err
	}
	if got, want := "zh:"+digest, release.Archives[Platform]; got != want {
		return fmt.Errorf("the archive %s does not match its published checksum: it is %s, not %s", fetch.Shown(release.archive), got, want)
	}
	return nil
}
