package testrun

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	// standInSecret takes the place of each secret that a test does not give. It is spelled as
	// invented values are, so that no provider judges it.
	standInSecret = "secret-sim000000" //nolint:gosec // a placeholder
	clearPrefix   = "clear:"
)

// standIn opens a test's own secrets, and needs no key for those of a stack.
type standIn struct{}

func (standIn) Seal([]byte) (string, error) { return "", errors.New("a test encrypts nothing") }

func (standIn) Open(ciphertext string) ([]byte, error) {
	if text, own := strings.CutPrefix(ciphertext, clearPrefix); own {
		return []byte(text), nil
	}
	return []byte(standInSecret), nil
}

func secure(pos diag.Pos, text string) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Map, Pos: pos, Fields: []yamldoc.Field{
		{Key: "secure", Value: &yamldoc.Node{Kind: yamldoc.String, Pos: pos, Text: clearPrefix + text}},
	}}
}

// sealed respells a test's secrets as a stack file has them.
func sealed(node *yamldoc.Node) *yamldoc.Node {
	if content := node.Get(secretKey); content.IsScalar() && len(node.Fields) == 1 {
		return secure(node.Pos, content.Text)
	} else if content != nil && len(node.Fields) == 1 {
		return secure(node.Pos, content.Value().String())
	}
	copied := *node
	copied.Items, copied.Fields = slices.Clone(node.Items), slices.Clone(node.Fields)
	for i, item := range node.Items {
		copied.Items[i] = sealed(item)
	}
	for i, field := range node.Fields {
		copied.Fields[i].Value = sealed(field.Value)
	}
	return &copied
}

// configure lays config maps, which may be nil, over the file of the test's stack.
func (c *Case) configure(of *project.Project, layers ...*yamldoc.Node) (*config.File, value.Value, error) {
	path, err := of.StackFile(c.stack)
	if err != nil {
		return nil, value.Null(), err
	}
	file, err := config.Load(path, filepath.Base(path), of.Name)
	if err != nil {
		return nil, value.Null(), err
	}
	for _, layer := range layers {
		if layer == nil {
			continue
		}
		if file, err = file.Overlaid(c.file, sealed(layer)); err != nil {
			return nil, value.Null(), err
		}
	}
	missing := &yamldoc.Node{Kind: yamldoc.Map}
	for _, decl := range of.Config {
		isText := decl.Type == nil || decl.Type.Kind == value.KindString
		if key := decl.FullKey(of.Name); decl.Secret && isText && decl.Default.IsNull() && file.Pos(key).Line == 0 {
			missing.Fields = append(missing.Fields, yamldoc.Field{Key: key, Value: secure(decl.Pos, standInSecret)})
		}
	}
	if file, err = file.Overlaid(c.file, missing); err != nil {
		return nil, value.Null(), err
	}
	settings, problems := config.Resolve(of, file, standIn{})
	// The only warning is of a secret in clear, which is how a test gives one.
	problems = slices.DeleteFunc(problems, func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
	for i := range problems {
		problems[i].Hint = "Set it under `config` in " + c.file + ", or take a stack's config with `stack: NAME` there."
	}
	return file, settings, problems.Err()
}
