package python

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// typeCheck is a type checker that runs beside the program.
type typeCheck struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (t *toolchain) startCheck(ctx context.Context) error {
	python, err := t.interpreter(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil || t.typechecker == "" || t.check != nil {
		return err
	}
	args := []string{"-m", t.typechecker}
	if venv, err := filepath.Rel(t.Dir, python.venv); err == nil && filepath.IsLocal(venv) && t.typechecker == "mypy" {
		args = append(args, "--exclude", "^"+regexp.QuoteMeta(filepath.ToSlash(venv))+"/")
	}
	cmd := python.command(t.Source, append(args, ".")...)
	// The check may outlast the pass that begins it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	check := &typeCheck{cancel: cancel, done: make(chan struct{})}
	t.check = check
	go func() {
		defer close(check.done)
		_, check.err = runtimes.Output(ctx, cmd)
		if check.err != nil && strings.HasSuffix(check.err.Error(), "No module named "+t.typechecker) {
			check.err = diag.Errorf(t.Pos, "the typechecker %s is not installed for %s", t.typechecker, python.path).
				WithHint("Add it to the dependencies, and run `corbel install`.")
		}
	}()
	return nil
}

func (t *toolchain) running() *typeCheck {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.check
}

func (t *toolchain) Check(ctx context.Context) error {
	check := t.running()
	if check == nil {
		return nil
	}
	select {
	case <-check.done:
		return check.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *toolchain) Close() error {
	if check := t.running(); check != nil {
		check.cancel()
		<-check.done
	}
	return nil
}
