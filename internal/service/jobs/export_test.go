package jobs

import (
	"context"
	"time"

	"github.com/corbel-iac/corbel/internal/service/assignment"
)

// Attempt lets a test be a worker one step at a time.
type Attempt = attempt

func (q *Queue) Claim(ctx context.Context, id, worker string) (*Attempt, error) {
	return q.claim(ctx, id, worker, time.Hour)
}

func (a *attempt) Beat(ctx context.Context) (bool, error) { return a.beat(ctx) }

func (a *attempt) Finish(ctx context.Context, result assignment.Result) error {
	return a.finish(ctx, sound(result), false)
}
