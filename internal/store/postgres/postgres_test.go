//go:build unix

package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/storetest"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func backend(server *testenv.PostgresServer) storetest.Backend {
	return storetest.Backend{
		New:       func(*testing.T) string { return newAddress(server) },
		Open:      func(ctx context.Context, address string) (store.Store, error) { return Open(ctx, address, nil) },
		SeesDeath: true,
	}
}

func TestMain(m *testing.M) { backend(nil).Main(m) }

func newAddress(server *testenv.PostgresServer) string {
	return server.URL() + "&schema=s" + strings.ToLower(rand.Text())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, address string, env ...string) store.Store {
	t.Helper()
	opened, err := Open(t.Context(), address, env)
	must(t, err)
	t.Cleanup(func() { must(t, opened.Close()) })
	return opened
}

func named(id string) store.Stack { return store.Stack{ID: id, Project: "shop", Name: id} }

func acquire(t *testing.T, in store.Store, term time.Duration) store.Lease {
	t.Helper()
	held, err := in.Acquire(t.Context(), "dev", store.Holder{User: "ann"}, term)
	must(t, err)
	t.Cleanup(held.(*lease).endPulse)
	return held
}

func entry(after int, text string) store.Batch {
	return store.Batch{After: store.Seq(after), Entries: [][]byte{[]byte(text)}}
}

func reads(t *testing.T, from store.Store, want string) {
	t.Helper()
	var got string
	must(t, from.Read(t.Context(), "dev", func(_ store.Seq, data []byte, _ bool) error {
		if data == nil {
			data = []byte("?")
		}
		got += string(data)
		return nil
	}))
	if got != want {
		t.Fatalf("the journal is %q, want %q", got, want)
	}
}

// administer runs a script as the superuser, and returns the last value that it selects.
func administer(t *testing.T, server *testenv.PostgresServer, script string) (last string) {
	t.Helper()
	config, err := configOf(server.URL())
	must(t, err)
	conn, err := pgx.ConnectConfig(t.Context(), config.ConnConfig)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), script).ReadAll()
	if must(t, err); len(results[len(results)-1].Rows) > 0 {
		last = string(results[len(results)-1].Rows[0][0])
	}
	return last
}

func refuses(t *testing.T, address, want string) error {
	t.Helper()
	_, err := Open(t.Context(), address, nil)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want %q", err, want)
	}
	return err
}

func TestConformance(t *testing.T) {
	t.Parallel()
	backend(testenv.StartPostgres(t, "fsync=off")).Run(t)
}

func TestSetUp(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, "fsync=off", "default_transaction_isolation=serializable", "standard_conforming_strings=off")
	as := func(role, schema string) string {
		return "postgres://" + role + "@" + server.Address() + "/postgres?schema=" + schema
	}
	t.Run("many processes create it at once", func(t *testing.T) {
		address := newAddress(server)
		storetest.CreateTogether(t, address, 12)
		stacks, err := connect(t, address).List(t.Context(), "")
		if must(t, err); len(stacks) != 12 {
			t.Errorf("there are %d stacks, want 12", len(stacks))
		}
	})
	t.Run("200 stacks share a few connections", func(t *testing.T) {
		ctx, opened := t.Context(), connect(t, newAddress(server)+"&application_name=crowd")
		var running sync.WaitGroup
		for i := range 200 {
			running.Go(func() {
				id := strconv.Itoa(i)
				err := opened.Create(ctx, named(id))
				lease, refused := opened.Acquire(ctx, id, store.Holder{}, time.Minute)
				if refused == nil {
					err = errors.Join(err, lease.Commit(ctx, entry(0, "a")), opened.Read(ctx, id, func(store.Seq, []byte, bool) error { return nil }), lease.Release(ctx))
				}
				if err = errors.Join(err, refused); err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
		if count, _ := strconv.Atoi(administer(t, server, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'crowd'")); count < 1 || count > 8 {
			t.Errorf("the store has %d connections, want up to 8", count)
		}
	})
	t.Run("roles", func(t *testing.T) {
		administer(t, server, "CREATE ROLE owner LOGIN; CREATE ROLE reader LOGIN; CREATE ROLE writer LOGIN; CREATE SCHEMA team AUTHORIZATION owner")
		_ = refuses(t, as("reader", "theirs"), "lacks a right")
		must(t, connect(t, as("owner", "team")).Create(t.Context(), named("dev")))
		_ = refuses(t, as("reader", "team"), "lacks a right")
		administer(t, server, `GRANT USAGE ON SCHEMA team TO reader, writer; GRANT SELECT ON ALL TABLES IN SCHEMA team TO reader;
			GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA team TO writer`)
		writer, reader := connect(t, as("writer", "team")), connect(t, as("reader", "team"))
		lease := acquire(t, writer, time.Minute)
		must(t, errors.Join(lease.Commit(t.Context(), entry(0, "a")), writer.Post(t.Context(), "dev", []byte("x")), lease.Release(t.Context()), writer.Scrub(t.Context())))
		reads(t, reader, "a")
		if _, err := reader.Acquire(t.Context(), "dev", store.Holder{}, time.Minute); err == nil || !strings.Contains(err.Error(), "lacks a right") {
			t.Errorf("a reader that wants the lease gets %v", err)
		}
	})
	t.Run("passwords", func(t *testing.T) {
		administer(t, server, "CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'p@ss word'")
		connect(t, as("guarded:p%40ss%20word", "locked"))
		connect(t, as("guarded", "locked"), "PGPASSWORD=p@ss word")
		if err := refuses(t, as("guarded:hunter2", "locked"), "password authentication failed"); strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
		_ = refuses(t, as("postgres", "locked")+"&sslmode=require", "TLS")
	})
	t.Run("a lost last entry shows", func(t *testing.T) {
		opened := connect(t, as("postgres", "damaged"))
		must(t, opened.Create(t.Context(), named("dev")))
		lease := acquire(t, opened, time.Minute)
		must(t, errors.Join(lease.Commit(t.Context(), entry(0, "a")), lease.Commit(t.Context(), entry(1, "b"))))
		administer(t, server, "DELETE FROM damaged.journal WHERE seq = 2")
		reads(t, opened, "a?")
	})
	t.Run("what is not its own is refused untouched", func(t *testing.T) {
		administer(t, server, `CREATE SCHEMA newer; CREATE TABLE newer.format AS SELECT 2 AS version; CREATE SCHEMA shop; CREATE TABLE shop.orders ()`)
		const census = "SELECT (SELECT count(*) FROM pg_namespace) + count(*) FROM pg_class WHERE relname <> 'pulumi_state'"
		before := administer(t, server, census)
		if err := refuses(t, as("postgres", "newer"), "upgrade Corbel"); !errors.As(err, new(diag.NewerFormat)) {
			t.Errorf("got a %T", err)
		}
		_ = refuses(t, as("postgres", "shop"), "another program's tables")
		administer(t, server, "CREATE TABLE pulumi_state ()")
		if problem, _ := errors.AsType[diag.Diagnostic](refuses(t, server.URL(), "Pulumi's own state")); !strings.Contains(problem.Hint, "corbel adopt pulumi") {
			t.Errorf("the hint is %q", problem.Hint)
		}
		if after := administer(t, server, census); after != before {
			t.Errorf("the database had %s objects, and has %s", before, after)
		}
	})
}

func TestACrashLosesNothing(t *testing.T) {
	t.Parallel()
	// By its own settings this server would answer first, and write its log 10 seconds later.
	server := testenv.StartPostgres(t, "fsync=off", "synchronous_commit=off", "wal_writer_delay=10s", "bgwriter_lru_maxpages=0")
	ctx, opened := t.Context(), connect(t, server.URL())
	must(t, opened.Create(ctx, named("dev")))
	lease := acquire(t, opened, time.Minute)
	must(t, lease.Commit(ctx, entry(0, "a")))
	server.Crash()
	committed := make(chan error)
	go func() { committed <- lease.Commit(ctx, entry(1, "b")) }()
	server.Restart()
	must(t, errors.Join(<-committed, opened.Post(ctx, "dev", []byte("letter"))))
	server.Crash()
	server.Restart()
	reads(t, opened, "ab")
	letters, err := opened.Inbox(ctx, "dev")
	if must(t, err); len(letters) != 1 {
		t.Errorf("the inbox has %v", letters)
	}

	must(t, lease.Release(ctx))
	short := acquire(t, opened, 100*time.Millisecond)
	server.Crash()
	if err := short.Commit(ctx, entry(2, "c")); err == nil || errors.Is(err, store.ErrLeaseLost) {
		t.Errorf("with the server down for a whole term, a commit gives %v", err)
	}
	_ = refuses(t, server.URL(), fmt.Sprintf("opening the store in the PostgreSQL database %q", "postgres"))
}
