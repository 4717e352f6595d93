// Package assignment is what the queue hands to whatever runs a job, and what it gets back.
package assignment

import (
	"context"

	"github.com/corbel-iac/corbel/internal/service/api"
)

// JobKey is where an update's Environment has the ID of the job that made it.
const JobKey = "corbel.job"

// Assignment is one attempt at a job.
type Assignment struct {
	// Job has a Commit if it is bound to one. Its Attempt is over 1 if a worker has died on it.
	Job    api.Job
	Source api.Source
	// Token lets the job change its own stack, and read the projects of Source.Reads.
	Token string
	// Plan is the approved plan of an apply, or the one that an earlier attempt at an update kept.
	Plan []byte
	// Fetched binds the job to a commit, before any of its code runs.
	Fetched func(ctx context.Context, commit string) error
	// Planned keeps the plan of an update before it is applied, for a later attempt to be held to.
	Planned func(ctx context.Context, plan []byte) error
}

// Result is how an attempt ended.
type Result struct {
	// Status is api.JobSucceeded, JobAwaitsApproval, JobErrored or JobCancelled. The queue looks for doubts itself.
	Status string
	// Died, with JobErrored, says that the job's process was killed or crashed. That counts as a lost worker.
	Died bool
	// Plan comes with JobAwaitsApproval.
	Plan    []byte
	Changes map[string]int
	// Problem holds no secret.
	Problem string
	// Rescued says, a line for each, where the worker keeps results that a run could not store.
	Rescued string
}

// Runner runs an attempt. When ctx ends it stops gently: running calls finish and are recorded.
type Runner func(ctx context.Context, given Assignment) Result
