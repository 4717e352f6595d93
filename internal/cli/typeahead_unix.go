//go:build unix

package cli

import (
	"errors"

	"golang.org/x/sys/unix"
)

// discardTypeahead drops the lines that a terminal holds unread.
func discardTypeahead(fd int) {
	for buffer := make([]byte, 4096); ; {
		var readable unix.FdSet
		readable.Set(fd)
		ready, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{})
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || ready == 0 {
			return
		}
		if n, _ := unix.Read(fd, buffer); n <= 0 {
			return
		}
	}
}
