package api

import (
	"encoding/json"
	"time"
)

// The states of a stack.
const (
	StackEmpty     = "empty" // it has had no update
	StackRunning   = "running"
	StackSucceeded = "succeeded"
	StackFailed    = "failed"
	// StackInterrupted has an update whose writer is gone.
	StackInterrupted = "interrupted"
	// StackNeedsRecovery has operations in doubt, after an update that ended.
	StackNeedsRecovery = "needs-recovery"
	// StackMoved is in another store, or on its way from one.
	StackMoved = "moved"
)

// Stack is a stack at a glance.
type Stack struct {
	ID        string            `json:"id"`
	Project   string            `json:"project"`
	Name      string            `json:"name"`
	Tags      map[string]string `json:"tags,omitempty"`
	Status    string            `json:"status"`
	Resources int               `json:"resources"`
	Latest    *Update           `json:"latest,omitempty"`
	Holder    *Holder           `json:"holder,omitempty"`
	// Drift is the latest check, if there has been one.
	Drift *Drift `json:"drift,omitempty"`
	// Problem says why the rest could not be read.
	Problem string `json:"problem,omitempty"`
}

// Update is one change of a stack.
type Update struct {
	Number  int       `json:"number"`
	Kind    string    `json:"kind"`
	Message string    `json:"message,omitempty"`
	User    string    `json:"user,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end,omitzero"`
	// Result is running, succeeded, failed, cancelled or interrupted.
	Result string `json:"result"`
	// Changes counts the steps by operation.
	Changes   map[string]int `json:"changes,omitempty"`
	Resources int            `json:"resources"`
	// Run names its timeline, if that was reported.
	Run string `json:"run,omitempty"`
}

// State is what a stack holds, without the resources' values.
type State struct {
	// Resources has each after those that it needs.
	Resources []Resource `json:"resources"`
	// Outputs is an object. Here and elsewhere a secret is the text "[secret]".
	Outputs json.RawMessage `json:"outputs"`
	// Pending has the operations in doubt, or, while a run holds the stack, under way.
	Pending []Doubt `json:"pending"`
	// References names the stacks that it reads, as PROJECT/STACK.
	References []string `json:"references"`
}

// Resource is a record of a stack.
type Resource struct {
	// Key tells it from the others, also from an old object with its URN.
	Key  uint64 `json:"key"`
	URN  string `json:"urn"`
	Name string `json:"name"`
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
	// Parent and Needs are keys. Needs leaves out the parent and any default provider.
	Parent uint64   `json:"parent,omitempty"`
	Needs  []uint64 `json:"needs,omitempty"`
	// Marks are among root, component, provider, default, external, protected, tainted, old and in-doubt.
	Marks []string `json:"marks,omitempty"`
}

// ResourceDetail is a record with its values.
type ResourceDetail struct {
	Resource
	Inputs   json.RawMessage `json:"inputs"`
	Outputs  json.RawMessage `json:"outputs"`
	Provider string          `json:"provider,omitempty"`
	Created  time.Time       `json:"created,omitzero"`
	Modified time.Time       `json:"modified,omitzero"`
}

// Doubt is an operation with no recorded end.
type Doubt struct {
	URN  string `json:"urn"`
	Name string `json:"name"`
	Type string `json:"type"`
	// Action is creating, updating or deleting.
	Action string    `json:"action"`
	Since  time.Time `json:"since"`
}

// Found is the answer to a search of every stack that the token may read.
type Found struct {
	Matches []Match `json:"matches"`
	// More says that the limit left some out. Unread names the stacks that could not be searched.
	More   bool     `json:"more,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

// Match is a resource whose name, type or ID has every word of a search.
type Match struct {
	StackID  string   `json:"stackId"`
	Project  string   `json:"project"`
	Stack    string   `json:"stack"`
	Resource Resource `json:"resource"`
}

// Step is what happens to one resource, as the terminal would show it.
type Step struct {
	URN  string `json:"urn"`
	Name string `json:"name"`
	Type string `json:"type"`
	// Op is the engine's operation, such as create, update, replace or delete. Status says it in words.
	Op     string `json:"op"`
	Status string `json:"status"`
	// Lines are its diff. After any spaces, one that adds, removes or changes starts with +, - or ~.
	Lines []string `json:"lines,omitempty"`
}

// Difference leads from the state before an update to that after it. The service has no key,
// so secrets are not compared.
type Difference struct {
	Update    Update   `json:"update"`
	Steps     []Step   `json:"steps"`
	Unchanged int      `json:"unchanged"`
	Outputs   []string `json:"outputs,omitempty"`
	Config    []string `json:"config,omitempty"`
	// Problem says why there is no diff, as for the oldest update of a pruned history.
	Problem string `json:"problem,omitempty"`
}
