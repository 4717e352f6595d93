//go:build unix

package e2e

import (
	"bufio"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite"
)

// gatedSite has one resource, and a program that drops it for a create that waits at a gate
// and one that follows.
func gatedSite(t *testing.T) site {
	t.Helper()
	s := deployedSite(t, "resources: {old: {type: fake:Thing, properties: {name: old}}}")
	s.program(`
resources:
  slow: {type: fake:Thing, properties: {name: slow, waitFor: "${pulumi.cwd}/gate"}}
  next: {type: fake:Thing, properties: {name: next, input: "${slow.id}"}}`)
	return s
}

func (s site) startGatedUp() *job {
	s.t.Helper()
	return s.start("up", "--yes").reaches("create slow")
}

func (s site) openGate() { s.write("gate", "") }

// resumes checks that only the gated create has happened, and that the next update does the rest.
func (s site) resumes() outcome {
	s.t.Helper()
	s.did("create slow")
	resumed := s.up()
	s.didInOrder("create next", "delete old")
	return resumed
}

// stopNotice is in what Corbel says once it has taken a request to stop.
const stopNotice = "stopping"

func TestStopping(t *testing.T) {
	t.Parallel()
	// A provider in Corbel's process group would die of these signals.
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String()+" lets the running call finish", func(t *testing.T) {
			t.Parallel()
			s := gatedSite(t)
			up := s.startGatedUp().signal(signal).prints(stopNotice)
			s.openGate()
			up.wait().exits(1)
			s.tracks("old", "slow")
			s.resumes()
		})
	}
	t.Run("a second Ctrl-C stops at once", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		up := s.startGatedUp().signal(syscall.SIGINT).prints(stopNotice)
		// A signal right after the first counts as its echo, so the key is held down.
		up.until("the end", func() bool { return up.cmd.Process.Signal(syscall.SIGINT) != nil })
		up.wait().says("in doubt")
		s.tracks("old", "creating slow")
	})
	t.Run("a failed step lets the running call finish", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		const bad = "\n  bad: {type: fake:Thing, properties: {name: bad, fail: create, waitFor: \"${pulumi.cwd}/fail\"}}"
		s.change("resources:", "resources:"+bad)
		up := s.startGatedUp().reaches("create bad")
		s.write("fail", "")
		up.prints("create failed").openGate()
		up.wait().exits(1)
		s.did("create slow", "create bad")
		s.tracks("old", "slow")
	})
	t.Run("a closed stdout loses nothing", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		reader, writer, err := os.Pipe()
		s.must(err)
		cmd := s.command("up", "--yes")
		cmd.Stdout = writer
		up := s.startCommand(cmd).reaches("create slow")
		s.must(writer.Close())
		s.must(reader.Close())
		s.openGate()
		if ended := up.wait(); ended.code < 0 {
			t.Errorf("corbel died of a signal:\n%s", ended.stdout)
		}
		s.up()
		s.didInOrder("create slow", "create next", "delete old")
	})
	t.Run("nothing outlives a killed corbel", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		s.change("resources:", "resources:\n  nap: {type: command:local:Command, properties: {create: 'echo $$$$ >&3; sleep 600 & sleep 600'}}")
		up := s.startGatedUp()
		// That the command can write to the pipe shows that wait watches Corbel's descendants.
		var pid int
		s.must(up.family.SetReadDeadline(time.Now().Add(patience)))
		_, err := fmt.Fscan(bufio.NewReader(up.family), &pid)
		s.must(err)
		if group, err := syscall.Getpgid(pid); err != nil || group == up.cmd.Process.Pid {
			t.Errorf("the command has no process group of its own: %d, %v", group, err)
		}
		up.kill()
		s.tracks("old", "creating slow", "creating nap")
	})
	t.Run("cancel asks the writer to stop", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		up := s.startGatedUp()
		s.run("cancel", "--yes").says(fmt.Sprint(up.cmd.Process.Pid))
		up.prints("corbel cancel")
		s.tryUp().exits(1).says("ada") // it is not fenced
		s.openGate()
		up.wait().exits(1)
		s.tracks("old", "slow")
		s.run("stack", "history").says("cancelled")
		s.run("stack", "history", "--json").says(`"result": "failed"`)
		s.resumes()
	})
}

func TestALostLease(t *testing.T) {
	t.Parallel()
	t.Run("results reach the inbox", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		up := s.startGatedUp()
		s.run("cancel", "--yes", "--force")
		s.tryUp().exits(1).says("slow", "may exist") // the lease is free at once
		s.openGate()
		up.wait().exits(1).says("inbox", "1 operation;", "may lack some of the changes")
		s.tracks("old", "creating slow")
		s.resumes().says("Recorded 1 result")
		s.settled()
	})
	t.Run("a result outlasts a dropped doubt", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		up := s.startGatedUp()
		s.run("cancel", "--yes", "--force")
		s.run("recover", "--drop", "slow")
		s.openGate()
		up.wait().exits(1)
		s.resumes()
	})
	t.Run("with the store down results reach a file", func(t *testing.T) {
		t.Parallel()
		const secret = "late-0d6b38f1e7"
		s := gatedSite(t)
		s.run("config", "set", "--secret", "word", secret)
		s.change("name: slow", `name: slow, input: "${word}"`)
		up := s.startGatedUp()
		repair := s.breakStore()
		s.openGate()
		s.keeps(secret, up.wait().exits(1).says("recover --from"))
		repair()
		s.tracks("old", "creating slow")
		files, err := filepath.Glob(filepath.Join(s.home, "rescued", "*"))
		if s.must(err); len(files) != 1 {
			t.Fatalf("the rescued files are %q, want one", files)
		}
		s.run("recover", "--from", files[0])
		s.run("recover", "--from", files[0]) // changes nothing
		s.resumes()
	})
}

// breakStore makes the store refuse entries and letters, as a full disk would.
func (s site) breakStore() (repair func()) {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.home, "*.db"))
	if s.must(err); len(files) != 1 {
		s.t.Fatalf("the databases are %q, want one", files)
	}
	onBothTables := func(statement string) {
		db, err := sql.Open("sqlite", files[0]+"?_pragma=busy_timeout(60000)")
		s.must(err)
		defer db.Close()
		for _, table := range []string{"journal", "inbox"} {
			_, err := db.Exec(fmt.Sprintf(statement, table))
			s.must(err)
		}
	}
	onBothTables("CREATE TRIGGER full_%[1]s BEFORE INSERT ON %[1]s BEGIN SELECT RAISE(ABORT, 'the disk is full'); END")
	return func() { onBothTables("DROP TRIGGER full_%s") }
}

func TestALiveHoldersLockIsNeverTakenAndADeadOnesIsFree(t *testing.T) {
	t.Parallel()
	s := gatedSite(t)
	s.write("backup.json", s.run("stack", "export").stdout)
	up := s.startGatedUp()
	for _, args := range [][]string{
		{"up", "--yes"}, {"refresh", "--yes"}, {"destroy", "--yes"}, {"recover", "--drop", "slow"}, {"state", "delete", "old", "--yes"},
		{"stack", "import", "--file", "backup.json"}, {"stack", "rename", "prod"}, {"stack", "rm", "--yes", "--force"},
	} {
		s.try(args...).exits(1).says("ada", fmt.Sprint(up.cmd.Process.Pid), "since")
	}
	s.tracks("old", "creating slow") // reading takes no lease
	s.try("preview").says("slow")

	up.kill()
	s.did("create slow")
	s.run("recover", "--drop", "slow")
	s.openGate()
	s.up()
	s.didInOrder("create slow", "create next", "delete old")
}
