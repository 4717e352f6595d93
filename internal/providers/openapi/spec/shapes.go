package spec

import (
	"encoding/binary"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// shapes turns schemas into shapes. It hands out each one empty, and complete fills them all from a
// queue, so that neither a cycle nor a long chain of definitions is followed by recursion.
type shapes struct {
	docs    *library
	drafts  []*draft
	byShape map[*api.Shape]*draft
	// byFacets and byMembers make the same parts give the same shape.
	byFacets, byMembers map[string]*draft
	ids                 map[*yamldoc.Node]int
	steps               int
}

// draft is a shape and what it is made from.
type draft struct {
	*api.Shape
	id     int
	facets facets
	// definition is set if it has a Name.
	definition *node
	// typed says that it states its kind or has fields, and open that it takes any keys.
	typed, open bool
	unions      []*union
	// members are set for a shape that stands for a field which variants define differently.
	members []*draft
	stage   stage
	users   []*draft
	problem error
}

func newShapes(docs *library) *shapes {
	return &shapes{docs: docs, byShape: map[*api.Shape]*draft{}, byFacets: map[string]*draft{}, byMembers: map[string]*draft{}, ids: map[*yamldoc.Node]int{}}
}

// spend counts work. Schemas can be written whose merging would take longer than anyone waits.
func (s *shapes) spend(steps int) error {
	if s.steps += steps; s.docs.fatal == nil && s.steps > baseSteps+s.docs.size/bytesPerStep {
		s.docs.fatal = diag.Diagnostic{Message: fmt.Sprintf("merging the specification's allOf, oneOf and anyOf takes more than the limit of %d steps", baseSteps+s.docs.size/bytesPerStep)}
	}
	return s.docs.fatal
}

func (s *shapes) newDraft() *draft {
	const cost = 4
	d := &draft{Shape: &api.Shape{}, id: len(s.drafts)}
	d.problem = s.spend(cost)
	s.drafts, s.byShape[d.Shape] = append(s.drafts, d), d
	return d
}

// of is the shape of a schema, and nil for none.
func (s *shapes) of(schema *node) *api.Shape {
	if schema == nil {
		return nil
	}
	return s.draftOf(s.gather(schema)).Shape
}

// partOf is the draft of schemas that another one uses.
func (s *shapes) partOf(user *draft, schemas ...*node) *draft {
	return s.draftOf(s.gather(schemas...)).usedBy(user)
}

func (d *draft) usedBy(user *draft) *draft {
	d.users = append(d.users, user)
	return d
}

func (s *shapes) draftOf(g *gathering, problem error) *draft {
	if problem != nil {
		broken := s.newDraft()
		broken.problem = problem
		return broken
	}
	telling := g.telling()
	var key []byte
	for _, n := range telling {
		if s.ids[n.raw] == 0 {
			s.ids[n.raw] = len(s.ids) + 1
		}
		key = binary.AppendUvarint(key, uint64(s.ids[n.raw]))
	}
	if known := s.byFacets[string(key)]; known != nil {
		return known
	}
	d := s.newDraft()
	s.byFacets[string(key)] = d
	if d.facets, d.Description = telling, telling.text("description"); g.definition != nil && !g.extended {
		d.definition, d.Name = g.definition, nameOf(g.definition)
	}
	return d
}

// complete fills in every shape that has been handed out, and those that they lead to.
func (s *shapes) complete() {
	going := func() bool { return s.docs.fatal == nil && s.docs.ctx.Err() == nil }
	for filled := 0; filled < len(s.drafts) && going(); {
		for ; filled < len(s.drafts) && going(); filled++ {
			s.fill(s.drafts[filled])
		}
		// Subtypes may lie in any document that has been opened by now, and may open more.
		for _, d := range s.drafts {
			s.addSubtypes(d)
		}
	}
	for i := 0; i < len(s.drafts) && going(); i++ {
		s.unite(s.drafts[i], 0)
	}
	if going() {
		s.markHiddenSecrets()
		for d, source := range s.spread(func(d *draft) bool { return d.problem != nil }) {
			d.problem = source.problem
		}
	}
}

// spread maps each draft that is a source, or leads to one, to the nearest.
func (s *shapes) spread(isSource func(*draft) bool) map[*draft]*draft {
	nearest := map[*draft]*draft{}
	var queue []*draft
	for _, d := range s.drafts {
		if isSource(d) {
			nearest[d], queue = d, append(queue, d)
		}
	}
	for i := 0; i < len(queue); i++ {
		for _, user := range queue[i].users {
			if nearest[user] == nil {
				nearest[user], queue = nearest[queue[i]], append(queue, user)
			}
		}
	}
	return nearest
}

// problemOf is the fault of a schema that the operation leads to, if there is one.
func (s *shapes) problemOf(op *api.Operation) error {
	used := []*api.Shape{op.Body, op.Result}
	for _, param := range op.Params {
		used = append(used, param.Shape)
	}
	for _, shape := range used {
		if d := s.byShape[shape]; d != nil && d.problem != nil {
			return d.problem
		}
	}
	return nil
}
