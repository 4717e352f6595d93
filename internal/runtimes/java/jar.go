package java

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// jar runs what the user has built.
type jar struct {
	source runtimes.Source
	path   string
}

func (j jar) build(context.Context) error {
	if !holds(filepath.Split(j.path)) {
		return diag.Errorf(j.source.Pos, "the option binary names %s, and there is no such file", j.path).
			WithHint("Build it, as with `mvn package` or `gradle jar`, or remove the option so that Corbel builds the project.")
	}
	return nil
}

func (j jar) command(args ...string) (*exec.Cmd, error) {
	java, err := findJava(j.source)
	if err != nil {
		return nil, err
	}
	return j.source.Command(java, append([]string{"-jar", j.path}, args...)...), nil
}

func (j jar) classpath(context.Context) (string, error) { return j.path, nil }
