package probe

import (
	"os/exec"
	"syscall"
)

const shell = "cmd"

// giveToShell writes the command line itself: cmd does not read Go's quoting of arguments.
func giveToShell(cmd *exec.Cmd, line string) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /S /C "` + line + `"`}
}
