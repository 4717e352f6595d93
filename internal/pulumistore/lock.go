package pulumistore

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
)

// CheckFileUnlocked refuses a file that is the state of a locked stack in a backend on this machine.
func CheckFileUnlocked(ctx context.Context, file string) error {
	slashed := filepath.ToSlash(file)
	at := strings.LastIndex(slashed, "/"+stacksFolder)
	if ref, isState := refOf(strings.TrimSuffix(slashed[at+1:], ".bak")); at >= 0 && isState {
		return checkUnlocked(ctx, Folder(file[:at+1]), ref)
	}
	return nil
}

// checkUnlocked counts every lock as live, as Pulumi does: its locks have no expiry.
func checkUnlocked(ctx context.Context, files Files, ref stackRef) error {
	folder := locksFolder + ref.Name + "/"
	if ref.Project != "" {
		folder = locksFolder + path.Join("organization", ref.Project, ref.Name) + "/"
	}
	keys, err := files.List(ctx, folder)
	if err != nil {
		return fmt.Errorf("looking for Pulumi's locks: %w", err)
	}
	for _, key := range keys {
		if dir, name := path.Split(key); dir != folder || path.Ext(name) != ".json" {
			continue
		}
		var lock struct {
			PID                int
			Username, Hostname string
			Timestamp          time.Time
		}
		holder := key
		if data, _, err := files.Get(ctx, key); err == nil && json.Unmarshal(data, &lock) == nil && lock.PID != 0 {
			holder = fmt.Sprintf("%s@%s, pid %d, since %s", lock.Username, lock.Hostname, lock.PID, lock.Timestamp.Format(time.RFC3339))
		}
		return diag.Errorf(diag.Pos{}, "Pulumi has locked the stack '%s' (%s), so its state may still change", ref.Name, holder).
			WithHint("Wait for that run to end. If it has died, `pulumi cancel` removes the lock.")
	}
	return nil
}
