package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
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
	oddRef     = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|^[-+/]|\.\.|@\{`)
	commitID   = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

const localTransport = "file"

// transportOf is git's name for the way to a repository. Its errors do not quote the address, which may hold a password.
func transportOf(repository string) (string, error) {
	refusal := errors.New("a repository is https://HOST/PATH, http://HOST/PATH, ssh://[USER@]HOST/PATH, [USER@]HOST:PATH, file:///PATH or an absolute path")
	switch {
	case oddAddress.MatchString(repository):
		return "", errors.New(`a repository's address cannot hold .., ?, #, \ or a control character`)
	case strings.HasPrefix(repository, "file:///") || (strings.HasPrefix(repository, "/") && !strings.HasPrefix(repository, "//")):
		return localTransport, nil
	case !strings.Contains(repository, "://") && scpLike.MatchString(repository):
		return "ssh", nil
	}
	scheme, _, _ := strings.Cut(repository, "://")
	parsed, err := url.Parse(repository)
	if err != nil || (scheme != "https" && scheme != "http" && scheme != "ssh") || !hostName.MatchString(parsed.Host) || strings.HasPrefix(parsed.User.Username(), "-") {
		return "", refusal
	}
	if _, has := parsed.User.Password(); has {
		return "", errors.New("a repository's address cannot hold a password, since all who read the stack see it: give git its credentials with the worker's `gitEnv`")
	}
	return scheme, nil
}

// checkSource refuses text that git could take for anything but a name, and returns the transport.
func checkSource(source api.Source, commit string) (transport string, err error) {
	switch {
	case oddRef.MatchString(source.Ref):
		return "", fmt.Errorf("%q is not the name of a branch or a tag", source.Ref)
	case source.Dir != "" && !filepath.IsLocal(filepath.FromSlash(source.Dir)):
		return "", fmt.Errorf("the source's folder %q is not within its repository", source.Dir)
	case commit != "" && !commitID.MatchString(commit):
		return "", fmt.Errorf("%q is not the full id of a commit", commit)
	}
	return transportOf(source.Repository)
}

// projectDir finds the source's folder in a checkout, from which no link may lead out.
func projectDir(checkout, dir string) (string, error) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return "", err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if _, err := root.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the link %q does not stay within the repository", path)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if info, err := root.Stat(filepath.Join(".", dir)); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the repository has no folder %q at this commit", dir)
	}
	return filepath.Join(checkout, dir), nil
}
