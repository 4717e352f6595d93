// Package graph draws a stack's resources and what ties them together, as DOT or Mermaid.
// It does no I/O, and uses no value of any resource.
package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// The formats.
const (
	DOT     = "dot"
	Mermaid = "mermaid"
)

// The colours that edges have by default. The first two are Pulumi's.
const (
	DependencyColor = "#246C60"
	ParentColor     = "#AA6639"
	providerColor   = "#888888"
)

// Options say what a graph has, and how it looks.
type Options struct {
	// Format is "dot", which is the default, or "mermaid".
	Format                            string
	IgnoreParents, IgnoreDependencies bool
	// Providers adds default providers, and an edge from each provider to its resources.
	Providers bool
	// A node has its name and type; with ShortNames only its name, and with URNs only its URN.
	ShortNames, URNs bool
	// DependencyColor and ParentColor are names or #RRGGBB, and may be empty.
	DependencyColor, ParentColor string
	// DOTFragment is put, as it is, at the top of a DOT graph.
	DOTFragment string
}

// Check reports what is wrong with the options.
func (o Options) Check() (problems error) {
	if !slices.Contains([]string{"", DOT, Mermaid}, o.Format) {
		return fmt.Errorf("a graph's format is %s or %s", DOT, Mermaid)
	}
	if o.Format != Mermaid {
		return nil
	}
	if o.DOTFragment != "" {
		problems = errors.New("a Mermaid graph cannot take a DOT fragment")
	}
	// Mermaid has no way to quote a colour.
	isColor := regexp.MustCompile(`^([a-zA-Z]*|#[0-9a-fA-F]{3,8})$`).MatchString
	for _, color := range []string{o.DependencyColor, o.ParentColor} {
		if !isColor(color) {
			problems = errors.Join(problems, fmt.Errorf("%q is not a colour that Mermaid takes: give a name or #RRGGBB", color))
		}
	}
	return problems
}

type edgeKind int

const (
	dependency edgeKind = iota // from what is needed to what needs it
	parent                     // from a child to its parent
	provider                   // from a provider to its resource
)

type edge struct {
	kind     edgeKind
	from, to int
	label    string
}

type graph struct {
	Options
	// nodes holds the lines of each node's label.
	nodes [][]string
	edges []edge
}

// Draw gives the graph's text, which depends on nothing but the records and the options.
func Draw(current *state.State, o Options) (string, error) {
	if err := o.Check(); err != nil {
		return "", err
	}
	g := build(current, o)
	if o.Format == Mermaid {
		return g.mermaid(), nil
	}
	return g.dot(), nil
}

func build(current *state.State, o Options) *graph {
	records := slices.DeleteFunc(current.Records(), func(r *state.Record) bool {
		return (r.URN.IsDefaultProvider() && !o.Providers) || (r.IsRoot() && o.IgnoreParents)
	})
	slices.SortStableFunc(records, func(a, b *state.Record) int { return cmp.Compare(a.URN, b.URN) })
	g, byKey, byURN := &graph{Options: o}, map[state.Key]int{}, map[urn.URN]int{}
	for i, record := range records {
		g.nodes, byKey[record.Key] = append(g.nodes, g.label(record)), i
		if _, taken := byURN[record.URN]; !taken || !record.Condemned {
			byURN[record.URN] = i
		}
	}
	for i, record := range records {
		reasons := dependencies(record)
		for _, needed := range slices.Sorted(maps.Keys(reasons)) {
			if from, drawn := byURN[needed]; drawn && !o.IgnoreDependencies {
				g.edges = append(g.edges, edge{dependency, from, i, readable(strings.Join(reasons[needed], ", "))})
			}
		}
		if to, drawn := byURN[record.Parent]; drawn && !o.IgnoreParents {
			g.edges = append(g.edges, edge{kind: parent, from: i, to: to})
		}
		if via := current.Provider(record.Provider); via != nil && o.Providers {
			g.edges = append(g.edges, edge{kind: provider, from: byKey[via.Key], to: i})
		}
	}
	return g
}

// dependencies gives, for each resource that a record needs, the properties and options that say so.
func dependencies(record *state.Record) map[urn.URN][]string {
	reasons := map[urn.URN][]string{}
	for _, needed := range record.Dependencies {
		reasons[needed] = nil
	}
	add := func(reason string, needs ...urn.URN) {
		for _, needed := range needs {
			reasons[needed] = append(reasons[needed], reason)
		}
	}
	for _, property := range slices.Sorted(maps.Keys(record.PropertyDependencies)) {
		add(property, record.PropertyDependencies[property]...)
	}
	add("(deletedWith)", record.DeletedWith)
	add("(replaceWith)", record.ReplaceWith...)
	return reasons
}

func (g *graph) label(record *state.Record) []string {
	lines := []string{readable(record.URN.Name())}
	switch {
	case g.URNs:
		lines[0] = readable(string(record.URN))
	case g.ShortNames:
	case record.IsRoot():
		lines = append(lines, "stack")
	default:
		lines = append(lines, readable(schema.ShortToken(record.Type)))
	}
	if record.Condemned {
		lines = append(lines, "(old object)")
	}
	return lines
}

// longestLabel, in characters, keeps a quoted string within what Graphviz reads.
const longestLabel = 1000

func readable(text string) string {
	runes := []rune(render.Clean(text))
	if len(runes) > longestLabel {
		return string(runes[:longestLabel]) + "…"
	}
	return string(runes)
}

func (g *graph) color(kind edgeKind) string {
	return [...]string{
		dependency: cmp.Or(g.DependencyColor, DependencyColor), parent: cmp.Or(g.ParentColor, ParentColor), provider: providerColor,
	}[kind]
}
