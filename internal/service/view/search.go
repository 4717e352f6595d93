package view

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

const maxWords = 20

// Search finds at most limit resources whose name, type or ID has every word of a query, in any case.
// It reads no more stacks than it must.
func (v *Views) Search(ctx context.Context, stacks []store.Stack, query string, limit int) (api.Found, error) {
	found, words := api.Found{Matches: []api.Match{}}, strings.Fields(strings.ToLower(query))
	if len(words) == 0 || len(words) > maxWords {
		return found, api.Errorf(api.BadRequest, "a search needs 1 to %d words in q", maxWords)
	}
	for some := range slices.Chunk(stacks, 2*atOnce) {
		outlines, errs := make([]outline, len(some)), make([]error, len(some))
		forEach(some, func(i int) { outlines[i], errs[i] = v.outline(ctx, some[i]) })
		if ctx.Err() != nil {
			return found, ctx.Err()
		}
		for i, stack := range some {
			if errs[i] != nil && !errors.Is(errs[i], store.ErrNotFound) {
				found.Unread = append(found.Unread, stack.Project+"/"+stack.Name)
			}
			for at, text := range outlines[i].words {
				if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
					continue
				}
				if found.More = len(found.Matches) == limit; found.More {
					return found, nil
				}
				found.Matches = append(found.Matches, api.Match{StackID: stack.ID, Project: stack.Project, Stack: stack.Name, Resource: outlines[i].Resources[at]})
			}
		}
	}
	return found, nil
}
