package worker

import (
	"errors"
	"os/exec"
)

// account is always nil here.
type account struct{ name string }

func findAccount(string) (*account, error) {
	return nil, errors.New("user: on Windows, jobs cannot run as another user")
}

func (*account) runs(*exec.Cmd)       {}
func (*account) receive(string) error { return nil }
func checkOwnFolder(string) error     { return nil }
