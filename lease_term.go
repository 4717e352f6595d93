package corbel

import (
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
)

// leaseTerm is how long this workspace's leases last unless they are renewed.
func (w *Workspace) leaseTerm() (time.Duration, error) {
	return journal.ParseTerm(w.getenv(journal.TermVariable))
}
