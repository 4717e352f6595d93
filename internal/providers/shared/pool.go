// Package shared lets the runs of one workspace use the same packages and provider processes.
// docs/sharing-providers.md says when that is safe.
package shared

import (
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/value"
)

const (
	// idleTime bridges the gap between runs that follow each other.
	idleTime = 5 * time.Second
	// maxAge bounds how stale what a provider has read or cached can be when a run starts.
	maxAge = 5 * time.Minute
	// maxIdle keeps stacks that each have their own configuration from piling up processes.
	maxIdle = 6
)

// Pool holds what runs share. The zero Pool is ready, and safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	entries []*entry // those that a run may still join
	ending  int      // how many that are no longer entries are being closed
	ended   sync.Cond
}

// identity is what must be the same for two runs to share something.
type identity struct {
	text   string
	config value.Value
}

// entry is a package or a process, and who uses it.
type entry struct {
	identity
	thing io.Closer
	born  time.Time
	users int
	idle  *time.Timer // set while it has no user
}

// join makes the caller a user of the entry with an identity. create must not block.
func (p *Pool) join(id identity, create func() io.Closer) *entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.entries {
		if e.text != id.text || !e.config.Identical(id.config) || time.Since(e.born) > maxAge {
			continue
		}
		if running, is := e.thing.(*process); is && running.broken() {
			continue
		}
		if e.users++; e.idle != nil {
			e.idle.Stop()
			e.idle = nil
		}
		return e
	}
	e := &entry{identity: id, thing: create(), born: time.Now(), users: 1}
	p.entries = append(p.entries, e)
	return e
}

// retire keeps further runs from joining an entry that the caller uses. Its last user closes it.
func (p *Pool) retire(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(e)
}

func (p *Pool) remove(e *entry) {
	p.entries = slices.DeleteFunc(p.entries, func(other *entry) bool { return other == e })
}

// leave undoes a join.
func (p *Pool) leave(e *entry) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.users--; e.users > 0 {
		return nil
	}
	idle := 0
	for _, other := range p.entries {
		if other.idle != nil {
			idle++
		}
	}
	if idle >= maxIdle || !slices.Contains(p.entries, e) {
		return p.end(e)
	}
	var timer *time.Timer
	timer = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if e.idle == timer {
			_ = p.end(e) // no run is left to tell
		}
	})
	e.idle = timer
	return nil
}

// end closes an entry that has no user, and lets go of the lock meanwhile.
func (p *Pool) end(e *entry) error {
	if p.remove(e); e.idle != nil {
		e.idle.Stop()
		e.idle = nil
	}
	p.ending++
	p.mu.Unlock()
	err := e.thing.Close()
	p.mu.Lock()
	p.ending--
	p.ended.Broadcast()
	return err
}

// Close ends all that is idle. What a run still uses ends with that run, whose calls are not cut short.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := slices.DeleteFunc(p.entries, func(e *entry) bool { return e.idle == nil })
	p.entries = nil
	for _, e := range idle {
		e.idle.Stop()
		e.idle = nil
	}
	var failures []error
	for _, e := range idle {
		failures = append(failures, p.end(e))
	}
	for p.ended.L = &p.mu; p.ending > 0; {
		p.ended.Wait()
	}
	return errors.Join(failures...)
}
