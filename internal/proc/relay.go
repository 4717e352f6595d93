package proc

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"reflect"
	"time"
)

const (
	// grace is how long, in all, a pipe that stays open is waited on after the child's exit.
	grace = time.Second
	// pipeCapacity is the most that a child can have left unread in a pipe.
	pipeCapacity = 1 << 20
)

// relay copies a child's output to a writer. exec.Cmd's WaitDelay would do, but it also
// counts the time that a slow writer takes, and then drops output.
type relay struct {
	childEnd, ourEnd *os.File
	to               io.Writer
	err              error
}

// relayOutput puts pipes in place of those of cmd's writers that are not files.
func relayOutput(cmd *exec.Cmd) ([]*relay, error) {
	shared := reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	var relays []*relay
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		if _, isFile := (*stream).(*os.File); isFile || *stream == nil {
			continue
		}
		ourEnd, childEnd, err := os.Pipe()
		if err != nil {
			for _, r := range relays {
				r.ourEnd.Close()
				r.childEnd.Close()
			}
			return nil, err
		}
		relays = append(relays, &relay{childEnd: childEnd, ourEnd: ourEnd, to: *stream})
		*stream = childEnd
		if shared {
			cmd.Stderr = childEnd
		}
	}
	return relays, nil
}

// run delivers all that the child wrote, and does not touch the writer after it returns.
func (r *relay) run(exited <-chan struct{}) {
	chunks, finished := make(chan []byte), make(chan struct{})
	defer close(finished)
	go r.read(chunks, finished)

	var expired <-chan time.Time
	patience, room := grace, 2*pipeCapacity
	for room > 0 {
		began := time.Now()
		select {
		case <-exited:
			exited, expired = nil, time.After(patience)
		case <-expired:
			return
		case chunk, open := <-chunks:
			if !open {
				return
			}
			waited := time.Since(began)
			if _, r.err = r.to.Write(chunk); r.err != nil {
				r.ourEnd.Close()
				return
			}
			if exited == nil {
				patience, room = patience-waited, room-len(chunk)
				expired = time.After(patience)
			}
		}
	}
}

// read goes on after run has finished, so that a background process can keep writing.
func (r *relay) read(chunks chan<- []byte, finished <-chan struct{}) {
	defer close(chunks)
	defer r.ourEnd.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := r.ourEnd.Read(buffer)
		if err != nil {
			return
		}
		select {
		case chunks <- bytes.Clone(buffer[:n]):
		case <-finished:
		}
	}
}
