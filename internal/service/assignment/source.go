package assignment

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/corbel-iac/corbel/internal/service/api"
)

var (
	// oddAddress is what could make an address lead elsewhere than a pattern that matches it suggests.
	oddAddress = regexp.MustCompile(`(?i)[\x00-\x1f\x7f?#\\]|%(2e|2f|5c|[01].)|(^|[/:])\.\.(/|$)`)
	hostName   = regexp.MustCompile(`^(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:\d+)?$`)
	scpLike    = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]+:[\w/~.]`)
	// scpPassword is USER:PASSWORD@HOST, which git would read as a path on the host USER.
	scpPassword = regexp.MustCompile(`^[^/]*:[^/]*@`)
	oddRef      = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|^[-+/]|\.\.|@\{`)
	oddDir      = regexp.MustCompile(`^[-/]|[\\:]`)
	commitID    = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// LocalTransport leads to a repository on the worker's own disk.
const LocalTransport = "file"

// transportOf is git's name for the way to a repository. Its errors do not quote the address, which may hold a password.
func transportOf(repository string) (string, error) {
	refusal := errors.New("a repository is https://HOST/PATH, http://HOST/PATH, ssh://[USER@]HOST/PATH, [USER@]HOST:PATH, file:///PATH or an absolute path")
	switch {
	case oddAddress.MatchString(repository):
		return "", errors.New(`a repository's address cannot hold .., ?, #, \ or a control character`)
	case strings.HasPrefix(repository, "file:///") || (strings.HasPrefix(repository, "/") && !strings.HasPrefix(repository, "//")):
		return LocalTransport, nil
	case !strings.Contains(repository, "://") && scpLike.MatchString(repository) && !scpPassword.MatchString(repository):
		return "ssh", nil
	}
	scheme, _, _ := strings.Cut(repository, "://")
	parsed, err := url.Parse(repository)
	if err != nil || (scheme != "https" && scheme != "http" && scheme != "ssh") || !hostName.MatchString(parsed.Host) || strings.HasPrefix(parsed.User.Username(), "-") {
		return "", refusal
	}
	// Over HTTP, a token often stands in the user's place.
	if _, has := parsed.User.Password(); has || (parsed.User != nil && scheme != "ssh") {
		return "", errors.New("a repository's address cannot hold a password or a token, since all who read the stack see it: give git its credentials with the worker's `gitEnv`")
	}
	return scheme, nil
}

// CheckSource refuses text that git could take for anything but a name, and returns git's name for
// the way to the repository. commit may be empty.
func CheckSource(source api.Source, commit string) (transport string, err error) {
	switch {
	case oddRef.MatchString(source.Ref):
		return "", fmt.Errorf("%q is not the name of a branch or a tag", source.Ref)
	case source.Dir != "" && (oddDir.MatchString(source.Dir) || !filepath.IsLocal(filepath.FromSlash(source.Dir))):
		return "", fmt.Errorf("the source's folder %q is not within its repository: write a path such as infra/shop", source.Dir)
	case commit != "" && !commitID.MatchString(commit):
		return "", fmt.Errorf("%q is not the full id of a commit", commit)
	}
	return transportOf(source.Repository)
}
