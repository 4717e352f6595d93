//go:build unix

package probe

import "os/exec"

const shell = "/bin/sh"

// giveToShell passes -e, or a script of several lines would be judged by its last one alone.
func giveToShell(cmd *exec.Cmd, line string) { cmd.Args = append(cmd.Args, "-e", "-c", line) }
