package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// fillDisk lets no file of the running corbel grow past a size that the store has passed already.
func (j *job) fillDisk() {
	j.t.Helper()
	const size = 8 << 10
	j.must(unix.Prlimit(j.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}, nil))
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	t.Run("stops new calls, and keeps the results in a file", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		up := s.start("up", "--yes", "--continue-on-error").reaches("create slow")
		up.fillDisk()
		s.openGate()
		up.wait().exits(1).says("the state cannot be saved", "recover --from")
		s.tracks("old", "creating slow")
		files, err := filepath.Glob(filepath.Join(s.home, "rescued", "*"))
		if s.must(err); len(files) != 1 {
			t.Fatalf("the rescued files are %q, want one", files)
		}
		s.run("recover", "--from", files[0]).says("Recorded 1 result")
		s.resumes()
		s.settled()
	})
	t.Run("with no room for that file, prints the ID", func(t *testing.T) {
		t.Parallel()
		s := gatedSite(t)
		s.change("name: slow", "name: slow, input: "+strings.Repeat("long", 4<<10))
		up := s.start("up", "--yes", "--skip-preview").reaches("create slow")
		up.fillDisk()
		s.openGate()
		up.wait().exits(1).says("saved nowhere", thingID("slow"))
		s.run("recover", "--adopt", "slow="+thingID("slow"))
		s.resumes()
	})
}
