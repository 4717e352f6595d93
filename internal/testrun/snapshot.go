package testrun

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const header = "# Written by `corbel test --update`.\n"

// versionLine finds the version of a snapshot that cannot be parsed, as after a merge conflict.
var versionLine = regexp.MustCompile(`(?m)^version: *(\d+)`)

// settle does with a result what the mode says.
func (r *Runner) settle(result *Result) (Status, error) {
	if r.Mode == Show {
		return Shown, nil
	}
	path, at := filepath.Join(r.Project.Dir, result.File), diag.Pos{File: result.File}
	data, err := yamldoc.ReadBytes(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && r.Mode == Compare:
		return Failed, diag.Errorf(at, "there is no snapshot yet").WithHint("Run `corbel test --update` to write it, then review and commit it.")
	case err != nil && !missing:
		return Failed, diag.Errorf(at, "%v", err)
	}
	stored, problems := yamldoc.Parse(result.File, data)
	version := stored.Get("version")
	if text, _ := yamldoc.DecodeText(data); version == nil && versionLine.Match(text) {
		version = &yamldoc.Node{Pos: at, Text: string(versionLine.FindSubmatch(text)[1])}
	}
	if err := checkVersion(version); err != nil {
		return Failed, err
	}
	if problems.Err() == nil && version == nil {
		problems = diag.List{diag.Errorf(at, "this is no snapshot: it has no version")}
	}
	if problems.Err() == nil {
		if result.Differences = differences(stored.Value(), result.Snapshot, nil); len(result.Differences) == 0 {
			return Passed, nil
		} else if r.Mode == Compare {
			return Differs, nil
		}
	} else if r.Mode == Compare {
		problems[0].Hint = "Run `corbel test --update` to write it anew."
		return Failed, problems
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return Failed, err
	}
	return Updated, atomicfile.Write(path, []byte(header+result.Text), 0o644)
}

// leadingKeys come first, in this order, at the top and in each resource or change. All else is sorted.
var leadingKeys = []string{
	"version", "failed", "changes", "notReached", "resources",
	"operation", "forcedBy", "reason", "deleteFirst", "retained",
	"type", "status", "id", "parent", "provider", "dependsOn", "options", "inputs", "outputs",
}

func encode(snapshot value.Value) (string, error) {
	document := nodeOf(snapshot)
	lead(document)
	for i := 0; i < len(document.Content); i += 2 {
		if key := document.Content[i].Value; key == "resources" || key == "changes" {
			for _, entry := range document.Content[i+1].Content {
				lead(entry)
			}
		}
	}
	return write(document)
}

func write(document *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return text.String(), err
}

func lead(node *yaml.Node) {
	pairs := slices.Collect(slices.Chunk(node.Content, 2))
	slices.SortFunc(pairs, func(a, b []*yaml.Node) int {
		return cmp.Compare(slices.Index(leadingKeys, a[0].Value), slices.Index(leadingKeys, b[0].Value))
	})
	node.Content = slices.Concat(pairs...)
}

// simpleText reads back the same unquoted or as a block, whatever the file's line endings.
var simpleText = regexp.MustCompile(`^[!-~][ -~\n]*$`)

func nodeOf(v value.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: v.Text()}
	switch v.Kind() {
	case value.KindNull:
		node.Value = "null"
	case value.KindString:
		if node.Tag = "!!str"; !simpleText.MatchString(node.Value) || yamldoc.PlainKind(node.Value) != yamldoc.String || node.Value == "<<" {
			node.Style = yaml.DoubleQuotedStyle
		}
	case value.KindList:
		node.Kind = yaml.SequenceNode
		for _, item := range v.Items() {
			node.Content = append(node.Content, nodeOf(item))
		}
	case value.KindMap:
		node.Kind = yaml.MappingNode
		for _, field := range v.Fields() {
			node.Content = append(node.Content, nodeOf(value.String(field.Key)), nodeOf(field.Value))
		}
	}
	return node
}

// Difference is one place at which two values differ. What is absent is null.
type Difference struct {
	Path          value.Path
	Before, After value.Value
}

// differences looks into no secret, and marks both sides of one.
func differences(before, after value.Value, at value.Path) (found []Difference) {
	switch {
	case before.Equal(after):
		return nil
	case before.IsSecret() || after.IsSecret() || before.Kind() != after.Kind():
	case before.Kind() == value.KindMap:
		for _, field := range value.Map(slices.Concat(before.Fields(), after.Fields())...).Fields() {
			found = append(found, differences(before.Get(field.Key), after.Get(field.Key), at.Key(field.Key))...)
		}
	case before.Kind() == value.KindList:
		was, now := before.Items(), after.Items()
		// With the common end set aside, one insertion is one difference.
		for len(was) > 0 && len(now) > 0 && was[len(was)-1].Equal(now[len(now)-1]) {
			was, now = was[:len(was)-1], now[:len(now)-1]
		}
		for i := range max(len(was), len(now)) {
			found = append(found, differences(itemOf(was, i), itemOf(now, i), at.Index(i))...)
		}
	}
	if len(found) > 0 {
		return found
	}
	secret := before.ContainsSecret() || after.ContainsSecret()
	return []Difference{{at, before.SecretIf(secret && !before.IsNull()), after.SecretIf(secret && !after.IsNull())}}
}

func itemOf(items []value.Value, i int) value.Value {
	if i < len(items) {
		return items[i]
	}
	return value.Null()
}

// Lines shows the difference in YAML: what is gone after "- ", and what is new after "+ ".
// Lines that both sides start or end with are left out.
func (d Difference) Lines() (lines []string) {
	var sides [2][]string
	for i, side := range []value.Value{d.Before, d.After} {
		if text, err := write(nodeOf(side)); err == nil && !side.IsNull() {
			sides[i] = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		}
	}
	was, now := sides[0], sides[1]
	for len(was) > 0 && len(now) > 0 && was[0] == now[0] {
		was, now = was[1:], now[1:]
	}
	for len(was) > 0 && len(now) > 0 && was[len(was)-1] == now[len(now)-1] {
		was, now = was[:len(was)-1], now[:len(now)-1]
	}
	for _, line := range was {
		lines = append(lines, "- "+line)
	}
	for _, line := range now {
		lines = append(lines, "+ "+line)
	}
	return lines
}
