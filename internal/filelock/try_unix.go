//go:build unix

package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func try(file *os.File, exclusive bool) (bool, error) {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// discard removes the file while it is still locked. One that stays is as free as none.
func discard(file *os.File) {
	_ = os.Remove(file.Name())
	_ = file.Close()
}

func beingRemoved(error) bool { return false }
