// Package store is the interface to where stacks are kept. A store holds opaque bytes in
// order and admits one writer; package journal gives the bytes their meaning.
// Implementations live in its subpackages, and pass the suite in storetest.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Errors that every store reports alike.
var (
	ErrNotFound  = errors.New("no such stack")
	ErrExists    = errors.New("the stack already exists")
	ErrLeaseLost = errors.New("this run no longer holds the stack's lease")
	// ErrCopiesStay comes from a Scrub that did all it can, so that trying again will not help.
	ErrCopiesStay = errors.New("the store keeps copies of what was removed")
)

// Stack is what a store knows of a stack besides its journal.
type Stack struct {
	// ID is random, and stays through renames.
	ID      string          `json:"id"`
	Project string          `json:"project"`
	Name    string          `json:"name"`
	Secrets secret.Provider `json:"secrets"`
	// DataKey encrypts the journal's secrets, and is wrapped by the key of Secrets.
	DataKey string            `json:"dataKey"`
	Tags    map[string]string `json:"tags,omitempty"`
	Created time.Time         `json:"created"`
	// Inline marks the stack of a project that has no files.
	Inline bool `json:"inline,omitempty"`
	// GivenConfig lists the providers' config keys that the latest run had from memory, not from a file.
	GivenConfig []string `json:"givenConfig,omitempty"`
	// Unconfirmed marks an adopted stack whose objects no refresh has found yet.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Migrations is the ledger of package migrate.
	Migrations json.RawMessage `json:"migrations,omitempty"`
	// Leaving is a move to another stack that is not settled yet. Arrived holds, by the ID of
	// each stack that has moved resources to this one, the ID of its latest move.
	Leaving *Move             `json:"leaving,omitempty"`
	Arrived map[string]string `json:"arrived,omitempty"`
	// MovedTo is the note that a stack leaves when it goes to another store, and MovedFrom the
	// receipt that it has there. See CheckPresent.
	MovedTo   *Passage `json:"movedTo,omitempty"`
	MovedFrom *Passage `json:"movedFrom,omitempty"`
	// Adopting marks a stack that was made for another tool's state, until that is committed.
	Adopting bool `json:"adopting,omitempty"`
	// Rekeyed is zero until the stack's secrets provider is changed.
	Rekeyed Rekeyed `json:"rekeyed,omitzero"`
}

// Rekeyed is what changes of a stack's secrets provider leave in its description.
type Rekeyed struct {
	// DataKeys are the earlier data keys, wrapped by the present one, for results that come late.
	DataKeys []string `json:"dataKeys,omitempty"`
	// Providers holds the digests of the earlier providers, by which an old config file is known.
	Providers []string `json:"providers,omitempty"`
	// The descriptions of the updates up to Stale are still under an earlier key, and name
	// entries that are now Shift further on.
	Stale int `json:"stale,omitempty"`
	Shift Seq `json:"shift,omitempty"`
	// Unfinished is set until the config file is written and the store scrubbed.
	Unfinished *Unfinished `json:"unfinished,omitempty"`
}

// Unfinished lets the new key alone finish a change of secrets provider.
type Unfinished struct {
	// From is the type of the provider before.
	From string `json:"from"`
	// Config holds the config file's secrets under the new provider, by their old ciphertexts' digests.
	Config map[string]string `json:"config,omitempty"`
}

// Move hands resources to the stack whose ID is To.
type Move struct {
	ID        string    `json:"id"`
	To        string    `json:"to"`
	Resources []urn.URN `json:"resources"`
	// ByHand is set for a move that is no part of a migration.
	ByHand bool `json:"byHand,omitempty"`
}

// Seq is an entry's place in a journal, from 1.
type Seq uint64

// Holder describes a writer, for people.
type Holder struct {
	User    string    `json:"user"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Command string    `json:"command"`
	Since   time.Time `json:"since"`
}

// LockedError says that a live writer holds the lease.
type LockedError struct{ Holder Holder }

func (e *LockedError) Error() string {
	h := e.Holder
	// Pulumi's Automation API libraries recognise the first words.
	return fmt.Sprintf("the stack is currently locked by %s@%s (pid %d, %s) since %s: wait for it, or ask it to stop with `corbel cancel`",
		h.User, h.Host, h.PID, h.Command, h.Since.Local().Format(time.DateTime))
}

// Letter is a message in a stack's inbox.
type Letter struct {
	ID   int64
	Data []byte
}

// Store keeps stacks. It is safe for concurrent use, also by many processes.
type Store interface {
	// Create adds a stack whose name and ID are both new.
	Create(ctx context.Context, stack Stack) error
	Find(ctx context.Context, project, name string) (Stack, error)
	// List gives the stacks of a project, or of all for "", by project and name. With a
	// PartialList it still gives the others.
	List(ctx context.Context, project string) ([]Stack, error)

	// Read visits, from one consistent view, the checkpoint if there is one and then each
	// later entry. A checkpoint has the Seq of the last entry that it covers. If the last entry
	// has been lost, it is visited with no data, so that the reader knows where the journal ends.
	// The reader may keep the data.
	Read(ctx context.Context, id string, visit func(seq Seq, data []byte, checkpoint bool) error) error
	// Replay visits, from one consistent view, the base if the history has been pruned and then
	// every later entry. A base is like a checkpoint.
	Replay(ctx context.Context, id string, visit func(seq Seq, data []byte, base bool) error) error
	// Updates gives at most limit descriptions of updates, newest first; 0 is no limit.
	Updates(ctx context.Context, id string, limit int) ([][]byte, error)

	// Acquire takes the lease, unless a live writer has it (*LockedError).
	Acquire(ctx context.Context, id string, holder Holder, term time.Duration) (Lease, error)
	// Holder is the live writer, or nil.
	Holder(ctx context.Context, id string) (*Holder, error)
	// Cancel asks the live writer, which it returns, to stop. With force it ends the lease.
	Cancel(ctx context.Context, id string, force bool) (*Holder, error)

	// Post needs no lease: it is how a writer that lost one hands over its results.
	Post(ctx context.Context, id string, data []byte) error
	Inbox(ctx context.Context, id string) ([]Letter, error)

	// Scrub frees the room of all that has been removed, and leaves no copy of it.
	Scrub(ctx context.Context) error
	Close() error
}

// Prober is a store whose safety depends on its server. It probes by itself before its first write.
type Prober interface {
	// Probe returns a diag.Diagnostic for a server that is unsafe, and another error if it cannot tell.
	Probe(ctx context.Context) error
}

// Lease is the right to change one stack. Each call checks the lease's fencing number in the
// same transaction as its change, and fails with ErrLeaseLost if a later lease was granted,
// or this one was released or cancelled by force. An expired lease works until then.
type Lease interface {
	// Commit makes a whole batch durable, or none of it.
	Commit(ctx context.Context, batch Batch) error
	// Renew starts a new term, and reports whether someone asked the writer to stop.
	Renew(ctx context.Context) (stop bool, err error)
	// Remove deletes the stack with its history.
	Remove(ctx context.Context) error
	// Release frees the stack. For a lease that has ended it does nothing.
	Release(ctx context.Context) error
}

// Batch is one transaction. Every part is optional.
type Batch struct {
	// Entries follow After, which must be the end of the journal.
	After   Seq
	Entries [][]byte
	// Checkpoint covers the journal up to and with Entries.
	Checkpoint []byte
	// Update describes the update numbered UpdateNumber, and replaces what did before.
	Update       []byte
	UpdateNumber int
	// Stack replaces the stack's description. A name that is taken is ErrExists.
	Stack *Stack
	// Handled letters leave the inbox.
	Handled []int64
	// Prune cuts off the start of the history.
	Prune *Prune
}

// Prune puts a base in place of the entries up to and with Through, which lies between the
// present base and the end of the journal. Unless a checkpoint covers as much, the base becomes
// that too.
type Prune struct {
	Through Seq
	Base    []byte
	// FirstUpdate is the lowest number whose description stays.
	FirstUpdate int
}
