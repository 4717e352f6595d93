package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

// isAzure goes by the host, or by extensions that only Azure's generator reads.
func isAzure(root *node, baseURL string) bool {
	if strings.HasPrefix(baseURL+"/", "https://management.azure.com/") || root.has("x-ms-paths") || root.has("x-ms-parameterized-host") {
		return true
	}
	for _, definition := range root.get("definitions").entries() {
		if definition.has("x-ms-azure-resource") {
			return true
		}
	}
	for path, item := range root.get("paths").entries() {
		if strings.Contains(path, "/providers/Microsoft.") {
			return true
		}
		for _, op := range item.entries() {
			if op.has("x-ms-long-running-operation") || op.has("x-ms-pageable") || op.has("x-ms-examples") {
				return true
			}
		}
	}
	return false
}

func (r *openAPI) markAzureParam(p *api.Param, n *node) {
	if p.Name == "api-version" && p.In == "query" {
		p.Constant = r.Version
	}
	// One that is defined for a whole document belongs to the client, unless it says otherwise.
	global := n.parent != nil && n.parent.key == "parameters" && n.parent.isMap()
	location := n.text("x-ms-parameter-location")
	p.Shared = location == "client" || location == "" && (global || p.Name == "subscriptionId")
}

func (r *openAPI) addAzureExtensions(op *api.Operation, n *node) error {
	if pageable := n.get("x-ms-pageable"); pageable != nil {
		op.Paging = &api.Paging{Items: []string{cmp.Or(pageable.text("itemName"), "value")}}
		if next := pageable.text("nextLinkName"); next != "" {
			op.Paging.NextLink = []string{next}
		}
	}
	if op.LongRunning = n.flag("x-ms-long-running-operation"); !op.LongRunning {
		return nil
	}
	options := n.get("x-ms-long-running-operation-options")
	op.FinalStateVia = options.text("final-state-via")
	if reference := options.text("final-state-schema"); reference != "" {
		final, err := options.follow(reference)
		if err != nil {
			return err
		}
		op.Result = r.shapes.of(final)
	}
	return nil
}

func applyMutability(field *api.Field, allowed []string) {
	create, read, update := slices.Contains(allowed, "create"), slices.Contains(allowed, "read"), slices.Contains(allowed, "update")
	if !create && !update {
		field.ReadOnly = field.ReadOnly || read
		return
	}
	field.WriteOnly, field.UpdateOnly = field.WriteOnly || !read, !create
	if !update {
		field.Immutable = "x-ms-mutability has no update"
	}
}
