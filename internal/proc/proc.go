// Package proc runs child processes that a terminal's signals do not reach and that do not
// outlive Corbel, however it ends.
package proc

import (
	"errors"
	"os/exec"
	"sync"
)

// ErrTerminal is the error of a child that was ended because it tried to prompt on the
// terminal. It could only have waited for ever.
var ErrTerminal = errors.New("it tried to prompt on the terminal, which processes that Corbel starts cannot do")

// Process is a running child and its descendants. It is safe for concurrent use.
type Process struct {
	mu    sync.Mutex
	group *group // nil once the child has exited
	done  chan struct{}
	err   error
}

// Start starts cmd in a process group of its own and takes over waiting for it. The whole
// group ends with Corbel, and with the context of a cmd from exec.CommandContext.
// A child that exits by itself leaves its background processes running. A nil Env is an empty
// one: no child inherits the environment of an application that embeds Corbel.
//
// To read output, give cmd a writer or an end of os.Pipe: cmd.StdoutPipe would be closed as
// soon as the child exits, with whatever is still in it.
func Start(cmd *exec.Cmd) (*Process, error) {
	relays, err := relayOutput(cmd)
	if err != nil {
		return nil, err
	}
	if cmd.Env == nil {
		cmd.Env = []string{}
	}
	p := &Process{done: make(chan struct{})}
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { p.Kill(); return nil }
	}
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = grace // a background process may hold standard input without reading it
	}
	p.mu.Lock()
	p.group, err = startGroup(cmd)
	p.mu.Unlock()
	for _, r := range relays {
		r.childEnd.Close()
	}
	if err != nil {
		for _, r := range relays {
			r.ourEnd.Close()
		}
		return nil, err
	}
	go p.supervise(cmd, relays)
	return p, nil
}

func (p *Process) supervise(cmd *exec.Cmd, relays []*relay) {
	defer close(p.done)
	exited := make(chan struct{})
	var copying sync.WaitGroup
	for _, r := range relays {
		copying.Go(func() { r.run(exited) })
	}
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		p.err = err
	}
	p.mu.Lock()
	if err := p.group.release(); err != nil {
		p.err = err
	}
	p.group = nil
	p.mu.Unlock()
	close(exited)
	copying.Wait()
	for _, r := range relays {
		if r.err != nil {
			p.err = r.err // the cause, if the child then died of a broken pipe
		}
	}
}

// Wait returns what exec.Cmd's Wait would, once the child has exited and its output is
// delivered. It may be called any number of times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Done is closed when Wait no longer blocks.
func (p *Process) Done() <-chan struct{} { return p.done }

// Interrupt asks the child and its group to end, as Ctrl-C would. Windows has no such
// request, so there it is Kill.
func (p *Process) Interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		p.group.interrupt()
	}
}

// Kill ends the child and its whole group, without waiting. After the child has exited it
// does nothing.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		p.group.kill()
	}
}
