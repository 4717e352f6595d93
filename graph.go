package corbel

import (
	"context"

	"github.com/corbel-iac/corbel/internal/graph"
)

// GraphOptions say what a graph has, and how it looks.
type GraphOptions = graph.Options

// Graph draws the stack's resources and their ties as DOT or Mermaid text. It needs no key.
func (s *Stack) Graph(ctx context.Context, options GraphOptions) (string, error) {
	current, err := s.load(ctx, false)
	if err != nil {
		return "", err
	}
	return graph.Draw(current, options)
}
