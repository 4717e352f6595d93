package pulumiregistry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
)

const githubAPI = "api.github.com"

// host is one kind of server, asked for one release.
type host interface {
	// latest is the tag of the newest release.
	latest(ctx context.Context) (string, error)
	download(ctx context.Context, file *os.File) (digest string, err error)
}

// release is what is wanted of a host, and how to ask for it.
type release struct {
	env           []string
	tag, asset    string
	tokenVariable string
}

// client makes a client whose token is for origin alone, and says where target really is.
func (r release) client(origin, target *url.URL) (*fetch.Client, *url.URL, error) {
	options := fetch.Options{Origin: origin, TokenVariable: r.tokenVariable, Env: r.env}
	if token, _ := proc.Getenv(r.env, r.tokenVariable); r.tokenVariable != "" && token != "" {
		options.Authorization = "Bearer " + strings.TrimSpace(token)
	}
	text, _ := proc.Getenv(r.env, MirrorVariable)
	if text != "" && slices.Contains([]string{"github.com", githubAPI, "get.pulumi.com"}, strings.ToLower(target.Hostname())) {
		mirror, err := url.Parse(text)
		if err != nil || mirror.Host == "" || !fetch.Allowed(mirror, mirror) {
			return nil, nil, fmt.Errorf("%s must be an https URL, or an http URL on loopback", MirrorVariable)
		}
		options, target = fetch.Options{Origin: mirror, Env: r.env}, mirror.JoinPath(target.Host, target.Path)
	}
	return fetch.New(options), target, nil
}

func (r release) save(ctx context.Context, origin, target *url.URL, file *os.File) (string, error) {
	client, target, err := r.client(origin, target)
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.Archive(ctx, target, file)
}

// description is a release as GitHub and GitLab describe it.
type description struct {
	Tag string `json:"tag_name"`
	// Assets is a list on GitHub, and something else on GitLab.
	Assets json.RawMessage `json:"assets"`
}

func (r release) describe(ctx context.Context, target *url.URL) (described description, err error) {
	client, target, err := r.client(target, target)
	if err != nil {
		return described, err
	}
	defer client.Close()
	body, _, err := client.Document(ctx, target)
	if err == nil && json.Unmarshal(body, &described) != nil {
		err = fmt.Errorf("%s does not describe a release", fetch.Shown(target))
	}
	return described, err
}

type directory struct {
	release
	address *url.URL
}

func (directory) latest(context.Context) (string, error) {
	return "", errors.New("its download URL cannot tell which version is the newest, so it needs a version")
}

func (d directory) download(ctx context.Context, file *os.File) (string, error) {
	return d.save(ctx, d.address, d.address.JoinPath(d.asset), file)
}

type gitlab struct {
	release
	releases *url.URL
}

func (g gitlab) latest(ctx context.Context) (string, error) {
	described, err := g.describe(ctx, g.releases.JoinPath("permalink/latest"))
	return described.Tag, err
}

func (g gitlab) download(ctx context.Context, file *os.File) (string, error) {
	return g.save(ctx, g.releases, g.releases.JoinPath(g.tag, "downloads", g.asset), file)
}

type github struct {
	release
	api                      *url.URL
	organization, repository string
}

func (g github) releases() *url.URL {
	return g.api.JoinPath("repos", g.organization, g.repository, "releases")
}

func (g github) latest(ctx context.Context) (string, error) {
	described, err := g.describe(ctx, g.releases().JoinPath("latest"))
	return described.Tag, err
}

func (g github) download(ctx context.Context, file *os.File) (string, error) {
	if g.api.Host == githubAPI {
		// A public release needs no token this way, and spends none of the API's rate limit.
		site := &url.URL{Scheme: "https", Host: "github.com", Path: "/"}
		digest, err := g.save(ctx, g.api, site.JoinPath(g.organization, g.repository, "releases/download", g.tag, g.asset), file)
		if !errors.Is(err, fetch.ErrNotFound) {
			return digest, err
		}
	}
	described, err := g.describe(ctx, g.releases().JoinPath("tags", g.tag))
	if err != nil {
		return "", err
	}
	var assets []struct{ Name, URL string }
	_ = json.Unmarshal(described.Assets, &assets) // what is no list holds no asset
	for _, asset := range assets {
		if target, err := url.Parse(asset.URL); asset.Name == g.asset && err == nil {
			return g.save(ctx, g.api, target, file)
		}
	}
	return "", fmt.Errorf("release %s of %s/%s has no %s", g.tag, g.organization, g.repository, g.asset)
}
