package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/state"
)

// refreshFeature marks resources that Pulumi reads before every update.
const refreshFeature = "refreshBeforeUpdate"

// resource is a record with those of Pulumi's fields that Corbel does not keep, and must not overlook.
type resource struct {
	state.StoredRecord
	ViewOf              string `json:"viewOf,omitempty"`
	ExtensionRef        string `json:"extensionRef,omitempty"`
	SnippetID           string `json:"snippetID,omitempty"`
	RefreshBeforeUpdate bool   `json:"refreshBeforeUpdate,omitempty"`
}

// checkpoint is how one of Pulumi's own backends wraps a deployment. A new stack's has none.
type checkpoint struct {
	Stack  string      `json:"stack"`
	Latest *deployment `json:"latest"`
}

func (c *checkpoint) deployment() *deployment {
	if c.Latest == nil && c.Stack != "" {
		return &deployment{}
	}
	return c.Latest
}

// names reads STACK or ORGANIZATION/PROJECT/STACK.
func (c *checkpoint) names() (project, stack string) {
	parts := strings.Split(c.Stack, "/")
	if len(parts) == 3 {
		project = parts[1]
	}
	return project, parts[len(parts)-1]
}

// checkFeatures goes by the resources too: version 3 may use a feature without listing it.
func (b *Backup) checkFeatures(listed []string) error {
	var refreshed []string
	for _, r := range b.body.Resources {
		if feature := cmp.Or(named(r.ViewOf, "views"), named(r.ExtensionRef, "extensionParameterization"), named(r.SnippetID, "snippets")); feature != "" {
			return diag.Errorf(b.Pos(), "%s uses the feature %q, which Corbel does not have", r.URN, feature)
		}
		if r.RefreshBeforeUpdate {
			refreshed = append(refreshed, r.URN.Name())
		}
	}
	for _, feature := range listed {
		if !slices.Contains([]string{hooksFeature, taintFeature, replaceWithFeature, byteStringFeature, refreshFeature}, feature) {
			return diag.Errorf(b.Pos(), "the export uses the feature %q, which Corbel does not have", feature)
		}
	}
	if len(refreshed) > 0 {
		b.Warnings = append(b.Warnings, diag.Warningf(b.Pos(), "Pulumi reads these resources before every update, and Corbel does so only when asked: %s", abridge(refreshed)).
			WithHint("Give --refresh, or set `options: {refresh: always}` in the project file."))
	}
	return nil
}

func named(field, feature string) string {
	if field == "" {
		return ""
	}
	return feature
}

// isCutShort reports whether JSON is in order as far as it goes, and ends too soon.
func isCutShort(err error) bool {
	syntax, is := errors.AsType[*json.SyntaxError](err)
	return is && strings.Contains(syntax.Error(), "unexpected end")
}
