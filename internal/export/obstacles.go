package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// obstacle is a kind of trouble that some resources would give Pulumi.
type obstacle struct{ what, hint string }

const leaveHint = "To leave for Pulumi, take them out of the program and the state (`corbel state delete`), and import them there with one of its plugins."

// Obstacles names, as warnings, what Pulumi could not read or manage in an export of a state.
func Obstacles(current *state.State, secrets secret.Provider, plaintext bool) (warnings diag.List) {
	if secrets.Type == secret.KeyFile || strings.HasPrefix(secrets.URL, "age:") {
		kind := "a key file"
		if secrets.Type != secret.KeyFile {
			kind = "age"
		}
		warnings = append(warnings, diag.Warningf(diag.Pos{}, "Pulumi cannot import this export, since the stack's secrets provider is %s", kind).
			WithHint("Corbel can. For Pulumi, first run `corbel stack change-secrets-provider passphrase`, which converts the config file too."))
	}
	records := current.Ordered()
	for _, operation := range current.Pending() {
		if operation.Action == state.Creating {
			records = append(slices.Clip(records), operation.Record)
		}
	}
	names := map[obstacle][]string{}
	for _, record := range records {
		for _, found := range obstaclesOf(record, current.Provider(record.Provider), plaintext) {
			names[found] = append(names[found], record.URN.Name())
		}
	}
	for _, found := range slices.SortedFunc(maps.Keys(names), func(a, b obstacle) int { return strings.Compare(a.what, b.what) }) {
		warnings = append(warnings, diag.Warningf(diag.Pos{}, "%s: %s", found.what, abridge(names[found])).WithHint("%s", found.hint))
	}
	return warnings
}

func abridge(names []string) string {
	const most = 20
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func obstaclesOf(record, provider *state.Record, plaintext bool) (found []obstacle) {
	if provider != nil && record.Custom {
		found = append(found, implementationObstacle(record, provider)...)
	}
	if record.ID.IsSecret() && !plaintext {
		found = append(found, obstacle{"Pulumi cannot read secret IDs", "An export made with --show-secrets has them, and Pulumi then keeps them in the open."})
	}
	if !record.Retry.Equal(callpolicy.Retry{}) {
		found = append(found, obstacle{"Pulumi does not have the option retry", "Take it out of the program before Pulumi runs that."})
	}
	for node := range value.List(record.Inputs, record.Outputs, record.ReplacementTrigger).Nodes() {
		switch node.Kind() {
		case value.KindNumber:
			nearest, _ := node.Float64()
			if back, err := value.Float(nearest); err != nil || !back.Equal(node.Revealed()) {
				found = append(found, obstacle{"Pulumi would round numbers that a double cannot hold", "Make them strings where every digit counts."})
			}
		case value.KindMap:
			if slices.ContainsFunc(node.Fields(), func(f value.Field) bool { return f.Key == value.SignatureKey || !utf8.ValidString(f.Key) }) {
				found = append(found, obstacle{"Pulumi cannot read maps with a key that is its own signature or is not UTF-8", "Change those keys first."})
			}
		}
	}
	return found
}

func implementationObstacle(record, provider *state.Record) []obstacle {
	source, pkg := provider.Package.Source, urn.Package(provider.Type)
	switch scheme, _, _ := strings.Cut(source, ":"); {
	case pkg == "pulumi" || strings.HasPrefix(pkg, "pulumi-"): // stack references and dynamic providers
	case source == providers.BuiltinSource && pkg == "local":
		return []obstacle{{"Pulumi cannot manage " + record.Type + ", which only Corbel has built in", leaveHint}}
	case source == providers.BuiltinSource:
		return []obstacle{{
			fmt.Sprintf("Pulumi would hand the resources of the built-in %s package to its plugin", pkg),
			"The types are the same. Check with `pulumi preview` that it replaces none.",
		}}
	case source == providers.InProcessSource:
		return []obstacle{{fmt.Sprintf("Pulumi cannot manage the resources of the in-process package %s", pkg), leaveHint}}
	case scheme == "terraform" || scheme == "openapi":
		// The address of a specification may hold a password.
		return []obstacle{{fmt.Sprintf("Pulumi cannot manage the resources of the %s: package %s", scheme, pkg), leaveHint}}
	}
	return nil
}
