package api

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The types of Notice.
const (
	UpdateStarted   = "update.started"
	UpdateSucceeded = "update.succeeded"
	// UpdateFailed also tells of an update that was cancelled or interrupted.
	UpdateFailed   = "update.failed"
	OutputsChanged = "outputs.changed"
	DriftFound     = "drift.found"
	DriftCleared   = "drift.cleared"
	PlanReady      = "plan.ready"
	// JobFailed also tells of a job that needs recovery.
	JobFailed = "job.failed"
)

// NoticeTypes lists them.
var NoticeTypes = []string{UpdateStarted, UpdateSucceeded, UpdateFailed, OutputsChanged, DriftFound, DriftCleared, PlanReady, JobFailed}

// CheckNoticeTypes refuses a type that no notice has.
func CheckNoticeTypes(types []string) error {
	for _, kind := range types {
		if !slices.Contains(NoticeTypes, kind) {
			return fmt.Errorf("%.40q is no type of notice: the types are %s", kind, strings.Join(NoticeTypes, ", "))
		}
	}
	return nil
}

// LongestWait is the most seconds that a request may wait for a notice.
const LongestWait = 30

// NoticeVersion is the format of a Notice.
const NoticeVersion = 1

// Notice tells watchers and webhooks of something that happened to a stack.
type Notice struct {
	Version int `json:"version"`
	// ID rises in the order in which notices can be read.
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	StackID string    `json:"stackId"`
	Project string    `json:"project"`
	Stack   string    `json:"stack"`
	Update  *Update   `json:"update,omitempty"`
	// Changed names the outputs that changed. Outputs has all of them, with each secret as "[secret]".
	Changed []string        `json:"changed,omitempty"`
	Outputs json.RawMessage `json:"outputs,omitempty"`
	Drift   *Drift          `json:"drift,omitempty"`
	Job     *Job            `json:"job,omitempty"`
}

// Notices are some of them, oldest first. Next is the `after` of the next request.
type Notices struct {
	Notices []Notice `json:"notices"`
	Next    int64    `json:"next"`
}
