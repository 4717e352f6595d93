// Package gitinfo describes the git checkout around a folder, under the keys that Pulumi gives an
// update's environment. It never fails: what it cannot tell, it leaves out.
package gitinfo

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The keys that say what is checked out.
const (
	Head     = "git.head"
	HeadName = "git.headName"
	Dirty    = "git.dirty"
)

var (
	objectID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	// hosted matches a remote's address once its scheme and credentials are cut off.
	hosted = regexp.MustCompile(`^([\w-][\w.-]+)(?::\d+/|[:/])([\w.~-]+)/([\w./-]+?)(?:\.git)?/?(?:[?#].*)?$`)
)

// Read gives the commit, the branch and the origin from the repository's files. It needs no git.
func Read(dir string) map[string]string {
	found := map[string]string{}
	own := repositoryOf(dir)
	if own == "" {
		return found
	}
	// A linked work tree has its own HEAD, and shares the rest.
	shared := within(own, firstLine(filepath.Join(own, "commondir")))
	head := firstLine(filepath.Join(own, "HEAD"))
	if ref, symbolic := strings.CutPrefix(head, "ref: "); symbolic && filepath.IsLocal(ref) {
		if head = firstLine(filepath.Join(shared, ref)); head == "" {
			head = packedRef(shared, ref)
		}
		if objectID.MatchString(head) {
			found[HeadName] = ref
		}
	}
	if objectID.MatchString(head) {
		found[Head] = head
	}
	if parts := hosted.FindStringSubmatch(withoutCredentials(originOf(shared))); parts != nil {
		found["vcs.kind"], found["vcs.owner"], found["vcs.repo"] = parts[1], parts[2], parts[3]
	}
	return found
}

func repositoryOf(dir string) string {
	for {
		path := filepath.Join(dir, ".git")
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return path
		} else if link, linked := strings.CutPrefix(firstLine(path), "gitdir: "); linked {
			return within(dir, link)
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// findLine gives the first line of a file for which match holds, without the space around it.
func findLine(path string, match func(line string) bool) string {
	const longestFile = 64 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	for lines := bufio.NewScanner(io.LimitReader(file, longestFile)); lines.Scan(); {
		if line := strings.TrimSpace(lines.Text()); match(line) {
			return line
		}
	}
	return ""
}

func firstLine(path string) string { return findLine(path, func(string) bool { return true }) }

func packedRef(repository, ref string) string {
	suffix := " " + ref
	line := findLine(filepath.Join(repository, "packed-refs"), func(line string) bool { return strings.HasSuffix(line, suffix) })
	return strings.TrimSuffix(line, suffix)
}

func originOf(repository string) string {
	var section string
	line := findLine(filepath.Join(repository, "config"), func(line string) bool {
		if strings.HasPrefix(line, "[") {
			section = line
		}
		key, _, _ := strings.Cut(line, "=")
		return section == `[remote "origin"]` && strings.TrimSpace(key) == "url"
	})
	_, address, _ := strings.Cut(line, "=")
	return strings.Trim(address, " \t\"")
}

// withoutCredentials cuts at the last @, since a password may hold any character unescaped.
func withoutCredentials(address string) string {
	at := strings.LastIndex(address, "@")
	if at >= 0 {
		return address[at+1:]
	}
	_, rest, _ := strings.Cut(address, "://")
	if rest == "" && !strings.Contains(address, ":") {
		return "" // a folder
	}
	return cmp.Or(rest, address)
}
