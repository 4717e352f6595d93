//go:build unix

package postgres

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/testenv"
)

// fault strikes the next statement that holds a text. It drops the connection in place of the
// answer or, with thaw, holds back the statement's last byte until that is closed.
type fault struct {
	text         string
	struck, thaw chan struct{}
}

// network stands between a store and its server.
type network struct {
	address string
	next    atomic.Pointer[fault]
}

func newNetwork(t *testing.T, server string) *network {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	n := &network{address: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go n.relay(client, server)
		}
	}()
	return n
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (n *network) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var deaf atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			f := n.next.Load()
			if f == nil || !bytes.Contains(data, []byte(f.text)) || !n.next.CompareAndSwap(f, nil) {
				return server.Write(data)
			}
			last := len(data) - 1
			_, _ = server.Write(data[:last])
			deaf.Store(f.thaw == nil)
			if close(f.struck); f.thaw != nil {
				<-f.thaw
			}
			_, err := server.Write(data[last:])
			return len(data), err
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
		if deaf.Load() {
			return 0, io.ErrClosedPipe
		}
		return client.Write(data)
	}), server)
}

func TestABadNetwork(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, "fsync=off")
	stores := func(t *testing.T) (n *network, behind, direct store.Store) {
		n, address := newNetwork(t, server.Address()), newAddress(server)
		return n, connect(t, strings.Replace(address, server.Address(), n.address, 1)), connect(t, address)
	}
	t.Run("a call whose answer is lost takes effect once", func(t *testing.T) {
		ctx := t.Context()
		n, behind, direct := stores(t)
		unanswered := func(text string, call func() error) {
			t.Helper()
			n.next.Store(&fault{text: text, struck: make(chan struct{})})
			if must(t, call()); n.next.Load() != nil {
				t.Fatalf("no statement held %q", text)
			}
		}
		unanswered("INSERT", func() error { return behind.Create(ctx, named("dev")) })
		var held store.Lease
		unanswered("UPDATE", func() error { held = acquire(t, behind, time.Hour); return nil })
		unanswered("commit_batch", func() error { return held.Commit(ctx, entry(0, "a")) })
		unanswered("UPDATE", func() error { _, err := held.Renew(ctx); return err })
		must(t, held.Commit(ctx, entry(1, "b")))
		unanswered("UNION", func() error { reads(t, behind, "ab"); return nil })
		unanswered("INSERT", func() error { return behind.Post(ctx, "dev", []byte("letter")) })
		letters, err := direct.Inbox(ctx, "dev")
		if must(t, err); len(letters) != 1 {
			t.Errorf("the inbox has %v", letters)
		}
		unanswered("UPDATE", func() error { return held.Release(ctx) })
		unanswered("DELETE", func() error { return acquire(t, behind, time.Hour).Remove(ctx) })
	})
	t.Run("a writer that freezes within a commit holds up nobody", func(t *testing.T) {
		ctx := t.Context()
		n, behind, direct := stores(t)
		must(t, direct.Create(ctx, named("dev")))
		frozen, late := acquire(t, behind, time.Nanosecond), make(chan error)
		freeze := &fault{"commit_batch", make(chan struct{}), make(chan struct{})}
		n.next.Store(freeze)
		go func() { late <- frozen.Commit(ctx, entry(0, "late")) }()
		<-freeze.struck
		must(t, acquire(t, direct, time.Hour).Commit(ctx, entry(0, "next")))
		close(freeze.thaw)
		if err := <-late; !errors.Is(err, store.ErrLeaseLost) {
			t.Errorf("the frozen writer's commit gives %v", err)
		}
		reads(t, direct, "next")
	})
}
