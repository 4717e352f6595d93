package store

import (
	"strings"
	"testing"
	"time"
)

func TestRefusalSaysWhoAndSinceWhen(t *testing.T) {
	err := &LockedError{Holder{User: "ann", Host: "desk", PID: 7, Command: "destroy", Since: time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local)}}
	if want := "the stack is currently locked by ann@desk (pid 7, destroy) since 2026-01-02 03:04:05"; !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %q", err)
	}
}
