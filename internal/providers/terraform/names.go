package terraform

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/inflector"
)

// The names here are those of Pulumi's dynamic bridge, so that its programs and states fit.

// missingID is the ID of a resource that has none. It is not unique.
const missingID = "missing ID"

func upperFirst(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

// camelCase joins words, and keeps leading underscores and one trailing.
func camelCase(name string) string {
	rest := strings.TrimLeft(name, "_")
	words := strings.Split(rest, "_")
	for i := 1; i < len(words); i++ {
		words[i] = upperFirst(words[i])
	}
	if strings.HasSuffix(name, "_") {
		words = append(words, "_")
	}
	return name[:len(name)-len(rest)] + strings.Join(words, "")
}

func nameFields(object *typ) {
	taken := make(map[string]bool, len(object.fields))
	for _, f := range object.fields {
		name := f.tfName
		if (f.typ.kind == kindList || f.typ.kind == kindSet) && !f.typ.single {
			if plural := inflector.Pluralize(name); object.field(plural) == nil {
				name = plural
			}
		}
		// Where the bridge would give two fields one name, the later keeps Terraform's.
		if f.name = camelCase(name); taken[f.name] || (f.name != f.tfName && object.field(f.name) != nil) {
			f.name = f.tfName
		}
		taken[f.name] = true
	}
}

// renameReserved renames the attributes of a resource that mean something else to Pulumi.
// It returns the attribute that supplies the ID, if any; that is still named id only if it
// is nothing but the ID.
func renameReserved(object *typ, pkg, shortName string) *field {
	rename := func(f *field, candidates ...string) {
		if at := slices.IndexFunc(candidates, func(name string) bool { return object.field(name) == nil }); f != nil && at >= 0 {
			f.name = camelCase(candidates[at])
		}
	}
	rename(object.field("urn"), pkg+"_urn")
	rename(object.field("pulumi"), "pulumi_info")
	id := object.field("id")
	if id == nil || (!id.configurable() && id.typ.kind == kindString) {
		return id
	}
	pkg = strings.ReplaceAll(pkg, "-", "_")
	rename(id, shortName+"_id", pkg+"_"+shortName+"_id", "resource_id", pkg+"_id")
	if id.required || (id.optional && id.computed) {
		return id
	}
	return nil
}

// commonPrefix is the first word of every resource type, or else the package's name.
func commonPrefix(pkg string, resources map[string][]byte) string {
	prefix := ""
	for name := range resources {
		word, _, found := strings.Cut(name, "_")
		switch {
		case !found:
		case prefix == "":
			prefix = word
		case prefix != word:
			return pkg
		}
	}
	if prefix == "" {
		return pkg
	}
	return prefix
}

func withoutPrefix(tfName, prefix string) string {
	if short := strings.TrimLeft(strings.TrimPrefix(tfName, prefix), "_"); short != "" {
		return short
	}
	return tfName
}

func pascalCase(name string) string {
	var out strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' || r == '-' }) {
		out.WriteString(upperFirst(word))
	}
	return out.String()
}

func lowerFirst(s string) string {
	if s == "" {
		return s
	}
	return strings.ToLower(s[:1]) + s[1:]
}

var digitWords = strings.Fields("Zero One Two Three Four Five Six Seven Eight Nine")

// tokens hands out the tokens of one namespace: resources, or data sources and functions.
type tokens struct {
	pkg   string
	taken map[string]bool
}

// claim makes a token that differs from all earlier ones by more than case.
func (t tokens) claim(name string) string {
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		name = digitWords[name[0]-'0'] + upperFirst(name[1:])
	}
	unique := name
	for variant := 2; t.taken[strings.ToLower(unique)]; variant++ {
		unique = name + "V" + strconv.Itoa(variant)
	}
	t.taken[strings.ToLower(unique)] = true
	return t.pkg + ":index/" + lowerFirst(unique) + ":" + unique
}

// resourceName is the last part of a resource type's token.
func resourceName(pkg, prefix, tfName string, resources map[string][]byte) string {
	if tfName == prefix+"_provider" {
		// In an SDK, Provider is the provider itself.
		for _, other := range []string{pkg + "_provider", "provider_resource", pkg + "_provider_resource"} {
			if _, exists := resources[prefix+"_"+other]; !exists {
				return pascalCase(other)
			}
		}
	}
	return pascalCase(withoutPrefix(tfName, prefix))
}

func sortedKeys[T any](entries map[string]T) []string { return slices.Sorted(maps.Keys(entries)) }
