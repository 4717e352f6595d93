package project

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// ConfigDecl declares one config key.
type ConfigDecl struct {
	// Name is what a program calls the value. Key, which may lack a namespace, is where it is
	// set; they differ only if the declaration has a `name`.
	Name, Key string
	// Type is nil if none is declared.
	Type *ConfigType
	// Default comes from `default`, `value` or a bare value, and has been through Coerce.
	// It is null for a required key, and unknown if the declaration is in error.
	Default value.Value
	// DefaultNode is Default's source, or nil.
	DefaultNode *yamldoc.Node
	Secret      bool
	Description string
	Pos         diag.Pos
}

// FullKey spells a config key as NAMESPACE:NAME. A bare name belongs to the project, and
// NAMESPACE:config:NAME is an older spelling.
func FullKey(projectName, key string) (string, error) {
	parts := strings.Split(key, ":")
	namespace, name := parts[0], parts[len(parts)-1]
	if len(parts) == 1 {
		namespace = projectName
	}
	if parts[0] == "" || name == "" || len(parts) > 3 || len(parts) == 3 && parts[1] != "config" {
		return "", fmt.Errorf("invalid config key %q: expected NAME or NAMESPACE:NAME", key)
	}
	return namespace + ":" + name, nil
}

// FullKey is the declared key as NAMESPACE:NAME.
func (d ConfigDecl) FullKey(projectName string) string {
	key, _ := FullKey(projectName, d.Key) // A declaration with an invalid key is dropped.
	return key
}

// ParseConfigDecls reads a `config` or `configuration` map, which may be nil.
func ParseConfigDecls(node *yamldoc.Node) ([]ConfigDecl, diag.List) {
	var r reader
	decls := r.configDecls(node, "")
	return decls, r.Found
}

func (r *reader) configDecls(node *yamldoc.Node, projectName string) []ConfigDecl {
	if !r.Is(node, yamldoc.Map, "config") {
		return nil
	}
	var decls []ConfigDecl
	seen := map[string]diag.Pos{}
	for _, field := range node.Fields {
		decl := r.configDecl(field)
		key, err := FullKey(projectName, decl.Key)
		if first, taken := seen[key]; err == nil && taken {
			err = fmt.Errorf("config %q is already declared at %s", decl.Key, first)
		}
		if err != nil {
			r.Report(diag.Errorf(decl.Pos, "%v", err))
			continue
		}
		seen[key] = decl.Pos
		decls = append(decls, decl)
	}
	return decls
}

func (r *reader) configDecl(field yamldoc.Field) ConfigDecl {
	decl := ConfigDecl{Name: field.Key, Key: field.Key, Pos: field.KeyPos, DefaultNode: field.Value}
	before := len(r.Found)
	if field.Value.Kind == yamldoc.Map {
		r.configAttributes(&decl, field.Value)
	}
	if decl.DefaultNode.IsNull() {
		decl.DefaultNode = nil
	} else if coerced, err := decl.Coerce(decl.Type.Read(decl.DefaultNode)); err != nil {
		r.Report(diag.Errorf(decl.DefaultNode.Pos, "the default of config %q: %v", decl.Name, err))
	} else {
		decl.Default = coerced
	}
	if len(r.Found) > before {
		decl.Default = value.Unknown()
	}
	return decl
}

func (r *reader) configAttributes(decl *ConfigDecl, node *yamldoc.Node) {
	before := len(r.Found)
	r.IsMapOf(node, fmt.Sprintf("the declaration of config %q", decl.Name), "type", "items", "default", "value", "secret", "description", "name")
	for i := before; i < len(r.Found); i++ {
		r.Found[i].Hint += " A value that is a map goes under `default` or `value`."
	}
	decl.Key = cmp.Or(r.Text(node.Get("name"), "name"), decl.Key)
	decl.Type = r.configType(node)
	decl.Description = r.Text(node.Get("description"), "description")
	decl.Secret = r.Is(node.Get("secret"), yamldoc.Bool, "secret") && node.Get("secret").Value().Bool()
	decl.DefaultNode = node.Get("default")
	if decl.DefaultNode.IsNull() {
		decl.DefaultNode = node.Get("value")
	} else if !node.Get("value").IsNull() {
		r.Report(diag.Errorf(decl.Pos, "config %q has both a default and a value", decl.Name).WithHint("Keep one; a stack's config overrides either."))
	}
}

// Coerce gives v the declared type, and marks it if the key is declared secret. Text is read
// as a number, a boolean or JSON where the type asks for one. With no type, text takes the
// kind of the default if it can. Marks and unknowns are kept, and errors never quote v.
func (d ConfigDecl) Coerce(v value.Value) (value.Value, error) {
	if d.Type == nil {
		if like, err := typeLike(d.Default).coerce(v, nil); err == nil && v.Kind() == value.KindString {
			v = like
		}
		return v.SecretIf(d.Secret), nil
	}
	coerced, err := d.Type.coerce(v, nil)
	if err != nil {
		return value.Value{}, err
	}
	return coerced.SecretIf(d.Secret), nil
}
