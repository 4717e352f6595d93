package tfregistry

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// IsVersion says whether text is a whole version, such as 1.2.3 or 1.2.3-beta.1.
// Such a text is safe in paths and URLs.
func IsVersion(text string) bool {
	v := "v" + text
	return semver.Canonical(v)+semver.Build(v) == v
}

// CompareVersions orders two versions, the older first.
func CompareVersions(a, b string) int { return semver.Compare("v"+a, "v"+b) }

// Constraint is a set of versions. The zero Constraint allows all but prereleases.
type Constraint struct {
	terms []term
}

type term struct {
	operator string
	version  string
	// series is what "~>" holds fixed, such as "4." or "4.3.".
	series string
}

// ParseConstraint reads an exact version, or Terraform's comma-separated conditions.
func ParseConstraint(text string) (Constraint, error) {
	var constraint Constraint
	if strings.TrimSpace(text) == "" {
		return constraint, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		parsed, ok := parseTerm(strings.TrimSpace(part))
		if !ok {
			return Constraint{}, fmt.Errorf(`%q is neither a version, such as 4.3.0, nor a constraint, such as "~> 4.0" or ">= 1, < 2"`, text)
		}
		constraint.terms = append(constraint.terms, parsed)
	}
	return constraint, nil
}

func parseTerm(text string) (term, bool) {
	parsed := term{operator: "="}
	for _, operator := range []string{"~>", ">=", "<=", "!=", ">", "<", "="} {
		if rest, ok := strings.CutPrefix(text, operator); ok {
			parsed.operator, text = operator, strings.TrimSpace(rest)
			break
		}
	}
	text = strings.TrimPrefix(text, "v")
	if !semver.IsValid("v" + text) {
		return term{}, false
	}
	parsed.version = semver.Canonical("v" + text)[1:] + semver.Build("v"+text)
	numbers := strings.SplitN(text, ".", 3)
	parsed.series = strings.Join(numbers[:max(1, len(numbers)-1)], ".") + "."
	return parsed, true
}

func (t term) allows(version string) bool {
	order := CompareVersions(version, t.version)
	switch t.operator {
	case "~>":
		return order >= 0 && strings.HasPrefix(version, t.series)
	case ">=":
		return order >= 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case "<":
		return order < 0
	case "!=":
		return order != 0
	}
	return order == 0
}

// Exact is the one version that the constraint names, or "".
func (c Constraint) Exact() string {
	for _, t := range c.terms {
		if t.operator == "=" {
			return t.version
		}
	}
	return ""
}

// Allows says whether the version is in the set. A prerelease must be named exactly.
func (c Constraint) Allows(version string) bool {
	if !IsVersion(version) || semver.Prerelease("v"+version) != "" && c.Exact() == "" {
		return false
	}
	return !slices.ContainsFunc(c.terms, func(t term) bool { return !t.allows(version) })
}

// Newest is the newest of the versions that is allowed, or "".
func (c Constraint) Newest(versions []string) string {
	newest := ""
	for _, version := range versions {
		if c.Allows(version) && (newest == "" || CompareVersions(version, newest) > 0) {
			newest = version
		}
	}
	return newest
}

func (c Constraint) String() string {
	parts := make([]string, len(c.terms))
	for i, t := range c.terms {
		switch {
		case t.operator == "=":
			parts[i] = t.version
		case t.operator == "~>" && strings.Count(t.series, ".") == 1:
			parts[i] = "~> " + semver.MajorMinor("v" + t.version)[1:]
		default:
			parts[i] = t.operator + " " + t.version
		}
	}
	return strings.Join(parts, ", ")
}
