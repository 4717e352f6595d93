package worker

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const configVersion = 1

// Config is a worker's config file. docs/workers.md describes it.
type Config struct {
	// Service is the URL at which jobs reach the service, or empty.
	Service string

	name            string
	caFile, workDir string
	entries         []entry
}

// entry is what the jobs of the stacks that match a pattern get.
type entry struct {
	project, stack string
	env, gitEnv    []variable
	account        *account
	repositories   []string
	timeout        time.Duration
}

func (e entry) pattern() string { return e.project + "/" + e.stack }

// entryFor picks the most exact entry, first by project and then by stack.
func (c *Config) entryFor(project, stack string) (entry, error) {
	matching := slices.DeleteFunc(slices.Clone(c.entries), func(e entry) bool { return !matches(e.project, project) || !matches(e.stack, stack) })
	moreExact := func(a, b entry) int {
		return cmp.Or(cmp.Compare(exactness(b.project), exactness(a.project)), cmp.Compare(exactness(b.stack), exactness(a.stack)))
	}
	slices.SortStableFunc(matching, moreExact)
	advice := "Nothing was run. Add %s/%s to `stacks` in the worker's config file."
	switch {
	case len(matching) == 0:
		return entry{}, diag.Errorf(diag.Pos{}, "this worker has no entry for the stack %s/%s", project, stack).WithHint(advice, project, stack)
	case len(matching) > 1 && moreExact(matching[0], matching[1]) == 0:
		return entry{}, diag.Errorf(diag.Pos{}, "this worker's entries %s and %s fit the stack equally well", matching[0].pattern(), matching[1].pattern()).
			WithHint(advice, project, stack)
	}
	return matching[0], nil
}

// matches has * stand for any text without a slash, and every other character for itself.
func matches(pattern, text string) bool {
	matched, _ := path.Match(strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`).Replace(pattern), text)
	return matched
}

func exactness(pattern string) int {
	const aboveAnyPattern = 1 << 20
	if !strings.Contains(pattern, "*") {
		return aboveAnyPattern
	}
	return len(pattern) - strings.Count(pattern, "*")
}

// LoadConfig reads the file at path, which messages call name. env is the worker's environment.
func LoadConfig(path, name string, env []string) (*Config, error) {
	document, problems := yamldoc.Read(path, name)
	if document == nil {
		return nil, problems
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	r := &configReader{Reader: yamldoc.Reader{Found: problems}, dir: dir, env: env}
	config := r.config(document, name)
	if r.Found.Sort(); r.Found.Err() != nil {
		return nil, r.Found
	}
	return config, nil
}

type configReader struct {
	yamldoc.Reader
	// dir is where relative paths start.
	dir string
	env []string
}

func (r *configReader) fail(pos diag.Pos, format string, args ...any) {
	r.Report(diag.Errorf(pos, format, args...))
}

func (r *configReader) config(document *yamldoc.Node, name string) *Config {
	whole, version := diag.Pos{File: name}, document.Get("version")
	number, _ := strconv.Atoi(r.Text(version, "version"))
	switch {
	case number > configVersion:
		r.fail(version.Pos, "%v", diag.NewerFormat{Found: number, Known: configVersion})
		return nil
	case number != configVersion:
		r.fail(posOf(version, whole), "a worker's config file needs `version: %d`", configVersion)
	}
	if !r.IsMapOf(document, "a worker's config", "version", "service", "caFile", "workDir", "stacks") {
		return nil
	}
	c := &Config{name: name, Service: r.service(document.Get("service")), caFile: r.path(document.Get("caFile"), "caFile"), workDir: r.path(document.Get("workDir"), "workDir")}
	if c.caFile != "" {
		if _, err := yamldoc.ReadBytes(c.caFile); err != nil {
			r.fail(document.Get("caFile").Pos, "%s: %v", c.caFile, err)
		}
	}
	if c.workDir == "" {
		r.fail(posOf(document.Get("workDir"), whole), "workDir must name the folder in which jobs run")
	}
	stacks := document.Get("stacks")
	if r.Is(stacks, yamldoc.Map, "stacks") {
		for _, field := range stacks.Fields {
			c.entries = append(c.entries, r.entry(field))
		}
	}
	if len(c.entries) == 0 {
		r.fail(posOf(stacks, whole), "stacks must have an entry for each PROJECT/STACK whose jobs may run here")
	}
	return c
}

func posOf(node *yamldoc.Node, otherwise diag.Pos) diag.Pos {
	if node == nil {
		return otherwise
	}
	return node.Pos
}

// service never quotes the URL, which may hold a password by mistake.
func (r *configReader) service(node *yamldoc.Node) string {
	text := r.Text(node, "service")
	parsed, err := url.Parse(text)
	if text == "" {
		return ""
	} else if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.User != nil {
		r.fail(node.Pos, "service must be a URL such as https://corbel.example.com, with no user, password or token")
		return text
	}
	parsed.User = url.User(api.TokenPrefix) // each job brings its own
	_, err = client.New(parsed.String(), nil)
	for _, problem := range diag.From(err) {
		problem.Pos = node.Pos
		r.Report(problem)
	}
	return text
}

func (r *configReader) path(node *yamldoc.Node, what string) string {
	text := r.Text(node, what)
	switch {
	case strings.HasPrefix(text, "~"):
		r.fail(node.Pos, "%s cannot start with ~: write the folder out", what)
	case text != "" && !filepath.IsAbs(text):
		return filepath.Join(r.dir, text)
	}
	return text
}

var stackPattern = regexp.MustCompile(`^[\w.*-]+/[\w.*-]+$`)

func (r *configReader) entry(field yamldoc.Field) (e entry) {
	if !stackPattern.MatchString(field.Key) {
		r.fail(field.KeyPos, "%q is not PROJECT/STACK; either part may hold *", field.Key)
	}
	e.project, e.stack, _ = strings.Cut(field.Key, "/")
	node := field.Value
	if !r.IsMapOf(node, field.Key, "env", "gitEnv", "user", "repositories", "timeout") {
		return e
	}
	// What is left blank must not pass for a limit.
	for _, part := range node.Fields {
		if blank := part.Value.IsNull() || (part.Value.Kind == yamldoc.List && len(part.Value.Items) == 0) || (part.Value.IsScalar() && part.Value.Text == ""); blank && part.Key != "env" && part.Key != "gitEnv" {
			r.fail(part.KeyPos, "%s is empty: fill it in, or leave it out", part.Key)
		}
	}
	e.env, e.gitEnv = r.variables(node.Get("env"), "env", setByWorker), r.variables(node.Get("gitEnv"), "gitEnv", setForGit)
	var err error
	if name := r.Text(node.Get("user"), "user"); name != "" {
		if e.account, err = findAccount(name); err != nil {
			r.fail(node.Get("user").Pos, "%v", err)
		}
	}
	if list := node.Get("repositories"); r.Is(list, yamldoc.List, "repositories") {
		for _, item := range list.Items {
			pattern := r.Text(item, "a repository")
			if _, err := assignment.CheckSource(api.Source{Repository: strings.ReplaceAll(pattern, "*", "0")}, ""); err != nil {
				r.fail(item.Pos, "%v", err)
			}
			e.repositories = append(e.repositories, pattern)
		}
	}
	if text := r.Text(node.Get("timeout"), "timeout"); text != "" {
		if e.timeout, err = time.ParseDuration(text); err != nil || e.timeout <= 0 {
			r.fail(node.Get("timeout").Pos, "timeout is a time such as 90s, 45m or 2h")
		}
	}
	return e
}

// allows refuses a repository that the entry does not list. One on the worker's own disk must be
// listed, since the worker can read more there than the job's user.
func (e entry) allows(repository string, local bool) error {
	switch {
	case slices.ContainsFunc(e.repositories, func(pattern string) bool { return matches(pattern, repository) }):
		return nil
	case len(e.repositories) > 0:
		return errors.New("the source's repository is not among the `repositories` that this worker has for " + e.pattern())
	case local:
		return errors.New("a repository on the worker's own disk must be listed under `repositories` in the worker's entry for " + e.pattern())
	}
	return nil
}
