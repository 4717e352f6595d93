package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

const (
	longestTerm = 24 * time.Hour
	// storePatience is how long a call that brings no term waits for a database that is away.
	storePatience = 5 * time.Second
)

func (s *Server) addLeases() {
	const lease = storedStack + "/leases/{ticket}"
	write := onStack(api.Write).byBearer()
	held := write
	held.ofLease = true
	handle(s, route{method: "PUT", path: lease, name: "stack.lease", summary: "Take the lease, under a random ticket.", needs: write, audited: true}, s.lend)
	handle(s, route{
		method: "PUT", path: lease + "/commits/{number}", name: "stack.commit", needs: held, maxBody: api.MaxCommit,
		summary: "Make a batch durable. A lease numbers its commits from 1, and one that comes again is not applied twice.",
	}, s.commit)
	handle(s, route{method: "POST", path: lease + "/renewal", name: "stack.renew", summary: "Start the lease's next term.", needs: held},
		func(c *call, renewal api.Renewal) (renewed api.Renewed, err error) {
			loan, err := c.loan(renewal.TermMicros)
			if err == nil {
				renewed.Stop, err = s.store.Lent(loan).Renew(c)
			}
			return renewed, err
		})
	handle(s, route{method: "POST", path: lease + "/removal", name: "stack.remove", summary: "Delete the stack with its history.", needs: write, audited: true}, s.removeStack)
	handle(s, route{method: "DELETE", path: lease, name: "stack.release", summary: "Free the stack.", needs: held},
		func(c *call, none api.None) (api.None, error) {
			loan, err := c.loan(storePatience.Microseconds())
			if err != nil {
				return none, err
			}
			defer s.changed(c.stack.ID)
			return none, s.store.Lent(loan).Release(c)
		})
}

func (c *call) loan(termMicros int64) (loan store.Loan, err error) {
	if loan.Ticket, err = c.number("ticket", 0, math.MaxInt64); err != nil {
		return loan, err
	}
	if loan.Ticket == 0 || termMicros < 0 || termMicros > longestTerm.Microseconds() {
		return loan, api.Errorf(api.BadRequest, "a lease needs a ticket above 0, and a term of at most %v", longestTerm)
	}
	loan.Stack, loan.Term = c.stack.ID, time.Duration(termMicros)*time.Microsecond
	return loan, nil
}

func (s *Server) changed(stackID string) {
	for _, hook := range s.hooks.changed {
		hook(stackID)
	}
}

func (s *Server) lend(c *call, wanted api.NewLease) (none api.None, err error) {
	holder := wanted.Holder
	c.detail = fmt.Sprintf("%s by %s@%s", holder.Command, holder.User, holder.Host)
	loan, err := c.loan(wanted.TermMicros)
	if len(c.detail) > maxParameter {
		err = api.Errorf(api.BadRequest, "a holder is described in at most %d bytes", maxParameter)
	}
	if err == nil {
		err = s.store.Lend(c, loan, holder)
	}
	if err != nil {
		return none, err
	}
	for _, hook := range s.hooks.leased {
		if err := hook(c, c.stack); err != nil {
			return none, errors.Join(err, s.store.Lent(loan).Release(c))
		}
	}
	return none, nil
}

func (s *Server) commit(c *call, _ frames) (none api.None, err error) {
	loan, err := c.loan(storePatience.Microseconds())
	number, numberErr := c.number("number", 0, math.MaxInt64)
	if loan.Commits = number - 1; numberErr == nil && number == 0 {
		numberErr = api.Errorf(api.BadRequest, "commits are numbered from 1")
	}
	if err := cmp.Or(err, numberErr); err != nil {
		return none, err
	}
	var batch store.Batch
	if err = c.readBody(func(body io.Reader) (err error) { batch, err = api.ReadBatch(body); return err }); err != nil {
		return none, err
	}
	if renamed := batch.Stack; renamed != nil && (renamed.Project != c.stack.Project || renamed.Name != c.stack.Name) {
		if c.token.Job != "" {
			return none, api.Errorf(api.Forbidden, "a job cannot rename its stack")
		}
		if err := c.checkDescription(*renamed); err != nil {
			return none, err
		}
	}
	if batch.Prune != nil {
		s.erasing(c)
	}
	if err := s.store.Lent(loan).Commit(c, batch); err != nil {
		return none, err
	}
	if batch.Stack != nil {
		s.recent.drop()
	}
	if batch.Stack != nil || batch.Update != nil {
		s.changed(c.stack.ID)
	}
	c.detail = describeCommit(c.stack, batch)
	c.audited = c.detail != ""
	if next := batch.Stack; next != nil && next.Project != c.stack.Project { // each project's admins read only its own entries
		arrival := *c
		arrival.project, arrival.stack, arrival.detail = next.Project, *next, "renamed from "+c.stack.Project+"/"+c.stack.Name
		s.audit(&arrival, false)
	}
	if prune := batch.Prune; prune != nil {
		if err := s.pruned(c, c.stack.ID, prune.Through, prune.FirstUpdate); err != nil { // the commit is sent again, and this with it
			return none, api.Errorf(api.Unavailable, "the history is pruned, but the service still has copies: %v", err)
		}
	}
	return none, nil
}

// describeCommit is empty for the steps of an update, which the journal itself records.
func describeCommit(stack store.Stack, batch store.Batch) string {
	var parts []string
	if update := (journal.Update{}); json.Unmarshal(batch.Update, &update) == nil && update.Result != journal.InProgress {
		parts = append(parts, fmt.Sprintf("update %d (%s) %s", update.Number, update.Kind, update.Result))
	}
	if next := batch.Stack; next != nil && (next.Project != stack.Project || next.Name != stack.Name) {
		parts = append(parts, "renamed to "+next.Project+"/"+next.Name)
	} else if next != nil {
		parts = append(parts, "description changed")
	}
	if batch.Prune != nil {
		parts = append(parts, fmt.Sprintf("history pruned before update %d", batch.Prune.FirstUpdate))
	}
	return strings.Join(parts, "; ")
}

func (s *Server) removeStack(c *call, none api.None) (api.None, error) {
	loan, err := c.loan(storePatience.Microseconds())
	if c.token.Job != "" {
		err = api.Errorf(api.Forbidden, "a job cannot remove its stack")
	}
	if err == nil {
		s.erasing(c)
		err = s.store.Lent(loan).Remove(c)
	}
	if err != nil {
		return none, err
	}
	if err := s.forget(c, c.stack.ID); err != nil { // the next sweep tries again
		s.log.Error("forgetting a removed stack", "stack", c.stack.ID, "error", err)
	}
	return none, nil
}
