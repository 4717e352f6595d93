package catalog

import (
	"fmt"
	"io/fs"
	"syscall"
)

// systemStamp has the inode and the change time, which a writer cannot set back.
func systemStamp(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Ino, stat.Ctim.Nano())
}
