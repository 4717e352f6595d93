package simulation

import (
	"errors"
	"slices"

	"github.com/corbel-iac/corbel/internal/state"
)

var errInjected = errors.New("an injected fault")

type fault string

const (
	refusedCall   fault = "a call is refused"
	halfDone      fault = "a call fails after its effect"
	lostRequest   fault = "a request is lost"
	lostResponse  fault = "a response is lost"
	cancelled     fault = "the user cancels"
	failedRead    fault = "a read fails"
	failedProgram fault = "the program fails"
	failedCheck   fault = "a check fails"
	crashBefore   fault = "the store fails, or Corbel dies, before an entry is durable"
	crashAfter    fault = "the store fails, or Corbel dies, once an entry is durable"
)

var (
	changeFaults  = []fault{refusedCall, halfDone, lostRequest, lostResponse, cancelled}
	readFaults    = []fault{failedRead}
	programFaults = []fault{failedProgram}
	storeFaults   = []fault{crashBefore, crashAfter}
	allFaults     = slices.Concat(changeFaults, readFaults, programFaults, storeFaults, []fault{refusedCall, failedCheck, failedCheck})
)

// withFault gives half of all runs a fault, at a random one of its chances.
func (w *world) withFault(a *attempt) *attempt {
	if w.oneIn(2) {
		return a
	}
	if a.fault, a.countdown = pick(w, allFaults), w.random.IntN(5); a.fault == failedCheck {
		a.countdown = 0
	} else if slices.Contains(storeFaults, a.fault) {
		a.countdown = w.random.IntN(14)
	}
	return a
}

// strikes returns the run's fault if it is one of those given and its time has come.
func (a *attempt) strikes(among []fault) fault {
	if slices.Contains(among, a.fault) {
		if a.countdown--; a.countdown == -1 {
			a.struck = true
			return a.fault
		}
	}
	return ""
}

// journal keeps an entry in memory until someone waits for it, so that a crash loses it.
type journal struct {
	*world
	queue   []state.Entry
	saved   int
	failure error
}

func (j *journal) Append(entry state.Entry) func() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queue = append(j.queue, entry)
	upTo := len(j.queue)
	return func() error {
		j.mu.Lock()
		defer j.mu.Unlock()
		return j.save(upTo)
	}
}

func (j *journal) save(upTo int) error {
	if j.saved >= upTo {
		return nil
	}
	for ; j.saved < upTo && j.failure == nil; j.saved++ {
		struck := j.run.strikes(storeFaults)
		if struck != crashBefore {
			j.fold(j.queue[j.saved])
		}
		if struck != "" {
			j.logf("    %s", struck)
			j.failure = errInjected
			break
		}
	}
	return j.failure
}

func (j *journal) Flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.save(len(j.queue))
}

func (j *journal) Check() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failure
}
