package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/filelock"
)

// A writer locks a file for as long as it lives, so that the next one on its machine need not wait
// for the lease of one that was killed. A lock on the server would not do: that also goes with
// a connection, while its writer is still making changes.
func pulsePath(fence int64) string {
	host, _ := os.Hostname() // sets apart machines that share the folder, and perhaps not its locks
	sum := sha256.Sum256(fmt.Append(nil, host, " ", fence))
	return filepath.Join(os.TempDir(), fmt.Sprintf("corbel-lease-%x", sum[:12]))
}

// startPulse does without the file if it must: the lease's term then decides alone.
func startPulse(ctx context.Context, fence int64) (end func()) {
	lock, err := filelock.Acquire(ctx, pulsePath(fence))
	if err != nil {
		return func() {}
	}
	return lock.Release
}

// hasDied is true only with proof: the writer's file is here, and nobody holds it.
func hasDied(fence int64) bool {
	path := pulsePath(fence)
	if held, err := filelock.Held(path); held || err != nil {
		return false
	}
	_, err := os.Stat(path)
	return err == nil
}
