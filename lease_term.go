package corbel

import (
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
)

// leaseTerm is how long this workspace's leases last unless they are renewed.
func (w *Workspace) leaseTerm() (time.Duration, error) {
	text := w.getenv("CORBEL_LEASE_TERM")
	if text == "" {
		return journal.DefaultTerm, nil
	}
	term, err := time.ParseDuration(text)
	if err != nil || term < time.Second || term > time.Hour {
		return 0, fmt.Errorf("CORBEL_LEASE_TERM is %q, and takes a time from 1s to 1h, such as 90s", text)
	}
	return term, nil
}
