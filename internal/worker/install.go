package worker

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
)

// installLog keeps the last lines that installers print. No run has begun, so no report has them.
type installLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *installLog) handle(happened corbel.Event) {
	const most = 40
	if said, ok := happened.(event.Message); ok && said.Diagnostic.Severity != diag.Debug {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lines = append(l.lines[max(0, len(l.lines)+1-most):], said.Diagnostic.Message)
	}
}

// install needs a workspace whose events go to handle.
func (l *installLog) install(ctx context.Context, w *corbel.Workspace) error {
	_, err := w.Install(ctx, corbel.InstallOptions{})
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil && len(l.lines) > 0 {
		return fmt.Errorf("%w\n%s", err, strings.Join(l.lines, "\n"))
	}
	return err
}
