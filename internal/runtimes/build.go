package runtimes

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Tool is Command for a build tool. It is not given the stack's configuration, which holds
// secrets: such tools write their environment to logs, and leave daemons that keep it.
func (s Source) Tool(path string, args ...string) *exec.Cmd {
	cmd := s.Command(path, args...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "PULUMI_CONFIG=") || strings.HasPrefix(entry, "PULUMI_CONFIG_")
	})
	return cmd
}

// Lines is Run, but it returns the lines instead of logging them.
func (s Source) Lines(ctx context.Context, cmd *exec.Cmd) ([]string, error) {
	var lines []string
	s.Log = func(line diag.Diagnostic) { lines = append(lines, line.Message) }
	err := s.Run(ctx, cmd)
	return lines, err
}

// Path makes a path absolute, starting from Dir.
func (s Source) Path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Dir, path)
}
