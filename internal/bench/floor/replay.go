package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/corbel-iac/corbel/internal/bench/tape"
)

const parallel = 16

// player makes one tape's calls.
type player struct {
	conn        *grpc.ClientConn
	engine      string
	chainLength int
	made        *atomic.Int64
}

// replay starts all the providers at once, plays their tapes in turn, and prints how many calls it made.
func replay(folder, chainLength string) error {
	length, err := strconv.Atoi(chainLength)
	if err != nil || length < 1 {
		return fmt.Errorf("%q is no chain length", chainLength)
	}
	tapes, err := tape.Open(folder)
	if err != nil {
		return err
	}
	sockets, err := os.MkdirTemp("", "floor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(sockets)
	// A Pulumi plugin sends its logs to an engine.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = newServer(func(string, []byte) ([]byte, error) { return nil, nil }).Serve(listener) }()
	p := player{engine: listener.Addr().String(), chainLength: length, made: new(atomic.Int64)}

	running := make([]*provider, len(tapes))
	for i, t := range tapes {
		t.Env = append(t.Env, socketsVariable+"="+sockets)
		for j, arg := range t.Args {
			if strings.HasPrefix(arg, "127.0.0.1:") {
				t.Args[j] = p.engine
			}
		}
		if running[i], err = start(t.Launch); err != nil {
			return err
		}
		defer running[i].stop()
	}
	for i, t := range tapes {
		calls, err := t.Calls()
		if err != nil {
			return err
		}
		if p.conn, _, err = running[i].connect(); err != nil {
			return err
		}
		if err := p.play(calls); err != nil {
			return err
		}
	}
	fmt.Println(p.made.Load(), "calls")
	return nil
}

// play keeps the order within each chain. A call about the provider itself waits for all before it.
func (p player) play(calls []tape.Call) error {
	chains := map[int][]tape.Call{}
	for _, call := range calls {
		if call.Resource >= 0 {
			chain := call.Resource / p.chainLength
			chains[chain] = append(chains[chain], call)
			continue
		}
		if err := errors.Join(p.together(chains), p.call(call)); err != nil {
			return err
		}
		clear(chains)
	}
	return p.together(chains)
}

func (p player) together(chains map[int][]tape.Call) error {
	slots, failure := make(chan struct{}, parallel), atomic.Pointer[error]{}
	var running sync.WaitGroup
	for _, chain := range chains {
		running.Go(func() {
			for _, call := range chain {
				slots <- struct{}{}
				err := p.call(call)
				<-slots
				if err != nil {
					failure.CompareAndSwap(nil, &err)
					return
				}
			}
		})
	}
	running.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (p player) call(call tape.Call) error {
	if call.Method == "/pulumirpc.ResourceProvider/Handshake" {
		// Field 1 is the engine's address, and a field's last value counts.
		call.Request = protowire.AppendString(protowire.AppendTag(call.Request, 1, protowire.BytesType), p.engine)
	}
	var reply []byte
	err := p.conn.Invoke(context.Background(), call.Method, &call.Request, &reply)
	p.made.Add(1)
	if code := status.Code(err); uint32(code) != call.Code {
		return fmt.Errorf("%s ended with %s, unlike the recorded call: %s", call.Method, code, status.Convert(err).Message())
	}
	// The workload's values have fixed lengths, so a reply of another size holds a complaint.
	if call.Resource >= 0 && len(reply) != call.ReplySize {
		return fmt.Errorf("%s replied with %d bytes, and to Corbel with %d: %.400q", call.Method, len(reply), call.ReplySize, reply)
	}
	return nil
}
