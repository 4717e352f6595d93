package probe

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	defaultInterval = 2 * time.Second
	defaultTimeout  = 5 * time.Minute
)

// ParseCommand reads a map with `run`, and perhaps `dir`, `env` and `timeout`. It may also have
// the keys in others, which are the caller's to read. The command is nil if there are problems.
func ParseCommand(node *yamldoc.Node, others ...string) (*Command, diag.List) {
	var p parser
	if !p.isMapOf(node, "a command", append([]string{"run", "dir", "env", "timeout"}, others...)) {
		return nil, p.problems
	}
	command := p.command(node)
	if command.Timeout = p.duration(node, "timeout"); len(p.problems) > 0 {
		return nil, p.problems
	}
	return command, nil
}

// ParseWait reads a map with `interval`, `timeout`, and either `run` (with `dir` and `env`) or
// `url` (with `status`, `contains` and `headers`). The rest is as for ParseCommand.
func ParseWait(node *yamldoc.Node, others ...string) (*Wait, diag.List) {
	var p parser
	keys := append([]string{"interval", "timeout"}, others...)
	commandKeys, requestKeys := []string{"run", "dir", "env"}, []string{"url", "status", "contains", "headers"}
	wait := &Wait{Pos: node.Pos}
	switch runs, requests := node.Get("run") != nil, node.Get("url") != nil; {
	case runs == requests:
		if p.isMapOf(node, "a wait", slices.Concat(commandKeys, requestKeys, keys)) {
			p.report(diag.Errorf(node.Pos, "a wait needs either url or run"))
		}
	case runs:
		p.isMapOf(node, "a wait for a command", append(commandKeys, keys...))
		wait.Command = p.command(node)
	default:
		p.isMapOf(node, "a wait for a URL", append(requestKeys, keys...))
		wait.Request = p.request(node)
	}
	wait.Interval, wait.Timeout = cmp.Or(p.duration(node, "interval"), defaultInterval), cmp.Or(p.duration(node, "timeout"), defaultTimeout)
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	return wait, nil
}

type parser struct{ problems diag.List }

func (p *parser) report(err error) { p.problems = append(p.problems, diag.From(err)...) }

func (p *parser) isMapOf(node *yamldoc.Node, what string, known []string) bool {
	takes := "It takes: " + strings.Join(known, ", ") + "."
	if node.Kind != yamldoc.Map {
		p.report(diag.Errorf(node.Pos, "%s must be a map", what).WithHint("%s", takes))
	}
	for _, field := range node.Fields {
		if !slices.Contains(known, field.Key) {
			p.report(diag.Errorf(field.KeyPos, "unknown key %q in %s", field.Key, what).WithHint("%s", cmp.Or(diag.Suggest(field.Key, known), takes)))
		}
	}
	return node.Kind == yamldoc.Map
}

// text is a scalar as it was written, or empty for an absent node.
func (p *parser) text(node *yamldoc.Node, what string) string {
	switch {
	case node == nil:
	case !node.IsScalar():
		p.report(diag.Errorf(node.Pos, "%s must be a string", what))
	case strings.Contains(node.Text, "\x00"):
		p.report(diag.Errorf(node.Pos, "%s holds a NUL byte", what))
	default:
		return node.Text
	}
	return ""
}

func (p *parser) template(node *yamldoc.Node, what string) Template {
	if node == nil {
		return Template{}
	}
	t, err := parseTemplate(p.text(node, what), node.Pos)
	p.report(err)
	return t
}

func (p *parser) duration(parent *yamldoc.Node, key string) time.Duration {
	node := parent.Get(key)
	if node == nil {
		return 0
	}
	length, err := time.ParseDuration(node.Text)
	if err != nil || length <= 0 {
		p.report(diag.Errorf(node.Pos, "%s must be a length of time, such as 500ms, 30s or 5m", key))
	}
	return length
}

func (p *parser) settings(parent *yamldoc.Node, key string, valid func(name string) bool) (settings []Setting) {
	node := parent.Get(key)
	if node.IsNull() {
		return nil
	}
	if node.Kind != yamldoc.Map {
		p.report(diag.Errorf(node.Pos, "%s must be a map of names to strings", key))
	}
	for _, field := range node.Fields {
		if !valid(field.Key) {
			p.report(diag.Errorf(field.KeyPos, "%q is not a valid name in %s", field.Key, key))
		}
		settings = append(settings, Setting{field.Key, p.template(field.Value, field.Key)})
	}
	return settings
}

func (p *parser) command(node *yamldoc.Node) *Command {
	command := &Command{Pos: node.Pos, Dir: p.text(node.Get("dir"), "dir")}
	if run := node.Get("run"); run != nil {
		if command.Pos = run.Pos; run.IsScalar() && strings.TrimSpace(run.Text) != "" {
			command.Line = p.text(run, "run")
		}
		for _, word := range run.Items {
			command.Args = append(command.Args, p.text(word, "an argument"))
		}
	}
	if command.Line == "" && (len(command.Args) == 0 || command.Args[0] == "") {
		p.report(diag.Errorf(command.Pos, "run must be a line for the shell, or a list of a program and its arguments"))
	}
	command.Env = p.settings(node, "env", func(name string) bool { return name != "" && !strings.ContainsAny(name, "=\x00") })
	return command
}

func (p *parser) request(node *yamldoc.Node) *Request {
	before := len(p.problems)
	q := &Request{URL: p.template(node.Get("url"), "url")}
	switch {
	case len(p.problems) > before:
	case len(q.URL.references) == 0:
		_, err := q.address(value.Null())
		p.report(err)
	case !slices.ContainsFunc([]string{"${", "http://", "https://"}, func(start string) bool { return strings.HasPrefix(q.URL.Text, start) }):
		p.report(diag.Errorf(q.URL.Pos, "url must start with http://, https:// or an output that does"))
	}
	q.Contains, q.Headers = p.template(node.Get("contains"), "contains"), p.settings(node, "headers", httpguts.ValidHeaderFieldName)
	if status := node.Get("status"); status != nil {
		items := status.Items
		if len(items) == 0 {
			items = []*yamldoc.Node{status}
		}
		for _, item := range items {
			code, err := strconv.Atoi(item.Text)
			if err != nil || code < 200 || code > 599 {
				p.report(diag.Errorf(item.Pos, "status must be a number from 200 to 599, or a list of them"))
			}
			q.Statuses = append(q.Statuses, code)
		}
	}
	return q
}
