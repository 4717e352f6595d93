// Package testrun runs a project's tests: it updates a state in memory through simulated
// providers, and compares the result with a snapshot.
package testrun

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/simulated"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	// formatVersion is that of test files and of snapshots.
	formatVersion = 1
	folder        = "tests"
	defaultName   = "default"
	defaultStack  = "test"
	secretKey     = "fn::secret"
)

// Operations are those that a test can fail.
var Operations = []string{"create", "update", "delete"}

// Case is one test.
type Case struct {
	Name string
	// From and Fail are nil unless the test has them.
	From *Earlier
	Fail *Fault

	// file is relative to the project's folder, and need not exist.
	file     string
	stack    string
	stackPos diag.Pos
	config   *yamldoc.Node
	mocks    simulated.Mocks
	problems diag.List
}

// Earlier is the revision that a test starts from. With neither Ref nor Dir, only its config differs.
type Earlier struct {
	Ref, Dir string
	config   *yamldoc.Node
	pos      diag.Pos
}

// Fault is the step that a test fails.
type Fault struct {
	// Resource is a name or a URN. Without an Operation, the resource's first one fails.
	Resource, Operation string
	pos                 diag.Pos
}

// Start has the test begin at a folder, if there is one of that path within dir, or else at a git ref.
func (c *Case) Start(dir, revision string) {
	if c.From == nil {
		c.From = &Earlier{}
	}
	c.From.Ref, c.From.Dir, c.From.pos = revision, "", diag.Pos{}
	if info, err := os.Stat(within(dir, revision)); err == nil && info.IsDir() {
		c.From.Ref, c.From.Dir = "", within(dir, revision)
	}
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Find reads the project's tests, or only the named ones. What is wrong in a file is that test's result.
func Find(of *project.Project, names []string) ([]*Case, error) {
	entries, err := os.ReadDir(filepath.Join(of.Dir, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var cases []*Case
	var known []string
	var problems diag.List
	for _, entry := range entries {
		name, isTest := strings.CutSuffix(entry.Name(), ".test.yaml")
		if !isTest {
			name, isTest = strings.CutSuffix(entry.Name(), ".test.yml")
		}
		if !isTest || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		file := folder + "/" + entry.Name()
		if slices.Contains(known, name) {
			problems = append(problems, diag.Errorf(diag.Pos{File: file}, "there is another test named %q", name))
		}
		if known = append(known, name); len(names) == 0 || slices.Contains(names, name) {
			cases = append(cases, readCase(of.Dir, name, file))
		}
	}
	if len(known) == 0 {
		known = []string{defaultName}
		cases = []*Case{{Name: defaultName, file: folder + "/" + defaultName + ".test.yaml", stack: defaultStack}}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			problems = append(problems, diag.Diagnostic{
				Message: fmt.Sprintf("there is no test named %q", name), Hint: "The tests are: " + strings.Join(known, ", ") + ".",
			})
		}
	}
	return cases, problems.Err()
}

func readCase(dir, name, file string) *Case {
	c := &Case{Name: name, file: file, stack: defaultStack}
	document, problems := yamldoc.Read(filepath.Join(dir, file), file)
	if err := checkVersion(document.Get("version")); err != nil {
		c.problems = diag.From(err)
		return c
	}
	r := &reader{problems: problems}
	keys := r.keys(document, "a test", "version", "description", "stack", "config", "mocks", "from", "fail")
	r.text(keys["description"], "description")
	if node := keys["stack"]; node != nil {
		c.stack, c.stackPos = r.text(node, "stack"), node.Pos
		if err := project.ValidStackName(c.stack); err != nil && c.stack != "" {
			r.errorf(node.Pos, "%v", err)
		}
	}
	c.config, c.mocks, c.Fail = r.ofKind(keys["config"], "config", yamldoc.Map), r.mocks(keys["mocks"]), r.fault(keys["fail"])
	switch node := keys["from"]; {
	case node.IsScalar():
		c.Start(dir, r.text(node, "from"))
		c.From.pos = node.Pos
	case node != nil:
		c.From = r.earlier(dir, node)
	}
	r.problems.Sort()
	c.problems = r.problems
	return c
}

// checkVersion passes a file that has none.
func checkVersion(node *yamldoc.Node) error {
	if node == nil {
		return nil
	}
	switch found, err := strconv.Atoi(node.Text); {
	case err != nil || found < 1:
		return diag.Errorf(node.Pos, "version must be a whole number, from 1")
	case found > formatVersion:
		return diag.Errorf(node.Pos, "%v", diag.NewerFormat{Found: found, Known: formatVersion})
	}
	return nil
}

// reader gathers the problems of a test file. Its methods take nil for what is absent.
type reader struct{ problems diag.List }

func (r *reader) errorf(pos diag.Pos, format string, args ...any) {
	r.problems = append(r.problems, diag.Errorf(pos, format, args...))
}

func (r *reader) ofKind(node *yamldoc.Node, what string, kind yamldoc.Kind) *yamldoc.Node {
	if node.IsNull() {
		return nil
	} else if node.Kind != kind {
		r.errorf(node.Pos, "%s must be a %s, not a %s", what, kind, node.Kind)
		return nil
	}
	return node
}

func (r *reader) keys(node *yamldoc.Node, what string, known ...string) map[string]*yamldoc.Node {
	found := map[string]*yamldoc.Node{}
	if node = r.ofKind(node, what, yamldoc.Map); node == nil {
		return found
	}
	for _, field := range node.Fields {
		if slices.Contains(known, field.Key) {
			found[field.Key] = field.Value
			continue
		}
		hint := diag.Suggest(field.Key, known)
		if hint == "" {
			hint = "Its keys are " + strings.Join(known, ", ") + "."
		}
		r.problems = append(r.problems, diag.Errorf(field.KeyPos, "%s has no key %q", what, field.Key).WithHint("%s", hint))
	}
	return found
}

func (r *reader) items(node *yamldoc.Node, what string) []*yamldoc.Node {
	if node = r.ofKind(node, what, yamldoc.List); node == nil {
		return nil
	}
	return node.Items
}

func (r *reader) text(node *yamldoc.Node, what string) string {
	if node == nil {
		return ""
	} else if !node.IsScalar() || node.Text == "" {
		r.errorf(node.Pos, "%s must be a string that is not empty", what)
		return ""
	}
	return node.Text
}

func (r *reader) earlier(dir string, node *yamldoc.Node) *Earlier {
	keys := r.keys(node, "from", "ref", "dir", "config")
	from := &Earlier{Ref: r.text(keys["ref"], "ref"), config: r.ofKind(keys["config"], "config", yamldoc.Map), pos: node.Pos}
	if given := r.text(keys["dir"], "dir"); given != "" {
		from.Dir = within(dir, given)
	}
	if from.Ref != "" && from.Dir != "" {
		r.errorf(node.Pos, "from takes a ref or a dir, not both")
	} else if node.IsNull() || node.Kind == yamldoc.Map && len(node.Fields) == 0 {
		r.errorf(node.Pos, "from needs a ref, a dir or config")
	}
	return from
}

func (r *reader) fault(node *yamldoc.Node) *Fault {
	if node == nil {
		return nil
	} else if node.Kind != yamldoc.Map {
		return &Fault{Resource: r.text(node, "fail"), pos: node.Pos}
	}
	keys := r.keys(node, "fail", "name", "operation")
	fault := &Fault{Resource: r.text(keys["name"], "name"), Operation: r.text(keys["operation"], "operation"), pos: node.Pos}
	if keys["name"] == nil {
		r.errorf(node.Pos, "fail needs the name of a resource")
	}
	if fault.Operation != "" && !slices.Contains(Operations, fault.Operation) {
		r.errorf(keys["operation"].Pos, "operation is one of %s", strings.Join(Operations, ", "))
	}
	return fault
}

func (r *reader) mocks(node *yamldoc.Node) (mocks simulated.Mocks) {
	sections := r.keys(node, "mocks", "resources", "functions", "stacks")
	for _, item := range r.items(sections["resources"], "mocks.resources") {
		mocks.Resources = append(mocks.Resources, r.resourceMock(item))
	}
	for _, item := range r.items(sections["functions"], "mocks.functions") {
		keys := r.keys(item, "a function's mock", "function", "arguments", "result")
		if keys["function"] == nil || keys["result"].IsNull() {
			r.errorf(item.Pos, "a function's mock needs a function and a result")
		}
		mocks.Functions = append(mocks.Functions, &simulated.FunctionMock{
			Source: simulated.Source{Locate: locator(item)}, Token: r.text(keys["function"], "function"),
			Arguments: mockValue(r.ofKind(keys["arguments"], "arguments", yamldoc.Map)), Result: mockValue(keys["result"]),
		})
	}
	for _, item := range r.items(sections["stacks"], "mocks.stacks") {
		keys := r.keys(item, "a stack's mock", "name", "outputs")
		if keys["name"] == nil || keys["outputs"].IsNull() {
			r.errorf(item.Pos, "a stack's mock needs a name and outputs")
		}
		mocks.Stacks = append(mocks.Stacks, &simulated.StackMock{
			Source: simulated.Source{Locate: locator(item)}, Name: r.text(keys["name"], "name"),
			Outputs: mockValue(r.ofKind(keys["outputs"], "outputs", yamldoc.Map)),
		})
	}
	return mocks
}

func (r *reader) resourceMock(item *yamldoc.Node) *simulated.ResourceMock {
	keys := r.keys(item, "a resource's mock", "name", "type", "outputs", "replaceOn")
	if keys["name"] == nil && keys["type"] == nil || keys["outputs"].IsNull() && keys["replaceOn"].IsNull() {
		r.errorf(item.Pos, "a resource's mock needs a name or a type, and outputs or replaceOn")
	}
	mock := &simulated.ResourceMock{
		Source: simulated.Source{Locate: locator(item)}, Name: r.text(keys["name"], "name"), Type: r.text(keys["type"], "type"),
		Outputs: mockValue(r.ofKind(keys["outputs"], "outputs", yamldoc.Map)),
	}
	if !keys["replaceOn"].IsNull() {
		mock.ReplaceOn = []value.Path{}
	}
	for _, node := range r.items(keys["replaceOn"], "replaceOn") {
		if text := r.text(node, "a path"); text != "" {
			path, err := value.ParsePath(text)
			if mock.ReplaceOn = append(mock.ReplaceOn, path); err != nil {
				r.errorf(node.Pos, "%v", err)
			}
		}
	}
	return mock
}

func mockValue(node *yamldoc.Node) value.Value {
	return node.Value().Transform(func(v value.Value) value.Value {
		if content, found := v.Lookup(secretKey); found && v.Len() == 1 {
			return content.Secret()
		}
		return v
	})
}

// locator finds a path within node, or the nearest thing above it.
func locator(node *yamldoc.Node) func(value.Path) diag.Pos {
	return func(path value.Path) diag.Pos {
		at := node
		for _, step := range path {
			next := at.Get(step.Key)
			if step.Kind == value.StepIndex && step.Index < len(at.Items) {
				next = at.Items[step.Index]
			}
			if next == nil {
				break
			}
			at = next
		}
		return at.Pos
	}
}
