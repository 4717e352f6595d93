//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// stores has, for each kind of store, what starts its server. That returns a function which
// gives the variables that lead to a new, empty store on it.
var stores = map[string]func(t *testing.T) (empty func(name string) []string){
	"sqlite": func(t *testing.T) func(string) []string {
		dir := t.TempDir()
		return func(name string) []string { return []string{"CORBEL_BACKEND_URL=file://" + filepath.Join(dir, name)} }
	},
	"postgres": func(t *testing.T) func(string) []string {
		server := testenv.StartPostgres(t, "fsync=off")
		return func(name string) []string { return []string{"CORBEL_BACKEND_URL=" + server.URL() + "&schema=" + name} }
	},
	"service": func(t *testing.T) func(string) []string {
		return func(string) []string { return serviceOn(t).Env() }
	},
	"s3": func(t *testing.T) func(string) []string {
		server := testenv.SeaweedFS(t)
		return func(name string) []string {
			return append([]string{"CORBEL_BACKEND_URL=s3://" + server.Bucket + "/" + name}, server.Env...)
		}
	},
}

func TestStores(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes, and waits for leases to run out")
	}
	t.Parallel()
	for kind, start := range stores {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			empty := start(t)
			for name, test := range map[string]func(*testing.T, []string){
				"lifecycle": testLifecycleOnAStore, "race": testRaceForAStack, "queue": testQueueForAStack, "frozen": testFrozenWriter,
			} {
				t.Run(name, func(t *testing.T) { test(t, empty(name)) })
			}
		})
	}
}

// sharedSite has deployed a program to a store. Its key is a file, which spares each command a derivation.
func sharedSite(t *testing.T, program string, env ...string) site {
	t.Helper()
	s := newSite(t, program, env...)
	s.run("stack", "init", "dev", "--secrets-provider", "keyfile")
	s.up()
	s.calls()
	return s
}

const gatedProgram = `
resources:
  slow: {type: fake:Thing, properties: {name: slow, waitFor: "${pulumi.cwd}/gate"}}
  next: {type: fake:Thing, properties: {name: next, input: "${slow.id}"}}`

// sharedGatedSite is gatedSite on a store.
func sharedGatedSite(t *testing.T, env ...string) site {
	t.Helper()
	s := sharedSite(t, "resources: {old: {type: fake:Thing, properties: {name: old}}}", env...)
	s.program(gatedProgram)
	return s
}

func (s site) eventually(what string, happened func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// onceFree tries a command until it gets the lease.
func (s site) onceFree(args ...string) (last outcome) {
	s.t.Helper()
	s.eventually("the end of the lease", func() bool {
		last = s.try(args...)
		return !strings.Contains(last.stderr, "currently locked")
	})
	return last
}

// results lists how the stack's updates ended, oldest first.
func (s site) results() (results []string) {
	s.t.Helper()
	var updates []struct{ Result string }
	s.run("stack", "history", "--json", "--page-size", "100").decode(&updates)
	for _, update := range slices.Backward(updates) {
		results = append(results, update.Result)
	}
	return results
}

func testLifecycleOnAStore(t *testing.T, env []string) {
	s := newSite(t, rolledProgram, append(env, "PULUMI_CONFIG_PASSPHRASE=team")...)
	s.run("stack", "init", "dev")
	s.up()
	pet, teammate := s.output("pet"), s.elsewhere("USER=bob")
	s.failLast()
	teammate.tryUp().exits(1)
	s.run("rollback", "--yes").says("after update 1")
	s.equal("the pet", teammate.output("pet"), pet)
	s.program(rolledProgram)
	s.equal("the history", fmt.Sprint(teammate.results()), "[succeeded failed succeeded]")
	s.run("stack", "history", "prune", "--keep", "1", "--yes")
	s.equal("the pruned history", fmt.Sprint(teammate.results()), "[succeeded]")
	teammate.settled()
	s.run("stack", "rename", "prod")
	teammate.run("destroy", "--yes", "--stack", "prod")
	s.holds()
	s.run("stack", "rm", "--yes", "prod")
	s.equal("the stacks", strings.TrimSpace(teammate.run("stack", "ls", "--json").stdout), "[]")
}

const racers = 20

func testRaceForAStack(t *testing.T, env []string) {
	s := sharedGatedSite(t, env...)
	var running []*job
	for range racers {
		running = append(running, s.start("up", "--yes"))
	}
	// The winner cannot pass the gate, so it has the lease for as long as the others try.
	for range racers - 1 {
		var at int
		s.eventually("a refusal", func() bool {
			at = slices.IndexFunc(running, (*job).ended)
			return at >= 0
		})
		running[at].wait().exits(1).says("currently locked by ada")
		running = slices.Delete(running, at, at+1)
	}
	s.openGate()
	running[0].wait().exits(0)
	s.didInOrder("create slow", "create next", "delete old")
	s.equal("the history", fmt.Sprint(s.results()), "[succeeded succeeded]")
}

// Each racer has a checkout of its own, whose program replaces the one resource.
func testQueueForAStack(t *testing.T, env []string) {
	s := sharedSite(t, "resources: {}", env...)
	log := filepath.Join(s.dir, "turns")
	var running []*job
	for i := range racers {
		racer := s
		racer.user = s.with()
		racer.dir = t.TempDir()
		racer.write(siteStackFile, s.read(siteStackFile))
		racer.write(siteFile, fmt.Sprintf(`{name: site, runtime: yaml, resources: {turn: {type: "command:local:Command", properties: {
  dir: %q, create: "echo in >> %[2]s; sleep 0.05; echo out >> %[2]s", triggers: [%d]}}}}`, s.dir, log, i))
		running = append(running, racer.start("up", "--yes", "--wait"))
	}
	for _, racer := range running {
		racer.wait().exits(0)
	}
	s.equal("the turns", s.read("turns"), strings.Repeat("in\nout\n", racers))
	s.sameItems("the updates", s.results(), slices.Repeat([]string{"succeeded"}, racers+1)...)
	s.tracks("turn")
}

func testFrozenWriter(t *testing.T, env []string) {
	s := sharedGatedSite(t, env...)
	s.with("CORBEL_LEASE_TERM=30").try("up", "--yes").exits(1).says("CORBEL_LEASE_TERM", "such as")
	frozen := s.startCommand(s.with("CORBEL_LEASE_TERM=3s").command("up", "--yes")).reaches("create slow").freeze()
	// Its provider is not frozen, and finishes the create.
	s.openGate()
	s.onceFree("up", "--yes").exits(1).says("slow", "may exist")

	frozen.signal(syscall.SIGCONT).wait().exits(1).says("no longer holds", "inbox")
	s.tracks("old", "creating slow")
	s.resumes().says("Recorded 1 result")
	s.settled()
}

// freeze stops corbel between two commits. Within one, it would hold SQLite's lock on the whole store.
func (j *job) freeze() *job {
	j.t.Helper()
	j.signal(syscall.SIGSTOP)
	for probe := j.start("stack", "init", "probe", "--no-select", "--secrets-provider", "keyfile"); ; {
		select {
		case <-probe.exited:
			probe.wait().exits(0)
			return j
		case <-time.After(2 * time.Second):
			j.signal(syscall.SIGCONT)
			time.Sleep(20 * time.Millisecond)
			j.signal(syscall.SIGSTOP)
		}
	}
}

func TestAReadOnlyRoleCanPreview(t *testing.T) {
	t.Parallel()
	bin, env := testenv.Postgres(t)
	s := sharedGatedSite(t, append(env, "CORBEL_BACKEND_URL=postgres:///postgres")...)
	grant := exec.Command(filepath.Join(bin, "psql"), "-c", `CREATE ROLE guarded LOGIN PASSWORD 'hunter2';
		GRANT USAGE ON SCHEMA corbel TO guarded; GRANT SELECT ON ALL TABLES IN SCHEMA corbel TO guarded`)
	grant.Env = env
	s.must(grant.Run())
	reader := s.with("PGUSER=guarded", "PGPASSWORD=hunter2")
	reader.previews("create slow", "create next", "delete old")
	reader.run("stack", "history")
	s.keeps("hunter2", reader.try("up", "--yes").exits(1).says("lacks a right"))
	s.keeps("hunter3", s.with("CORBEL_BACKEND_URL=postgres://guarded:hunter3@/postgres").try("preview").exits(1).says("password authentication failed"))
	s.did()
}

func TestPostgresGoesDown(t *testing.T) {
	t.Parallel()
	// By its own settings this server would answer first, and write its log 10 seconds later.
	server := testenv.StartPostgres(t, "fsync=off", "synchronous_commit=off", "wal_writer_delay=10s")
	on := func(schema string) string { return "CORBEL_BACKEND_URL=" + server.URL() + "&schema=" + schema }

	t.Run("restarts in mid-update lose nothing", func(t *testing.T) {
		const count = 300
		s := sharedSite(t, "resources: {}", on("restarted"))
		program, names := "resources:\n  last: {type: fake:Thing, properties: {name: last, waitFor: \"${pulumi.cwd}/gate\"}}", []string{"last"}
		for i := range count {
			program += fmt.Sprintf("\n  r%d: {type: fake:Thing, properties: {name: r%[1]d}}", i)
			names = append(names, fmt.Sprint("r", i))
		}
		s.program(program)
		up := s.start("up", "--yes", "--skip-preview", "--parallel", "4")
		for _, made := range []int{count / 10, count / 2} {
			up.until("more creates", func() bool { return len(s.unseen("create")) >= made })
			server.Crash()
			server.Restart()
		}
		server.Crash()
		s.openGate()
		server.Restart()
		up.wait().exits(0)
		s.equal("the number of creates", len(s.calls("create")), len(names))
		s.tracks(names...)
		s.settled()
	})
	t.Run("down for good, results reach a file", func(t *testing.T) {
		s := sharedGatedSite(t, on("down"))
		up := s.startCommand(s.with("CORBEL_LEASE_TERM=2s").command("up", "--yes")).reaches("create slow")
		server.Crash()
		s.openGate()
		up.wait().exits(1).says("the state cannot be saved", "recover --from")
		s.try("stack", "ls").exits(1).says("PostgreSQL")
		server.Restart()
		s.tracks("old", "creating slow")
		files, err := os.ReadDir(filepath.Join(s.home, "rescued"))
		if s.must(err); len(files) != 1 {
			t.Fatalf("the rescued files are %q, want one", files)
		}
		rescued := filepath.Join(s.home, "rescued", files[0].Name())
		if data, err := os.ReadFile(rescued); err != nil || strings.Contains(string(data), thingID("slow")) {
			t.Errorf("the file is not encrypted: %s, %v", data, err)
		}
		s.onceFree("recover", "--from", rescued).exits(0).says("Recorded 1 result")
		s.resumes()
		s.settled()
	})
}
