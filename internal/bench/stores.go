package main

import (
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const (
	storesName           = "stores"
	postgresName, s3Name = "corbel, PostgreSQL", "corbel, S3"
)

// storeServer is a server on loopback.
type storeServer struct {
	address string
	// env leads to the store of a given name, on the server as reached at an address.
	env func(address, name string) []string
}

// written is what a create costs in bytes, at two sizes.
type written struct {
	Engine string   `json:"engine"`
	Sizes  [2]int   `json:"sizes"`
	Bytes  [2]int64 `json:"bytes"`
}

// storesCase sets creates on the shared stores against those on the local one.
func storesCase(t *trial) {
	servers := map[string]storeServer{postgresName: startPostgres(t), s3Name: startS3(t)}
	mirror, made := testenv.Mirror(t, "random"), 0
	// Each create has a stack of its own, since a store on a server outlasts the stack's folder.
	newStack := func(engine, address string, size int) *stack {
		made++
		name := fmt.Sprint("store", made)
		w := workload{graph: chains(size, chainLength), program: terraformYAML(), env: []string{"CORBEL_PLUGIN_PATH=" + mirror}}
		if server, shared := servers[engine]; shared {
			w.env = append(w.env, server.env(address, name)...)
		}
		s := t.corbelStack(name, w)
		s.dialect.initialize = initializeCorbel("--secrets-provider=keyfile")
		return s
	}
	engines := []string{corbelName, postgresName, s3Name}
	var contenders []*contender
	for _, engine := range engines {
		contenders = append(contenders, &contender{name: engine, measure: func(op string) sample {
			return newStack(engine, servers[engine].address, t.size).measure(op)
		}})
	}
	t.race([]string{opCreate}, contenders...)

	// These runs are not timed, because counting slows them.
	for _, engine := range engines {
		w := written{Engine: engine, Sizes: [2]int{t.size, 4 * t.size}}
		for i, size := range w.Sizes {
			if server, shared := servers[engine]; shared {
				address, sent := t.countingRelay(server.address)
				s := newStack(engine, address, size)
				s.beforeMeasure = func() { sent.Store(0) }
				s.measure(opCreate)
				w.Bytes[i] = sent.Load()
			} else {
				s := newStack(engine, "", size)
				s.measure(opCreate)
				w.Bytes[i] = storeSize(s)
			}
		}
		t.report.Written = append(t.report.Written, w)
	}
}

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

// countingRelay passes connections on to a server, and counts the bytes that go to it.
func (t *trial) countingRelay(target string) (address string, sent *byteCounter) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	t.check(err)
	t.Cleanup(func() { _ = listener.Close() })
	sent = new(byteCounter)
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return // the run fails, and says why
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, io.TeeReader(client, sent))
		}()
		_, _ = io.Copy(client, server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String(), sent
}

func (r *report) judgeStores() {
	local := key{storesName, 1000, opCreate, corbelName}
	r.atMost(local.of(postgresName), local, 1.5, 0, "SQLite's time, on PostgreSQL")
	r.atMost(local.of(s3Name), local, 3, 0, "SQLite's time, on S3")
	const goal = "at most 1.1 times the bytes for each resource, at 4 times the size"
	if r.Written == nil {
		r.leave("stores, bytes written", goal, notRun)
	}
	for _, w := range r.Written {
		ratio := float64(w.Bytes[1]) / float64(w.Sizes[1]) / (float64(w.Bytes[0]) / float64(w.Sizes[0]))
		r.decide("stores, bytes written by "+w.Engine, goal,
			fmt.Sprintf("%.2f times (%d bytes at N=%d, %d at N=%d)", ratio, w.Bytes[0], w.Sizes[0], w.Bytes[1], w.Sizes[1]), ratio <= 1.1)
	}
}
