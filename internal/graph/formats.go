package graph

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

func (g *graph) dot() string {
	// Graphviz reads entities and backslash codes in any label.
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	quote := func(text string) string { return `"` + escaper.Replace(text) + `"` }

	var out strings.Builder
	out.WriteString("digraph {\n    node [shape=box];\n")
	if g.DOTFragment != "" {
		out.WriteString(g.DOTFragment + "\n")
	}
	for i, lines := range g.nodes {
		fmt.Fprintf(&out, "    Resource%d [label=%s];\n", i, quote(strings.Join(lines, "\n")))
	}
	for _, e := range g.edges {
		attributes := "color=" + quote(g.color(e.kind)) + [...]string{parent: ", style=dashed", provider: ", style=dotted"}[e.kind]
		if e.label != "" {
			attributes += ", label=" + quote(e.label)
		}
		fmt.Fprintf(&out, "    Resource%d -> Resource%d [%s];\n", e.from, e.to, attributes)
	}
	return out.String() + "}\n"
}

func (g *graph) mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	for i, lines := range g.nodes {
		fmt.Fprintf(&out, "    r%d[%s]\n", i, mermaidLabel(lines...))
	}
	var numbers [provider + 1][]string
	for i, e := range g.edges {
		arrow := [...]string{dependency: "-->", parent: "-.->", provider: "-.-o"}[e.kind]
		if e.label != "" {
			arrow += "|" + mermaidLabel(e.label) + "|"
		}
		fmt.Fprintf(&out, "    r%d %s r%d\n", e.from, arrow, e.to)
		numbers[e.kind] = append(numbers[e.kind], strconv.Itoa(i))
	}
	for kind, edges := range numbers {
		if len(edges) > 0 {
			fmt.Fprintf(&out, "    linkStyle %s stroke:%s\n", strings.Join(edges, ","), g.color(edgeKind(kind)))
		}
	}
	return out.String()
}

// mermaidLabel spells nearly all punctuation as entities: even in quotes, Mermaid reads
// Markdown, HTML, formulas, icons and directives.
func mermaidLabel(lines ...string) string {
	var out strings.Builder
	for i, line := range lines {
		if i > 0 {
			out.WriteString("<br>")
		}
		for at, r := range line {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || (at > 0 && strings.ContainsRune(" ,-/", r) && !strings.HasSuffix(line[:at], "direction")) {
				out.WriteRune(r)
			} else {
				fmt.Fprintf(&out, "#%d;", r)
			}
		}
	}
	if out.Len() == 0 { // an empty label does not parse
		return `" "`
	}
	return `"` + out.String() + `"`
}
