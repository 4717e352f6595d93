//go:build unix

package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is the OS user that a job runs as. A nil one is the worker's own.
type account struct {
	name string
	syscall.Credential
}

func findAccount(name string) (*account, error) {
	found, err := user.Lookup(name)
	if errors.As(err, new(user.UnknownUserError)) {
		return nil, fmt.Errorf("user: this machine has no user %q", name)
	} else if err != nil {
		return nil, fmt.Errorf("user: %w", err)
	}
	groups, err := found.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("user: reading the groups of %s: %w", name, err)
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.ParseInt(text, 10, 64) // macOS spells nobody as -2
		if err != nil {
			return nil, fmt.Errorf("user: %s has the id %q", name, text)
		}
		ids = append(ids, uint32(id))
	}
	switch {
	case int(ids[0]) == os.Geteuid():
		return nil, fmt.Errorf("user: %s is who the worker runs as, so that would keep nothing from the job", name)
	case os.Geteuid() != 0:
		return nil, fmt.Errorf("user: only a worker that runs as root can run jobs as %s", name)
	}
	return &account{name, syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}}, nil
}

// runs has cmd start as the account.
func (a *account) runs(cmd *exec.Cmd) {
	if a != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &a.Credential}
	}
}

// receive gives the account a folder. The folder itself goes last, so that no process of that
// user can swap a link in while this is at work.
func (a *account) receive(dir string) error {
	if a == nil {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return os.Lchown(path, int(a.Uid), int(a.Gid))
	})
	if err != nil {
		return err
	}
	return os.Lchown(dir, int(a.Uid), int(a.Gid))
}

// checkOwnFolder refuses a folder in which another user could put a job's files in place.
func checkOwnFolder(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); (ok && int(stat.Uid) != os.Geteuid()) || info.Mode()&0o022 != 0 {
		return fmt.Errorf("%s must belong to the worker's user, and be writable by no other", dir)
	}
	return nil
}
