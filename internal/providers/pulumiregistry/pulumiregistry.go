// Package pulumiregistry downloads Pulumi's provider plugins, from wherever Pulumi would.
package pulumiregistry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/providers/fetch"
)

// MirrorVariable holds a URL that stands in for the default hosts: https://HOST/PATH is
// fetched as URL/HOST/PATH.
const MirrorVariable = "CORBEL_PULUMI_DOWNLOADS"

const (
	overridesVariable = "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"
	// These are spelled as Pulumi spells them to the patterns of overrides.
	defaultServer  = "github://api.github.com/pulumi/pulumi-"
	fallbackServer = "https://get.pulumi.com/releases/plugins"
)

// Platform is the OS-ARCH of this build, as archives and checksums spell it.
const Platform = runtime.GOOS + "-" + runtime.GOARCH

// Plugin says where a plugin is published. Its name and versions must be safe in URLs.
type Plugin struct {
	Name string
	// Server is a pluginDownloadURL, or "" for Pulumi's own.
	Server string
	// Env has the tokens, overrides and proxies.
	Env []string
}

// Latest returns the version of the newest release, as its server spells it, without a "v".
func (p Plugin) Latest(ctx context.Context) (string, error) {
	servers, err := p.servers()
	if err != nil {
		return "", err
	}
	from, err := p.locate(servers[0], "")
	if err != nil {
		return "", err
	}
	tag, err := from.latest(ctx)
	return strings.TrimPrefix(tag, "v"), err
}

// Download writes a version's archive over file, and returns its SHA-256 in hexadecimal.
// After an error, file must not be used.
func (p Plugin) Download(ctx context.Context, version string, file *os.File) (string, error) {
	servers, err := p.servers()
	if err != nil {
		return "", err
	}
	var failure error
	for _, server := range servers {
		from, err := p.locate(server, version)
		if err != nil {
			return "", err
		}
		digest, err := from.download(ctx, file)
		switch {
		case err == nil || ctx.Err() != nil:
			return digest, err
		case failure != nil:
			err = fmt.Errorf("%w; %w", failure, err)
		}
		failure = err
	}
	return "", failure
}

// servers lists the places to try, in order.
func (p Plugin) servers() ([]string, error) {
	first, overridden, err := p.override(cmp.Or(p.Server, defaultServer+p.Name))
	if err != nil || overridden || p.Server != "" {
		return []string{first}, err
	}
	second, _, err := p.override(fallbackServer)
	return []string{first, second}, err
}

// override applies the first of the REGEXP=URL pairs that matches.
func (p Plugin) override(server string) (result string, overridden bool, err error) {
	pairs, _ := proc.Getenv(p.Env, overridesVariable)
	if pairs == "" {
		return server, false, nil
	}
	for pair := range strings.SplitSeq(pairs, ",") {
		expression, target, _ := strings.Cut(pair, "=")
		pattern, err := regexp.Compile(expression)
		if err != nil || expression == "" || target == "" {
			return "", false, fmt.Errorf("%s must be REGEXP=URL pairs, joined by commas", overridesVariable)
		}
		if match := pattern.FindStringSubmatch(server); match != nil {
			// Regexp.Expand would erase the placeholders, such as ${VERSION}, that name no group.
			for i := len(match) - 1; i >= 0; i-- {
				target = strings.NewReplacer("$"+strconv.Itoa(i), match[i], "${"+pattern.SubexpNames()[i]+"}", match[i]).Replace(target)
			}
			return target, true, nil
		}
	}
	return server, false, nil
}

// locate reads a pluginDownloadURL. Its errors leave the URL out, since it may hold a password.
func (p Plugin) locate(server, version string) (host, error) {
	address, err := url.Parse(strings.NewReplacer(
		"${NAME}", p.Name, "${VERSION}", version, "${OS}", runtime.GOOS, "${ARCH}", runtime.GOARCH).Replace(server))
	if err != nil || address.Host == "" {
		return nil, errors.New("the plugin's download URL is malformed")
	}
	wanted := release{env: p.Env, tag: "v" + version, asset: fmt.Sprintf("pulumi-resource-%s-v%s-%s.tar.gz", p.Name, version, Platform)}
	parts := strings.Split(strings.Trim(address.Path, "/"), "/")
	api := &url.URL{Scheme: "https", Host: address.Host, Path: "/"}
	if fetch.IsLoopback(api) {
		api.Scheme = "http"
	}
	switch address.Scheme {
	case "http", "https":
		return directory{wanted, address}, nil
	case "github":
		if parts[0] == "" || len(parts) > 2 {
			return nil, errors.New("the plugin's download URL must have the form github://HOST/ORGANIZATION[/REPOSITORY]")
		}
		wanted.tokenVariable = "GITHUB_TOKEN"
		return github{wanted, api, parts[0], append(parts, "pulumi-"+p.Name)[1]}, nil
	case "gitlab":
		if parts[0] == "" || len(parts) > 1 {
			return nil, errors.New("the plugin's download URL must have the form gitlab://HOST/PROJECT")
		}
		wanted.tokenVariable = "GITLAB_TOKEN"
		return gitlab{wanted, api.JoinPath("api/v4/projects", parts[0], "releases")}, nil
	}
	return nil, fmt.Errorf("a download URL cannot start with %s://; Corbel downloads from https://, github:// and gitlab://", address.Scheme)
}
