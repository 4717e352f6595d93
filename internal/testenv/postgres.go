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
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
)

// nobody is who a server runs as in place of root, which PostgreSQL and Gitea refuse to be.
const nobody = 65534

// Postgres starts a PostgreSQL server on a free loopback port until the test ends. It returns
// the folder with its programs, and the variables, as KEY=VALUE, that lead clients to it.
func Postgres(t T) (bin string, env []string) {
	t.Helper()
	server := StartPostgres(t, "fsync=off")
	return server.site.bin, []string{"PGHOST=127.0.0.1", "PGPORT=" + server.port, "PGUSER=postgres", "PGSSLMODE=disable"}
}

// PostgresServer is a server that a test can stop and start again.
type PostgresServer struct {
	t        T
	site     serverSite
	port     string
	settings []string
}

// StartPostgres is like Postgres, with settings of the form NAME=VALUE. Every role is trusted,
// except that one named "guarded" must give its password.
func StartPostgres(t T, settings ...string) *PostgresServer {
	t.Helper()
	skipIfShort(t, "PostgreSQL")
	s := &PostgresServer{t: t, site: newServerSite(t, "postgres", "postgresql"), settings: settings}
	if output, err := s.command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	const access = "local all all trust\nhost all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
	err := os.WriteFile(filepath.Join(s.site.dir, "data", "pg_hba.conf"), []byte(access), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	// The server cannot pick a port itself, and another test may take the one picked for it.
	for range 5 {
		s.port = freePort(t)
		if err = s.start(); err == nil {
			return s
		}
	}
	t.Fatalf("starting PostgreSQL: %v", err)
	return nil
}

func (s *PostgresServer) command(name string, args ...string) *exec.Cmd {
	return s.site.command([]string{"PGDATA=" + filepath.Join(s.site.dir, "data"), "LC_ALL=C"}, name, args...)
}

func (s *PostgresServer) start() error {
	args := []string{"-h", "127.0.0.1", "-p", s.port, "-k", s.site.dir}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	// Only this server can be behind the socket in its own folder.
	return serve(s.t, s.command("postgres", args...), func() bool {
		return s.command("pg_isready", "-h", s.site.dir, "-p", s.port, "-U", "postgres").Run() == nil
	})
}

// Address is the server's HOST:PORT.
func (s *PostgresServer) Address() string { return "127.0.0.1:" + s.port }

// URL leads the superuser to the database "postgres". It has an option, so that more follow with &.
func (s *PostgresServer) URL() string {
	return "postgres://postgres@" + s.Address() + "/postgres?sslmode=disable"
}

// Crash stops the server in immediate mode, which loses whatever it has not written out.
func (s *PostgresServer) Crash() {
	s.t.Helper()
	if output, err := s.command("pg_ctl", "stop", "--mode=immediate").CombinedOutput(); err != nil {
		s.t.Fatalf("stopping PostgreSQL: %v\n%s", err, output)
	}
}

// Restart starts the server again after Crash, on the same port.
func (s *PostgresServer) Restart() {
	s.t.Helper()
	if err := s.start(); err != nil {
		s.t.Fatalf("starting PostgreSQL again: %v", err)
	}
}

// serverSite has a server's programs, and a folder for its data, where a user other than root can reach them.
type serverSite struct{ bin, dir string }

func newServerSite(t T, program, pkg string) serverSite {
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

func freePort(t T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func serve(t T, cmd *exec.Cmd, ready func() bool) error {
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
