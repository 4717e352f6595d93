package journal

import (
	"context"
	"crypto/rand"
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

const lateMessage = "record the results of an earlier run"

// RecordsLateResults reports whether an update only took in what an earlier writer could not journal.
func (u Update) RecordsLateResults() bool { return u.Kind == "recover" && u.Message == lateMessage }

const rescuePrefix = "corbel-results-"

// IsRescueFile reports whether a writer that has no store would leave results in a file of this name.
func IsRescueFile(name string) bool {
	return strings.HasPrefix(name, rescuePrefix) && strings.HasSuffix(name, ".json")
}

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

func (w *Writer) writeLetter(results []sentResult) ([]byte, error) {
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

// handOver leaves the unsaved results where a later writer finds them. One that cannot be
// encoded must not take the others with it.
func (w *Writer) handOver(ctx context.Context) error {
	var results []sentResult
	var sent []lateResult
	var problems []error
	for _, result := range w.unsaved {
		if entry, err := w.encode(result.entry); err != nil {
			problems = append(problems, savedNowhere([]lateResult{result}, err))
		} else {
			results, sent = append(results, sentResult{result.action, entry}), append(sent, result)
		}
	}
	if w.unsaved = nil; len(results) > 0 {
		problems = append(problems, w.send(ctx, results, sent))
	}
	return errors.Join(problems...)
}

func (w *Writer) send(ctx context.Context, results []sentResult, sent []lateResult) error {
	data, err := w.writeLetter(results)
	if err != nil {
		return savedNowhere(sent, err)
	}
	if err = w.post(ctx, data); err == nil {
		w.Report(diag.Warningf(diag.Pos{}, "the stack's inbox holds the outcome of %s; the next update records it", diag.Count(len(sent), "operation")))
		return nil
	}
	name := fmt.Sprintf(rescuePrefix+"%s-%s-%s.json", w.Stack.Name, time.Now().UTC().Format("20060102T150405"), strings.ToLower(rand.Text()[:8]))
	for _, dir := range w.RescueDirs {
		path := filepath.Join(dir, name)
		if err = errors.Join(os.MkdirAll(dir, 0o700), atomicfile.Write(path, data, 0o600)); err == nil {
			return diag.Errorf(diag.Pos{}, "the outcome of %s could not be stored, and is in an encrypted file", diag.Count(len(sent), "operation")).
				WithHint("When the store works again, run `corbel recover --from %s`.", path)
		}
	}
	return savedNowhere(sent, err)
}

// savedNowhere names what was made: the user's screen is the last place that can hold it.
func savedNowhere(results []lateResult, cause error) error {
	var made strings.Builder
	for _, result := range results {
		if result.action == state.Creating && len(result.entry.Put) > 0 {
			fmt.Fprintf(&made, "\n  %s was created with the ID %s", result.entry.Put[0].URN, result.entry.Put[0].ID)
		}
	}
	return fmt.Errorf("the outcome of %s could be saved nowhere, and stays in doubt: %w%s", diag.Count(len(results), "operation"), cause, made.String())
}

func (w *Writer) readInbox(ctx context.Context, current *state.State) error {
	letters, err := w.Store.Inbox(ctx, w.Stack.ID)
	if err != nil {
		return err
	}
	for _, waiting := range letters {
		count, err := w.takeIn(ctx, waiting.Data, []int64{waiting.ID}, current)
		if count > 0 {
			w.Report(diag.Diagnostic{Severity: diag.Info, Message: fmt.Sprintf("Recorded %s that an earlier run could not save.", diag.Count(count, "result"))})
		}
		if failure := w.Flush(); failure != nil {
			return failure
		}
		if err != nil && !errors.Is(err, value.ErrLocked) { // that waits for a writer with the key
			w.Report(diag.Warningf(diag.Pos{}, "results that an earlier run left in the stack's inbox stay there: %v", err))
		}
	}
	return nil
}

// Recover records the late results in a rescue file, and counts those that were news.
// The error for a result that does not fit comes with the count of the others.
func (w *Writer) Recover(ctx context.Context, data []byte, current *state.State) (int, error) {
	return w.takeIn(ctx, data, nil, current)
}

func (w *Writer) takeIn(ctx context.Context, data []byte, handled []int64, current *state.State) (int, error) {
	results, err := w.readLetter(data)
	if err != nil {
		return 0, err
	}
	edit := Edit{Update: Update{Kind: "recover", Message: lateMessage}, handled: handled}
	trial := current.Clone()
	var refused []sentResult
	var problems []error
	for _, result := range results {
		next := trial.Clone()
		entry, news, err := w.reconcile(result, next)
		if err != nil {
			refused, problems = append(refused, result), append(problems, err)
		} else if news {
			edit.Entries, trial = append(edit.Entries, entry), next
		}
	}
	if len(edit.Entries) == 0 && (len(handled) == 0 || len(refused) == len(results)) {
		return 0, errors.Join(problems...)
	}
	// What was refused stays in the inbox by itself, or the rest would be recorded again and again.
	if len(refused) > 0 && len(handled) > 0 {
		rest, err := w.writeLetter(refused)
		if err == nil {
			err = w.Store.Post(ctx, w.Stack.ID, rest)
		}
		if err != nil {
			return 0, err
		}
	}
	if err := w.Commit(ctx, edit, current); err != nil {
		return 0, err
	}
	return len(edit.Entries), errors.Join(problems...)
}

// reconcile folds one result into trial, and returns the entry that did so if it was news.
func (w *Writer) reconcile(result sentResult, trial *state.State) (entry state.Entry, news bool, err error) {
	if entry, err = state.DecodeEntry(result.Entry, value.Codec{Cipher: w.withRetired()}); err == nil {
		entry, news, err = trial.Reconcile(entry, result.Action)
	}
	if news {
		if err = trial.Apply(entry); err == nil {
			err = trial.Check()
		}
	}
	return entry, news, err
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
	plaintext, err := w.withRetired().Open(received.Results)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(plaintext, &results)
	return results, err
}
