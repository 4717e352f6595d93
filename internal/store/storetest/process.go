package storetest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
)

const childMarker = "storetest-child"

// Main runs a package's tests, or in a process that the suite started, that process's part.
func (b Backend) Main(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != childMarker {
		os.Exit(m.Run())
	}
	if err := b.act(context.Background(), os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (b Backend) act(ctx context.Context, role, address string) error {
	// Input ends when the test lets its processes go, all together, or has itself died.
	wait := func() { _, _ = io.Copy(io.Discard, os.Stdin) }
	if role != "hold" {
		fmt.Println("ready")
		wait()
	}
	opened, err := b.Open(ctx, address)
	if err != nil {
		return err
	}
	defer opened.Close()
	switch role {
	case "create":
		name := strconv.Itoa(os.Getpid())
		return opened.Create(ctx, stack(name, "shop", name))
	case "turns":
		return takeTurns(ctx, opened, turns)
	}
	term := 2 * time.Second
	if b.SeesDeath {
		term = longTerm
	}
	lease, err := opened.Acquire(ctx, id, holder("doomed"), term)
	if err == nil {
		err = lease.Commit(ctx, store.Batch{Entries: entries("durable")})
	}
	if err != nil {
		return err
	}
	fmt.Println("ready")
	wait()
	return lease.Release(ctx)
}

func start(t *testing.T, role, address string) (*exec.Cmd, io.Closer) {
	t.Helper()
	s := &subject{T: t}
	self, err := os.Executable()
	s.must(err)
	child := exec.CommandContext(t.Context(), self, childMarker, role, address)
	child.Stderr = t.Output()
	input, err := child.StdinPipe()
	s.must(err)
	output, err := child.StdoutPipe()
	s.must(err)
	s.must(child.Start())
	t.Cleanup(func() { _ = child.Wait() }) // for a test that failed before it waited
	_, err = bufio.NewReader(output).ReadString('\n')
	s.must(err)
	return child, input
}

func together(t *testing.T, count int, role, address string) {
	t.Helper()
	children, inputs := make([]*exec.Cmd, count), make([]io.Closer, count)
	for i := range count {
		children[i], inputs[i] = start(t, role, address)
	}
	for _, input := range inputs {
		_ = input.Close()
	}
	for _, child := range children {
		if err := child.Wait(); err != nil {
			t.Errorf("process %d: %v", child.Process.Pid, err)
		}
	}
}

// CreateTogether has count processes open an address at the same moment, and each add a stack.
func CreateTogether(t *testing.T, address string, count int) { together(t, count, "create", address) }

func testProcesses(s *subject) {
	together(s.T, writers, "turns", s.address)
	s.everyTurnWasTaken()
}

func testKilledHolder(s *subject) {
	child, _ := start(s.T, "hold", s.address)
	if s.backend.SeesDeath {
		_, err := s.store.Acquire(s.Context(), id, holder("bob"), longTerm)
		s.equal(s.refusedFor(err), holder("doomed"))
	}
	s.must(child.Process.Kill())
	_ = child.Wait() // it reports the kill
	for waiting := !s.backend.SeesDeath; waiting; time.Sleep(50 * time.Millisecond) {
		current, err := s.store.Holder(s.Context(), id)
		s.must(err)
		waiting = current != nil
	}
	s.heldBy("")
	s.must(s.acquire(id, "bob", longTerm).Commit(s.Context(), store.Batch{After: 1, Entries: entries("next")}))
	s.reads(id, "1=durable", "2=next")
}
