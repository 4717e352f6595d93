package api

import "time"

// Source says where workers find a stack's program, and what they do unasked.
type Source struct {
	Repository string `json:"repository"`
	// Ref is a branch or a tag; without one it is the repository's HEAD.
	Ref string `json:"ref,omitempty"`
	// Dir is the project's folder within the repository.
	Dir string `json:"dir,omitempty"`
	// Pool names the workers that run its jobs, and is "default" if empty.
	Pool string `json:"pool,omitempty"`
	// Reads lists the other projects whose stacks its jobs may refer to.
	Reads []string `json:"reads,omitempty"`
	// DriftSeconds, if set, is the time between drift checks.
	DriftSeconds int64 `json:"driftSeconds,omitempty"`
	// OnUpstream, if set, is the job that follows a changed output of a stack that this one refers to: preview or update.
	OnUpstream string `json:"onUpstream,omitempty"`
	// Problem, in an answer, says why no job can run. A request's is not kept.
	Problem string `json:"problem,omitempty"`
}

// The kinds of job.
const (
	// JobPreview saves a plan, for somebody to approve.
	JobPreview = "preview"
	// JobApply carries out an approved plan, at its commit.
	JobApply = "apply"
	// JobUpdate previews and applies.
	JobUpdate = "update"
	JobDrift  = "drift"
)

// The states of a job.
const (
	JobQueued  = "queued"
	JobRunning = "running"
	// JobAwaitsApproval has ended with a plan. Approval makes it JobApproved, and queues a JobApply.
	JobAwaitsApproval = "awaiting-approval"
	JobApproved       = "approved"
	// JobSuperseded had a plan, until a newer one came or the stack was updated.
	JobSuperseded    = "superseded"
	JobSucceeded     = "succeeded"
	JobErrored       = "failed"
	JobNeedsRecovery = "needs-recovery"
	// JobCancelled is also the end of a plan that was rejected.
	JobCancelled = "cancelled"
)

// What queues a job.
const (
	ByRequest  = "request"
	ByApproval = "approval"
	BySchedule = "schedule"
	ByUpstream = "upstream"
)

// NewJob queues a preview, an update or a drift check.
type NewJob struct {
	Kind    string `json:"kind"`
	Message string `json:"message,omitempty"`
	// Refresh, if set, says whether a preview or an update reads every resource first, whatever its project says.
	Refresh *bool `json:"refresh,omitempty"`
}

// Job is work for a worker.
type Job struct {
	ID      string `json:"id"`
	StackID string `json:"stackId"`
	Project string `json:"project"`
	Stack   string `json:"stack"`
	Kind    string `json:"kind"`
	Status  string `json:"status"`
	Trigger string `json:"trigger"`
	// Actor is the token that queued or approved it, or the upstream stack.
	Actor   string `json:"actor,omitempty"`
	Message string `json:"message,omitempty"`
	Refresh *bool  `json:"refresh,omitempty"`
	// Commit is known once a worker has fetched it, or from the start for a job that is bound to one.
	Commit string `json:"commit,omitempty"`
	// Plan is the SHA-256 of its plan, in hex.
	Plan string `json:"plan,omitempty"`
	// Applies, on a JobApply, is the job whose plan it has. AppliedBy leads the other way.
	Applies   string `json:"applies,omitempty"`
	AppliedBy string `json:"appliedBy,omitempty"`
	// Attempt counts the workers that have taken it, and Worker is the latest.
	Attempt int       `json:"attempt"`
	Worker  string    `json:"worker,omitempty"`
	Queued  time.Time `json:"queued"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Changes counts its steps, planned or taken, by operation.
	Changes map[string]int `json:"changes,omitempty"`
	// Problem says why it failed or waits. Doubts names each create that needs recovery.
	Problem string  `json:"problem,omitempty"`
	Doubts  []Doubt `json:"doubts,omitempty"`
	// Runs are what it has reported, oldest first. Only the answer for a single job has them.
	Runs []string `json:"runs,omitempty"`
}

// Approval repeats what was reviewed, and is refused if the job has anything else.
type Approval struct {
	Plan   string `json:"plan"`
	Commit string `json:"commit"`
}
