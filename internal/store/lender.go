package store

import (
	"context"
	"time"
)

// Lender is a store that a service can stand in front of. A lease that it lends lives in the
// store alone, so it outlasts the service's process, and any replica can use it.
type Lender interface {
	Store
	ByID(ctx context.Context, id string) (Stack, error)
	// Extent says how far a journal goes, without reading it.
	Extent(ctx context.Context, id string) (Extent, error)
	// Lend is Acquire for a writer whose life only its term shows. Asking again for a loan
	// that was granted succeeds.
	Lend(ctx context.Context, loan Loan, holder Holder) error
	// Lent gives a loan as a Lease, without checking it.
	Lent(loan Loan) Lease
}

// Extent has the entry up to which a journal is pruned, and its last.
type Extent struct{ Base, Head Seq }

// Loan names a lent lease.
type Loan struct {
	Stack string
	// Ticket is the writer's choice: random, and above 0.
	Ticket int64
	Term   time.Duration
	// Commits counts those that the writer has sent before. One that comes again is not applied twice.
	Commits int64
}
