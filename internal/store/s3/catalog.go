package s3

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/objects"
	"github.com/corbel-iac/corbel/internal/store"
)

// catalog gives each name to at most one stack. A claim counts only while that stack's head has
// the name too, so a rename takes effect with its commit, and a crash leaves nothing to repair.
type catalog struct {
	Revision int64   `json:"revision"`
	Claims   []claim `json:"claims"`
	etag     string
}

type claim struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	ID      string `json:"id"`
	// Folder is random, so that a stack restored under its ID shares nothing with its past.
	Folder string `json:"folder"`
	// Fence and Token are those of the lease and the commit that claimed the name for a rename.
	Fence int64  `json:"fence,omitempty"`
	Token string `json:"token,omitempty"`
}

func (c claim) names(stack store.Stack) bool {
	return c.Project == stack.Project && c.Name == stack.Name
}

func (b bucket) catalog(ctx context.Context) (c catalog, err error) {
	object, parts, err := b.read(ctx, catalogKey)
	if errors.Is(err, objects.ErrNotFound) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	if c.etag = object.ETag; json.Unmarshal(parts[0], &c) != nil {
		return c, b.unreadable(catalogKey, errDamaged)
	}
	return c, nil
}

// changeCatalog is to the catalog what change is to a head.
func (b bucket) changeCatalog(ctx context.Context, edit func(*catalog) error) error {
	if err := b.cataloguing.take(ctx); err != nil {
		return err
	}
	defer b.cataloguing.end()
	var attempts contest
	for {
		c, err := b.catalog(ctx)
		if err != nil {
			return attempts.explain(err)
		}
		if err := edit(&c); errors.Is(err, errDone) {
			return nil
		} else if err != nil {
			return err
		}
		if err := attempts.mayRetry(c.etag); err != nil {
			return err
		}
		c.Revision++
		fields, _ := json.Marshal(c) // strings and numbers
		if _, err = b.Put(ctx, catalogKey, pack(fields), replacing(c.etag)); err == nil {
			return nil
		}
		attempts.lost(ctx, c.etag, err)
	}
}

// claim fails with store.ErrExists if another stack has the name or the ID.
func (b bucket) claim(ctx context.Context, wanted claim) error {
	return b.changeCatalog(ctx, func(c *catalog) error {
		if slices.Contains(c.Claims, wanted) {
			return errDone
		}
		kept := make([]claim, 0, len(c.Claims)+1)
		for _, other := range c.Claims {
			sameName, sameStack := other.Project == wanted.Project && other.Name == wanted.Name, other.Folder == wanted.Folder
			switch {
			case sameStack && wanted.Fence == 0: // created by an earlier attempt, and renamed since
				return errDone
			case sameStack && other.Fence > wanted.Fence:
				return store.ErrLeaseLost
			case sameStack && sameName: // the new claim takes its place
			case sameStack || !sameName && other.ID != wanted.ID:
				kept = append(kept, other)
			default:
				if err := b.overrule(ctx, other, wanted.ID); err != nil {
					return err
				}
			}
		}
		c.Claims = append(kept, wanted)
		return nil
	})
}

// overrule makes sure that a claim does not count, and never will, for the sake of the stack id.
func (b bucket) overrule(ctx context.Context, other claim, id string) error {
	h, err := b.head(ctx, other.Folder)
	if err != nil {
		return err
	}
	return b.change(ctx, &h, func(h *head) error {
		renaming := h.Lease != nil && h.Fence == other.Fence
		switch {
		case h.Removed:
			return errDone
		case other.ID == id || other.names(h.Stack) || renaming && h.holder() != nil:
			return store.ErrExists
		case !renaming:
			return errDone
		}
		h.Lease = nil // its writer may only be frozen
		return nil
	})
}

func (b bucket) dropClaims(ctx context.Context, outdated func(claim) bool) error {
	return b.changeCatalog(ctx, func(c *catalog) error {
		if !slices.ContainsFunc(c.Claims, outdated) {
			return errDone
		}
		c.Claims = slices.DeleteFunc(c.Claims, outdated)
		return nil
	})
}

func (s *s3Store) Create(ctx context.Context, stack store.Stack) error {
	if err := s.Probe(ctx); err != nil {
		return err
	}
	h := head{Stack: stack, folder: newToken() + newToken()}
	// Nobody else knows the folder, so a head that is there already is from an earlier attempt.
	if err := s.putHead(ctx, &h); err != nil && !errors.Is(err, objects.ErrCondition) {
		return err
	}
	err := s.claim(ctx, claim{Project: stack.Project, Name: stack.Name, ID: stack.ID, Folder: h.folder})
	if err == nil {
		s.folders.Store(stack.ID, h.folder)
	} else if errors.Is(err, store.ErrExists) {
		_ = s.Delete(ctx, h.key("head")) // nothing leads to it
	}
	return err
}

// heads reads the stacks that have one of the chosen claims. With a store.PartialList it gives the others.
func (s *s3Store) heads(ctx context.Context, chosen func(claim) bool) ([]head, error) {
	c, err := s.catalog(ctx)
	if err != nil {
		return nil, err
	}
	byFolder := map[string]claim{}
	for _, claimed := range c.Claims {
		if chosen(claimed) {
			s.folders.Store(claimed.ID, claimed.Folder)
			byFolder[claimed.Folder] = claimed
		}
	}
	folders := slices.Sorted(maps.Keys(byFolder))
	read, failures := make([]head, len(folders)), make([]error, len(folders))
	if err := inParallel(len(folders), func(i int) error {
		if read[i], failures[i] = s.head(ctx, folders[i]); isUnreadable(failures[i]) {
			return nil
		}
		return failures[i]
	}); err != nil {
		return nil, err
	}
	var found []head
	var unreadable store.PartialList
	for i, h := range read {
		if claimed := byFolder[folders[i]]; failures[i] != nil {
			unreadable = append(unreadable, store.Unreadable{ID: claimed.ID, Project: claimed.Project, Name: claimed.Name, Cause: failures[i]})
		} else if !h.Removed {
			found = append(found, h)
		}
	}
	if unreadable != nil {
		return found, unreadable
	}
	return found, nil
}

func (s *s3Store) headOf(ctx context.Context, id string) (head, error) {
	if folder, ok := s.folders.Load(id); ok {
		if h, err := s.head(ctx, folder.(string)); err != nil || !h.Removed {
			return h, err
		}
	}
	found, err := s.heads(ctx, func(c claim) bool { return c.ID == id })
	if len(found) == 0 {
		return head{}, cmp.Or(err, store.ErrNotFound)
	}
	return found[0], nil
}

// ByID spares store.FindByID the heads of all other stacks.
func (s *s3Store) ByID(ctx context.Context, id string) (store.Stack, error) {
	h, err := s.headOf(ctx, id)
	if err != nil {
		return store.Stack{}, err
	}
	return h.Stack, nil
}

func (s *s3Store) Find(ctx context.Context, project, name string) (store.Stack, error) {
	wanted := claim{Project: project, Name: name}
	found, err := s.heads(ctx, func(c claim) bool { return c.Project == project && c.Name == name })
	if len(found) == 0 || !wanted.names(found[0].Stack) {
		return store.Stack{}, cmp.Or(err, store.ErrNotFound)
	}
	return found[0].Stack, nil
}

func (s *s3Store) List(ctx context.Context, project string) (stacks []store.Stack, err error) {
	found, err := s.heads(ctx, func(c claim) bool { return project == "" || c.Project == project })
	for _, h := range found {
		if project == "" || h.Stack.Project == project {
			stacks = append(stacks, h.Stack)
		}
	}
	slices.SortFunc(stacks, func(a, b store.Stack) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name))
	})
	return stacks, err
}
