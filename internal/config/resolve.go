package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
)

// Resolve maps NAMESPACE:NAME to the file's values over the project's defaults, with declared
// types enforced. A key that is missing, ill-typed or unreadable is reported, and is unknown.
func Resolve(p *project.Project, f *File, cipher value.Cipher) (value.Value, diag.List) {
	return Given(nil).Resolve(p, f, cipher)
}

// Resolve is the function of that name, with these values over the file's.
func (g Given) Resolve(p *project.Project, f *File, cipher value.Cipher) (value.Value, diag.List) {
	var problems diag.List
	values := map[string]value.Value{}
	decls := make(map[string]project.ConfigDecl, len(p.Config))
	for _, decl := range p.Config {
		key := decl.FullKey(p.Name)
		decls[key] = decl
		_, set := f.entries[key]
		if v, given := g[key]; given {
			set = !v.IsNull()
		}
		switch {
		case isReserved(p.Name, key):
			problems = append(problems, diag.Errorf(decl.Pos, "%v", errReserved(key)))
		case set:
		case decl.Default.IsNull() && p.Inline:
			problems = append(problems, diag.Errorf(decl.Pos, "missing config %q: it has no default", decl.Key).WithHint("Give it with WithConfig."))
			values[key] = value.Unknown().SecretIf(decl.Secret)
		case decl.Default.IsNull():
			problems = append(problems, diag.Errorf(decl.Pos, "missing config %q: it has no default, and %s does not set it", decl.Key, f.displayName).
				WithHint("Set it with `%s`.", SetCommand(decl)))
			values[key] = value.Unknown().SecretIf(decl.Secret)
		default:
			values[key] = decl.Default
		}
	}
	causes := map[string]bool{}
	for key, node := range f.userEntries() {
		if _, given := g[key]; given {
			continue
		}
		decl := decls[key]
		v, err := decodeEntry(node, decl.Type, cipher)
		if err != nil {
			// A wrong key fails every secret alike; once is enough.
			if !causes[err.Error()] {
				problems = append(problems, diag.Errorf(f.Pos(key), "cannot decrypt config %q: %v", key, err))
			}
			causes[err.Error()], values[key] = true, value.Unknown().Secret()
			continue
		}
		if decl.Secret && !v.ContainsSecret() {
			problems = append(problems, diag.Warningf(f.Pos(key), "config %q is declared secret, but this file holds it in clear", decl.Key).
				WithHint("Encrypt it with `%s`.", SetCommand(decl)))
		}
		if values[key], err = decl.Coerce(v); err != nil {
			problems = append(problems, diag.Errorf(f.Pos(key), "config %q: %v", decl.Key, err).
				WithHint("Its type is declared at %s. Set it with `%s`.", decl.Pos, SetCommand(decl)))
			values[key] = value.Unknown().SecretIf(decl.Secret || v.ContainsSecret())
		}
	}
	for _, key := range slices.Sorted(maps.Keys(g)) {
		if g[key].IsNull() {
			continue
		}
		var err error
		if values[key], err = decls[key].Coerce(g[key]); err != nil {
			problems = append(problems, diag.Errorf(decls[key].Pos, "the value given for config %q: %v", decls[key].Key, err))
			values[key] = value.Unknown().SecretIf(decls[key].Secret || g[key].ContainsSecret())
		}
	}
	problems.Sort()
	return value.MapOf(values), problems
}

// SetCommand is the command that sets a declared key, to show in a hint.
func SetCommand(decl project.ConfigDecl) string {
	key := decl.Key
	if key != renderString(key) {
		key = "'" + strings.ReplaceAll(key, "'", `'\''`) + "'"
	}
	if decl.Secret {
		key = "--secret " + key
	}
	return "corbel config set " + key + " VALUE"
}
