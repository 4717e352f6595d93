package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

const letterVersion = 1

// lateResult is the outcome of an operation that its writer could not journal.
type lateResult struct {
	action state.Action
	entry  state.Entry
}

// letter carries late results through the inbox or a file.
type letter struct {
	Version int    `json:"version"`
	Stack   string `json:"stack"`
	// Results is the JSON of a list of sentResult, under the stack's data key.
	Results string `json:"results"`
}

type sentResult struct {
	Action state.Action `json:"action"`
	Entry  []byte       `json:"entry"`
}

func (w *Writer) writeLetter() ([]byte, error) {
	results := make([]sentResult, len(w.unsaved))
	for i, result := range w.unsaved {
		entry, err := result.entry.Encode(w.codec())
		if err != nil {
			return nil, err
		}
		results[i] = sentResult{result.action, entry}
	}
	plaintext, err := json.Marshal(results)
	if err != nil {
		return nil, err
	}
	sealed, err := w.Cipher.Seal(plaintext)
	if err != nil {
		return nil, err
	}
	return json.Marshal(letter{Version: letterVersion, Stack: w.Stack.ID, Results: sealed})
}

func (w *Writer) handOver(ctx context.Context) error {
	if len(w.unsaved) == 0 {
		return nil
	}
	data, err := w.writeLetter()
	if err == nil {
		if err = w.Store.Post(ctx, w.Stack.ID, data); err == nil {
			w.Report(diag.Warningf(diag.Pos{}, "the results of %d operations are in the stack's inbox; the next update records them", len(w.unsaved)))
			return nil
		}
		name := fmt.Sprintf("corbel-results-%s-%s-%d.json", w.Stack.Name, time.Now().UTC().Format("20060102T150405"), os.Getpid())
		for _, dir := range w.RescueDirs {
			path := filepath.Join(dir, name)
			if err = errors.Join(os.MkdirAll(dir, 0o700), atomicfile.Write(path, data, 0o600)); err == nil {
				return diag.Errorf(diag.Pos{}, "the results of %d operations could not be stored, and are in an encrypted file", len(w.unsaved)).
					WithHint("When the store works again, run `corbel recover --from %s`.", path)
			}
		}
	}
	// The user's screen is the last place that can hold what was made.
	var made strings.Builder
	for _, result := range w.unsaved {
		if result.action == state.Creating && len(result.entry.Put) > 0 {
			fmt.Fprintf(&made, "\n  %s was created with the ID %s", result.entry.Put[0].URN, result.entry.Put[0].ID)
		}
	}
	return fmt.Errorf("the results of %d operations could be saved nowhere, and they stay in doubt: %w%s", len(w.unsaved), err, made.String())
}

func (w *Writer) readInbox(ctx context.Context, current *state.State) error {
	letters, err := w.Store.Inbox(ctx, w.Stack.ID)
	if err != nil {
		return err
	}
	for _, waiting := range letters {
		count, err := w.takeIn(ctx, waiting.Data, []int64{waiting.ID}, current)
		switch {
		case errors.Is(err, value.ErrLocked): // it waits for a writer that has the key
		case err != nil:
			w.Report(diag.Warningf(diag.Pos{}, "results that an earlier run left in the stack's inbox stay there: %v", err))
		case count > 0:
			w.Report(diag.Diagnostic{Severity: diag.Info, Message: fmt.Sprintf("Recorded %d results that an earlier run could not save.", count)})
		}
	}
	return w.Flush()
}

// Recover records the late results in a rescue file, and counts those that were news.
func (w *Writer) Recover(ctx context.Context, data []byte, current *state.State) (int, error) {
	return w.takeIn(ctx, data, nil, current)
}

func (w *Writer) takeIn(ctx context.Context, data []byte, handled []int64, current *state.State) (int, error) {
	results, err := w.readLetter(data)
	if err != nil {
		return 0, err
	}
	edit := Edit{Update: Update{Kind: "recover", Message: "record the results of an earlier run"}, handled: handled}
	trial := current.Clone()
	for _, result := range results {
		late, err := state.DecodeEntry(result.Entry, w.codec())
		if err != nil {
			return 0, err
		}
		entry, news, err := trial.Reconcile(late, result.Action)
		if news {
			edit.Entries, err = append(edit.Entries, entry), trial.Apply(entry)
		}
		if err != nil {
			return 0, err
		}
	}
	if len(edit.Entries)+len(handled) == 0 {
		return 0, nil
	}
	return len(edit.Entries), w.Commit(ctx, edit, current)
}

func (w *Writer) readLetter(data []byte) (results []sentResult, err error) {
	var received letter
	err = json.Unmarshal(data, &received)
	switch {
	case received.Version > letterVersion:
		return nil, diag.NewerFormat{Found: received.Version, Known: letterVersion}
	case err != nil || received.Results == "":
		return nil, errors.New("it does not hold results that Corbel saved")
	case received.Stack != w.Stack.ID:
		return nil, fmt.Errorf("it belongs to another stack (id %s)", received.Stack)
	}
	plaintext, err := w.Cipher.Open(received.Results)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(plaintext, &results)
	return results, err
}
