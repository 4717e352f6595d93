package journal

import (
	"fmt"
	"time"
)

// TermVariable gives leases another term than DefaultTerm.
const TermVariable = "CORBEL_LEASE_TERM"

// ParseTerm reads the value of TermVariable, which may be empty.
func ParseTerm(text string) (time.Duration, error) {
	if text == "" {
		return DefaultTerm, nil
	}
	term, err := time.ParseDuration(text)
	if err != nil || term < time.Second || term > time.Hour {
		return 0, fmt.Errorf("%s is %q, and takes a time from 1s to 1h, such as 90s", TermVariable, text)
	}
	return term, nil
}
