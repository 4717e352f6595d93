//go:build unix

package testenv

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
)

// nobody is who a server runs as in place of root, which PostgreSQL and Gitea refuse to be.
const nobody = 65534

// Postgres starts a PostgreSQL server on a free loopback port until the test ends. It returns
// the folder with its programs, and the variables, as KEY=VALUE, that lead clients to it.
func Postgres(t testing.TB) (bin string, env []string) {
	t.Helper()
	skipIfShort(t, "PostgreSQL")
	site := newServerSite(t, "postgres", "postgresql")
	bin, dir := site.bin, site.dir
	command := func(name string, args ...string) *exec.Cmd {
		return site.command([]string{"PGDATA=" + filepath.Join(dir, "data"), "LC_ALL=C"}, name, args...)
	}
	if output, err := command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	var err error
	// The server cannot pick a port itself, and another test may take the one picked for it.
	for range 5 {
		port := freePort(t)
		server := command("postgres", "-h", "127.0.0.1", "-p", port, "-k", dir, "-F")
		// Only this server can be behind the socket in its own folder.
		if err = serve(t, server, func() bool { return command("pg_isready", "-h", dir, "-p", port, "-U", "postgres").Run() == nil }); err == nil {
			return bin, []string{"PGHOST=127.0.0.1", "PGPORT=" + port, "PGUSER=postgres", "PGSSLMODE=disable"}
		}
	}
	t.Fatalf("starting PostgreSQL: %v", err)
	return "", nil
}

// serverSite has a server's programs, and a folder for its data, where a user other than root can reach them.
type serverSite struct{ bin, dir string }

func newServerSite(t testing.TB, program, pkg string) serverSite {
	t.Helper()
	prefix, asRoot := toolsPrefix(t), os.Geteuid() == 0
	if asRoot && !openToAll(prefix) {
		prefix = "/var/cache/corbel-test-tools"
	}
	bin := filepath.Join(prefix, "bin")
	provide(t, prefix, pkg, func() bool {
		_, err := os.Stat(filepath.Join(bin, program))
		return err == nil
	}, func() error { return condaInstall(prefix, pkg) })

	// Not t.TempDir, whose parent is closed to other users.
	dir, err := os.MkdirTemp("", "corbel-"+program+"-")
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
	}
	if err == nil && asRoot {
		err = os.Chown(dir, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	return serverSite{bin, dir}
}

func (s serverSite) command(env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), args...)
	if cmd.Dir, cmd.Env = s.dir, env; os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// openToAll reports whether every user can reach a path, as far as that exists.
func openToAll(path string) bool {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o001 == 0 {
		return false
	}
	return filepath.Dir(path) == path || openToAll(filepath.Dir(path))
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func serve(t testing.TB, cmd *exec.Cmd, ready func() bool) error {
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	server, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGQUIT) // unlike a kill, this frees its shared memory
		<-server.Done()
	})
	for deadline := time.After(time.Minute); !ready(); {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-server.Done():
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		return errors.New(string(output))
	}
	return nil
}
