//go:build unix

package lockfile

import (
	"errors"
	"os"
	"syscall"
)

// tryExclude returns neither a function nor an error while someone else holds the marker.
func tryExclude(path string) (release func(), err error) {
	marker, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	defer func() {
		if release == nil {
			marker.Close()
		}
	}()
	if err := syscall.Flock(int(marker.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	held, err := marker.Stat()
	if err != nil {
		return nil, err
	}
	// The last holder may have removed the marker after it was opened here.
	if current, _ := os.Stat(path); !os.SameFile(held, current) {
		return nil, nil
	}
	return func() {
		os.Remove(path)
		marker.Close()
	}, nil
}
