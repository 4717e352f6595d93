package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/value"
)

// union is one oneOf or anyOf, or the subtypes of a schema with a discriminator.
type union struct {
	exclusive, subtypes bool
	variants            []*draft
	// discriminator is the JSON name of the field that tells the variants apart, and tags are its
	// values where a mapping gives them.
	discriminator string
	tags          map[*draft][]string
}

// addUnions notes the alternatives that one of a draft's facets has.
func (s *shapes) addUnions(d *draft, n *node) {
	for _, keyword := range unionKeywords {
		variants, nullable := variantsOf(n, keyword)
		if d.Nullable = d.Nullable || nullable; len(variants) < 2 {
			continue // a single one is among the facets
		}
		// A variant that extends the union which lists it has made the choice.
		if slices.ContainsFunc(variants, func(variant *node) bool {
			target, _ := variant.target()
			return target != nil && target.raw != n.raw && d.facets.contains(target)
		}) {
			continue
		}
		u := s.newUnion(d, n.get("discriminator"))
		u.exclusive = keyword == "oneOf"
		for _, variant := range variants {
			u.variants = append(u.variants, s.partOf(d, variant))
		}
	}
}

func (s *shapes) newUnion(d *draft, discriminator *node) *union {
	u := &union{tags: map[*draft][]string{}}
	d.unions = append(d.unions, u)
	if discriminator == nil {
		return u
	}
	u.discriminator = cmp.Or(discriminator.text("propertyName"), discriminator.raw.Text)
	for tag, entry := range discriminator.get("mapping").entries() {
		target, err := mapped(entry)
		if err != nil {
			d.problem = cmp.Or(d.problem, err)
			continue
		}
		variant := s.partOf(d, target)
		u.tags[variant] = append(u.tags[variant], tag)
	}
	return u
}

// mapped is the schema that an entry of a mapping has the name of, or a reference to.
func mapped(entry *node) (*node, error) {
	if named := entry.doc.root.get("components").get("schemas").get(entry.raw.Text); named != nil {
		return named, nil
	} else if !strings.ContainsAny(entry.raw.Text, "#/.") {
		return nil, entry.errorf("the mapping names %q, which is no schema", entry.raw.Text)
	}
	return entry.follow(entry.raw.Text)
}

// addSubtypes makes variants of the definitions that extend one with a discriminator. It may be called again.
func (s *shapes) addSubtypes(d *draft) {
	discriminator := d.facets.first("discriminator")
	if discriminator == nil || d.definition == nil || len(d.unions) > 0 && !d.unions[0].subtypes {
		return
	}
	subtypes := slices.Clone(s.docs.subtypes[d.definition.address()])
	if discriminator.parent.raw == d.definition.raw {
		for _, entry := range discriminator.get("mapping").entries() {
			if target, err := mapped(entry); err == nil && target.raw != d.definition.raw {
				subtypes = append(subtypes, target)
			}
		}
	}
	if len(subtypes) == 0 {
		return
	} else if len(d.unions) == 0 {
		s.newUnion(d, discriminator).subtypes = true
	}
	if u := d.unions[0]; len(u.variants) < len(subtypes) {
		u.variants = nil
		for _, subtype := range subtypes {
			u.variants = append(u.variants, s.partOf(d, subtype))
		}
	}
}

// tagsOf are the values of the discriminator that choose a variant. Without a mapping that
// is its name, unless its own enum has other values.
func (u *union) tagsOf(variant *draft) []string {
	if tags := u.tags[variant]; tags != nil {
		return tags
	} else if tag := variant.definition.text("x-ms-discriminator-value"); tag != "" {
		return []string{tag}
	}
	own := variant.At([]string{u.discriminator})
	if variant.Name == "" || own != nil && len(own.Enum) > 0 && !slices.ContainsFunc(own.Enum, value.String(variant.Name).Equal) {
		return nil
	}
	return []string{variant.Name}
}
